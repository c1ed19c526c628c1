"""Calling a user's code, so that whatever goes wrong in it is reported under its name."""

import re
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from glassgauge.core.errors import OwnCodeError
from glassgauge.core.typing import Array

_LONGEST_MESSAGE = 400
_COLOURS = re.compile(r"\x1b\[[0-9;]*m")  # Keras puts them in its messages.
_BLOWN_UP = 1e15  # Its square is near the end of float32.


class UnclearCallError(Exception):
    """A network can be run in two ways that both look right, so no other way is to be tried."""


def name_of(function: object) -> str:
    while isinstance(function, partial):
        function = function.func
    return str(getattr(function, "__name__", type(function).__name__))


@contextmanager
def calling(name: str, occasion: str) -> Iterator[None]:
    """Turn an exception into an `OwnCodeError`, of which it stays the cause."""
    try:
        yield
    except (MemoryError, UnclearCallError):
        raise
    except (Exception, SystemExit) as error:
        said = " ".join(_COLOURS.sub("", str(error)).split())[:_LONGEST_MESSAGE].rstrip(".")
        raise OwnCodeError(
            f"{name} raised {type(error).__name__} {occasion}{_own_line(error)}: {said}."
        ) from error


def _own_line(error: BaseException) -> str:
    """The deepest place in the traceback that is neither ours nor a library's."""
    package = Path(__file__).parents[2]
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        path = Path(frame.filename)
        is_library = path.is_relative_to(package) or path.is_relative_to(
            Path(traceback.__file__).parent
        )
        if not (is_library or "site-packages" in path.parts or path.name.startswith("<frozen")):
            return f" ({path.name}, line {frame.lineno})"
    return ""


def to_numpy(value: Any) -> Array | None:
    """A copy of an array of any library, with complex numbers as two real ones. Else None."""
    if hasattr(value, "detach"):
        value = value.detach().cpu()
        value = (value.float() if "bfloat16" in str(value.dtype) else value).resolve_conj().numpy()
    if not hasattr(value, "__array__"):
        return None
    array = np.array(value)
    if array.dtype.kind == "c" and array.ndim:
        return np.concatenate([array.real, array.imag], axis=-1)
    if "bfloat16" in str(array.dtype):
        return array.astype(np.float32)
    return array if array.dtype.kind in "fiub" else None


def arrays_in(value: Any) -> Iterator[tuple[str, Array]]:
    """Each array in nested tuples, lists and dicts, with the path to it."""
    if hasattr(value, "batch_sizes") and hasattr(value, "sorted_indices"):
        # Packing sorts the sequences, even those of one length.
        value = sys.modules["torch"].nn.utils.rnn.pad_packed_sequence(value, batch_first=True)[0]
    if is_dataclass(value) and not isinstance(value, Mapping):
        value = {item.name: getattr(value, item.name) for item in fields(value)}
    if isinstance(value, Mapping | tuple | list):
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            for path, array in arrays_in(item):
                yield f"{key}.{path}".rstrip("."), array
    elif (found := to_numpy(value)) is not None:
        yield "", found


def named_arrays(name: str, value: Any) -> dict[str, Array]:
    """The first array under `name` itself, and any others as `name:path`."""
    return {
        f"{name}:{path}" if place else name: array
        for place, (path, array) in enumerate(arrays_in(value))
    }


def array_forms() -> list[Callable[[Array], Any]]:
    """The ways to hand over an array. JAX takes NumPy's, but torch wants its own."""
    forms: list[Callable[[Array], Any]] = [np.array]
    if torch := sys.modules.get("torch"):
        forms += [partial(as_tensor, dtype=dtype) for dtype in (torch.float32, torch.float64)]
    return forms


def as_tensor(array: Array, dtype: Any, device: Any = None) -> Any:
    """Numbers in `dtype`, and token ids as long integers."""
    torch = sys.modules["torch"]
    dtype = dtype if array.dtype.kind == "f" else torch.long
    return torch.as_tensor(np.array(array, order="C"), device=device).to(dtype)


def require_no_nan(name: str, values: Array, before: Array | None = None) -> None:
    """NaN among huge `values`, or after huge ones `before`, is only a state that has blown up."""
    if not np.isnan(values).any():
        return
    seen = [values] if before is None else [values, before]
    if any((np.abs(array) > np.float64(_BLOWN_UP)).any() for array in seen):
        return
    raise OwnCodeError(
        f"{name} returned NaN ({np.isnan(values).sum():,} of {values.size:,} values). Check its "
        "weights, and that it can take these inputs."
    )
