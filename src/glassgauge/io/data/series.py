"""A user's series of numbers: an array, .npy, .npz, or a table in a text file."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from pathlib import Path

import numpy as np

from glassgauge.core.errors import InputError, listing, suggestion
from glassgauge.core.limits import MAX_FILE_BYTES, require_within
from glassgauge.core.notices import Remark
from glassgauge.core.typing import Array, Floats
from glassgauge.data.padding import trial_lengths
from glassgauge.data.series import Series, as_trials
from glassgauge.io.checkpoint import source_name
from glassgauge.io.data.arrays import is_array, is_npy, read_archived, read_data
from glassgauge.io.data.table import Table, read_table
from glassgauge.io.files import blaming, readable_file

#: Names or numbers from 0, as a list or with commas between.
Columns = str | int | Sequence[str | int]

_TABLES = (".csv", ".tsv", ".tab")
_NUMERIC_LINE = re.compile(rb"[-+\d.,;eE \t]*\d[.,]\d[-+\d.,;eE \t]*")
_CLOCK = re.compile(r"|(t|time(stamp)?|date|step|index|idx|id|unnamed: 0)( ?[(\[].*|_m?s)?", re.I)


def holds_numbers(data: object) -> bool:
    """Whether `data` is a series of numbers. If not it is tokens: text, bytes or integer ids.

    >>> holds_numbers([0.5, 1.0]), holds_numbers([3, 1]), holds_numbers(b"text")
    (True, False, False)
    """
    if isinstance(data, bytes | bytearray | Series):
        return isinstance(data, Series)
    with blaming(source_name(data)):
        if isinstance(data, str | os.PathLike) and not is_array(data):
            path = readable_file(data)
            if path.suffix.lower() in (*_TABLES, ".npz"):
                return True
            lines = [line for line in _start(path, 4096).splitlines()[2:-1] if line.strip()]
            numeric = sum(_NUMERIC_LINE.fullmatch(line) is not None for line in lines)
            return numeric > 0.9 * len(lines)
        array, _ = read_data(data)
        return array.dtype.kind not in "iu" or array.ndim > 2


def read_series(
    source: object, *, inputs: int | None, limit: int, columns: Columns | None = None
) -> tuple[Series, list[str]]:
    """The first `limit` steps for a model with so many `inputs`, and what had to be assumed.

    Where the number of inputs is not known, every column that is not a time or an index is one.
    """
    with blaming(source_name(source)):
        if isinstance(source, Series):
            return source.first(limit), []
        if isinstance(source, str | os.PathLike) and not is_npy(path := readable_file(source)):
            if _start(path, 2) == b"PK":
                if path.suffix.lower() in (".xlsx", ".ods"):
                    raise InputError("It is a spreadsheet. Save the sheet as CSV.")
                array, warnings = read_archived(path)
                return _from_array(array, inputs, limit, columns), warnings
            source = _lines_of(path, limit)
        if isinstance(source, bytes | bytearray):
            table = read_table(bytes(source), most_rows=limit, columns_wanted=inputs or 1)
            return _from_table(table, inputs, columns)
        array, warnings = read_data(source)
        return _from_array(array, inputs, limit, columns), warnings


def _start(path: Path, size: int) -> bytes:
    with path.open("rb") as file:
        return file.read(size)


def _lines_of(path: Path, rows: int) -> bytes:
    """The file, or if it is very long, whole lines that are ample for so many rows."""
    sample = _start(path, 2**20)
    line = len(sample) / max(sample.count(b"\n"), sample.count(b"\r"), 1)
    size = min(int(8 * line * rows) + 2**20, path.stat().st_size)
    require_within("The table's size in bytes", size, MAX_FILE_BYTES)
    content = _start(path, size)
    if size == path.stat().st_size:
        return content
    end = max(content.rfind(b"\n"), content.rfind(b"\r"))
    return content[: end - end % 2 if b"\0" in sample else end]  # UTF-16 comes in pairs.


def _from_array(array: Array, inputs: int | None, limit: int, columns: Columns | None) -> Series:
    trials = as_trials(array)
    width = trials.shape[2]
    chosen = list(range(width)) if columns is None else _chosen(columns, [""] * width, inputs)
    if inputs not in (None, len(chosen)):
        raise InputError(
            f"Its shape is {array.shape}, and the model takes {inputs} at each step. Save it as "
            f"(time, {inputs}) or (trials, time, {inputs}), or choose with --columns."
        )
    # Two at least, since the NaN of a lone sequence are not padding.
    needed = max(int(np.searchsorted(np.cumsum(trial_lengths(trials)), limit)) + 1, 2)
    series = Series.of(trials[:needed, :limit][..., chosen]).first(limit)
    return (
        series if columns is None else replace(series, names=tuple(map("column {}".format, chosen)))
    )


def _from_table(
    table: Table, inputs: int | None, columns: Columns | None
) -> tuple[Series, list[str]]:
    warnings = list(table.warnings)
    if columns is not None:
        chosen = _chosen(columns, table.names, inputs)
        clocks = [c for c in table.numeric if c not in chosen and _is_clock(table, c, spare=True)]
    else:
        spare = len(table.numeric) > (inputs or 1)
        clocks = [column for column in table.numeric if _is_clock(table, column, spare)]
        chosen = [column for column in table.numeric if column not in clocks]
        if inputs not in (None, len(chosen)) or not chosen:
            raise InputError(_mismatch(table, inputs or 1, chosen, clocks))
        filled = [column for column in range(len(table.names)) if table.rows[0][1][column]]
        if unused := [table.label(column) for column in filled if column not in chosen]:
            left_out = f"Left out as time, index or text: {listing(unused)}."
            warnings.append(Remark(f"{left_out} Set --columns to change that."))
    warnings += [
        f"The values in {table.label(column)} do not always rise. The rows were still read "
        "in the file's order, as one sequence. For trials, save (trials, time, inputs)."
        for column in clocks
        if (_steps(table, column) <= 0).any()
    ]
    series = Series.of(np.column_stack([table.numbers(column) for column in chosen]))
    names = tuple(table.names[column] or f"column {column}" for column in chosen)
    return replace(series, names=names), warnings


def _mismatch(table: Table, inputs: int, chosen: list[int], clocks: list[int]) -> str:
    aside = f", time or index aside ({listing(map(table.label, clocks))})" if clocks else ""
    message = (
        f"The model takes {inputs} at each step, and the columns of plain numbers come to "
        f"{len(chosen)}{aside}: {listing(map(table.label, chosen)) or 'none'}. Choose with "
        "--columns, by name or by number from 0."
    )
    for column in range(len(table.names) if len(chosen) < inputs else 0):
        try:
            table.numbers(column)
        except InputError as error:
            return f"{message} {error}"
    return message


def _steps(table: Table, column: int) -> Floats:
    """The changes from row to row, or none where a cell is not a number."""
    try:
        return np.diff(table.numbers(column))
    except InputError:
        return np.zeros(0)


def _is_clock(table: Table, column: int, spare: bool) -> bool:
    """It rises in even steps; or, with columns to `spare`, it is named as a time or an index."""
    name = table.names[column]
    if spare and any(table.names) and _CLOCK.fullmatch(name):
        return True
    steps = _steps(table, column)
    return len(steps) > 1 and steps.min() > 0 and np.ptp(steps) < 0.1 * steps.min()


def _chosen(columns: Columns, names: list[str], inputs: int | None) -> list[int]:
    if isinstance(columns, str):
        columns = [columns] if columns in names else [c.strip() for c in columns.split(",")]
    wanted = [columns] if isinstance(columns, int | Integral) else list(columns)
    if inputs not in (None, len(wanted)) or not wanted:
        raise InputError(f"--columns gives {len(wanted)}, and the model takes {inputs} a step.")
    return [_index(column, names) for column in wanted]


def _index(column: object, names: list[str]) -> int:
    if isinstance(column, str) and column and column in names:
        if names.count(column) > 1:
            raise InputError(f"Several columns are named {column!r}. Give --columns by number.")
        return names.index(column)
    if re.fullmatch("[0-9]{1,9}", str(column)) and int(str(column)) < len(names):
        return int(str(column))
    named = f" or a name ({listing(repr(name) for name in names if name)})" if any(names) else ""
    raise InputError(
        f"It has no column {column!r}. Give --columns a number from 0 to {len(names) - 1}{named}."
        + suggestion(str(column), names)
    )
