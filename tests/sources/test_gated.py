"""The gated layers' kernel against `Cell.advance`, and when it may run in float32."""

import numpy as np
import pytest

from glassgauge import memory
from glassgauge.data.series import Series
from glassgauge.data.tokens import Tokens
from glassgauge.models import RecurrentStack
from glassgauge.models.cells import ElmanCell, GruCell, LstmCell
from glassgauge.sources import precision
from glassgauge.sources.cells import CellSource
from glassgauge.sources.recording import Recorder


@pytest.fixture(autouse=True)
def any_amount_of_data(monkeypatch):
    monkeypatch.setattr(precision, "_WORTH_A_KERNEL", 0)


def layer(kind, inputs, units, rng, dtype=np.float32, scale=1.0, **settings):
    def drawn(*shape):
        return (scale * rng.standard_normal(shape) / np.sqrt(shape[-1])).astype(dtype)

    rows = kind.gates * units
    extra = {"b_h": 5 * drawn(rows)} if kind is GruCell else {}
    start = drawn(len(kind.parts) * units)
    weights = drawn(rows, units), drawn(rows, inputs), 5 * drawn(rows)
    return kind(*weights, initial_state=start, **extra, **settings)


def recorded(stack, data):
    """At whatever precision the source prefers, since a summary asks for none."""
    source = CellSource(stack)
    recorder = Recorder(data, source.site, summary=lambda places, values: values)
    source.run(data, [recorder])
    return recorder.finish().states


def in_float32(states):
    return np.array_equal(states, states.astype(np.float32))


@pytest.mark.parametrize("kinds", [(LstmCell,), (GruCell,), (GruCell, LstmCell)])
@pytest.mark.parametrize(("sequences", "units"), [(1, 1), (5, 17), (6, 16), (20, 50)])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_kernel_follows_the_layers_own_step(kinds, sequences, units, dtype):
    rng = np.random.default_rng(units)
    layers = tuple(layer(k, units if n else 3, units, rng, dtype) for n, k in enumerate(kinds))
    stack, inputs = RecurrentStack(layers), rng.standard_normal((sequences, 30, 3))
    states = recorded(stack, Series.of(inputs))
    assert in_float32(states) == (dtype is np.float32)
    gap = np.abs(states - stack.states(inputs).reshape(-1, units)).max()
    assert gap < 20 * np.finfo(dtype).eps


@pytest.mark.parametrize("embedded", [False, True])
def test_tokens_in_one_long_sequence(embedded):
    rng = np.random.default_rng(0)
    table = rng.standard_normal((9, 4)) if embedded else None
    stack = RecurrentStack((layer(LstmCell, 4, 7, rng),), table, state="c")
    ids = rng.integers(1, stack.vocabulary_size, size=(1, 4_000))
    states = recorded(stack, Tokens.of(ids))
    assert in_float32(states)
    np.testing.assert_allclose(states, stack.states(stack.embed(ids))[0], atol=1e-5)


@pytest.mark.parametrize("kind", [LstmCell, GruCell])
def test_gates_far_into_saturation(kind):
    rng = np.random.default_rng(1)
    stack, inputs = RecurrentStack((layer(kind, 1, 9, rng),)), rng.normal(0, 300, (7, 20, 1))
    states = recorded(stack, Series.of(inputs))
    assert in_float32(states)
    np.testing.assert_allclose(states, stack.states(inputs).reshape(-1, 9), atol=1e-5)


@pytest.mark.parametrize(
    ("kind", "settings", "offset", "scales"),
    [
        (ElmanCell, {}, 0, (1, 1)),
        (LstmCell, {"dtype": np.float64}, 0, (1, 1)),
        (LstmCell, {"activation": "relu"}, 0, (1, 1)),
        (LstmCell, {"gate_activation": "hard-sigmoid-5"}, 0, (1, 1)),
        (GruCell, {"reset_after": False}, 0, (1, 1)),
        (LstmCell, {}, 0, (1, 1e-5)),
        (LstmCell, {}, 1e5, (1, 1)),
        (LstmCell, {}, 0, (1e60, 1e60)),
    ],
)
def test_what_float32_would_blur_stays_in_float64(kind, settings, offset, scales):
    rng = np.random.default_rng(2)
    stack = RecurrentStack((layer(kind, 2, 6, rng, **settings),))
    inputs = offset + rng.standard_normal((3, 20, 2)) * scales
    states = recorded(stack, Series.of(inputs))
    np.testing.assert_allclose(states, stack.states(inputs).reshape(-1, 6), atol=1e-11)


@pytest.mark.parametrize(("size", "rounded"), [(0.3, True), (0.02, False)])
def test_capacity_is_that_of_float64_well_within_its_error(monkeypatch, size, rounded):
    """Small inputs leave it nearly linear, with the older ones below float32's rounding."""
    rng = np.random.default_rng(3)
    stack = RecurrentStack((layer(LstmCell, 1, 48, rng, scale=0.5),))
    series = Series.of(size * rng.standard_normal((10_000, 1)))
    assert in_float32(CellSource(stack).record(series, ["layer0"])["layer0"].states) == rounded
    found = memory.memory_on_data(stack, series).measures["capacity_total"]
    monkeypatch.setattr(precision, "_WORTH_A_KERNEL", np.inf)
    plain = memory.memory_on_data(stack, series).measures["capacity_total"]
    assert abs(found.value - plain.value) < 0.01 * plain.error
