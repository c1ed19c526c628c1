"""Scoring tables of conditional means, for every fold at once.

The tables share all offsets but their farthest, so they share their parent cells. The kernel takes
one parent at a time: it sums that parent's positions into its children, scores those, and forgets
them. No whole table ever exists, which keeps the sums in cache and lets vocabularies be large.

A prediction m for n values that sum to S lowers their squared error, from that of predicting 0,
by m(2S − nm). That is its gain. Entry (k, j) is the gain on fold j of means fitted without folds k
and j: the diagonal tests fold k, and the rest of row k chooses offsets without seeing fold k.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from glassgauge.core.jit import helper, kernel
from glassgauge.core.typing import Array, Floats
from glassgauge.factors import unit_vector
from glassgauge.factors.sample import BACK_OFF, FOLDS, Text
from glassgauge.factors.table_cells import Grouping, symbol_at
from glassgauge.factors.unit_vector import WIDTH

SPLITS = FOLDS * FOLDS
#: Blocks whose running sums fit in registers together.
MOST_BLOCKS = 4
#: Activations copied at a time. They then serve every table from the cache.
_CHUNK_BYTES = 2**19
_SMALL = 512
_READ_AHEAD = 8
_NONE = -1


class Values(NamedTuple):
    """Some blocks of units. Arrays of blocks are flat: their comments give the unflattened axes."""

    activations: Array
    rows: Array  # Each scored position's row of `activations`.
    fold_edges: Array
    units: Array  # (blocks, WIDTH), with the last unit repeated to fill the last block
    adjacent: Array  # (blocks,): whether the units are consecutive
    mean: Floats  # (blocks, WIDTH)


class Chunk(NamedTuple):
    """Some positions of one parent in one fold, linked into a list for each child."""

    values: Array  # (positions, blocks)
    places: Array  # (3, positions): row of the activations, place in the text, and room
    symbols: Array  # (positions,)
    earlier: Array  # (positions,): the one before with the same symbol
    latest: Array  # (symbols,)


class Family(NamedTuple):
    """One parent and its children, which get slots as they turn up. Slot 0 is the parent's."""

    sums: Floats  # (slots, blocks, FOLDS), measured from the unit's mean
    counts: Array  # (slots, FOLDS)
    slot_of: Array  # (tables, symbols)
    symbol_of: Array  # (slots,)
    used: Array  # (tables,)
    priors: Floats  # (depth + 1, blocks, SPLITS): from the whole text, then from each ancestor
    present: Array  # (FOLDS + 1,)
    shrink: Floats  # (FOLDS, FOLDS)


class Scores(NamedTuple):
    half_gains: Floats  # (tables, blocks, j, k)
    between: Floats  # (tables, blocks): the in-sample sum of squares between cells
    cells: Array  # (tables,)


def new_chunk(blocks: int, symbols: int, dtype: DTypeLike) -> Chunk:
    size = _CHUNK_BYTES // (MOST_BLOCKS * WIDTH * np.dtype(dtype).itemsize)
    places, own, earlier = np.zeros((3, size), np.int32), *np.zeros((2, size), np.int32)
    latest = np.full(symbols, _NONE, np.int32)
    return Chunk(unit_vector.zeros(size * blocks, dtype), places, own, earlier, latest)


def new_family(blocks: int, symbols: int, slots: int, tables: int, depth: int) -> Family:
    return Family(
        unit_vector.zeros((slots + 1) * FOLDS * blocks),
        np.zeros((slots + 1, FOLDS), np.int64),
        np.full((tables, symbols), _NONE, np.int32),
        np.zeros(slots + 1, np.int32),
        np.zeros(tables, np.int64),
        unit_vector.zeros((depth + 1) * SPLITS * blocks),
        np.zeros(FOLDS + 1, np.uint8),
        np.zeros((FOLDS, FOLDS)),
    )


def _score_tables(
    text: Text,
    values: Values,
    parents: Grouping,
    depth: int,
    farthest: Array,
    chunk: Chunk,
    family: Family,
    scores: Scores,
) -> None:
    """`parents` groups by `depth` offsets. The family's first priors must be the whole text's."""
    order, starts, shared = parents
    blocks = len(values.units)
    for parent in range(len(shared)):
        # A pass with no tables gives the sums of an ancestor that begins here.
        for level in range(min(shared[parent] + 1, depth), depth + 1):
            end = parent + 1
            while end < len(shared) and shared[end] >= level:
                end += 1
            positions = order[starts[parent] : starts[end]]
            tables = len(farthest) if level == depth else 0
            stride = min(len(positions), len(chunk.latest))
            # A small parent is cheap to read again, and fewer tables at once stay in cache.
            at_once = min((len(family.symbol_of) - 1) // stride, 1 + len(positions) // _SMALL)
            for first in range(0, max(tables, 1), at_once):
                last = min(first + at_once, tables)
                _sum_family(text, values, positions, farthest[first:last], stride, chunk, family)
                if level and not first:
                    _back_off(family, level, blocks)
                _empty(family, 0, blocks)
                for table in range(first, last):
                    index = table - first
                    for slot in range(1 + index * stride, 1 + index * stride + family.used[index]):
                        _score_child(family, slot, depth, blocks, table, scores)
                        _empty(family, slot, blocks)
                        family.slot_of[index, family.symbol_of[slot]] = _NONE
                    scores.cells[table] += family.used[index]
                    family.used[index] = 0


# It allocates nothing, and counting references to the arrays in tuples would slow every helper.
score_tables = kernel(_score_tables, _nrt=False)


@helper
def _sum_family(
    text: Text,
    values: Values,
    positions: Array,
    offsets: Array,
    stride: int,
    chunk: Chunk,
    family: Family,
) -> None:
    _, places, symbols, earlier, latest = chunk
    start, blocks = 0, len(values.units)
    while start < len(positions):
        fold, size = 0, 0
        while positions[start] >= values.fold_edges[fold + 1]:
            fold += 1
        low, high = values.fold_edges[fold], values.fold_edges[fold + 1]
        while size < min(len(symbols), len(positions) - start):
            position = np.uint64(positions[start + size])
            if not low <= positions[start + size] < high:
                break
            places[0, size], places[1, size] = values.rows[position], text.where[position]
            places[2, size], earlier[size] = text.room[position], size - 1
            size += 1
        start += size
        _copy_values(values, chunk, size)
        _add_list(values, chunk, size - 1, family, 0, fold)
        for table in range(len(offsets)):
            offset = offsets[table]
            for row in range(size):
                symbols[row] = symbol_at(text.symbols, places[1, row], places[2, row], offset)
            for row in range(size):
                earlier[row] = latest[np.uint64(symbols[row])]
                latest[np.uint64(symbols[row])] = row
            # Each symbol's first position is moved to the front, without a branch to mispredict.
            distinct = 0
            for row in range(size):
                symbols[np.uint64(distinct)] = symbols[row]
                distinct += earlier[row] == _NONE
            slots = family.slot_of[table]
            for symbol in symbols[:distinct]:
                if slots[symbol] == _NONE:
                    slots[symbol] = 1 + table * stride + family.used[table]
                    family.symbol_of[slots[symbol]] = symbol
                    family.used[table] += 1
            for index in range(distinct):
                coming = slots[symbols[min(index + 2, distinct - 1)]]
                for b in range(blocks):
                    unit_vector.prefetch(family.sums, (coming * blocks + b) * FOLDS + fold)
                symbol = symbols[index]
                _add_list(values, chunk, latest[symbol], family, slots[symbol], fold)
                latest[symbol] = _NONE


@helper
def _copy_values(values: Values, chunk: Chunk, size: int) -> None:
    blocks = len(values.units)
    for row in range(size):
        source = np.uint64(chunk.places[0, row])
        coming = np.uint64(chunk.places[0, min(row + _READ_AHEAD, size - 1)])
        for b in range(blocks):
            unit_vector.prefetch_at(values.activations, coming, values.units[b, 0])
            if values.adjacent[b]:
                found = unit_vector.load_at(values.activations, source, values.units[b, 0])
                unit_vector.store(chunk.values, row * blocks + b, found)
            else:
                for lane in range(WIDTH):
                    found = values.activations[source, values.units[b, lane]]
                    chunk.values[np.uint64(row * blocks + b), lane] = found


@helper
def _add_list(
    values: Values, chunk: Chunk, last: int, family: Family, slot: int, fold: int
) -> None:
    """Sum a list in registers, in float64, so that memory is written once and not once a row."""
    blocks, source, sums = len(values.units), chunk.values, family.sums
    home = slot * blocks * FOLDS + fold
    first = second = third = fourth = unit_vector.load(values.mean, 0) * 0.0
    row, count = last, 0
    while row != _NONE:
        first = first + unit_vector.load(source, row * blocks)
        if blocks > 1:
            second = second + unit_vector.load(source, row * blocks + 1)
        if blocks > 2:
            third = third + unit_vector.load(source, row * blocks + 2)
        if blocks > 3:
            fourth = fourth + unit_vector.load(source, row * blocks + 3)
        row, count = chunk.earlier[np.uint64(row)], count + 1
    family.counts[np.uint64(slot), fold] += count
    for b in range(MOST_BLOCKS):
        if b < blocks:
            total = first if b == 0 else second if b == 1 else third if b == 2 else fourth
            _add_to(sums, home + b * FOLDS, total - unit_vector.load(values.mean, b) * count)


@helper
def _back_off(family: Family, level: int, blocks: int) -> None:
    """This ancestor's prior for every split: BACK_OFF times its own backed-off mean."""
    for b in range(blocks):
        for k in range(FOLDS):
            for j in range(k + 1):
                total = unit_vector.load(
                    family.priors, ((level - 1) * blocks + b) * SPLITS + k * FOLDS + j
                )
                weight = BACK_OFF
                for fold in range(FOLDS):
                    if family.counts[0, fold] and fold != k and fold != j:
                        total = total + unit_vector.load(family.sums, b * FOLDS + fold)
                        weight += family.counts[0, fold]
                prior, home = total * (BACK_OFF / weight), (level * blocks + b) * SPLITS
                unit_vector.store(family.priors, home + k * FOLDS + j, prior)
                unit_vector.store(family.priors, home + j * FOLDS + k, prior)


@helper
def _score_child(
    family: Family, slot: int, depth: int, blocks: int, table: int, scores: Scores
) -> None:
    """The parent's slot must be empty: its zeros stand in for every fold that is not read."""
    sums, priors, counts = family.sums, family.priors, family.counts[slot]
    # The folds that the cell occurs in, and one over its weight for each split that tests them.
    present, shrink, count, found = family.present, family.shrink, 0, 0
    for fold in range(FOLDS):
        present[np.uint64(found)] = fold
        found += counts[fold] > 0
        count += counts[fold]
    for j in present[:found]:
        for k in range(FOLDS):
            shrink[j, k] = 1 / (count - counts[j] - counts[k] * (k != j) + BACK_OFF)
    for b in range(blocks):
        home, above = (slot * blocks + b) * FOLDS, (depth * blocks + b) * SPLITS
        total = unit_vector.load(sums, home * (counts[0] > 0))
        for fold in range(1, FOLDS):
            total = total + unit_vector.load(sums, (home + fold) * (counts[fold] > 0))
        _add_to(scores.between, table * blocks + b, total * total * (1 / count))
        for j in present[:found]:
            own, half = unit_vector.load(sums, home + j), 0.5 * counts[j]
            rest, splits = total - own, j * FOLDS
            for k in range(FOLDS):
                unseen = unit_vector.load(sums, (home + k) * ((k != j) & (counts[k] > 0)))
                mean = (rest - unseen + unit_vector.load(priors, above + splits + k)) * shrink[j, k]
                row = (table * blocks + b) * SPLITS + splits + k
                _add_to(scores.half_gains, row, mean * (own - mean * half))


@helper
def _empty(family: Family, slot: int, blocks: int) -> None:
    for fold in range(FOLDS):
        if family.counts[slot, fold]:
            family.counts[slot, fold] = 0
            for b in range(blocks):
                unit_vector.store(family.sums, (slot * blocks + b) * FOLDS + fold, 0.0)


@helper
def _add_to(array: Floats, row: int, amount: unit_vector.Block) -> None:
    unit_vector.store(array, row, unit_vector.load(array, row) + amount)
