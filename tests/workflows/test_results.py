import hashlib
import json

import numpy as np
import pytest

import glassgauge
from glassgauge import InputError, load_result, save_model
from support import cli_error, cli_json, random_rnn, run_cli


@pytest.fixture
def model_file(tmp_path):
    save_model(random_rnn(0), tmp_path / "model.safetensors")
    return tmp_path / "model.safetensors"


def test_the_json_has_the_agreed_shape_and_is_what_is_stored(model_file, tmp_path):
    printed = cli_json("memory", model_file, "--delay", 3, "--out", tmp_path / "new" / "out")
    assert printed == json.loads((tmp_path / "new/out/result.json").read_text())
    assert list(printed) == [
        "schema",
        "command",
        "version",
        "inputs",
        "measures",
        "run",
        "warnings",
    ]
    inputs = printed["inputs"]
    assert inputs["sha256"] == hashlib.sha256(model_file.read_bytes()).hexdigest()
    assert (inputs["delay"], inputs["sparsity"], inputs["length"], inputs["seed"]) == (3, 0, 25, 0)
    exact = (
        "spectral_radius impulse_response memory_window capacity_per_lag capacity_total loss "
        "loss_task loss_projection loss_mean_correction loss_composition"
    )
    assert {printed["measures"][name]["kind"] for name in exact.split()} == {"exact"}
    assert printed["measures"]["loss_sampled"]["kind"] == "estimate"


def test_without_a_delay_or_a_readout_there_is_geometry_and_capacity():
    model = random_rnn(0)
    no_delay = glassgauge.explain_memory(model)
    no_readout = glassgauge.explain_memory({"W_h": model.W_h, "W_x": model.W_x}, delay=2)
    for result in (no_delay, no_readout):
        assert (result.value("capacity_total"), result.value("loss")) == (3, None)
    assert "no read-out" in no_readout.warnings[-1]


def test_an_earlier_result_is_replaced_only_with_force(model_file, tmp_path):
    cli_json("memory", model_file, "--out", tmp_path)
    before = (tmp_path / "result.json").read_bytes()
    assert "--force" in cli_error("memory", model_file, "--delay", 1, "--out", tmp_path)
    assert (tmp_path / "result.json").read_bytes() == before
    cli_json("memory", model_file, "--delay", 1, "--out", tmp_path, "--force")
    assert load_result(tmp_path).inputs["delay"] == 1
    assert model_file.exists()


def test_a_bad_destination_is_refused_before_any_training(model_file, tmp_path):
    endless = ("train", "delay", "--steps", 10**9, "--out")
    assert "is not a folder" in cli_error(*endless, model_file / "inside")
    assert "model.safetensors is not part of an earlier" in cli_error(*endless, tmp_path)


def test_a_stored_result_opens_whole_and_draws_the_same_report(tmp_path):
    result = glassgauge.train_delay(delay=2, models=16, steps=300, out=tmp_path)
    loaded = load_result(tmp_path)
    assert (loaded.to_dict(), loaded.measures) == (result.to_dict(), result.measures)
    assert loaded.to_xarray().identical(result.to_xarray())
    np.testing.assert_array_equal(loaded.model.W_h, result.model.W_h)
    assert loaded.to_html() == (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize("name", ["result.json", "arrays.nc"])
def test_a_cut_off_result_is_named(tmp_path, name):
    glassgauge.explain(random_rnn(0), out=tmp_path)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:200])
    with pytest.raises(InputError, match=f"{name}: It is .*damaged"):
        load_result(tmp_path)


def test_a_full_disk_fails_with_status_1_and_keeps_the_old_result(
    model_file, tmp_path, monkeypatch
):
    cli_json("memory", model_file, "--out", tmp_path)
    before = {path.name: path.read_bytes() for path in tmp_path.iterdir()}

    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full)
    ran = run_cli("memory", model_file, "--delay", 2, "--out", tmp_path, "--force")
    assert ran.exit_code == 1
    assert "No space left" in ran.stderr
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == before
