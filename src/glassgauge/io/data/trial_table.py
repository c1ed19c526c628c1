"""A table with a row for each trial. Unlike a series, it may hold words and have gaps."""

from collections import Counter
from dataclasses import replace

import numpy as np

from glassgauge.core.errors import InputError
from glassgauge.core.limits import MAX_FILE_BYTES
from glassgauge.core.typing import Array
from glassgauge.io.data import table as tables
from glassgauge.io.data.table import Table

#: "none" and "null" are fair names for a class, and are gaps only among numbers.
_GAPS = {"", "nan", "na", "n/a", "#n/a", "<na>"}
_GAPS_IN_NUMBERS = _GAPS | {"none", "null", "?", "-"}


def read_trial_table(content: bytes) -> tuple[list[tuple[str, Array]], list[str]]:
    r"""Each column's name, with its numbers (NaN for a gap) or its words ("" for a gap).

    >>> read_trial_table(b"side;size\nleft;0,5\nNA;\n")[0]
    [('side', array(['left', ''], dtype='<U4')), ('size', array([0.5, nan]))]
    """
    table = _table(content)
    names = table.names if any(table.names) else [f"column {n}" for n in range(len(table.names))]
    filled = [at for at, name in enumerate(names) if name or any(row[at] for _, row in table.rows)]
    # A skipped row matters only if it was a trial, and then the rows are too few.
    warnings = [warning for warning in table.warnings if "consecutive steps" not in warning]
    return [(names[at], _column(table, at)) for at in filled], warnings


def _table(content: bytes) -> Table:
    text, warnings = tables._text(content)
    delimiter = tables._delimiter(text, 1)
    rows = [row for row in tables._rows(text, delimiter) if not row[1][0].startswith("# ")]
    body = [cells for _, cells in rows[: tables._SAMPLE]]
    body = body[len(body) // 2 :]
    width = Counter(map(len, body)).most_common(1)[0][0] if body else 0
    if any(tables._is_numeric(body, column) for column in range(width)):
        return tables.read_table(content, most_rows=MAX_FILE_BYTES, columns_wanted=1)
    # With words alone, the header is the first row that fills the columns.
    used = sum(any(cells[at : at + 1] > [""] for cells in body) for at in range(width))
    first = next((at for at, (_, cells) in enumerate(rows) if sum(map(bool, cells)) >= used), 0)
    if len(rows) < first + 2:
        raise InputError("It has no rows of values. Give a header, and a row for each trial.")
    (line, names), *kept = (tables._of_width(row, width) for row in rows[first:])
    if all(any(row[at] == name for _, row in kept) for at, name in enumerate(names) if name):
        raise InputError(f"Row {line:,} holds values. Put a row above it that names each column.")
    return Table(names[:width], [], kept, delimiter, warnings)


def _column(table: Table, column: int) -> Array:
    cells = [row[column] for _, row in table.rows]
    given = [at for at, cell in enumerate(cells) if cell.lower() not in _GAPS_IN_NUMBERS]
    words = [at for at in given if not tables._NUMBER.fullmatch(cells[at])]
    if 2 * len(words) >= len(given):
        return np.array(["" if cell.lower() in _GAPS else cell for cell in cells])
    if words:
        raise InputError(
            f"Row {table.rows[words[0]][0]:,}, {table.label(column)} holds {cells[words[0]]!r:.40} "
            "among numbers. Put a number there or leave it empty, or give every class as a word."
        )
    numbers = np.full(len(cells), np.nan)
    numbers[given] = replace(table, rows=[table.rows[at] for at in given]).numbers(column)
    return numbers
