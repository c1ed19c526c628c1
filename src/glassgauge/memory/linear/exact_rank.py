"""Controllability of the weights exactly as stored, which are all binary fractions.

In a sparse network, rounding error leaks into states that no input reaches, and each Arnoldi step
amplifies it until it passes for a real coupling. No tolerance can tell the two apart.
"""

from collections import deque
from math import isqrt

import numpy as np

from glassgauge.core.typing import Array, Floats

# Small enough that a row of products sums exactly in float64, for up to 8,192 units.
_PRIMES = (1_048_573, 1_048_571)
# Long-integer products that `precise_basis` may take: about a minute's worth.
_MOST_PRODUCTS = 3e7


def connected_units(W_h: Floats, W_x: Floats) -> Array:
    """The units to which some path of non-zero weights leads from an input."""
    reached = frontier = (W_x != 0).sum(axis=1) > 0
    while frontier.any():
        frontier = (W_h[:, frontier] != 0).any(axis=1) & ~reached
        reached = reached | frontier
    return np.flatnonzero(reached)


def exact_rank(W_h: Floats, W_x: Floats) -> int:
    """The Krylov matrix's rank, modulo primes. A prime can only lose rank, and very rarely does."""
    first = _rank_modulo(W_h, W_x, _PRIMES[0])
    return first if first == len(W_h) else max(first, _rank_modulo(W_h, W_x, _PRIMES[1]))


def _rank_modulo(W_h: Floats, W_x: Floats, prime: int) -> int:
    matrix, waiting = _residues(W_h, prime), deque(_residues(W_x, prime).T)
    echelon, pivots = np.zeros_like(matrix), list[int]()
    while waiting and len(pivots) < len(matrix):
        rows, vector = echelon[: len(pivots)], waiting.popleft()
        vector = (vector - vector[pivots] @ rows) % prime
        if vector.any():
            pivot = int(vector.argmax())
            vector = vector * pow(int(vector[pivot]), -1, prime) % prime
            rows -= np.outer(rows[:, pivot], vector)
            rows -= prime * np.floor(rows / prime)  # Several times faster than %.
            echelon[len(pivots)] = vector
            pivots.append(pivot)
            waiting.append(matrix @ vector % prime)
    return len(pivots)


def _residues(values: Floats, prime: int) -> Floats:
    fractions, exponents = np.frexp(values)
    distinct, where = np.unique(exponents, return_inverse=True)
    powers = np.array([pow(2, int(exponent) - 53, prime) for exponent in distinct])
    mantissas = np.ldexp(fractions, 53).astype(np.int64) % prime
    residues: Floats = (mantissas * powers[where] % prime).astype(np.float64)
    return residues


def precise_basis(W_h: Floats, W_x: Floats, rank: int) -> Floats | None:
    """An orthonormal basis of the reachable states, by Arnoldi in long fixed-point numbers.

    None if that would take too long, or does not find `rank` directions.
    """
    if len(W_h) * rank**2 > _MOST_PRODUCTS:
        return None
    bits = 256 + 6 * rank

    def fixed(values: Floats) -> Array:
        scaled = np.ldexp(values, -np.frexp(np.abs(values).max())[1])
        ratios = map(float.as_integer_ratio, scaled.ravel().tolist())
        numbers = np.array([(top << bits) // bottom for top, bottom in ratios], dtype=object)
        return numbers.reshape(values.shape)

    matrix, links = fixed(W_h), [np.flatnonzero(row) for row in W_h]
    basis, waiting = list[Array](), deque(fixed(column) for column in W_x.T)
    while waiting:
        vector = waiting.popleft()
        for earlier in basis:
            vector = vector - ((earlier @ vector >> bits) * earlier >> bits)
        length = isqrt(vector @ vector)
        if length.bit_length() > bits - 128:
            if len(basis) == rank:
                return None
            basis.append((vector << bits) // length)
            image = [row[used] @ basis[-1][used] for row, used in zip(matrix, links, strict=True)]
            waiting.append(np.array([int(entry) >> bits for entry in image], dtype=object))
    return (np.array(basis) / (1 << bits)).astype(np.float64).T if len(basis) == rank else None
