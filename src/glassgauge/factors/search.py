"""Choosing each unit's offsets: every single one, every pair, and then greedily.

Six searches run side by side over the same tables. Search k never sees fold k, and is tested on
it. The last sees everything, and gives the offsets that are reported. Under the original protocol
all six go by the in-sample figure, and so agree.
"""

import itertools
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from glassgauge.core.typing import Array, Floats
from glassgauge.factors.sample import FOLDS, Sample
from glassgauge.factors.table_cells import OffsetSet
from glassgauge.factors.tables import TableScore, Workers, score

FINAL = FOLDS
_STAGES = ("single offsets", "pairs of offsets", "triples of offsets", "sets of four offsets")
# Offsets that tie but for rounding must not be told apart by it: the nearest ones win.
_TIE = 1e-11


class Choice:
    """Each search's best table of one order so far. The last axis of every array is the unit."""

    def __init__(self, sample: Sample, offsets: OffsetSet, order: int, in_sample: bool) -> None:
        units = len(sample.std)
        self._size, self._in_sample = sample.size, in_sample
        self._column = {offset: column for column, offset in enumerate(offsets)}
        self.candidates = offsets
        self._best = np.full((FOLDS + 1, units), -np.inf)
        self.offsets = np.full((order, FOLDS + 1, units), -1)
        #: Search k's gain on fold k.
        self.gains = np.zeros((FOLDS, units))
        #: The final table's in-sample sum of squares and number of cells.
        self.between, self.cells = np.zeros(units), np.zeros(units, np.int64)
        #: The R² of the best table that holds each offset.
        self.best_with = np.full((len(offsets), units), np.nan)

    def consider(self, table: TableScore, parents: "Choice | None") -> None:
        """With `parents`, a search may take only a table that adds to its own choice there."""
        units, held_out = table.units, table.held_out
        if self._in_sample:
            merit = np.tile(table.between, (FOLDS + 1, 1))
        else:
            inner = np.where(np.eye(FOLDS, dtype=bool)[..., None], 0, table.gains).sum(axis=1)
            merit = np.vstack([inner, held_out.sum(axis=0)])
        merit = merit / self._size
        if parents is not None:
            merit[~np.isin(parents.offsets[..., units], table.offsets).all(axis=0)] = -np.inf
        better = merit > self._best[:, units] + _TIE
        searches, columns = np.nonzero(better)
        self._best[searches, units[columns]] = merit[better]
        self.offsets[:, searches, units[columns]] = np.array(table.offsets)[:, None]
        self.gains[:, units] = np.where(better[:FINAL], held_out, self.gains[:, units])
        self.between[units[better[FINAL]]] = table.between[better[FINAL]]
        self.cells[units[better[FINAL]]] = table.cells
        for row in map(self._column.__getitem__, table.offsets):
            self.best_with[row, units] = np.fmax(self.best_with[row, units], merit[FINAL])

    def users(self, units: Array, searches: slice = slice(None)) -> dict[OffsetSet, Array]:
        """The sets that any of these searches chose, each with the units it chose it for."""
        found: dict[OffsetSet, list[int]] = defaultdict(list)
        for unit in units:
            for offsets in set(map(tuple, self.offsets[:, searches, unit].T.tolist())):
                found[offsets].append(unit)
        return {offsets: np.array(found[offsets]) for offsets in sorted(found)}

    def chose(self, offsets: OffsetSet, units: Array) -> Array:
        """Whether each fold's search (FOLDS, units) chose these offsets."""
        same = self.offsets[:, :FINAL][..., units] == np.array(offsets)[:, None, None]
        return np.asarray(same.all(axis=0))


def search(
    sample: Sample, offsets: OffsetSet, order: int, in_sample: bool, work: Workers
) -> list[Choice]:
    """A choice for each order from 1 up."""
    choices: list[Choice] = []
    for size in range(1, order + 1):
        parents = choices[-1] if size > 2 else None
        if parents is None:
            wanted = dict.fromkeys(itertools.combinations(offsets, size), sample.live)
        else:
            wanted = _grown(parents.users(sample.live), offsets)
        choices.append(Choice(sample, offsets, size, in_sample))
        for table in score(sample, wanted if sample.live.size else {}, work, _STAGES[size - 1]):
            choices[-1].consider(table, parents)
    return choices


def _grown(parents: dict[OffsetSet, Array], offsets: OffsetSet) -> dict[OffsetSet, Array]:
    wanted: dict[OffsetSet, Array] = {}
    for parent, units in parents.items():
        for extra in set(offsets) - set(parent):
            child = tuple(sorted((*parent, extra)))
            wanted[child] = np.union1d(wanted.get(child, units), units)
    return wanted


@dataclass(frozen=True, eq=False)
class Shares:
    """Each unit's share of variance. `spread` (FOLDS, units) is each fold's pull on it."""

    value: Floats
    spread: Floats | None = None

    @classmethod
    def held_out(cls, gains: Floats, sample: Sample) -> "Shares":
        # R² is a ratio of two sums over folds, and this is the usual linearisation of a ratio.
        value = gains.sum(axis=0) / sample.size
        return cls(value, (gains - value * sample.fold_squares) / sample.size)

    @classmethod
    def of(cls, choice: Choice, sample: Sample, in_sample: bool) -> "Shares":
        return (
            cls(choice.between / sample.size) if in_sample else cls.held_out(choice.gains, sample)
        )

    def __sub__(self, other: "Shares") -> "Shares":
        if self.spread is None or other.spread is None:
            return Shares(self.value - other.value)
        return Shares(self.value - other.value, self.spread - other.spread)

    @property
    def error(self) -> Floats | None:
        if self.spread is None:
            return None
        return np.asarray(np.sqrt(FOLDS * self.spread.var(axis=0, ddof=1)))

    def mean(self, units: Array) -> "Shares":
        """Units share their folds, so their errors are averaged before they are squared."""
        spread = None if self.spread is None else self.spread[:, units].mean(axis=1, keepdims=True)
        return Shares(self.value[units].mean(keepdims=True), spread)
