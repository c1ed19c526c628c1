"""Only what an earlier result wrote is replaced, and nothing is lost without a word."""

import io
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import xarray
from safetensors.numpy import save_file

import glassgauge
from glassgauge import InputError, Result
from glassgauge.core import LabelledArray
from glassgauge.core.dataset import array_dataset
from glassgauge.io.results import result_files
from glassgauge.workflows.destination import check_destination
from glassgauge.workflows.job import Job
from glassgauge.workflows.train.resume import ResumeStore
from support import random_rnn, run_cli
from sweep_support import canned, sweep_inline, toy_spec

FIRST_RELEASE = Path(__file__).parents[1] / "fixtures" / "format_1"


def train(out, **options):
    return glassgauge.train_toy(models=4, steps=10, out=out, **options)


def refused_untouched(path, call):
    before = {item: item.read_bytes() for item in path.parent.iterdir()}
    with pytest.raises(InputError, match=f"{path.name} is not part of an earlier result"):
        call()
    assert {item: item.read_bytes() for item in path.parent.iterdir()} == before


@pytest.mark.parametrize("force", [False, True])
@pytest.mark.parametrize("name", ["result.json", "report.html", "arrays.nc", "model.safetensors"])
def test_a_file_that_only_has_our_name_is_never_replaced(tmp_path, name, force):
    (tmp_path / name).write_text('{"command": "ls"}')
    refused_untouched(tmp_path / name, lambda: train(tmp_path, force=force))


@pytest.mark.parametrize("force", [False, True])
@pytest.mark.parametrize("name", ["sweep.json", "sweep.csv", "sweep.nc", "result.json"])
def test_nor_does_a_sweep_replace_it(tmp_path, name, force):
    (tmp_path / name).write_text('{"lr": [0.1, 0.01]}')
    spec = toy_spec(seed=[0])
    refused_untouched(
        tmp_path / name, lambda: sweep_inline(spec, canned, out=tmp_path, force=force)
    )


def test_a_model_is_replaced_only_if_the_result_beside_it_made_it(tmp_path):
    model = tmp_path / "model.safetensors"
    train(tmp_path)
    train(tmp_path, force=True, seed=1)
    glassgauge.save_model(random_rnn(0), model)
    refused_untouched(model, lambda: train(tmp_path, force=True))
    glassgauge.explain(model, out=tmp_path, force=True)
    refused_untouched(model, lambda: train(tmp_path, force=True))


def test_save_model_replaces_only_its_own_kind_of_file(tmp_path):
    save_file({"W_h": np.eye(2), "W_x": np.ones((2, 1))}, path := tmp_path / "net.safetensors")
    own = path.read_bytes()
    with pytest.raises(InputError, match="not a model that glassgauge saved"):
        glassgauge.save_model(glassgauge.load_model(path, activation="tanh"), path)
    assert path.read_bytes() == own
    for earlier in (b"", (FIRST_RELEASE / "models" / "toy.safetensors").read_bytes()):
        path.write_bytes(earlier)
        glassgauge.save_model(random_rnn(0), path)
        assert np.array_equal(glassgauge.load_model(path).W_h, random_rnn(0).W_h)


def test_force_replaces_a_result_of_the_first_release_or_a_damaged_one(tmp_path):
    folder = shutil.copytree(FIRST_RELEASE / "result" / "train_toy", tmp_path / "out")
    check_destination(folder, force=True, writes_model=True)
    (folder / "result.json").write_bytes((folder / "result.json").read_bytes()[:100])
    glassgauge.explain(random_rnn(0), out=folder, force=True)
    assert glassgauge.load_result(folder).command == "explain"


def test_a_users_file_is_not_taken_for_an_unfinished_run(tmp_path):
    save_file({"w": np.ones(2)}, own := tmp_path / "resume.safetensors")
    refused_untouched(own, lambda: ResumeStore(Job("train", 0, 1, tmp_path, True, 0.0), {}))


def test_a_trainer_says_first_that_its_model_will_not_be_kept(tmp_path):
    command = ("train", "toy", "--models", 4, "--steps", 10)
    assert run_cli(*command).stderr.startswith("note: Without --out")
    assert run_cli(*command, "--out", tmp_path).stderr == ""


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("options", [["--version"], ["memory", "m.npz"]])
def test_a_full_disk_on_stdout_gives_one_line(tmp_path, options):
    np.savez(tmp_path / "m.npz", W_h=[[0.5]], W_x=[1.0])
    with Path("/dev/full").open("w") as full:
        command = [sys.executable, "-m", "glassgauge", *options]
        ran = subprocess.run(command, cwd=tmp_path, stdout=full, stderr=subprocess.PIPE, text=True)
    assert ran.stderr.endswith(f"error: The output can't be written: {os.strerror(28)}.\n")
    assert "Traceback" not in ran.stderr
    assert ran.returncode == 1


def test_arrays_read_back_as_if_xarray_had_written_them():
    grid = np.arange(6).reshape(2, 3)
    kinds = [grid.astype(kind) for kind in ("i8", "u1", "f4", "c16", "?", "U3")]
    kinds += [np.where(grid, grid, np.nan), np.full((2, 3), "é", object), grid[::-1, ::-1]]
    arrays = {f"v{n}": LabelledArray(v, ("a", "b"), "exact") for n, v in enumerate(kinds)} | {
        "a": LabelledArray(np.array(["x", ""]), ("a",), "exact"),
        "none": LabelledArray(np.zeros((0, 3)), ("empty", "b"), "bound"),
        "no_words": LabelledArray(np.zeros(0, "U1"), ("empty",), "bound"),
        "one": LabelledArray(np.array(1.5), (), "estimate"),
    }
    result, theirs = Result("memory", {}, {"model": "é"}, arrays), io.BytesIO()
    array_dataset(result).to_netcdf(theirs, engine="h5netcdf")
    found, expected = (
        xarray.load_dataset(io.BytesIO(content), engine="h5netcdf")
        for content in (result_files(result)["arrays.nc"], theirs.getvalue())
    )
    xarray.testing.assert_identical(found, expected)
    assert [found[name].dtype for name in arrays] == [expected[name].dtype for name in arrays]
