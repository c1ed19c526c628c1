"""Measured memory on realistic inputs where there is nothing to find, beside planted effects."""

import numpy as np
import pytest
from scipy.signal import lfilter

from glassgauge import explain_memory, memory
from glassgauge.core.notices import of_level
from glassgauge.data.series import Series
from glassgauge.data.tokens import Tokens
from glassgauge.dynamics.lyapunov import follow_perturbations
from glassgauge.memory.analysis import analyse_on_data
from glassgauge.models import RecurrentStack, Rnn, SparseInput
from glassgauge.models.cells import ElmanCell
from glassgauge.report.pages import page_of
from glassgauge.sources.arrays import ArraySource
from glassgauge.sources.cells import CellSource
from glassgauge.workflows.demo.factors import pydoc_text
from support import random_rnn

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
STEPS, VOCABULARY = 6_000, 50_000


def noise(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape)


def smooth(correlation, *shape, seed=0):
    gain = np.sqrt(1 - correlation**2)
    return lfilter([gain], [1, -correlation], noise(*shape, seed=seed), axis=0)


def waves(lengths, width=1, seed=0):
    """Trials that share a strong wave."""
    depth = np.concatenate([np.arange(length) for length in lengths])
    values = 3 * np.sin(depth[:, None] / 3) + noise(len(depth), width, seed=seed)
    return Series(values, np.flatnonzero(depth == 0))


def zipfian(seed, bursty=False):
    rng, chances = np.random.default_rng(seed), 1 / np.arange(1, VOCABULARY + 1)
    ids = rng.choice(VOCABULARY, STEPS, p=chances / chances.sum())
    for place in np.flatnonzero(rng.random(STEPS) < 0.5 * bursty):  # A recent word comes again.
        ids[place] = ids[max(place - rng.geometric(0.02), 0)]
    return Tokens.of(ids)


def text(seed):
    return Tokens.of(pydoc_text()[seed * 100_000 :][:STEPS])


def forms(seed):
    """Lines of unequal lengths, in which each place has a token that it mostly holds."""
    rng = np.random.default_rng(seed)
    depth = np.concatenate([np.arange(length) for length in rng.integers(5, 15, STEPS // 10)])
    ids = np.where(rng.random(len(depth)) < 0.7, depth, rng.integers(15, size=len(depth)))
    return Tokens(ids, np.flatnonzero(depth == 0))


DATA = {
    "smooth": lambda seed: Series.of(smooth(0.99, STEPS, 1, seed=seed)),
    "trials": lambda seed: waves([30] * 200, seed=seed),
    "unequal trials": lambda seed: waves(np.arange(120) % 50 + 20, seed=seed),
    "two trials": lambda seed: waves([3_500, 2_500], seed=seed),
    "forms": forms,
    "text": text,
    "zipfian": zipfian,
    "bursty": lambda seed: zipfian(seed, bursty=True),
}


def states_on(data, other):
    """Those of a network that ran on `other`, with a clock of `data`'s steps mixed in."""
    values = noise(VOCABULARY, 1)[other.values] if other.is_tokens else other.values
    states = random_rnn(0, 5, activation="tanh").states(np.resize(values, (1, len(data), 1)))[0]
    clock = np.sin(data.depth[:, None] / 3 + np.arange(5)) * (len(data.starts) > 1)
    return states + 2 * clock


def measured(states, data):
    return analyse_on_data(ArraySource(states), data, length=4)


def is_nothing(measure):
    return np.all(measure.array <= 2 * np.array(measure.error))


@pytest.mark.parametrize("kind", DATA)
def test_states_from_other_data_hold_nothing(kind):
    data = DATA[kind](0)
    result = measured(states_on(data, DATA[kind](1)), data)
    assert result.value("capacity_total") == result.value("capacity_beyond_baseline") == 0
    for name in ("capacity_per_lag", "feature_norms", "state_explained_linearly"):
        assert is_nothing(result.measures[name]), name
    assert result.value("feature_interference") is None


@pytest.mark.parametrize("kind", DATA)
def test_a_lag_that_is_planted_among_them_is_found(kind):
    data = DATA[kind](0)
    # For tokens, whether it was the commonest.
    held = data.values == np.bincount(data.values).argmax() if data.is_tokens else data.values[:, 0]
    states = np.column_stack([states_on(data, DATA[kind](1)), 10 * np.roll(held, 2)])
    result = measured(states, data)
    curve, norms = result.value("capacity_per_lag"), result.measures["feature_norms"]
    assert np.argmax(curve) == np.argmax(norms.value) == 2
    assert curve[2] > 0.9
    assert norms.value[2] > 3 * norms.error[2]
    assert result.value("state_explained_linearly") > 0.5


@pytest.mark.parametrize("kind", ["smooth", "text", "bursty", "forms"])
def test_a_function_of_the_present_input_has_nothing_beyond_the_baseline(kind):
    data = DATA[kind](0)
    states = noise(VOCABULARY, 3)[data.values] if data.is_tokens else np.tanh(data.values)
    assert is_nothing(measured(states, data).measures["capacity_beyond_baseline"])


@pytest.mark.parametrize(
    "data",
    [waves([30] * 200, 2), waves([2_000] * 3, 2), Series.of(smooth(0.95, STEPS, 2))],
    ids=["trials", "three trials", "smooth"],
)
def test_an_input_with_zero_weights_has_no_capacity(data):
    hearing = random_rnn(0, 8)
    model = Rnn(hearing.W_h, hearing.W_x * [0.3, 0], np.ones((2, 8)), activation="tanh")
    result = memory.memory_on_data(model, data, length=4)
    heard, unheard = result.value("capacity_per_input")
    assert (heard > 2, unheard) == (True, 0)
    assert result.value("capacity_total") == pytest.approx(heard)
    response = result.measures["impulse_response"]
    assert np.all(np.abs(response.array[..., 1]) < 3 * np.array(response.error)[..., 1])


def test_a_network_that_hears_only_a_cue_is_a_clock():
    trials, steps = np.zeros((300, 30, 2)), np.arange(30)
    trials[..., 0] = steps < 25
    trials[:, 5:10, 1] = 0.6 + 0.2 * noise(300, 1)
    cued = random_rnn(0, 20)
    model = Rnn(cued.W_h, cued.W_x * [1, 0], activation="tanh")
    result = explain_memory(model, data=trials)
    assert result.value("capacity_per_input") == [0, 0]
    assert result.value("state_explained_linearly") == max(result.value("feature_norms")) == 0
    assert result.value("clock_share") == pytest.approx(1)
    left = 0.2**2 / 6 / trials[..., 1].var()
    assert result.value("clock_share_of_inputs") == pytest.approx(1 - left / 2, abs=0.01)
    assert any("Input 0 is the same in every trial" in warning for warning in result.warnings)
    page = page_of(result)
    assert "step's number alone predicts 100%" in page.finding
    assert "clock_share" in [row.name for row in page.headline]


def test_trials_that_are_all_alike_leave_nothing_to_recall():
    result = memory.memory_on_data(random_rnn(0), np.tile(noise(1, 40, 1), (20, 1, 1)))
    assert result.value("capacity_total") == 0
    assert any("The input is the same in every trial" in warning for warning in result.warnings)


@pytest.mark.parametrize("lengths", [[4_000] * 2, [5_000, 2_500], [1_500] * 5, [20] * 400])
@pytest.mark.parametrize("wave", [0, 1])
def test_taking_out_the_clock_leaves_real_memory_as_it_is(lengths, wave):
    data, model = waves(lengths), random_rnn(4, 3, radius=0.6)
    data = data if wave else Series(noise(len(data), 1), data.starts)
    result = memory.memory_on_data(model, data, max_lag=5, length=6)
    exact = memory.memory_capacity(model, max_lag=5).value("capacity_per_lag")
    np.testing.assert_allclose(result.value("capacity_per_lag"), exact, atol=0.06)
    features = result.arrays["feature_vectors"].values
    np.testing.assert_allclose(features, memory.feature_vectors(model, 6), atol=0.01)
    share = result.measures["clock_share_of_inputs"]
    shared = wave * np.var(3 * np.sin(data.depth / 3))
    assert abs(share.value - shared / (1 + shared)) < min(3 * share.error, 0.06)


def test_one_long_sequence_is_not_lost_for_a_short_one_beside_it():
    data = Series(noise(5_100, 1), np.array([0, 5_000]))
    result = memory.memory_on_data(Rnn([[0.5]], [1]), data)
    assert result.inputs["memory_positions"] > 4_500
    assert any("could not be taken out" in warning for warning in result.warnings)


def test_the_headline_is_what_stands_above_the_baseline_once_the_total_passes_the_units():
    line = Rnn(np.eye(3, k=-1), np.eye(3, 1))
    for correlation, raw in [(0, True), (0.9, False)]:
        result = explain_memory(line, data=smooth(correlation, 3_000))
        page, name = page_of(result), "capacity_total" if raw else "capacity_beyond_baseline"
        assert page.headline[0].name == name
        assert f"holds about {result.value(name):.3g} " in page.finding


def test_errors_cover_on_a_smooth_series_and_a_short_one_is_called_short():
    model = random_rnn(0, 6, activation="tanh")
    runs = [
        memory.memory_on_data(model, smooth(0.99, 4_000, seed=seed), length=4) for seed in range(40)
    ]
    values, errors = np.array(
        [(run.value("capacity_total"), run.measures["capacity_total"].error) for run in runs]
    ).T
    assert np.mean(np.abs(values - values.mean()) < 2 * errors) >= 0.85
    assert np.median(errors) < 2 * values.std()
    assert any("too short to tell" in warning for warning in runs[0].warnings)
    assert not of_level(memory.memory_on_data(model, smooth(0.9, 8_000)).warnings, "caution")


def test_errors_by_degree_allow_for_the_choice_of_products():
    model = random_rnn(0, 6)
    source = CellSource(Rnn(model.W_h, model.W_x, activation="tanh"))
    source.multiply_adds = 10**11 // 4_096  # So that it gets only so many steps.
    inputs = SparseInput(distribution="gaussian")
    runs = [
        memory.measured_memory(source, inputs, degrees=True, length=2, seed=seed)
        for seed in range(16)
    ]
    found = [run.measures["capacity_per_degree"] for run in runs]
    values, errors = np.array([(each.value, each.error) for each in found]).swapaxes(0, 1)
    assert not values[:, 1].any()  # The network is odd.
    assert 0.5 < values[:, 2].std(ddof=1) / errors[:, 2].mean() < 1.3


@pytest.mark.parametrize("kind", ["smooth", "trials", "text", "bursty"])
def test_a_contracting_network_is_never_chaotic(kind):
    data, cell = DATA[kind](0).first(1_800), ElmanCell([[0.9]], [[1.0]], [0.0], "tanh")
    stack = RecurrentStack((cell,), noise(VOCABULARY, 1) if data.is_tokens else None)
    result, _ = follow_perturbations(CellSource(stack).dynamics, data, np.random.default_rng(0))
    exponent = result.measures["lyapunov_exponent"]
    assert exponent.value < np.log(0.9)
    assert 0 < exponent.error < -exponent.value / 2
