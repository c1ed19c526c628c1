"""What training leaves beside the weights in a PyTorch file, and pickled whole modules."""

import argparse
import collections
import dataclasses
import enum
import os
import pathlib
import pickle
import random
import re
import subprocess
import sys
import types

import numpy as np
import pytest
import torch
from torch import nn

from file_support import Net, assert_computes, read
from glassgauge import InputError
from glassgauge.core.notices import level_of
from glassgauge.io.checkpoint import read_checkpoint
from support import cli_error, cli_json


@dataclasses.dataclass
class Config:
    nonlinearity: object = "relu"


class Options(dict):
    pass


class Losses(list):
    pass


class Cell(enum.Enum):
    GRU = 1
    RECTIFIED = "relu"


class Marked(torch.Tensor):
    pass


class Leaky(nn.Module):
    def __init__(self):
        super().__init__()
        self.input2h, self.h2h, self.alpha = nn.Linear(2, 4), nn.Linear(4, 4), 0.25
        self.nonlinearity = torch.tanh

    def forward(self, x):
        states = [torch.zeros(len(x), 4)]
        for step in x.unbind(1):
            drive = self.nonlinearity(self.input2h(step) + self.h2h(states[-1]))
            states.append((1 - self.alpha) * states[-1] + self.alpha * drive)
        return torch.stack(states[1:], 1)


def saved(folder, content, **options):
    torch.save(content, folder / "run.pt", **options)
    return folder / "run.pt"


@pytest.mark.parametrize("is_zip", [True, False])
def test_weights_are_read_from_among_all_that_a_run_keeps(tmp_path, is_zip):
    net = Net(nn.LSTM)
    optimiser = torch.optim.Adam(net.parameters())
    net(torch.ones(1, 2, 2)).sum().backward()
    optimiser.step()
    owner = types.SimpleNamespace(name="run")
    owner.itself = owner
    run = {
        "model": net.state_dict(),
        "args": argparse.Namespace(lr=0.1, out=pathlib.Path("runs"), device=torch.device("cpu")),
        "loss": np.float64(0.15),
        "history": collections.defaultdict(list, train=[np.float32(1)]),
        "recent": collections.deque([1.0, 2.0], maxlen=5),
        "counts": {np.int64(3): 1, Cell.GRU: 2, pathlib.Path("a"): 3},
        "rng": (random.Random(0).getstate(), np.random.RandomState(0), np.random.default_rng(0)),
        "optimizer": optimiser,
        "scheduler": torch.optim.lr_scheduler.StepLR(optimiser, 3),
        "owner": owner,
    }
    before = torch.serialization.get_safe_globals()
    path = saved(tmp_path, run, _use_new_zipfile_serialization=is_zip)
    model, warnings = read(path)
    assert_computes(model, net)
    assert "caution" not in map(level_of, warnings)
    assert read_checkpoint(path).settings["loss"] == 0.15
    assert set(torch.serialization.get_safe_globals()) == set(before)


def test_numpy_arrays_in_a_torch_file_keep_their_values(tmp_path):
    grid = np.arange(6).reshape(2, 3)
    arrays = {"c": grid / 7, "f": np.asfortranarray(grid), "big": grid.astype(">f4")}
    arrays |= {"strided": grid[:, ::2], "complex": 1j * grid, "empty": grid[:0], "mask": grid > 2}
    found = read_checkpoint(saved(tmp_path, arrays | {"ragged": np.array([[1], [2, 3]], object)}))
    np.testing.assert_equal(found.tensors, arrays)
    assert found.pickled == ["ragged"]


@pytest.mark.parametrize(
    "beside",
    [
        {"hyper_parameters": {"nonlinearity": "relu", "activation": "gelu"}},
        {"hyper_parameters": Options(model={"nonlinearity": "ReLU"})},
        {"args": argparse.Namespace(model="RNN_RELU")},
        {"opt": types.SimpleNamespace(activation=nn.ReLU)},
        {"config": Config()},
        {"config": Config(torch.relu)},
        {"config": Config(nn.ReLU())},
        {"config": Config(Cell.RECTIFIED)},
        {"settings": {"nonlin": "relu"}},
        {"model_args": Config(nn.functional.relu)},
    ],
)
def test_the_recorded_nonlinearity_is_used(tmp_path, beside):
    net = Net(nonlinearity="relu")
    path = saved(tmp_path, {"state_dict": net.state_dict(), **beside})
    model, warnings = read(path)
    assert_computes(model, net)
    assert "relu, describes the recurrent layer" in " ".join(warnings)
    assert "records its activation as relu" in " ".join(read(path, activation="tanh")[1])


def test_options_that_are_not_of_the_layer_are_not_taken_for_it():
    state = Net().state_dict()
    for options in ({"activation": "gelu"}, {"head": {"nonlinearity": "relu"}}):
        assert read({"model": state, "config": options})[0].layers[0].activation == "tanh"
    both = {"model": state, "args": {"nonlinearity": "tanh"}, "cfg": {"nonlinearity": "relu"}}
    with pytest.raises(InputError, match="no single activation"):
        read(both)
    with pytest.raises(InputError, match=r"'args\.nonlinearity' gives the activation 'softplus'"):
        read({"model": state, "args": {"nonlinearity": "softplus"}})
    with pytest.raises(InputError, match="does not record α"):
        read({"model": Leaky().state_dict(), "loss_args": {"alpha": 0.5}})


def test_the_plain_layout_takes_its_activation_from_the_options_too():
    run = {"W_h": np.eye(2), "W_x": np.ones(2), "args": {"nonlinearity": "tanh"}}
    assert read(run)[0].layers[0].activation == "tanh"


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("with_hydra", [False, True])
def test_a_lightning_checkpoint_gives_its_nonlinearity(tmp_path, with_hydra):
    lightning = pytest.importorskip("lightning")
    options = {"nonlinearity": "relu", "folder": tmp_path}
    if with_hydra:
        options = pytest.importorskip("omegaconf").OmegaConf.create({"model": options})

    class Task(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.save_hyperparameters(options)
            self.net = Net(nonlinearity="relu")

        def training_step(self, x):
            return self.net(x).square().mean()

        def configure_optimizers(self):
            return torch.optim.Adam(self.parameters())

    task = Task()
    trainer = lightning.Trainer(max_epochs=1, default_root_dir=tmp_path, logger=False)
    trainer.fit(task, torch.utils.data.DataLoader(torch.ones(1, 3, 2)))
    assert_computes(read(trainer.checkpoint_callback.best_model_path)[0], task.net)


@pytest.mark.parametrize("wrap", [lambda n: n, lambda n: {"model": n}, lambda n: [n, nn.MSELoss()]])
@pytest.mark.parametrize("options", [{"nonlinearity": "relu"}, {"kind": nn.GRU, "num_layers": 2}])
def test_a_pickled_whole_module_is_read(tmp_path, wrap, options):
    net = Net(**options)
    model, warnings = read(saved(tmp_path, wrap(net)))
    assert_computes(model, net)
    assert sum("its own forward was not run" in warning for warning in warnings) == 1
    assert "caution" not in map(level_of, warnings)


def test_a_pickled_module_brings_its_leak_and_names_what_has_no_weights(tmp_path):
    net = Leaky()
    assert_computes(read(saved(tmp_path, net))[0], net)
    net = Net()
    net.squash, net.drop = nn.Sigmoid(), nn.Dropout()
    assert "were not run: squash (Sigmoid)." in " ".join(read(saved(tmp_path, net))[1])


def test_the_module_that_a_file_names_is_never_imported(tmp_path, monkeypatch):
    marker = tmp_path / "ran"
    (tmp_path / "their_model.py").write_text(
        f"import torch\nopen({str(marker)!r}, 'w').close()\nclass Theirs(torch.nn.GRU): ...\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    path = saved(tmp_path, __import__("their_model").Theirs(1, 3))
    del sys.modules["their_model"]
    marker.unlink()
    assert cli_json("dynamics", path)["measures"]
    assert not marker.exists()
    assert "their_model" not in sys.modules


class Calling:
    def __init__(self, *reduced):
        self.reduced = reduced

    def __reduce__(self):
        return self.reduced


class Restoring:
    def __init__(self, marker):
        self.marker = marker

    def __setstate__(self, state):
        pathlib.Path(state["marker"]).touch()


MARKERS = {
    "open": lambda path: Calling(open, (path, "x")),
    "exec": lambda path: Calling(exec, (f"open({path!r}, 'x').close()",)),
    "method": lambda path: Calling(pathlib.Path(path).touch, ()),
    "process": lambda path: Calling(subprocess.call, (["touch", path],)),
    "inner pickle": lambda path: Calling(pickle.loads, (pickle.dumps(Calling(os.mkdir, (path,))),)),
    "state": Restoring,
    "object array": lambda path: np.array([Restoring(path)]),
    "os": lambda path: Calling(os.mkdir, (path,)),
}


@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestWarning")
@pytest.mark.parametrize("is_zip", [True, False])
@pytest.mark.parametrize("way", MARKERS)
def test_a_file_that_would_run_code_runs_none(tmp_path, way, is_zip):
    marker, net = tmp_path / "ran", Net()
    run = {"model": net.state_dict(), "extra": MARKERS[way](str(marker))}
    path = saved(tmp_path, run, _use_new_zipfile_serialization=is_zip)
    if way in ("os", "method"):  # torch won't name the first, nor call what a call returned.
        with pytest.raises(InputError, match="pickle"):
            read(path)
    else:
        assert_computes(read(path)[0], net)
    assert not marker.exists()
    torch.load(path, weights_only=False)
    assert marker.exists()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("save", "cause"),
    [
        (lambda net, path: torch.save(net.state_dict(), path, pickle_protocol=4), "protocol 4"),
        (
            lambda net, path: torch.save([net, np.float32(1)], path, pickle_protocol=3),
            "protocol 3",
        ),
        (lambda net, path: torch.jit.script(net).save(path), "a TorchScript program"),
        (
            lambda net, path: torch.export.save(
                torch.export.export(net, (torch.ones(1, 2, 2),)), path
            ),
            "a torch.export program",
        ),
        (lambda net, path: path.write_bytes(pickle.dumps(net.state_dict(), 2)), "not from torch"),
        (
            lambda net, path: torch.save(net, path, _use_new_zipfile_serialization=False),
            "whole module in the format before torch 1.6",
        ),
        (lambda net, path: torch.save((net, Losses([1.0])), path), "subclass of list"),
        (
            lambda net, path: torch.save((net, torch.ones(1).as_subclass(Marked)), path),
            "needs the code of what it pickles",
        ),
    ],
)
def test_a_refusal_gives_the_cause_and_a_way_in_that_works(tmp_path, monkeypatch, save, cause):
    net, path = Net(nn.GRU), tmp_path / "run.pt2"
    save(net, path)
    message = " ".join(cli_error("memory", path).split())
    assert cause in message
    assert "--code" in message
    monkeypatch.chdir(tmp_path)
    eval(
        re.search(r'torch\.save\(.*"weights\.pt"\)', message)[0],
        globals(),
        {"path": path, "model": net},
    )
    assert_computes(read(tmp_path / "weights.pt")[0], net)
