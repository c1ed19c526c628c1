"""States beside the inputs that came before them, in folds that share no input."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from glassgauge.core.typing import Array, Floats
from glassgauge.sources.recording import Recording

_BLOCK = 2_048  # Places handled at once.


@dataclass(frozen=True, eq=False)
class LaggedStates:
    """`depth` says how many steps of its sequence precede each place. `folds` list places."""

    states: Floats  # (positions, hidden)
    signals: Floats  # (positions, signals)
    depth: Array
    folds: list[Array]
    lags: int

    @classmethod
    def of(
        cls, recording: Recording, signals: Floats, *, lags: int, washout: int, folds: int
    ) -> "LaggedStates":
        apart = recording.folds(folds, gap=lags - 1, washout=washout)
        return cls(recording.states, signals, recording.data.depth, apart, lags)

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

    def thinned(self, positions: float) -> "LaggedStates":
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
