"""Errors cover the truth as often as they claim to, and nothing scores as something."""

import numpy as np
import pytest
from scipy.signal import lfilter

from glassgauge import explain_factors, from_function
from glassgauge.sources.cells import source_of
from glassgauge.workflows.demo.factors import pydoc_text
from influence_support import back, errors_off, measured, source_for, three_units
from support import random_rnn

TEXT = np.frombuffer(pydoc_text()[:8_000], np.uint8).astype(int)


def test_two_errors_cover_on_tokens():
    truth = np.array([[0, 0, 1, 0, 0], [0, 0.5, 0, 0, 0.5], [1, 0, 0, 1, 0]])
    source, curves, pairs = source_for(three_units, np.arange(400) % 4), [], []
    for seed in range(150):
        ids = np.random.default_rng(seed).integers(0, 4, (200, 12))
        result = measured(source, ids, 5, pairs=(0, 3), washout=4, work=2e7, seed=seed)
        curves.append(errors_off(result, "influence_per_lag", truth.mean(axis=0)))
        pairs.append(errors_off(result, "interaction", 1)[2])
    assert 0.92 <= np.mean(np.array(curves) < 2) <= 0.98
    assert 0.9 <= np.mean(np.array(pairs) < 2) <= 0.99


def test_two_errors_cover_on_a_correlated_series():
    model, hits = random_rnn(0, 4), []
    for seed in range(150):
        series = lfilter([1], [1, -0.8], np.random.default_rng(seed).standard_normal(2_000))
        result = measured(source_of(model), series, 6, washout=30, work=0, linear=model, seed=seed)
        truth = result.value("influence_per_lag_exact")
        hits.append(errors_off(result, "influence_per_lag", truth) < 2)
    assert 0.9 <= np.mean(hits) <= 0.98


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_units_that_add_up_real_text_have_no_interaction(dtype):
    tables = np.random.default_rng(0).standard_normal((4, 256, 12)).astype(dtype) + dtype(3)

    def added(ids):
        return sum(table[back(ids, lag)] for lag, table in enumerate(tables))

    result = explain_factors(from_function(added), data=TEXT, offsets="0-5", controls=False)
    assert result.value("interaction") == [0] * 12
    assert result.value("causal_conjunction_units") == 0
    # The text makes these two tokens seem to matter, though no unit reads them.
    assert result.arrays["r2_of_offset"].values[:, 4].mean() > 0.02
    assert result.value("influence_per_lag")[4:] == [0, 0]


def test_a_site_with_no_memory_has_no_influence_past_lag_0():
    rng = np.random.default_rng(0)
    table, weights = (rng.standard_normal((size, 40)).astype(np.float32) for size in (256, 40))

    def layer(ids):
        """Its product has a shape, and so a rounding, that depends on all the tokens."""
        seen, places = np.unique(ids, return_inverse=True)
        return np.tanh(table[seen] @ weights / 6)[places.reshape(ids.shape)]

    result = measured(layer, TEXT, 6, pairs=(0, 1))
    assert result.value("influence_per_lag") == [pytest.approx(1, abs=0.05), 0, 0, 0, 0, 0]
    assert result.value("causal_conjunction_units") == 0


def test_a_clock_in_aligned_trials_is_no_influence():
    """One input ramps alike in every trial, and the other is a cue at the first step."""
    trials = np.zeros((200, 10, 2))
    trials[..., 0], trials[:, 0, 1] = np.arange(10), np.random.default_rng(0).standard_normal(200)

    def units(x):
        return np.stack([x[..., 0], back(x, 3)[..., 1]], axis=2)

    result = measured(units, trials, 5)
    assert errors_off(result, "unit_influence", [[0] * 5, [0, 0, 0, 1, 0]]).max() < 3
    assert result.arrays["unit_influence_error"].values.max() < 0.15


def test_noise_is_neither_influence_nor_interaction():
    rng = np.random.default_rng(0)

    def noisy(ids):
        units = np.zeros((*ids.shape, 40))
        units[..., 0] = 2.0 * (np.asarray(ids) != back(np.asarray(ids), 1))
        return units + rng.standard_normal(units.shape)

    result = measured(noisy, rng.integers(0, 2, (500, 8)), 4, pairs=(0, 1), washout=1, work=4e8)
    truth = np.zeros((40, 4))
    truth[0, :2] = 0.5
    assert errors_off(result, "unit_influence", truth).max() < 3.5
    assert result.arrays["unit_influence_error"].values.max() < 0.1
    assert result.value("causal_conjunction_units") == 1
    assert any("each run was made twice" in warning for warning in result.warnings)
