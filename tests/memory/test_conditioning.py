"""On networks that float64 gets wrong, every label must still be true."""

import mpmath
import numpy as np
import pytest
import scipy.linalg

from glassgauge import Measure, memory
from glassgauge.core.notices import of_level
from glassgauge.dynamics import exact_roots, spectrum
from glassgauge.memory.delay.population_loss import exact_losses
from glassgauge.memory.linear import wide
from glassgauge.memory.linear.eigenvalues import radii_and_angles
from glassgauge.memory.overlap import dimensionality
from glassgauge.models import DelayTask, Rnn, SparseInput, StationaryInput
from glassgauge.report.pages.memory import capacity_panels
from hard_networks import (
    FAMILIES,
    assert_covers,
    assert_eigenvalues_cover,
    butterworth,
    hard_network,
    jordan,
    long,
    loss_at_the_end,
    true_eigenvalues,
    true_powers,
    true_trajectory,
    turned,
    window_of,
    with_recurrence,
)
from oracles import precise_capacity
from support import random_rnn

INPUTS = [SparseInput(0.5), SparseInput(0.5, persistence=0.6), StationaryInput(1, [2, 0.7, -0.2])]


@pytest.fixture
def only_floats(monkeypatch):
    """As for a network too large for the sturdy routes."""
    monkeypatch.setattr(wide, "_WORK_BUDGET", 0)
    monkeypatch.setattr(exact_roots, "_MOST_WORK", 0)
    monkeypatch.setattr(spectrum, "_LARGEST_REMEMBERED", 0)


def check_everything(model, task):
    """Holds each measure against mpmath, and returns the names of those that are not exact."""
    result, values = memory.analyse(model, task, max_lag=11, samples=2), true_eigenvalues(model.W_h)
    found = result.measures
    assert_eigenvalues_cover(result, values)
    assert_covers(found["spectral_radius"], abs(values[0]))
    assert_covers(found["theta_degrees"], abs(np.angle(values[0], deg=True)), 180)
    assert abs(values[0]) < 1, "Choose a seed that gives a stable network."
    true_class = "spiral sink" if abs(values[0].imag) > 1e-30 else "sink"
    assert found["dynamics"].value == true_class or found["dynamics"].kind != "exact"

    powers, length = true_powers(model.W_h), task.length
    features, response, offsets = true_trajectory(model, powers)
    truths = {
        "memory_window": window_of(powers),
        "feature_norms": np.linalg.norm(features[:length], axis=(1, 2)),
        "impulse_response": response[:length].squeeze(),
        "loss_per_step": [
            loss_at_the_end(response[: step + 1], offsets[step], task) for step in range(length)
        ],
        "loss_limit": loss_at_the_end(response, offsets[-1], task),
        "capacity_total": model.hidden_size,
        "capacity_per_lag": precise_capacity(model.W_h, model.W_x, 12).sum(axis=1),
    }
    for name, truth in truths.items():
        measure = found[name]
        if measure.value is None:
            assert measure.kind != "exact"
            assert any(
                name in warning and "null, because" in warning for warning in result.warnings
            )
        elif measure.kind == "bound":
            assert measure.value >= truth
        else:
            assert_covers(measure, np.array(truth))
    return {name for name in [*truths, "eigenvalues_real"] if found[name].kind != "exact"}


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("family", FAMILIES)
def test_hard_families_get_their_true_values(family, seed):
    task = DelayTask(2, 12, INPUTS[(seed + len(family)) % 3])
    assert check_everything(hard_network(family, seed), task) == set()


@pytest.mark.parametrize("family", FAMILIES)
def test_without_the_sturdy_routes_errors_still_cover(family, only_floats):
    lesser = check_everything(hard_network(family, 9), DelayTask(2, 12))
    assert bool(lesser) == (family != "badly scaled")


@pytest.mark.parametrize(
    ("order", "cutoff", "window", "limit"), [(4, 0.005, 3121, 0.083761), (6, 0.02, 1338, 0.085019)]
)
def test_butterworth_filters(order, cutoff, window, limit):
    result = memory.analyse(butterworth(order, cutoff), DelayTask(2), samples=2, max_lag=3)
    assert result.measures["memory_window"] == Measure(window, "exact")
    assert result.measures["loss_limit"].kind == "exact"
    assert result.value("loss_limit") == pytest.approx(limit, abs=5e-7)


def test_a_slow_rotated_chain_with_couplings_of_100():
    W_h = turned(np.diag([0.99, 0.98, -0.97]) + 100 * np.eye(3, k=1), 1)
    found = memory.memory_window(with_recurrence(W_h)).measures["memory_window"]
    assert found == Measure(int(window_of(true_powers(W_h, 1e-4))), "exact")


def test_the_lesser_eigenvalues_of_a_rotated_jordan_block(request):
    W_h = turned(scipy.linalg.block_diag(jordan(8, 0.5), 0.9))
    truth, exact = true_eigenvalues(W_h), memory.spectrum(with_recurrence(W_h))
    request.getfixturevalue("only_floats")
    rough = memory.analyse(with_recurrence(W_h))
    for result, kind in ((exact, "exact"), (rough, "approximation")):
        assert_eigenvalues_cover(result, truth)
        assert result.measures["eigenvalues_real"].kind == kind
        assert result.measures["spectral_radius"].kind == "exact"
    assert capacity_panels(rough)[-1].title == "Eigenvalues (approximation)"


def test_an_eigenvalue_that_repeats_exactly_is_found_exactly():
    result = memory.spectrum(with_recurrence(scipy.linalg.companion(np.poly([0.5] * 8))))
    assert_eigenvalues_cover(result, np.full(8, 0.5))
    assert result.measures["dynamics"] == Measure("sink", "exact")


def test_errors_cover_in_a_block_too_large_for_exact_roots():
    # Swapping sums of units is exact in whole numbers, so the eigenvalues all stay at 1/2.
    mix, back = np.tri(80), np.eye(80) - np.eye(80, k=-1)
    result = memory.spectrum(with_recurrence(mix @ jordan(80, 0.5, 0.25).T @ back))
    assert result.measures["eigenvalues_real"].kind == "approximation"
    assert_eigenvalues_cover(result, np.full(80, 0.5))


def test_powers_prove_stability_where_eigenvalues_cannot():
    model = with_recurrence(turned(jordan(70, 0)))
    assert not spectrum.Spectrum.of(model.W_h).decided
    result = memory.spectrum(model)
    assert result.measures["dynamics"] == Measure("nilpotent", "approximation")
    assert 0.5 < result.measures["spectral_radius"].error < 1
    assert of_level(result.warnings, "caution") == []


def test_stability_that_rounding_hides_is_not_called_instability(only_floats):
    model = butterworth(10, 0.01)
    result = memory.analyse(model, DelayTask(1), samples=2)
    for name in ("dynamics", "memory_window", "loss_limit", "capacity_total"):
        assert result.measures[name].kind == "approximation", name
    assert not any("is unstable" in warning for warning in result.warnings)


def test_a_tie_for_the_largest_eigenvalue_leaves_theta_open():
    found = memory.spectrum(with_recurrence(turned(np.diag([0.5, -0.5])))).measures
    assert (found["theta_degrees"].kind, found["theta_degrees"].error) == ("approximation", 180)
    assert found["dynamics"] == Measure("sink", "exact")


def test_a_norm_that_meets_epsilon_leaves_the_window_open_by_a_step():
    found = memory.memory_window(with_recurrence([[0.1]])).measures["memory_window"]
    assert found == Measure(3, "approximation", 1)


def test_dimensions_left_out_as_too_faint_are_in_the_error():
    found = memory.memory_capacity(Rnn(turned(np.diag([0.5, 0.5, 0.2])), [1, 2, 3])).measures
    assert found["capacity_total"] == Measure(2, "approximation", 1)


def test_a_long_jordan_chain_is_not_cut_down_to_an_unstable_part():
    model = Rnn(jordan(100, 0.5), np.random.default_rng(1).normal(size=100))
    assert memory.memory_capacity(model, max_lag=1).value("capacity_total") == 100


def test_a_response_that_cancels_leaves_the_hidden_share_open():
    turn = np.array([[0.6, -0.8], [0.8, 0.6]])
    line = Rnn(turn @ jordan(2, 0) @ turn.T, turn[:, 0], turn[:, 1], readout="relu")
    share = memory.analyse(line, length=2).measures["half_space_share"]
    assert (share.kind, share.error) == ("approximation", pytest.approx(0.5))


@pytest.mark.parametrize("scale", [1e-120, 1, 1e120])
def test_a_short_feature_keeps_its_own_dimension_at_any_scale(scale):
    features = scale * np.array([[0.6, 0.8], [-0.8e-5, 0.6e-5]])
    assert dimensionality(features) == pytest.approx([1, 1], abs=1e-9)


def test_a_population_is_scored_as_accurately_as_one_network():
    model, task = hard_network("non-normal", 0), DelayTask(2, 12)
    _, response, offsets = true_trajectory(model, true_powers(model.W_h))
    truth = np.mean([loss_at_the_end(response[: t + 1], offsets[t], task) for t in range(12)])
    stack = {name: getattr(model, name)[None] for name in ("W_h", "W_x", "W_y", "b_h", "b_y")}
    assert exact_losses(stack, "linear", task) == pytest.approx([truth], rel=1e-9)
    radius = abs(true_eigenvalues(model.W_h)[0])
    assert radii_and_angles(stack["W_h"])[0] == pytest.approx([radius], rel=1e-9)


@pytest.mark.parametrize("hidden", [2, 40])
def test_an_ordinary_network_needs_no_sturdy_route(hidden, only_floats):
    model = random_rnn(0, hidden, 2, biases=True)
    result = memory.analyse(model, DelayTask(2), noise=0.01, samples=2)
    assert {measure.kind for measure in result.measures.values()} == {"exact", "estimate"}


@pytest.mark.parametrize("limbs", [3, 8])
@pytest.mark.parametrize("seed", range(4))
def test_wide_numbers_stay_within_their_proved_error(seed, limbs):
    rng, arithmetic = np.random.default_rng(seed), wide.Arithmetic(limbs, np.inf)
    a, b = rng.normal(size=(2, 3, 3)) * 10 ** rng.uniform(-12, 12, (2, 3, 3))
    A, B = arithmetic(a), arithmetic(b)
    found = (A @ B + A.T) @ A.beside(B)
    with mpmath.workdps(300):
        truth = (long(a) @ long(b) + long(a.T)) @ long(np.hstack([a, b]))
        places = (mpmath.mpf(2) ** (20 * (found.top - i)) for i in range(limbs))
        miss = truth - sum(
            long(limb) * place for limb, place in zip(found.limbs, places, strict=False)
        )
        assert 0 < mpmath.norm(miss.ravel()) <= 2**found.error < 2 ** (found.size - 5 * limbs + 15)
