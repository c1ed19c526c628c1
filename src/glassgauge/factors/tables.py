"""Scoring many tables on a thread pool, in bounded memory."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

import numpy as np

from glassgauge.core.progress import result_of
from glassgauge.core.threads import thread_pool
from glassgauge.core.typing import Array, Floats, Progress
from glassgauge.factors.sample import FOLDS, WORKING_BYTES, Sample, fold_edges
from glassgauge.factors.table_cells import Grouping, OffsetSet, group
from glassgauge.factors.table_kernel import (
    MOST_BLOCKS,
    Values,
    new_chunk,
    new_family,
    new_scores,
    score_tables,
)
from glassgauge.factors.unit_vector import WIDTH

Output = TypeVar("Output")
Sliceable = TypeVar("Sliceable", Array, list[OffsetSet])

_SLOT_BYTES = FOLDS * WIDTH * 8
_USUAL_SLOTS = 2**13
# A position's share of a grouping, with the temporary arrays of its sort.
_GROUPING_BYTES = 16
_CELLS_BYTES = 64
_MOST_TABLES = 64
#: An offset that adds less of the variance counts as adding none. Idle units then agree on the
#: nearest offsets, and share one fit.
_NEGLIGIBLE = 1e-4


@dataclass(frozen=True)
class Workers:
    """How a stage may run, and whom it tells."""

    threads: int
    progress: Progress | None = None
    label: str = ""

    def count(self, bytes_each: int) -> int:
        return min(self.threads, max(WORKING_BYTES // bytes_each, 1))

    def reporter(self, stage: str) -> Callable[[int, int], None]:
        if self.progress is None:
            return lambda done, total: None
        return partial(self.progress, self.label + stage)

    def each(
        self,
        function: Callable[[OffsetSet], Output],
        sets: list[OffsetSet],
        sample: Sample,
        stage: str,
    ) -> Iterator[tuple[OffsetSet, Output]]:
        """A function that works on the cells of a set of offsets, for each set in order."""
        report = self.reporter(stage)
        with thread_pool(self.count(_CELLS_BYTES * sample.size)) as pool:
            jobs = deque(pool.submit(function, offsets) for offsets in sets)
            for done, offsets in enumerate(sets, 1):
                yield offsets, result_of(jobs.popleft())
                report(done, len(sets))


@dataclass(frozen=True, eq=False)
class TableScore:
    """One table's sums of squares for some units, in rising order. See `table_kernel`."""

    offsets: OffsetSet
    units: Array
    #: What each search goes by (FOLDS + 1, units): the gain at its best λ, or else `between`.
    merit: Floats
    between: Floats  # (units,)
    cells: int
    freedom: int  # The number of free means behind `between`.

    def after(self, parent: "TableScore") -> "TableScore":
        """The whole table's score, where this is what it adds to its parent's."""
        columns = np.searchsorted(parent.units, self.units)
        return replace(
            self,
            merit=self.merit + parent.merit[:, columns],
            between=self.between + parent.between[columns],
            freedom=self.freedom + parent.freedom,
        )

    def beside(self, later: "TableScore") -> "TableScore":
        """The same table, for these units and then the later ones."""
        return replace(
            self,
            units=np.hstack([self.units, later.units]),
            merit=np.hstack([self.merit, later.merit]),
            between=np.hstack([self.between, later.between]),
        )


def score(
    sample: Sample, wanted: Mapping[OffsetSet, Array], shrinkages: Floats, work: Workers, stage: str
) -> Iterator[TableScore]:
    """Each table, for at least the units that want it, in an order that no thread count changes."""
    families: dict[OffsetSet, list[OffsetSet]] = defaultdict(list)
    for offsets in sorted(wanted):
        families[offsets[:-1]].append(offsets)
    slots = max(sample.symbol_count, min(_USUAL_SLOTS, sample.size))
    blocks = MOST_BLOCKS if slots <= _USUAL_SLOTS else 1
    # Long texts take one grouping at a time, and keep the threads busy with its tables instead.
    wave = work.count(_GROUPING_BYTES * sample.size)
    workers = work.count(slots * blocks * _SLOT_BYTES)
    shares = -(-workers // wave)
    parents, report, done = list(families), work.reporter(stage), 0

    def submit(parent: OffsetSet) -> list[Future[list[TableScore]]]:
        grouping, tables = group(sample, parent), families[parent]
        units = np.unique(np.concatenate([wanted[offsets] for offsets in tables]))
        return [
            pool.submit(_score_family, sample, grouping, some_tables, some_units, slots, shrinkages)
            for some_units in pieces(units, blocks * WIDTH)
            for some_tables in pieces(tables, min(-(-len(tables) // shares), _MOST_TABLES))
        ]

    with thread_pool(workers) as pool:
        pending = deque(pool.submit(submit, parent) for parent in parents[: wave + 1])
        for index, parent in enumerate(parents):
            for job in result_of(pending.popleft()):
                yield from result_of(job)
            pending.extend(pool.submit(submit, p) for p in parents[index + wave + 1 :][:1])
            done += len(families[parent])
            report(done, len(wanted))


def pieces(items: Sliceable, size: int) -> list[Sliceable]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def _score_family(
    sample: Sample,
    parents: Grouping,
    tables: list[OffsetSet],
    units: Array,
    slots: int,
    shrinkages: Floats,
) -> list[TableScore]:
    size, grid = len(tables), len(shrinkages)
    lanes = np.pad(units, (0, -len(units) % WIDTH), mode="edge").reshape(-1, WIDTH)
    blocks = len(lanes)
    values = Values(
        sample.activations,
        sample.rows,
        fold_edges(sample.size),
        lanes.astype(np.uint64),
        np.all(np.diff(lanes) == 1, axis=1),
        sample.mean[lanes],
    )
    family = new_family(blocks, sample.symbol_count, slots, size, grid)
    scores = new_scores(blocks, size, grid)
    chunk = new_chunk(blocks, sample.symbol_count, sample.activations.dtype)
    farthest = np.array([offsets[-1] for offsets in tables], np.int64)
    score_tables(sample.text, values, parents, farthest, shrinkages, chunk, family, scores)
    variance = sample.std[units] ** 2
    between = scores.between.reshape(size, -1)[:, : len(units)] / variance
    merit = np.repeat(between[:, None], FOLDS + 1, axis=1)
    if grid:
        halves = scores.half_gains.reshape(size, blocks, FOLDS, FOLDS, grid, WIDTH)
        tested = np.einsum("tbkkgu->tbkgu", halves)
        summed = np.concatenate([halves.sum(axis=2) - tested, tested.sum(2, keepdims=True)], axis=2)
        best = summed.max(axis=3).swapaxes(1, 2)
        merit = 2 * best.reshape(size, FOLDS + 1, -1)[..., : len(units)] / variance
        merit[merit < _NEGLIGIBLE * sample.size] = 0  # As at λ = ∞.
    cells, freedom = scores.cells.tolist(), (scores.cells - scores.parents).tolist()
    return [
        TableScore(offsets, units, merit[i], between[i], cells[i], freedom[i])
        for i, offsets in enumerate(tables)
    ]
