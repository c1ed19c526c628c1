"""The one error that users are meant to see, and help in wording it."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A file or an option can't be used. The message gives the cause and the remedy.

    It is a `ValueError`. The command line prints it without a traceback, and exits with status 2.

    Example:
        >>> from glassgauge import InputError, models
        >>> try:
        ...     models.SparseInput(sparsity=2)
        ... except InputError as error:
        ...     print(error)
        --sparsity must be a finite number, at least 0 and below 1, not 2.
    """


class OwnCodeError(InputError):
    """A user's own code failed. The message names it, so no file is to be blamed."""


def listing(items: Iterable[str], most: int = 12) -> str:
    """Join names for a message, cutting a long list short.

    >>> listing("abcd", most=2)
    'a, b and 2 more'
    """
    names = list(items)
    shown = ", ".join(names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known word, or nothing where none is near."""
    nearest = get_close_matches(word, list(known), n=1)
    return f" Did you mean {nearest[0]!r}?" if nearest else ""
