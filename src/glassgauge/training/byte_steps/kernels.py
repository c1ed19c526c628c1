"""The passes and the optimisers of a byte model, in float32.

An input is a row of `W_in`, the transpose of W_x, so no one-hot vector is ever multiplied. The head
and the weights' gradients are each one matrix product for the whole window.
"""

from functools import partial
from typing import Any

import numpy as np
from numba.extending import register_jitable

from glassgauge.core.exponential import exp, tanh
from glassgauge.core.jit import helper, kernel
from glassgauge.core.typing import Array
from glassgauge.training.byte_steps.product import product
from glassgauge.training.lanes import vector
from glassgauge.training.lanes.adamw import BETA_1, BETA_2, EPSILON

_F = np.float32
_kernel = partial(kernel, fastmath={"contract"})


@helper
def _largest(values: Array) -> Any:
    """Compared as integers of the same order, since a loop over floats would not be vectorised."""
    bits = values.view(np.int32)
    most = np.int32(-(2**31))
    for index in range(len(bits)):
        most = max(most, _ordered(bits[index]))
    return np.int32(_ordered(most)).view(_F)


@helper
def _ordered(bits: Any) -> Any:
    """Reverses the order of the negative floats' bits. It is its own inverse."""
    return np.int32(bits ^ ((bits >> 31) & 0x7FFFFFFF))


# A sum is vectorised only if it may be reordered.
@register_jitable(fastmath={"reassoc"})  # type: ignore[untyped-decorator]
def _total(values: Array) -> Any:
    total = _F(0)
    for index in range(len(values)):
        total += values[index]
    return total


@helper
def _add(to: Array, values: Array) -> None:
    for index in range(len(to)):
        to[index] += values[index]


@_kernel
def run(
    W_h_transposed: Array,
    W_in: Array,
    b_h: Array,
    inputs: Array,  # (time, stream)
    drives: Array,  # (time, stream, unit), to be filled with what goes into tanh
    states: Array,  # (1 + time, stream, unit), to be filled from its first row
) -> None:
    for t in range(len(inputs)):
        product(states[t], W_h_transposed, drives[t])
        for stream in range(inputs.shape[1]):
            drive, given, state = drives[t, stream], W_in[inputs[t, stream]], states[t + 1, stream]
            for unit in range(len(drive)):
                drive[unit] += given[unit] + b_h[unit]
            for unit in range(len(drive)):
                state[unit] = tanh(drive[unit])


@_kernel
def predict(
    W_y_transposed: Array,
    b_y: Array,
    states: Array,  # (position, unit)
    targets: Array,  # (position,)
    weight: float,
    slopes: Array,  # (position, byte), to be filled with the gradient of weight·nats in the logits
    nats: Array,  # (position,), to be filled with the cost of each target
) -> None:
    product(states, W_y_transposed, slopes)
    for position in range(len(targets)):
        row, target = slopes[position], targets[position]
        _add(row, b_y)
        top = _largest(row)
        shortfall = top - row[target]
        for byte in range(len(row)):
            row[byte] = exp(row[byte] - top)
        total = _total(row)
        nats[position] = np.log(total) + shortfall
        scale = _F(weight) / total
        for byte in range(len(row)):
            row[byte] *= scale
        row[target] -= _F(weight)


@_kernel
def back_through_head(
    W_y: Array, states: Array, slopes: Array, d_states: Array, d_W_y: Array, d_b_y: Array
) -> None:
    product(slopes, W_y, d_states)
    product(slopes.T, states, d_W_y)
    d_b_y.fill(0)
    for position in range(len(slopes)):
        _add(d_b_y, slopes[position])


@_kernel
def back_through_time(
    W_h: Array,
    inputs: Array,
    states: Array,
    slopes: Array,  # (time, stream, unit): in the states from the head, and then in the drives
    d_W_h: Array,
    d_W_in: Array,
    d_b_h: Array,
) -> None:
    times, streams, units = slopes.shape
    from_later = np.zeros((streams, units), _F)
    d_W_in.fill(0)
    d_b_h.fill(0)
    for t in range(times - 1, -1, -1):
        for stream in range(streams):
            slope, state, later = slopes[t, stream], states[t + 1, stream], from_later[stream]
            for unit in range(units):
                slope[unit] = (slope[unit] + later[unit]) * (_F(1) - state[unit] * state[unit])
            _add(d_W_in[inputs[t, stream]], slope)
            _add(d_b_h, slope)
        product(slopes[t], W_h, from_later)
    rows = (times * streams, units)
    product(slopes.reshape(rows).T, states[:times].reshape(rows), d_W_h)


@_kernel
def transpose(matrix: Array, out: Array) -> None:
    """In bands, each of which reads whole cache lines."""
    for first in range(0, len(matrix), 16):
        for column in range(len(out)):
            for row in range(first, min(first + 16, len(matrix))):
                out[np.uintp(column), np.uintp(row)] = matrix[np.uintp(row), np.uintp(column)]


@_kernel
def norm(values: Array) -> float:
    return float(np.sqrt(np.dot(values, values)))


@_kernel
def sgd(weights: Array, gradients: Array, scale: float, decay: float, rate: float) -> None:
    for index in range(len(weights)):
        weights[index] -= _F(rate) * (_F(scale) * gradients[index] + _F(decay) * weights[index])


@_kernel
def adam(
    weights: Array,
    gradients: Array,
    means: Array,
    squares: Array,
    scale: float,
    decay: float,  # Adam's, which is added to the gradient
    shrink: float,  # AdamW's, which multiplies the weights
    rate: float,
    step: int,  # from 1
) -> None:
    # The moments of a byte that has become rare decay into denormals.
    mode: Any = vector.set_float_mode(vector.FLUSH_DENORMALS)
    step_size = _F(rate / (1 - BETA_1 ** float(step)))
    correction = _F(1 / np.sqrt(1 - BETA_2 ** float(step)))
    for index in range(len(weights)):
        gradient = _F(scale) * gradients[index] + _F(decay) * weights[index]
        mean = means[index] + _F(1 - BETA_1) * (gradient - means[index])
        square = _F(BETA_2) * squares[index] + _F(1 - BETA_2) * gradient * gradient
        means[index], squares[index] = mean, square
        spread = np.sqrt(square) * correction + _F(EPSILON)
        weights[index] = _F(shrink) * weights[index] - step_size * mean / spread
    vector.set_float_mode(mode)
