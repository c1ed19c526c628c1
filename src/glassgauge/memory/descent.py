"""Local minimisation of a loss that is cheapest to evaluate at many points at once."""

import warnings
from collections.abc import Callable

import numpy as np

from glassgauge.core.typing import Floats

_STEP = 1e-6


def descend(
    losses: Callable[[Floats], Floats],
    start: Floats,
    slack: Callable[[Floats], Floats] | None = None,
) -> tuple[Floats, float]:
    """The minimum that `start` leads down to, and its loss, which should be of order 1.

    `losses` takes points (point, parameter). `slack`, if given, takes the same, and gives values
    (point, constraint) that must stay non-negative.
    """
    from scipy.optimize import minimize  # Here, since it is slow to load.

    steps = _STEP * np.vstack([np.eye(len(start)), -np.eye(len(start))])

    def slopes(function: Callable[[Floats], Floats], point: Floats) -> Floats:
        forward, backward = np.split(function(point + steps), 2)
        gradient: Floats = (forward - backward).T / (2 * _STEP)
        return gradient

    constraints = []
    if slack is not None:
        constraints = [
            {"type": "ineq", "fun": lambda x: slack(x[None])[0], "jac": lambda x: slopes(slack, x)}
        ]
    # Scaled down so that the first step, which is the bare gradient, stays in the start's basin.
    scale = 0.01 / max(float(np.abs(slopes(losses, start)).max()), 0.01)
    with warnings.catch_warnings(action="ignore"):
        fit = minimize(
            lambda x: scale * losses(x[None])[0],
            start,
            jac=lambda x: scale * slopes(losses, x),
            method="SLSQP",
            constraints=constraints,
            options={"ftol": 1e-10 * scale, "maxiter": 200},
        )
    return fit.x, float(fit.fun / scale)
