import json
import re

import numpy as np
import pytest
import torch

from glassgauge import InputError, load_model, save_model
from glassgauge.io.checkpoint import read_checkpoint
from glassgauge.models import ElmanCell, GruCell, LstmCell, RecurrentStack, Rnn
from support import reference_file

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

RNG = np.random.default_rng(0)
RESERVOIR = {"W_h": RNG.normal(0, 0.4, (4, 4)), "W_x": RNG.normal(size=(4, 2)), "b_h": np.ones(4)}
X = RNG.normal(size=(1, 9, 2))
ROLES = {"weight_hh": "W_h", "weight_ih": "W_x", "bias_hh": "b_h", "bias_ih": "b_x"}


def offered_map(source):
    with pytest.raises(InputError, match="The layout is unknown") as refusal:
        load_model(source)
    return re.search(r"try --map (\S+)", str(refusal.value))[1]


@pytest.mark.parametrize("leak", [0.3, [[0.3]], [0.1, 0.5, 0.9, 1]])
@pytest.mark.parametrize(("activation", "function"), [("tanh", np.tanh), ("linear", np.asarray)])
def test_a_leak_is_one_number_or_one_for_each_unit(leak, activation, function):
    model, h = load_model(RESERVOIR | {"leak": leak}, activation=activation), np.zeros(4)
    for x in X[0]:
        fresh = function(RESERVOIR["W_h"] @ h + RESERVOIR["W_x"] @ x + 1)
        h = (1 - np.ravel(leak)) * h + np.ravel(leak) * fresh
    np.testing.assert_allclose(model.states(X)[0, -1], h, atol=1e-12)
    assert isinstance(model, Rnn) == (activation == "linear")


@pytest.mark.parametrize("kind", [torch.nn.GRU, torch.nn.LSTM])
def test_gated_layers_with_an_embedding_match_torch(kind):
    torch.manual_seed(0)
    module, table, ids = kind(2, 4, num_layers=2), torch.randn(7, 2), torch.randint(0, 7, (9,))
    weights = {
        ROLES[name[:-3]] + name[-3:].removesuffix("_l0"): tensor
        for name, tensor in module.state_dict().items()
    }
    with pytest.warns(UserWarning, match=f"is PyTorch's {kind.__name__}"):
        stack = load_model(weights | {"embedding": table})
    states = stack.states(stack.embed(ids.numpy()[None]))[0]
    np.testing.assert_allclose(states, module(table[ids])[0].detach(), atol=1e-5)


@pytest.mark.parametrize(
    ("more", "key_map", "message"),
    [
        ({"leak": 20}, None, "from 0 to 1"),
        ({"leak": [0.1, 0.2]}, None, "each of the 4 units"),
        ({"W_h": np.ones((4, 12))}, None, r"add \.T to its name"),
        ({"W_h": np.ones((12, 4))}, None, r"W_x has shape \(4, 2\) but should have \(12, 2\)"),
        ({"W_y": np.ones((4, 3))}, None, "is it transposed"),
        ({"W_h_l1": np.eye(4)}, None, "no input weights W_x_l1"),
        ({"embedding": np.ones((5, 3))}, None, "embedding has shape"),
        ({"other": RESERVOIR}, None, "several networks.*--map layers=other"),
        ({}, "W_h=Wh", "no entry 'Wh'.*Did you mean 'W_h'"),
        ({}, "Wh=W_h", "no role 'Wh'"),
        ({}, "W_h", "--map must be pairs"),
        ({}, "W_h=a,W_h=b", "names W_h twice"),
        ({}, "W_h=none", "no recurrent weights"),
    ],
)
def test_bad_weights_and_maps_are_explained(more, key_map, message):
    with pytest.raises(InputError, match=message):
        load_model(RESERVOIR | more, map=key_map)


def test_too_many_units_are_refused_before_they_are_copied():
    huge = np.broadcast_to(np.float32(0), (10**6, 10**6))
    for weights in (
        {"W_h": huge, "W_x": np.ones(1)},
        {"W_h": huge[0] + 1j, "W_x": np.ones(1)},
        {"weight_hh_l0": huge, "weight_ih_l0": np.ones((1, 1))},
    ):
        with pytest.raises(InputError, match="--raise-limits"):
            load_model(weights)


@pytest.mark.parametrize(
    ("names", "transposed"),
    [(("W", "Win", "bias", "Wout"), False), (("Whh", "Wxh", "bh", "Why"), True)],
)
def test_the_map_offered_for_an_unknown_layout_reads_it(names, transposed):
    plain = RESERVOIR | {"W_y": RNG.normal(size=(3, 4))}
    renamed = {n: w.T if transposed else w for n, w in zip(names, plain.values(), strict=True)}
    model = load_model(renamed, map=offered_map(renamed))
    np.testing.assert_array_equal(model.outputs(X), load_model(plain).outputs(X))


def test_the_real_gru_encoder_is_read_with_the_map_that_is_offered():
    path = reference_file("rnn/g2p_checkpoint20.npz")
    expected = json.loads(reference_file("rnn/expected.json").read_text())[path.name]
    stack = load_model(path, map=offered_map(path))
    last = stack.states(stack.embed(np.array([expected["input_ids"]])))[0, -1]
    np.testing.assert_allclose(last[:4], expected["encoder_last_state_first_4"], atol=1e-6)
    assert stack.W_y is None


def test_a_saved_stack_opens_whole_and_always_has_the_same_bytes(tmp_path):
    def weights(gates):
        return [RNG.normal(size=shape) for shape in ((3 * gates, 3), (3 * gates, 3), 3 * gates)]

    layers = (
        ElmanCell(*weights(1), "relu", leak=[0.2, 0.5, 1]),
        LstmCell(*weights(4), gate_activation="hard-sigmoid-5"),
        GruCell(*weights(3), RNG.normal(size=9), reset_after=False),
    )
    around = [RNG.normal(size=shape) for shape in ((5, 3), (2, 3), 2)]
    stack = RecurrentStack(layers, *around, "sigmoid", studied=1, state="c")
    save_model(stack, tmp_path / "first")
    loaded = load_model(tmp_path / "first")
    save_model(loaded, tmp_path / "second")
    ids = RNG.integers(0, 5, (2, 6))
    for run in (RecurrentStack.states, RecurrentStack.outputs):
        np.testing.assert_array_equal(run(loaded, loaded.embed(ids)), run(stack, stack.embed(ids)))
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()
    saved = read_checkpoint(tmp_path / "first")
    del saved.tensors["layers.0.leak"]
    with pytest.raises(InputError, match="metadata disagree"):
        load_model(saved.tensors | saved.settings)
