"""Infinite sums of matrix powers."""

import numpy as np

from glassgauge.core.progress import reached
from glassgauge.core.typing import Array
from glassgauge.memory.linear.wide import Wide


@np.errstate(all="ignore")
def gramian(matrix: Array, start: Array) -> Array:
    """Σ A^s·B·Bᴴ·(A^s)ᴴ over s ≥ 0, for a stable A or a stack. NaN where it does not converge.

    Each round doubles the number of terms. They are all positive semidefinite, so unlike a
    Lyapunov solver this can't return a negative variance for a matrix that is not stable.
    Squaring is unsafe for a matrix that is far from normal, so callers check it.
    """
    factor, power = start, matrix
    for done in range(64):
        reached("summing over all lags", done, 64)
        if np.abs(power).max() < 1e-18:
            total: Array = factor @ factor.conj().mT
            return total
        if factor.shape[-1] > factor.shape[-2]:
            factor = np.asarray(np.linalg.qr(factor.conj().mT, mode="r")).conj().mT
        factor = np.concatenate([factor, power @ factor], axis=-1)
        if not np.isfinite(factor).all():
            break
        power = power @ power
    return np.full(matrix.shape, np.nan)


def wide_gramian(squares: list[Wide], start: Wide) -> Wide:
    """The same sum, from the `fading_squares` of A."""
    total = start @ start.T
    for square in squares:
        total = total + square @ total @ square.T
    return total


def wide_sum(squares: list[Wide], start: Wide) -> Wide:
    """Σ A^s·B over s ≥ 0, from the `fading_squares` of A."""
    for square in squares:
        start = start + square @ start
    return start
