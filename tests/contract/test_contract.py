import inspect
from dataclasses import dataclass
from typing import Annotated

import pytest
import typer

from contract import record
from contract.cases import CASES
from contract.surface import (
    commands,
    described_class,
    measures,
    parameters,
    public_objects,
    surface,
)
from glassgauge import Measure


def test_what_is_public_is_what_is_recorded():
    broken, new = record.compare(record.read(), surface(CASES))
    assert not broken, "\n".join(["These changes would break users. Undo them:", *broken])
    assert not new, "\n".join([f"These are public for good once you run {record.UPDATE}:", *new])


def test_every_function_that_returns_measures_has_a_case():
    def returns_measures(item):
        returned = inspect.isfunction(item) and str(inspect.signature(item).return_annotation)
        return returned and ("Result" in returned or "Measure" in returned)

    wanted = {name for name, item in public_objects().items() if returns_measures(item)}
    missing = wanted - {name.partition(":")[0] for name in CASES}
    assert missing == {"glassgauge.load_result"}, "Add a small call to tests/contract/cases.py."


def differences(before, after):
    return record.compare({"part": before}, {"part": after})


def original(model, task=None, *, seed=0): ...


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        (lambda model, task=None: ..., "seed is gone"),
        (lambda model, task=None, *, key=0: ..., "seed is gone"),
        (lambda model, task=None, *, seed=1: ..., "seed was [keyword, default 0], and is"),
        (lambda model, task, *, seed=0: ..., "and is [position 2, required]"),
        (lambda model, task=None, *, data, seed=0: ..., "data is new, and required"),
        (lambda model, data=None, task=None, *, seed=0: ..., "task was [position 2"),
        (lambda model, *, task=None, seed=0: ..., "and is [keyword"),
        (lambda model, /, task=None, *, seed=0: ..., "and is [position 1 only"),
    ],
)
def test_a_broken_signature_is_caught(changed, message):
    [line], _ = differences({"f": parameters(original)}, {"f": parameters(changed)})
    assert message in line


def test_new_options_and_functions_break_nothing():
    wider = parameters(lambda model, task=None, data=None, *, threads=None, seed=0: ...)
    found = differences({"f": parameters(original)}, {"f": wider, "g": parameters(original)})
    assert found == ([], ["part: f: data", "part: f: threads", "part: g"])


def test_a_default_for_what_was_required_breaks_nothing():
    relaxed = parameters(lambda model=None, task=None, *, seed=0: ...)
    found = differences({"f": parameters(original)}, {"f": relaxed})
    assert found == ([], ["part: f: model may be left out"])


def flags(function, name="run"):
    app = typer.Typer(add_completion=False)
    app.command(name)(function)
    app.command("other")(lambda: ...)
    return dict(commands(typer.main.get_command(app), "app"))


def test_a_broken_command_is_caught():
    def before(model: str, data: str, seed: int = 0): ...
    def swapped(data: str, model: str, seed: int = 0): ...
    def respelt(model: str, data: str, seed: Annotated[int, typer.Option("--key")] = 0): ...
    def shifted(model: str, data: str, seed: int = 1): ...
    def retyped(model: str, data: str, seed: bool = 0): ...
    def demanding(model: str, data: str, out: Annotated[str, typer.Option()], seed: int = 0): ...

    for after, message in [
        (flags(before, "go"), "app run is gone"),
        (flags(swapped), "MODEL was [argument 1"),
        (flags(respelt), "--seed is gone"),
        (flags(shifted), "and is [int, default 1]"),
        (flags(retyped), "and is [bool"),
        (flags(demanding), "--out is new, and required"),
    ]:
        assert message in differences(flags(before), after)[0][0]


def test_a_broken_class_is_caught():
    @dataclass
    class Before:
        weights: list

        @property
        def size(self): ...
        def step(self, state): ...
        def _helper(self): ...

    @dataclass
    class After:
        W: list

        def size(self): ...
        def step(self, state, inputs): ...

    (members, methods), (new_members, new_methods) = map(described_class, (Before, After))
    assert differences({"C": members} | methods, {"C": new_members} | new_methods)[0] == [
        "part: C: size was [attribute], and is [method]",
        "part: C: weights is gone",
        "part: __init__: weights is gone",
        "part: __init__: W is new, and required",
        "part: step: inputs is new, and required",
    ]


def test_a_lost_measure_or_axis_is_caught():
    before = measures({"loss": Measure(0, "exact"), "r2": Measure([0], "exact", dims=("unit",))})
    after = measures({"r2": Measure([0], "exact", dims=("neuron",))})
    assert differences({"f": before}, {"f": after})[0] == [
        "part: f: loss is gone",
        "part: f: r2 was [(unit)], and is [(neuron)]",
    ]


def test_updating_adds_and_never_drops(tmp_path):
    path, wider = tmp_path / "record.json", {"part": {"f": {"a": "()", "b": "()"}}}
    record.update({"part": {"f": {"a": "()"}}}, path)
    assert record.update(wider, path) == ["part: f: b"]
    with pytest.raises(SystemExit, match="f: a is gone"):
        record.update({"part": {"f": {"b": "()", "c": "()"}}}, path)
    assert record.read(path) == wider
