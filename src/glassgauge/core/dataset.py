"""A result as an xarray dataset."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray

from glassgauge.core.measure import Measure
from glassgauge.core.result import Result, dataset_attributes
from glassgauge.core.typing import Array

#: Axes that count from 0, or from 1.
_COUNTED = dict.fromkeys(("lag", "capacity_lag", "one_lag", "other_lag", "unit", "output"), 0) | {
    "input": 0,
    "influence_lag": 0,
    "block": 0,
    "degree": 1,
    "order": 1,
}
#: Axes whose coordinates a result's inputs may list.
_LISTED = {
    "input": "input_names",
    "offset": "candidate_offsets",
    "unit": "unit_numbers",
    "site": "sites",
    "model": "models",
    "variable": "variable_names",
    "other_variable": "variable_names",
    "step": "decoding_steps",
    "other_step": "decoding_steps",
}
#: A memory curve runs on past the features, so it lies along the axis of `capacity_curves`.
_CURVES = ("capacity_per_lag", "baseline_per_lag")
#: These lie along the axis of `unit_influence`.
_INFLUENCES = ("influence_per_lag", "output_influence_per_lag", "bits_lost_per_lag")


def array_dataset(result: Result) -> xarray.Dataset:
    """The large arrays alone, as `arrays.nc` stores them."""
    return xarray.Dataset(
        {
            name: (array.dims, array.values, {"kind": array.kind})
            for name, array in result.arrays.items()
        },
        attrs=dataset_attributes(result),
    )


def whole_dataset(result: Result) -> xarray.Dataset:
    """The arrays as they are, with the measures and the coordinates added."""
    dataset = array_dataset(result)
    sizes, variables = {str(dim): size for dim, size in dataset.sizes.items()}, {}
    axes = {*sizes, *(dim for measure in result.measures.values() for dim in measure.dims)}
    for own, measure in result.measures.items():
        # NetCDF takes a slash for a group, and a variable that is named as an axis for its labels.
        name = f"measured_{own}" if own in axes else own.replace("/", ".")
        values = _as_array(
            measure.value, len(measure.dims), [sizes.get(d, 0) for d in measure.dims]
        )
        dims = tuple(_axes(name, measure, values.shape, sizes))
        if name not in dataset:
            variables[name] = (dims, values, {"kind": measure.kind})
        if measure.error is not None and f"{own}_error" not in result.measures | result.arrays:
            depth = len(dims) if isinstance(measure.error, list) else 0
            errors = np.broadcast_to(_as_array(measure.error, depth, []), values.shape)
            variables[f"{name}_error"] = (dims, errors.copy(), {"kind": measure.kind})
    dataset = dataset.assign(variables)
    labels: dict[str, Any] = {
        d: first + np.arange(sizes[d]) for d, first in _COUNTED.items() if d in sizes
    }
    for dim, setting in _LISTED.items():
        listed = result.inputs.get(setting)  # A trainer's `models` is a count.
        if isinstance(listed, list | tuple) and len(set(listed)) == len(listed) == sizes.get(dim):
            labels[dim] = listed
    if "step" in labels and (dt := result.inputs.get("dt")):
        labels["time"] = ("step", dt * np.array(labels["step"]))
    if "model" in labels and (steps := result.inputs.get("series_steps")):
        labels["training_step"] = ("model", steps)
    return dataset.assign_coords(
        {dim: at for dim, at in labels.items() if dim not in dataset.variables}
    )


def _axes(
    name: str, measure: Measure, shape: tuple[int, ...], sizes: dict[str, int]
) -> Iterator[str]:
    """An axis that is taken at another length gets a name of its own. `sizes` learns of each."""
    for dim, size in zip(measure.dims, shape, strict=True):
        if dim == "lag" and name.startswith(_CURVES):
            dim = "capacity_lag"
        elif dim == "lag" and name.startswith(_INFLUENCES):
            dim = "influence_lag"
        if sizes.setdefault(dim, size) != size:
            dim = f"{name}_{dim}"
            sizes[dim] = size
        yield dim


def _as_array(value: Any, depth: int, known: list[int]) -> Array:
    """Nested lists, padded to one shape. Null is NaN among numbers, and empty among words."""
    level, shape = [value], []
    for axis in range(depth):
        rows = [row for row in level if isinstance(row, list)]
        shape.append(max(map(len, rows), default=known[axis] if known else 0))
        level = [item for row in level for item in [*(row or []), *[None] * shape[-1]][: shape[-1]]]
    if any(isinstance(item, str) for item in level):
        return np.array(["" if item is None else item for item in level], str).reshape(shape)
    return np.array(level, np.float64 if None in level or not level else None).reshape(shape)
