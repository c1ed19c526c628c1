"""Type aliases shared by all folders."""

import os
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
PathLike: TypeAlias = str | os.PathLike[str]
#: Told the name of a stage of work, how much of it is done, and how much there is.
Progress: TypeAlias = Callable[[str, int, int], None]
