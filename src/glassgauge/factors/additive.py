"""The rival of a conjunction: one effect for the token at each offset, added up."""

import numpy as np
from scipy import linalg, sparse
from threadpoolctl import threadpool_limits

from glassgauge.core.jit import kernel
from glassgauge.core.typing import Array, Floats
from glassgauge.factors.sample import BACK_OFF, FOLDS, Sample, Text
from glassgauge.factors.search import FINAL, Choice
from glassgauge.factors.table_cells import Cells, OffsetSet, symbols_at
from glassgauge.factors.tables import Workers, pieces

# Enough to make the equations solvable, and too little to shrink anything.
_NO_RIDGE = 1e-6
#: The squared residual at which to stop, as a share of the variance.
_TOLERANCE = 1e-9
_MOST_ITERATIONS = 200
_NUMBERS_AT_A_TIME = 2**20
_WIDE_FIT_POSITIONS = 2**16
_WIDE_FIT_EFFECTS = 2**11
_POSITIONS_PER_EFFECT = 8


def additive_gains(
    sample: Sample, choice: Choice, units: Array, in_sample: bool, work: Workers
) -> Floats:
    """The gain (FOLDS, all units) of adding the tokens at the offsets that each fold chose.

    In sample, the first row holds it all.
    """
    users = choice.users(units, slice(FINAL))

    def fit(offsets: OffsetSet) -> Floats:
        cells = Cells.at(sample, offsets)
        design = _design(cells.symbols)
        batches = pieces(users[offsets], max(_NUMBERS_AT_A_TIME // design.shape[1], 1))
        return np.hstack([_gains(sample, cells, design, part, in_sample) for part in batches])

    gains = np.zeros((FOLDS, len(sample.std)))
    for offsets, found in work.each(fit, list(users), sample, "added tokens"):
        gains[:, users[offsets]] += found * choice.chose(offsets, users[offsets])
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


def _gains(
    sample: Sample, cells: Cells, design: sparse.csr_array, units: Array, in_sample: bool
) -> Floats:
    batches = pieces(units, max(4 * _NUMBERS_AT_A_TIME // len(cells), 1))
    sums = np.stack(
        [
            np.hstack([design.T @ cells.sums(sample, part, fold) for part in batches])
            for fold in range(FOLDS)
        ]
    )
    all_counts, all_sums = np.bincount(cells.of_position), sums.sum(axis=0)
    gains = np.zeros((FOLDS, len(units)))
    for fold in range(1 if in_sample else FOLDS):
        if in_sample:
            tested, tested_sums, mean = all_counts, all_sums, np.zeros(len(units))
            effects = _ridge(design, all_counts, all_sums, _NO_RIDGE)
        else:
            tested, tested_sums = cells.counts(sample, fold), sums[fold]
            counts = all_counts - tested
            mean = -sample.fold_sums[fold, units] + sample.fold_sums[:, units].sum(axis=0)
            mean /= counts.sum()
            centred = all_sums - tested_sums - np.outer(design.T @ counts, mean)
            effects = _ridge(design, counts, centred, BACK_OFF)
        effects += mean / cells.symbols.shape[1]
        gains[fold] = _dot(effects, 2 * tested_sums - _gram_times(design, tested, effects))
    return gains


def _ridge(design: sparse.csr_array, counts: Array, sums: Floats, ridge: float) -> Floats:
    """Solve (XᵀNX + ridge)·x = sums by preconditioned conjugate gradients, for all columns at once.

    SciPy's solver takes one column at a time, and its BLAS calls vary with the thread count.
    """
    diagonal = (design.T @ counts + ridge)[:, None]
    solution, residual = np.zeros_like(sums), sums.copy()
    direction = residual / diagonal
    size = _dot(residual, direction)
    small_enough = _TOLERANCE * counts.sum()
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
    _add_gram_product(columns, counts, np.ascontiguousarray(effects), product)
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
        count = float(counts[cell])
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
