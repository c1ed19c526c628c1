"""Results as files: `result.json`, and `arrays.nc` for the large arrays."""

import io
import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from glassgauge.core.errors import InputError
from glassgauge.core.measure import Measure
from glassgauge.core.notices import with_levels
from glassgauge.core.result import SCHEMA, LabelledArray, Result, dataset_attributes
from glassgauge.io.files import blaming, readable_file

RESULT_FILE = "result.json"
ARRAYS_FILE = "arrays.nc"


def part_folders(names: Iterable[str]) -> list[str]:
    """The subfolder of each part. A site's name is the user's text, so it is never a path.

    >>> part_folders(["dense", "../blocks.0"])
    ['dense', '1____blocks_0']
    """
    return [
        name if name.isidentifier() else f"{place}_{re.sub('[^A-Za-z0-9]', '_', name)[-80:]}"
        for place, name in enumerate(names)
    ]


def result_files(result: Result) -> dict[str, bytes]:
    """The content of each file, with `result.json` last, since it marks a result as complete."""
    arrays = io.BytesIO()
    write_arrays(arrays, result.arrays.items(), dataset_attributes(result))
    return {ARRAYS_FILE: arrays.getvalue(), RESULT_FILE: f"{result.to_json()}\n".encode()}


def write_arrays(
    file: object,
    variables: Iterable[tuple[str, LabelledArray]],
    attributes: Mapping[str, Any],
    *,
    compress: bool = False,
) -> None:
    """NetCDF, a variable at a time. xarray would hold them all, and takes seconds to load."""
    import h5netcdf  # type: ignore[import-untyped]
    import h5py  # type: ignore[import-untyped]

    # Each chunk is written once, so a cache of them would only take up memory.
    with h5netcdf.File(file, "w", rdcc_nbytes=0) as dataset:
        dataset.attrs.update(attributes)
        sizes: dict[str, int] = {}
        for name, array in variables:
            values, about = array.values, {"kind": str(array.kind)}
            for dim, size in zip(array.dims, values.shape, strict=True):
                if dim not in sizes:
                    dataset.dimensions[dim] = sizes[dim] = size
                if sizes[dim] != size:
                    raise ValueError(f"{name} has {size} along {dim}, and not {sizes[dim]}.")
            if values.dtype == bool:  # NetCDF has no booleans, and this is xarray's way.
                values, about = values.astype("i1"), about | {"dtype": "bool"}
            elif values.dtype.kind in "UO":
                values = values.astype(h5py.string_dtype())
            packing = {"compression": "gzip"} if compress and values.size > 10_000 else {}
            variable = dataset.create_variable(name, array.dims, data=values, **packing)
            variable.attrs.update(about)


def read_result(folder: Path) -> Result:
    """The result that `result_files` wrote to this folder."""
    # The schema comes first, since a later one may keep its arrays in another way.
    with blaming(folder / RESULT_FILE):
        result = _read_json(readable_file(folder / RESULT_FILE))
    if not (folder / ARRAYS_FILE).exists():
        return result
    with blaming(folder / ARRAYS_FILE):
        return replace(result, arrays=_read_arrays(readable_file(folder / ARRAYS_FILE)))


def _read_json(path: Path) -> Result:
    try:
        record = json.loads(path.read_bytes())
        if record["schema"] <= SCHEMA:
            return Result(
                command=record["command"],
                measures={name: Measure(**entry) for name, entry in record["measures"].items()},
                inputs=record["inputs"],
                warnings=with_levels(record["warnings"], record.get("warning_levels")),
                run=record["run"],
                version=record["version"],
            )
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise InputError(
            f"It is damaged, or not a glassgauge result ({error!r}). Run the command again."
        ) from error
    raise InputError(
        f"It has schema {record['schema']}, and this release reads up to {SCHEMA}. "
        "Upgrade glassgauge."
    )


def _read_arrays(path: Path) -> dict[str, LabelledArray]:
    import xarray

    try:
        dataset = xarray.load_dataset(path, engine="h5netcdf")
        return {
            str(name): LabelledArray(array.values, tuple(map(str, array.dims)), array.attrs["kind"])
            for name, array in dataset.variables.items()
        }
    except (OSError, ValueError, KeyError, RuntimeError) as error:
        raise InputError(f"It is cut off or damaged ({error}). Run the command again.") from error
