"""Compiling kernels with numba, and caching them on disk safely."""

import hashlib
import inspect
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import register_jitable

from glassgauge.core.progress import still_working

Function = TypeVar("Function", bound=Callable[..., Any])

_SHARED_BY_KERNELS = ("jit.py", "simd.py", "exponential.py", "packed_product.py")


class _Compiling(event.Listener):  # type: ignore[misc]
    """A first use compiles for seconds, and the command goes on reporting between the passes."""

    def on_start(self, _: event.Event) -> None:
        still_working()

    def on_end(self, _: event.Event) -> None:
        pass


for _kind in ("numba:run_pass", "numba:llvm_lock"):
    event.register(_kind, _Compiling())


def helper(function: Function) -> Function:
    """Let kernels call `function`. It stays plain Python elsewhere."""
    return cast(Function, register_jitable(error_model="numpy", forceinline=True)(function))


def kernel(function: Function, *, variant: object = None, **options: Any) -> Function:
    """Compile `function` on first use, as serial code that releases the GIL.

    A closure passes the constants that it is specialised on as `variant`. Each variant gets cache
    files of its own, because numba numbers the entries of a shared index without a lock, and two
    processes could leave one variant's code under another's key. The name also covers the source
    of the function's whole top-level folder, since numba misses edits to a callee in another file.
    """
    fingerprint = hashlib.sha256(repr(variant).encode() + _folder_digest(_folder_of(function)))
    function.__qualname__ = f"{function.__name__}_{fingerprint.hexdigest()[:16]}"
    options = {"nogil": True, "error_model": "numpy", **options}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # No folder is writable, so compile afresh in each process.
        return cast(Function, numba.njit(**options)(function))


def _folder_of(function: Callable[..., Any]) -> Path:
    source = Path(inspect.getfile(function))
    package = Path(__file__).parents[1]
    return next((folder for folder in source.parents if folder.parent == package), source.parent)


@cache
def _folder_digest(folder: Path) -> bytes:
    sources = [*map(Path(__file__).with_name, _SHARED_BY_KERNELS), *sorted(folder.rglob("*.py"))]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).digest()
