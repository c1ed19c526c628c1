"""Controllability of the weights exactly as stored, which are all binary fractions.

In a sparse network, rounding error leaks into states that no input reaches, and each Arnoldi step
amplifies it until it passes for a real coupling. No tolerance can tell the two apart.
"""

import math
from collections import deque
from functools import partial

import numpy as np

from glassgauge.core.progress import reached
from glassgauge.core.typing import Array, Floats
from glassgauge.memory.linear.wide import Arithmetic, Wide, widely

# Small enough that a row of products sums exactly in float64, for up to 8,192 units.
_PRIMES = (1_048_573, 1_048_571)
_ROWS_AT_A_TIME = 32
# Multiply-adds that `precise_basis` may take: about a minute's worth.
_MOST_PRODUCTS = 3e11
_FEWEST_LIMBS = 14
# A vector this short is no new direction, and one within this angle of square is square enough.
_ABSENT, _SKEW = 2.0**-128, 1e-9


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
    """New rows are kept reduced among themselves, and reduce the older ones a block at a time."""
    matrix, waiting = _residues(W_h, prime), deque(_residues(W_x, prime).T)
    echelon, pivots, settled = np.zeros_like(matrix), list[int](), 0

    def reduce(rows: Floats, by: slice) -> None:
        rows -= rows[:, pivots[by]] @ echelon[by]
        rows -= prime * np.floor(rows / prime)  # Several times faster than %.

    while waiting and (count := len(pivots)) < len(matrix):
        vector, recent = waiting.popleft()[None], slice(settled, count)
        reduce(vector, slice(settled))
        reduce(vector, recent)
        if not (vector := vector[0] % prime).any():
            continue
        pivots.append(int(vector.argmax()))
        echelon[count] = vector * pow(int(vector.max()), -1, prime) % prime
        reduce(echelon[recent], slice(count, count + 1))
        waiting.append(matrix @ echelon[count] % prime)
        if len(pivots) - settled == _ROWS_AT_A_TIME:
            reduce(echelon[:settled], slice(settled, len(pivots)))
            settled = len(pivots)
            reached("finding the exact rank", settled, len(matrix))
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

    None if that would take too long, or does not find `rank` directions. Numbers that are too
    short show themselves, since what leaks out of the subspace passes for one direction more.
    """
    return widely(partial(_arnoldi, W_h, W_x, rank), _MOST_PRODUCTS)


def _arnoldi(W_h: Floats, W_x: Floats, rank: int, wide: Arithmetic) -> Floats | None:
    """Only the vectors need be long. Any multiples of the earlier ones keep them in the subspace.

    So the multiples come from float64, and are taken off again until no more cancels.
    """
    wide.require(wide.limbs >= _FEWEST_LIMBS)
    wide.foresee(rank, len(W_h), len(W_h))

    def scaled(values: Floats) -> Wide:
        return wide(np.ldexp(values, -np.frexp(np.abs(values).max())[1]))

    matrix, waiting = scaled(W_h.T), deque(scaled(column[None]) for column in W_x.T)
    limbs, rounded = np.zeros((wide.limbs, rank, len(W_h))), np.zeros((rank, len(W_h)))
    found = 0
    while waiting:
        vector, earlier = waiting.popleft(), Wide(limbs[:, :found], 0, -math.inf, wide)
        while (length := np.linalg.norm(values := vector.exactly().floats())) > _ABSENT:
            along = values @ rounded[:found].T
            if np.linalg.norm(along) < _SKEW * length:
                break
            vector = vector + wide(-along).shortened(3) @ earlier
        else:
            continue
        wide.require(found < rank)
        reached("finding the reachable states", found, rank)
        vector = (wide(np.array([[1 / length]])) @ vector).exactly()
        own = vector.limbs[: wide.limbs + vector.top, 0]
        limbs[-vector.top :, found][: len(own)] = own
        rounded[found], found = vector.floats(), found + 1
        waiting.append(vector @ matrix)
    if found < rank:
        return None
    # Cholesky's factor is so near I that this loses nothing, as a QR might of the small entries.
    return np.linalg.solve(np.linalg.cholesky(rounded @ rounded.T), rounded).T
