"""Checks of options. Messages name the flag, which is also the Python argument's name."""

import math
from collections.abc import Iterable, Sequence
from numbers import Integral, Real
from typing import TypeVar

from glassgauge.core.errors import InputError, suggestion

Word = TypeVar("Word", bound=str)


def flag(name: str) -> str:
    """The command-line spelling of an argument."""
    return "--" + name.replace("_", "-")


def whole_number(name: str, value: object, least: int, most: int | None = None) -> int:
    """`value` as an int, if it is one and lies in the range."""
    if isinstance(value, Integral) and not isinstance(value, bool):
        number = int(value)
        if number >= least and (most is None or number <= most):
            return number
    span = f"of at least {least:,}" if most is None else f"from {least:,} to {most:,}"
    raise InputError(f"{flag(name)} must be a whole number {span}, not {value!r}.")


def real_number(
    name: str,
    value: object,
    *,
    least: float | None = None,
    above: float | None = None,
    most: float | None = None,
    below: float | None = None,
) -> float:
    """`value` as a float, if it is finite and meets every bound that is given."""
    if isinstance(value, Real) and not isinstance(value, bool):
        number = float(value)
        if (
            math.isfinite(number)
            and (least is None or number >= least)
            and (above is None or number > above)
            and (most is None or number <= most)
            and (below is None or number < below)
        ):
            return number
    bounds = {"at least": least, "above": above, "at most": most, "below": below}
    span = " and ".join(f"{words} {edge:g}" for words, edge in bounds.items() if edge is not None)
    wanted = f"a finite number, {span}" if span else "a finite number"
    raise InputError(f"{flag(name)} must be {wanted}, not {value!r}.")


def number_list(name: str, values: object, **bounds: float) -> list[float]:
    """`values` as a list of floats, if it has some and each passes `real_number`."""
    items = [] if isinstance(values, str) or not isinstance(values, Iterable) else list(values)
    if not items:
        raise InputError(f"{name} must be a list of numbers, not {values!r}.")
    return [real_number(name, item, **bounds) for item in items]


def one_of(name: str, value: object, choices: Sequence[Word]) -> Word:
    """The choice that equals `value`."""
    for choice in choices:
        if isinstance(value, str) and value == choice:
            return choice
    raise InputError(
        f"{flag(name)} must be one of {', '.join(choices)}, not {value!r}."
        + suggestion(str(value), choices)
    )


def switch(name: str, value: object) -> bool:
    """`value`, if it is True or False: the string "false" must not pass for true."""
    if value not in (True, False):
        raise InputError(f"{flag(name)} must be true or false, not {value!r}.")
    return bool(value)
