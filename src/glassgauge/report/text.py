"""Numbers and users' text, written for people."""

import math
from collections.abc import Sequence
from decimal import ROUND_DOWN, Context
from typing import Any

from glassgauge.core import Measure

_MOST_LISTED = 8
_LONGEST_TABLE = 300  # Characters.


def printable(text: object) -> str:
    r"""Text with its control characters spelled out, so that a file's name can't drive a terminal.

    >>> print(printable("a\x1b[2Jb"))
    a\x1b[2Jb
    """
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))


def capitalised(text: str) -> str:
    """As it would open a sentence. A symbol or a measure's name stays as it is spelt.

    >>> capitalised("mean R²"), capitalised("ρ at 3"), capitalised("mean_r2 at 3")
    ('Mean R²', 'ρ at 3', 'mean_r2 at 3')
    """
    is_spelt = not text[:1].isascii() or "_" in text.partition(" ")[0]
    return text if is_spelt else text[:1].upper() + text[1:]


def count(number: int, noun: str) -> str:
    """
    >>> count(1, "run"), count(1024, "run")
    ('1 run', '1,024 runs')
    """
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def with_and(parts: Sequence[str]) -> str:
    """
    >>> with_and(["a"]), with_and(["a", "b", "c"])
    ('a', 'a, b and c')
    """
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def value_text(value: Any, digits: int = 6, most: int = _MOST_LISTED, *, cut: bool = False) -> str:
    """With `cut`, digits are cut off and not rounded, since rounding could cross a bound.

    >>> value_text([0.123456789, None, 2, 3], most=3)
    '0.123457, null, 2, … (4 in all)'
    """
    if value is None:
        return "null"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}"
    if isinstance(value, float):
        if not cut:
            return f"{value:.{digits}g}"
        kept = float(Context(prec=digits, rounding=ROUND_DOWN).create_decimal(repr(value)))
        return value_text(kept, digits) + "…" * (kept != value)
    if not isinstance(value, list):
        return printable(value)
    items = [
        f"[{value_text(item, digits, most, cut=cut)}]"
        if isinstance(item, list)
        else value_text(item, digits, cut=cut)
        for item in value[:most]
    ]
    return ", ".join(items) + (f", … ({len(value):,} in all)" if len(value) > most else "")


def measure_text(measure: Measure) -> str:
    """A measure's value. An estimate shows its standard error, and no digits far below that.

    >>> measure_text(Measure(0.0184123, "estimate", 0.00012))
    '0.01841 ± 0.00012'
    >>> measure_text(Measure(1234.5, "estimate", 123.4))
    '1230 ± 120'
    >>> measure_text(Measure(0.99999991, "bound"))
    '0.999999…'
    >>> measure_text(Measure([0.99999, 0.5, None], "bound", dims=("frequency",)))
    '0.9999…, 0.5, null'
    """
    value, error = measure.value, measure.error
    if value and len(measure.dims) > 1 and len(str(value)) > _LONGEST_TABLE:
        return f"by {' and '.join(measure.dims)}: see result.json"
    if measure.kind == "bound":
        return value_text(value, 4 if isinstance(value, list) else 6, cut=True)
    if not (isinstance(value, float) and isinstance(error, float) and value and error):
        return value_text(value, 4 if isinstance(value, list) else 6)
    if measure.kind == "approximation":
        return f"{value_text(value, 4)} (off by {error:.2g})"
    digits = math.floor(math.log10(abs(value))) - math.floor(math.log10(error)) + 2
    if measure.kind == "exact" and digits > 7:
        return value_text(value)
    return f"{_rounded(value, min(max(digits, 2), 6))} ± {_rounded(error, 2)}"


def _rounded(value: float, digits: int) -> str:
    """As 120, and not 1.2e+02."""
    return value_text(float(value_text(value, digits)))
