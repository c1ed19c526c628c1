"""The ONNX operators that exporters put around a recurrent node, on NumPy arrays."""

from collections.abc import Callable
from typing import Any

import numpy as np

from glassgauge.core.typing import Array
from glassgauge.io.formats.sizes import Budget

#: By ONNX's number for each.
FLOAT_TYPES = {1: np.float32, 11: np.float64}
INTEGER_TYPES = {6: np.int32, 7: np.int64}
#: These keep every number, once.
RESHAPING = ("Identity", "Dropout", "Transpose", "Reshape", "Flatten", "Squeeze", "Unsqueeze")
#: These choose among numbers, and change none.
SELECTING = ("Gather", "Slice", "Split", "Concat")


class Operators:
    """Each method takes a node's inputs and attributes. Older opsets have some inputs as those."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget

    def find(self, op: str) -> Callable[..., Any] | None:
        known = (*RESHAPING, *SELECTING, "Constant", "ConstantOfShape", "Expand", "Tile", "Cast")
        if op in known:
            method: Callable[..., Any] = getattr(self, op.lower())
            return method
        arithmetic = {"Add": np.add, "Sub": np.subtract, "Mul": np.multiply}.get(op)
        return arithmetic and (lambda a, b: arithmetic(*self._broadcast(a, b)))

    def identity(self, data: Array) -> Array:
        return data

    def dropout(self, data: Array, ratio: Any = None, training: Any = None, **_: Any) -> Array:
        if training is not None and np.any(training):
            raise ValueError("it is in training mode")
        return data

    def transpose(self, data: Array, perm: Any = None) -> Array:
        return data.transpose(perm)

    def reshape(self, data: Array, shape: Array, allowzero: int = 0) -> Array:
        sides = [int(n) if n or allowzero else data.shape[axis] for axis, n in enumerate(shape)]
        return data.reshape(sides)

    def flatten(self, data: Array, axis: int = 1) -> Array:
        return data.reshape(int(np.prod(data.shape[:axis])), -1)

    def squeeze(self, data: Array, axes: Any = None) -> Array:
        return data.squeeze(None if axes is None else tuple(np.ravel(axes)))

    def unsqueeze(self, data: Array, axes: Any) -> Array:
        return np.expand_dims(data, tuple(np.ravel(axes)))

    def gather(self, data: Array, indices: Array, axis: int = 0) -> Array:
        self._budget.spend((data.size // max(data.shape[axis], 1), indices.size))
        return np.take(data, indices, axis)

    def slice(
        self, data: Array, starts: Any, ends: Any, axes: Any = None, steps: Any = None
    ) -> Any:
        index = [slice(None)] * data.ndim
        for n, axis in enumerate(range(len(starts)) if axes is None else axes):
            index[axis] = slice(int(starts[n]), int(ends[n]), 1 if steps is None else int(steps[n]))
        return data[tuple(index)]

    def split(self, data: Array, split: Any = None, *, axis: int = 0, num_outputs: int) -> Any:
        if split is None:
            split = [-(-data.shape[axis] // num_outputs)] * num_outputs
        return np.split(data, np.cumsum(split)[:-1], axis)

    def concat(self, *parts: Array, axis: int) -> Array:
        self._budget.spend([sum(part.size for part in parts)])
        return np.concatenate(parts, axis)

    def constant(self, **attributes: Any) -> Array:
        (value,) = attributes.values()
        if np.asarray(value).dtype.kind not in "biuf":
            raise ValueError("it is not a dense array of numbers")
        return np.asarray(value)

    def constantofshape(self, shape: Array, value: Any = 0.0) -> Array:
        self._budget.spend(shape)
        return np.broadcast_to(np.ravel(value)[0], tuple(shape))

    def expand(self, data: Array, shape: Array) -> Array:
        return self._broadcast(data, np.broadcast_to(0, tuple(shape)))[0]

    def tile(self, data: Array, repeats: Array) -> Array:
        self._budget.spend((data.size, *repeats))
        return np.tile(data, repeats)

    def cast(self, data: Array, to: int, **_: Any) -> Array:
        self._budget.spend(data.shape)
        return data.astype({**FLOAT_TYPES, **INTEGER_TYPES, 10: np.float16}[to])

    def _broadcast(self, a: Array, b: Array) -> tuple[Array, ...]:
        self._budget.spend(np.broadcast_shapes(a.shape, b.shape))
        return tuple(np.broadcast_arrays(a, b))
