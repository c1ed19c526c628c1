import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, stats

from glassgauge import memory
from glassgauge.memory.delay.loss import delay_loss
from glassgauge.models import DelayTask, Rnn, SparseInput
from oracles import enumerated_loss, rational_relu_loss
from support import random_rnn, rnn_with_response

seeds = st.integers(0, 10**6)


@pytest.mark.parametrize(
    ("density", "loss"), [(1, 0.03419294), (0.3, 0.02277208), (0.01, 0.00076865)]
)
def test_the_worked_example(density, loss):
    model = rnn_with_response([0.3, -0.4, 0.7, 0.2, 0.1], readout="relu")
    result = memory.relu_loss(model, DelayTask(2, 5, SparseInput(1 - density)))
    assert result.value("loss_per_step")[4] == pytest.approx(loss, abs=5e-9)


@settings(max_examples=120)
@given(
    seeds,
    st.sampled_from([1, 0.5, 0.1, 1e-2, 1e-4]),
    st.sampled_from([(-3, 0), (-1, 2), (0, 3), (-12, 0), (-4, -2)]),
    st.sampled_from([0, 1e-3, 0.3]),
    st.sampled_from([0, 0.1]),
)
def test_it_matches_rational_arithmetic_within_its_own_bound(seed, density, decades, b_y, b_h):
    rng = np.random.default_rng(seed)
    size = int(rng.integers(1, 6))
    a, delay = (
        rng.choice([-1, 1], size) * 10 ** rng.uniform(*decades, size),
        int(rng.integers(size)),
    )
    a[delay] = rng.choice([a[delay], 1, 0], p=[0.5, 0.4, 0.1])
    biases = {"b_y": [b_y * rng.normal()], "b_h": b_h * rng.normal(size=size)}
    model = rnn_with_response(a, readout="relu", **biases)
    task = DelayTask(delay, size, SparseInput(1 - density))
    offsets = model.states(np.zeros((1, size, 1)))[0] @ a + model.b_y
    expected = np.mean(
        [
            rational_relu_loss(a[: t + 1], delay, task.inputs.density, offsets[t])
            for t in range(size)
        ]
    )
    result = memory.relu_loss(model, task)
    loss = result.measures["loss"]
    assert abs(loss.value - expected) <= loss.error + 1e-12 * expected
    assert loss.value == pytest.approx(expected, rel=1e-6, abs=1e-15)
    assert not result.warnings


@pytest.mark.parametrize("density", [1, 0.2, 1e-4])
def test_a_long_response_spanning_1000_to_1_keeps_a_tight_bound(density):
    rng = np.random.default_rng(0)
    a = rng.choice([-1, 1], 25) * np.geomspace(0.05, 50, 25)[rng.permutation(25)]
    task = DelayTask(7, 25, SparseInput(1 - density))
    losses = {
        sign: memory.relu_loss(rnn_with_response(sign * a, b_y=[sign * 0.1], readout="relu"), task)
        for sign in (1, -1)
    }
    assert all(r.measures["loss"].error < 1e-6 * r.value("loss") for r in losses.values())
    # Up to the delay the target is 0, and ReLU(S)² + ReLU(−S)² = S².
    linear = memory.linear_loss(rnn_with_response(a, b_y=[0.1]), task).value("loss_per_step")
    both = sum(result.measures["loss_per_step"].array for result in losses.values())
    np.testing.assert_allclose(both[:7], linear[:7], rtol=1e-5)


@given(seeds, st.integers(0, 3), st.integers(1, 2))
def test_constant_inputs_match_enumeration(seed, delay, features):
    model = random_rnn(seed, features=features, biases=True, readout="relu")
    task = DelayTask(delay, 5, SparseInput(0.6, "constant"), importance=0.3)
    got = memory.relu_loss(model, task).value("loss_per_step")
    np.testing.assert_allclose(got, enumerated_loss(model, task), rtol=1e-9, atol=1e-13)


@pytest.mark.parametrize("bias", [0, 0.4, -0.7])
@pytest.mark.parametrize(("other", "own"), [(-0.5, 0.9), (30, -0.02), (1e-3, 1)])
def test_gaussian_inputs_match_numerical_integration(other, own, bias):
    def given_on(x_scale, other_scale):
        spread = np.hypot(own * x_scale, other * other_scale)
        if not spread:
            return max(bias, 0) ** 2
        # X given S is Gaussian, with mean slope·(S − bias).
        slope, density = own * x_scale / spread**2, stats.norm(bias, spread).pdf
        low, high = max(bias - 12 * spread, 0), max(bias + 12 * spread, 0)
        part = integrate.quad(lambda s: s * (s - 2 * slope * (s - bias)) * density(s), low, high)
        return part[0] + x_scale

    chances = {1: 0.3, 0: 0.7}
    expected = sum(chances[x] * chances[y] * given_on(x, y) for x in chances for y in chances)
    model = rnn_with_response([other, own], b_y=[bias], readout="relu")
    result = memory.relu_loss(model, DelayTask(1, 2, SparseInput(0.7, "gaussian")))
    assert result.value("loss_per_step")[1] == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("distribution", ["uniform", "gaussian"])
@pytest.mark.parametrize("features", [1, 3])
def test_full_length_sequences_match_sampling(distribution, features):
    model = random_rnn(features, features=features, biases=True, readout="relu")
    result = delay_loss(model, DelayTask(7, 25, SparseInput(0.5, distribution), importance=0.5))
    sampled = result.measures["loss_sampled"]
    assert result.measures["loss"].kind == "exact"
    assert abs(sampled.value - result.value("loss")) < 4 * sampled.error < 0.04 * sampled.value


def test_the_sparse_approximation_is_the_thesiss_formula():
    a = np.array([0.3, -0.4, 0.7, 0.2, 0.1])
    result = delay_loss(rnn_with_response(a, readout="relu"), DelayTask(2, 5, SparseInput(0.7)))
    approximation = result.measures["loss_sparse_approximation"]
    assert result.value("loss_sparse_approximation_per_step")[4] == pytest.approx(0.1 * 0.23)
    assert approximation.kind == "approximation"
    assert approximation.error == pytest.approx(abs(approximation.value - result.value("loss")))


@pytest.mark.parametrize("distribution", ["uniform", "gaussian", "constant"])
@pytest.mark.parametrize("biases", [False, True])
def test_the_approximation_is_off_only_at_second_order(distribution, biases):
    model = random_rnn(2, features=2, biases=biases, readout="relu")
    tasks = [DelayTask(2, 6, SparseInput(1 - p, distribution)) for p in (1e-2, 1e-3)]
    coarse, fine = (
        delay_loss(model, t, samples=2).measures["loss_sparse_approximation"].error for t in tasks
    )
    if distribution == "gaussian" and not biases:  # Then S is symmetric, and it is not off at all.
        assert coarse < 1e-9
    else:
        assert coarse / fine == pytest.approx(100, rel=0.2)


def test_the_approximation_is_worse_for_dense_inputs_and_slow_forgetting():
    result = memory.approximation_error(radii=[0.5, 0.95], sparsities=[0.5, 0.99], models=30)
    errors = result.measures["relative_error"].array
    assert errors[1, 0] < errors[1, 1] < 0.05 < errors[0, 1]


def test_the_chance_of_an_overlap_is_binomial():
    model = Rnn([[0.5]], [1], [1], readout="relu")  # Its window is 7.
    result = memory.sparse_validity(model, DelayTask(1, inputs=SparseInput(0.9)))
    assert result.value("overlap_probability") == pytest.approx(stats.binom.sf(1, 7, 0.1))
    assert 0.008 < stats.binom.sf(1, 7, 1 - result.value("sparse_enough_from")) <= 0.01


@pytest.mark.parametrize(
    "task",
    [
        DelayTask(1, 9, SparseInput(0.5, persistence=0.5)),
        DelayTask(1, 50, SparseInput(0.5, "constant")),
    ],
)
def test_without_a_formula_the_loss_is_an_estimate_that_says_why(task):
    result = delay_loss(random_rnn(0, readout="relu"), task)
    assert result.measures["loss"].kind == "estimate"
    assert "has no exact one here" in result.warnings[0]
    assert "loss_task" not in result.measures
