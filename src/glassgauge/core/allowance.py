"""Limits on the size of a user's files, models and data, which the user can raise.

Each is well above real use. They turn a damaged or hostile file into a quick message, where it
would otherwise fill memory.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from glassgauge.core.checks import real_number
from glassgauge.core.errors import InputError

MAX_FILE_BYTES = 2**31
#: What a file's arrays take as float64, with compression undone and sparse matrices filled in.
MAX_UNPACKED_BYTES = 2**32
#: In one recurrent layer. A dense matrix of this side is 2 GiB of float64.
MAX_UNITS = 2**14
#: Time steps in a data set, over all its sequences.
MAX_POSITIONS = 10**8

_factor: ContextVar[float] = ContextVar("limit_factor", default=1.0)


@contextmanager
def raised_limits(factor: float) -> Iterator[None]:
    """Multiply every limit by `factor` inside the block, in this thread."""
    token = _factor.set(real_number("raise_limits", factor, least=1))
    try:
        yield
    finally:
        _factor.reset(token)


def limit_factor() -> float:
    """The factor in force, to hand on to another thread or process."""
    return _factor.get()


def require_within(what: str, amount: int, limit: int) -> None:
    """Refuse an amount past its limit. `what` is the subject of the message's first sentence.

    >>> with raised_limits(2):
    ...     require_within("The number of units", 150, 100)
    """
    allowed = limit * _factor.get()
    if amount > allowed:
        raise InputError(
            f"{what} is {amount:,}, above the limit of {int(allowed):,}. If that is as intended "
            f"and there is the memory for it, set --raise-limits FACTOR to {-(-amount // limit):,} "
            "or more."
        )
