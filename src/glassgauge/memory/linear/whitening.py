"""The basis of unit state covariance in long numbers, for networks too sensitive for float64."""

import numpy as np

from glassgauge.core.typing import Floats
from glassgauge.memory.linear.gramian import wide_gramian
from glassgauge.memory.linear.wide import Arithmetic, Wide, fading_squares, widely

# Each round shrinks the covariance's condition number by up to this factor.
_GAIN = 1e12


def whitened_form(W_h: Floats, W_x: Floats, kept_inputs: int) -> tuple[Floats, Floats] | None:
    """What `input_normal_form` gives, for a stable and controllable pair. None if too costly."""

    def compute(wide: Arithmetic) -> tuple[Floats, Floats]:
        # The rest of the sum must be small beside the covariance's least eigenvalue.
        squares = fading_squares(wide(W_h), bits=5 * wide.limbs)
        covariance = wide_gramian(squares, wide(W_x))
        basis = _whitening(covariance)
        left_out = 2 * (basis.size + squares[-1].size) + covariance.size
        wide.require(left_out < -60)
        # With T·G·Tᵀ = I, the inverse of T is G·Tᵀ.
        A = basis @ wide(W_h) @ covariance @ basis.T
        return A.floats(1), (basis @ wide(W_x[:, :kept_inputs])).floats(1)

    return widely(compute)


def _whitening(covariance: Wide) -> Wide:
    """T with T·G·Tᵀ = I to rounding. Each round mends as much of it as float64 can see."""
    wide = covariance.arithmetic
    basis, seen = wide(np.eye(covariance.shape[0])), covariance
    while True:
        # G may be larger than float64 holds.
        scale = wide(np.eye(seen.shape[0]) * 2.0 ** -np.clip(round(seen.size / 2), -400, 400))
        sizes, axes = np.linalg.eigh((scale @ seen @ scale).floats())
        wide.require(sizes[-1] > 0)
        step = axes.T / np.sqrt(np.maximum(sizes, sizes[-1] / _GAIN))[:, None]
        basis = (wide(step) @ scale @ basis).exactly()
        if sizes[0] > sizes[-1] / 2:
            return basis
        seen = basis @ covariance @ basis.T
