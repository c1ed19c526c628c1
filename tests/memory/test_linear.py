import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from glassgauge import InputError, memory
from glassgauge.models import DelayTask, Rnn, SparseInput, StationaryInput
from oracles import enumerated_loss
from support import random_rnn, rnn_with_response

seeds = st.integers(0, 10**6)

TERMS = ("loss_task", "loss_projection", "loss_mean_correction", "loss_composition", "loss_bias")


def test_the_worked_example():
    model = rnn_with_response([0.3, -0.4, 0.7, 0.2, 0.1])
    result = memory.linear_loss(model, DelayTask(2, 5, SparseInput(0.7)))
    at_step_5 = [result.value(f"{term}_per_step")[4] for term in TERMS]
    assert at_step_5 == pytest.approx([0.009, 0.03, -0.009, 0.00045, 0], abs=1e-15)


@pytest.mark.parametrize(
    ("delay", "density", "length", "loss", "radius", "theta"),
    [
        (3, 0.1, 20, 0.0183917, 0.8103, 30.28),
        (2, 0.3, 20, 0.0398551, 0.7061, 41.90),
        (7, 1.0, 25, 0.0588823, 0.8940, 13.01),
    ],
)
def test_the_three_known_optima(delay, density, length, loss, radius, theta):
    task = DelayTask(delay, length, SparseInput(1 - density))
    best = memory.linear_optimum(task)
    network = memory.two_unit_network(*map(best.value, ("trace", "determinant", "a_0", "a_1")))
    for result in (best, memory.analyse(network, task, samples=100)):
        assert result.value("loss") == pytest.approx(loss, abs=5e-8)
        assert result.value("spectral_radius") == pytest.approx(radius, abs=5e-5)
        assert result.value("theta_degrees") == pytest.approx(theta, abs=5e-3)


@given(seeds, st.integers(0, 4), st.integers(1, 2), st.sampled_from([0, 0.6, -0.2]), st.booleans())
def test_the_loss_and_the_sum_of_its_terms_match_enumeration(
    seed, k, features, persistence, biases
):
    model = random_rnn(seed, features=features, biases=biases, radius=0.5 + seed % 8 / 10)
    task = DelayTask(k, 5, SparseInput(0.7, "constant", persistence), importance=0.4)
    result, expected = memory.linear_loss(model, task), enumerated_loss(model, task)
    np.testing.assert_allclose(result.value("loss_per_step"), expected, rtol=1e-9)
    assert sum(map(result.value, TERMS)) == pytest.approx(expected.mean(), rel=1e-9)


@pytest.mark.parametrize("distribution", ["uniform", "gaussian"])
@pytest.mark.parametrize("persistence", [0, 0.8])
def test_sampling_agrees_with_the_exact_loss(distribution, persistence):
    model = random_rnn(3, biases=True)
    task = DelayTask(3, 12, SparseInput(0.6, distribution, persistence))
    sampled = memory.sampled_loss(model, task).measures["loss_sampled"]
    assert sampled.error < 0.02 * sampled.value
    assert abs(sampled.value - memory.linear_loss(model, task).value("loss")) < 4 * sampled.error


def test_the_standard_error_is_the_spread_over_seeds():
    model, task = random_rnn(0), DelayTask(2, 10, SparseInput(0.5))
    runs = [memory.sampled_loss(model, task, samples=200, seed=s).measures for s in range(200)]
    spread = np.std([run["loss_sampled"].value for run in runs])
    assert np.mean([run["loss_sampled"].error for run in runs]) == pytest.approx(spread, rel=0.15)


@given(seeds, st.integers(0, 6), st.integers(1, 3), st.integers(0, 2))
def test_each_limit_is_the_value_far_along_a_sequence(seed, delay, features, kind):
    inputs = [
        SparseInput(0.3),
        SparseInput(0.6, persistence=0.7),
        StationaryInput(1, [2, 0.7, -0.2]),
    ]
    model = random_rnn(seed, features=features, biases=True)
    result = memory.linear_loss(model, DelayTask(delay, 300, inputs[kind], importance=0.5))
    for term in ("loss", *TERMS):
        late = result.value(f"{term}_per_step")[-1]
        assert result.value(f"{term}_limit") == pytest.approx(late, rel=1e-8, abs=1e-10)


def test_a_given_autocovariance_matches_a_process_that_has_it():
    noise = np.random.default_rng(0).standard_normal((200_000, 9, 1))
    x = 0.5 + noise[:, 1:] + 0.8 * noise[:, :-1]
    model, task = random_rnn(1, biases=True), DelayTask(2, 8, StationaryInput(0.5, [1.64, 0.8]))
    sampled = np.mean((model.outputs(x) - task.targets(x)) ** 2)
    assert memory.analyse(model, task).value("loss") == pytest.approx(sampled, rel=0.01)


def test_a_cut_off_autocovariance_serves_only_as_far_as_it_goes():
    chain = SparseInput(0.5, "constant", 0.95)
    model, first_lags = random_rnn(1), StationaryInput(chain.mean, chain.covariances(10))
    result = memory.linear_loss(model, DelayTask(2, 10, first_lags))
    assert result.value("loss") == pytest.approx(
        enumerated_loss(model, DelayTask(2, 10, chain)).mean()
    )
    assert result.value("loss_limit") is None
    with pytest.raises(InputError, match="Give 11 lags"):
        memory.linear_loss(model, DelayTask(2, 11, first_lags))


@given(seeds)
def test_the_optimal_bias_is_the_vertex_of_the_enumerated_loss(seed):
    model, task = random_rnn(seed, biases=True), DelayTask(3, 7, SparseInput(0.4, "constant"))
    low, middle, high = (
        enumerated_loss(Rnn(model.W_h, model.W_x, model.W_y, model.b_h, [b]), task).mean()
        for b in (-1, 0, 1)
    )
    vertex = (low - high) / (2 * (low + high - 2 * middle))
    result = memory.linear_loss(model, task)
    assert result.value("optimal_bias") == pytest.approx(vertex)
    assert result.value("loss_at_optimal_bias") == pytest.approx(middle - vertex**2)


def test_the_limiting_bias_leaves_only_task_and_projection():
    model, task = rnn_with_response([0.3, -0.4, 0.7]), DelayTask(2, 5, SparseInput(0.7))
    bias = memory.linear_loss(model, task).value("optimal_bias_limit")
    result = memory.linear_loss(rnn_with_response([0.3, -0.4, 0.7], b_y=[bias]), task)
    assert result.value("loss_limit") == pytest.approx(task.inputs.variance * (0.09 + 0.16 + 0.09))


@pytest.mark.parametrize("radius", [1.0, 1.3])
def test_an_unstable_network_gets_its_finite_loss_and_a_warning(radius):
    model, task = random_rnn(0, radius=radius), DelayTask(2, 9, SparseInput(0.5, "constant"))
    result = memory.analyse(model, task)
    assert result.value("loss") == pytest.approx(enumerated_loss(model, task).mean())
    assert [result.value(n) for n in ("loss_limit", "capacity_total", "memory_window")] == [
        None
    ] * 3
    assert "unstable" in result.warnings[0]


@pytest.mark.parametrize("options", [{"activation": "tanh"}, {"readout": "relu"}])
def test_the_formula_refuses_a_network_that_it_does_not_fit(options):
    with pytest.raises(InputError, match="only for a linear"):
        memory.linear_loss(random_rnn(0, **options), DelayTask(1))


def test_learning_dynamics_says_why_tanh_has_none():
    with pytest.raises(InputError, match="a tanh network has none that hold for all inputs"):
        memory.learning_dynamics([random_rnn(0, activation="tanh")], [0], DelayTask(1))
