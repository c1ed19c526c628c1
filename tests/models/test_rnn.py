import numpy as np
import pytest

from glassgauge import InputError
from glassgauge.models import DelayTask, Rnn, SparseInput, StationaryInput
from support import random_rnn


def test_relu_pre_is_a_relu_network_read_before_its_activation():
    x = np.random.default_rng(0).standard_normal((4, 9, 1))
    before, after = (
        random_rnn(1, biases=True, activation=a).states(x) for a in ("relu-pre", "relu")
    )
    assert before.min() < 0
    np.testing.assert_allclose(np.maximum(before, 0), after)


def test_a_model_is_a_frozen_copy():
    W_h = np.eye(2)
    model = Rnn(W_h, [1, 0])
    W_h[0, 0] = 5
    assert model.W_h[0, 0] == 1
    with pytest.raises(ValueError, match="read-only"):
        model.W_x[0] = 2


def test_every_wrong_shape_is_listed_at_once():
    with pytest.raises(InputError) as raised:
        Rnn(np.eye(3), np.ones((2, 3)), np.ones(4), b_h=np.ones(2))
    message = str(raised.value)
    assert "W_x has shape (2, 3) but should have (3, 2) (is it transposed?)" in message
    assert "W_y has shape (4,) but should have (3,)" in message
    assert "b_h has shape (2,) but should have (3,)" in message


@pytest.mark.parametrize("distribution", ["uniform", "gaussian", "constant"])
@pytest.mark.parametrize("persistence", [0, 0.7, -0.3])
def test_samples_have_the_stated_moments(distribution, persistence):
    inputs = SparseInput(0.6, distribution, persistence)
    x = inputs.sample(np.random.default_rng(0), (100_000, 4, 1))[..., 0]
    np.testing.assert_allclose(x.mean(axis=0), inputs.mean, atol=0.008)
    np.testing.assert_allclose(np.cov(x.T)[3, ::-1], inputs.covariances(4), atol=0.012)


def test_impossible_inputs_and_tasks_are_refused():
    with pytest.raises(InputError, match="--persistence"):
        SparseInput(0.9, persistence=-0.5)
    with pytest.raises(InputError, match="No process has this autocovariance"):
        StationaryInput(0, [1, 2])
    with pytest.raises(InputError, match="--length above it"):
        DelayTask(25, 25)


def test_a_series_gives_its_own_autocovariance():
    series = np.random.default_rng(0).standard_normal(50).cumsum()
    centred = series - series.mean()
    expected = np.correlate(centred, centred, "full")[49:] / 50
    np.testing.assert_allclose(
        StationaryInput.from_series(series).covariances(50), expected, atol=1e-12
    )


@pytest.mark.parametrize("steps", [1, 4, 5])
def test_targets_are_zero_on_inputs_no_longer_than_the_delay(steps):
    inputs = np.ones((2, steps, 1))
    assert np.array_equal(DelayTask(5).targets(inputs), np.zeros_like(inputs))
