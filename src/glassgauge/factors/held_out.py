"""Fitting the offsets that each fold's search chose, and scoring them on that fold.

∅ shows where in its sequence a position lies. So an offset is fitted and scored only where it
sees a token, and earns what it adds there to a fit of the nearer offsets on those same positions.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from glassgauge.core.jit import kernel
from glassgauge.core.typing import Array, Floats
from glassgauge.factors.sample import BLOCKS, FOLDS, NO_TOKEN, Sample, fold_edges
from glassgauge.factors.shares import Gains
from glassgauge.factors.shrinkage import Tally
from glassgauge.factors.table_cells import Cells, OffsetSet, units_by_set
from glassgauge.factors.tables import Workers, pieces

#: From a tally, a number of leading offsets and the held-out fold to predictions, as `table` gives.
Model: TypeAlias = Callable[[Tally, int, int], Floats]
_NUMBERS_AT_A_TIME = 2**20


def held_out_gains(sample: Sample, chosen: Array, model: Model, work: Workers, stage: str) -> Gains:
    """The gains of `model` at the offsets (order, FOLDS, units) that were `chosen`."""
    users = units_by_set(chosen, sample.live)

    def fit(offsets: OffsetSet) -> list[tuple[Gains, Array, Array]]:
        entries, tally = _entries(sample, offsets)
        found = []
        for units in pieces(users[offsets], max(_NUMBERS_AT_A_TIME // len(entries), 1)):
            wanted = (chosen[..., units] == np.array(offsets)[:, None, None]).all(axis=0)
            summed = replace(tally, sums=entries.sums(sample, units))
            found.append((_gains(sample, entries, summed, units, wanted, model), wanted, units))
        return found

    gains = Gains.zeros(len(sample.std))
    for _, parts in work.each(fit, list(users), sample, stage):
        for part in parts:
            gains.take(*part)
    return gains


def _entries(sample: Sample, offsets: OffsetSet) -> tuple[Cells, Tally]:
    """The cells split by fold, and their tally for no units yet."""
    cells, found = Cells.at(sample, offsets), list[Array]()
    for fold in range(FOLDS):
        own = cells.of_position[sample.span(fold)]
        occurs = np.bincount(own, minlength=len(cells)) > 0
        own[:] = (np.cumsum(occurs, dtype=np.int32) + (sum(map(len, found)) - 1))[own]
        found.append(np.flatnonzero(occurs).astype(np.int32))
    of_entry, edges = np.concatenate(found), np.cumsum([0, *map(len, found)])
    counts = np.bincount(cells.of_position).astype(np.float64)
    tally = Tally(cells.symbols, of_entry, edges, counts, np.empty((len(counts), 0)))
    return Cells(cells.of_position, cells.symbols[of_entry]), tally


def _terms(symbols: Array) -> list[tuple[Array, int, int]]:
    """The fits whose gains add up to the model's: their cells, number of offsets and sign.

    Where no offset sees ∅, all cancel but the whole model on every cell.
    """
    kept = [np.ones(len(symbols), np.bool_), *(symbols != NO_TOKEN).T]
    sizes, signs = [int(cells.sum()) for cells in kept], Counter({(0, 0): 1})
    for length in range(1, len(kept)):
        first = sizes.index(sizes[length])
        signs[first, length] += 1
        signs[first, length - 1] -= 1
    return [(kept[at], length, sign) for (at, length), sign in signs.items() if sign and sizes[at]]


def _gains(
    sample: Sample, entries: Cells, tally: Tally, units: Array, wanted: Array, model: Model
) -> Gains:
    gains = Gains.zeros(len(units))
    terms = [(tally.only(kept), length, sign) for kept, length, sign in _terms(tally.symbols)]
    blocks = fold_edges(sample.size, BLOCKS)
    for held in np.flatnonzero(wanted.any(axis=1)).tolist():
        others, tested = np.arange(FOLDS) != held, tally.span(held)
        # A position with the value y gains y·linear − square.
        linear, square = np.zeros((2, *tally.sums[tested].shape))
        for own, length, sign in terms:
            predicted = model(own, length, held)
            for j in np.flatnonzero(others).tolist():
                gains.inner[held] += sign * _gain(own, j, predicted[:, j])
                gains.shifts[held, j] += sign * _gain(own, held, predicted[:, j])
            final = predicted[tested, held] * (own.counts[tested, None] > 0)
            linear += 2 * sign * final
            square += sign * final**2
        gains.shifts[held, others] -= gains.shifts[held, others].mean(axis=0)
        _add_by_block(
            blocks[held * BLOCKS // FOLDS :],
            entries.of_position,
            tested.start,
            sample.activations,
            sample.rows,
            units.astype(np.uint64),
            sample.mean[units],
            linear / sample.std[units],
            square,
            gains.blocks[held],
        )
    return gains


def _gain(tally: Tally, fold: int, predicted: Floats) -> Floats:
    span = tally.span(fold)
    left = 2 * tally.sums[span] - tally.counts[span, None] * predicted[span]
    return np.asarray(np.einsum("eu,eu->u", predicted[span], left))


@kernel
def _add_by_block(
    edges: Array,
    entries: Array,
    first: int,
    activations: Array,
    rows: Array,
    units: Array,
    mean: Floats,
    linear: Floats,
    square: Floats,
    gains: Floats,
) -> None:
    for block in range(len(gains)):
        for position in range(edges[block], edges[block + 1]):
            entry, row = np.uint64(entries[position] - first), np.uint64(rows[position])
            for column in range(len(units)):
                value = activations[row, units[column]] - mean[column]
                gains[block, column] += value * linear[entry, column] - square[entry, column]
