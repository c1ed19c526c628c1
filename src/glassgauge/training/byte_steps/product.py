"""Matrix products in float32, for a right side that is small enough to stay in the cache.

BLAS first copies both sides into a layout of its own, which for a few rows costs a third of its
time. Here a tile of the result stays in registers, and the left side is read where it lies.
`core.packed_product` does not serve: the weights change each step, and gradients use transposes.
"""

from collections.abc import Callable

import numpy as np
import scipy.linalg  # noqa: F401  numba uses its BLAS, and a thread limit reaches only what is loaded.

from glassgauge.core.jit import helper, kernel
from glassgauge.core.typing import Array
from glassgauge.training.lanes import vector
from glassgauge.training.lanes.vector import WIDTH, Rows

# A tile's sums take 16 of AVX-512's 32 registers, and 12 of AVX2's 16.
_TILE_ROWS, _TILE_VECTORS = (4, 4) if WIDTH == 16 else (6, 2)
# A lone row needs so many sums, or each multiply-add waits for the one before.
_LONE_VECTORS = 8
# So many rows of the right side, as wide as a tile, stay in the first-level cache.
_DEPTH = 128
_BAND = _DEPTH * _TILE_VECTORS
# Where they lie, those rows fight over a few sets of that cache. A copy pays beyond so many uses.
_MOST_UNCOPIED_ROWS = 64
# Beyond this, BLAS's copies pay for themselves, and so do its threads.
_MOST_COLUMNS = 256


def _tiles_of(rows: int, vectors: int) -> Callable[..., int]:
    size = rows * vectors

    @helper
    def tiles(
        left: Array, top: int, first: int, band: Rows, stride: int, out: Rows, across: int
    ) -> int:
        """Add the terms from `first` on to as many rows from `top` on as fill whole tiles.

        Returns the next row. A row of `band` is `stride` vectors long, and of `out`, `across`.
        """
        sums = vector.local_rows(size)
        while top + rows <= len(left):
            for i in range(rows):
                for j in range(vectors):
                    sums[i * vectors + j] = (
                        out[(top + i) * across + j] if first else vector.full(0.0)
                    )
            for k in range(min(_DEPTH, left.shape[1] - first)):
                for i in range(rows):
                    factor = left[np.uintp(top + i), np.uintp(first + k)]
                    for j in range(vectors):
                        at = i * vectors + j
                        sums[at] = vector.fma(band[k * stride + j], factor, sums[at])
            for i in range(rows):
                for j in range(vectors):
                    out[(top + i) * across + j] = sums[i * vectors + j]
            top += rows
        return top

    return tiles


_tall, _short, _flat = (_tiles_of(rows, _TILE_VECTORS) for rows in (_TILE_ROWS, 4, 1))
_lone = _tiles_of(1, _LONE_VECTORS)


@kernel
def product(left: Array, right: Array, out: Array) -> None:
    """out = left @ right. Only `left` may be a transpose."""
    (rows, depth), columns = left.shape, right.shape[1]
    if columns > _MOST_COLUMNS or columns % (_TILE_VECTORS * WIDTH):
        if rows == 1:  # A matrix product would first copy the whole matrix.
            np.dot(left.ravel(), right, out[0])
        else:
            np.dot(left, right, out)
        return
    across, copy = columns // WIDTH, vector.local_rows(_BAND)
    is_lone = rows == 1 and across % _LONE_VECTORS == 0
    for first in range(0, depth, _DEPTH):
        for column in range(0, across, _LONE_VECTORS if is_lone else _TILE_VECTORS):
            band, stride = vector.rows_of(right) + (first * across + column), across
            sums = vector.rows_of(out) + column
            if is_lone:
                _lone(left, 0, first, band, stride, sums, across)
                continue
            if rows > _MOST_UNCOPIED_ROWS:
                for k in range(min(_DEPTH, depth - first)):
                    for j in range(_TILE_VECTORS):
                        copy[k * _TILE_VECTORS + j] = band[k * across + j]
                band, stride = copy, _TILE_VECTORS
            top = _tall(left, 0, first, band, stride, sums, across)
            top = _short(left, top, first, band, stride, sums, across)
            _flat(left, top, first, band, stride, sums, across)
