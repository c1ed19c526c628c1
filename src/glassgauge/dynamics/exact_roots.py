"""Eigenvalues of a matrix exactly as stored, however much rounding would move them.

The weights are binary fractions, so their characteristic polynomial p can be had in integers. For
any distinct z_i, and w_i = p(z_i)/Π(z_i − z_j), its roots are the eigenvalues of diag(z) − w·1ᵀ.
That matrix is better conditioned the nearer the z_i are, so a few rounds settle them, and its
Gerschgorin discs hold the roots. Only p(z_i) needs long numbers.
"""

import math

import numpy as np

from glassgauge.core.rounding import ROUNDING
from glassgauge.core.typing import Array, Floats

# The polynomial costs size⁵·bits²: this allows 64 units of ordinary weights, in about two seconds.
_MOST_WORK = 64**5 * 90**2
_ROUNDS = 60
# Guesses lie on a grid this many bits below the largest, which keeps the integers short.
_GRID_BITS = 62


def exact_roots(matrix: Floats, guesses: Array) -> tuple[Array, Floats] | None:
    """The eigenvalues, and radii of discs that hold them. None if that would take too long."""
    entries, shift = as_integers(matrix)
    if len(matrix) ** 5 * max(int(np.abs(entries).max()).bit_length(), 90) ** 2 > _MOST_WORK:
        return None
    polynomial = _characteristic_polynomial(entries)
    while polynomial[-1] == 0:
        polynomial.pop()
    zeros = np.zeros(len(matrix) + 1 - len(polynomial))
    if len(polynomial) == 1:
        return zeros.astype(complex), zeros
    found = _polished(polynomial, shift, guesses[np.argsort(np.abs(guesses))][len(zeros) :])
    return found and (np.append(found[0], zeros), np.append(found[1], zeros))


def as_integers(values: Floats) -> tuple[Array, int]:
    """Python integers, and the shift for which the values are those over 2^shift.

    >>> as_integers(np.array([0.75, -2]))
    (array([3, -8], dtype=object), 2)
    """
    ratios = [value.as_integer_ratio() for value in values.ravel().tolist()]
    common = max(bottom for _, bottom in ratios)
    numbers = np.array([top * (common // bottom) for top, bottom in ratios], dtype=object)
    return numbers.reshape(values.shape), common.bit_length() - 1


def _characteristic_polynomial(matrix: Array) -> list[int]:
    """Its coefficients from the leading 1 down, by Berkowitz's method, which never divides."""
    polynomial = np.array([1], dtype=object)
    for size in range(len(matrix)):
        factor, column = [1, -matrix[size, size]], matrix[:size, size]
        for _ in range(size):
            factor.append(-(matrix[size, :size] @ column))
            column = matrix[:size, :size] @ column
        polynomial = np.convolve(np.array(factor, dtype=object), polynomial)[: size + 2]
    return list(polynomial)


@np.errstate(all="ignore")
def _polished(polynomial: list[int], shift: int, roots: Array) -> tuple[Array, Floats] | None:
    degree, rng = len(roots), np.random.default_rng(0)
    best: tuple[Array, Floats] | None = None
    for _ in range(_ROUNDS):
        bits = _GRID_BITS - math.frexp(np.abs(roots).max())[1]
        points = np.round(np.ldexp(roots.real, bits)) + 1j * np.round(np.ldexp(roots.imag, bits))
        while (twins := np.triu(points[:, None] == points, 1).any(axis=0)).any():
            points[twins] += 2**11 * (rng.integers(-degree, degree, (twins.sum(), 2)) @ [1, 1j])
        steps = _corrections(polynomial, shift - bits, points)
        if not np.isfinite(steps).all():
            break
        radii = 1.01 * degree * np.abs(steps)
        if best is None or np.ldexp(radii.max(), -bits) < best[1].max():
            best = points * 2.0**-bits, np.ldexp(radii, -bits)
        if radii.max() <= 8 * degree * ROUNDING * np.abs(points).max():
            break
        # Centring on the worst root lets a cluster around it be resolved at its own scale.
        centre = points[radii.argmax()]
        roots = (np.linalg.eigvals(np.diag(points - centre) - steps[:, None]) + centre) * 2.0**-bits
    return best


def _corrections(polynomial: list[int], shift: int, points: Array) -> Array:
    """p(z_i)/Π(z_i − z_j) at whole points z, for the roots of `polynomial` over 2^shift."""
    up, down = max(shift, 0), max(-shift, 0)
    x, y = (np.array([int(v) << up for v in part], object) for part in (points.real, points.imag))
    real, imag = 0 * x, 0 * x
    for power, coefficient in enumerate(polynomial):
        real, imag = real * x - imag * y + (coefficient << down * power), real * y + imag * x
    # Mantissas and exponents are kept apart, since each side alone can overflow.
    lengths = [max(a.bit_length(), b.bit_length()) for a, b in zip(real, imag, strict=True)]
    values = [complex(a / 2**n, b / 2**n) for a, b, n in zip(real, imag, lengths, strict=True)]
    gaps = points[:, None] - points + np.eye(len(points))
    exponents = np.frexp(np.abs(gaps))[1]
    left = np.array(lengths) - up * len(points) - exponents.sum(axis=1)
    steps: Array = np.array(values) / np.prod(gaps * 2.0**-exponents, axis=1) * 2.0**left
    return steps
