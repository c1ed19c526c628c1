"""Whole numbers that a user lists, as 0-7,12."""

import re
from collections.abc import Iterable
from typing import TypeAlias

from glassgauge.core.checks import flag, whole_number
from glassgauge.core.errors import InputError

Ranges: TypeAlias = str | int | Iterable[int]


def parse_ranges(name: str, given: Ranges, most: int) -> tuple[int, ...]:
    """Distinct numbers from 0 to `most`, in rising order. `name` is the option's.

    >>> parse_ranges("units", "8, 0-2", 9), parse_ranges("units", [3, 1, 3], 9)
    ((0, 1, 2, 8), (1, 3))
    """
    spans: list[tuple[object, object]] = []
    if isinstance(given, str):
        for part in re.split(r"[,\s]+", re.sub(r"\s*[-–]\s*", "-", given).strip(" ,[]")):
            found = re.fullmatch(r"([0-9]{1,18})(?:-([0-9]{1,18}))?", part)
            if not found or int(found[1]) > int(found[2] or found[1]):
                raise InputError(
                    f"{flag(name)} must be numbers from 0 up and rising ranges, "
                    f"such as 0-31 or 1,8,20-27, not {given!r}."
                )
            spans.append((int(found[1]), int(found[2] or found[1])))
    else:
        spans = [(item, item) for item in (given if isinstance(given, Iterable) else [given])]
    numbers: set[int] = set()
    for span in spans:
        first, last = (whole_number(name, edge, 0, most) for edge in span)
        numbers.update(range(first, last + 1))
    return tuple(sorted(numbers))
