"""`--leak` and `--head-reads`, on each way in which an Elman layer can arrive."""

import numpy as np
import pytest
import torch
from torch import nn

from glassgauge import InputError, load_model
from glassgauge.core.notices import of_level
from glassgauge.models import ElmanCell, GruCell, RecurrentStack, Rnn
from support import opened

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

RNG = np.random.default_rng(0)
W, B, BIAS, C, U = (RNG.normal(0, 0.6, s) for s in ((4, 4), (4, 2), 4, (3, 4), (1, 9, 2)))
PLAIN = {"W_h": W, "W_x": B, "b_h": BIAS, "W_y": C}
TORCH = {"c.weight_ih": B, "c.weight_hh": W, "c.bias_hh": BIAS, "head.weight": C}
SOURCES = {
    "plain": PLAIN,
    "plain with its own": PLAIN | {"leak": 0.9},
    "torch": TORCH,
    "rnn": Rnn(W, B, C, BIAS, activation="relu"),
    "stack": RecurrentStack((ElmanCell(W, B, BIAS, "relu", np.full(4, 0.9)),), W_y=C),
}
FUNCTIONS = {
    "linear": lambda z: z,
    "tanh": np.tanh,
    "relu": lambda z: np.maximum(z, 0),
    "sigmoid": lambda z: 1 / (1 + np.exp(-z)),
}


def last_state(activation, leak):
    f, h, leak = FUNCTIONS[activation.removesuffix("-pre")], np.zeros(4), np.asarray(leak)
    for u in U[0]:
        fresh = W @ f(h) + B @ u + BIAS if "pre" in activation else f(W @ h + B @ u + BIAS)
        h = (1 - leak) * h + leak * fresh
    return h


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("activation", [*FUNCTIONS, "relu-pre", "tanh-pre"])
@pytest.mark.parametrize("leak", [0.2, 1, [0.1, 0.4, 0.7, 1]])
def test_a_leak_takes_the_place_of_any_that_is_recorded(source, activation, leak):
    model = load_model(SOURCES[source], activation=activation, leak=leak)
    np.testing.assert_allclose(model.states(U)[0, -1], last_state(activation, leak), atol=1e-12)


@pytest.mark.parametrize(
    ("source", "recorded"),
    [("plain", None), ("torch", None), ("plain with its own", 0.9), ("stack", 0.9), ("rnn", 1)],
)
def test_a_leak_that_contradicts_the_model_is_a_caution(source, recorded):
    cautions = of_level(opened(SOURCES[source], leak=0.2).warnings, "caution")
    expected = f"The model records its leak as {recorded}; used 0.2, as --leak asks."
    assert cautions == [expected] * (recorded is not None)
    assert of_level(opened(SOURCES[source], leak=recorded).warnings, "caution") == []


def test_every_elman_layer_leaks_and_no_other():
    gru = GruCell(RNG.normal(size=(12, 4)), RNG.normal(size=(12, 4)), np.zeros(12))
    stack = RecurrentStack((ElmanCell(W, B, BIAS), gru, ElmanCell(W, W, BIAS)))
    with pytest.warns(UserWarning, match="and not to the GRU"):
        first, _, last = load_model(stack, leak=torch.tensor(0.25, requires_grad=True)).layers
    assert first.leak.tolist() == last.leak.tolist() == [0.25] * 4


@pytest.mark.parametrize("leak", [0, -0.1, 1.5, np.nan, True, "0.2", [], [0.1, 0], np.eye(2), {}])
def test_a_bad_leak_is_named(leak):
    with pytest.raises(InputError, match="--leak"):
        load_model(PLAIN, leak=leak)


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (PLAIN, {"leak": [0.1, 0.2]}, "2 numbers, but a layer has 4 units"),
        (PLAIN, {"head_reads": "rates"}, "Did you mean 'rate'"),
        (nn.GRU(2, 4), {"leak": 0.2}, "GRU layers have gates"),
        (nn.LSTM(2, 4), {"head_reads": "rate"}, "LSTM layer has no rate"),
        ({"W_h": np.ones((12, 4)), "W_x": np.ones(12)}, {"leak": 0.2}, "GRU layers have gates"),
        ({"W_h": [0.5, 0.2], "W_x": [1, 1]}, {"leak": 0.2}, "Leave out --leak"),
    ],
)
def test_an_option_that_can_not_apply_is_refused(source, options, message):
    with pytest.raises(InputError, match=message):
        load_model(source, **options)


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize(
    ("activation", "given", "reads"),
    [
        ("tanh-pre", None, "rate"),
        ("tanh-pre", "state", "state"),
        ("relu-pre", None, "state"),
        ("relu-pre", "rate", "rate"),
    ],
)
def test_what_the_head_reads_is_given_or_said_to_be_assumed(source, activation, given, reads):
    options = {"activation": activation, "head_reads": given, "leak": 0.3}
    seen = FUNCTIONS[activation[:4] if reads == "rate" else "linear"](last_state(activation, 0.3))
    outputs = load_model(SOURCES[source], **options).outputs(U)
    np.testing.assert_allclose(outputs[0, -1], C @ seen, atol=1e-12)
    assumptions = str(of_level(opened(SOURCES[source], **options).warnings, "assumption"))
    assert (f"assumed {reads}. Set --head-reads" in assumptions) == (given is None)


def test_the_plain_layout_records_what_the_head_reads(tmp_path):
    np.savez(path := tmp_path / "w.npz", **PLAIN, activation="relu-pre", head_reads="rate")
    state = last_state("relu-pre", 1)
    assert state.min() < 0
    np.testing.assert_allclose(load_model(path).outputs(U)[0, -1], C @ np.maximum(state, 0))
    with pytest.warns(UserWarning, match="as rate; used state, as --head-reads asks"):
        outputs = load_model(path, head_reads="state").outputs(U)
    np.testing.assert_allclose(outputs[0, -1], C @ state)


@pytest.mark.parametrize("source", [PLAIN, TORCH])
def test_a_leak_that_may_be_missing_is_mentioned(source):
    (caution,) = of_level(opened(source | {"dt": 10, "tau": 50}).warnings, "caution")
    assert "No leak was applied, though the model has dt/tau = 0.2" in caution
    assert "record its leak; assumed 1" in str(opened(source, activation="tanh-pre").warnings)


def test_a_framework_that_describes_its_layers_takes_a_leak_too():
    nodes = pytest.importorskip("reservoirpy.nodes")
    reservoir = nodes.Reservoir(W=W, Win=B, bias=BIAS, lr=0.9)
    reservoir.initialize(U[0])
    with pytest.warns(UserWarning, match=r"records its leak as 0\.9; used 0\.2"):
        states = load_model(reservoir, leak=0.2).states(U)
    np.testing.assert_allclose(states[0, -1], last_state("tanh", 0.2), atol=1e-12)
