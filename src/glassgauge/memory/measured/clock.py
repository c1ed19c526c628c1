"""Taking out what the step's number alone predicts.

In aligned trials the state tells the time, and the time tells the input's mean. So each step of a
trial has a mean of its own, where one long sequence has the same mean for all its steps.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from glassgauge.core.progress import still_working
from glassgauge.core.typing import Array, Floats
from glassgauge.data.sequences import Sequences

#: Gives (places, columns) for some places.
Columns = Callable[[Array], Floats]

BLOCK = 2_048  # Places handled at once.
_STEPS_AT_ONCE = 256
_ROUNDING = 1e-12  # Of a sum of squares, beside what it was with the means in.


def shared_steps(data: Sequences, washout: int) -> int:
    """How many steps at least two sequences reach, or 0 if most of the data lies beyond those."""
    if len(data.starts) < 2:
        return 0
    lengths = np.sort(data.lengths)
    kept = np.maximum(lengths - washout, 0)
    return int(lengths[-2]) if 2 * (kept[-1] - kept[-2]) <= kept.sum() else 0


@dataclass(frozen=True, eq=False)
class Clock:
    """Places with the same one of `steps` share a mean."""

    steps: Array  # (positions,)
    folds: list[Array]

    @cached_property
    def counts(self) -> Array:
        """(fold, step): the number of places."""
        size = 1 + max(int(self.steps[fold].max(initial=0)) for fold in self.folds)
        return np.array([np.bincount(self.steps[fold], minlength=size) for fold in self.folds])

    @property
    def means(self) -> int:
        return int(np.count_nonzero(self.counts.any(axis=0)))

    def removed(self, source: Columns) -> Columns:
        """The source about the means of all the folds. What is the same in every trial is 0.

        This is for scaling and conditioning. `products` do not depend on it.
        """
        places, counts = np.concatenate(self.folds), self.counts.sum(axis=0)
        first = np.full(len(counts), places[0])
        first[self.steps[places]] = places
        origins = source(first)
        sums = np.zeros_like(origins)
        for _, at in self._blocks(0, len(counts)):
            _add_by_step(sums, self.steps[at], source(at) - origins[self.steps[at]])
        means = origins + sums / np.maximum(counts, 1)[:, None]
        if len(means) == 1:
            return lambda at: source(at) - means
        return lambda at: source(at) - means[self.steps[at]]

    def products(self, given: Columns, wanted: Columns) -> tuple[Floats, Floats, Floats]:
        """Sums of givenᵀ·given, givenᵀ·wanted and wanted², for each fold and lastly for all.

        The last less a fold's is exactly the sum of the other folds about their own means, so a
        fit to it has seen nothing of that fold. The fold's own is about those same means, less
        what their noise would add. A step that no other fold reaches has the fold's own mean.
        """
        folds, one = len(self.folds), self.folds[0][:1]
        rank, columns = given(one).size, wanted(one).size
        grams, crosses = np.zeros((folds + 1, rank, rank)), np.zeros((folds + 1, rank, columns))
        powers, raw = np.zeros((folds + 1, columns)), np.zeros(rank + columns)

        def add(rows: Floats, weights: Floats, fold: int | None = None) -> None:
            """To a fold's sums and not to the whole, or else to the whole."""
            weighed = rows[:, :rank].T * weights
            parts = (
                weighed @ rows[:, :rank],
                weighed @ rows[:, rank:],
                weights @ rows[:, rank:] ** 2,
            )
            for each, part in zip((grams, crosses, powers), parts, strict=True):
                if fold is None:
                    each[-1] += part
                else:
                    each[fold] += part
                    each[-1] -= part

        for start in range(0, self.counts.shape[1], _STEPS_AT_ONCE):
            counts = self.counts[:, start : start + _STEPS_AT_ONCE]
            present, everyone = np.flatnonzero(counts.any(axis=1)), counts.sum(axis=0)
            sums = {fold: np.zeros((len(everyone), rank + columns)) for fold in present.tolist()}
            for fold, at in self._blocks(start, start + len(everyone)):
                left, right = given(at), wanted(at)
                squares = np.einsum("tc,tc->c", right, right)
                grams[fold] += left.T @ left
                crosses[fold] += left.T @ right
                powers[fold] += squares
                raw += np.append(np.einsum("tc,tc->c", left, left), squares)
                _add_by_step(sums[fold][:, :rank], self.steps[at] - start, left)
                _add_by_step(sums[fold][:, rank:], self.steps[at] - start, right)
            total = sum(sums.values(), np.zeros((len(everyone), rank + columns)))
            for fold, own in sums.items():
                mine, others = counts[fold], everyone - counts[fold]
                mean = own / np.maximum(mine, 1)[:, None]
                apart = mean - (total - own) / np.maximum(others, 1)[:, None]
                weights = mine * others / np.maximum(everyone, 1)
                add(np.vstack([mean, apart]), np.append(-mine, weights), fold)
            add(total, -1 / np.maximum(everyone, 1))
        for each in (grams, crosses, powers):
            each[-1] = each.sum(axis=0)  # Until here, the last held only how the whole differs.
        varies = np.append(grams[-1].diagonal(), powers[-1]) > _ROUNDING * raw
        grams[:, ~varies[:rank]] = grams[:, :, ~varies[:rank]] = crosses[:, ~varies[:rank]] = 0
        crosses[:, :, ~varies[rank:]] = powers[:, ~varies[rank:]] = 0
        return grams, crosses, powers

    def drop_step(self, grams: Floats, given: Columns, step: int) -> None:
        """Take one step's part out of the Gram matrices of columns that are `removed` already."""
        counts = self.counts[:, step]
        sums = np.zeros((len(counts), grams.shape[1]))
        for fold, at in self._blocks(step, step + 1):
            rows = given(at)
            gram = rows.T @ rows
            grams[fold] -= gram
            grams[-1] -= gram
            sums[fold] += rows.sum(axis=0)
        for fold in np.flatnonzero(counts * (others := counts.sum() - counts)).tolist():
            grams[fold] -= np.outer(sums[fold], sums[fold] / others[fold])

    def squares(self, source: Columns) -> Floats:
        """Each fold's sums of squares (fold, column), as in `products`."""
        return self.products(lambda at: np.empty((len(at), 0)), source)[2][:-1]

    def _blocks(self, start: int, stop: int) -> Iterator[tuple[int, Array]]:
        """Each fold's places at those steps, in the order of the steps."""
        for fold, (places, bounds) in enumerate(self._by_step):
            for first in range(bounds[start], bounds[stop], BLOCK):
                still_working()
                yield fold, places[first : min(first + BLOCK, bounds[stop])]

    @cached_property
    def _by_step(self) -> list[tuple[Array, Array]]:
        return [
            (places[np.argsort(self.steps[places], kind="stable")], np.append(0, counts.cumsum()))
            for places, counts in zip(self.folds, self.counts, strict=True)
        ]


def _add_by_step(sums: Floats, steps: Array, rows: Floats) -> None:
    """`steps` are in order."""
    bounds = np.append(np.flatnonzero(np.diff(steps, prepend=-1)), len(steps))
    lengths = np.diff(bounds)
    # np.add.reduceat does this, but slowly. Either the runs are few, or they are short.
    if len(lengths) <= lengths.max():
        for first, last in pairwise(bounds):
            sums[steps[first]] += rows[first:last].sum(axis=0)
    else:
        for offset in range(lengths.max()):
            chosen = bounds[:-1][lengths > offset] + offset
            sums[steps[chosen]] += rows[chosen]
