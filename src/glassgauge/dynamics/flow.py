"""The flow in a plane, for a network whose motion two numbers determine."""

from typing import NamedTuple

import numpy as np

from glassgauge.core.typing import Floats
from glassgauge.models import RecurrentStack, Rnn
from glassgauge.models.cells import APPLIED_BEFORE
from glassgauge.sources.dynamics import Dynamics

GRID = 25
_NEGLIGIBLE = 1e-6  # Weights that were multiplied out in float32 have so much of a third rank.


class Plane(NamedTuple):
    axes: Floats  # (2, state), orthonormal
    #: For a state that is a current, the layer's W_x and b, which lift the plane off the origin.
    drive: tuple[Floats, Floats] | None = None


def plane_of(dynamics: Dynamics, network: Rnn | RecurrentStack | None) -> Plane | None:
    """That of two units, or of one layer whose recurrent weights have a rank of at most 2.

    A rate h matters only through W_h·h. A current is drawn to the span of W_h, plus the drive.
    """
    if dynamics.state_size == 2:
        return Plane(np.eye(2))
    if network is None or dynamics.state_size < 2:
        return None
    layer, *above = RecurrentStack.of(network).layers
    leak = getattr(layer, "leak", None)
    if above or layer.gates > 1 or (leak is not None and np.ptp(leak)):
        return None
    left, sizes, right = np.linalg.svd(layer.W_h)
    if not sizes[0] or sizes[2] > _NEGLIGIBLE * sizes[0]:
        return None
    if getattr(layer, "activation", None) in APPLIED_BEFORE:
        return Plane(left[:, :2].T, (layer.W_x, layer.b))
    return Plane(right[:2])


def grid_around(points: Floats) -> Floats:
    """Positions (row, column, 2) over the points (some, 2), with a margin."""
    low, high = points.min(axis=0), points.max(axis=0)
    margin = 0.15 * np.maximum(high - low, 0.3 * (high - low).max() or 1.0)
    across, up = np.linspace(low - margin, high + margin, GRID).T
    return np.stack(np.meshgrid(across, up), axis=-1)


@np.errstate(all="ignore")
def flow(dynamics: Dynamics, plane: Plane, held: Floats, grid: Floats) -> Floats:
    """How far each position of the grid moves in a step."""
    states = grid.reshape(-1, 2) @ plane.axes
    if plane.drive:
        drive = plane.drive[0] @ held + plane.drive[1]
        states += drive - plane.axes.T @ (plane.axes @ drive)
    return np.asarray((dynamics.step(states, held) - states) @ plane.axes.T).reshape(grid.shape)
