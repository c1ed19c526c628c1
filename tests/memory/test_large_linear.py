"""The routes that large linear networks take, held against routes that share nothing with them."""

import itertools

import numpy as np
import pytest
import scipy.linalg
from scipy.stats import ortho_group

from glassgauge import Measure, explain_memory, memory
from glassgauge.data.series import Series
from glassgauge.dynamics import eigenbasis, spectrum
from glassgauge.dynamics.eigenbasis import eigenbases
from glassgauge.memory.delay import sampling
from glassgauge.memory.linear import curves, exact_rank
from glassgauge.memory.linear.controllable import controllable_part
from glassgauge.memory.linear.modal_source import in_eigenbasis
from glassgauge.memory.linear.modal_window import modal_window
from glassgauge.models import DelayTask, Rnn, SparseInput
from glassgauge.sources.cells import source_of
from hard_networks import (
    FAMILIES,
    assert_covers,
    assert_eigenvalues_cover,
    hard_network,
    jordan,
    true_eigenvalues,
    true_powers,
    turned,
    window_of,
    with_recurrence,
)
from oracles import precise_capacity
from support import random_rnn

UNITS = 100
GAUSSIAN = random_rnn(0, UNITS, radius=1).W_h


@pytest.fixture
def as_if_large(monkeypatch):
    """So that networks small enough for mpmath take the large ones' routes."""
    monkeypatch.setattr(eigenbasis, "_FEWEST_UNITS", 1)
    monkeypatch.setattr(curves, "_UNITS_FOR_SECTIONS", 1)
    monkeypatch.setattr(spectrum, "_LARGEST_REMEMBERED", 0)


@pytest.mark.parametrize("family", FAMILIES)
def test_hard_families_are_right_or_left_to_the_sturdy_routes(family, as_if_large):
    model = hard_network(family, 1)
    result = memory.analyse(model, max_lag=11)
    assert_eigenvalues_cover(result, true_eigenvalues(model.W_h))
    assert result.measures["memory_window"] == Measure(window_of(true_powers(model.W_h)), "exact")
    truth = precise_capacity(model.W_h, model.W_x, 12).sum(axis=1)
    assert_covers(result.measures["capacity_per_lag"], truth)


@pytest.mark.parametrize("coupling", [0, 1, 3, 10, 100])
def test_errors_cover_as_the_eigenvectors_close_up(coupling, as_if_large):
    W_h = turned(np.diag([0.8, 0.7, 0.5, -0.4]) + coupling * np.eye(4, k=1))
    assert bool(eigenbases(W_h)) == (coupling < 100)
    result = memory.analyse(with_recurrence(W_h), max_lag=3)
    assert_eigenvalues_cover(result, true_eigenvalues(W_h))
    assert result.value("memory_window") == window_of(true_powers(W_h, 1e-4))


@pytest.mark.parametrize(("inputs", "noise"), [(1, 0), (2, 0), (2, 0.1)])
def test_capacity_matches_the_definition_in_long_floats(inputs, noise, as_if_large):
    model = random_rnn(1, 12, inputs, radius=0.5)
    truth = precise_capacity(model.W_h, model.W_x, 50, noise)
    result = memory.memory_capacity(model, noise=noise, max_lag=49)
    # To the end of the tail, and not only where the curve is large.
    np.testing.assert_allclose(result.value("capacity_per_lag"), truth.sum(axis=1), rtol=1e-9)
    if inputs > 1:
        assert_covers(result.measures["capacity_per_input"], truth.sum(axis=0))


@pytest.mark.parametrize(("inputs", "radius"), [(1, 0.99), (2, 0.9), (2, 0.999)])
def test_running_the_sections_matches_their_matrix(inputs, radius, monkeypatch):
    model = random_rnn(2, 130, inputs, radius=radius)
    found = memory.memory_capacity(model, max_lag=600).measures
    monkeypatch.setattr(curves, "_UNITS_FOR_SECTIONS", 1_000)
    for name, measure in memory.memory_capacity(model, max_lag=600).measures.items():
        assert found[name].kind == measure.kind == "exact"
        np.testing.assert_allclose(found[name].array, measure.array, atol=1e-10)


@pytest.mark.parametrize(
    "W_h",
    [
        0.2 * GAUSSIAN,
        0.95 * GAUSSIAN,
        0.7 * np.eye(UNITS) + 0.2 * GAUSSIAN,
        0.9 * ortho_group.rvs(UNITS, random_state=0),
        0.3 * (GAUSSIAN + GAUSSIAN.T),
        # Its norm falls below ε and rises again, several times.
        turned(scipy.linalg.block_diag([[0.94, -4], [0.01, 0.94]], 0.5 * GAUSSIAN)),
    ],
)
def test_the_window_from_modes_matches_trying_every_power(W_h):
    powers = itertools.accumulate(itertools.repeat(W_h), np.matmul, initial=np.eye(len(W_h)))
    powers = itertools.takewhile(lambda power: np.linalg.norm(power) > 5e-5, powers)
    norms = np.array([np.linalg.norm(power, 2) for power in powers])
    for epsilon in (0.5, 0.01, 1e-3):
        assert modal_window(*eigenbases(W_h), epsilon) == np.flatnonzero(norms > epsilon)[-1] + 1
    # A level within rounding of a norm is not for the modes to decide.
    assert modal_window(*eigenbases(W_h), norms[np.flatnonzero(norms > 0.01)[-1]]) is None


def test_repeated_or_defective_eigenvalues_give_no_basis():
    twice = scipy.linalg.block_diag(GAUSSIAN[:50, :50], GAUSSIAN[:50, :50])
    for W_h in (np.zeros_like(twice), np.eye(UNITS), twice, turned(twice), jordan(UNITS, 0.5)):
        assert eigenbases(W_h) is None
    assert memory.memory_capacity(with_recurrence(twice), max_lag=1).value("capacity_total") == 50


@pytest.mark.parametrize(("faint", "rank"), [(0, 60), (1e-14, 60), (1e-3, UNITS)])
def test_modes_that_no_input_drives_are_not_counted(faint, rank):
    turn = ortho_group.rvs(UNITS, random_state=0)
    W_h = turn @ scipy.linalg.block_diag(GAUSSIAN[:60, :60], GAUSSIAN[60:, 60:]) @ turn.T
    W_x = turn @ np.where(np.arange(UNITS) < 60, 1, faint)
    assert eigenbases(W_h)
    assert len(controllable_part(W_h, W_x[:, None]).W_h) == rank


@pytest.mark.parametrize("count", [5, 2_000])
def test_running_in_the_eigenbasis_gives_the_networks_own_states(count):
    model, rng = (
        random_rnn(0, UNITS, 2, radius=0.99, biases=True, readout="relu"),
        np.random.default_rng(0),
    )
    plain, x = source_of(model), rng.normal(size=(3, 600, 2))
    modal, data = in_eigenbasis(plain), Series.of(x)
    assert modal is not plain
    states = model.states(x)
    found = modal.record(data, list(plain.sites))
    for site, truth in zip(plain.sites, (states, model.read(states)), strict=True):
        np.testing.assert_allclose(found[site].states, np.concatenate(truth), atol=1e-10)
    places = np.append(rng.integers(len(data), size=count), 600)
    before = np.concatenate(np.pad(states, ((0, 0), (1, 0), (0, 0)))[:, :-1])[places]
    saved = modal.states_before(data, [plain.site], places)
    np.testing.assert_allclose(modal.observe(plain.site, saved), before, atol=1e-10)
    after = modal.dynamics.step(saved, data.values[places])
    truth = np.concatenate(states)[places]
    np.testing.assert_allclose(modal.observe(plain.site, after), truth, atol=1e-10)


def test_a_network_with_an_unreached_unit_is_run_as_it_is():
    source = source_of(Rnn(scipy.linalg.block_diag(0.9 * GAUSSIAN, 0.5), np.arange(101) < UNITS))
    assert in_eigenbasis(source) is source


def test_sums_over_all_lags_match_a_lyapunov_solver():
    model, task = (
        random_rnn(0, UNITS, radius=0.998),
        DelayTask(2, inputs=SparseInput(0, "gaussian")),
    )
    covariance = scipy.linalg.solve_discrete_lyapunov(model.W_h, model.W_x @ model.W_x.T)
    on_target = memory.impulse_response(model, 3)[2].item()
    loss = (model.W_y @ covariance @ model.W_y.T).item() - 2 * on_target + 1
    limit = memory.linear_loss(model, task).measures["loss_limit"]
    assert (limit.kind, limit.value) == ("exact", pytest.approx(loss, rel=1e-10))
    shares = explain_memory(model, max_lag=20).arrays["unit_influence_exact"]
    truth = memory.feature_vectors(model, 21)[..., 0] ** 2 / np.diag(covariance)
    assert shares.kind == "exact"
    np.testing.assert_allclose(shares.values, truth.T, rtol=1e-9)


@pytest.mark.parametrize("inputs", [1, 3])
def test_the_exact_rank_and_basis_of_a_subspace_that_is_known(inputs):
    # Whole numbers change basis without rounding, and the last 30 of 100 states stay unreached.
    rng = np.random.default_rng(0)
    W_h, W_x = rng.integers(-9, 9, (UNITS, UNITS)), rng.integers(1, 9, (UNITS, inputs))
    W_h[70:, :70] = W_x[70:] = 0
    mix, back = np.tri(UNITS), np.eye(UNITS) - np.eye(UNITS, k=-1)
    W_h, W_x = mix @ W_h @ back, mix @ W_x
    assert exact_rank.exact_rank(W_h, W_x) == 70
    basis = exact_rank.precise_basis(W_h, W_x, 70)
    np.testing.assert_allclose(basis.T @ basis, np.eye(70), atol=1e-14)
    np.testing.assert_allclose((back @ basis)[70:], 0, atol=1e-14)


@pytest.mark.parametrize("delay", [0, 3, 40])
def test_a_loss_sampled_in_blocks_is_right_at_every_step(delay, monkeypatch):
    monkeypatch.setattr(sampling, "_LONG", 0)
    model = random_rnn(0, 2, 2, biases=True)
    task = DelayTask(delay, 60, SparseInput(0.5, persistence=0.9))
    found = memory.sampled_loss(model, task, samples=4_000).measures
    exact = memory.linear_loss(model, task).measures
    for name in ("", "_per_step"):
        sampled = found[f"loss_sampled{name}"]
        assert (abs(sampled.array - exact[f"loss{name}"].array) < 4 * np.array(sampled.error)).all()


def test_slow_stages_report(monkeypatch):
    monkeypatch.setattr("glassgauge.core.progress.LONGEST_SILENCE", 0)
    heard = []
    model = random_rnn(0, UNITS)
    memory.analyse(model, DelayTask(1), samples=2, progress=lambda *report: heard.append(report))
    last = {stage: done == total for stage, done, total in heard}
    assert {"memory window", "capacity by lag", "sampling the loss"} < set(last)
    assert last["memory"]


def test_features_that_have_died_out_are_zero_and_the_rest_untouched():
    features = memory.feature_vectors(Rnn([[0.9]], [1.0]), 20_000).ravel()
    assert features[:6_000] == pytest.approx(0.9 ** np.arange(6_000), rel=1e-9, abs=0)
    assert not features[7_000:].any()  # Rounding alone would hold them above 0 for ever.
