"""Learned first states, against torch."""

import numpy as np
import pytest
import torch
from torch import nn

from glassgauge import InputError, load_model
from glassgauge.core.notices import of_level
from support import opened, reference_file

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

X = torch.tensor(np.random.default_rng(0).normal(size=(5, 1, 2))).float()
ROLES = {"weight_hh": "W_h", "weight_ih": "W_x", "bias_hh": "b_h", "bias_ih": "b_x"}


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def assert_starts_from(first, module, weights, **options):
    states = load_model(weights, **options).states(X.swapaxes(0, 1).numpy())
    np.testing.assert_allclose(states[0], module(X, first)[0][:, 0].detach(), atol=1e-6)


def plain(module):
    weights = module.state_dict().items()
    return {ROLES[name[:-3]] + name[-3:].removesuffix("_l0"): w for name, w in weights}


@pytest.mark.parametrize(
    "name",
    [
        "h0",
        "h_0",
        "rnn.h0",
        "init_state",
        "initial_hidden",
        "initial_hiddens_1xd",
        "h_init",
        "hidden0",
        "initHidden",
    ],
)
@pytest.mark.parametrize("shape", [(4,), (1, 4), (1, 1, 4)])
def test_a_first_state_is_found_by_its_name(name, shape):
    gru, first = nn.GRU(2, 4), torch.randn(1, 1, 4)
    weights = {name: first.reshape(shape), "rnn": gru.state_dict()}
    assert_starts_from(first, gru, weights)
    assert_starts_from(None, gru, weights, map="h0=none")
    warnings = opened(weights).warnings
    assert warnings == of_level(warnings, "assumption")
    assert f"starts from {name}." in warnings[0]


def test_each_layer_of_an_lstm_gets_both_parts():
    lstm, h, c = nn.LSTM(2, 4, 2), torch.randn(2, 1, 4), torch.randn(2, 1, 4)
    own = {"lstm": lstm.state_dict()}
    assert_starts_from((h, c), lstm, own | {"h0": h, "init_cell_state": c[:, 0]})
    assert_starts_from((h, c), lstm, own | {"h0.1": h[1], "h0.0": h[0], "c0": c.expand(2, 3, 4)})
    assert_starts_from((0 * h, c), lstm, own | {"c_0": c})
    shared = own | {"p": h[0], "q": c}
    assert_starts_from((h[[0, 0]], c), lstm, shared, map="h0=p+p,c0=q")
    assert_starts_from((h, c), lstm, plain(lstm) | {"h0": h, "c0": c})
    apart = plain(lstm) | {"h0": h[0, 0].tolist(), "p": h[1], "c0": c[0].T, "c0_l1": c[1]}
    assert_starts_from((h, c), lstm, apart, map="h0_l1=p")
    h[0] = 0
    assert_starts_from((h, 0 * c), lstm, plain(lstm) | {"h0_l1": h[1]})


def test_a_linear_network_keeps_its_first_state():
    model = load_model({"W_h": [[0.5]], "W_x": [1], "h0": [8]})
    assert model.states(np.zeros((1, 3, 1))).ravel().tolist() == [4, 2, 1]


def test_the_first_state_of_another_network_is_left_alone():
    encoder, decoder, first = nn.GRU(2, 4), nn.GRU(2, 4), torch.randn(1, 1, 4)
    weights = {"enc.gru": encoder.state_dict(), "dec.gru": decoder.state_dict()}
    assert_starts_from(first, encoder, weights | {"enc.h0": first}, map="layers=enc.gru")
    assert_starts_from(None, decoder, weights | {"enc.h0": first}, map="layers=dec.gru")
    assert "unclear whose" in str(opened(weights | {"h0": first}, map="layers=dec.gru").warnings)


@pytest.mark.parametrize(
    ("layers", "more"),
    [
        (2, {"h0": torch.ones(4)}),
        (1, {"h0": torch.ones(5)}),
        (1, {"h0": torch.eye(4)[None, :3]}),
        (1, {"c0": torch.ones(4)}),
        (1, {"h0": torch.ones(4), "init_state": torch.ones(4)}),
    ],
)
def test_a_first_state_in_doubt_is_left_out_with_a_caution(layers, more):
    gru = nn.GRU(2, 4, layers)
    assert_starts_from(None, gru, gru.state_dict() | more)
    cautions = of_level(opened(gru.state_dict() | more).warnings, "caution")
    assert "is named like a first state" in cautions[0]


def test_a_mapped_first_state_must_fit():
    gru = nn.GRU(2, 4)
    for weights in (plain(gru), gru.state_dict()):
        with pytest.raises(InputError, match=r"p \(5,\) can't be the first state h0"):
            load_model(weights | {"p": np.ones(5)}, map="h0=p")
        with pytest.raises(InputError, match="only an LSTM has a cell state"):
            load_model(weights | {"p": np.ones(4)}, map="c0=p")


def test_a_map_that_makes_a_bias_of_it_is_questioned():
    weights = {"W_h": np.eye(2), "W_x": np.ones(2), "h0": np.ones(2)}
    assert "makes a bias of h0" in of_level(opened(weights, map="b_h=h0").warnings, "caution")[0]


def test_the_reference_flip_flop_passes_its_check():
    path, check = (reference_file(f"../cases/flipflop{end}") for end in (".pt", "_check.npz"))
    assert "--check passed" in str(opened(path, check=check).warnings)
    with pytest.raises(InputError, match="differ"):
        opened(path, check=check, map="h0=none")
