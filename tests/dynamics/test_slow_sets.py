import numpy as np
import pytest

from glassgauge import explain_dynamics, from_step
from glassgauge.models import Rnn
from support import random_rnn


def turn(angle):
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])


def to_the_circle(angle):
    def step(h, _):
        squared = np.sum(h**2, axis=1, keepdims=True)
        return (h + 0.3 * h * (1 - squared) / (1 + squared)) @ turn(angle).T

    return from_step(step, initial_state=np.array([0.1, 0]), input_size=0)


def counts(result):
    return [
        result.value(f"{n}_count") for n in ("fixed_point", "slow_point", "line_attractor", "cycle")
    ]


def test_an_integrator_is_a_line_attractor():
    ways = np.linalg.qr(np.random.default_rng(0).standard_normal((4, 4)))[0]
    result = explain_dynamics(Rnn(ways @ np.diag([1, 0.5, 0.3, 0.1]) @ ways.T, ways.sum(axis=1)))
    assert counts(result) == [1, 0, 1, 0]
    assert (result.value("fixed_point_dimension"), result.value("line_attractor_speed")) == (
        [1],
        [0],
    )
    assert result.value("fixed_point_stable") == [False]
    line = result.arrays["line_attractors"].values[0] @ ways
    assert np.abs(line[:, 1:]).max() < 1e-9
    assert np.ptp(line[:, 0]) == pytest.approx(result.value("line_attractor_length")[0])
    assert np.abs(line).max() < 100, "It ends where the runs do."
    assert "1 line attractor, made of fixed points" in result.page().finding


def test_a_ring_of_fixed_points_is_closed():
    result = explain_dynamics(to_the_circle(0))
    assert (counts(result), result.value("line_attractor_closed")) == ([2, 0, 1, 0], [True])
    assert result.value("line_attractor_length") == pytest.approx([2 * np.pi], rel=0.01)


def test_a_cycle_has_its_period():
    result = explain_dynamics(to_the_circle(0.3))
    assert (counts(result), result.value("fixed_point_unstable_modes")) == ([1, 0, 0, 1], [2])
    period = result.measures["cycle_period"]
    assert abs(period.value[0] - 2 * np.pi / 0.3) <= period.error[0] < 0.1
    np.testing.assert_allclose(np.linalg.norm(result.arrays["cycles"].values, axis=2), 1)


def test_the_ghost_of_a_fixed_point_is_a_slow_point():
    result = explain_dynamics(Rnn([[2]], [1], b_h=[0.54], activation="tanh"))
    assert counts(result) == [1, 1, 0, 0]
    where = (-np.arctanh(0.5**0.5) - 0.54) / 2  # Where the slope of tanh is 1/2.
    assert result.arrays["slow_points"].values[0, 0] == pytest.approx(where, abs=1e-3)
    assert result.value("slow_point_speed") == pytest.approx([-(0.5**0.5) - where], rel=1e-3)


@pytest.mark.parametrize(
    "model",
    [
        Rnn(0.995 * turn(0.3), [1, 0]),
        Rnn(np.eye(5, k=-1), np.eye(5)[0]),
        random_rnn(1, 12, 2, activation="tanh", biases=True),
    ],
    ids=["a slow spiral", "a delay line", "a reservoir"],
)
def test_a_network_that_only_forgets_has_one_point_and_nothing_else(model):
    result = explain_dynamics(model)
    assert (counts(result), result.value("long_run")) == ([1, 0, 0, 0], ["rests"])


def test_chaos_is_not_a_cycle():
    def henon(h, _):
        return np.c_[1 - 1.4 * h[:, 0] ** 2 + h[:, 1], 0.3 * h[:, 0]]

    result = explain_dynamics(from_step(henon, initial_state=np.zeros(2), input_size=0))
    assert "is chaotic" in result.value("long_run")[0]
    assert result.value("cycle_count") == 0
    found = np.sort(result.arrays["fixed_points"].values[:, 0])
    np.testing.assert_allclose(found, np.sort(np.roots([1.4, 0.7, -1])))


def test_a_network_that_takes_small_steps_has_its_cycle():
    def step(h, _):
        return h + 0.01 * (
            h * (1 - np.linalg.norm(h, axis=1, keepdims=True)) + h[:, ::-1] * [-1, 1]
        )

    result = explain_dynamics(from_step(step, initial_state=np.array([0.1, 0]), input_size=0))
    assert (counts(result), result.value("long_run")) == ([1, 0, 0, 1], ["cycles"])
    period = result.measures["cycle_period"]
    assert abs(period.value[0] - 2 * np.pi / np.arcsin(0.01)) <= period.error[0] < 2


def test_a_stall_on_a_kink_is_not_a_slow_point():
    rng = np.random.default_rng(16)
    weights, biases = 0.12 * rng.standard_normal((24, 24)), 0.1 * rng.standard_normal(24)
    model = Rnn(weights + 0.7 * np.eye(24), np.ones(24), b_h=biases, activation="relu")
    result = explain_dynamics(model, data=np.zeros((1, 30, 1)))
    # BFGS, with the ReLU rounded off, goes from each of five stalls to one of these.
    assert result.value("slow_point_speed") == pytest.approx([0.026, 0.0557], rel=0.02)


def test_a_run_does_not_rest_on_a_saddle():
    assert explain_dynamics(Rnn(np.diag([1.1, 0.5]), [0, 1])).value("long_run") == ["grows"]


def test_a_start_where_the_step_is_undefined_has_not_grown():
    root = from_step(lambda h, x: np.sqrt(h + x**2), initial_state=[1.0], input_size=1)
    assert explain_dynamics(root).value("long_run") == ["rests"]
