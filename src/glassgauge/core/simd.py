"""What the kernels' vector types share: their place in numba, in memory and in LLVM."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core.codegen import get_host_cpu_features
from numba.extending import models, register_model
from numpy.typing import DTypeLike

from glassgauge.core.typing import Array

CACHE_LINE = 64


class LlvmType(types.Type):  # type: ignore[misc]
    """A numba type whose values are bare values of an LLVM type. `register` each subclass."""

    def __init__(self, name: str, llvm: Any) -> None:
        self.llvm = llvm
        super().__init__(name)


class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, numba_type: LlvmType) -> None:
        super().__init__(manager, numba_type, numba_type.llvm)


def register(kind: type[LlvmType]) -> None:
    register_model(kind)(_Model)


def has_avx512() -> bool:
    """Of the CPU that numba compiles for. Its cache keeps the code for each such CPU apart."""
    features = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
    return "+avx512f" in features.split(",")


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """Zeros that start on a cache line, so that no vector in them straddles two.

    >>> aligned_zeros((3, 16), np.float32).ctypes.data % CACHE_LINE
    0
    """
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    raw = np.zeros(size + CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % CACHE_LINE
    return raw[start : start + size].view(dtype).reshape(shape)


def splat(builder: Any, scalar: Any, vector: Any) -> Any:
    """Emit the scalar, copied into every lane of that LLVM vector type."""
    index = ir.IntType(32)
    first = builder.insert_element(vector(ir.Undefined), scalar, index(0))
    return builder.shuffle_vector(first, first, ir.VectorType(index, vector.count)(None))
