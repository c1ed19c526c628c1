import shutil
import sys
import threading
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

from factor_support import words
from glassgauge import InputError, explain_factors, load_model, load_result, sweep, train_bytes
from glassgauge.data.tokens import Tokens
from glassgauge.factors.scores import ScoredRun
from glassgauge.models import Rnn
from glassgauge.sources.cells import CellSource
from glassgauge.training.byte_steps.cpu import CpuLearner
from support import cli_error, cli_json
from sweep_support import TEXT, Inline, bytes_spec, canned, counts, sweep_inline

UNFINISHED = Path(__file__).parents[1] / "fixtures" / "format_1_unfinished"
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


def test_on_track_needs_checkpoints_to_be_called_at():
    for options in ({"on_track": print}, {"on_track": "print", "track": 1}):
        with pytest.raises(InputError, match="on_track must be a function"):
            train_bytes(**SMALL, **options)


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
    assert "--keep must be one of" in cli_error(*command, "--keep", "all")
    assert "--min-lr" in cli_error(*command, "--min-lr", -1)
    assert found["measures"]["best_epoch"]["value"] == 1


def test_any_device_but_cpu_goes_to_torch():
    pytest.importorskip("torch")
    ours, theirs = (train_bytes(**SMALL, device=name) for name in ("cpu", "cpu:0"))
    np.testing.assert_allclose(ours.model.W_h, theirs.model.W_h, atol=1e-4)
    with pytest.raises(InputError, match="--device abacus"):
        train_bytes(**SMALL, device="abacus")


def test_the_cpu_needs_no_torch(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    assert counts(sweep_inline(bytes_spec(TEXT, seed=[0]))) == [1, 1, 0, 0]
    with pytest.raises(InputError, match="torch"):
        train_bytes(**SMALL, device="cuda")


def test_the_scores_are_those_of_factors():
    run = train_bytes(**SMALL, bytes=1025, input_std=2)
    assert 0 < run.value("saturated_share") < 1
    seen, fresh = (
        ScoredRun(
            CellSource(run.model), ["layer0"], Tokens(np.frombuffer(part, np.uint8), kind="bytes")
        ).finish("layer0", washout=0)
        for part in (SMALL["data"][:1025], SMALL["data"][1025:])
    )
    expected = {name: seen[1][name] for name in ("margin", "saturated_share")}
    expected["bits_per_training_token"] = seen[1]["bits_per_token"]
    expected["bits_per_token"] = fresh[1]["bits_per_token"]
    for name, wanted in expected.items():
        found = run.measures[name]
        assert (found.value, found.error) == pytest.approx((wanted.value, wanted.error), rel=1e-5)


def test_progress_is_heard_within_a_step_and_while_scoring(monkeypatch):
    monkeypatch.setattr("glassgauge.core.progress.LONGEST_SILENCE", 0)
    heard = []
    options = SMALL | {"window": 1000}
    usual = train_bytes(**options).model
    # The only step now counts as large, and lasts until the caller has heard of it twice.
    learn, twice = CpuLearner._learn, threading.Event()
    monkeypatch.setattr("glassgauge.core.progress._LARGE_MATRIX", 0)
    monkeypatch.setattr(CpuLearner, "_learn", lambda *given: twice.wait(30) and learn(*given))

    def hear(*report):
        heard.append(report)
        if heard.count(("training", 0, 1)) == 2:
            twice.set()

    assert np.array_equal(train_bytes(**options, progress=hear).model.W_h, usual.W_h)
    assert [stage for stage, _, _ in heard].count("scoring") > 3000 // 512


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("adam", {"bytes": 800, "batch": 4, "window": 20, "lr": 0.03}),
        ("memoriser", {"preset": "memoriser"}),
    ],
)
def test_a_run_of_the_first_release_ends_as_it_would_have(name, options, tmp_path, monkeypatch):
    monkeypatch.setattr(import_module(train_bytes.__module__), "SECONDS_BETWEEN_SAVES", 0)
    shutil.copytree(UNFINISHED / name, tmp_path, dirs_exist_ok=True)
    options = options | {"data": TEXT, "hidden": 2, "epochs": 2, "out": tmp_path}

    def interrupt_again(stage, done, total):
        if stage == "training" and done == 15:
            raise KeyboardInterrupt

    with pytest.raises(InputError, match="other settings"):
        train_bytes(**options, min_lr=1e-3)
    with pytest.raises(KeyboardInterrupt):
        train_bytes(**options, progress=interrupt_again)
    run, wanted = train_bytes(**options), load_model(UNFINISHED / f"{name}_finished.safetensors")
    assert (run.run["resumed_from_step"], run.inputs["keep"]) == (15, "last")
    assert ("earlier memoriser preset" in " ".join(run.warnings)) == (name == "memoriser")
    for weight in ("W_h", "W_x", "W_y", "b_h", "b_y"):
        np.testing.assert_allclose(getattr(run.model, weight), getattr(wanted, weight), atol=2e-5)


def test_a_sweep_that_began_with_the_first_memoriser_keeps_its_cells(tmp_path):
    spec = bytes_spec(TEXT, preset=["memoriser"], epochs=[1])
    first = spec | {"fixed": spec["fixed"] | {"init": "xavier", "min_lr": 0, "keep": "last"}}
    sweep_inline(first, canned, out=tmp_path / "old")
    resumed = sweep_inline(spec, out=tmp_path / "old", dry_run=True)
    assert counts(resumed) == [1, 0, 1, 0]
    assert "earlier memoriser preset" in " ".join(resumed.warnings)
    sweep(spec, executor=(fresh := Inline(canned)), out=tmp_path / "new")
    assert [cell.settings["keep"] for cell in fresh.cells] == ["best"]
