"""Weights that are tied, computed from others, split over files, narrow, or written as JSON."""

import json
import re
import zipfile

import numpy as np
import pytest
import safetensors.torch
import torch
from torch import nn
from torch.nn.utils import parametrizations, parametrize, prune

from file_support import Net, assert_computes, read
from glassgauge import InputError, load_model
from glassgauge.io.checkpoint import read_checkpoint
from support import reference_file

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")


def tied():
    parts = {"encoder": nn.Embedding(9, 4), "rnn": nn.LSTM(4, 4), "decoder": nn.Linear(4, 9)}
    parts["decoder"].weight = parts["encoder"].weight
    return nn.ModuleDict(parts)


def sharded(net, folder, **options):
    hub = pytest.importorskip("huggingface_hub")
    hub.save_torch_model(net, folder, max_shard_size=300, **options)
    (index,) = folder.glob("*.index.json")
    return index, sorted(folder.glob("*-of-*"))


@pytest.mark.parametrize("in_shards", [False, True])
def test_tied_weights_are_restored(tmp_path, in_shards):
    net, path, ids = tied(), tmp_path / "tied.safetensors", torch.tensor([3, 0, 8, 3])
    if in_shards:
        path = sharded(net, tmp_path)[1][0]
    else:
        safetensors.torch.save_model(net, path)
    model, expected = read(path)[0], net.decoder(net.rnn(net.encoder(ids))[0]).detach()
    ours = model.outputs(model.embed(ids.numpy()[None]))
    np.testing.assert_allclose(ours[0], expected, atol=1e-6)


REWRITES = {
    "prune": lambda part, name: prune.l1_unstructured(part, name, 0.4),
    "weight_norm": parametrizations.weight_norm,
    "weight_norm by columns": lambda part, name: parametrizations.weight_norm(part, name, dim=1),
    "weight_norm of all": lambda part, name: parametrizations.weight_norm(part, name, dim=None),
    "weight_norm as a hook": nn.utils.weight_norm,
    "spectral_norm": parametrizations.spectral_norm,
    "spectral_norm as a hook": nn.utils.spectral_norm,
}


@pytest.mark.parametrize("kind", REWRITES)
@pytest.mark.parametrize(("part", "name"), [("rnn", "weight_hh_l1"), ("fc", "weight")])
def test_pruned_and_normalised_weights_are_those_that_the_network_runs(tmp_path, kind, part, name):
    net = Net(nn.GRU, num_layers=2)
    REWRITES[kind](getattr(net, part), name)
    net(torch.ones(1, 3, 2)).sum().backward()
    torch.optim.SGD(net.parameters(), 0.1).step()  # At first, g is just the norm of v.
    can_be_pickled = kind == "prune" or "hook" in kind
    for content in (net.state_dict(), *[net] * can_be_pickled):
        torch.save(content, tmp_path / "net.pt")
        model, warnings = read(tmp_path / "net.pt")
        assert_computes(model, net)
        assert f"{part}.{name} is under torch's {kind.split()[0]}" in " ".join(warnings)


@pytest.mark.parametrize(
    ("rewrite", "named"),
    [
        (parametrizations.orthogonal, "orthogonal"),
        (
            lambda part, name: parametrize.register_parametrization(part, name, nn.Softplus()),
            "a function of unknown form",
        ),
    ],
)
@pytest.mark.parametrize("name", ["weight_hh_l0", "weight_ih_l0"])
def test_other_parametrisations_are_refused_by_name_and_read_once_removed(rewrite, named, name):
    net = Net()
    rewrite(net.rnn, name)
    for load in (load_model, read):
        with pytest.raises(InputError, match=f"rnn.{name} .*parametrised, by {named}") as raised:
            load(net.state_dict())
        assert "--code" in str(raised.value)
        assert "--map" not in str(raised.value)
    parametrize.remove_parametrizations(net.rnn, name)
    assert_computes(read(net.state_dict())[0], net)


@pytest.mark.parametrize("dtype", [torch.float8_e4m3fn, torch.float8_e5m2])
def test_float8_is_read_unless_it_has_scales(tmp_path, dtype):
    net, path = Net(nn.LSTM), tmp_path / "net.safetensors"
    state = {name: tensor.to(dtype) for name, tensor in net.state_dict().items()}
    safetensors.torch.save_file(state, path)
    net.load_state_dict(state)
    assert_computes(read(path)[0], net)
    safetensors.torch.save_file(state | {"rnn.weight_hh_l0_scale": torch.tensor(0.1)}, path)
    with pytest.raises(InputError, match="quantisation"):
        read(path)


@pytest.mark.parametrize("safe", [True, False])
def test_shards_are_joined_from_any_of_them_or_their_index(tmp_path, safe):
    net = Net(nn.GRU, num_layers=2)
    index, shards = sharded(net, tmp_path, safe_serialization=safe)
    for path in (index, shards[0], shards[-1]):
        assert_computes(read(path)[0], net)
    digest = read_checkpoint(index).sha256
    index.unlink()
    assert_computes(read(shards[0])[0], net)
    assert read_checkpoint(shards[1]).sha256 == digest
    shards[-1].write_bytes(shards[-1].read_bytes()[:-9])
    with pytest.raises(InputError, match=f"{shards[-1].name}: .*cut off"):
        read(shards[0])
    shards[-1].write_bytes(shards[0].read_bytes())
    with pytest.raises(InputError, match="Several shards hold"):
        read(shards[0])
    shards[-1].unlink()
    with pytest.raises(InputError, match=f"{len(shards)} shards.* lacks {shards[-1].name}"):
        read(shards[0])


def test_an_index_must_fit_its_shards_and_stay_in_its_folder(tmp_path):
    index, shards = sharded(Net(nn.GRU), tmp_path)
    places = json.loads(index.read_text())["weight_map"]
    for extra, cause in {
        shards[0].name: "No shard holds gain",
        f"../{tmp_path.name}/{shards[0].name}": "never followed",
        str(shards[0]): "never followed",
        "x" * 999: "lacks",
    }.items():
        index.write_text(json.dumps({"weight_map": places | {"gain": extra}}))
        with pytest.raises(InputError, match=cause):
            read(index)


def as_lists(net):
    return {name: tensor.tolist() for name, tensor in net.state_dict().items()}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_state_dict_is_read_from_json(tmp_path, encoding):
    net, path = Net(nonlinearity="relu"), tmp_path / "net.json"
    run = {"config": {"nonlinearity": "relu"}, "labels": ["a", "b"], "state_dict": as_lists(net)}
    path.write_text("\r\n" + json.dumps(run, indent=2), encoding)
    assert_computes(read(path)[0], net)
    path.write_text(json.dumps(run)[:-40], encoding)
    with pytest.raises(InputError, match="not valid JSON"):
        read(path)


@pytest.mark.parametrize("bias", [[1, [2], 3], [1, None, 3], ["1,5", "2", "3"], "[1, 2, 3]", 1])
def test_a_bad_entry_in_json_is_named_and_not_dropped(tmp_path, bias):
    (tmp_path / "net.json").write_text(json.dumps(as_lists(Net()) | {"fc.bias": bias}))
    with pytest.raises(InputError, match=r"fc\.bias"):
        read(tmp_path / "net.json")


LRU = {"nu_log": 3, "theta_log": 3, "B_re": (3, 2), "B_im": (3, 2), "C_re": (1, 3), "C_im": (1, 3)}


@pytest.mark.parametrize("shapes", [LRU, {"W_h": (3, 3), "W_x": (3, 2)}])
def test_slashes_join_a_path_as_dots_do(tmp_path, shapes):
    weights = {name: np.random.default_rng(0).random(shape) for name, shape in shapes.items()}
    np.savez(path := tmp_path / "w.npz", **{f"params/seq/{n}": w for n, w in weights.items()})
    for key_map in (None, {name: f"params/seq/{name}" for name in weights}):
        np.testing.assert_array_equal(load_model(path, map=key_map).W_h, load_model(weights).W_h)


def test_a_zipped_folder_is_named_as_one(tmp_path):
    with zipfile.ZipFile(tmp_path / "run.zip", "w") as archive:
        archive.writestr("config.json", "{}")
        archive.writestr("policy.pth", "")
    with pytest.raises(InputError, match=re.escape("other files (config.json, policy.pth)")):
        read(tmp_path / "run.zip")


@pytest.mark.parametrize(
    "name", ["namespace.pt", "npscalar.pt", "lens_demo.pth", "lens4.pt", "float8.safetensors"]
)
def test_the_reference_files_are_read(name):
    model = load_model(reference_file(f"../cases/{name}"))
    assert model.modulus == 7 if "lens" in name else model.layers[0].kind == "LSTM"
