"""The step-by-step part of an Elman layer, compiled, because texts run to millions of steps."""

import math

import numpy as np

from glassgauge.core.jit import kernel
from glassgauge.core.typing import Array, Floats


@kernel
def run_layer(
    drive: Floats,
    W_h_transposed: Floats,
    resets: Array,
    carried: Floats,
    activation: tuple[bool, bool, bool],
    states: Floats,
) -> None:
    """Fill `states`, and turn `drive` (time, hidden) from W_x x + b into the pre-activations.

    `carried` is what W_h reads. It comes from the previous stretch and is left for the next.
    """
    tanh, relu, relu_pre = activation
    hidden = len(carried)
    total = np.empty(hidden)
    for t in range(len(drive)):
        for unit in range(hidden):
            total[unit] = drive[t, unit]
        if not resets[t]:
            for source in range(hidden):
                value = carried[source]
                for unit in range(hidden):
                    total[unit] += W_h_transposed[source, unit] * value
        for unit in range(hidden):
            z = drive[t, unit] = total[unit]
            rectified = 0.0 if z < 0 else z
            states[t, unit] = math.tanh(z) if tanh else rectified if relu else z
            carried[unit] = rectified if relu_pre else states[t, unit]
