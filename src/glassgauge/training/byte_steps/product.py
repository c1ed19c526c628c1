"""Matrix products in float32, for a right side that is small enough to stay in the cache.

BLAS first copies both sides into a layout of its own, which at these sizes costs a third of its
time. Here a tile of the result stays in registers, and both sides are read where they lie.
`core.packed_product` does not serve: the weights change each step, and gradients use transposes.
"""

from collections.abc import Callable

import numpy as np
import scipy.linalg  # noqa: F401  numba uses its BLAS, and a thread limit reaches only what is loaded.

from glassgauge.core.jit import helper, kernel
from glassgauge.core.typing import Array
from glassgauge.training.lanes import vector
from glassgauge.training.lanes.vector import WIDTH, Rows

# A tile's sums fill half of the registers: 32 with AVX-512, and 16 with AVX2.
_TILE_ROWS, _TILE_VECTORS = 4, WIDTH // 4
# So many rows of the right side, as wide as a tile, stay in the first-level cache.
_DEPTH = 128
# Beyond this, BLAS's copies pay for themselves, and so do its threads.
_MOST_COLUMNS = 256


def _tile_of(rows: int) -> Callable[..., None]:
    size = rows * _TILE_VECTORS

    @helper
    def tile(left: Array, top: int, first: int, right: Rows, out: Rows, across: int) -> None:
        """Add the terms from `first` on. A row of `right` or `out` is `across` vectors long."""
        sums = vector.local_rows(size)
        for i in range(rows):
            for j in range(_TILE_VECTORS):
                at = (top + i) * across + j
                sums[i * _TILE_VECTORS + j] = out[at] if first else vector.full(0.0)
        for k in range(first, min(first + _DEPTH, left.shape[1])):
            for i in range(rows):
                factor = left[np.uintp(top + i), np.uintp(k)]
                for j in range(_TILE_VECTORS):
                    at = i * _TILE_VECTORS + j
                    sums[at] = vector.fma(right[k * across + j], factor, sums[at])
        for i in range(rows):
            for j in range(_TILE_VECTORS):
                out[(top + i) * across + j] = sums[i * _TILE_VECTORS + j]

    return tile


_whole_tile, _one_row = _tile_of(_TILE_ROWS), _tile_of(1)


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
    across, in_tiles = columns // WIDTH, rows - rows % _TILE_ROWS
    for first in range(0, depth, _DEPTH):
        for column in range(0, across, _TILE_VECTORS):
            band, sums = vector.rows_of(right) + column, vector.rows_of(out) + column
            for top in range(0, in_tiles, _TILE_ROWS):
                _whole_tile(left, top, first, band, sums, across)
            for top in range(in_tiles, rows):
                _one_row(left, top, first, band, sums, across)
