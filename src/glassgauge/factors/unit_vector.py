"""A value for numba kernels that holds one float64 for each of `WIDTH` units.

LLVM unrolls a short loop over units into scalar code. With a vector type it uses whatever the CPU
has: AVX-512, AVX2 or NEON. Blocks add, subtract and multiply, with each other or with a float.
"""

import operator
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload
from numpy.typing import DTypeLike

from glassgauge.core import simd
from glassgauge.core.typing import Array

WIDTH = 32
Block: TypeAlias = Any

_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)


class _BlockType(simd.LlvmType):
    def __init__(self) -> None:
        super().__init__(f"UnitBlock{WIDTH}", _VECTOR)


simd.register(_BlockType)
_BLOCK = _BlockType()


def zeros(rows: int, dtype: DTypeLike = np.float64) -> Array:
    return simd.aligned_zeros((rows, WIDTH), dtype)


def _address(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    """A pointer to the vector at (array of blocks, row) or (any array, row, column). Unchecked."""
    array = context.make_array(kinds[0])(context, builder, values[0])
    index = [
        context.cast(builder, value, kind, types.intp)
        for value, kind in zip(values[1:], kinds[1:], strict=True)
    ]
    vector = ir.VectorType(context.get_data_type(kinds[0].dtype), WIDTH)
    if len(index) == 1:
        return builder.gep(builder.bitcast(array.data, vector.as_pointer()), index)
    item = cgutils.get_item_pointer(context, builder, kinds[0], array, index)
    return builder.bitcast(item, vector.as_pointer())


def _spread(builder: Any, value: Any) -> Any:
    return value if value.type == _VECTOR else simd.splat(builder, value, _VECTOR)


def _load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    loaded = builder.load(_address(context, builder, signature.args, values), align=1)
    return loaded if loaded.type == _VECTOR else builder.fpext(loaded, _VECTOR)


def _type_load(_: Any, array: Any, row: Any) -> Any:
    return _BLOCK(array, row), _load


def _type_load_at(_: Any, array: Any, row: Any, column: Any) -> Any:
    return _BLOCK(array, row, column), _load


def _type_store(_: Any, array: Any, row: Any, value: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, signature.args[:2], values[:2])
        vector = _spread(builder, values[2])
        if signature.args[0].dtype == types.float32:
            vector = builder.fptrunc(vector, ir.VectorType(ir.FloatType(), WIDTH))
        builder.store(vector, address, align=1)
        return context.get_dummy_value()

    return types.none(array, row, value), build


def _prefetch(context: Any, builder: Any, signature: Any, values: Any, items: int = WIDTH) -> Any:
    byte, flag = ir.IntType(8).as_pointer(), ir.IntType(32)
    start = builder.bitcast(_address(context, builder, signature.args, values), byte)
    kind = ir.FunctionType(ir.VoidType(), [byte, flag, flag, flag])
    hint = builder.module.declare_intrinsic("llvm.prefetch", [byte], kind)
    for line in range(0, items * signature.args[0].dtype.bitwidth // 8, simd.CACHE_LINE):
        builder.call(hint, [builder.gep(start, [flag(line)]), flag(0), flag(3), flag(1)])
    return context.get_dummy_value()


def _type_prefetch(_: Any, array: Any, row: Any) -> Any:
    return types.none(array, row), _prefetch


def _type_prefetch_at(_: Any, array: Any, row: Any, column: Any) -> Any:
    return types.none(array, row, column), _prefetch


def _type_prefetch_item(_: Any, array: Any, row: Any, column: Any) -> Any:
    return types.none(array, row, column), partial(_prefetch, items=1)


#: load(array, row), load_at(array, row, column) and store(array, row, value), for float32 or 64.
load: Any = intrinsic(_type_load)
load_at: Any = intrinsic(_type_load_at)
store: Any = intrinsic(_type_store)
#: Hints that the same load will come soon. They can't fault.
prefetch: Any = intrinsic(_type_prefetch)
prefetch_at: Any = intrinsic(_type_prefetch_at)
prefetch_item: Any = intrinsic(_type_prefetch_item)


def _define(operation: Any, instruction: str) -> None:
    def typed(_: Any, left: Any, right: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            operands = (_spread(builder, value) for value in values)
            return getattr(builder, instruction)(*operands, flags=("contract",))

        return _BLOCK(*(k if k == _BLOCK else types.float64 for k in (left, right))), build

    apply = intrinsic(typed)

    def choose(left: Any, right: Any) -> Any:
        def implementation(left: Any, right: Any) -> Any:
            return apply(left, right)

        return implementation if _BLOCK in (left, right) else None

    overload(operation, jit_options={"forceinline": True})(choose)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
