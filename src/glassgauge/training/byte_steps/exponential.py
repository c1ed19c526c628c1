"""exp and tanh in float32, as plain arithmetic. Calls to the C library would not be vectorised."""

import math
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from glassgauge.core.jit import helper

_F = np.float32
_LOG2_E = _F(1 / math.log(2))
# ln 2 in two parts. The first is short, so that its products with small integers are exact.
_LN2_HIGH, _LN2_LOW = _F(355 / 512), _F(math.log(2) - 355 / 512)
# Adding this rounds to an integer n, and leaves float32's exponent for 2ⁿ in the lowest bits.
_ROUNDER = _F(1.5 * 2**23 + 127)
_TAYLOR = tuple(_F(1 / math.factorial(power)) for power in range(7, 1, -1))
# e⁻⁶⁰ adds nothing to a sum that holds 1, and its products stay clear of the slow denormals.
_REACH = _F(60)


def _as_exponent(typing: Any, rounded: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.bitcast(values[0], context.get_value_type(types.int32))
        return builder.bitcast(builder.shl(bits, bits.type(23)), values[0].type)

    return types.float32(types.float32), emit


_power_of_two: Any = intrinsic(_as_exponent)


@helper
def _split(x: Any) -> tuple[Any, Any]:
    """(p, q) with eˣ = p·(1 + q), where p is a power of two. A NaN stays one."""
    x = -_REACH if x < -_REACH else x
    x = _REACH if x > _REACH else x
    rounded = x * _LOG2_E + _ROUNDER
    twos = rounded - _ROUNDER
    rest = x - twos * _LN2_HIGH - twos * _LN2_LOW
    a, b, c, d, e, f = _TAYLOR
    series = ((((a * rest + b) * rest + c) * rest + d) * rest + e) * rest + f
    return _power_of_two(rounded), series * rest * rest + rest


@helper
def exp(x: Any) -> Any:
    power, excess = _split(x)
    return power * excess + power


@helper
def tanh(x: Any) -> Any:
    """Through e²ˣ − 1, which keeps the digits of a small x."""
    power, excess = _split(x + x)
    less_one = power * excess + (power - _F(1))
    return less_one / (less_one + _F(2))
