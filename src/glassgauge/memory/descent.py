"""Local minimisation of a loss that is cheapest to evaluate at many points at once."""

import warnings
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from glassgauge.core.progress import still_working
from glassgauge.core.typing import Floats

_STEP = 1e-6


def descend(evaluate: Callable[[Floats], Floats], start: Floats) -> tuple[Floats, Floats]:
    """The minimum that `start` leads down to, and the values there.

    `evaluate` takes points (point, parameter) and gives values (point, value). The first value is
    the loss, which should be of order 1. Any others are constraints that must stay non-negative.
    """
    from scipy.optimize import minimize  # Here, since it is slow to load.

    steps = _STEP * np.vstack([np.zeros(len(start)), np.eye(len(start)), -np.eye(len(start))])

    @lru_cache(maxsize=1)
    def values_and_slopes(*point: float) -> tuple[Floats, Floats]:
        still_working()
        values = evaluate(np.array(point) + steps)
        forward, backward = values[1 : len(start) + 1], values[len(start) + 1 :]
        return values[0], (forward - backward).T / (2 * _STEP)

    values, slopes = values_and_slopes(*start)
    limits = {
        "type": "ineq",
        "fun": lambda x: values_and_slopes(*x)[0][1:],
        "jac": lambda x: values_and_slopes(*x)[1][1:],
    }
    # Scaled down so that the first step, which is the bare gradient, stays in the start's basin.
    scale = 0.01 / max(float(np.abs(slopes[0]).max()), 0.01)
    with warnings.catch_warnings(action="ignore"):
        fit = minimize(
            lambda x: scale * values_and_slopes(*x)[0][0],
            start,
            jac=lambda x: scale * values_and_slopes(*x)[1][0],
            method="SLSQP",
            constraints=[limits] if len(values) > 1 else [],
            options={"ftol": 1e-10 * scale, "maxiter": 200},
        )
    return fit.x, values_and_slopes(*fit.x)[0]
