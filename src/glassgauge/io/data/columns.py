"""`--columns`: which of the data's columns the user chose."""

import re
from collections.abc import Sequence
from numbers import Integral

from glassgauge.core.errors import InputError, listing, suggestion

#: Names or numbers from 0, as a list or with commas between.
Columns = str | int | Sequence[str | int]


def chosen_columns(columns: Columns, names: list[str], inputs: int | None) -> list[int]:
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
