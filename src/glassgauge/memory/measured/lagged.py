"""States beside the inputs that came before them, in folds that share no input."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from glassgauge.core.progress import still_working
from glassgauge.core.typing import Array, Floats
from glassgauge.data.folds import long_range_folds, persistence, widening
from glassgauge.memory.measured.clock import BLOCK, Clock
from glassgauge.sources.recording import Recording

_GOLDEN = (np.sqrt(5) - 1) / 2
_THINNED_ALIKE = 32


@dataclass(frozen=True, eq=False)
class LaggedStates:
    """`depth` says how many steps of its sequence precede each place. `folds` list places.

    If the sequences are `aligned`, what the depth alone predicts is taken out of everything.
    """

    states: Floats  # (positions, hidden)
    signals: Floats  # (positions, signals)
    depth: Array
    folds: list[Array]
    lags: int
    aligned: bool = False
    is_text: bool = False

    @classmethod
    def of(
        cls,
        recording: Recording,
        signals: Floats,
        *,
        lags: int,
        washout: int,
        folds: int,
        shared: int = 0,
    ) -> "LaggedStates":
        """With `shared`, the sequences are aligned trials, of which so many steps are kept."""
        apart, depth = recording.folds(folds, gap=lags - 1, washout=washout), recording.data.depth
        if shared:
            apart = [kept for fold in apart if len(kept := fold[depth[fold] < shared])]
        return cls(
            recording.states, signals, depth, apart, lags, shared > 0, recording.data.is_tokens
        )

    @cached_property
    def clock(self) -> Clock:
        """Even one sequence's first steps have means of their own, while it lacks some lags."""
        steps = self.depth if self.aligned else np.minimum(self.depth, self.lags - 1)
        return Clock(steps - steps[np.concatenate(self.folds)].min(), self.folds)

    @cached_property
    def variations(self) -> Floats:
        """The signals at the folds' places, without the clock."""
        return self.clock.removed(self.signals.__getitem__)(np.concatenate(self.folds))

    @property
    def correlation_times(self) -> Floats:
        """For each signal, how many steps are worth one independent step."""
        return self._persistence[0]

    @cached_property
    def widening(self) -> Floats:
        """For each signal, what makes an error from the spread between folds cover."""
        # With few trials a fold's means come from the others, so that the folds tell the same tale.
        counts = self.clock.counts
        across = np.count_nonzero(np.count_nonzero(counts, axis=0) > 1)
        return widening(len(self.folds), self._persistence[1] * (1 - across / self.positions))

    @property
    def jackknife_widening(self) -> Floats:
        """The same for fits that leave each fold out, which see that overlap for themselves."""
        return widening(len(self.folds), self._persistence[1])

    @cached_property
    def _persistence(self) -> tuple[Floats, Floats]:
        times, independent = persistence(self.variations, len(self.folds))
        if self.is_text:
            independent = independent.clip(max=long_range_folds(self.variations, len(self.folds)))
        return times, independent

    @property
    def free_positions(self) -> int:
        """Each further mean uses up one."""
        return self.positions - self.clock.means + 1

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
            for start in range(0, len(places), BLOCK):
                still_working()
                yield fold, places[start : start + BLOCK]

    def thinned(self, positions: float) -> "LaggedStates":
        """With about so many places, spread evenly. Neighbouring trials keep the same steps."""
        if positions >= self.positions:
            return self
        group = (np.cumsum(self.depth == 0) - 1) // _THINNED_ALIKE
        kept = (_GOLDEN * self.depth + np.sqrt(2) * group) % 1 < positions / self.positions
        return replace(self, folds=[fold[kept[fold]] for fold in self.folds if kept[fold].any()])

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
