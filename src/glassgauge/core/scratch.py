"""Room for an array that may not fit in memory."""

import errno
import math
import os
import shutil
import tempfile

import numpy as np
from numpy.typing import DTypeLike

from glassgauge.core.typing import Array

#: Larger arrays go to a temporary file, which the system pages in and out as it needs.
LARGEST_IN_MEMORY = 2**30


def scratch_array(shape: tuple[int, int], dtype: DTypeLike, *, written: float = 1.0) -> Array:
    """Zeros. `written` times their size will take up memory, counting others of their kind.

    Their file, if they need one, has no name and vanishes with the process.
    """
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if written * size <= LARGEST_IN_MEMORY:
        return np.zeros(shape, dtype)
    folder = tempfile.gettempdir()
    if shutil.disk_usage(folder).free < size:
        raise OSError(
            errno.ENOSPC,
            f"The recorded states need {size / 1e9:.1f} GB in {folder}. "
            "Set TMPDIR to a larger disk, or set --limit.",
        )
    with tempfile.TemporaryFile() as file:
        if hasattr(os, "posix_fallocate"):  # A disk that fills under a mapping kills the process.
            os.posix_fallocate(file.fileno(), 0, size)
        return np.asarray(np.memmap(file, dtype, "w+", shape=shape))
