"""The inner loops of the proof by pairs."""

from typing import Any

import numpy as np
from llvmlite.ir import FunctionType
from numba import float64
from numba.extending import intrinsic

from glassgauge.core.jit import helper, kernel
from glassgauge.core.typing import Array, Floats

# Sums may be reordered and fused, which the allowance for rounding covers. Nothing here is NaN.
_FAST_MATHS = {"reassoc", "contract", "nnan", "nsz"}
_TILE = 4


def _maxnum(context: Any, first: Any, second: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = arguments[0].type
        shape = FunctionType(kind, [kind, kind])
        function = builder.module.declare_intrinsic("llvm.maxnum", [kind], shape)
        return builder.call(function, arguments, fastmath=("nnan", "nsz"))

    return float64(float64, float64), generate


# LLVM vectorises a running maximum written with its own intrinsic, but not one written with `max`.
_larger = intrinsic(_maxnum)


@helper
def _weigh(hidden: Floats, weights: Floats, sums: Floats) -> None:
    """sums = hidden @ weights.T for 4 pairs and 3 rows, with all 12 totals held in registers."""
    a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = c0 = c1 = c2 = c3 = 0.0
    for i in range(hidden.shape[1]):
        h0, h1, h2, h3 = hidden[0, i], hidden[1, i], hidden[2, i], hidden[3, i]
        a, b, c = weights[0, i], weights[1, i], weights[2, i]
        a0, a1, a2, a3 = a0 + h0 * a, a1 + h1 * a, a2 + h2 * a, a3 + h3 * a
        b0, b1, b2, b3 = b0 + h0 * b, b1 + h1 * b, b2 + h2 * b, b3 + h3 * b
        c0, c1, c2, c3 = c0 + h0 * c, c1 + h1 * c, c2 + h2 * c, c3 + h3 * c
    sums[0, 0], sums[0, 1], sums[0, 2] = a0, b0, c0
    sums[1, 0], sums[1, 1], sums[1, 2] = a1, b1, c1
    sums[2, 0], sums[2, 1], sums[2, 2] = a2, b2, c2
    sums[3, 0], sums[3, 1], sums[3, 2] = a3, b3, c3


@helper
def _add_wave(logits: Floats, a: float, cos: Floats, b: float, sin: Floats) -> float:
    """Add a wave to the logits, and return the largest."""
    top = -np.inf
    for z in range(len(logits)):
        value = logits[z] + a * cos[z] + b * sin[z]
        logits[z] = value
        top = _larger(top, value)
    return top


def _margins(
    pairs: Array,
    A: Floats,
    B: Floats,
    neuron_terms: Floats,
    x_terms: Floats,
    y_terms: Floats,
    basis: Floats,
    margins: Floats,
) -> None:
    """Set margins[j, K − 1] to a lower bound on the margin of pairs[j] from K frequencies.

    `neuron_terms` is (frequency, 3, neuron), and the two for the skip tables are (token,
    frequency, 3). The three are a row's cosine and sine coefficients, and the range of what is
    left of it after that many frequencies. `basis` is (frequency, 2, p).
    """
    p, count = len(A), len(basis)
    hidden, sums = np.zeros((_TILE, A.shape[1])), np.empty((count, _TILE, 3))
    logits = np.empty(p)
    for start in range(0, len(pairs), _TILE):
        tile = pairs[start : start + _TILE]
        for j in range(len(tile)):
            first, second, row = A[tile[j] // p], B[tile[j] % p], hidden[j]
            for i in range(len(row)):
                total = first[i] + second[i]
                row[i] = total if total > 0 else 0.0
        for k in range(count):
            _weigh(hidden, neuron_terms[k], sums[k])
        for j in range(len(tile)):
            x, y = tile[j] // p, tile[j] % p
            answer, right = (x + y) % p, 0.0
            logits[:] = 0.0
            logits[answer] = -np.inf
            for k in range(count):
                a = sums[k, j, 0] + x_terms[x, k, 0] + y_terms[y, k, 0]
                b = sums[k, j, 1] + x_terms[x, k, 1] + y_terms[y, k, 1]
                residual = sums[k, j, 2] + x_terms[x, k, 2] + y_terms[y, k, 2]
                right += a * basis[k, 0, answer] + b * basis[k, 1, answer]
                wrong = _add_wave(logits, a, basis[k, 0], b, basis[k, 1])
                margins[start + j, k] = right - wrong - residual


def _peel(table: Floats, basis: Floats, norms: Floats, first_range: int, terms: Floats) -> None:
    """Set terms[row, k] to the three numbers that `_margins` takes for that row and frequency.

    The ranges before `first_range` are not needed, and are set to 0.
    """
    left = np.empty(table.shape[1])
    for i in range(len(table)):
        for z in range(len(left)):
            left[z] = table[i, z]
        for k in range(len(basis)):
            cos, sin, a, b = basis[k, 0], basis[k, 1], 0.0, 0.0
            for z in range(len(left)):
                a, b = a + left[z] * cos[z], b + left[z] * sin[z]
            a, b = a / norms[k], b / norms[k]
            top = depth = 0.0
            if k < first_range:
                for z in range(len(left)):
                    left[z] = left[z] - a * cos[z] - b * sin[z]
            else:
                top, depth = _add_wave(left, -a, cos, -b, sin), -np.inf
                for z in range(len(left)):
                    depth = _larger(depth, -left[z])
            terms[i, k, 0], terms[i, k, 1], terms[i, k, 2] = a, b, top + depth


margins_kernel = kernel(_margins, fastmath=_FAST_MATHS)
peel_kernel = kernel(_peel, fastmath=_FAST_MATHS)
