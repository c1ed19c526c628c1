"""Grouping positions into cells: those that have the same tokens at a set of offsets."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from glassgauge.core.jit import helper, kernel
from glassgauge.core.typing import Array, Floats
from glassgauge.factors import unit_vector
from glassgauge.factors.sample import NO_TOKEN, Sample, Text

#: Offsets in rising order, so that dropping the last gives the parent.
OffsetSet: TypeAlias = tuple[int, ...]
_MOST_COUNTED_KEYS = 2**22
_READ_AHEAD = 32


@dataclass(frozen=True, eq=False)
class Cells:
    """The cells that occur, numbered in the order of their symbols."""

    of_position: Array
    symbols: Array  # (cells, offsets)

    @classmethod
    def at(cls, sample: Sample, offsets: OffsetSet) -> "Cells":
        numbers, symbols = np.zeros(sample.size, np.int32), np.zeros((1, 0), np.int32)
        for offset in offsets:
            possible = len(symbols) * sample.symbol_count
            keys: Array = numbers.astype(np.int32 if possible < 2**31 else np.int64)
            keys *= sample.symbol_count
            keys += symbols_at(sample.text, [offset])[:, 0]
            if possible <= _MOST_COUNTED_KEYS:
                occurs = np.zeros(possible, np.bool_)
                occurs[keys] = True
                found = np.flatnonzero(occurs)
                numbers = (np.cumsum(occurs, dtype=np.int32) - 1).take(keys)
            else:
                order = np.argsort(keys)
                keys.sort()
                is_new = np.concatenate([[True], keys[1:] != keys[:-1]])
                found = keys[is_new]
                numbers[order] = np.cumsum(is_new, dtype=np.int32) - 1
            parents, last = np.divmod(found, sample.symbol_count)
            symbols = np.column_stack([symbols[parents], last.astype(np.int32)])
        return cls(numbers, symbols)

    def __len__(self) -> int:
        return len(self.symbols)

    def sums(self, sample: Sample, units: Array) -> Floats:
        """Each cell's sum (cells, units) of the standardised values."""
        sums, columns = np.zeros((len(self), len(units))), units.astype(np.uint64)
        _add_by_cell(
            self.of_position, sample.activations, sample.rows, columns, sample.mean[units], sums
        )
        sums /= sample.std[units]
        return sums


def units_by_set(chosen: Array, units: Array) -> dict[OffsetSet, Array]:
    """The sets that any search chose (order, searches, all units), each with its `units`."""
    found: dict[OffsetSet, list[int]] = defaultdict(list)
    for unit in units:
        for offsets in set(map(tuple, chosen[..., unit].T.tolist())):
            found[offsets].append(unit)
    return {offsets: np.array(found[offsets]) for offsets in sorted(found)}


class Grouping(NamedTuple):
    """Positions sorted by cell, and then by time."""

    order: Array
    starts: Array  # Where each cell begins in `order`, and where the last one ends.


def group(sample: Sample, offsets: OffsetSet) -> Grouping:
    cells = Cells.at(sample, offsets)
    starts = np.concatenate([[0], np.cumsum(np.bincount(cells.of_position))]).astype(np.int32)
    order = np.empty(sample.size, np.int32)
    _counting_sort(cells.of_position, starts.copy(), order)
    return Grouping(order, starts)


def symbols_at(text: Text, offsets: Sequence[int]) -> Array:
    """The symbols (positions, offsets)."""
    symbols = np.empty((len(text.where), len(offsets)), np.int32)
    _look_up(text, np.array(offsets, np.int64), symbols)
    return symbols


@helper
def symbol_at(symbols: Array, where: int, room: int, offset: int) -> int:
    return int(symbols[np.uint64(where - offset)]) if offset <= room else NO_TOKEN


@kernel
def _look_up(text: Text, offsets: Array, found: Array) -> None:
    symbols, where, room = text
    for column in range(len(offsets)):
        offset = offsets[column]
        for position in range(len(where)):
            found[position, column] = symbol_at(symbols, where[position], room[position], offset)


@kernel
def _counting_sort(cells: Array, next_place: Array, order: Array) -> None:
    for position in range(len(cells)):
        cell = np.uint64(cells[position])
        order[np.uint64(next_place[cell])] = position
        next_place[cell] += 1


@kernel
def _add_by_cell(
    cells: Array, activations: Array, rows: Array, units: Array, mean: Floats, sums: Floats
) -> None:
    for position in range(len(cells)):
        cell, row = np.uint64(cells[position]), np.uint64(rows[position])
        coming = np.uint64(rows[min(position + _READ_AHEAD, len(rows) - 1)])
        for column in range(len(units)):
            unit_vector.prefetch_item(activations, coming, units[column])
            sums[cell, column] += activations[row, units[column]] - mean[column]
