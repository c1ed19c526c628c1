import gc
import weakref

import numpy as np
import pytest
from scipy.signal import lfilter

from factor_support import (
    centred,
    folds_of,
    in_sample_r2,
    nested_r2,
    past,
    planted,
    same_cell,
    token_rnn,
    tuned,
    words,
)
from glassgauge import InputError
from glassgauge.factors import analyse, factor_map


@pytest.fixture(scope="module")
def ids():
    return np.random.default_rng(0).integers(0, 16, 300_000)


def test_planted_pairs_are_found(ids):
    rng, ids = np.random.default_rng(1), ids[:60_000]
    truth = {(0, 1): 0.8, (3, 27): 0.5, (12, 31): 0.2}
    units = np.stack([planted(rng, ids, pair, r2) for pair, r2 in truth.items()], axis=1)
    found = factor_map(units.astype(np.float32), ids)
    assert found.value("offsets") == [list(pair) for pair in truth]
    for name in ("r2", "omega_squared"):
        assert found.value(name) == pytest.approx(list(truth.values()), abs=0.03)
    assert found.value("dependence") == ["conjunction"] * 3
    assert found.value("mean_r2_future") < 0.01
    assert found.value("controls_near") == []


def test_planted_triples_that_hold_a_pair_are_found(ids):
    rng, triples = np.random.default_rng(2), [(1, 4, 7), (5, 6, 0)]
    units = np.stack([planted(rng, ids, t, 0.5, with_pair=True) for t in triples], axis=1)
    found = factor_map(units, ids, offsets="0-7", order=3, controls=False)
    assert found.value("offsets") == [sorted(triple) for triple in triples]
    assert found.value("r2") == pytest.approx([0.5, 0.5], abs=0.03)


def test_noise_scores_nothing_even_if_autocorrelated(ids):
    white = np.random.default_rng(3).standard_normal((20_000, 4))
    slow = [lfilter([1], [1, -memory], white, axis=0) for memory in (0, 0.9, 0.999, 1)]
    for text in (ids[:20_000], words(0, 20_000)):
        found = factor_map(np.hstack(slow).astype(np.float32), text, controls=False)
        assert max(found.value("r2")) <= 0.01
        assert found.value("unexplained_units") == 16


def test_the_ladder_tells_one_token_from_a_sum_from_a_conjunction(ids):
    rng, ids = np.random.default_rng(4), ids[:30_000]
    one, other = (planted(rng, ids, [offset], 0.9) for offset in (2, 5))
    units = np.stack([one, one + other, planted(rng, ids, (2, 5), 0.9)], axis=1)
    found = factor_map(units, ids, offsets="0-7")
    assert found.value("dependence") == ["one token", "additive", "conjunction"]
    assert found.value("r2_single")[:2] == pytest.approx([0.9, 0.45], abs=0.02)
    assert found.value("r2_additive")[:2] == pytest.approx([0.9, 0.9], abs=0.02)
    assert found.value("r2_additive")[2] < 0.25


@pytest.mark.parametrize(("order", "offsets"), [(2, "0-11"), (3, "0-11"), (2, "0,1"), (2, "1,3,8")])
def test_a_linear_network_on_correlated_text_is_not_called_a_conjunction(order, offsets):
    text = words(1, 30_000)
    drive = np.random.default_rng(5).standard_normal((256, 6))[np.frombuffer(text, np.uint8)]
    units = lfilter([1], [1, -0.75], drive, axis=0)
    found = factor_map(units, text, offsets=offsets, order=order, controls=False)
    assert found.value("mean_r2") > found.value("mean_r2_additive") + 0.05  # The trap is real.
    assert found.value("conjunction_units") == 0


@pytest.mark.parametrize(("order", "sequences"), [(1, 1), (2, 1), (3, 1), (4, 1), (2, 10), (3, 10)])
def test_the_nested_search_agrees_with_a_plain_one(order, sequences):
    rng = np.random.default_rng(order)
    ids, washout = rng.integers(0, 3, 150), 4 if sequences == 1 else 0
    units = [planted(rng, ids, *truth) for truth in (((1, 3), 0.1), ((1, 3), 0.95), ((2,), 0.9))]
    found = factor_map(
        np.stack(units, axis=1), ids.reshape(sequences, -1), offsets="0-4", order=order
    )
    starts = np.arange(0, 150, 150 // sequences)
    columns = {offset: past(ids, offset, starts)[washout:] for offset in range(5)}
    for unit, values in enumerate(np.array(units)[:, washout:]):
        r2, chosen = nested_r2(columns, values, order)
        assert found.value("r2")[unit] == pytest.approx(r2, abs=1e-10)
        rung = found.value("dependence")[unit]
        offsets = chosen[0 if rung == "one token" else -1]
        assert found.value("needed_offsets")[unit] == ([] if rung == "unexplained" else offsets)
        if washout:
            fit, cells = in_sample_r2([columns[offset] for offset in offsets], values)
            within = (1 - fit) / (len(values) - cells)
            assert found.value("r2_in_sample")[unit] == pytest.approx(fit)
            omega = (fit - (cells - 1) * within) / (1 + within)
            assert found.value("omega_squared")[unit] == pytest.approx(omega)
    assert found.value("needed_offsets")[2] == [2]


def test_the_additive_fit_agrees_with_dense_ridge_regression():
    text, rng = words(2, 303), np.random.default_rng(0)
    ids = np.frombuffer(text, np.uint8).astype(int)
    values = 0.4 * planted(rng, ids, [1], 0.7) + planted(rng, ids, [3], 0.7)
    columns = [past(ids, offset)[3:] for offset in (1, 3)]
    design = np.hstack([np.eye(128)[column] for column in columns])
    target, folds, squares = values[3:] / values[3:].std(), folds_of(300), 0
    same, kept = [same_cell([column], 300) for column in columns], np.ones(300, bool)
    for fold in range(5):
        left = centred(target[:, None], kept, fold)
        alone = [tuned(each, left, kept, fold) for each in same]
        first, ridge = np.argmax([fit[1] for fit in alone]), [0, 0]
        parts = [fit[2] * (slot == first) for slot, fit in enumerate(alone)]
        for slot in (0, 1, 0, 1):
            ridge[slot], _, parts[slot] = tuned(same[slot], left - parts[1 - slot], kept, fold)
        assert ridge[0] > ridge[1]  # The weaker token is shrunk more.
        X, y = design[folds != fold], target[folds != fold]
        penalty = np.diag(np.repeat(np.minimum(ridge, 1e15), 128))
        effects = np.linalg.solve(X.T @ X + penalty, X.T @ (y - y.mean()))
        squares += ((target - y.mean() - design @ effects)[folds == fold] ** 2).sum()
    held_out = factor_map(values, text, offsets=[1, 3]).value("mean_r2_additive")
    assert held_out == pytest.approx(1 - squares / 300, abs=1e-4)
    left = target - design @ np.linalg.lstsq(design, target)[0]
    original = factor_map(values, text, offsets=[1, 3], protocol="original")
    assert original.value("mean_r2_additive") == pytest.approx(1 - left.var() / target.var())


def test_standard_errors_match_the_spread_over_fresh_noise(ids):
    rng, ids = np.random.default_rng(6), ids[:5000] % 4
    signal = planted(rng, ids, (0, 2), 1.0)
    units = signal[:, None] + rng.standard_normal((5000, 200))
    r2 = factor_map(units, ids, offsets="0-2", controls=False).measures["r2"]
    assert np.sqrt(np.mean(np.square(r2.error))) == pytest.approx(np.std(r2.value), rel=0.3)


def test_the_future_control_reads_forwards_and_stays_inside_sequences(ids):
    rows = ids[:6000].reshape(-1, 6)
    following, crossing = np.c_[rows[:, 1:], np.full(1000, 7.5)], np.roll(rows.ravel(), 1)
    units = np.stack([following.ravel(), crossing * (np.arange(6000) % 6 == 0)], axis=1)
    found = factor_map(units, rows, order=1)
    assert found.inputs["candidate_offsets"] == [0, 1, 2, 3, 4, 5]
    assert found.value("r2_future")[0] > 0.99
    first_only = in_sample_r2([np.arange(6000) % 6 == 0], units[:, 1])[0]
    assert found.value("r2_position")[1] == pytest.approx(first_only, abs=0.02)
    assert found.value("r2")[1] < 0.01


def test_the_driving_combination_is_named(ids):
    ids = ids[:20_000]
    unit = (np.roll(ids, 1) == 7) & (np.roll(ids, 3) == 2)
    found = factor_map(5.0 * unit, ids, offsets="0-3")
    assert found.value("top_combinations")[0][0] == ["[7]", "[2]"]
    assert found.arrays["combination_mean"].values[0, 0] == pytest.approx(5)
    assert found.arrays["combination_count"].values[0, 0] == unit[3:].sum()


def test_dead_units_are_null_and_left_out_of_means(ids):
    units = np.stack([np.full(500, 0.1), ids[:500], np.zeros(500)], axis=1).astype(np.float32)
    found = factor_map(units, ids[:500], offsets="0-2")
    assert found.value("dead_units") == 2
    assert found.value("r2")[::2] == found.value("offsets")[::2] == [None, None]
    assert found.value("mean_r2") == pytest.approx(found.value("r2")[1])


def test_a_vocabulary_of_fifty_thousand():
    rng = np.random.default_rng(7)
    ids = np.where(rng.random(120_000) < 0.5, rng.integers(0, 5, 120_000), np.arange(120_000))
    unit = (np.roll(ids, 1) < 5) & (np.roll(ids, 1) == np.roll(ids, 2))
    found = factor_map(unit, ids, offsets="0-2", controls=False)
    assert len(np.unique(ids)) > 50_000
    assert (found.value("offsets"), found.value("dependence")) == ([[1, 2]], ["conjunction"])
    assert found.value("mean_r2") > 0.9
    assert any("short for its number of cells" in warning for warning in found.warnings)


def test_any_thread_count_gives_the_same_bits(ids):
    rng, ids = np.random.default_rng(8), ids[:3000] % 5
    units = np.stack([planted(rng, ids, (unit % 3, 4), 0.6) for unit in range(140)], axis=1)
    one, many = (factor_map(units, ids, offsets="0-5", order=3, threads=n) for n in (1, 5))
    assert one.to_json() == many.to_json()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"offsets": "0-480"}, "too short for offsets up to 480"),
        ({"offsets": 600, "order": 1}, "it has 500 tokens"),
        ({"offsets": "5-2"}, "such as 0-31"),
        ({"offsets": [-1, 2]}, "--offsets must be a whole number"),
        ({"offsets": "0-9999"}, "from 1 to 512 offsets"),
        ({"offsets": "3"}, "--order 2 needs at least 2 offsets"),
        ({"order": 5}, "--order must be a whole number from 1 to 4"),
        ({"protocol": "held-out"}, "Did you mean 'heldout'"),
        ({"activations": np.zeros((499, 2))}, "499 rows for 500 tokens"),
        ({"activations": np.zeros((2, 500))}, "Transpose them"),
        ({"activations": np.r_[np.ones(99), np.nan, np.ones(400)]}, "unit 0 at row 99"),
        ({"activations": np.zeros(500, complex)}, "must be real numbers"),
        ({"tokens": np.arange(-1, 499)}, "Token -1 at position 0 is outside the vocabulary"),
        ({"tokens": np.zeros(500)}, "must be integers"),
    ],
)
def test_bad_input_names_its_cause(ids, change, message):
    with pytest.raises(InputError, match=message):
        factor_map(**{"activations": np.ones((500, 2)), "tokens": ids[:500]} | change)


def test_units_that_know_only_their_position_are_caught_by_a_control():
    rng = np.random.default_rng(6)
    ids, units = rng.integers(16, size=(100, 64)), rng.normal(size=(100, 64, 3))
    units[:, 0] += 30
    found = factor_map(units, ids, offsets="0-7")
    assert found.value("mean_r2_position") > 0.9
    assert found.value("mean_r2") < 0.01
    assert (found.value("unexplained_units"), found.value("needed_offsets")) == (3, [[], [], []])
    washed = factor_map(units, ids, offsets="0-7", washout=7)
    assert (washed.value("mean_r2_position"), washed.value("controls_near")) == (None, [])
    with pytest.raises(InputError, match="Swap their first two axes"):
        factor_map(units.swapaxes(0, 1), ids)


def test_a_networks_map_is_that_of_its_states_beside_a_twin():
    model, text = token_rnn(0), words(0, 1500)
    states = model.states(np.eye(256)[list(text)][None])[0]
    found, given = analyse(model, text, offsets="0-3"), factor_map(states, text, offsets="0-3")
    assert found.value("offsets") == given.value("offsets")
    assert found.value("r2") == pytest.approx(given.value("r2"), abs=1e-5)
    assert 0 < found.value("mean_r2_untrained") != found.value("mean_r2")


def test_the_activations_are_let_go_without_the_cycle_collector(ids):
    """Else a network's states are still in memory when its twin's are recorded."""
    units = np.random.default_rng(0).standard_normal((2_000, 2))
    factor_map(units.copy(), ids[:2_000], offsets="0-3", order=3)  # Compiling leaves cycles.
    held = weakref.ref(units)
    gc.disable()
    try:
        factor_map(units, ids[:2_000], offsets="0-3", order=3)
        del units
        assert held() is None
    finally:
        gc.enable()
