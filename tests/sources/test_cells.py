import numpy as np
import pytest

from factor_support import token_rnn
from glassgauge.data.tokens import Tokens
from glassgauge.factors.tanh_layer import tanh_layer_of
from glassgauge.models import ElmanCell, GruCell, LstmCell, RecurrentStack
from glassgauge.models.rnn import ACTIVATIONS
from glassgauge.sources import stepping
from glassgauge.sources.cells import CellSource
from support import recorded


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_states_match_the_dense_forward_pass_across_stretches(activation, monkeypatch):
    monkeypatch.setattr(stepping, "_NUMBERS_IN_A_BLOCK", 1)
    rnn = token_rnn(0, vocabulary=5, activation=activation)
    ids = np.random.default_rng(0).integers(0, 5, (2, 100))
    states = recorded(CellSource(rnn), Tokens.of(ids))
    np.testing.assert_allclose(states, np.vstack(rnn.states(np.eye(5)[ids])), atol=1e-12)


def test_the_twin_has_the_same_scale_and_other_weights():
    rnn = token_rnn(0, hidden=60)
    twin = CellSource(rnn).untrained(np.random.default_rng(1)).stack.layer
    for name in ("W_h", "W_x"):
        old, new = getattr(rnn, name).ravel(), getattr(twin, name).ravel()
        assert new.std() == pytest.approx(old.std(), rel=0.05)
        assert abs(np.corrcoef(old, new)[0, 1]) < 0.06


def random_layer(kind, inputs, hidden, seed=0, **options):
    rng, rows = np.random.default_rng(seed), kind.gates * hidden
    weights = (rng.normal(0, 0.5, shape) for shape in ((rows, hidden), (rows, inputs), rows))
    return kind(*weights, **options)


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (ElmanCell, {"leak": np.linspace(0.1, 1, 7)}),
        (ElmanCell, {"activation": "sigmoid"}),
        (ElmanCell, {"activation": "tanh-pre", "initial_state": np.linspace(-1, 1, 7)}),
        (GruCell, {"b_h": np.linspace(-1, 1, 21)}),
        (GruCell, {"reset_after": False, "gate_activation": "hard-sigmoid-5"}),
        (LstmCell, {}),
        (LstmCell, {"gate_activation": "hard-sigmoid-6", "activation": "relu"}),
    ],
)
def test_every_kind_of_layer_matches_its_own_step(kind, options, monkeypatch):
    monkeypatch.setattr(stepping, "_NUMBERS_IN_A_BLOCK", 1)
    rng = np.random.default_rng(1)
    layers = (random_layer(kind, 3, 7, **options), random_layer(kind, 7, 7, 1, **options))
    stack = RecurrentStack(layers, rng.normal(size=(5, 3)), rng.normal(size=(5, 7)), studied=0)
    ids = rng.integers(0, 5, (2, 100))
    for site, run in {"layer0": stack.states, "output": stack.outputs}.items():
        joined = recorded(CellSource(stack), Tokens.of(ids), site)
        np.testing.assert_allclose(joined, np.vstack(run(stack.embed(ids))), atol=1e-10)
    assert tanh_layer_of(CellSource(stack)) is None


def test_a_gated_twin_keeps_each_gates_scale_and_the_studied_part():
    layer = random_layer(LstmCell, 3, 40)
    scales = np.repeat([1, 2, 3, 4], 40)[:, None]
    stack = RecurrentStack((LstmCell(scales * layer.W_h, layer.W_x, layer.b),), state="c")
    twin = CellSource(stack).untrained(np.random.default_rng(1)).stack
    assert twin.state == "c"
    assert twin.layer.W_h.reshape(4, -1).std(axis=1) == pytest.approx([0.5, 1, 1.5, 2], rel=0.1)
    assert abs(np.corrcoef(twin.layer.W_h.ravel(), layer.W_h.ravel())[0, 1]) < 0.06
