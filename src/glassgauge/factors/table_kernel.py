"""Scoring tables of conditional means, for every fold at once.

The tables share all offsets but their farthest, so they share their parent cells. The kernel takes
one parent at a time: it sums that parent's positions into its children, scores those, and forgets
them. No whole table ever exists, which keeps the sums in cache and lets vocabularies be large.

A child predicts its parent's mean, plus (sum of its residuals from that)/(count + λ). An effect m
on n residuals that sum to S lowers their squared error by m(2S − nm). That is its gain. Entry
(j, k) is the gain on fold j of means fitted without folds k and j, so column k chooses offsets
without seeing fold k. Positions where the farthest offset sees ∅ are left out, of the parent too.

With no values of λ, as under the original protocol, ∅ is a token like any other, and `between` is
that of the whole table and not what it adds to its parent's.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from glassgauge.core.jit import helper, kernel
from glassgauge.core.typing import Array, Floats
from glassgauge.factors import unit_vector
from glassgauge.factors.sample import FOLDS, NO_TOKEN, Text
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
#: The first slots. The zeros of the empty one stand in for every sum that need not be read.
_EMPTY, _PARENT, _FIRST_CHILD = 0, 1, 2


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
    """One parent and its children, which get slots as they turn up."""

    sums: Floats  # (slots, blocks, FOLDS), measured from the unit's mean
    counts: Array  # (slots, FOLDS)
    slot_of: Array  # (tables, symbols)
    symbol_of: Array  # (slots,)
    used: Array  # (tables,)
    means: Floats  # (blocks, SPLITS): the parent's
    present: Array  # (FOLDS + 1,)
    shrink: Floats  # (FOLDS, FOLDS, shrinkages)


class Scores(NamedTuple):
    half_gains: Floats  # (tables, blocks, j, k, shrinkages)
    between: Floats  # (tables, blocks): the in-sample sum of squares between cells
    cells: Array  # (tables,)
    parents: Array  # (tables,): the cells whose sum of squares was taken off `between`


def new_chunk(blocks: int, symbols: int, dtype: DTypeLike) -> Chunk:
    size = _CHUNK_BYTES // (MOST_BLOCKS * WIDTH * np.dtype(dtype).itemsize)
    places, own, earlier = np.zeros((3, size), np.int32), *np.zeros((2, size), np.int32)
    latest = np.full(symbols, _NONE, np.int32)
    return Chunk(unit_vector.zeros(size * blocks, dtype), places, own, earlier, latest)


def new_family(blocks: int, symbols: int, slots: int, tables: int, shrinkages: int) -> Family:
    slots += _FIRST_CHILD
    return Family(
        unit_vector.zeros(slots * FOLDS * blocks),
        np.zeros((slots, FOLDS), np.int64),
        np.full((tables, symbols), _NONE, np.int32),
        np.zeros(slots, np.int32),
        np.zeros(tables, np.int64),
        unit_vector.zeros(SPLITS * blocks),
        np.zeros(FOLDS + 1, np.uint8),
        np.zeros((FOLDS, FOLDS, shrinkages)),
    )


def new_scores(blocks: int, tables: int, shrinkages: int) -> Scores:
    gains = unit_vector.zeros(tables * blocks * SPLITS * max(shrinkages, 1))
    return Scores(gains, unit_vector.zeros(tables * blocks), *np.zeros((2, tables), np.int64))


def _score_tables(
    text: Text,
    values: Values,
    parents: Grouping,
    farthest: Array,
    shrinkages: Floats,
    chunk: Chunk,
    family: Family,
    scores: Scores,
) -> None:
    order, starts = parents
    blocks, held_out = len(values.units), len(shrinkages) > 0
    for parent in range(len(starts) - 1):
        positions = order[starts[parent] : starts[parent + 1]]
        stride = min(len(positions), len(chunk.latest))
        # A small parent is cheap to read again, and fewer tables at once stay in cache.
        room = len(family.symbol_of) - _FIRST_CHILD
        at_once, is_whole = min(room // stride, 1 + len(positions) // _SMALL), False
        for first in range(0, len(farthest), at_once):
            last = min(first + at_once, len(farthest))
            _sum_family(text, values, positions, farthest[first:last], stride, chunk, family)
            for table in range(first, last):
                index = table - first
                start = _FIRST_CHILD + index * stride
                left_out = max(family.slot_of[index, NO_TOKEN], _EMPTY) if held_out else _EMPTY
                children = family.used[index] - (left_out != _EMPTY)
                if held_out and children:
                    _score_parent(family, left_out, blocks, table, scores)
                # An only child is its parent, and gains nothing.
                tested = len(shrinkages) if children > 1 else 0
                if tested and (left_out != _EMPTY or not is_whole):
                    _parent_means(family, left_out, blocks)
                    is_whole = left_out == _EMPTY
                for slot in range(start, start + family.used[index]):
                    if slot != left_out:
                        _score_child(family, slot, shrinkages[:tested], blocks, table, scores)
                    _empty(family, slot, blocks)
                    family.slot_of[index, family.symbol_of[slot]] = _NONE
                scores.cells[table] += children
                family.used[index] = 0
            _empty(family, _PARENT, blocks)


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
        _add_list(values, chunk, size - 1, family, _PARENT, fold)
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
                    slots[symbol] = _FIRST_CHILD + table * stride + family.used[table]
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
def _kept_sum(family: Family, left_out: int, b: int, blocks: int, fold: int) -> unit_vector.Block:
    whole = unit_vector.load(family.sums, (_PARENT * blocks + b) * FOLDS + fold)
    return whole - unit_vector.load(family.sums, (left_out * blocks + b) * FOLDS + fold)


@helper
def _score_parent(family: Family, left_out: int, blocks: int, table: int, scores: Scores) -> None:
    count = 0
    for fold in range(FOLDS):
        count += family.counts[_PARENT, fold] - family.counts[left_out, fold]
    for b in range(blocks):
        total = _kept_sum(family, left_out, b, blocks, 0)
        for fold in range(1, FOLDS):
            total = total + _kept_sum(family, left_out, b, blocks, fold)
        _add_to(scores.between, table * blocks + b, total * total * (-1 / count))
    scores.parents[table] += 1


@helper
def _parent_means(family: Family, left_out: int, blocks: int) -> None:
    for b in range(blocks):
        for k in range(FOLDS):
            for j in range(k + 1):
                total, count = unit_vector.load(family.sums, _EMPTY), 0
                for fold in range(FOLDS):
                    if family.counts[_PARENT, fold] and fold != k and fold != j:
                        total = total + _kept_sum(family, left_out, b, blocks, fold)
                        count += family.counts[_PARENT, fold] - family.counts[left_out, fold]
                mean = total * (1 / max(count, 1))
                unit_vector.store(family.means, b * SPLITS + k * FOLDS + j, mean)
                unit_vector.store(family.means, b * SPLITS + j * FOLDS + k, mean)


@helper
def _score_child(
    family: Family, slot: int, shrinkages: Floats, blocks: int, table: int, scores: Scores
) -> None:
    sums, counts, grid = family.sums, family.counts[slot], len(shrinkages)
    # The folds that the cell occurs in, and one over its weight for each split that tests them.
    present, shrink, count, found = family.present, family.shrink, 0, 0
    for fold in range(FOLDS):
        present[np.uint64(found)] = fold
        found += counts[fold] > 0
        count += counts[fold]
    if found == 1 or not grid:  # It is never tested where it was fitted.
        found = 0
    for j in present[:found]:
        for k in range(FOLDS):
            for g in range(grid):
                shrink[j, k, g] = 1 / (count - counts[j] - counts[k] * (k != j) + shrinkages[g])
    for b in range(blocks):
        home = (slot * blocks + b) * FOLDS
        total = unit_vector.load(sums, home * (counts[0] > 0))
        for fold in range(1, FOLDS):
            total = total + unit_vector.load(sums, (home + fold) * (counts[fold] > 0))
        _add_to(scores.between, table * blocks + b, total * total * (1 / count))
        for j in present[:found]:
            own, half = unit_vector.load(sums, home + j), 0.5 * counts[j]
            rest, splits = total - own, j * FOLDS
            for k in range(FOLDS):
                unseen = unit_vector.load(sums, (home + k) * ((k != j) & (counts[k] > 0)))
                mean = unit_vector.load(family.means, b * SPLITS + splits + k)
                fitted = rest - unseen - mean * (count - counts[j] - counts[k] * (k != j))
                tested = own - mean * counts[j]
                row = ((table * blocks + b) * SPLITS + splits + k) * grid
                for g in range(grid):
                    effect = fitted * shrink[j, k, g]
                    _add_to(scores.half_gains, row + g, effect * (tested - effect * half))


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
