"""The 2-norm of a matrix."""

import numpy as np

from glassgauge.core.typing import Floats


def largest_singular_values(matrices: Floats) -> Floats:
    """For finite matrices (..., row, column), at a third of the cost of an SVD."""
    exponents = np.frexp(np.abs(matrices).max(axis=(-2, -1), keepdims=True))[1]
    scaled = np.ldexp(matrices, -exponents)
    largest = np.sqrt(np.linalg.eigvalsh(scaled.mT @ scaled)[..., -1])
    return np.asarray(np.ldexp(largest, exponents[..., 0, 0]))
