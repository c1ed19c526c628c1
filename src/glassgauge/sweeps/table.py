"""The cells' measures, gathered into a variable each over the grid.

Values wait in scratch files and one variable is built at a time, so that memory does not grow with
the whole table.
"""

import json
import math
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

import numpy as np

from glassgauge.core import LabelledArray
from glassgauge.core.measure import KINDS, Kind
from glassgauge.core.typing import Array
from glassgauge.sweeps.grid import Grid, label

#: Entries in one variable, after padding: 256 MiB of float64.
_LARGEST_VARIABLE = 2**25


@dataclass
class _Column:
    """One measure with one set of axes. `lines` holds [point, value, error, kind] for each cell."""

    lines: IO[str]
    kinds: set[Kind] = field(default_factory=set)
    has_values: bool = False
    has_errors: bool = False
    is_text: bool = False


class Table(ExitStack):
    """Gaps and padding are NaN in numbers, and empty in text. Booleans become 0 and 1."""

    def __init__(self, grid: Grid, scratch: Path) -> None:
        super().__init__()
        self.grid, self._scratch = grid, scratch
        self.warnings: list[str] = []
        self._columns: dict[str, dict[tuple[str, ...], _Column]] = defaultdict(dict)
        self._sizes: dict[str, int] = defaultdict(lambda: 1)

    def add(self, point: int, measures: Mapping[str, Mapping[str, Any]]) -> None:
        for name, entry in measures.items():
            dims, value, error = tuple(entry.get("dims", ())), entry["value"], entry["error"]
            if dims not in self._columns[name]:
                lines = self.enter_context(tempfile.TemporaryFile("w+", dir=self._scratch))  # noqa: SIM115
                self._columns[name][dims] = _Column(lines)
            column = self._columns[name][dims]
            column.kinds.add(entry["kind"])
            if value is None:
                continue
            level = [value]
            for dim in dims:
                self._sizes[dim] = max([self._sizes[dim], *(len(row) for row in level if row)])
                level = [item for row in level if row for item in row]
            column.has_values = True
            column.has_errors |= error is not None
            column.is_text |= str in map(type, level)
            column.lines.write(json.dumps([point, value, error, entry["kind"]]) + "\n")

    def variables(self) -> Iterator[tuple[str, LabelledArray]]:
        """Each measure, then NAME_error if it has errors, and NAME_kind if its kind varies."""
        for measure, forms in self._columns.items():
            used = sorted((dims for dims in forms if forms[dims].has_values), key=len)
            for place, dims in enumerate(used or list(forms)[:1]):
                name = f"measured_{measure}" if measure in self.grid.axes else measure
                # A measure can gain axes with a setting, as a_s does with several features.
                name += f"_by_{'_'.join(dims)}" if place else ""
                yield from self._built(name, dims, forms[dims])

    def _built(
        self, name: str, dims: tuple[str, ...], column: _Column
    ) -> Iterator[tuple[str, LabelledArray]]:
        inner = tuple(self._sizes[dim] for dim in dims)
        shape = (self.grid.size, *inner)
        if math.prod(shape) > _LARGEST_VARIABLE:
            self.warnings.append(
                f"{name} is too large to pad over the whole grid, so only the cells' own files "
                "hold it. Split the grid to have it in sweep.nc."
            )
            return
        arrays = {name: np.full(shape, "", object) if column.is_text else np.full(shape, np.nan)}
        if column.has_errors:
            arrays[f"{name}_error"] = np.full(shape, np.nan)
        kinds = np.full(self.grid.size, "", object)
        texts: dict[str, str] = {}
        column.lines.seek(0)
        for line in column.lines:
            point, value, error, kind = json.loads(line)
            _place(arrays[name], (point,), value, texts)
            if error is not None:
                _place(arrays[f"{name}_error"], (point,), _spread(error, value), texts)
            kinds[point] = KINDS[KINDS.index(kind)]
        # A list's axis must not pass for one of the grid's, or for a variable.
        taken = {*self.grid.axes, *self._columns}
        axes = (*self.grid.axes, *(f"{dim}_index" if dim in taken else dim for dim in dims))
        least_sure = max(column.kinds, key=KINDS.index)
        for key, array in arrays.items():
            yield key, LabelledArray(array.reshape(self.grid.shape + inner), axes, least_sure)
        if len(column.kinds) > 1:
            by_cell = kinds.reshape(self.grid.shape)
            yield f"{name}_kind", LabelledArray(by_cell, tuple(self.grid.axes), "exact")


def _place(array: Array, index: tuple[int, ...], value: Any, texts: dict[str, str]) -> None:
    """Copy nested lists, which may be ragged, into a corner. `texts` lets equal words be one."""
    if not isinstance(value, list):
        if value is not None:
            is_text = array.dtype == object
            array[index] = texts.setdefault(label(value), label(value)) if is_text else value
    elif len(index) == array.ndim - 1 and array.dtype != object:
        array[index][: len(value)] = np.array(value, dtype=np.float64)
    else:
        for place, item in enumerate(value):
            _place(array, (*index, place), item, texts)


def _spread(error: Any, value: Any) -> Any:
    """One error for a whole list, as an error for each item."""
    if isinstance(error, list) or not isinstance(value, list):
        return error
    return [_spread(error, item) for item in value]
