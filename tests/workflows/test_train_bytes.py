from importlib import import_module

import numpy as np
import pytest

from factor_support import words
from glassgauge import InputError, explain_factors, load_model, load_result, train_bytes
from glassgauge.models import Rnn
from support import cli_error, cli_json

pytest.importorskip("torch")
SMALL = {"data": words(0, 3000), "hidden": 8, "batch": 4, "window": 20, "lr": 0.03, "threads": 1}


@pytest.mark.parametrize("optimizer", ["sgd", "adam", "adamw"])
def test_each_optimiser_beats_the_bytes_own_frequencies(optimizer):
    shares = np.unique(list(SMALL["data"]), return_counts=True)[1] / 3000
    result = train_bytes(
        **SMALL | {"hidden": 32, "lr": 0.01}, optimizer=optimizer, epochs=6, input_std=1
    )
    assert result.value("bits_per_token") < -(shares * np.log2(shares)).sum()


def test_held_out_bytes_are_never_trained_on():
    one, other = (
        train_bytes(**SMALL | {"data": words(0, 900) + end * 100}) for end in (b"a", b"\xff")
    )
    np.testing.assert_array_equal(one.model.W_y, other.model.W_y)
    assert one.value("bits_per_token") < other.value("bits_per_token")


def test_training_starts_from_a_given_network():
    rng, options = np.random.default_rng(0), SMALL | {"bytes": 200, "hidden": None, "lr": 1e-9}
    weights = [rng.standard_normal(shape) for shape in ((3, 3), (3, 256), (256, 3), 3, 256)]
    start, other = (Rnn(*weights[:count], activation="tanh") for count in (5, 4))
    run = train_bytes(**options, init=start)
    for name in ("W_h", "W_x", "W_y", "b_h", "b_y"):
        np.testing.assert_allclose(getattr(run.model, name), getattr(start, name), atol=1e-6)
    assert run.inputs["init_sha256"] != train_bytes(**options, init=other).inputs["init_sha256"]
    for wrong in (Rnn(*weights), Rnn(*weights[:2], activation="tanh")):
        with pytest.raises(InputError, match="must be a tanh network"):
            train_bytes(**options, init=wrong)
    for clash in ({"hidden": 8}, {"input_std": 0}):
        with pytest.raises(InputError, match="Leave out"):
            train_bytes(**options | clash, init=start)


def test_an_interrupted_run_resumes_to_the_same_bits(tmp_path, monkeypatch):
    monkeypatch.setattr(import_module(train_bytes.__module__), "SECONDS_BETWEEN_SAVES", 0)
    options = SMALL | {"bytes": 800, "epochs": 2, "track": 2, "schedule": "cosine"}

    def interrupt(stage, done, total):
        if done == 13:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train_bytes(**options, out=tmp_path, progress=interrupt)
    with pytest.raises(InputError, match="other settings"):
        train_bytes(**options | {"data": words(1, 3000)}, out=tmp_path)
    resumed, whole = train_bytes(**options, out=tmp_path), train_bytes(**options)
    assert resumed.run["resumed_from_step"] == 13
    assert resumed.measures == whole.measures
    assert load_result(tmp_path).to_xarray().equals(whole.to_xarray())
    assert not (tmp_path / "resume.safetensors").exists()

    assert whole.arrays["tracked_bytes_seen"].values.tolist() == [0, 796, 1592]
    mapped = explain_factors(whole.model, data=SMALL["data"], limit=800, protocol="original")
    assert whole.arrays["tracked_mean_r2_original"].values[-1] == mapped.value("mean_r2")


def test_the_command_reads_only_the_bytes_asked_for_and_saves_a_model(tmp_path):
    (tmp_path / "text").write_bytes(words(0, 1024))
    command = ("train", "bytes", "--data", tmp_path / "text", "--preset", "memoriser")
    found = cli_json(*command, "--epochs", 1, "--hidden", 4, "--out", tmp_path / "out")
    assert found["measures"]["bytes_seen"]["value"] == 1023
    assert found["measures"]["bits_per_token"]["value"] is None
    assert found["inputs"]["optimizer"] == "sgd"
    assert repr(load_model(tmp_path / "out/model.safetensors")).startswith("<Rnn: 256 in, 4 tanh")
    assert "too short" in cli_error(*command, "--bytes", 20)
    assert "--optimizer must be one of" in cli_error(*command, "--optimizer", "lion")
    assert "--device" in cli_error(*command, "--device", "abacus")
