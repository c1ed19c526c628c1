"""The memory window of a large network, from the few modes that last that long."""

import math

import numpy as np

from glassgauge.core.progress import reached
from glassgauge.core.rounding import ROUNDING, SAFETY
from glassgauge.core.typing import Array, Floats
from glassgauge.dynamics.eigenbasis import Eigenbasis
from glassgauge.memory.linear.norms import largest_singular_values

# What the modes that are left out may add to a norm, as a share of ε. Few powers need the later.
_TOLERANCES = (0.1, 3e-3, 1e-5, 1e-9)
_BLOCK_ENTRIES, _LONGEST_BLOCK = 2**18, 2**10
# The scan gives up after the work of so many products of whole matrices, or this much if more.
_MOST_PRODUCTS, _LEAST_WORK = 200, 1e10


def modal_window(basis: Eigenbasis, repeat: Eigenbasis, epsilon: float) -> int | None:
    """For a stable network. None if rounding may have changed it, or the scan would be too long.

    The sizes of the modes bound all the powers from some lag on. The scan goes back from there, to
    the last power that is above ε.
    """
    if not 0 < abs(basis.values[0]) < 1:
        return None
    powers = _Powers(basis, epsilon)
    # No norm is below ρ^s.
    lowest = max(math.ceil(math.log(epsilon) / math.log(powers.sizes[0])) - 2, 0)
    top = end = powers.faded_from(lowest)
    while top > lowest:
        reached("memory window", end - top, end - lowest)
        entries = (2 * powers.needed(top, _TOLERANCES[0])) ** 2
        block = min(_BLOCK_ENTRIES // entries + 1, _LONGEST_BLOCK, top - lowest)
        last_above = powers.last_above(np.arange(top - block, top))
        if powers.work < 0:
            return None
        if last_above is not None:
            # A late power's error is in proportion to its lag, as well as to its size.
            doubt = _doubt(basis, repeat, last_above, epsilon) * end / (last_above + 1)
            return last_above + 1 if doubt < powers.closest else None
        top -= block
    return None


def _doubt(basis: Eigenbasis, repeat: Eigenbasis, lag: int, epsilon: float) -> float:
    """The share of ε by which rounding may have moved the norms around this lag."""
    gap, size = 0.0, len(basis.right)
    kept = np.abs(basis.values / basis.values[0]) ** lag > 1e-30
    for power in (lag, lag + 1):
        one, other = (
            _real_product(each.right[:, kept] * each.values[kept] ** power, each.left[kept].T)
            for each in (basis, repeat)
        )
        gap = max(gap, float(np.linalg.norm(one - other)))
    return SAFETY * (gap / epsilon + (size + lag) * ROUNDING)


class _Powers:
    """The norms of the powers, each as closely as it takes to hold it against ε."""

    def __init__(self, basis: Eigenbasis, epsilon: float) -> None:
        self.basis, self.epsilon, self.sizes = basis, epsilon, np.abs(basis.values)
        self.conditions = np.linalg.norm(basis.left, axis=1)
        self.work = max(_MOST_PRODUCTS * len(basis.right) ** 3, _LEAST_WORK)
        #: The least share of ε by which any norm is known to miss it.
        self.closest = 1.0
        self._factors = [np.empty((0, 0), complex)] * 2
        # ‖W^s‖ ≤ stretch·ρ^s, which is tight for a normal matrix, where the sum over modes is not.
        shares = np.sqrt(1 + (basis.values.imag != 0))
        sides = _reals(basis.right * shares), _reals(basis.left.T / shares)
        self.stretch = math.prod(math.sqrt(np.linalg.norm(side.T @ side, 1)) for side in sides)

    def ceiling(self, lag: int) -> float:
        """At least the norm of this power and of every later one, as a share of ε."""
        faded = self.sizes**lag
        return float(min(faded @ self.conditions, self.stretch * faded[0])) / self.epsilon

    def faded_from(self, lag: int) -> int:
        """A lag from which the ceiling is clearly below ε, and soon after this one."""
        step, clear = 1, 1 - min(1 - self.sizes[0], 1e-3)
        while self.ceiling(lag + step) >= clear:
            step *= 2
        while step := step // 2:
            lag += step * (self.ceiling(lag + step) >= clear)
        self.closest = min(self.closest, 1 - self.ceiling(lag + 1))
        return lag + 1

    def needed(self, lag: int, tolerance: float) -> int:
        """The fewest modes that leave out no more than this share of ε, from this lag on."""
        return max(int(np.sum(self._tails(lag) > tolerance)), 1)

    def last_above(self, lags: Array) -> int | None:
        """Of these lags, in order. A norm that can't be told from ε leaves `closest` at 0."""
        last = None
        for tolerance in _TOLERANCES:
            if not lags.size or self.work < 0:
                return last
            low, high = self._bounds(lags, self.needed(int(lags[0]), tolerance))
            margins = np.maximum(low - 1, 1 - high)
            if (above := lags[(margins > tolerance / 10) & (low > 1)]).size:
                last = int(above[-1])
            matters = lags >= (last or 0)
            settled = matters & (margins > tolerance / 10)
            self.closest = float(margins[settled].min(initial=self.closest))
            lags = lags[matters & ~settled]
        self.closest *= not lags.size
        return last

    def _tails(self, lag: int) -> Floats:
        """For each count of modes kept, the most that the rest add, as a share of ε."""
        terms = self.conditions * self.sizes**lag / self.epsilon
        return np.append(np.cumsum(terms[::-1])[::-1], 0)

    def _bounds(self, lags: Array, modes: int) -> tuple[Floats, Floats]:
        """On the norms, as shares of ε."""
        floor = self.sizes[0] ** lags / self.epsilon
        if (self.stretch - 1) * floor[0] < _TOLERANCES[-1]:
            return floor, self.stretch * floor
        right, left = self._triangles(modes)
        faded = self.basis.values[:modes] ** lags[:, None, None] / self.epsilon
        cores = _real_product(right * faded, left)
        tail = self._tails(int(lags[0]))[modes]
        # The Frobenius norm is no smaller than the 2-norm, and far cheaper.
        norms = np.linalg.norm(cores, axis=(1, 2))
        near = norms + tail > 1 - _TOLERANCES[0]
        norms[near] = largest_singular_values(cores[near])
        self.work -= (len(lags) + 4 * near.sum()) * (2 * modes + 30) ** 3
        return norms * near - tail, norms + tail

    def _triangles(self, modes: int) -> list[Array]:
        """The leading modes' right and left vectors, each in an orthonormal basis of their span."""
        if self._factors[0].shape[1] < modes:
            count = modes + modes // 2
            sides = self.basis.right[:, :count], self.basis.left[:count].T
            roots = (np.ascontiguousarray(np.linalg.qr(_reals(side), mode="r")) for side in sides)
            self._factors = [root.view(complex) for root in roots]
        return [factor[: 2 * modes, :modes] for factor in self._factors]


def _reals(values: Array) -> Floats:
    """Each complex column as two real ones."""
    return np.ascontiguousarray(values).view(np.float64)


def _real_product(one: Array, other: Array) -> Floats:
    """Re(one·otherᵀ)."""
    return _reals(one) @ _reals(other.conj()).T
