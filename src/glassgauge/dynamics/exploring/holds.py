"""The inputs to hold still: those that a user names, or else 0 and the data's resting ones."""

from collections.abc import Iterable
from numbers import Real
from typing import NamedTuple

import numpy as np

from glassgauge.core.errors import InputError
from glassgauge.core.typing import Floats
from glassgauge.data.sequences import Sequences
from glassgauge.data.tokens import Tokens, commonest
from glassgauge.dynamics.exploring.resting import resting_inputs
from glassgauge.sources.dynamics import Dynamics

MOST_HOLDS = 64
_USUAL_TOKENS, _MOST_SHOWN = 3, 8
_NO_TOKEN = "none"


class Hold(NamedTuple):
    label: str
    values: Floats  # (inputs,)


def hold_of(values: Floats, digits: int = 4) -> Hold:
    """
    >>> hold_of(np.array([0.5, 0])).label, hold_of(np.zeros(3)).label
    ('0.5,0', '0')
    """
    shown = ",".join(f"{value + 0:.{digits}g}" for value in values[:_MOST_SHOWN])
    return Hold(shown + ",…" * (len(values) > _MOST_SHOWN) if values.any() else "0", values)


def usual_holds(dynamics: Dynamics, data: Sequences | None, *, reads_tokens: bool) -> list[Hold]:
    """0, and the data's resting inputs or its commonest tokens."""
    zero = np.zeros(dynamics.input_size)
    if data is None:
        return [Hold("no token", zero) if reads_tokens else hold_of(zero)]
    if isinstance(data, Tokens):
        usual = commonest(data.ids, _USUAL_TOKENS)
        return [Hold("no token", zero), *(_token(dynamics, data, int(each)) for each in usual)]
    levels = [level for level in resting_inputs(data) if level.any()]
    return [hold_of(values) for values in (zero, *levels)]


def likeliest_hold(dynamics: Dynamics, data: Sequences) -> Hold:
    """The data's commonest resting input, or else its mean, under a label that says which."""
    if len(levels := resting_inputs(data)):
        return Hold(f"{hold_of(levels[0]).label} (where the input rests)", levels[0])
    mean = dynamics.mean_input(data)
    if data.is_tokens:
        return Hold("the mean of the tokens", mean)
    return Hold(f"{hold_of(mean).label} (the input's mean)", mean)


def given_holds(
    given: object, dynamics: Dynamics, tokens: Tokens | None, kinds: int | None
) -> list[Hold]:
    """What `--hold` names: rows of numbers, or for a network that is run on `tokens`, tokens."""
    given = given.tolist() if hasattr(given, "tolist") else given
    items = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if items and tokens is None and dynamics.input_size > 1 and all(map(_is_number, items)):
        items = [items]
    if not 0 < len(items) <= MOST_HOLDS:
        raise InputError(f"--hold takes from 1 to {MOST_HOLDS} inputs, not {len(items):,}.")
    if tokens is not None:
        holds = [_named_token(item, dynamics, tokens, kinds or 0) for item in items]
    else:
        holds = [hold_of(_row(item, dynamics.input_size), digits=7) for item in items]
    return list({hold.values.tobytes(): hold for hold in holds}.values())


def _is_number(item: object) -> bool:
    return isinstance(item, Real)


def _row(given: object, size: int) -> Floats:
    parts = given.split(",") if isinstance(given, str) else given
    try:
        row = np.array(parts, np.float64, ndmin=1)
    except (TypeError, ValueError):
        row = np.full(1, np.nan)
    if row.ndim > 1 or isinstance(given, bool) or not (np.abs(row) < 1e100).all():
        raise InputError(f"--hold must be finite numbers with commas between, not {given!r:.80}.")
    if row.tolist() == [0]:
        return np.zeros(size)
    if len(row) != size:
        raise InputError(
            f"--hold needs a number for each input, or a lone 0. The network takes {size}, and "
            f"{given!r:.80} has {len(row)}."
        )
    return row + 0


def _named_token(given: object, dynamics: Dynamics, tokens: Tokens, kinds: int) -> Hold:
    text = str(given)
    if text == _NO_TOKEN:
        return Hold("no token", np.zeros(dynamics.input_size))
    if text.isascii() and text.isdigit() and len(text) < 19:
        token = int(text)
    else:
        token = next((each for each in range(kinds) if tokens.label(each) == text), kinds)
    if token >= kinds:
        raise InputError(
            f"The network reads tokens, so --hold must be an id from 0 to {kinds - 1:,}, a token "
            f"as the data spells it, or {_NO_TOKEN}, and not {given!r:.80}."
        )
    return _token(dynamics, tokens, token)


def _token(dynamics: Dynamics, tokens: Tokens, token: int) -> Hold:
    is_spelt = tokens.kind == "bytes" or token in tokens.names
    label = f"token {token}" + f" ({tokens.label(token)!r})" * is_spelt
    return Hold(label, dynamics.embed(np.array(token)))
