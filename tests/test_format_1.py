"""What the first release stored must open, whole, in this one. See fixtures/README.md."""

import csv
import hashlib
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
import xarray

import glassgauge
from fixture_support import MODELS, SWEEP, assert_same, forward, summary
from glassgauge import InputError, load_model, load_result
from glassgauge.io.models import FAMILIES
from glassgauge.models import ModaddNetwork
from glassgauge.models.modadd_function import ModaddFunction
from glassgauge.sweeps.grid import ADDED_OPTIONS
from glassgauge.workflows.sweep.spec import read_spec
from glassgauge.workflows.sweep.trainers import RUNS
from sweep_support import TEXT, Inline, counts, table

STORED = Path(__file__).parent / "fixtures" / "format_1"
EXPECTED = json.loads((STORED / "expected.json").read_bytes())
PARTS = ["train_delay", "train_toy", "memory", "modadd", "factors"]


def assert_computes(model, name):
    np.testing.assert_allclose(forward(model), EXPECTED["forward"][name], rtol=1e-12, atol=1e-14)


def rows(folder):
    with (folder / "sweep.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def sweep_copy(tmp_path):
    return shutil.copytree(STORED / "sweep", tmp_path / "sweep")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("expected.json", "f213adadf54f61238672e5ac"),
        ("ledger", "4c433f141a1027de5ac2b44a"),
        ("models", "21bc1855a27d2ab34a26c739"),
        ("result", "d20a7e4b2268438c3ab024fd"),
        ("sweep", "7c8432ab03d9038e32eebecf"),
    ],
)
def test_the_files_are_as_they_were_stored(name, expected):
    files = {path.relative_to(STORED).as_posix(): path for path in STORED.rglob("[!.]*.*")}
    digest = hashlib.sha256()
    for own in sorted(own for own in files if own.startswith(name)):
        digest.update(own.encode() + files[own].read_bytes())
    assert digest.hexdigest()[:24] == expected, "Restore them from git, and mend the reader."


def test_every_class_that_can_be_saved_has_a_stored_model():
    classes = {*np.hstack([family.model_class for family in FAMILIES])} - {ModaddNetwork}
    ours = {kind for kind in ModaddNetwork.__subclasses__() if "glassgauge" in kind.__module__}
    ours -= {ModaddFunction}  # The user's code, which is never saved.
    assert {type(model) for model in MODELS.values()} == classes | ours


@pytest.mark.filterwarnings("error")  # Nothing may be assumed, or left unused.
@pytest.mark.parametrize("name", MODELS)
def test_a_model_opens_whole(name):
    model = load_model(STORED / "models" / f"{name}.safetensors")
    assert_same(model, MODELS[name])
    assert_computes(model, f"models/{name}")


@pytest.mark.parametrize("name", [*(f"result/{part}" for part in PARTS), "sweep"])
def test_a_result_opens_whole_and_is_drawn_again(name):
    result, stored = load_result(STORED / name), (STORED / name / "result.json").read_bytes()
    assert result.to_dict() | {"schema": 1} == json.loads(stored)
    assert {key: summary(item) for key, item in result.arrays.items()} == EXPECTED["arrays"][name]
    assert (result.model is not None) == (name in EXPECTED["forward"])
    if result.model is not None:
        assert_computes(result.model, name)
    panels = [panel for section in result.page().sections for panel in section.panels]
    assert panels
    if name in ("sweep", "result/train_toy"):
        assert result.to_html().count("<img") == len(panels)
    else:  # Rendering takes most of the time, and reads nothing from the result.
        for axes in (panel.draw() for panel in panels):
            assert any(part.has_data() for part in (axes, *axes.child_axes))
        for section in result.page().sections:
            assert all(widget.data() for widget in section.widgets)


def test_a_result_opens_with_its_parts():
    parts = load_result(STORED / "result").parts
    assert list(parts) == PARTS
    assert parts["train_delay"].model.task.delay == 2
    # W_h is triangular, with 0.5 and 0.3 on its diagonal.
    assert parts["memory"].value("spectral_radius") == pytest.approx(0.5)
    assert parts["memory"].value("capacity_total") == 2


def test_a_ledger_opens_and_is_judged_and_drawn_again():
    ledger = load_result(STORED / "ledger")
    assert ledger.value("memory-window/windows") == [44, 63, 75, 88, 99, 112]
    report = ledger.to_html()
    assert "1 holds with correction" in report
    assert report.count("<img") == 1
    assert ("not recorded" in report, "†" in report) == (True, False)


def test_a_sweep_is_exported_again_from_its_cells_alone(sweep_copy):
    for name in ("sweep.nc", "sweep.csv", "arrays.nc", "result.json"):
        (sweep_copy / name).unlink()
    executor = Inline()
    assert counts(glassgauge.sweep(SWEEP, executor=executor, out=sweep_copy)) == [2, 0, 2, 0]
    assert executor.cells == []
    before, after = table(STORED / "sweep"), table(sweep_copy)
    for name in before.variables:
        xarray.testing.assert_identical(after[name], before[name])
    for old, new in zip(rows(STORED / "sweep"), rows(sweep_copy), strict=True):
        assert old.items() <= new.items()
    models = [load_model(sweep_copy / name) for name in after["cell_model"].values.ravel()]
    assert [model.task.features for model in models] == [2, 3]


def test_a_sweep_grows_and_its_stored_cells_are_left_as_they_are(sweep_copy):
    executor, grown = Inline(), SWEEP | {"grid": SWEEP["grid"] | {"features": [2, 3, 5]}}
    assert counts(glassgauge.sweep(grown, executor=executor, out=sweep_copy)) == [3, 1, 2, 0]
    assert [cell.settings["features"] for cell in executor.cells] == [5]
    losses = table(sweep_copy)["loss"]
    assert losses.sel(features=5).item() > 0
    xarray.testing.assert_equal(losses.sel(features=[2, 3]), table(STORED / "sweep")["loss"])
    for path in (STORED / "sweep").glob("*/*"):
        assert (sweep_copy / path.parent.name / path.name).read_bytes() == path.read_bytes()


def test_a_sweep_outlives_a_new_option_and_a_new_format(sweep_copy, monkeypatch):
    monkeypatch.setattr("glassgauge.sweeps.store.FORMAT", 2)
    monkeypatch.setitem(RUNS["toy"].defaults, "noise", 0.0)
    monkeypatch.setitem(ADDED_OPTIONS, "toy", ADDED_OPTIONS.get("toy", {}) | {"noise": 0.0})
    result = glassgauge.sweep(SWEEP, executor=Inline(), out=sweep_copy, dry_run=True)
    assert counts(result) == [2, 0, 2, 0]
    noisy = SWEEP | {"fixed": SWEEP["fixed"] | {"noise": 0.1}}
    assert not set(read_spec(noisy, 0).keys) & set(read_spec(SWEEP, 0).keys)


@pytest.mark.parametrize(
    ("run", "grid", "keys"),
    [
        ("delay", {"activation": ["linear", "relu-pre"]}, "42097761f7e1 dfb3adcfac3c"),
        ("toy", {"seed": [0]}, "a6b0f9a30413"),
        ("modadd", {"seed": [0]}, "9c309cca9737"),
        (
            "bytes",
            {"data": [TEXT], "preset": ["adam", "xavier", "memoriser"]},
            "d0dc8a1b7b01 aed7436f126b 4fef82afc323",
        ),
    ],
)
def test_the_same_spec_names_the_same_cells(run, grid, keys):
    spec = read_spec({"run": run, "grid": grid}, 0).as_begun(lambda key: key[:12] in keys)
    assert [key[:12] for key in spec.keys] == keys.split(), (
        "Stored sweeps would lose their cells. Keep the trainer's defaults and presets as they "
        "were, and list any new option in ADDED_OPTIONS, in sweeps/grid.py."
    )


@pytest.mark.parametrize("name", ["rnn", "stack", "toy", "modadd_tables"])
def test_a_later_model_asks_for_an_upgrade(name, tmp_path):
    path = STORED / "models" / f"{name}.safetensors"
    with safetensors.safe_open(path, "numpy") as file:
        record = json.loads(file.metadata()["glassgauge"])
    assert record["format"] == 1
    later = {"glassgauge": json.dumps(record | {"format": 1000})}
    safetensors.numpy.save_file(safetensors.numpy.load_file(path), tmp_path / "later", later)
    with pytest.raises(InputError, match=r"format 1000.*Upgrade glassgauge"):
        load_model(tmp_path / "later")


def test_a_later_result_asks_for_an_upgrade_whatever_its_arrays_are(tmp_path):
    (tmp_path / "result.json").write_text('{"schema": 1000}')
    (tmp_path / "arrays.nc").write_text("in some later form")
    with pytest.raises(InputError, match=r"schema 1000.*Upgrade glassgauge"):
        load_result(tmp_path)


def test_a_later_sweep_asks_for_an_upgrade_even_with_force(sweep_copy):
    assert json.loads((sweep_copy / "sweep.json").read_bytes()) == {"sweep_format": 1}
    (sweep_copy / "sweep.json").write_text('{"sweep_format": 1000}')
    with pytest.raises(InputError, match=r"format 1000.*Upgrade glassgauge"):
        glassgauge.sweep(SWEEP, executor=Inline(), out=sweep_copy, force=True)
