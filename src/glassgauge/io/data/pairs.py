"""The pairs that a modular-arithmetic network was trained on."""

import json
import os

import numpy as np

from glassgauge.core.errors import InputError
from glassgauge.core.limits import MAX_FILE_BYTES, require_within
from glassgauge.core.notices import Remark
from glassgauge.core.typing import Array
from glassgauge.io.data.arrays import is_array, read_data
from glassgauge.io.files import readable_file
from glassgauge.models.modadd_task import marked_pairs

_NAMES = ("train_pairs", "train_data", "train", "pairs")
_HEADERS = (("x", "y"), ("a", "b"))


def read_pairs(source: object, modulus: int) -> tuple[Array, list[str]]:
    """(p, p) booleans from an array, a .npy, a .npz, JSON or a table, with any warnings."""
    if isinstance(source, str | os.PathLike) and not is_array(source):
        rows, warnings = _from_text(source, modulus)
    else:
        rows, warnings = read_data(source, _NAMES)
    marked = marked_pairs(rows, modulus)
    if rows.dtype != bool and (repeats := len(rows) - marked.sum()):
        warnings = [*warnings, Remark(f"Repeated training pairs count once ({repeats:,}).")]
    return marked, warnings


def _from_text(source: str | os.PathLike[str], modulus: int) -> tuple[Array, list[str]]:
    path = readable_file(source)
    require_within("The file's size in bytes", path.stat().st_size, MAX_FILE_BYTES)
    content = path.read_bytes()
    if content.startswith((b"PK\x03\x04", b"\x80")):
        raise InputError("It is not text or a NumPy file. Save the pairs with np.save.")
    if path.suffix.lower() == ".json":
        try:
            return np.array(json.loads(content)), []
        except (ValueError, RecursionError) as error:
            raise InputError(f"It is not a JSON list of [x, y] pairs ({error}).") from error
    from glassgauge.io.data.table import read_table  # It loads pandas.

    table = read_table(content, most_rows=len(content), columns_wanted=2)
    names = {table.names[column].lower(): column for column in table.numeric}
    named = next((pair for pair in _HEADERS if set(pair) <= set(names)), None)
    columns = [names[name] for name in named] if named else table.numeric
    rows = np.column_stack([table.numbers(column, is_choice=False)[0] for column in columns])
    if len(columns) != 2 and not (len(columns) == 3 and (rows[:, 2] >= modulus).all()):
        raise InputError(
            f"It needs two columns of numbers, or two headed x and y, and has {len(columns)}."
        )
    # The table's own warnings are of the order of its rows, which does not matter here.
    return rows, [warning for warning in table.warnings if "header" in warning]
