"""Scoring many tables on a thread pool, in bounded memory."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np

from glassgauge.core.threads import thread_pool
from glassgauge.core.typing import Array, Floats, Progress
from glassgauge.factors import unit_vector
from glassgauge.factors.sample import BACK_OFF, FOLDS, WORKING_BYTES, Sample, fold_edges
from glassgauge.factors.table_cells import Grouping, OffsetSet, group
from glassgauge.factors.table_kernel import (
    MOST_BLOCKS,
    SPLITS,
    Scores,
    Values,
    new_chunk,
    new_family,
    score_tables,
)
from glassgauge.factors.unit_vector import WIDTH

Output = TypeVar("Output")
Sliceable = TypeVar("Sliceable", Array, list[OffsetSet])

_SLOT_BYTES = FOLDS * WIDTH * 8
_USUAL_SLOTS = 2**13
# A position's share of a grouping, with the temporary arrays of its sort.
_GROUPING_BYTES = 16
_CELLS_BYTES = 32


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
            for done, pair in enumerate(zip(sets, pool.map(function, sets), strict=True), 1):
                report(done, len(sets))
                yield pair


@dataclass(frozen=True, eq=False)
class TableScore:
    """One table's sums of squares for some units. `table_kernel` explains the gains."""

    offsets: OffsetSet
    units: Array
    gains: Floats  # (FOLDS, FOLDS, units)
    between: Floats  # (units,)
    cells: int

    @property
    def held_out(self) -> Floats:
        """The gain (FOLDS, units) on each fold of the means from the other four."""
        return self.gains[np.arange(FOLDS), np.arange(FOLDS)]


def score(
    sample: Sample, wanted: Mapping[OffsetSet, Array], work: Workers, stage: str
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
            pool.submit(_score_family, sample, grouping, some_tables, some_units, slots)
            for some_units in pieces(units, blocks * WIDTH)
            for some_tables in pieces(tables, -(-len(tables) // shares))
        ]

    with thread_pool(workers) as pool:
        pending = deque(pool.submit(submit, parent) for parent in parents[: wave + 1])
        for index, parent in enumerate(parents):
            for job in pending.popleft().result():
                yield from job.result()
            pending.extend(pool.submit(submit, p) for p in parents[index + wave + 1 :][:1])
            done += len(families[parent])
            report(done, len(wanted))


def pieces(items: Sliceable, size: int) -> list[Sliceable]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def _score_family(
    sample: Sample, parents: Grouping, tables: list[OffsetSet], units: Array, slots: int
) -> list[TableScore]:
    depth, size = len(tables[0]) - 1, len(tables)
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
    family = new_family(blocks, sample.symbol_count, slots, size, depth)
    folds = np.arange(FOLDS)
    kept = (folds != folds[:, None, None]) & (folds != folds[:, None])  # (k, j, fold)
    sums = sample.fold_sums[:, lanes] * sample.std[lanes]
    means = np.einsum("kjf,fbu->bkju", kept, sums) / (kept @ sample.fold_sizes)[..., None]
    family.priors[: SPLITS * blocks] = BACK_OFF * means.reshape(-1, WIDTH)
    scores = Scores(
        unit_vector.zeros(size * SPLITS * blocks),
        unit_vector.zeros(size * blocks),
        np.zeros(size, np.int64),
    )
    chunk = new_chunk(blocks, sample.symbol_count, sample.activations.dtype)
    farthest = np.array([offsets[-1] for offsets in tables], np.int64)
    score_tables(sample.text, values, parents, depth, farthest, chunk, family, scores)
    variance = sample.std[units] ** 2
    halves = scores.half_gains.reshape(size, blocks, FOLDS, FOLDS, WIDTH).transpose(0, 3, 2, 1, 4)
    gains = 2 * halves.reshape(size, FOLDS, FOLDS, -1)[..., : len(units)] / variance
    between = scores.between.reshape(size, -1)[:, : len(units)] / variance
    return [
        TableScore(offsets, units, gains[i], between[i], int(scores.cells[i]))
        for i, offsets in enumerate(tables)
    ]
