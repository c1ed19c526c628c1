"""Large arrays: reading them without loading them, and making room for them."""

import errno
import math
import os
import shutil
import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from glassgauge.core.errors import InputError
from glassgauge.core.typing import Array
from glassgauge.io.files import readable_file

#: Larger arrays go to a temporary file, which the system pages in and out as it needs.
LARGEST_IN_MEMORY = 2**30


def is_npy(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(6) == b"\x93NUMPY"


def read_array(source: object) -> Array:
    """A memory-mapped .npy file, or an array or tensor that is already in memory."""
    if not isinstance(source, str | os.PathLike):
        if hasattr(source, "detach"):
            tensor = source.detach().cpu()
            source = tensor.float() if "bfloat16" in str(tensor.dtype) else tensor
        try:
            return np.asarray(source)
        except ValueError:
            raise InputError("Its rows differ in length. Join them into one array.") from None
    path = readable_file(source)
    if not is_npy(path):
        raise InputError("It is not a .npy file. Save one array with np.save(path, array).")
    try:
        return np.asarray(np.load(path, mmap_mode="r", allow_pickle=False))
    except Exception as error:  # A damaged header surfaces as almost any exception.
        if "Python objects" in str(error):
            raise InputError(
                "It holds pickled Python objects, and opening those can run code. "
                "Save one array of numbers."
            ) from error
        raise InputError(
            f"This .npy file is cut off or damaged ({error}). Save it again."
        ) from error


def scratch_array(shape: tuple[int, int], dtype: DTypeLike) -> Array:
    """Uninitialised room. Its file, if it needs one, has no name and vanishes with the process."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if size <= LARGEST_IN_MEMORY:
        return np.empty(shape, dtype)
    folder = tempfile.gettempdir()
    if shutil.disk_usage(folder).free < size:
        raise OSError(
            errno.ENOSPC,
            f"The activations need {size / 1e9:.1f} GB in {folder}. "
            "Set TMPDIR to a larger disk, or set --limit.",
        )
    with tempfile.TemporaryFile() as file:
        if hasattr(os, "posix_fallocate"):  # A disk that fills under a mapping kills the process.
            os.posix_fallocate(file.fileno(), 0, size)
        return np.asarray(np.memmap(file, dtype, "w+", shape=shape))
