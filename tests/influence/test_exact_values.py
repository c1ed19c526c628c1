"""The formulas for a linear network, against making every possible change."""

import numpy as np
import pytest

from glassgauge import explain_memory
from glassgauge.data.series import Series
from glassgauge.data.tokens import Tokens
from glassgauge.models import Rnn
from glassgauge.sources.cells import source_of
from influence_support import errors_off, measured
from support import random_rnn


def enumerated(model, sequences, lags, washout):
    """(unit, lag), for a list of sequences (time, inputs)."""
    plain = [model.states(each[None])[0] for each in sequences]
    scored = np.vstack([states[washout:] for states in plain])
    squares = np.zeros((lags, model.hidden_size))
    for own, inputs in enumerate(sequences):
        others = [each for other, each in enumerate(sequences) if other != own]
        for step in range(len(inputs)):
            donors = [each[step] for each in others if len(each) > step]
            donors = donors or [*np.delete(inputs, step, axis=0), *(x for o in others for x in o)]
            changed = np.repeat(inputs[None], len(donors), axis=0)
            changed[:, step] = donors
            moved = np.mean((model.states(changed) - plain[own]) ** 2, axis=0)
            moved[:washout] = 0
            squares[: len(inputs) - step] += moved[step : step + lags]
    return (squares / len(scored) / (2 * scored.var(axis=0))).T


@pytest.mark.parametrize("kind", ["numbers", "wide numbers", "tokens"])
@pytest.mark.parametrize(
    ("lengths", "washout"), [([60], 7), ([9] * 8, 0), ([3, 14, 7, 1, 9, 9, 5], 2)], ids=str
)
def test_on_correlated_inputs(kind, lengths, washout):
    rng, width = np.random.default_rng(0), 2 if kind == "numbers" else 5
    model, starts = random_rnn(1, 3, width, biases=True), np.cumsum([0, *lengths[:-1]])
    values = rng.standard_normal((sum(lengths), width)).cumsum(axis=0).cumsum(axis=1)
    data = Series(values, starts)
    if kind == "tokens":
        data = Tokens((values[:, 0].astype(int)) % width, starts)
        values = np.eye(width)[data.ids]
    truth = enumerated(model, np.split(values, starts[1:]), 5, washout)
    result = measured(source_of(model), data, 5, washout=washout, linear=model, work=5e7)
    assert result.arrays["unit_influence_exact"].values == pytest.approx(truth, rel=1e-9)
    assert result.measures["influence_per_lag_exact"].kind == "exact"
    assert result.value("influence_per_lag_exact") == pytest.approx(truth.mean(axis=0), rel=1e-9)
    assert result.value("influence_per_lag") == pytest.approx(truth.mean(axis=0), rel=0.1)


@pytest.mark.parametrize("options", [{}, {"sparsity": 0.99}, {"distribution": "gaussian"}], ids=str)
def test_on_random_inputs(options):
    model = random_rnn(2, 4, 2, biases=True)
    features = np.array([np.linalg.matrix_power(model.W_h, lag) @ model.W_x for lag in range(400)])
    truth = np.sum(features**2, axis=2) / np.sum(features**2, axis=(0, 2))
    result = explain_memory(model, max_lag=11, **options)
    assert result.arrays["unit_influence_exact"].values == pytest.approx(truth[:12].T, abs=1e-12)
    assert errors_off(result, "influence_per_lag", truth[:12].mean(axis=1)).max() < 3
    assert result.measures["influence_per_lag"].error[0] < 0.1 * truth[0].mean()


def test_a_value_that_rounding_decides_is_not_called_exact():
    """The third unit is the difference of two that are all but equal."""
    W_h = np.array([[0.5, 0, 0], [0, 0.5 + 1e-7, 0], [1, -1, 0]])
    result = explain_memory(Rnn(W_h, [1, 1, 0]), max_lag=5)
    assert result.measures["influence_per_lag_exact"].kind == "approximation"


def test_only_a_whole_linear_state_has_a_formula():
    series = np.random.default_rng(0).standard_normal(2_000)
    whole = explain_memory(random_rnn(0), data=series, max_lag=5)
    some = explain_memory(random_rnn(0), data=series, max_lag=5, units="0,2")
    truth = whole.arrays["unit_influence_exact"].values[[0, 2]]
    assert errors_off(some, "unit_influence", truth).max() < 4
    bent = explain_memory(random_rnn(0, activation="tanh"), data=series)
    assert "influence_per_lag_exact" not in some.measures | bent.measures
