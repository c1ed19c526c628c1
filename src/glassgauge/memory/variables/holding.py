"""When a variable can be read, and when that is memory of its own."""

from dataclasses import dataclass

import numpy as np

from glassgauge.core.typing import Array, Floats
from glassgauge.memory.variables.curves import Curve, Findings

#: A score, or a lead over a control, under this share of the variable's best counts for nothing.
FAINT = 0.1
_CLEAR = 3.0  # Standard errors, for a lead.


@dataclass(frozen=True, eq=False)
class Holding:
    """Each is (variable, step), and implies the one before."""

    decodable: Array
    #: It is not there only by way of the other variables.
    own: Array
    #: Nor does the present input give it as well.
    held: Array


def holding(curve: Curve, found: Findings, from_input: Curve | None, shift: float = 0.0) -> Holding:
    """For `curve`, moved by `shift` errors. Wherever a score is NaN, nothing is decodable."""
    value = curve.value + shift * curve.error
    least = FAINT * np.nan_to_num(found.decoding.value).max(axis=1, keepdims=True)
    decodable = _is_clear(value, curve) & (value > np.fmax(least, found.decoding.luck))
    rest = found.beyond_others
    own = np.isnan(found.shares) | (found.shares < least) | _is_clear(rest.value, rest)
    beyond_input = np.ones(value.shape, bool)
    if from_input is not None:
        lead = value - from_input.value
        margin = np.maximum(_CLEAR * np.hypot(curve.error, from_input.error), least)
        is_given = from_input.value > np.minimum(from_input.luck, 2 * from_input.error)
        beyond_input = ~is_given | (lead > margin)
    return Holding(decodable, decodable & own, decodable & own & beyond_input)


def _is_clear(value: Floats, curve: Curve) -> Array:
    return np.asarray(value > np.maximum(curve.luck, 2 * curve.error))
