"""A table with a row for each trial. Unlike a series, it may hold words and have gaps."""

import numpy as np

from glassgauge.core.errors import InputError
from glassgauge.core.typing import Array
from glassgauge.io.data.numbers import NUMBER
from glassgauge.io.data.table import Table, read_table

#: "none" and "null" are fair names for a class, and are gaps only among numbers.
_GAPS = {"", "nan", "na", "n/a", "#n/a", "<na>"}
_GAPS_IN_NUMBERS = _GAPS | {"none", "null", "?", "-"}


def read_trial_table(content: bytes) -> tuple[list[tuple[str, Array]], list[str]]:
    r"""Each column's name, with its numbers (NaN for a gap) or its words ("" for a gap).

    >>> read_trial_table(b"side;size\nleft;0,5\nNA;\n")[0]
    [('side', array(['left', ''], dtype='<U4')), ('size', array([0.5, nan]))]
    """
    table = read_table(content, most_rows=len(content), columns_wanted=1, words=True)
    names = table.names if any(table.names) else [f"column {n}" for n in range(len(table.names))]
    filled = {
        at: _column(table, at) for at, name in enumerate(names) if name or any(table.cells[:, at])
    }
    # A skipped row matters only if it was a trial, and then the rows are too few.
    warnings = [warning for warning in table.warnings if "consecutive steps" not in warning]
    warnings += dict.fromkeys(warning for _, assumed in filled.values() for warning in assumed)
    return [(names[at], values) for at, (values, _) in filled.items()], warnings


def _column(table: Table, column: int) -> tuple[Array, list[str]]:
    cells = table.cells[:, column]
    given = np.flatnonzero([cell.lower() not in _GAPS_IN_NUMBERS for cell in cells])
    words = [at for at in given.tolist() if not NUMBER.fullmatch(cells[at])]
    if 2 * len(words) >= len(given):
        return np.array(["" if cell.lower() in _GAPS else cell for cell in cells]), []
    if words:
        raise InputError(
            f"{table.holding(words[0], column)} among numbers. Put a number there or leave it "
            "empty, or give every class as a word."
        )
    numbers = np.full(len(cells), np.nan)
    numbers[given], warnings = table.at(given).numbers(column, is_choice=False)
    return numbers, warnings
