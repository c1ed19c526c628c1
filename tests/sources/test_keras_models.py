import os

import numpy as np
import pytest

from glassgauge import explain_factors
from source_support import noise, on_data

os.environ["KERAS_BACKEND"] = "torch"
keras = pytest.importorskip("keras")
layers = keras.layers

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::DeprecationWarning")

X = noise(3, 8, 2)
IDS = np.random.default_rng(0).integers(0, 5, (60, 8))


@pytest.fixture(autouse=True)
def seeded():
    keras.utils.set_random_seed(0)


def run(model, inputs):
    return keras.ops.convert_to_numpy(model(inputs))


@pytest.mark.parametrize("steps", [None, 8])
@pytest.mark.parametrize("every_step", [True, False])
def test_a_stock_model_is_confirmed(steps, every_step):
    gru = layers.GRU(4, return_sequences=every_step)
    network, _ = on_data(keras.Sequential([keras.Input((steps, 2)), gru, layers.Dense(3)]), X)
    assert network.source.network.output_size == 3
    assert not any("could not be run" in warning for warning in network.warnings)


def test_a_layer_that_goes_by_a_stock_name_is_run_by_its_own_code():
    class SimpleRNN(layers.SimpleRNN):
        def call(self, sequences, initial_state=None):
            return super().call(3 * sequences)

    model = keras.Sequential([keras.Input((8, 2)), SimpleRNN(4, return_sequences=True)])
    network, states = on_data(model, X)
    assert network.source.kind == "Keras model"
    np.testing.assert_allclose(states, run(model, X), atol=1e-6)


def test_a_bidirectional_model_is_recorded_and_left_as_it_was():
    both = layers.Bidirectional(layers.LSTM(3, return_sequences=True))
    parts = [keras.Input((8,), dtype="int32"), layers.Embedding(5, 2), both, layers.Dense(5)]
    model = keras.Sequential(parts)
    before = run(model, IDS)
    network, states = on_data(model, IDS)
    np.testing.assert_allclose(states, run(both, parts[1](IDS)), atol=1e-6)
    assert network.source.sees_future
    result = explain_factors(model, data=IDS, offsets="0-1")
    assert result.value("mean_r2_untrained") not in (None, result.value("mean_r2"))
    np.testing.assert_array_equal(run(model, IDS), before)


@pytest.mark.parametrize("front", [None, "conv"])
def test_a_layer_that_returns_its_last_step_is_still_the_one_studied(front):
    before = [layers.Conv1D(3, 2, padding="causal")] if front else []
    lstm, head = layers.LSTM(4), [layers.Dense(3, "relu"), layers.Dense(1)]
    model = keras.Sequential([keras.Input((8, 2)), *before, lstm, *head])
    network, states = on_data(model, X)
    assert (network.source.dynamics is None) == bool(front)
    np.testing.assert_allclose(states[:, -1], run(lstm, before[0](X) if front else X), atol=1e-6)
    assert run(model, X).shape == (3, 1)


@pytest.mark.parametrize("size", [1, 2])
def test_a_stateful_model_is_run_in_batches_of_its_own_size_from_rest(size):
    gru = layers.GRU(4, return_sequences=True, stateful=True)
    model = keras.Sequential([keras.Input(batch_shape=(size, 8, 2)), gru])
    expected = run(model, X[:size])
    kept = gru.states[0].numpy().copy()
    network, states = on_data(model, X)
    np.testing.assert_allclose(states[:size], expected, atol=1e-6)
    np.testing.assert_array_equal(gru.states[0].numpy(), kept)
    assert not network.is_unconfirmed
