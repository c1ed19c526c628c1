"""Infinite sums of matrix powers."""

import numpy as np

from glassgauge.core.typing import Array


@np.errstate(all="ignore")
def gramian(matrix: Array, start: Array) -> Array:
    """Σ A^s·B·Bᴴ·(A^s)ᴴ over s ≥ 0, for a stable A. NaN where the sum does not converge.

    Each round doubles the number of terms. They are all positive semidefinite, so unlike a
    Lyapunov solver this can't return a negative variance for a matrix that is not stable.
    """
    factor, power = start, matrix
    for _ in range(64):
        factor = np.hstack([factor, power @ factor])
        if not np.isfinite(factor).all():
            break
        if factor.shape[1] > len(factor):
            factor = np.asarray(np.linalg.qr(factor.conj().T, mode="r")).conj().T
        if np.abs(power).max() < 1e-18:
            total: Array = factor @ factor.conj().T
            return total
        power = power @ power
    return np.full(matrix.shape, np.nan)
