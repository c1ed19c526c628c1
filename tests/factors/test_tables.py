import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from factor_support import added_by_farthest, in_sample_r2, past
from glassgauge.data.tokens import Tokens
from glassgauge.factors import table_cells as cells
from glassgauge.factors import table_kernel, tables
from glassgauge.factors.sample import make_sample
from glassgauge.factors.tables import Workers, score


def check_against_group_by(tokens, activations, sets, units, tolerance=1e-9):
    sample = make_sample(activations, tokens, 0, None)
    values = activations.astype(np.float64)
    values = (values - values.mean(axis=0)) / values.std(axis=0)
    wanted, seen, size = dict.fromkeys(sets, units), set(), len(values)
    held_out = score(sample, wanted, np.array([16.0, 0.5]), Workers(2), "")
    original = score(sample, wanted, np.empty(0), Workers(2), "")
    for table, whole in zip(held_out, original, strict=True):
        columns = [past(tokens.ids, offset, tokens.starts) for offset in table.offsets]
        own, real = values[:, table.units], columns[-1] >= 0
        merit = added_by_farthest(columns, own, (16, 0.5))
        np.testing.assert_allclose(table.merit, merit, atol=tolerance * size)
        r2, count = in_sample_r2(columns, own[:, -1])
        assert (whole.between[-1] / size, whole.cells) == (pytest.approx(r2, abs=tolerance), count)
        kept, last = [column[real] for column in (0 * real, *columns)], own[real, -1]
        (r2, count), (above, parents) = in_sample_r2(kept, last), in_sample_r2(kept[:-1], last)
        between = (r2 - above) * last.var() * len(last)
        assert table.between[-1] == pytest.approx(between, abs=tolerance * size)
        assert (table.cells, table.freedom) == (count, count - parents)
        seen |= {(table.offsets, unit) for unit in table.units}
    assert seen == {(offsets, unit) for offsets in sets for unit in units}


@given(
    seed=st.integers(0, 1000),
    offsets=st.sets(st.integers(0, 9), min_size=1, max_size=4),
    vocabulary=st.sampled_from([1, 2, 5, 60]),
    sequences=st.sampled_from([1, 12]),
    width=st.sampled_from([1, 32, 70, 128, 140]),
)
def test_the_kernel_agrees_with_a_group_by(seed, offsets, vocabulary, sequences, width):
    rng = np.random.default_rng(seed)
    starts = np.unique(np.r_[0, rng.integers(0, 123, sequences - 1)])
    tokens = Tokens(rng.integers(0, vocabulary, 123), starts)
    activations = (3 + rng.standard_normal((123, width))).astype(np.float32)
    check_against_group_by(tokens, activations, [tuple(sorted(offsets))], np.arange(width))


def test_cells_larger_than_a_chunk_and_tables_that_do_not_fit_together(monkeypatch):
    monkeypatch.setattr(tables, "_USUAL_SLOTS", 4)
    monkeypatch.setattr(cells, "_MOST_COUNTED_KEYS", 1)
    monkeypatch.setattr(table_kernel, "_CHUNK_BYTES", 2**13)
    rng = np.random.default_rng(0)
    tokens = Tokens(rng.choice(3, 400, p=[0.9, 0.07, 0.03]))
    activations = rng.standard_normal((400, 9)).astype(np.float32)
    sets = [(0, 1), (0, 2), (0, 5), (1, 2, 3)]
    check_against_group_by(tokens, activations, sets, np.array([1, 4, 8]))


def test_a_small_signal_on_a_large_float64_mean_survives():
    rng = np.random.default_rng(0)
    tokens = Tokens(rng.integers(0, 4, 500))
    activations = 1e6 + 1e-2 * (rng.standard_normal((500, 2)) + tokens.ids[:, None])
    check_against_group_by(tokens, activations, [(0, 1)], np.arange(2), tolerance=1e-6)
