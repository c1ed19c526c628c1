"""A user's series of numbers: an array, .npy, .npz, or a table in a text file."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from glassgauge.core.errors import InputError
from glassgauge.core.limits import MAX_FILE_BYTES, require_within
from glassgauge.core.typing import Array
from glassgauge.data.padding import trial_lengths
from glassgauge.data.series import Series, as_trials
from glassgauge.io.checkpoint import source_name
from glassgauge.io.data.arrays import is_array, is_npy, read_archived, read_data
from glassgauge.io.data.columns import Columns, chosen_columns
from glassgauge.io.data.decoding import start_of
from glassgauge.io.files import blaming, readable_file

if TYPE_CHECKING:
    from glassgauge.io.data.signals import Signals

_TABLES = (".csv", ".tsv", ".tab")
_NUMERIC_LINE = re.compile(rb"[-+\d.,;eE \t]*\d[.,]\d[-+\d.,;eE \t]*")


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
    source: object,
    *,
    inputs: int | None,
    limit: int,
    columns: Columns | None = None,
    paired: bool = False,
) -> tuple[Series, list[str]]:
    """The first `limit` steps for a model with so many `inputs`, and what had to be assumed.

    Where the number of inputs is not known, every column that is not a time or an index is one.
    A table that runs backwards is turned round, unless its rows are `paired` with another file's.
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
            source = np.memmap(path, np.uint8, "r").data
        if isinstance(source, bytes | bytearray | memoryview):
            return _from_text(memoryview(source), inputs, limit, columns, paired)
        array, warnings = read_data(source)
        return _from_array(array, inputs, limit, columns), warnings


def _start(path: Path, size: int) -> bytes:
    with path.open("rb") as file:
        return file.read(size)


def _from_text(
    content: memoryview, inputs: int | None, limit: int, columns: Columns | None, paired: bool
) -> tuple[Series, list[str]]:
    # pandas takes a while to import, and only a table needs it.
    from glassgauge.io.data.signals import find_signals
    from glassgauge.io.data.table import read_table

    # A very long file is read only as far as is ample for so many rows.
    sample = bytes(content[: 2**20])
    line = len(sample) / max(sample.count(b"\n"), sample.count(b"\r"), 1)

    def first(rows: int) -> "Signals":
        size = min(int(8 * line * rows) + 2**20, len(content))
        require_within("The table's size in bytes", size, MAX_FILE_BYTES)
        is_whole, start = size == len(content), start_of(content, size)
        table = read_table(start, most_rows=rows, columns_wanted=inputs or 1, is_whole=is_whole)
        return find_signals(table, inputs, columns)

    signals = first(limit)
    if signals.backwards and paired:
        raise InputError(
            "Its rows run from the newest to the oldest. Sort both the data and the activations "
            "so that the oldest comes first."
        )
    if signals.backwards and len(signals.table.rows) == limit:
        signals = first(len(content))  # The first steps are at the file's end.
    return signals.series(limit)


def _from_array(array: Array, inputs: int | None, limit: int, columns: Columns | None) -> Series:
    trials = as_trials(array)
    width = trials.shape[2]
    chosen = (
        list(range(width)) if columns is None else chosen_columns(columns, [""] * width, inputs)
    )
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
