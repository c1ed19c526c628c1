import numpy as np
import pytest
import xarray

import glassgauge
from glassgauge import InputError, memory
from support import cli_json

SMALL = {"delay": 2, "length": 10, "models": 48, "steps": 600}


@pytest.mark.parametrize(("sparsity", "k_theta", "radius"), [(0, 94, 0.886), (0.9, 266, 0.871)])
def test_the_two_phases_at_the_default_settings(sparsity, k_theta, radius):
    printed = cli_json("train", "delay", "--delay", 7, "--readout", "relu", "--sparsity", sparsity)
    values = {name: measure["value"] for name, measure in printed["measures"].items()}
    assert values["top_k_theta_degrees"] == pytest.approx(k_theta, abs=3)
    assert values["top_spectral_radius"] == pytest.approx(radius, abs=0.01)
    assert 102 <= values["dead_runs"] <= 512
    assert values["diverged_runs"] == 0
    assert 0 < printed["run"]["train_seconds"] < printed["run"]["seconds"]


def test_training_reaches_the_exact_linear_optimum():
    result = glassgauge.train_delay(delay=3, sparsity=0.9, length=20, readout="linear", batch=8)
    assert 0.0183917 <= result.value("loss") < 0.0183917 * 1.001


def test_memory_reads_the_saved_model_with_no_flags(tmp_path):
    options = [
        "--delay",
        2,
        "--sparsity",
        0.6,
        "--length",
        9,
        "--models",
        32,
        "--steps",
        500,
        "--bias",
    ]
    trained = cli_json(
        "train", "delay", *options, "--features", 2, "--importance", "1,0.3", "--out", tmp_path
    )
    for command in ("memory", "explain"):
        explained = cli_json(command, tmp_path / "model.safetensors")
        assert explained["measures"]["loss"] == trained["measures"]["loss"]
        assert explained["warnings"] == []
    assert (
        cli_json("memory", tmp_path / "model.safetensors", "--sparsity", 0)["inputs"]["sparsity"]
        == 0
    )


def test_each_ranking_picks_by_its_own_score():
    results = {
        r: glassgauge.train_delay(rank=r, **SMALL) for r in ("exact", "heldout", "moving-average")
    }
    for rank, result in results.items():
        scores = result.arrays["run_moving_average" if rank == "moving-average" else "run_loss"]
        assert result.value("best_run") == scores.values.argmin()
        assert result.value("loss") >= results["exact"].value("loss")
    exact, held_out = (results[rank].arrays["run_loss"] for rank in ("exact", "heldout"))
    assert (exact.kind, held_out.kind) == ("exact", "estimate")
    np.testing.assert_allclose(held_out.values, exact.values, rtol=0.05)
    assert results["exact"].value("dead_runs") == np.sum(exact.values >= 0.999 * 0.8 / 3) > 0
    assert results["heldout"].value("dead_runs") == results["exact"].value("dead_runs")


def test_a_relu_recurrence_is_ranked_on_held_out_sequences():
    result = glassgauge.train_delay(activation="relu-pre", **SMALL)
    assert (result.inputs["rank"], result.measures["loss"].kind) == ("heldout", "estimate")
    with pytest.raises(InputError, match="--rank heldout"):
        glassgauge.train_delay(activation="relu-pre", rank="exact")


def test_diverged_runs_are_counted_and_left_out():
    result = glassgauge.train_delay(
        **SMALL | {"length": 200, "readout": "linear", "lr": 0.3, "steps": 50}
    )
    losses = result.arrays["run_loss"].values
    assert 0 < result.value("diverged_runs") == np.isnan(losses).sum() < 48
    assert result.value("loss") == pytest.approx(np.nanmin(losses))


def test_a_population_that_all_diverges_still_gives_a_result(tmp_path):
    result = glassgauge.train_delay(**SMALL, readout="linear", lr=1e9, out=tmp_path)
    assert (result.value("loss"), result.value("diverged_runs"), result.model) == (None, 48, None)
    assert "Lower --lr" in result.warnings[0]
    assert not (tmp_path / "model.safetensors").exists()


def test_the_result_is_the_same_at_any_thread_count():
    one, three = (glassgauge.train_delay(threads=n, **SMALL) for n in (1, 3))
    assert one.measures == three.measures


def test_the_recording_follows_the_best_run_to_its_end(tmp_path):
    settings = SMALL | {"readout": "linear", "bias": True, "steps": 3000}
    result = glassgauge.train_delay(**settings, record_every=100, out=tmp_path)
    recorded = xarray.load_dataset(tmp_path / "arrays.nc")
    final = memory.analyse(result.model, result.model.task, samples=2)
    np.testing.assert_array_equal(recorded.recorded_W_h[-1], result.model.W_h)
    for name in ("loss", "loss_task", "loss_bias", "optimal_bias", "spectral_radius"):
        assert recorded[f"recorded_{name}"][-1].item() == pytest.approx(final.value(name))
    np.testing.assert_allclose(recorded.recorded_loss_sampled, recorded.recorded_loss, rtol=0.05)
    assert abs(recorded.recorded_bias - recorded.recorded_optimal_bias)[-10:].mean() < 0.03
