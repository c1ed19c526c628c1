"""Means along a text, with errors that allow for its correlation and for shared training folds."""

from dataclasses import dataclass

import numpy as np
from scipy import fft, special

from glassgauge.core import Measure
from glassgauge.core.pairing import Pulls, with_pulls
from glassgauge.core.typing import Array, Floats
from glassgauge.factors.sample import BLOCKS, FOLDS, Sample, fold_edges

_FEWEST_WAVES, _PAIRED_WAVES, _MOST_WAVES = 4, 12, 24
#: A half wave this many correlation times long still sees 87% of an AR(1)'s long-run variance.
_TIMES_IN_A_WAVE = 4


@dataclass(frozen=True, eq=False)
class Shares:
    """A mean along the text for each unit, such as its explained share of variance."""

    value: Floats
    #: Each block's pull (BLOCKS, units) on the value.
    pulls: Floats | None = None
    #: How the score of fold k moves (k, j, units) when its fit goes without fold j.
    shifts: Floats | None = None

    @classmethod
    def ratio(cls, sums: Floats, weights: Floats, shifts: Floats | None = None) -> "Shares":
        """One sum over blocks divided by another, with the usual linearisation of a ratio."""
        total = weights.sum(axis=0)
        total = np.where(total > 0, total, np.inf)
        value = sums.sum(axis=0) / total
        return cls(
            value, (sums - value * weights) / total, None if shifts is None else shifts / total
        )

    def __sub__(self, other: "Shares") -> "Shares":
        pairs = (self.pulls, other.pulls), (self.shifts, other.shifts)
        rest = (None if own is None or its is None else own - its for own, its in pairs)
        return Shares(self.value - other.value, *rest)

    def mean(self, units: Array) -> "Shares":
        """Units share their text, so their pulls are averaged before they are squared."""
        parts = (self.pulls, self.shifts)
        rest = (
            None if part is None else part[..., units].mean(-1, keepdims=True) for part in parts
        )
        return Shares(self.value[units].mean(keepdims=True), *rest)

    def measure(self) -> Measure:
        """The only value, with its error."""
        error = self.error
        found = Measure(self.value.item(), "estimate", None if error is None else error.item())
        return with_pulls(found, None if self.pulls is None else self._waves(self.pulls[:, 0]))

    def _waves(self, pulls: Floats) -> Pulls:
        """Fewer than `error` may use, since a difference can drift where neither value seems to."""
        waves = fft.dct(pulls, norm="ortho")[1 : _PAIRED_WAVES + 1]
        parts = [waves * np.sqrt(BLOCKS / _PAIRED_WAVES)]
        if self.shifts is not None:  # These squares add up to at least the folds' covariance.
            parts.append((self.shifts[..., 0] + self.shifts[..., 0].T).ravel() / 2)
        freedom = int(np.clip(_usable_waves(pulls[:, None])[0], _FEWEST_WAVES, _PAIRED_WAVES))
        return Pulls(np.concatenate(parts) * special.stdtrit(freedom, special.ndtr(2)) / 2, freedom)

    @property
    def error(self) -> Floats | None:
        """The standard error, widened by Student's t so that two of them cover 95%.

        The pulls' slowest cosine waves are nearly independent, and each has their sum's variance.
        """
        if self.pulls is None:
            return None
        waves = np.clip(_usable_waves(self.pulls), _FEWEST_WAVES, _MOST_WAVES).astype(int)
        power = BLOCKS * fft.dct(self.pulls, norm="ortho", axis=0)[1 : _MOST_WAVES + 1] ** 2
        variance = np.cumsum(power, axis=0)[waves - 1, np.arange(len(waves))] / waves
        if self.shifts is not None:
            # A chance likeness of two folds raises the scores of both. That is their covariance.
            variance += np.maximum(np.einsum("kju,jku->u", self.shifts, self.shifts), 0)
        return np.asarray(np.sqrt(variance) * special.stdtrit(waves, special.ndtr(2)) / 2)


@dataclass(frozen=True, eq=False)
class Gains:
    """By how much each fold's fit lowers the squared error of predicting 0. Units come last."""

    blocks: Floats  # (FOLDS, blocks in a fold, units), held out
    shifts: Floats  # (FOLDS, FOLDS, units), as in Shares
    inner: Floats  # (FOLDS, units), cross-validated within the other folds

    @classmethod
    def zeros(cls, units: int) -> "Gains":
        shapes = (FOLDS, BLOCKS // FOLDS, units), (FOLDS, FOLDS, units), (FOLDS, units)
        return cls(*map(np.zeros, shapes))

    def take(self, other: "Gains", wanted: Array, units: Array) -> None:
        """Copy the folds that are `wanted` (FOLDS, units) from the gains of just those units."""
        folds, columns = np.nonzero(wanted)
        self.blocks[folds, :, units[columns]] = other.blocks[folds, :, columns]
        self.shifts[folds, :, units[columns]] = other.shifts[folds, :, columns]
        self.inner[folds, units[columns]] = other.inner[folds, columns]

    def shares(self, sample: Sample) -> Shares:
        return Shares.ratio(self.blocks.reshape(BLOCKS, -1), sample.block_squares, self.shifts)


def too_short(shares: Shares, sample: Sample) -> bool:
    """Whether the mean share, or the variance behind it, stays correlated over most of the text."""
    if shares.pulls is None or not sample.live.size:
        return False
    excess = sample.block_squares - np.diff(fold_edges(sample.size, BLOCKS))[:, None]
    series = np.column_stack([part[:, sample.live].mean(axis=1) for part in (shares.pulls, excess)])
    return bool((_usable_waves(series) < _FEWEST_WAVES).any())


def _usable_waves(pulls: Floats) -> Floats:
    """How many waves are slow beside the correlation time, by Geyer's initial positive sequence."""
    spectrum = np.abs(fft.rfft(pulls, 2 * BLOCKS, axis=0)) ** 2
    covariance = fft.irfft(spectrum, axis=0)[:BLOCKS]
    pairs = covariance[::2] + covariance[1::2]
    summed = 2 * (pairs * np.logical_and.accumulate(pairs > 0)).sum(axis=0) - covariance[0]
    time = np.divide(summed, covariance[0], out=np.ones_like(summed), where=covariance[0] > 0)
    return np.asarray(BLOCKS / (_TIMES_IN_A_WAVE * np.maximum(time, 1)))
