"""Two features in one dimension: when does an antipodal pair beat dropping the lesser one?"""

from collections.abc import Sequence

import numpy as np

from glassgauge.core import Measure, Result
from glassgauge.core.checks import number_list
from glassgauge.core.typing import Floats
from glassgauge.memory.descent import descend
from glassgauge.memory.spatial.toy import autoencoder_losses
from glassgauge.models.toy import ToyTask

_HALVINGS = 11


def two_feature_boundary(importances: Sequence[float]) -> Result:
    """How rare two features must be for one unit to keep both, as an antipodal pair.

    Args:
        importances: The values to try of r, the second feature's weight in the loss. The first
            one's is 1.

    Returns:
        A result with the density below which the pair beats dropping a feature, for each r.
        `boundary_fixed` is 4r/(2 + 5r), for a pair with weights ±1 and no bias, with 1/r for r
        above 1. `boundary_free` lets the pair choose its weights and biases, on the exact loss.
        That pair must win by 0.001%, which matters only near r = 1, where its lead fades out
        smoothly towards density 1.

    Example:
        >>> from glassgauge import memory
        >>> memory.two_feature_boundary([0.4]).value("boundary_fixed")
        [0.4]
    """
    given = np.array(number_list("importances", importances, above=0))
    lesser = np.minimum(given, 1 / given).round(12)
    free = {ratio: _free_boundary(ratio) for ratio in set(lesser.tolist())}
    axis = ("importance",)
    measures = {
        "importances": Measure(given, "exact", dims=axis),
        "boundary_fixed": Measure(4 * lesser / (2 + 5 * lesser), "exact", dims=axis),
        "boundary_free": Measure([free[r] for r in lesser.tolist()], "exact", 2**-_HALVINGS, axis),
    }
    return Result("two-feature boundary", measures)


def _free_boundary(ratio: float) -> float:
    """Bisect upwards from the fixed pair's boundary, since a free pair can only do better."""
    low, high = 4 * ratio / (2 + 5 * ratio), 1.0
    pair = np.array([1.0, -1.0, 0.0, 0.0])
    for _ in range(_HALVINGS):
        density = (low + high) / 2
        found, share = _best_pair(pair, density, ratio)
        low, high, pair = (density, high, found) if share < 1 - 1e-5 else (low, density, pair)
    return (low + high) / 2


def _best_pair(start: Floats, density: float, ratio: float) -> tuple[Floats, float]:
    """Two weights and two biases, and their loss as a share of that of dropping a feature."""
    task = ToyTask(features=2, sparsity=1 - density, importance=(1.0, ratio))
    dropped = ratio * (density / 3 - density**2 / 4)  # The lesser feature's variance.

    def shares(points: Floats) -> Floats:
        return autoencoder_losses(points[:, None, :2], points[:, 2:], task)[0][:, None] / dropped

    found, (share,) = descend(shares, start)
    return found, share
