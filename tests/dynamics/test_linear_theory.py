import numpy as np
import pytest

from glassgauge import explain_dynamics, memory
from glassgauge.models import Rnn
from glassgauge.workflows.explain.dynamics.linear_theory import _capacity
from support import random_rnn


def test_a_linear_network_is_at_no_distance_from_its_theory():
    model = random_rnn(0, 4, 2, biases=True)
    result, exact = explain_dynamics(model, noise=0.1), memory.memory_capacity(model, noise=0.1)
    assert result.value("linear_distance")[0] < 1e-8
    total = result.measures["linear_capacity_total"]
    assert total.kind == "approximation"
    assert total.value == pytest.approx([exact.value("capacity_total")])
    assert total.error[0] < 1e-6
    real, linear = (result.arrays[f"{n}_capacity_per_lag"].values for n in ("real", "linear"))
    np.testing.assert_allclose(real, linear, atol=0.06)
    assert result.value("linear_memory_window") == [
        memory.memory_window(model).value("memory_window")
    ]


def test_a_latch_gets_the_formulas_of_one_unit_with_their_measured_errors():
    result = explain_dynamics(Rnn([[1.2]], [1], activation="tanh"))
    assert result.value("linearised_point") == [0, 1]
    point = abs(result.arrays["fixed_points"].values[0, 0])
    slope, size = 1 - point**2, result.inputs["tested_input_size"]
    norms = result.measures["linear_feature_norms"]
    np.testing.assert_allclose(norms.value[0], slope * (1.2 * slope) ** np.arange(25), rtol=1e-6)
    real = (point - np.tanh(1.2 * point - size)) / size
    assert norms.error[0][0] == pytest.approx(real - slope, rel=1e-5)
    distances = result.arrays["linear_distance_by_size"].values[0]
    assert distances[1] / distances[0] == pytest.approx(10, rel=0.05), "It is of second order."
    assert distances[-1] > 0.5


def test_the_quick_capacity_of_a_large_network_is_the_exact_one():
    model = random_rnn(0, 100, 2, radius=0.6)
    total, curve, error = _capacity(model, 0.001)
    exact = memory.memory_capacity(model, noise=0.001, max_lag=30)
    assert abs(total - exact.value("capacity_total")) <= error < 1e-4
    np.testing.assert_allclose(curve[:31], exact.value("capacity_per_lag"), atol=1e-6)


def test_capacity_past_the_lags_that_were_compared_is_all_in_doubt():
    total = explain_dynamics(Rnn([[0.999]], [1])).measures["linear_capacity_total"]
    assert total.value == pytest.approx([1], abs=1e-5)
    assert total.error == pytest.approx([0.999**400], abs=1e-5)
