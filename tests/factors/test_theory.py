import itertools

import numpy as np
import pytest

from factor_support import in_sample_r2, token_rnn
from glassgauge import Measure
from glassgauge.data.tokens import Tokens
from glassgauge.factors import gaussian_model as model
from glassgauge.factors import scores
from glassgauge.factors.tanh_layer import describe_weights
from glassgauge.models import Rnn
from glassgauge.sources.cells import CellSource


@pytest.mark.parametrize("bias", [0.0, 1.5])
def test_the_simulation_agrees_with_enumeration(bias):
    weights = np.array([2.0, -1.6, *np.random.default_rng(0).uniform(-1.5, 1.5, 10)])
    inputs = np.array(list(itertools.product([-1, 1], repeat=12)))
    exact, _ = in_sample_r2(list(inputs.T[:2]), np.sign(inputs @ weights + bias))
    simulated = model.simulated_r2(weights[None], np.random.default_rng(1), np.array([bias]))
    assert simulated[0] == pytest.approx(exact, abs=0.003)


@pytest.mark.parametrize(
    ("hidden", "printed", "true", "top_two"),
    [(64, 0.280, 0.127, (2.60, 2.25)), (256, 0.104, 0.043, (3.04, 2.74))],
)
def test_the_corrected_formula_holds_and_the_printed_one_does_not(hidden, printed, true, top_two):
    found = model.gaussian_predictions(hidden)
    assert found["gaussian_r2_simulated"].value == pytest.approx(true, abs=0.003)
    assert found["gaussian_r2_corrected"].error < 0.003
    assert found["gaussian_r2_printed"].value == pytest.approx(printed, abs=0.001)
    assert found["gaussian_r2_printed"].error > true
    assert model.expected_top_two(hidden) == pytest.approx(top_two, abs=0.01)


def test_the_equations_with_the_notes_own_constants():
    assert model.equation_4(128, 2.51, 2.45) == pytest.approx(0.008, abs=5e-4)
    assert model.equation_7(128, 2.51, 2.45) == pytest.approx(0.117, abs=5e-4)
    assert model.equation_5(128) == pytest.approx(1.95, abs=5e-3)


def test_weights_of_a_hand_built_layer():
    W_h = [[0, 3, -4, 1], [1, 0, 9, 2], [2, 1, -5, 0], [6, 0, 1, 3]]
    layer = Rnn(W_h, [[1, -2], [3, 0], [0, 1], [1, 0]], activation="tanh")
    found = describe_weights(layer, Measure(0.9, "estimate"), seed=0)
    assert found.value("dominant_pair") == [[2, 1], [2, 3], [2, 0], [0, 3]]
    assert found.value("dominant_input") == [1, 0, 1, 0]
    assert found.value("snr") == [7, 11, 7, 9]
    assert (found.value("super_weight_share"), found.value("super_weight_unit")) == (0.75, 2)
    assert found.value("fixed_point_distance") == 0.9 - found.value("gaussian_r2_corrected")


def test_recorded_measures_agree_with_a_plain_forward_pass(monkeypatch):
    monkeypatch.setattr(scores, "_NUMBERS_AT_A_TIME", 400)
    rnn, ids = token_rnn(0, vocabulary=7, std=0.8), np.random.default_rng(0).integers(0, 7, (3, 90))
    states = rnn.states(np.eye(7)[ids])
    before = np.concatenate([np.zeros((3, 1, 6)), states[:, :-1]], axis=1)
    terms = rnn.W_h * before[:, :, None, :]
    drive = terms.sum(axis=-1) + rnn.W_x.T[ids] + rnn.b_h
    pair = np.take_along_axis(terms, np.abs(terms).argmax(-1)[..., None], -1)[..., 0]
    pair += rnn.W_x.T[ids]
    odds = np.exp(rnn.read(states))[:, :-1]
    chance = np.take_along_axis(odds, ids[:, 1:, None], -1)[..., 0] / odds.sum(axis=-1)
    run = scores.ScoredRun(CellSource(rnn), ["layer0"], Tokens.of(ids))
    _, found = run.finish("layer0", washout=0)
    assert {name: measure.value for name, measure in found.items()} == pytest.approx(
        {
            "bits_per_token": -np.log2(chance).mean(),
            "margin": np.abs(drive).mean(),
            "saturated_share": (np.abs(states) >= 0.95).mean(),
            "dominant_share": (pair / drive > 0.5).mean(),
            "dominant_sign_share": (pair / drive > 0).mean(),
        }
    )
