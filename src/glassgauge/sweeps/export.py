"""A sweep's table as NetCDF and as CSV."""

import codecs
import csv
import io
import math
import re
from collections.abc import Iterable, Mapping
from itertools import takewhile
from typing import Any, BinaryIO

import numpy as np

from glassgauge.core import LabelledArray
from glassgauge.io.results import write_arrays
from glassgauge.sweeps.grid import Grid

# What a spreadsheet would run as a formula, or turn into a number, a date or a boolean.
_NOT_READ_AS_TEXT = re.compile(
    r"\s*[=+\-@].*|[\t\r].*|\s*[\d.][\d\s.,:/%e+-]*|true|false", re.I | re.S
)


def write_netcdf(
    file: BinaryIO, variables: Iterable[tuple[str, LabelledArray]], attributes: Mapping[str, Any]
) -> None:
    target = _UnfailingFile(file)
    while_it_works = takewhile(lambda _: not target.error, variables)
    write_arrays(target, while_it_works, attributes, compress=True)
    if target.error:
        raise target.error


class _UnfailingFile:
    """A file that goes on in memory once a write fails, which would crash HDF5 at exit."""

    def __init__(self, file: BinaryIO) -> None:
        self._file: BinaryIO = io.FileIO(file.fileno(), "r+", closefd=False)
        self.error: OSError | None = None

    def write(self, content: bytes) -> int:
        rest = memoryview(content)
        while rest:
            rest = rest[self._attempt("write", rest) :]
        return len(content)

    def truncate(self, size: int) -> int:
        return self._attempt("truncate", size)

    def _attempt(self, method: str, argument: object) -> int:
        try:
            return int(getattr(self._file, method)(argument))
        except OSError as error:
            self.error, place = error, self._file.tell()
            self._file.seek(0)
            self._file = io.BytesIO(self._file.read())
            self._file.seek(place)
            return self._attempt(method, argument)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)


def write_csv(file: BinaryIO, grid: Grid, variables: Mapping[str, LabelledArray]) -> None:
    """A row for each point of the grid, and a column for each variable that is not a list."""
    axes = tuple(grid.axes)
    columns = {name: item.values for name, item in variables.items() if item.dims == axes}
    columns = {name: values for name, values in columns.items() if name not in axes}
    coordinates = grid.coordinates()
    # The byte-order mark is how Excel knows that the text is UTF-8.
    writer = csv.writer(codecs.getwriter("utf-8-sig")(file))
    writer.writerow([*axes, *columns])
    for index in np.ndindex(grid.shape):
        settings = [
            given if isinstance(given := grid.axes[name][at], bool) else coordinates[name].item(at)
            for name, at in zip(axes, index, strict=True)
        ]
        writer.writerow(map(field, [*settings, *(item.item(index) for item in columns.values())]))


def field(value: object) -> str:
    """A value as CSV holds it. An apostrophe marks text that a spreadsheet would not leave be.

    >>> [field(value) for value in (-1.0, 0.5, math.nan, "relu", "=1+1", "1e5")]
    ['-1', '0.5', '', 'relu', "'=1+1", "'1e5"]
    """
    if isinstance(value, str):
        return f"'{value}" if _NOT_READ_AS_TEXT.fullmatch(value) else value
    if isinstance(value, float):
        return "" if math.isnan(value) else repr(value).removesuffix(".0")
    return str(value).lower()
