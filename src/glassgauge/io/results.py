"""Results as files: `result.json`, and `arrays.nc` for the large arrays."""

import io
import json
from pathlib import Path

from glassgauge.core.errors import InputError
from glassgauge.core.measure import Measure
from glassgauge.core.result import SCHEMA, LabelledArray, Result
from glassgauge.io.files import blaming, readable_file

RESULT_FILE = "result.json"
ARRAYS_FILE = "arrays.nc"


def result_files(result: Result) -> dict[str, bytes]:
    """The content of each file, with `result.json` last, since it marks a result as complete."""
    arrays = io.BytesIO()
    result.to_xarray().to_netcdf(arrays, engine="h5netcdf")
    return {ARRAYS_FILE: arrays.getvalue(), RESULT_FILE: f"{result.to_json()}\n".encode()}


def read_result(folder: Path) -> Result:
    """The result that `result_files` wrote to this folder."""
    with blaming(folder / ARRAYS_FILE):
        has_arrays = (folder / ARRAYS_FILE).exists()
        arrays = _read_arrays(readable_file(folder / ARRAYS_FILE)) if has_arrays else {}
    with blaming(folder / RESULT_FILE):
        content = readable_file(folder / RESULT_FILE).read_bytes()
        try:
            record = json.loads(content)
            if record["schema"] <= SCHEMA:
                return Result(
                    command=record["command"],
                    measures={name: Measure(**entry) for name, entry in record["measures"].items()},
                    inputs=record["inputs"],
                    arrays=arrays,
                    warnings=record["warnings"],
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
