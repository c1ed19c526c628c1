import json
import pickle
import sys

import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy
import safetensors.torch
import torch

import glassgauge
from glassgauge import InputError, load_model, save_model
from glassgauge.models import DelayTask, SparseInput
from support import cli_error, cli_json, random_rnn

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

PLAIN = {"W_h": np.array([[0.5, -0.25], [0.75, 0.5]]), "W_x": np.array([1.0, 2]), "W_y": np.ones(2)}
WRITERS = {
    "npz": lambda weights, path: np.savez(path, **weights),
    "safetensors": safetensors.numpy.save_file,
    "pt": lambda weights, path: torch.save({k: torch.tensor(w) for k, w in weights.items()}, path),
}


class Headed(torch.nn.Module):
    def __init__(self, **options):
        super().__init__()
        self.core = torch.nn.RNN(2, 5, batch_first=True, **options)
        self.head = torch.nn.Linear(5, 2)

    def forward(self, x):
        return self.head(self.core(x)[0])


def written(tmp_path, extension, weights=PLAIN):
    path = tmp_path / f"model.{extension}"
    WRITERS[extension](weights, path)
    return path


@pytest.mark.parametrize("extension", WRITERS)
def test_the_plain_layout_is_read_from_each_format_whatever_its_name(tmp_path, extension):
    path = written(tmp_path, extension)
    for name in (path.name, "weights.bin", "wrong.safetensors"):
        path = path.rename(tmp_path / name)
        np.testing.assert_array_equal(load_model(path).W_h, PLAIN["W_h"])


@pytest.mark.parametrize("source", [*WRITERS, "live", "state dict", "nested", "legacy"])
@pytest.mark.parametrize("options", [{}, {"nonlinearity": "relu"}, {"bias": False}])
def test_a_torch_rnn_computes_what_torch_does(tmp_path, source, options):
    torch.manual_seed(0)
    module, x = Headed(**options).double(), torch.randn(3, 7, 2, dtype=torch.float64)
    state, path = module.state_dict(), tmp_path / "model.pt"
    if source in WRITERS:
        path = written(tmp_path, source, {name: t.numpy() for name, t in state.items()})
    elif source == "nested":
        torch.save({"model": state, "epoch": 3, "losses": [1.0, 0.5]}, path)
    elif source == "legacy":
        torch.save(state, path, _use_new_zipfile_serialization=False)
    given = {"live": module, "state dict": state}.get(source, path)
    # Only a live module knows its own activation.
    model = load_model(given, activation=None if source == "live" else options.get("nonlinearity"))
    np.testing.assert_allclose(model.outputs(x.numpy()), module(x).detach(), atol=1e-12)


def test_assumptions_and_unused_weights_are_warnings():
    state = {**torch.nn.RNN(1, 2).state_dict(), "spare": torch.ones(3)}
    warnings = " ".join(glassgauge.explain_memory(state).warnings)
    assert "assumed tanh. Set --activation" in warnings
    assert "left unused: spare" in warnings
    assert "assumed" not in " ".join(glassgauge.explain_memory(torch.nn.RNN(1, 2)).warnings)


def test_a_layer_in_front_or_a_deep_head_is_not_taken_for_the_readout():
    layer = torch.nn.RNN(4, 4).state_dict()
    assert load_model({**layer, "embedding.weight": torch.ones(9, 4)}).output_size == 0
    deep = {"mlp.0.weight": torch.ones(8, 4), "mlp.2.weight": torch.ones(1, 8)}
    assert load_model(layer | deep).output_size == 0


def test_half_precision_is_read_exactly(tmp_path):
    tensors = {name: torch.tensor(w).bfloat16() for name, w in PLAIN.items()}
    safetensors.torch.save_file(tensors, tmp_path / "model.safetensors")
    arrays = {name: w.astype(ml_dtypes.bfloat16) for name, w in PLAIN.items()}
    for source in (tmp_path / "model.safetensors", tensors, arrays):
        np.testing.assert_array_equal(load_model(source).W_h, PLAIN["W_h"])


def test_a_file_can_record_its_activation(tmp_path):
    np.savez(tmp_path / "a.npz", **PLAIN, activation="tanh")
    safetensors.numpy.save_file(PLAIN, tmp_path / "a.safetensors", {"activation": "tanh"})
    assert {load_model(path).activation for path in tmp_path.iterdir()} == {"tanh"}


def test_a_saved_model_opens_whole_and_always_has_the_same_bytes(tmp_path):
    task = DelayTask(3, 12, SparseInput(0.5, "gaussian", 0.2), importance=[1, 0.25])
    model = random_rnn(0, features=2, biases=True, activation="relu-pre", readout="relu", task=task)
    save_model(model, tmp_path / "first")
    loaded = load_model(tmp_path / "first")
    save_model(loaded, tmp_path / "second")
    assert (loaded.task, loaded.to_options()) == (task, model.to_options())
    x = np.random.default_rng(0).random((2, 5, 2))
    np.testing.assert_array_equal(loaded.outputs(x), model.outputs(x))
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()


def test_a_file_from_a_later_release_is_refused(tmp_path):
    safetensors.numpy.save_file(PLAIN, tmp_path / "m", {"glassgauge": json.dumps({"format": 99})})
    assert "Upgrade glassgauge" in cli_error("memory", tmp_path / "m")


@pytest.mark.parametrize("command", ["memory", "explain"])
def test_a_missing_empty_or_foreign_file_is_named(tmp_path, command):
    written(tmp_path, "npz")
    (tmp_path / "empty.pt").touch()
    (tmp_path / "notes.pt").write_text("hello, this is text")
    np.save(tmp_path / "one.npy", np.eye(2))
    (tmp_path / "run").mkdir()
    (tmp_path / "run" / "model.safetensors").touch()
    causes = {
        "run": f"It is a folder. Its model is {tmp_path / 'run' / 'model.safetensors'}",
        "modle.npz": "No such file. Check the path. Did you mean 'model.npz'?",
        "empty.pt": "The file is empty",
        "notes.pt": "It is not a",
        "one.npy": "It is a .npy file",
        "": "It is a folder",
    }
    for name, cause in causes.items():
        assert f"{tmp_path / name}: {cause}" in cli_error(command, tmp_path / name)


@pytest.mark.parametrize("extension", WRITERS)
def test_a_file_cut_off_anywhere_says_so(tmp_path, extension):
    path = written(tmp_path, extension)
    content = path.read_bytes()
    for size in [1, 5, *range(9, len(content), 37), len(content) - 1]:
        path.write_bytes(content[:size])
        with pytest.raises(InputError, match="cut off"):
            load_model(path)


@pytest.mark.parametrize("extension", WRITERS)
def test_a_damaged_file_loads_or_gives_our_own_error(tmp_path, extension):
    path = written(tmp_path, extension)
    content, rng, refused = path.read_bytes(), np.random.default_rng(0), 0
    for _ in range(150):
        damaged = bytearray(content)
        damaged[rng.integers(len(content))] = rng.integers(256)
        path.write_bytes(damaged)
        try:
            load_model(path)
        except InputError:
            refused += 1
    assert refused > 20


@pytest.mark.parametrize(
    ("weights", "cause"),
    [
        (PLAIN | {"W_x": np.array([1, np.nan])}, "W_x holds NaN or infinite values (1 of 2, the"),
        (PLAIN | {"W_x": np.ones(3)}, "W_x has shape (3, 1) but should have (2, 1)"),
        (PLAIN | {"W_h": np.ones((2, 3))}, "W_h must be a square matrix"),
        (PLAIN | {"W_h": np.ones((0, 0))}, "W_h must be a square matrix"),
        (PLAIN | {"W_y": np.ones(2) * 1j}, "real numbers"),
        (PLAIN | {"activation": "swish"}, "not 'swish'"),
        ({"W_h": np.eye(2)}, "no input weights W_x"),
        ({"A": np.eye(2), "B": np.ones(2)}, "Found: A (2, 2), B (2,)"),
        ({"weights": PLAIN}, "pickled Python object"),
        ({"weight_hh_l0": np.eye(2), "weight_ih_l0": np.ones((3, 1))}, "weight_ih_l0 has shape"),
    ],
)
def test_bad_weights_are_explained(tmp_path, weights, cause):
    path = written(tmp_path, "npz", weights)
    message = cli_error("memory", path)
    assert cause in message
    assert str(path) in message


@pytest.mark.parametrize("way", ["torch", "pickle", "npz"])
def test_loading_never_runs_a_files_code(tmp_path, way):
    marker, path = tmp_path / "ran", tmp_path / "model.npz"

    class Toucher:
        def __reduce__(self):
            return open, (str(marker), "w")

    if way == "torch":
        torch.save({"W_h": Toucher()}, path)
    elif way == "pickle":
        path.write_bytes(pickle.dumps(Toucher()))
    else:
        np.savez(path, W_h=np.array(Toucher(), dtype=object))
    assert "pickle" in cli_error("explain", path)
    assert not marker.exists()


def test_a_missing_or_unsafe_torch_is_explained(tmp_path, monkeypatch):
    path = written(tmp_path, "pt")
    monkeypatch.setattr(torch, "__version__", "2.9.1")
    assert "torch>=2.10" in cli_error("memory", path)
    monkeypatch.setitem(sys.modules, "torch", None)
    assert 'pip install "torch>=2.10"' in cli_error("memory", path)
    assert cli_json("memory", written(tmp_path, "npz"))["measures"]["capacity_total"]["value"] == 2
