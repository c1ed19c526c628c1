"""The exact loss of a ReLU read-out on inputs that are 0 or 1.

Their characteristic function never decays, so no series converges. Instead the 2^n cases are met
in the middle: each half's sums are listed, and one is searched for where the total crosses 0.
"""

import numpy as np

from glassgauge.core.typing import Floats

#: Each half then lists at most 2^18 sums.
MOST_FACTORS = 36


def enumerated_losses(response: Floats, offsets: Floats, target: int, density: float) -> Floats:
    """The loss at each step, for one output's response to each factor (lag × input)."""
    per_step = len(response) // len(offsets)
    losses = np.empty(len(offsets))
    for step, offset in enumerate(offsets):
        seen = response[: (step + 1) * per_step]
        has_target = target < len(seen)
        others = np.delete(seen, target) if has_target else seen
        left, right = (_sums(half, density) for half in np.array_split(others, 2))
        losses[step] = _squared_error(left, right, offset, wanted=0.0)
        if has_target:
            when_on = _squared_error(left, right, offset + seen[target], wanted=1.0)
            losses[step] += density * (when_on - losses[step])
    return losses


def _sums(coefficients: Floats, density: float) -> Floats:
    """Every subset's sum, falling, and its probability, as two rows."""
    sums, chances = np.zeros(1), np.ones(1)
    for coefficient in coefficients[coefficients != 0]:
        sums = np.concatenate([sums, sums + coefficient])
        chances = np.concatenate([chances * (1 - density), chances * density])
    falling: Floats = np.stack([sums, chances])[:, np.argsort(-sums, kind="stable")]
    return falling


def _squared_error(left: Floats, right: Floats, offset: float, wanted: float) -> float:
    """E[(ReLU(offset + left + right) − wanted)²]."""
    base = left[0] + offset
    positive = np.searchsorted(-right[0], base)
    mass, first, second = (
        np.append(0, np.cumsum(right[1] * right[0] ** power))[positive] for power in range(3)
    )
    gap = base - wanted
    given_left = gap**2 * mass + 2 * gap * first + second + wanted**2 * (1 - mass)
    return max(float(left[1] @ given_left), 0.0)
