"""The safetensors format, which is also our own."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save

from glassgauge.core.typing import Array


def read(path: Path) -> dict[str, Any]:
    """The file's tensors, beside the strings of its metadata."""
    import ml_dtypes  # noqa: F401  (It teaches NumPy bfloat16, and is slow to load.)

    with safe_open(path, framework="numpy") as file:
        names = file.keys()
        return {**(file.metadata() or {}), **{name: file.get_tensor(name) for name in names}}


def to_bytes(tensors: Mapping[str, Array], metadata: dict[str, str]) -> bytes:
    """The content of a file. The library would write a strided array in the wrong order."""
    return save({name: np.asarray(array, order="C") for name, array in tensors.items()}, metadata)
