"""Sums over stretches, kept for each group of them, and the estimates and errors that they give."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from glassgauge.core import Measure
from glassgauge.core.pairing import Pulls, of_folds, with_pulls
from glassgauge.core.rounding import ROUNDING
from glassgauge.core.typing import Array, Floats
from glassgauge.data.folds import widening
from glassgauge.influence.stretches import GROUPS, Stretches

_SINGLE = float(np.finfo(np.float32).eps)
_ROUNDINGS = 128  # A change of fewer, beside a unit's spread, is no change.
_INSPECTED = 64  # Steps of each batch, for whether they were computed in float32.
_STUDENT = float(widening(GROUPS, np.array(GROUPS)))
#: Without one group a sum may be empty. It then counts as this share of the whole.
_LEAST_REST = 1e-3


@dataclass(frozen=True, eq=False)
class Estimate:
    """A value, and what it is without each group in turn."""

    value: Floats
    without: Floats  # (group, ...)

    def map(self, function: Callable[[Floats], Floats]) -> "Estimate":
        """`function` must count its axes from the last."""
        return Estimate(function(self.value), function(self.without))

    @property
    def error(self) -> Floats:
        """The jackknife's."""
        return np.asarray(_STUDENT * np.sqrt((GROUPS - 1) * self.without.var(axis=0)))

    def as_share(self, more: Floats | float = 0.0) -> tuple[Floats, Floats]:
        """For a mean of squares, with `more` error from elsewhere.

        A sample that misses its rare large terms is too low, and seems too sure. So the error is
        that of the logarithm, and two of them reach the interval's upper end.
        """
        error = np.hypot(self.error, more)
        factor = np.clip(2 * error / np.maximum(self.value, 1e-300), 1e-9, 1)
        return np.maximum(self.value, 0), error * np.expm1(factor) / factor

    def measure(self, dim: str, more: Floats | float = 0.0) -> Measure:
        value, error = self.as_share(more)
        return with_pulls(Measure(value, "estimate", error, (dim,)), self.pulls(more))

    def pulls(self, more: Floats | float = 0.0) -> Pulls:
        return replace(of_folds(_STUDENT * (1 - GROUPS) * self.without), apart=more)


def ratio(sums: Floats, counts: Floats) -> Estimate:
    """Σsums / Σcounts over the groups, which are the first axis."""
    total, count = sums.sum(axis=0), counts.sum(axis=0)
    without = total - sums
    without /= np.maximum(count - counts, _LEAST_REST * count)
    return Estimate(total / count, without)


def product(differences: Sequence[Floats]) -> Floats:
    """The square of a difference. Two runs' product leaves out the noise that each has."""
    return differences[0] * differences[-1]


class SiteSums:
    """One site's variance, and its squared changes at each lag."""

    def __init__(self, lags: int, units: int) -> None:
        self._origin: Floats | None = None
        self._single = True
        self._weights = np.zeros((GROUPS, 1))
        self._moments = np.zeros((2, GROUPS, units))
        self._counts = np.zeros((GROUPS, lags, 1))
        self._squares = np.zeros((GROUPS, lags, units))

    def add(
        self, batch: Stretches, scored: Array, chances: Floats, plain: Floats, squares: Floats
    ) -> None:
        """Values are (stretch, lag, unit). `chances` count the stretches that could reach each."""
        some = plain[tuple(at[:_INSPECTED] for at in np.nonzero(scored))]
        if self._origin is None:
            self._origin = some[0]
        self._single &= np.array_equal(some, some.astype(np.float32))
        unscored, shifted = ~scored, plain - self._origin
        shifted[unscored] = squares[unscored] = 0
        weights = (scored / chances)[:, None]
        self._weights += batch.by_group @ weights.sum(axis=2)
        self._moments[0] += batch.by_group @ (weights @ shifted)[:, 0]
        self._moments[1] += batch.by_group @ (weights @ np.square(shifted, out=shifted))[:, 0]
        self._counts[..., 0] += batch.by_group @ scored
        for group, weight, each in zip(batch.groups, batch.weights, squares, strict=True):
            self._squares[group] += weight * each

    @property
    def is_finite(self) -> bool:
        return bool(np.isfinite(self._squares).all() and np.isfinite(self._moments).all())

    @property
    def variance(self) -> Estimate:
        """NaN for a unit that is constant."""
        mean, square = (ratio(moment, self._weights) for moment in self._moments)
        whole = square.value - mean.value**2
        origin = 0 if self._origin is None else self._origin
        whole[whole <= (_ROUNDINGS * ROUNDING * origin) ** 2] = np.nan
        return Estimate(whole, np.maximum(square.without - mean.without**2, _LEAST_REST * whole))

    def shares(self, squares: Estimate, times: Floats | float) -> Estimate:
        """Mean squares (..., unit) as shares of the variance. Mere rounding comes out as 0."""
        variance, rounding = self.variance, _SINGLE if self._single else ROUNDING
        value = times * squares.value / variance.value
        spread = np.expand_dims(variance.without, tuple(range(1, squares.value.ndim)))
        is_real = ~(np.abs(value) < (_ROUNDINGS * rounding) ** 2)
        without = squares.without * (times * is_real)
        without /= spread
        return Estimate(value * is_real, without)

    def influence(self, reached: Floats) -> Estimate:
        """(lag, unit), where the share `reached` of scored steps has an input at each lag."""
        return self.shares(ratio(self._squares, self._counts), reached[:, None] / 2)
