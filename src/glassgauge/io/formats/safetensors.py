"""The safetensors format, which is also our own."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401  (Importing it teaches NumPy bfloat16.)
import numpy as np
from safetensors import safe_open
from safetensors.numpy import save

from glassgauge.core.typing import Array


def read(path: Path) -> dict[str, Any]:
    """The file's tensors, beside the strings of its metadata."""
    with safe_open(path, framework="numpy") as file:
        names = file.keys()
        return {**(file.metadata() or {}), **{name: file.get_tensor(name) for name in names}}


def to_bytes(tensors: Mapping[str, Array], metadata: dict[str, str]) -> bytes:
    """The content of a file. The library would write a strided array in the wrong order."""
    return save({name: np.asarray(array, order="C") for name, array in tensors.items()}, metadata)
