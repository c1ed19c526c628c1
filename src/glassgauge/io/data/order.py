"""Which way time runs in a table, by its dates or by a column that is named as a time."""

import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from glassgauge.core.errors import InputError
from glassgauge.core.notices import Assumption
from glassgauge.core.typing import Array, Floats
from glassgauge.io.data.table import Table

#: A lone T may be a temperature.
TIME = re.compile(
    r"(t|(?i:(date|unix|epoch)?[ _]?time(stamp)?|date|datum|fecha|step|year))( ?[(\[].*|_m?s)?"
)
_FINER = re.compile(r"quarter|month|week|day|hour|minute|second|time", re.I)
_TIME_OF_DAY = re.compile(r"\d\d?:\d\d[\d:.,]* ?([ap]m)?", re.I)
_MONTH = "(jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)"
# pandas would also take "Mon", "1-2" and "10 m" for dates.
_DATE = re.compile(
    r"\d:\d\d|\d+[-/. ]+\w+[-/., ]+\d\d|(19|20)\d\d[-/ _年]?[qmw]?\d|\w[-/ ](19|20)\d\d"
    rf"|{_MONTH}[a-z]*[-./ ]+\d|\d[- ]?{_MONTH}(\d|$)|^[01]\d/\d\d$",
    re.I,
)
_DATE_AS_NUMBER = re.compile(r"(19|20)\d\d[01]\d[0-3]\d(\d\d){0,3}")
#: Those that pandas does not guess. Excel writes a month as Jan-19, and Stata a day as 05jan2019.
_UNGUESSED = ("ISO8601", "%b-%y", "%b %y", "%y-%b", "%Y %b", "%b-%d", "%d-%b", "%d%b%Y", "%m/%y")
#: Such as 2019 Q1, 2019-W05 and 2019M1, which sort by their numbers from the left.
_YEAR_FIRST = re.compile(r"(19|20)\d\d[-_ qwm年月日\d]+", re.I)
_LOOKED_AT = 20
_MOST_PARSED_SINGLY = 2_000
_NEARLY_ALL = 0.8  # Clocks are put back, and midnight comes round.


def time_order(table: Table, unused: list[int]) -> tuple[int | None, bool, list[str]]:
    """The column among `unused` that shows the order, whether it runs backwards, and warnings."""
    words = [column for column in unused if column not in table.numeric]
    dates = [column for column in words if _mostly(_DATE.search, table.cells[:, column])]
    dates.sort(key=lambda column: _mostly(_TIME_OF_DAY.fullmatch, table.cells[:, column]))
    named = [column for column in unused if TIME.fullmatch(table.names[column])]
    named += [c for c in unused if all(map(_DATE_AS_NUMBER.fullmatch, table.cells[:, c]))]
    finer = [column for column in unused if _FINER.fullmatch(table.names[column])]
    candidates = [column for column in dict.fromkeys(dates + named) if _varies(table, column)]
    if dates + named and not candidates:  # Within one year, the months show the order.
        candidates = [column for column in finer if _varies(table, column)]
    readings = {c: _readings(table, c) for c in {*candidates, *finer} if c in dates + table.numeric}
    column = next((column for column in candidates if readings.get(column)), None)
    if column is None:
        unread = "could not be read as dates, so the first row was taken for the oldest."
        return None, False, [Assumption(f"The {table.label(c)} {unread}") for c in candidates[:1]]
    ties = [readings[c][0] for c in dict.fromkeys(dates + finer) if c != column and readings.get(c)]
    # Of 01/02/2020's two readings, the one that puts the rows in better order is the true one.
    orders = [_steps(times, ties) for times in readings[column]]
    disorder = [min(np.mean(steps < 0), np.mean(steps > 0)) for _, steps in orders]
    best = [order for order, own in zip(orders, disorder, strict=True) if own == min(disorder)]
    ways = {bool(np.sum(steps < 0) > _NEARLY_ALL * np.count_nonzero(steps)) for _, steps in best}
    if len(ways) > 1:
        raise InputError(
            f"{table.holding(0, column)}. Time runs one way if the day comes first, and the other "
            "way if the month does. Write the dates as 2020-01-31."
        )
    (places, steps), backwards = best[0], ways.pop()
    rising = (clock for clock in named if (np.diff(table.values(clock)) > 0).all())
    if backwards and column not in named and (clock := next(rising, None)) is not None:
        clash = f"The dates in {table.label(column)} fall, while {table.label(clock)} rises."
        return clock, False, [f"{clash} The rows were read in the file's order."]
    return column, backwards, list(_faults(table, column, places, -steps if backwards else steps))


def _faults(table: Table, column: int, places: Array, steps: Floats) -> Iterator[str]:
    for found, fault in (
        (steps < 0, "is out of order"),
        (steps == 0, "repeats the time before it"),
    ):
        if found.any():
            count = f" ({found.sum():,} rows do so)" * int(found.sum() > 1)
            yield (
                f"{table.holding(places[1 + np.argmax(found)], column)}, which {fault}{count}. "
                "The rows were still read as consecutive steps of one sequence. Sort them, keep "
                "one for each time, or save trials as (trials, time, inputs)."
            )


def _steps(times: Floats, ties: list[Floats]) -> tuple[Array, Floats]:
    """The rows that have a time, and from each to the next whether it rises (1) or falls (-1)."""
    places = np.flatnonzero(~np.isnan(times))
    steps = np.zeros(len(places) - 1)
    for values in (times, *ties):
        steps = np.where(steps, steps, np.nan_to_num(np.sign(np.diff(values[places]))))
    return places, steps


def _readings(table: Table, column: int) -> list[Floats]:
    """The times by each spelling that fits, with NaN for rows that have none."""
    if column in table.numeric:
        return [values] if np.isfinite(values := table.values(column)).sum() > 1 else []
    cells = pd.Series(table.cells[:, column], dtype=object).replace("", None)
    with warnings.catch_warnings(action="ignore"):  # Of just what is in question: day or month.
        example, filled = cells.dropna().iloc[0], cells.count()
        formats = {guess_datetime_format(example, dayfirst=first) for first in (False, True)}
        found = [
            _times(cells, format=spelling) for spelling in [*_UNGUESSED, *filter(None, formats)]
        ]
        if whole := [times for times in found if np.isfinite(times).sum() == filled > 1]:
            return whole
        turned = cells.str.replace(r"^([Qq]\d)\W(\d{4})$", r"\2\1", regex=True)
        if filled > 1 and all(map(_YEAR_FIRST.fullmatch, turned.dropna())):
            padded = turned.str.replace(r"\D*(\d+)", lambda part: part[1].zfill(9), regex=True)
            return [np.asarray(padded.rank(method="dense"), float)]
        # Each cell for itself is slow. Rows are skipped in runs, so that neighbours still meet.
        runs = cells.index // _LOOKED_AT % (len(cells) // _MOST_PARSED_SINGLY + 1)
        some = cells.where(runs == 0)
        found = [_times(some, format="mixed", dayfirst=first) for first in (False, True)]
    return [times for times in found if np.isfinite(times).sum() > max(some.count() / 2, 1)]


def _times(cells: pd.Series, **spelling: object) -> Floats:
    """The dates' ranks, since a float can't hold every nanosecond."""
    with suppress(ValueError, OverflowError, re.error):
        dates = pd.to_datetime(cells, errors="coerce", utc=True, **spelling)
        return np.asarray(dates.rank(method="dense"), float)
    return np.full(len(cells), np.nan)


def _mostly(matches: Callable[[str], object], cells: Array) -> bool:
    filled = cells[cells != ""][:_LOOKED_AT]
    return 2 * sum(matches(cell[:80]) is not None for cell in filled) > len(filled)


def _varies(table: Table, column: int) -> bool:
    return bool((table.cells[:, column] != table.cells[0, column]).any())
