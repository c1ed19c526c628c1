"""Cutting sequences into folds, and reading an error from the spread between them."""

from itertools import pairwise

import numpy as np

from glassgauge.core.typing import Array, Floats


def folds_of(depth: Array, count: int, *, gap: int, washout: int) -> list[Array]:
    """The places in each of so many blocks in time, without each sequence's first `washout`.

    Where a cut falls inside a sequence, the `gap` places after it are left out.

    >>> [fold.tolist() for fold in folds_of(np.arange(7), 2, gap=1, washout=1)]
    [[1, 2, 3], [5, 6]]
    """
    blocks = np.array_split(np.flatnonzero(depth >= washout), count)
    apart = [
        block[block - np.minimum(depth[block], gap) > before[-1]]
        for before, block in pairwise(blocks)
    ]
    return [blocks[0], *apart]


def mean_and_error(by_fold: Floats) -> tuple[Floats, Floats]:
    return by_fold.mean(axis=0), by_fold.std(axis=0, ddof=1) / np.sqrt(len(by_fold))


def shares_by_fold(parts: Floats, wholes: Floats) -> Floats:
    """Values whose mean is Σparts/Σwholes over the folds, and whose spread gives its error.

    A mean of each fold's own ratio would be swamped by any fold in which little happens.
    """
    whole = np.maximum(wholes.mean(axis=0), np.finfo(float).tiny)
    share = parts.mean(axis=0) / whole
    return np.asarray(share + (parts - share * wholes) / whole)
