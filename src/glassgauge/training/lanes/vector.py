"""Vector values for numba kernels: one number for each of `WIDTH` models.

Left to vectorise loops over models, LLVM keeps every value in memory. With a vector type it keeps
them in registers, and splits each into whatever the CPU has: AVX-512, AVX2 or NEON.

Kernels reach these names through the module (`vector.fma`). Imported singly, they would enter a
closure's cache key, which would then differ in every process.
"""

import operator
import platform
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, type_callable

from glassgauge.core import simd
from glassgauge.core.typing import Array

#: A value that took two of AVX2's 16 registers would push the others out to memory.
WIDTH = 16 if simd.has_avx512() else 8

#: In a kernel: a float32, uint32 or truth value for each model. It supports Python's operators.
Lanes: TypeAlias = Any
#: In a kernel: a pointer to rows of `Lanes`. Index it, or add an int to move it. Unchecked.
Rows: TypeAlias = Any

_INT32 = ir.IntType(32)
_ELEMENTS = {"float": ir.FloatType(), "bits": _INT32, "mask": ir.IntType(1)}


class _LanesType(simd.LlvmType):
    def __init__(self, element: str) -> None:
        super().__init__(f"Lanes_{element}", ir.VectorType(_ELEMENTS[element], WIDTH))


class _RowsType(simd.LlvmType):
    def __init__(self, lanes: _LanesType) -> None:
        self.lanes = lanes
        super().__init__(f"Rows_{lanes.name}", lanes.llvm.as_pointer())


simd.register(_LanesType)
simd.register(_RowsType)
_FLOAT, _BITS, _MASK = _LanesType("float"), _LanesType("bits"), _LanesType("mask")


def aligned_zeros(shape: tuple[int, ...], dtype: type = np.float32) -> Array:
    """Zeros of shape (*shape, WIDTH), placed so that no vector straddles two cache lines."""
    return simd.aligned_zeros((*shape, WIDTH), dtype)


def _widened(context: Any, builder: Any, value: Any, given: Any, wanted: _LanesType) -> Any:
    """A vector as it is, or a scalar copied into every lane."""
    if isinstance(given, _LanesType):
        return value
    scalar = context.cast(
        builder, value, given, types.float32 if wanted == _FLOAT else types.uint32
    )
    return simd.splat(builder, scalar, wanted.llvm)


def _define_operator(
    functions: tuple[Any, ...], operand: _LanesType, result: _LanesType, emit: Callable[..., Any]
) -> None:
    """Give numba a binary operator on vectors. Either side may be a scalar."""

    def typer(left: Any, right: Any) -> Any:
        fits = all(side == operand or isinstance(side, types.Number) for side in (left, right))
        return result if fits and operand in (left, right) else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        sides = zip(values, signature.args, strict=True)
        return emit(builder, *(_widened(context, builder, *side, operand) for side in sides))

    for function in functions:
        type_callable(function)(lambda context: typer)
        for pair in ((operand, operand), (operand, types.Number), (types.Number, operand)):
            lower_builtin(function, *pair)(lower)


_define_operator((operator.add, operator.iadd), _FLOAT, _FLOAT, ir.IRBuilder.fadd)
_define_operator((operator.sub, operator.isub), _FLOAT, _FLOAT, ir.IRBuilder.fsub)
_define_operator((operator.mul, operator.imul), _FLOAT, _FLOAT, ir.IRBuilder.fmul)
_define_operator((operator.truediv,), _FLOAT, _FLOAT, ir.IRBuilder.fdiv)
_define_operator((operator.lt,), _FLOAT, _MASK, lambda b, x, y: b.fcmp_ordered("<", x, y))
_define_operator((operator.gt,), _FLOAT, _MASK, lambda b, x, y: b.fcmp_ordered(">", x, y))
_define_operator((operator.add,), _BITS, _BITS, ir.IRBuilder.add)
_define_operator((operator.xor, operator.ixor), _BITS, _BITS, ir.IRBuilder.xor)
_define_operator((operator.or_,), _BITS, _BITS, ir.IRBuilder.or_)
_define_operator((operator.lshift,), _BITS, _BITS, ir.IRBuilder.shl)
_define_operator((operator.rshift,), _BITS, _BITS, ir.IRBuilder.lshr)


def _define_rows() -> None:
    """Give numba `rows[i]`, `rows[i] = value` and `rows + i`."""

    def row(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        index = context.cast(builder, values[1], signature.args[1], types.intp)
        return builder.gep(values[0], [index], inbounds=True)

    def load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(row(context, builder, signature, values), align=4)

    def store(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        value = _widened(context, builder, values[2], signature.args[2], signature.args[0].lanes)
        builder.store(value, row(context, builder, signature, values), align=4)
        return context.get_dummy_value()

    def indexes(rows: Any, index: Any) -> bool:
        return isinstance(rows, _RowsType) and isinstance(index, types.Integer)

    type_callable(operator.add)(lambda _: lambda rows, i: rows if indexes(rows, i) else None)
    type_callable(operator.getitem)(
        lambda _: lambda rows, i: rows.lanes if indexes(rows, i) else None
    )
    type_callable(operator.setitem)(
        lambda _: lambda rows, i, value: types.none if indexes(rows, i) else None
    )
    lower_builtin(operator.add, _RowsType, types.Integer)(row)
    lower_builtin(operator.getitem, _RowsType, types.Integer)(load)
    lower_builtin(operator.setitem, _RowsType, types.Integer, types.Any)(store)


_define_rows()


def _rows_of(typing: Any, array: Any) -> Any:
    """`Rows` over a C-contiguous float32 or uint32 array whose rows are whole vectors."""
    rows = _RowsType({types.float32: _FLOAT, types.uint32: _BITS}[array.dtype])

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[0]).data
        return builder.bitcast(data, rows.llvm)

    return rows(array), emit


def _local_rows(typing: Any, count: Any) -> Any:
    """A constant number of uninitialised `Rows` on the stack. A few end up in registers."""
    if not isinstance(count, types.IntegerLiteral):
        return None
    rows = _RowsType(_FLOAT)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        with builder.goto_entry_block():
            return builder.alloca(_FLOAT.llvm, size=count.literal_value)

    return rows(count), emit


def _on_floats(emit: Callable[..., Any], *argument_types: Any) -> Any:
    """The signature and code of a function from floats, vectors or scalars, to a vector."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        arguments = zip(values, signature.args, strict=True)
        return emit(builder, *(_widened(context, builder, *each, _FLOAT) for each in arguments))

    return _FLOAT(*argument_types), lower


def _llvm(name: str) -> Callable[..., Any]:
    def emit(builder: Any, *values: Any) -> Any:
        shape = ir.FunctionType(_FLOAT.llvm, [_FLOAT.llvm] * len(values))
        function = cgutils.get_or_insert_function(builder.module, shape, f"llvm.{name}.v{WIDTH}f32")
        return builder.call(function, values)

    return emit


def _relu(builder: Any, value: Any) -> Any:
    zero = _FLOAT.llvm(None)
    return builder.select(builder.fcmp_ordered("<", value, zero), zero, value)


def _set_float_mode(typing: Any, mode: Any) -> Any:
    """Set x86's floating-point control word and return the old one. Elsewhere, do nothing."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        wanted = context.cast(builder, values[0], mode, types.uint32)
        if platform.machine().lower() not in ("x86_64", "amd64"):
            return wanted
        old, new = cgutils.alloca_once(builder, _INT32), cgutils.alloca_once_value(builder, wanted)
        shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t])
        for name, word in (("stmxcsr", old), ("ldmxcsr", new)):
            function = cgutils.get_or_insert_function(builder.module, shape, f"llvm.x86.sse.{name}")
            builder.call(function, [builder.bitcast(word, cgutils.voidptr_t)])
        return builder.load(old)

    return types.uint32(mode), emit


#: The default control word, plus "flush denormals to zero". A dead run's Adam moments decay into
#: denormals, which slow all the lanes beside it on x86. Arm handles them at full speed.
FLUSH_DENORMALS = 0x9FC0

rows_of = intrinsic(_rows_of)
local_rows = intrinsic(prefer_literal=True)(_local_rows)
set_float_mode = intrinsic(_set_float_mode)
#: full(x): x in every lane.
full = intrinsic(lambda typing, x: _on_floats(lambda builder, value: value, x))
#: fma(a, b, c): a·b + c, fused where the CPU can.
fma = intrinsic(lambda typing, a, b, c: _on_floats(_llvm("fmuladd"), a, b, c))
sqrt = intrinsic(lambda typing, x: _on_floats(_llvm("sqrt"), x))
exp = intrinsic(lambda typing, x: _on_floats(_llvm("exp"), x))
#: where(mask, a, b): a in the lanes where the mask is true, and b in the rest.
where = intrinsic(lambda typing, mask, a, b: _on_floats(ir.IRBuilder.select, mask, a, b))
#: relu(x) keeps a NaN, so that a run that has diverged can't pass for a dead one.
relu = intrinsic(lambda typing, x: _on_floats(_relu, x))
#: to_float(bits): for values below 2³¹.
to_float = intrinsic(lambda typing, x: _on_floats(lambda b, bits: b.sitofp(bits, _FLOAT.llvm), x))
