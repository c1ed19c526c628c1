"""Numbers in a table's cells: which mark is the decimal one, and what their values are."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import islice

import numpy as np
import pandas as pd

from glassgauge.core.typing import Array, Floats

# By decimal mark. With a point, digits may also be grouped as in India: 12,34,567.
_GROUPED = {".": r"(?:,\d\d)*(?:[, '’]\d{3})+", ",": r"(?:[. '’]\d{3})+"}
_SPELLINGS = {
    mark: re.compile(
        rf"[-+]?(?:(?:\d+|[1-9]\d{{0,2}}{groups})(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?"
    )
    for mark, groups in _GROUPED.items()
}
NUMBER = re.compile("|".join(spelling.pattern for spelling in _SPELLINGS.values()))
#: A number that is a thousand times as large by one spelling as by the other.
TWO_WAYS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_VOTERS = 200


def decimal_mark(cells: Iterable[str]) -> str | None:
    """By the first cells that can be read only one way, if there are any.

    >>> [decimal_mark(["1,234", other]) for other in ("1,773,909", "0,5", "900")]
    ['.', ',', None]
    """
    marked = (cell for cell in cells if "." in cell or "," in cell)
    fits = ([mark for mark in ".," if _SPELLINGS[mark].fullmatch(cell)] for cell in marked)
    votes = Counter(islice((marks[0] for marks in fits if len(marks) == 1), _VOTERS))
    return max(votes, key=votes.__getitem__, default=None)


def values_of(cells: Array, mark: str) -> Floats:
    """NaN for whatever is not a number with this decimal mark."""
    text = pd.Series(cells, dtype=object)
    text = text.where(text.str.fullmatch(_SPELLINGS[mark]), "nan")
    if mark == "," or re.search("[, '’]", "".join(text.tolist())):
        text = text.str.translate(str.maketrans(mark, ".", ".,".replace(mark, "") + " '’"))
    return np.asarray(text.astype(float))  # `to_numeric` can be wrong in the last bit.
