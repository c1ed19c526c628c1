import errno
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import xarray

import glassgauge
from glassgauge import InputError, load_model, load_result
from glassgauge.plots.sweep import plot_sweep_curves, plot_sweep_map
from glassgauge.workflows.sweep import cell as sweep_cell
from glassgauge.workflows.sweep.trainers import RUNS
from support import cli_error, cli_json, run_cli
from sweep_support import Inline, canned, counts, sweep_inline, table, toy_spec, toy_toml

SMALL_DELAY = {"models": 8, "steps": 100, "sparsity": 0.5}


def test_a_cell_is_the_trainer_and_then_its_instrument(tmp_path, open_report):
    spec = {"run": "delay", "fixed": SMALL_DELAY, "grid": {"delay": [1, 2], "length": [6, 9]}}
    result = sweep_inline(spec, out=tmp_path)
    data = table(tmp_path)
    cell = data.sel(delay=2, length=6)
    seed = int(cell["cell_seed"])
    trained = glassgauge.train_delay(delay=2, length=6, seed=seed, **SMALL_DELAY)
    explained = glassgauge.explain_memory(trained.model, seed=seed)
    assert cell["loss"] == trained.value("loss")
    assert cell["memory_loss"] == explained.value("loss")
    assert cell["loss_sampled_error"] == explained.measures["loss_sampled"].error
    assert (data["loss"].kind, data["loss_sampled"].kind) == ("exact", "estimate")
    assert data["loss_per_step"].dims == ("delay", "length", "step")
    steps = [*explained.value("loss_per_step"), *[np.nan] * 3]
    np.testing.assert_array_equal(cell["loss_per_step"], steps)
    stored = load_model(tmp_path / cell["cell_model"].item())
    np.testing.assert_array_equal(stored.W_h, trained.model.W_h)
    xarray.testing.assert_equal(load_result(tmp_path).to_xarray(), data)
    assert open_report(tmp_path / "report.html").locator("img").count() == 6
    assert counts(result) == [4, 4, 0, 0]


def test_a_modadd_cell_has_its_certificate():
    pytest.importorskip("torch")
    fixed = {"width": 8, "neurons": 16, "epochs": 5}
    data = sweep_inline({"run": "modadd", "fixed": fixed, "grid": {"modulus": [5, 7]}}).to_xarray()
    assert data["measured_modulus"].values.tolist() == [5, 7]
    assert data["certified_accuracy"].kind == "bound"
    assert (data["certified_accuracy"] <= data["accuracy"]).all()


def test_order_threads_and_a_grown_grid_change_no_number(tmp_path):
    first = sweep_inline(toy_spec(sparsity=[0, 0.9]), out=tmp_path)
    grown = sweep_inline(toy_spec(sparsity=[0.0, 0.5, 0.9], seed=[0, 1]), out=tmp_path)
    assert (counts(first), counts(grown)) == ([2, 2, 0, 0], [6, 4, 2, 0])
    with ThreadPoolExecutor(3) as threads:
        turned = glassgauge.sweep(toy_spec(seed=[1, 0], sparsity=[0.9, 0.5, 0]), executor=threads)
    turned = turned.to_xarray().sortby(["seed", "sparsity"]).transpose("sparsity", "seed", ...)
    xarray.testing.assert_equal(*(d.drop_vars("cell_model") for d in (turned, table(tmp_path))))
    assert len(set(turned["loss"].values.ravel())) == 6


def test_other_settings_are_never_mixed_in_nor_lost(tmp_path):
    spec, losses = toy_spec(hidden=[1]), []
    for seed, reused in ((0, 0), (1, 0), (0, 1)):
        assert sweep_inline(spec, canned, seed=seed, out=tmp_path).value("cells_reused") == reused
        losses.append(table(tmp_path)["loss"].item())
    assert losses[0] == losses[2] != losses[1]


def test_a_failed_cell_is_recorded_and_retried(tmp_path, monkeypatch):
    def fail_one(cell):
        if cell.settings["sparsity"] == 0.5:
            raise RuntimeError("=boom")

    spec = toy_toml(tmp_path, "sparsity = [0, 0.5, 0.9]")
    with monkeypatch.context() as patch:
        patch.setattr("glassgauge.sweeps.workers.LocalExecutor", lambda _: Inline(fail_one))
        ran = run_cli("sweep", spec, "--out", tmp_path / "out", "--json")
    assert ran.exit_code == 1
    assert "sparsity = 0.5 failed: RuntimeError: =boom" in json.loads(ran.stdout)["warnings"][0]
    data = table(tmp_path / "out")
    assert data["cell_status"].values.tolist() == ["done", "failed", "done"]
    assert data["loss"].isnull().values.tolist() == [False, True, False]
    assert counts(load_result(tmp_path / "out")) == [3, 2, 0, 1]
    assert counts(sweep_inline(spec, out=tmp_path / "out")) == [3, 1, 2, 0]
    assert run_cli("sweep", spec, "--out", tmp_path / "out").exit_code == 0


def test_an_instrument_that_refuses_does_not_lose_the_training(monkeypatch):
    def refuse(*_):
        raise InputError("No.")

    monkeypatch.setitem(sweep_cell.RUNS, "toy", replace(RUNS["toy"], explain=refuse))
    result = sweep_inline(toy_spec(seed=[0]))
    assert result.arrays["loss"].values[0] > 0
    assert "The instrument could not run" in result.warnings[0]


def test_a_cut_off_cell_is_done_again(tmp_path):
    spec = toy_spec(seed=[0, 1, 2])
    sweep_inline(spec, canned, out=tmp_path)
    before, record = table(tmp_path), next((tmp_path / "cells").iterdir())
    record.write_bytes(record.read_bytes()[:100])
    result = sweep_inline(spec, canned, out=tmp_path)
    assert counts(result) == [3, 1, 2, 0]
    assert "cut off" in result.warnings[0]
    xarray.testing.assert_identical(table(tmp_path), before)


@pytest.mark.parametrize(("writes", "kept"), [(5, 2), (9, 4), (10, 4), (11, 4)])
def test_a_full_disk_loses_nothing_stored(tmp_path, monkeypatch, writes, kept):
    spec, left = toy_spec(seed=[0, 1, 2, 3]), iter(range(writes))

    def fsync(_):
        if next(left, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        with pytest.raises(OSError, match=r"can't be written.*No space left"):
            sweep_inline(spec, canned, out=tmp_path)
    assert not list(tmp_path.rglob("*.partial"))
    assert counts(sweep_inline(spec, canned, out=tmp_path)) == [4, 4 - kept, kept, 0]


def test_a_second_sweep_on_the_folder_is_turned_away(tmp_path):
    spec, messages = toy_toml(tmp_path, "seed = [0]"), []

    def intrude(cell):
        messages.append(cli_error("sweep", spec, "--out", tmp_path / "out"))
        return canned(cell)

    assert counts(sweep_inline(spec, intrude, out=tmp_path / "out")) == [1, 1, 0, 0]
    assert "Another sweep is running" in messages[0]


def test_another_commands_result_needs_force(tmp_path):
    glassgauge.explain({"W_h": [[0.5]], "W_x": [1.0]}, out=tmp_path)
    with pytest.raises(InputError, match="--force"):
        sweep_inline(toy_spec(seed=[0]), canned, out=tmp_path)
    assert counts(sweep_inline(toy_spec(seed=[0]), canned, out=tmp_path, force=True))[1] == 1


def test_a_dry_run_counts_what_is_left_and_writes_nothing(tmp_path):
    sweep_inline(toy_spec(seed=[0]), canned, out=tmp_path / "out")
    spec = toy_toml(tmp_path, "seed = [0, 1, 2]")
    before = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")}
    found = cli_json("sweep", spec, "--dry-run", "--out", tmp_path / "out")
    assert [entry["value"] for entry in found["measures"].values()] == [3, 0, 1, 0]
    assert found["run"]["estimated_seconds"] > 0
    assert "3 cells, with 3 to do: roughly" in run_cli("sweep", spec, "--dry-run").stdout
    assert before == {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")}


def test_figures_show_the_table_and_average_over_seeds():
    spec = toy_spec(seed=[0, 1], sparsity=[0.9, 0, 0.5], importance=[0.5, [1, 1, 1, 1, 2]])
    result = sweep_inline(spec, canned)
    means = result.to_xarray()["loss"].mean("seed")
    np.testing.assert_allclose(plot_sweep_map(result).images[0].get_array(), means.T)
    x, y = plot_sweep_curves(result).containers[1].lines[0].get_data()
    assert list(x) == [0, 0.5, 0.9]
    np.testing.assert_allclose(list(y), means[[1, 2, 0], 1])
    with pytest.raises(InputError, match="Did you mean 'loss'"):
        plot_sweep_map(result, measure="los")


def test_a_third_key_gets_a_section_for_each_value():
    spec = toy_spec(sparsity=[0, 0.5, 0.9], hidden=[1, 2, 3], task=["autoencoder", "absolute"])
    titles = [section.title for section in sweep_inline(spec, canned).page().sections]
    assert titles == ["At task = autoencoder", "At task = absolute"]


def test_a_sweep_loads_no_slow_library_that_it_has_no_use_for(tmp_path):
    script = (
        f"import glassgauge, sys; glassgauge.sweep({toy_spec(seed=[0])}, out='out'); "
        "print({'dask', 'ml_dtypes', 'pandas', 'torch', 'xarray'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path) == b"set()\n"
