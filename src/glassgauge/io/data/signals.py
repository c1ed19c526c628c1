"""Which of a table's columns are signals, and which only count the time."""

import re
from dataclasses import dataclass, replace

import numpy as np

from glassgauge.core.errors import InputError, listing
from glassgauge.core.notices import Remark
from glassgauge.data.series import Series
from glassgauge.io.data.columns import Columns, chosen_columns
from glassgauge.io.data.order import TIME, time_order
from glassgauge.io.data.table import Table

_CLOCK = re.compile(r"|(t|time(stamp)?|date|step|index|idx|id|unnamed: 0)( ?[(\[].*|_m?s)?", re.I)


@dataclass(frozen=True)
class Signals:
    table: Table
    columns: list[int]
    backwards: bool
    warnings: list[str]

    def series(self, limit: int) -> tuple[Series, list[str]]:
        """The oldest steps, and every warning."""
        table = self.table.at(np.s_[: -limit - 1 : -1]) if self.backwards else self.table
        values, assumed = zip(*map(table.numbers, self.columns), strict=True)
        names = tuple(table.names[column] or f"column {column}" for column in self.columns)
        series = replace(Series.of(np.column_stack(values)), names=names)
        return series, [*self.warnings, *dict.fromkeys(w for some in assumed for w in some)]


def find_signals(table: Table, inputs: int | None, columns: Columns | None) -> Signals:
    warnings, every = list(table.warnings), range(len(table.names))
    if columns is not None:
        chosen = chosen_columns(columns, table.names, inputs)
        clocks = [c for c in table.numeric if c not in chosen and _is_clock(table, c, spare=True)]
    else:
        spare = len(table.numeric) > (inputs or 1)
        clocks = [column for column in table.numeric if _is_clock(table, column, spare)]
        chosen = [column for column in table.numeric if column not in clocks]
        if inputs not in (None, len(chosen)) or not chosen:
            raise InputError(_mismatch(table, inputs or 1, chosen, clocks))
        if unused := [table.label(c) for c in every if table.cells[0, c] and c not in chosen]:
            left_out = f"Left out as time, index or text: {listing(unused)}."
            warnings.append(Remark(f"{left_out} Set --columns to change that."))
    time, backwards, faults = time_order(table, sorted({*every} - {*chosen}))
    if time is not None and backwards:
        warnings.append(
            f"By its {table.label(time)}, the table runs from the newest row to the oldest. It was "
            "turned round."
        )
    warnings += faults + [
        f"The values in {table.label(column)} do not always rise. The rows were still read "
        "in the file's order, as one sequence. For trials, save (trials, time, inputs)."
        for column in clocks
        if not (backwards or faults) and (np.diff(table.values(column)) <= 0).any()
    ]
    return Signals(table, chosen, backwards, warnings)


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


def _is_clock(table: Table, column: int, spare: bool) -> bool:
    """It rises in even steps; or, with columns to `spare`, it is named as a time or an index."""
    name = table.names[column]
    if spare and any(table.names) and _CLOCK.fullmatch(name):
        return True
    for rows in (9, None):  # The first rows rule out nearly every signal.
        steps = np.diff(table.values(column, rows))
        steps = -steps if spare and TIME.fullmatch(name) and (steps < 0).all() else steps
        if not (len(steps) > 1 and steps.min() > 0 and np.ptp(steps) < 0.1 * steps.min()):
            return False
    return True
