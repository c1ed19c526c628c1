"""Gathering the measures of many conditions into one result."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

from glassgauge.core import InputError, Measure, Result
from glassgauge.core.measure import stacked
from glassgauge.core.typing import Progress


def over_grid(
    name: str,
    axes: dict[str, Sequence[Any]],
    measure: Callable[..., dict[str, Measure]],
    progress: Progress | None,
    **inputs: Any,
) -> Result:
    """`measure` at every combination of the axes' values. The axes are kept among the inputs."""
    shape = tuple(len(values) for values in axes.values())
    if not all(shape):
        raise InputError(f"{name} needs at least one value of each of {', '.join(axes)}.")
    cells = []
    for point in itertools.product(*axes.values()):
        cells.append(measure(*point))
        if progress:
            progress("cells", len(cells), math.prod(shape))
    measures = {key: stacked([cell[key] for cell in cells], shape, tuple(axes)) for key in cells[0]}
    return Result(name, measures, {axis: list(values) for axis, values in axes.items()} | inputs)
