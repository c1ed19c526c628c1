"""Choosing each unit's offsets: every single one, every pair, and then greedily.

Six searches run side by side over the same tables. Search k never sees fold k, and is tested on
it. The last sees everything, and gives the offsets that are reported. Under the original protocol
all six go by the in-sample figure, and so agree.
"""

import itertools
from collections.abc import Iterator, Mapping

import numpy as np

from glassgauge.core.typing import Array
from glassgauge.factors.held_out import held_out_gains
from glassgauge.factors.sample import FOLDS, Sample
from glassgauge.factors.shares import Gains, Shares
from glassgauge.factors.shrinkage import SHRINKAGES, table
from glassgauge.factors.table_cells import OffsetSet, units_by_set
from glassgauge.factors.tables import TableScore, Workers, score

FINAL = FOLDS
#: The least share of the variance that counts as a finding.
LEAST_GAIN = 0.01
_STAGES = ("single offsets", "pairs of offsets", "triples of offsets", "sets of four offsets")
# Offsets that tie but for rounding must not be told apart by it: the nearest ones win.
_TIE = 1e-11
#: A token fixes a unit if it leaves less of the variance than this, where it comes again.
_UNEXPLAINED = LEAST_GAIN / 2
#: Ranking hundreds of tables needs only a few values of λ. The winners then get them all.
_SINGLE_SHRINKAGES, _JOINT_SHRINKAGES = SHRINKAGES[1::2].copy(), np.array([16.0, 1.0])


class Choice:
    """Each search's best table of one order so far. The last axis of every array is the unit."""

    def __init__(self, sample: Sample, offsets: OffsetSet, order: int) -> None:
        units = len(sample.std)
        self._size = sample.size
        self._column = {offset: column for column, offset in enumerate(offsets)}
        self.candidates = offsets
        self._best = np.full((FOLDS + 1, units), -np.inf)
        self.offsets = np.full((order, FOLDS + 1, units), -1)
        #: The offsets whose effects are added. They are the table's, unless that finds nothing.
        self.summed = self.offsets
        #: The final table's in-sample sum of squares, its number of cells and of free means.
        self.between = np.zeros(units)
        self.cells, self.freedom = np.zeros((2, units), np.int64)
        #: The R² of the best table that holds each offset.
        self.best_with = np.full((len(offsets), units), np.nan)

    def consider(self, table: TableScore, parents: "Choice | None") -> None:
        """With `parents`, a search may take only a table that adds to its own choice there."""
        units, merit = table.units, table.merit / self._size
        if parents is not None:
            merit[~np.isin(parents.offsets[..., units], table.offsets).all(axis=0)] = -np.inf
        better = merit > self._best[:, units] + _TIE
        searches, columns = np.nonzero(better)
        self._best[searches, units[columns]] = merit[better]
        self.offsets[:, searches, units[columns]] = np.array(table.offsets)[:, None]
        won = units[better[FINAL]]
        self.between[won] = table.between[better[FINAL]]
        self.cells[won], self.freedom[won] = table.cells, table.freedom
        for row in map(self._column.__getitem__, table.offsets):
            self.best_with[row, units] = np.fmax(self.best_with[row, units], merit[FINAL])

    def prefer_determining(self, singles: list[TableScore]) -> None:
        """Report the offset whose token fixes a unit's value, where there is one.

        Another may score better held out, by foretelling the tokens that were never seen.
        """
        for single in singles:
            repeats, units = self._size - single.cells, single.units
            fixes = self._size - single.between < _UNEXPLAINED * repeats
            is_open = self._size - self.between[units] >= _UNEXPLAINED * self._size
            taken = fixes & is_open & (repeats > self._size / 4)
            self.offsets[0, FINAL, units[taken]] = single.offsets[0]
            self.between[units[taken]] = single.between[taken]
            self.cells[units[taken]], self.freedom[units[taken]] = single.cells, single.freedom

    def sum_best_singles(self, singles: list[TableScore]) -> None:
        """Where no table beats one token, add the tokens that do best alone.

        On a large vocabulary few pairs recur, so a table can miss what a sum would find.
        """
        units, merits = singles[0].units, np.array([single.merit for single in singles])
        ranked = np.argsort(-merits, axis=0, kind="stable")[: len(self.offsets)]
        first, second = np.take_along_axis(merits, ranked[:2], axis=0) / self._size
        gain = self._best[:, units] - first
        rows = np.searchsorted(self.candidates, self.offsets[..., units])
        # An offset that explains nothing alone has nothing to bring to a sum.
        is_empty = np.take_along_axis(merits, rows, axis=0).min(axis=0) < LEAST_GAIN * self._size
        idle = (second > LEAST_GAIN) & ((gain < LEAST_GAIN) | (is_empty & (gain < second / 10)))
        best = np.sort(np.array(self.candidates)[ranked], axis=0)
        self.summed = self.offsets.copy()
        self.summed[..., units] = np.where(idle, best, self.offsets[..., units])


def search(
    sample: Sample, offsets: OffsetSet, order: int, in_sample: bool, work: Workers
) -> list[Choice]:
    """A choice for each order from 1 up."""
    choices: list[Choice] = []
    singles: dict[OffsetSet, TableScore] = {}
    for size in range(1, order + 1):
        earlier = choices[-1] if size > 2 else None
        if earlier is None:
            wanted = dict.fromkeys(itertools.combinations(offsets, size), sample.live)
        else:
            wanted = _grown(units_by_set(earlier.offsets, sample.live), offsets)
        choices.append(Choice(sample, offsets, size))
        tables = _whole(sample, wanted if sample.live.size else {}, size, singles, in_sample, work)
        if size == 1:
            singles |= _joined(tables)
            tables = iter(singles.values())
        for found in tables:
            choices[-1].consider(found, earlier)
        if size == 1 and not in_sample:
            choices[0].prefer_determining(list(singles.values()))
        if size > 1 and singles and not in_sample:
            choices[-1].sum_best_singles(list(singles.values()))
    return choices


def _whole(
    sample: Sample,
    wanted: Mapping[OffsetSet, Array],
    size: int,
    singles: Mapping[OffsetSet, TableScore],
    in_sample: bool,
    work: Workers,
) -> Iterator[TableScore]:
    """Held out, `score` gives what the farthest offset adds, so its parent's score is added."""
    if in_sample or size == 1:
        grid = _SINGLE_SHRINKAGES[:0] if in_sample else _SINGLE_SHRINKAGES
        yield from score(sample, wanted, grid, work, _STAGES[size - 1])
        return
    parents = singles
    if size > 2:
        parents = _joined(_whole(sample, _parents(wanted), size - 1, singles, in_sample, work))
    for found in score(sample, wanted, _JOINT_SHRINKAGES, work, _STAGES[size - 1]):
        yield found.after(parents[found.offsets[:-1]])


def table_shares(
    sample: Sample, choices: list[Choice], in_sample: bool, work: Workers
) -> list[Shares]:
    """The R² of each order. A fold keeps its smaller table where the larger does no better."""
    if in_sample:
        return [Shares(choice.between / sample.size) for choice in choices]
    found: list[Gains] = []
    for choice in choices:
        gains = held_out_gains(sample, choice.offsets[:, :FINAL], table, work, "chosen tables")
        if found:
            gains.take(found[-1], found[-1].inner >= gains.inner, np.arange(len(sample.std)))
        found.append(gains)
    return [gains.shares(sample) for gains in found]


def _grown(parents: dict[OffsetSet, Array], offsets: OffsetSet) -> dict[OffsetSet, Array]:
    wanted: dict[OffsetSet, Array] = {}
    for parent, units in parents.items():
        for extra in set(offsets) - set(parent):
            child = tuple(sorted((*parent, extra)))
            wanted[child] = np.union1d(wanted.get(child, units), units)
    return wanted


def _parents(tables: Mapping[OffsetSet, Array]) -> dict[OffsetSet, Array]:
    wanted: dict[OffsetSet, Array] = {}
    for offsets, units in tables.items():
        wanted[offsets[:-1]] = np.union1d(wanted.get(offsets[:-1], units), units)
    return wanted


def _joined(parts: Iterator[TableScore]) -> dict[OffsetSet, TableScore]:
    """One score for each table, from those for some of its units at a time."""
    found: dict[OffsetSet, TableScore] = {}
    for part in parts:
        found[part.offsets] = found[part.offsets].beside(part) if part.offsets in found else part
    return found
