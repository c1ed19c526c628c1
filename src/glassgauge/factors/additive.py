"""The rival of a conjunction: one effect for the token at each offset, added up."""

import numpy as np
from scipy import linalg, sparse
from threadpoolctl import threadpool_limits

from glassgauge.core.jit import kernel
from glassgauge.core.typing import Array, Floats
from glassgauge.factors.sample import Sample, Text
from glassgauge.factors.shrinkage import Level, Tally, table
from glassgauge.factors.table_cells import Cells, OffsetSet, symbols_at, units_by_set
from glassgauge.factors.tables import Workers, pieces

# Enough to make the equations solvable, and too little to shrink anything.
_NO_RIDGE = 1e-6
#: The squared residual at which to stop, as a share of the variance.
_TOLERANCE = 1e-9
_HELD_OUT_TOLERANCE = 1e-7
_MOST_ITERATIONS = 200
#: Passes over the offsets, in which each gets the λ that suits what the others leave.
_SWEEPS = 2
_NUMBERS_AT_A_TIME = 2**20
_WIDE_FIT_POSITIONS = 2**16
_WIDE_FIT_EFFECTS = 2**11
_POSITIONS_PER_EFFECT = 8


def added(tally: Tally, length: int, held: int) -> Floats:
    """Predictions (entries, j, units) of a sum of effects, each with its own λ for each unit.

    Backfitting within the training folds chooses them. A ridge regression then gives the
    predictions that are tested, since backfitting is slow to converge on correlated tokens.
    """
    if length < 2:
        return table(tally, length, held)
    design, units = _design(tally.symbols[:, :length]), tally.sums.shape[1]
    columns = design.indices.reshape(-1, length)[tally.cells]
    levels = [Level.of(column - column.min(), units) for column in columns.T]
    alone = [level.refit(tally, held, tally.means(held))[1] for level in levels]
    # Each unit starts from its most useful offset, so that no other takes that one's effect.
    predicted = tally.means(held)
    mean = predicted[0, held].copy()
    for slot, level in enumerate(levels):
        level.effects[..., np.argmax(alone, axis=0) != slot] = 0
        predicted += level.effects[level.groups]
    for _ in range(_SWEEPS):
        chosen = [level.refit(tally, held, predicted)[0] for level in levels]
    ridge = np.repeat(chosen, [len(level.effects) for level in levels], axis=0)
    tested, fitted = tally.span(held), np.ones(len(tally.cells))
    fitted[tested] = 0
    counts = np.bincount(tally.cells, fitted * tally.counts)
    to_cells = sparse.csc_array((fitted, tally.cells, np.arange(len(fitted) + 1)))
    sums = design.T @ (to_cells @ tally.sums) - np.outer(design.T @ counts, mean)
    effects = _ridge(design, counts, sums, ridge, _HELD_OUT_TOLERANCE)
    predicted[tested, held] = mean + effects[columns[tested]].sum(axis=1)
    return predicted


def added_in_sample(sample: Sample, chosen: Array, work: Workers) -> Floats:
    """The sum of squares that least squares explains at the `chosen` offsets (order, 1, units)."""
    users = units_by_set(chosen, sample.live)

    def fit(offsets: OffsetSet) -> Floats:
        cells = Cells.at(sample, offsets)
        design, counts, found = _design(cells.symbols), np.bincount(cells.of_position), []
        for units in pieces(users[offsets], max(4 * _NUMBERS_AT_A_TIME // len(cells), 1)):
            sums = design.T @ cells.sums(sample, units)
            effects = _ridge(design, counts, sums, np.array(_NO_RIDGE), _TOLERANCE)
            found.append(_dot(effects, 2 * sums - _gram_times(design, counts, effects)))
        return np.concatenate(found)

    gains = np.zeros(len(sample.std))
    for offsets, found in work.each(fit, list(users), sample, "added tokens"):
        gains[users[offsets]] = found
    return gains


def _design(symbols: Array) -> sparse.csr_array:
    """A row for each row of symbols, with a 1 for each (offset, symbol) that it holds."""
    rows, width = symbols.shape
    columns, effects = np.empty_like(symbols), 0
    for slot in range(width):
        occurs = np.bincount(symbols[:, slot]) > 0
        columns[:, slot] = (effects + np.cumsum(occurs, dtype=np.int32) - 1)[symbols[:, slot]]
        effects += int(occurs.sum())
    starts = np.arange(0, columns.size + 1, width, dtype=np.int32 if rows < 2**28 else np.int64)
    return sparse.csr_array((np.ones(columns.size), columns.ravel(), starts), (rows, effects))


def _ridge(
    design: sparse.csr_array, counts: Array, sums: Floats, ridge: Floats, tolerance: float
) -> Floats:
    """Solve (XᵀNX + ridge)·x = sums by preconditioned conjugate gradients, for all columns at once.

    SciPy's solver takes one column at a time, and its BLAS calls vary with the thread count.
    """
    diagonal = (design.T @ counts)[:, None] + ridge
    ridge = np.where(np.isinf(ridge), 0, ridge)  # The infinite diagonal holds those effects at 0.
    solution, residual = np.zeros_like(sums), sums.copy()
    direction = residual / diagonal
    size = _dot(residual, direction)
    small_enough = tolerance * counts.sum()
    for _ in range(_MOST_ITERATIONS):
        active = size > small_enough
        if not active.any():
            break
        image = _gram_times(design, counts, direction) + ridge * direction
        step = np.divide(size, _dot(direction, image), out=np.zeros_like(size), where=active)
        solution += step * direction
        residual -= step * image
        scaled = residual / diagonal
        before, size = size, _dot(residual, scaled)
        turn = np.divide(size, before, out=np.zeros_like(size), where=active)
        direction = scaled + turn * direction
    return solution


def _gram_times(design: sparse.csr_array, counts: Array, effects: Floats) -> Floats:
    """XᵀNX·effects, without the row for each cell that two sparse products would hold."""
    product, columns = np.zeros(effects.shape), design.indices.reshape(len(counts), -1)
    _add_gram_product(
        columns, np.asarray(counts, np.float64), np.ascontiguousarray(effects), product
    )
    return product


@kernel
def _add_gram_product(columns: Array, counts: Array, effects: Floats, product: Floats) -> None:
    predicted = np.zeros(effects.shape[1])
    for cell in range(len(counts)):
        if not counts[cell]:
            continue
        for slot in range(columns.shape[1]):
            row = np.uint64(columns[cell, slot])
            for unit in range(len(predicted)):
                predicted[unit] = effects[row, unit] + (predicted[unit] if slot else 0.0)
        count = counts[cell]
        for slot in range(columns.shape[1]):
            row = np.uint64(columns[cell, slot])
            for unit in range(len(predicted)):
                product[row, unit] += count * predicted[unit]


def _dot(left: Floats, right: Floats) -> Floats:
    return np.asarray(np.einsum("eu,eu->u", left, right))


class WideFit:
    """Added effects at many offsets at once, for the commonest tokens at each."""

    def __init__(self, sample: Sample, size: int, needed: list[int], optional: list[int]) -> None:
        """It covers the first `size` positions, and as many `optional` offsets as they can fit."""
        self._sample, self._rows = sample, sample.rows[:size]
        self._stride = -(-size // _WIDE_FIT_POSITIONS)
        fitted = len(self._rows[:: self._stride])
        budget = min(_WIDE_FIT_EFFECTS, fitted // _POSITIONS_PER_EFFECT)
        room = max(budget // min(sample.symbol_count, 128) - len(needed), 0)
        offsets = needed + optional[:room]
        symbols, where, reach = sample.text
        found = symbols_at(Text(symbols, where[:size], reach[:size]), offsets)
        rank = np.argsort(np.argsort(-np.bincount(found.ravel()), kind="stable")).astype(np.int32)
        self._design = _design(np.minimum(rank, max(budget // len(offsets), 1))[found])
        self._fitted = self._design[:: self._stride]
        gram = (self._fitted.T @ self._fitted).toarray()
        with threadpool_limits(1):
            self._factor = linalg.cho_factor(gram + 0.01 * np.eye(len(gram)))

    def residuals(self, units: Array) -> Array:
        """What is left of the standardised units, as float32 (size, units)."""
        sample = self._sample

        def standard(rows: Array) -> Floats:
            values = sample.activations[rows[:, None], units] - sample.mean[units]
            return np.asarray(values / sample.std[units])

        sums = self._fitted.T @ standard(self._rows[:: self._stride])
        with threadpool_limits(1):
            effects = np.ascontiguousarray(linalg.cho_solve(self._factor, sums))
        left = np.empty((len(self._rows), len(units)), np.float32)
        for start in range(0, len(left), 2**13):
            span = slice(start, start + 2**13)
            left[span] = standard(self._rows[span]) - self._design[span] @ effects
        return left
