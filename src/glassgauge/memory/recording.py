"""States beside the inputs that came before them, in folds that share no input."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from glassgauge.core.typing import Array, Floats

_BLOCK = 2_048  # Places handled at once.


@dataclass(frozen=True, eq=False)
class Recording:
    """`depth` says how many steps of its sequence precede each place. `folds` list places."""

    states: Floats  # (positions, hidden)
    signals: Floats  # (positions, signals)
    depth: Array
    folds: list[Array]
    lags: int

    @classmethod
    def of(
        cls, states: Floats, signals: Floats, depth: Array, *, lags: int, washout: int, folds: int
    ) -> "Recording":
        """Folds are blocks in time. A gap follows each cut that falls inside a sequence."""
        blocks = np.array_split(np.flatnonzero(depth >= washout), folds)
        apart = [
            block[block - np.minimum(depth[block], lags - 1) > before[-1]]
            for before, block in pairwise(blocks)
        ]
        return cls(states, signals, depth, [blocks[0], *apart], lags)

    @property
    def positions(self) -> int:
        return sum(map(len, self.folds))

    @property
    def width(self) -> int:
        return int(self.signals.shape[1])

    @cached_property
    def shallowest(self) -> int:
        """Every place has all the lags up to this one."""
        return int(self.depth[np.concatenate(self.folds)].min())

    def blocks(self) -> Iterator[tuple[int, Array]]:
        """Each fold's number and places, a few thousand at a time."""
        for fold, places in enumerate(self.folds):
            for start in range(0, len(places), _BLOCK):
                yield fold, places[start : start + _BLOCK]

    def thinned(self, positions: float) -> "Recording":
        """With at most about so many places, spread evenly."""
        kept = min(positions / self.positions, 1)
        spread = [np.arange(int(kept * len(f))) / kept for f in self.folds]
        return replace(
            self, folds=[f[s.astype(int)] for f, s in zip(self.folds, spread, strict=True)]
        )

    def history(self, places: Array, lags: int) -> Floats:
        """(places, lag × signal): the inputs up to each place, and 0 before its sequence began."""
        windows = sliding_window_view(self._backwards, lags * self.width)[:: self.width]
        history: Floats = windows[len(self.signals) - 1 - places]
        if self.shallowest < lags - 1:
            history *= np.repeat(self.has_lag(places, lags), self.width, axis=1)
        return history

    def has_lag(self, places: Array, lags: int) -> Array:
        return self.depth[places, None] >= np.arange(lags)

    @cached_property
    def _backwards(self) -> Floats:
        return np.concatenate([self.signals[::-1].ravel(), np.zeros(self.lags * self.width)])


def mean_and_error(by_fold: Floats) -> tuple[Floats, Floats]:
    return by_fold.mean(axis=0), by_fold.std(axis=0, ddof=1) / np.sqrt(len(by_fold))


def shares_by_fold(parts: Floats, wholes: Floats) -> Floats:
    """Values whose mean is Σparts/Σwholes over the folds, and whose spread gives its error.

    A mean of each fold's own ratio would be swamped by any fold in which little happens.
    """
    whole = np.maximum(wholes.mean(axis=0), np.finfo(float).tiny)
    share = parts.mean(axis=0) / whole
    return np.asarray(share + (parts - share * wholes) / whole)
