"""Many products with one matrix, of float32 or float64, inside a kernel.

BLAS copies the matrix into panels at every call, which for a few dozen rows takes a third of the
time. A recurrent layer uses the same matrix at every step, so here it is packed once.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import DTypeLike

from glassgauge.core import simd
from glassgauge.core.jit import helper
from glassgauge.core.typing import Array

#: A tile of the result stays in registers: 24 of AVX-512's 32, or 12 of AVX2's 16.
VECTOR_BYTES, _VECTORS = (64, 4) if simd.has_avx512() else (32, 2)
_ROWS = 6


def packed(matrix: Array, dtype: DTypeLike) -> Array:
    """(panel, inner, column) for a matrix (inner, columns), with zeros past its last column."""
    (inner, columns), width = matrix.shape, _VECTORS * VECTOR_BYTES // np.dtype(dtype).itemsize
    panels = simd.aligned_zeros((-(-columns // width), inner, width), dtype)
    for panel, start in zip(panels, range(0, columns, width), strict=True):
        panel[:, : columns - start] = matrix[:, start : start + width]
    return panels


def _tile_of(rows: int) -> Any:
    """Gives `tile(left, panel, out, row, column, ahead)`, for so many rows of one panel.

    It asks for a cache line at each step from `ahead` numbers past the panel's start, so that the
    next panel is on its way while this one is used.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        left, panel, out = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args[:3], values[:3], strict=True)
        )
        row, column, ahead = values[3:]
        real, index, flag = signature.args[0].dtype, row.type, ir.IntType(32)
        lanes, in_a_line = (8 * size // real.bitwidth for size in (VECTOR_BYTES, simd.CACHE_LINE))
        vector = ir.VectorType(context.get_value_type(real), lanes)
        name = f"llvm.fmuladd.v{lanes}f{real.bitwidth}"
        fused = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(vector, [vector] * 3), name
        )
        hint = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, flag, flag, flag])
        prefetch = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], hint)

        def at(array: Any, line: Any, offset: Any) -> Any:
            length = builder.extract_value(array.shape, 1)
            return builder.gep(array.data, [builder.add(builder.mul(line, length), offset)])

        def vector_at(start: Any, number: int) -> Any:
            return builder.gep(builder.bitcast(start, vector.as_pointer()), [index(number)])

        lines = [builder.add(row, index(number)) for number in range(rows)]
        sums = [
            [cgutils.alloca_once_value(builder, vector(None)) for _ in range(_VECTORS)]
            for _ in lines
        ]
        with cgutils.for_range(builder, builder.extract_value(panel.shape, 0)) as loop:
            start = at(panel, loop.index, index(0))
            weights = [builder.load(vector_at(start, n), align=4) for n in range(_VECTORS)]
            line_ahead = builder.add(ahead, builder.mul(loop.index, index(in_a_line)))
            coming = builder.bitcast(builder.gep(panel.data, [line_ahead]), cgutils.voidptr_t)
            builder.call(prefetch, [coming, flag(0), flag(2), flag(1)])
            for line, own in zip(lines, sums, strict=True):
                factor = simd.splat(builder, builder.load(at(left, line, loop.index)), vector)
                for weight, total in zip(weights, own, strict=True):
                    builder.store(builder.call(fused, [factor, weight, builder.load(total)]), total)
        for line, own in zip(lines, sums, strict=True):
            for number, total in enumerate(own):
                builder.store(
                    builder.load(total), vector_at(at(out, line, column), number), align=4
                )
        return context.get_dummy_value()

    def tile(_: Any, left: Any, panel: Any, out: Any, row: Any, column: Any, ahead: Any) -> Any:
        return types.none(left, panel, out, types.intp, types.intp, types.intp), emit

    return intrinsic(tile)


_whole_tile, _two_rows, _one_row = _tile_of(_ROWS), _tile_of(2), _tile_of(1)


@helper
def multiply(left: Array, panels: Array, out: Array) -> None:
    """out = left[:, :inner]·matrix. Both are C-ordered, and `out` is as wide as all the panels."""
    whole = len(left) // _ROWS * _ROWS
    lines = panels.shape[1] * simd.CACHE_LINE // panels.itemsize
    for number in range(len(panels)):
        panel, column = panels[number], number * panels.shape[2]
        for row in range(0, whole, _ROWS):
            ahead = panel.size + min(row // _ROWS * lines, panel.size - lines)
            _whole_tile(left, panel, out, row, column, ahead)
        for row in range(whole, len(left) - 1, 2):
            _two_rows(left, panel, out, row, column, 0)
        if len(left) % 2:
            _one_row(left, panel, out, len(left) - 1, column, 0)
