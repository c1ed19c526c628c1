"""Two-unit linear networks by their four free numbers: trace, determinant, a_0 and a_1."""

import numpy as np

from glassgauge.core.typing import Floats
from glassgauge.memory.linear.eigenvalues import radii_and_angles
from glassgauge.models import DelayTask, Rnn


@np.errstate(all="ignore")
def two_unit_responses(parameters: Floats, length: int) -> Floats:
    """a_s (..., lag) for parameters (..., 4). By Cayley–Hamilton, a_s = τ·a_{s−1} − δ·a_{s−2}."""
    trace, determinant, *response = np.moveaxis(parameters, -1, 0)
    while len(response) < length:
        response.append(trace * response[-1] - determinant * response[-2])
    return np.stack(response[:length], axis=-1)


def radius_and_angle(parameters: Floats) -> tuple[Floats, Floats]:
    """ρ, and θ in degrees, for parameters that start with the trace and the determinant."""
    companions = np.zeros((*parameters.shape[:-1], 2, 2))
    companions[..., 0, 1] = 1
    companions[..., 1, 0], companions[..., 1, 1] = -parameters[..., 1], parameters[..., 0]
    return radii_and_angles(companions)


def two_unit_network(
    trace: float,
    determinant: float,
    a_0: float,
    a_1: float,
    *,
    readout: str = "linear",
    task: DelayTask | None = None,
) -> Rnn:
    """Build a network of two linear units from the four numbers that fix its outputs.

    Args:
        trace: The trace of W_h.
        determinant: The determinant of W_h.
        a_0: How strongly an input reaches the output at once.
        a_1: How strongly it reaches the output a step later.
        readout: The function on the output: `linear` or `relu`.
        task: A `DelayTask` for the network to record as its own.

    Returns:
        An `Rnn` with one input and one output. Where it spirals, W_h is a scaled rotation.

    Example:
        >>> import numpy as np
        >>> from glassgauge import memory
        >>> memory.two_unit_network(0, 0, 0, 1).outputs(np.array([[[3.0], [4.0]]])).ravel().tolist()
        [0.0, 3.0]
    """
    centre, gap = trace / 2, determinant - trace**2 / 4
    turn = float(np.sqrt(gap)) if gap > 1e-6 else 1.0
    W_h = [[centre, -gap / turn], [turn, centre]]
    return Rnn(W_h, [1, 0], [a_0, (a_1 - centre * a_0) / turn], readout=readout, task=task)
