"""One network in every form, recorded states, the order of axes, and `--code`."""

import numpy as np
import pytest
import torch
from torch import nn

import glassgauge
from glassgauge import InputError, explain, explain_factors, explain_memory
from glassgauge.core import scratch
from glassgauge.data.series import Series
from glassgauge.io.data import arrays
from glassgauge.sources.base import Source
from source_support import noise, tensor
from support import cli_error, cli_json, opened, recorded

TRIALS = noise(40, 50, 3)
IDS = np.random.default_rng(0).integers(0, 3, 2500)


@pytest.fixture
def gru():
    torch.manual_seed(0)
    return nn.GRU(3, 5, batch_first=True).requires_grad_(False)


def forms_of(gru, inputs, folder):
    """The arguments that give this GRU to an instrument, in each way."""
    torch.save(gru.state_dict(), folder / "gru.pt")

    def run(x):
        return gru(tensor(np.eye(3)[x] if x.ndim == 2 else x))[0].numpy()

    def step(h, x):
        return gru(x[:, None], h[None])[1][0]

    return {
        "file": {"model": folder / "gru.pt"},
        "module": {"model": gru},
        "hooked module": {"model": glassgauge.from_module(nn.Sequential(gru), sites="0")},
        "function": {"model": glassgauge.from_function(run)},
        "step": {"model": glassgauge.from_step(step, initial_state=torch.zeros(5), input_size=3)},
        "recording": {"activations": run(inputs)},
    }


@pytest.mark.parametrize("data", [TRIALS, TRIALS.reshape(1, -1, 3)], ids=["trials", "series"])
def test_one_gru_has_one_curve_in_every_form(gru, data, tmp_path):
    forms = forms_of(gru, data, tmp_path)
    results = {
        form: explain_memory(data=data, max_lag=30, **given) for form, given in forms.items()
    }
    assert len({result.inputs["source"] for result in results.values()}) == 5
    assert results["file"].value("capacity_per_lag")[1] > 0.5
    for form, result in results.items():
        for name in ("capacity_per_lag", "feature_norms", "baseline_per_lag"):
            assert result.value(name) == pytest.approx(results["file"].value(name), abs=1e-4), form
        assert result.page().finding


def test_one_gru_has_one_factor_map_in_every_form(gru, tmp_path):
    forms = forms_of(gru, IDS[None], tmp_path)
    results = {
        form: explain_factors(data=IDS, offsets="0-4", **given) for form, given in forms.items()
    }
    assert results["file"].value("mean_r2") > 0.5
    for form, result in results.items():
        assert result.value("offsets") == results["file"].value("offsets"), form
        for name in ("r2", "mean_r2_future"):
            assert result.value(name) == pytest.approx(results["file"].value(name), abs=1e-5), form


def test_explain_reads_the_data_and_records_once(gru, tmp_path, monkeypatch):
    np.savez(tmp_path / "ids.npz", IDS.reshape(50, 50))
    calls = []
    for owner, name in ((Source, "run"), (arrays, "read_archived")):
        real = getattr(owner, name)

        def counted(*given, name=name, real=real, **options):
            calls.append(name)
            return real(*given, **options)

        monkeypatch.setattr(owner, name, counted)
    result = explain(gru.state_dict(), data=tmp_path / "ids.npz")
    assert result.inputs["instruments"] == ["factors", "memory"]
    assert calls == ["read_archived", "run", "run"]  # The second run is the untrained twin's.


def test_a_large_recording_goes_to_a_file(gru, monkeypatch):
    source, data = opened(gru).source, Series.of(TRIALS)
    in_memory = recorded(source, data)
    monkeypatch.setattr(scratch, "LARGEST_IN_MEMORY", in_memory.nbytes - 1)
    on_disk = recorded(source, data)
    assert (in_memory.base, type(on_disk.base)) == (None, np.memmap)
    np.testing.assert_array_equal(on_disk, in_memory)


def spikes(stimulus):
    """Counts of neurons that follow the stimulus two steps back, and of some that do not."""
    drive = np.roll(stimulus, 2, axis=-1)[..., None] * np.repeat([1, 0], 10)
    return np.random.default_rng(0).poisson(5 * (1 + np.tanh(drive)))


@pytest.mark.parametrize("saved", ["npy", "npz", "csv", "trials", "time first"])
def test_recorded_neurons_remember_what_was_planted(saved, tmp_path):
    stimulus = noise(4000) if saved in ("npy", "npz", "csv") else noise(80, 50)
    stimulus = np.sign(stimulus).astype(int) if saved == "trials" else stimulus
    counts, flags, path = spikes(stimulus), [], tmp_path / "neurons"
    if saved == "time first":
        stimulus, counts, flags = stimulus.T, counts.swapaxes(0, 1), ["--time-first"]
    np.save(tmp_path / "stimulus.npy", stimulus)
    with path.open("wb") as file:
        if saved == "csv":
            header = ",".join(["time", *(f"cell {n}" for n in range(20))])
            np.savetxt(file, np.c_[np.arange(4000), counts], "%d", ",", header=header, comments="")
        elif saved == "npz":
            np.savez(file, rates=counts, depth=np.arange(20))
        else:
            np.save(file, counts)
    found = cli_json("memory", "--activations", path, "--data", tmp_path / "stimulus.npy", *flags)
    curve = found["measures"]["capacity_per_lag"]["value"]
    assert found["inputs"]["hidden"] == 20
    assert curve[2] > 0.8
    assert max(curve[:2] + curve[3:]) < 0.02


@pytest.mark.parametrize(
    ("states", "options", "message"),
    [
        (noise(1999, 4), {}, "1,999 rows for 2,000 steps"),
        (noise(50, 40, 4), {}, "Swap their first two axes"),
        (noise(20, 100, 4), {}, "trials of 100 steps, and the data of 50"),
        (np.full((2000, 4), np.nan), {}, "NaN.*unit 0 at row 0"),
        (noise(40, 4, 50), {}, "time on their last axis"),
        (noise(40, 50, 4), {"data": noise(2000, 1)}, "and the data of 2,000"),
        (noise(2000, 4), {"time_first": True}, "order of these rows is not known"),
        (noise(2000, 4), {"layer": 0}, "need a MODEL"),
        (noise(2000, 4), {"data": None}, "--activations needs --data"),
        (None, {}, "either a MODEL or --activations"),
    ],
)
def test_activations_that_do_not_fit_are_explained(states, options, message):
    with pytest.raises(InputError, match=message):
        explain_memory(activations=states, **{"data": TRIALS} | options)


def test_time_first_data_and_its_check_are_read_one_way(gru):
    weights, turned = gru.state_dict(), TRIALS.swapaxes(0, 1)
    check = {"inputs": turned, "states": gru(tensor(TRIALS))[0].transpose(0, 1).numpy()}
    expected = explain_memory(weights, data=TRIALS).measures
    assert explain_memory(weights, data=turned, time_first=True).measures == expected
    followed = explain_memory(weights, data=turned, check=check)
    assert followed.measures == expected
    assert any("read that way too" in warning for warning in followed.warnings)
    with pytest.raises(InputError, match="Save both in one order"):
        explain_memory(weights, data=TRIALS, check=check)
    with pytest.raises(InputError, match="match only with time first"):
        explain_memory(weights, data=turned, check=check, time_first=False)
    upright = {name: array.swapaxes(0, 1) for name, array in check.items()}
    with pytest.raises(InputError, match="match only with trials first"):
        explain_memory(weights, data=turned, check=upright, time_first=True)


def test_time_first_turns_token_ids_too(gru):
    ids, options = IDS.reshape(100, 25), {"offsets": "0-2", "controls": False}
    turned = explain_factors(gru, data=ids.T, time_first=True, **options)
    assert turned.measures == explain_factors(gru, data=ids, **options).measures


PROJECT = """
from torch import nn

class MyNetwork(nn.Module):
    def __init__(self):
        super().__init__()
        self.rnn = nn.GRU(3, 4, bidirectional=True)

    def forward(self, x):
        print("running")
        return self.rnn(x)[0]
"""


def test_the_lines_that_a_refusal_offers_run_the_network(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my_project.py").write_text(PROJECT)
    state = nn.GRU(3, 4, bidirectional=True).state_dict()
    torch.save({f"rnn.{name}": weights for name, weights in state.items()}, "net.pt")
    np.save("trials.npy", TRIALS)
    said, *lines = cli_error("memory", "net.pt").splitlines()
    assert "--code load.py:network" in said
    (tmp_path / "load.py").write_text("\n".join(lines))
    found = cli_json("explain", "net.pt", "--code", "load.py:network", "--data", "trials.npy")
    assert (found["inputs"]["hidden"], found["inputs"]["code"]) == (8, "load.py:network")
    assert found["inputs"]["sha256"] not in (None, found["inputs"]["code_sha256"])


@pytest.mark.parametrize(
    ("text", "code", "message"),
    [
        ("def load(path): pass", "mine.py", "must be a file and a function"),
        ("def load(path): pass", "other.py:load", "other.py: No such file"),
        ("def load(path): pass", "mine.py:lode", "Did you mean 'load'"),
        ("def load(path): pass", "mine.py:load", "load returned None"),
        ("def load(path): return lambda x: x", "mine.py:load", "load returned a function"),
        (
            "def load(path): return 1 / 0",
            "mine.py:load",
            "ZeroDivisionError on 'any' (mine.py, line 1)",
        ),
        ("def load(", "mine.py:load", "SyntaxError"),
        ("raise SystemExit(3)", "mine.py:load", "SystemExit as it was imported"),
    ],
)
def test_faulty_code_is_explained(text, code, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(text)
    assert message in cli_error("memory", "any", "--code", code)


def test_a_checkpoint_can_not_ask_for_code_to_be_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "load.py").write_text("open('ran', 'w')")
    np.savez("net.npz", W_h=[[0.5]], W_x=[1.0], code="load.py:network")
    assert "code" not in cli_json("explain", "net.npz")["inputs"]
    assert not (tmp_path / "ran").exists()
