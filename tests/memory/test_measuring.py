"""Measured memory, against networks and inputs whose answers are known."""

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.signal import lfilter

from glassgauge import memory
from glassgauge.core import InputError
from glassgauge.data.series import Series
from glassgauge.data.tokens import Tokens
from glassgauge.dynamics.exploring.holds import hold_of
from glassgauge.dynamics.fixed_points import fixed_points
from glassgauge.dynamics.lyapunov import follow_perturbations
from glassgauge.models import DelayTask, RecurrentStack, Rnn, SparseInput
from glassgauge.models.cells import ElmanCell, GruCell, LstmCell
from glassgauge.sources.cells import CellSource
from glassgauge.sources.recording import Recording
from support import random_rnn, recorded


def noise(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape)


def autoregressive(correlation, steps):
    return lfilter([1], [1, -correlation], noise(steps))


def gated(kind, hidden, inputs, seed=0):
    rows = kind.gates * hidden
    weights = noise(rows, hidden + inputs + 1, seed=seed) / np.sqrt(hidden)
    return kind(weights[:, :hidden], weights[:, hidden:-1], weights[:, -1])


def delay_line(lags, width=1):
    return Rnn(np.eye(lags * width, k=-width), np.eye(lags * width, width))


@pytest.mark.parametrize("radius", [0.5, 0.9999])
@pytest.mark.parametrize("lengths", [[3500], [12_000], [2100, 3, 1500], list(range(1, 40))])
def test_states_are_those_of_each_sequence_run_alone(radius, lengths):
    model, values = random_rnn(0, 4, 2, radius=radius, biases=True), noise(sum(lengths), 2)
    starts = np.cumsum([0, *lengths[:-1]])
    alone = [model.states(part[None])[0] for part in np.split(values, starts[1:])]
    states = recorded(CellSource(model), Series(values, starts))
    np.testing.assert_allclose(states, np.vstack(alone), atol=1e-10)


def test_long_one_hot_inputs_are_looked_up_with_the_same_result():
    stack, ids = RecurrentStack((gated(GruCell, 2, 50),)), np.arange(50)[None]
    states = recorded(CellSource(stack), Tokens.of(ids))
    np.testing.assert_allclose(states, stack.states(stack.embed(ids))[0], atol=1e-12)


def test_no_input_is_shared_between_folds():
    folds = Recording(noise(500, 1), Series.of(noise(500))).folds(5, gap=8, washout=8)
    used = [set((fold[:, None] - np.arange(9)).ravel()) for fold in folds]
    assert all(used)
    assert sum(map(len, used)) == len(set.union(*used)) == 500


def test_independent_data_gives_the_exact_curve_and_features():
    model = random_rnn(4, 6, 2, biases=True)
    result = memory.memory_on_data(model, 3 + noise(20_000, 2), max_lag=19)
    exact = memory.memory_capacity(model, max_lag=19)
    curves = [found.arrays["capacity_curves"].values for found in (result, exact)]
    np.testing.assert_allclose(*curves, atol=0.025)
    features = result.arrays["feature_vectors"].values
    np.testing.assert_allclose(features, memory.feature_vectors(model, 25), atol=2e-3)
    assert result.value("baseline_share") < 0.01
    assert {measure.kind for measure in result.measures.values()} == {"estimate"}


def test_a_network_with_no_memory_only_matches_the_baseline():
    result = memory.memory_on_data(Rnn([[0]], [2]), autoregressive(0.8, 30_000), max_lag=9)
    for name in ("capacity_per_lag", "baseline_per_lag"):
        np.testing.assert_allclose(result.value(name), 0.64 ** np.arange(10), atol=0.025)
    assert result.value("baseline_share") > 0.99
    # A regression on each lag alone would find 2·0.8^s.
    np.testing.assert_allclose(result.value("feature_norms")[:3], [2, 0, 0], atol=1e-5)


def test_real_memory_stands_above_the_baseline():
    result = memory.memory_on_data(delay_line(3), autoregressive(0.5, 30_000))
    curve = np.minimum(0.25 ** (np.arange(30) - 2), 1)
    beyond = np.sum(curve - 0.25 ** np.arange(30))
    assert result.value("capacity_beyond_baseline") == pytest.approx(beyond, abs=0.04)
    assert result.value("feature_interference") == pytest.approx(0, abs=1e-6)


def test_one_unit_makes_all_its_features_interfere():
    result = memory.memory_on_data(Rnn([[0.5]], [1]), noise(3000))
    squares = 0.25 ** np.arange(25)
    expected = 1 - np.sum(squares**2) / np.sum(squares) ** 2
    assert result.value("feature_interference") == pytest.approx(expected, abs=1e-5)


def test_no_lag_crosses_the_boundary_of_a_trial():
    model = Rnn(np.eye(4, k=-1), np.eye(4, 1), b_h=np.zeros(4))
    result = memory.memory_on_data(model, 5 + noise(400, 4, 1))
    assert result.inputs["memory_positions"] == 1600
    assert len(result.value("capacity_per_lag")) == 4
    np.testing.assert_allclose(result.value("capacity_per_lag"), 1, atol=0.002)
    np.testing.assert_allclose(
        result.arrays["feature_vectors"].values[..., 0], np.eye(4), atol=1e-5
    )


def test_short_trials_agree_with_a_plain_cross_validation():
    model, trials = random_rnn(1, 3, activation="tanh", biases=True), 1 + noise(300, 6, 1)
    states, expected = model.states(trials), []
    for lag in range(6):
        misses = np.zeros(2)
        for held in np.arange(300).reshape(10, -1):
            X, y = (
                part - np.delete(part, held, 0).mean(axis=0)  # Each step's mean in training.
                for part in (states[:, lag:], trials[:, : 6 - lag, 0])
            )
            rest = np.delete(y, held, 0).ravel()
            fit = np.linalg.lstsq(np.delete(X, held, 0).reshape(-1, 3), rest)[0]
            misses += [np.sum((y[held] - guess) ** 2) for guess in (X[held] @ fit, 0)]
        expected.append(max(1 - misses[0] / misses[1], 0))
    found = memory.memory_on_data(model, trials).value("capacity_per_lag")
    np.testing.assert_allclose(found, expected, atol=1e-3)


def test_the_standard_error_matches_the_spread_between_data_sets():
    model = random_rnn(2, 3, activation="tanh")
    runs = [memory.memory_on_data(model, noise(1500, seed=seed), length=5) for seed in range(20)]
    totals = [run.measures["capacity_total"] for run in runs]
    ratio = np.std([t.value for t in totals], ddof=1) / np.mean([t.error for t in totals])
    assert 0.6 < ratio < 1.7


def test_sticky_tokens_have_their_chains_baseline():
    rng = np.random.default_rng(0)
    fresh = np.maximum.accumulate(np.arange(20_000) * (rng.random(20_000) < 0.4))
    tokens = Tokens.of(rng.integers(4, size=20_000)[fresh])
    result = memory.memory_on_data(delay_line(2, 4), tokens, max_lag=3)
    np.testing.assert_allclose(
        result.value("baseline_per_lag"), 3 * 0.36 ** np.arange(4), atol=0.06
    )
    np.testing.assert_allclose(result.value("capacity_per_lag"), [3, 3, 1.08, 0.39], atol=0.06)


def test_a_large_vocabulary_is_measured_through_its_embedding():
    line = delay_line(3, 2)
    layer = ElmanCell(line.W_h, line.W_x, line.b_h, "linear")
    result = memory.analyse(RecurrentStack((layer,), noise(50_000, 2)), length=4)
    np.testing.assert_allclose(result.value("capacity_per_lag")[:4], [2, 2, 2, 0], atol=0.002)
    assert result.inputs["driven_by"] == "random tokens"


def test_a_gru_with_fixed_gates_is_measured_as_the_linear_network_it_is():
    cell = GruCell(np.zeros((3, 1)), [[0], [0], [1]], [0, np.log(4), 0], activation="linear")
    result = memory.analyse(RecurrentStack((cell,), W_y=[[1.0]]), DelayTask(1), samples=4000)
    same = memory.analyse(Rnn([[0.8]], [0.2], [1]), DelayTask(1), samples=2)
    assert result.measures["capacity_total"].kind == "estimate"
    curves = [found.value("capacity_per_lag")[:10] for found in (result, same)]
    np.testing.assert_allclose(*curves, atol=0.01)
    loss = result.measures["loss"]
    assert loss.value == pytest.approx(same.value("loss"), abs=4 * loss.error)
    assert result.value("lyapunov_exponent") == pytest.approx(np.log(0.8))
    assert result.value("fixed_point_time_constant") == pytest.approx([-1 / np.log(0.8)])
    assert result.value("capacity_per_degree")[1:] == [0, 0]


def test_a_relu_has_the_capacities_of_its_hermite_series():
    gaussian = SparseInput(distribution="gaussian")
    result = memory.measured_memory(Rnn([[0]], [1], activation="relu"), gaussian, degrees=True)
    expected = np.array([1 / 4, 1 / (4 * np.pi), 0]) / (0.5 - 1 / (2 * np.pi))
    np.testing.assert_allclose(result.value("capacity_per_degree"), expected, atol=0.03)


def test_a_product_of_two_lags_has_degree_two():
    line = ElmanCell(np.eye(2, k=-1), np.eye(2, 1), np.zeros(2), "linear")
    # With linear gates, h = o·i·g = 1·x_t·x_{t−1}.
    W_x = [[1, 0], [0, 0], [0, 1], [0, 0]]
    product = LstmCell(np.zeros((4, 1)), W_x, [0, 0, 0, 1], "linear", "linear")
    stack, inputs = RecurrentStack((line, product)), SparseInput(distribution="gaussian")
    result = memory.measured_memory(stack, inputs, degrees=True)
    np.testing.assert_allclose(result.value("capacity_per_degree"), [0, 1, 0], atol=0.01)


def test_a_bistable_unit_has_two_attractors_and_a_repeller():
    stack = RecurrentStack.of(Rnn([[2]], [1], activation="tanh"))
    result = fixed_points(CellSource(stack).dynamics, hold_of(np.array([0.1])), np.array([[0.9]]))
    roots = [brentq(lambda h: np.tanh(2 * h + 0.1) - h, *ends) for ends in [(0.5, 1), (-1, -0.5)]]
    roots = np.array([*roots, brentq(lambda h: np.tanh(2 * h + 0.1) - h, -0.5, 0.5)])
    np.testing.assert_allclose(result.arrays["fixed_points"].values[:, 0], roots, atol=1e-9)
    np.testing.assert_allclose(result.value("fixed_point_radius"), 2 * (1 - roots**2), atol=1e-8)
    assert result.value("fixed_point_stable") == [True, True, False]


def test_an_lstms_spectrum_matches_finite_differences():
    stack, held = RecurrentStack((gated(LstmCell, 3, 2),)), np.array([0.2, -0.1])
    result = fixed_points(CellSource(stack).dynamics, hold_of(held), noise(4, 6))
    point, nudges = result.arrays["fixed_points"].values[0], 1e-6 * np.eye(6)
    np.testing.assert_allclose(stack.step(point, held), point, atol=1e-10)
    jacobian = (stack.step(point + nudges, held) - stack.step(point - nudges, held)) / 2e-6
    radius = np.abs(np.linalg.eigvals(jacobian)).max()
    assert result.value("fixed_point_radius")[0] == pytest.approx(radius, abs=1e-7)


def test_a_counter_has_no_fixed_point():
    result = fixed_points(
        CellSource(Rnn([[1]], [1])).dynamics, hold_of(np.array([0.5])), noise(2, 1)
    )
    assert result.value("fixed_point_count") == 0
    assert "No fixed point" in result.warnings[0]


def exponent_of(model, values):
    dynamics = CellSource(model).dynamics
    return follow_perturbations(dynamics, Series.of(values), np.random.default_rng(0))[0]


def test_the_tent_map_is_chaotic_at_the_log_of_its_slope():
    # Both units hold x, the second less a half: x ← 1.9·x − 3.8·max(x − 0.5, 0).
    tent = Rnn([[1.9, -3.8]] * 2, [1e-3, 1e-3], b_h=[0, -0.5], activation="relu")
    found = exponent_of(tent, np.abs(noise(2000)))
    assert found.value("lyapunov_exponent") == pytest.approx(np.log(1.9), abs=1e-9)


def test_a_driven_units_exponent_is_its_mean_log_slope():
    model, values = Rnn([[0.9]], [1], activation="tanh"), noise(14_400)
    expected = np.log(0.9 * (1 - model.states(values[None, :, None]) ** 2)).mean()
    found = exponent_of(model, values).measures["lyapunov_exponent"]
    assert found.value == pytest.approx(expected, abs=3 * found.error)
    assert "erases" in exponent_of(delay_line(2), values[:300]).warnings[0]


def test_data_that_cannot_be_measured_says_why():
    for data, cause in [
        (noise(50), "50 steps"),
        (np.ones(500), "constant"),
        (noise(500, 2), "has 2"),
    ]:
        with pytest.raises(InputError, match=cause):
            memory.memory_on_data(delay_line(2), data)
    assert "unstable" in memory.memory_on_data(Rnn([[2]], [1]), noise(3000)).warnings[0]
    short = memory.memory_on_data(random_rnn(0, 40), noise(300), max_lag=200).warnings
    assert any("too short for --max-lag" in warning for warning in short)
    assert any("few for 40 units" in warning for warning in short)
