"""exp and tanh for kernels, as plain arithmetic. Calls to the C library would not be vectorised.

Each takes a float32 or a float64, and works to that precision.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba.extending import intrinsic, overload

from glassgauge.core.jit import helper

# Beside a float64 a float32 becomes one, so these serve both.
_ONE, _TWO = np.float32(1), np.float32(2)
# e⁻⁶⁰ adds nothing to a sum that holds 1, and its products stay clear of the slow denormals.
_REACH = np.float32(60)
# ln 2 in two parts. The first is short, so that its products with small integers are exact.
_LN2_HIGH, _LN2_LOW = 355 / 512, -2.1219444005469057e-4
_TAYLOR_DEGREE = {32: 7, 64: 13}


def _as_exponent(typing: Any, rounded: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.bitcast(values[0], ir.IntType(rounded.bitwidth))
        shifted = builder.shl(bits, bits.type(np.finfo(rounded.name).nmant))
        return builder.bitcast(shifted, values[0].type)

    return rounded(rounded), emit


_power_of_two: Any = intrinsic(_as_exponent)


def _split(x: Any) -> tuple[Any, Any]:
    """(p, q) with eˣ = p·(1 + q), where p is a power of two. A NaN stays one."""
    raise NotImplementedError("This runs only inside a kernel.")


def _split_for(x: Any) -> Any:
    real, layout = np.dtype(x.name).type, np.finfo(x.name)
    log2_e, high, low = real(1 / math.log(2)), real(_LN2_HIGH), real(_LN2_LOW)
    # Adding this rounds to an integer n, and leaves the exponent for 2ⁿ in the lowest bits.
    rounder = real(1.5 * 2**layout.nmant + layout.maxexp - 1)
    powers = range(_TAYLOR_DEGREE[x.bitwidth], 1, -1)
    first, *others = (real(1 / math.factorial(power)) for power in powers)
    terms = np.array(others)

    def split(x: Any) -> tuple[Any, Any]:
        x = -_REACH if x < -_REACH else x
        x = _REACH if x > _REACH else x
        rounded = x * log2_e + rounder
        twos = rounded - rounder
        rest, series = x - twos * high - twos * low, first
        for term in range(len(terms)):
            series = series * rest + terms[term]
        return _power_of_two(rounded), series * rest * rest + rest

    return split


overload(_split, jit_options={"error_model": "numpy", "forceinline": True}, strict=False)(
    _split_for
)


@helper
def exp(x: Any) -> Any:
    power, excess = _split(x)
    return power * excess + power


@helper
def tanh(x: Any) -> Any:
    """Through e²ˣ − 1, which keeps the digits of a small x."""
    power, excess = _split(x + x)
    less_one = power * excess + (power - _ONE)
    return less_one / (less_one + _TWO)


@helper
def sigmoid(x: Any) -> Any:
    return _ONE / (_ONE + exp(-x))
