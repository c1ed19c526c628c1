"""Gathering the measures of many conditions into one result."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from glassgauge.core import InputError, Measure, Result


def over_grid(
    name: str,
    axes: dict[str, Sequence[Any]],
    measure: Callable[..., dict[str, Measure]],
    **inputs: Any,
) -> Result:
    """`measure` at every combination of the axes' values. The axes are kept among the inputs."""
    shape = [len(values) for values in axes.values()]
    if not all(shape):
        raise InputError(f"{name} needs at least one value of each of {', '.join(axes)}.")
    cells = [measure(*point) for point in itertools.product(*axes.values())]
    measures = {}
    for key, first in cells[0].items():
        values = [cell[key].value for cell in cells]
        errors = [cell[key].error for cell in cells]
        has_errors = any(error is not None for error in errors)
        measures[key] = Measure(
            np.array(values, object).reshape(shape),
            first.kind,
            np.array(errors, object).reshape(shape) if has_errors else None,
            tuple(axes),
        )
    return Result(name, measures, {axis: list(values) for axis, values in axes.items()} | inputs)
