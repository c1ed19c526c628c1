"""A state that blows up is an alarm, and one that counts or integrates is not."""

import numpy as np
import pytest

from glassgauge import explain_memory, memory
from glassgauge.core.notices import of_level
from glassgauge.models import Rnn, SparseInput
from glassgauge.report.pages import page_of

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def uniform(*shape):
    return np.random.default_rng(0).random((*shape, 1))


def growing(gain):
    return Rnn(np.diag([gain, 0.5, 0.2]), [1, 1, 1], activation="relu")


def assert_unstable(result):
    assert result.value("capacity_total") is None
    (alarm,) = of_level(result.warnings, "alarm")
    assert "unstable" in alarm


@pytest.mark.parametrize(
    ("gain", "shape"),
    [(1.02, [3_000]), (1.0005, [3_000]), (1.02, [10, 300]), (1.2, [100, 20]), (9, [3_000])],
)
def test_growth_on_data_is_unstable(gain, shape):
    result = explain_memory(growing(gain), data=uniform(*shape))
    assert_unstable(result)
    finding = page_of(result).finding
    assert finding.startswith("The network is unstable")
    assert finding.count("unstable") == 1


def test_growth_that_alternates_in_sign_is_unstable():
    assert_unstable(memory.memory_on_data(Rnn([[-1.003]], [1]), uniform(3_000) - 0.5))


@pytest.mark.parametrize(
    ("gain", "shape"), [(1.02, [1, 3_000]), (1.004, [1, 3_000]), (1.2, [40, 60])]
)
def test_growth_in_recorded_states_is_unstable(gain, shape):
    data = uniform(*shape)
    assert_unstable(explain_memory(activations=growing(gain).states(data), data=data))


def test_slow_growth_on_random_inputs_is_unstable():
    assert_unstable(memory.measured_memory(growing(1.0005)))
    gaussian = SparseInput(distribution="gaussian")
    assert_unstable(memory.measured_memory(Rnn([[1.001]], [1]), gaussian))


@pytest.mark.parametrize("shape", [[1, 3_000], [100, 30]])
@pytest.mark.parametrize(
    "model",
    [
        growing(1),
        Rnn([[1, 0], [1, 1]], [1, 0]),
        Rnn([[1.3]], [1e-6], activation="tanh"),
    ],
    ids=["counter", "double integrator", "escape from a saddle"],
)
def test_counting_and_bounded_growth_are_measured(model, shape):
    data = uniform(*shape)
    recorded = explain_memory(activations=model.states(data), data=data)
    for result in (memory.memory_on_data(model, data), recorded):
        assert result.value("capacity_total") is not None
        assert not of_level(result.warnings, "alarm")


def test_inputs_that_grow_do_not_make_the_network_unstable():
    data, model = uniform(1, 2_000) * 1.01 ** np.arange(2_000)[:, None], growing(0.8)
    recorded = explain_memory(activations=model.states(data), data=data)
    for result in (memory.memory_on_data(model, data), recorded):
        assert not of_level(result.warnings, "alarm")


def test_an_integrator_a_little_out_of_tune_is_measured_on_short_trials_with_a_caution():
    result = memory.memory_on_data(growing(1.01), uniform(100, 30))
    assert result.value("capacity_total") > 2
    assert any("grows by 1.00% a step" in each for each in of_level(result.warnings, "caution"))


def test_how_memory_was_measured_is_only_a_remark():
    result = memory.analyse(Rnn([[0.5]], [1], activation="tanh"))
    assert any("linear formulas" in each for each in of_level(result.warnings, "remark"))
    assert not of_level(result.warnings, "alarm", "caution")
