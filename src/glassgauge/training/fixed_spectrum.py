"""Two-unit networks trained with their trace τ and determinant δ held fixed.

    W_h = [[u, (u·(τ − u) − δ)/e^v], [e^v, τ − u]]

This is the thesis's map. It covers only matrices whose lower left entry is positive, which loses
no impulse response: flipping the sign of one unit changes that entry's sign and nothing else.
"""

from dataclasses import replace

import numpy as np

from glassgauge.core.jit import helper
from glassgauge.core.typing import Array, Floats
from glassgauge.training import delay_kernel
from glassgauge.training.delay import DelayNetworks
from glassgauge.training.lanes import vector
from glassgauge.training.lanes.family import Family, Gradient
from glassgauge.training.lanes.vector import Lanes, Rows


def fixed_spectrum_family(networks: DelayNetworks, planes: Floats) -> Family:
    """A model for each row (τ, δ) of `planes`, with weights u, v, W_x and W_y."""
    free = networks.family
    shared = np.broadcast_to(free.settings, (len(planes), len(free.settings)))
    return replace(
        free,
        make_gradient=make_gradient,
        settings=np.hstack([planes, shared]),
        initial_bounds=free.initial_bounds[2:],
    )


@np.errstate(all="ignore")
def free_weights(weights: Array, planes: Floats) -> Floats:
    """The same networks as the flat weights that `DelayNetworks` reads."""
    u, lower = weights[:, 0].astype(np.float64), np.exp(weights[:, 1].astype(np.float64))
    trace, determinant = planes.T
    upper = (u * (trace - u) - determinant) / lower
    return np.column_stack([u, lower, upper, trace - u, weights[:, 2:]])


def make_gradient(H: int, N: int, *flags: bool) -> Gradient:
    """The delay task's own pass, with the chain rule through the map around it."""
    free_gradient = delay_kernel.make_gradient(H, N, *flags)
    count = delay_kernel.weight_count(H, N, bias=flags[2])

    @helper
    def gradient(
        w: Rows,
        dw: Rows,
        stream: Rows,
        settings: Rows,
        scratch: Rows,
        sizes: tuple[int, int],
        batch: int,
    ) -> Lanes:
        free, d_free = vector.local_rows(count), vector.local_rows(count)
        u, lower, trace = w[0], vector.exp(w[1]), settings[0]
        upper = (u * (trace - u) - settings[1]) / lower
        free[0], free[1], free[2], free[3] = u, lower, upper, trace - u
        for index in range(4, count):
            free[index] = w[index - 2]
        loss = free_gradient(free, d_free, stream, settings + 2, scratch, sizes, batch)
        dw[0] = d_free[0] - d_free[3] + d_free[2] * (trace - 2.0 * u) / lower
        dw[1] = d_free[1] * lower - d_free[2] * upper
        for index in range(4, count):
            dw[index - 2] = d_free[index]
        return loss

    return gradient
