"""The safetensors format, which is also our own."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save

from glassgauge.core.extras import require
from glassgauge.core.typing import Array


def read(path: Path) -> dict[str, Any]:
    """The file's tensors, beside the strings of its metadata."""
    with safe_open(path, framework="numpy") as file:
        names = file.keys()
        dtypes = {file.get_slice(name).get_dtype() for name in names}
    if "BF16" in dtypes:
        import ml_dtypes  # noqa: F401  (It teaches NumPy bfloat16, and is slow to load.)
    is_float8 = any(dtype.startswith("F8") for dtype in dtypes)
    if is_float8:  # The library has no NumPy form for these.
        require("torch", extra="torch", purpose="Reading float8 weights")
    with safe_open(path, framework="pt" if is_float8 else "numpy") as file:
        return with_twins((file.metadata() or {}) | {name: file.get_tensor(name) for name in names})


def with_twins(entries: dict[str, Any]) -> dict[str, Any]:
    """By name. Of tied weights one is saved, and the metadata maps the others' names to it."""
    tensors = {name: entry for name, entry in entries.items() if hasattr(entry, "shape")}
    twins = {n: tensors[v] for n, v in entries.items() if isinstance(v, str) and v in tensors}
    return dict(sorted((entries | twins).items(), key=lambda item: str(item[0])))


def to_bytes(tensors: Mapping[str, Array], metadata: dict[str, str]) -> bytes:
    """The content of a file. The library would write a strided array in the wrong order."""
    return save({name: np.asarray(array, order="C") for name, array in tensors.items()}, metadata)
