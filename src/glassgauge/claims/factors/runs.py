"""The networks that are trained: the memoriser, short runs on any text, and the streaming runs."""

import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from glassgauge import InputError, Measure, Result, explain_factors, train_bytes
from glassgauge.claims.checks import array_of, measured
from glassgauge.claims.factors.common import BYTE_VALUES, HIDDEN, untrained
from glassgauge.claims.factors.text import ENWIK9, PASSAGE, any_text, enwik9, require_enwik9
from glassgauge.claims.lab import Experiment, Lab, NotRunError, experiment
from glassgauge.models import Rnn

MILLION = 10**6
MEMORISER_EPOCHS = 4000
#: The note's earliest checkpoint.
SHORT_RUN = 2_000_000
SHORTEST_TEXT = 100_000
HELD_OUT = 2**15
MOST_CHECKPOINTS = 99
#: For rough costs only: what one core of a recent x86 machine trains on.
_BYTES_A_MINUTE = 20_000_000
SETTINGS = (
    "The note names only the optimiser and the start, so the rest is ours: a rate of 0.002, 16 "
    "streams and windows of 50 bytes."
)


def trained(lab: Lab, remedy: str = ENWIK9, **options: Any) -> Result:
    """`remedy` is the option that gives a text on which training should not stop."""
    options = {"hidden": HIDDEN, "seed": lab.seed, "threads": lab.threads} | options
    try:
        run = train_bytes(**options, out=lab.scratch, force=True, progress=lab.progress)
    except InputError as error:
        raise NotRunError(f"Training stopped. {error}", options=remedy) from error
    # The file's name is a path of this machine.
    return replace(run, inputs={key: item for key, item in run.inputs.items() if key != "data"})


def model_of(lab: Lab, run: Experiment) -> Rnn:
    model = lab.result(run).model
    assert isinstance(model, Rnn)
    return model


def tracked(run: Result, name: str, index: Any = -1) -> Measure:
    """A score at some checkpoints, by default the last."""
    found, errors = run.arrays[f"tracked_{name}"], run.arrays.get(f"tracked_{name}_error")
    return measured(found.values[index], found.kind, errors.values[index] if errors else None)


@experiment
def memoriser(lab: Lab) -> Result:
    require_enwik9(lab, PASSAGE, training="Training takes about half a minute.")
    # A batch of one gains nothing from a second thread.
    text = enwik9(lab, PASSAGE)
    return trained(lab, data=text, preset="memoriser", epochs=MEMORISER_EPOCHS, threads=1)


@experiment
def memoriser_map(lab: Lab) -> Result:
    model, text = model_of(lab, memoriser), enwik9(lab, PASSAGE)
    return explain_factors(
        model, data=text, protocol="original", influence=False, seed=lab.seed, threads=lab.threads
    )


def training_text(lab: Lab, length: int) -> bytes:
    return any_text(lab, length, least=SHORTEST_TEXT)


def require_short_run(lab: Lab) -> None:
    """For a claim that less training than the note's earliest checkpoint would not test fairly."""
    training_text(lab, SHORTEST_TEXT)
    lab.require_full_run()


def relay(seed: int) -> Rnn:
    """A quarter of the units read the byte, and the others read only them.

    So most units are a function of the byte at offset 1, which the original protocol offers.
    """
    drawn, reads_byte = untrained(seed, 0.2), np.arange(HIDDEN)[:, None] < HIDDEN // 4
    W_h, W_x = drawn.W_h * (~reads_byte & reads_byte.T), drawn.W_x * reads_byte
    W_y = 0.1 * np.random.default_rng([seed, 1]).standard_normal((BYTE_VALUES, HIDDEN))
    return Rnn(W_h, W_x, W_y, activation="tanh")


def _short_run(name: str, start: Callable[[int], Rnn] | None = None, **options: Any) -> Experiment:
    def run(lab: Lab) -> Result:
        total = lab.size("bytes of training", full=SHORT_RUN, quick=SHORT_RUN // 10)
        held_out = HELD_OUT // 8 if lab.quick else HELD_OUT
        text = training_text(lab, total + held_out)
        passes = math.ceil(total / (len(text) - held_out))
        length = total // passes
        if passes > 1:
            lab.shortcut(f"Training reads {length:,} bytes {passes} times, in place of fresh text.")
        return trained(
            lab,
            data=text[: length + held_out],
            bytes=length,
            epochs=passes,
            init=start(lab.seed) if start else None,
            track=1 if lab.quick else 4,
            **options,
        )

    return Experiment(name, run)


short_sgd = _short_run("short_sgd", optimizer="sgd")
short_adam = _short_run("short_adam", preset="adam")
short_xavier = _short_run("short_xavier", preset="xavier")
relay_start = _short_run("relay_start", relay)
zero_start = _short_run("zero_start", recurrent_std=0.0, input_std=1.0)
chaotic_start = _short_run("chaotic_start", recurrent_std=0.5, input_std=1.0)


def side_by_side(name: str, runs: dict[str, Experiment]) -> Experiment:
    """Short runs in the form that `plot_r2_over_training` draws.

    They are judged against the note's band, which belongs to its own text.
    """

    def run(lab: Lab) -> Result:
        require_enwik9(lab, SHORT_RUN // 2, training="Each run takes some seconds.")
        lab.shortcut(f"The runs end at {SHORT_RUN:,} bytes, where the note's go on to 400 million.")
        results, dims = [lab.result(each) for each in runs.values()], ("condition", "checkpoint")

        def rows(key: str) -> Any:
            return np.array([array_of(result, f"tracked_{key}") for result in results])

        measures = {
            "bytes_seen": Measure(rows("bytes_seen"), "exact", dims=dims),
            "mean_r2": Measure(rows("mean_r2"), "estimate", rows("mean_r2_error"), dims),
            "mean_r2_original": Measure(rows("mean_r2_original"), "estimate", dims=dims),
        }
        return Result("", measures, {"condition": [*runs]})

    return Experiment(name, run)


@experiment
def xavier_2m(lab: Lab) -> Result:
    require_enwik9(lab, SHORT_RUN // 2, training="Training takes some seconds.")
    return replace(lab.result(short_xavier), model=None)


def cost_of(length: int) -> str:
    minutes = math.ceil(length / _BYTES_A_MINUTE)
    time = f"{minutes} minutes" if minutes < 120 else f"{round(minutes / 60)} hours"
    return f"Training takes roughly {'a minute' if minutes == 1 else time}."


def minutes_on(text: Path | None, millions: int) -> float:
    """Nothing where the text is missing or too short, since the run is then refused."""
    length = millions * MILLION
    return length / _BYTES_A_MINUTE if text and text.stat().st_size >= length else 0


def _streaming_run(preset: str, millions: int) -> Experiment:
    def run(lab: Lab) -> Result:
        length = millions * MILLION
        require_enwik9(lab, length, training=cost_of(length))
        # The trainer maps the file, so its size does not matter.
        checkpoints = min(max(millions // 10, 10), MOST_CHECKPOINTS)
        return trained(lab, data=lab.data, preset=preset, bytes=length, track=checkpoints)

    return Experiment(f"{preset}_{millions}m", run, lambda lab: minutes_on(lab.data, millions))


xavier_20m = _streaming_run("xavier", 20)
adam_10m, adam_110m, adam_300m, adam_400m, adam_990m = (
    _streaming_run("adam", millions) for millions in (10, 110, 300, 400, 990)
)
