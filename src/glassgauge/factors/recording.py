"""Running a network over a text once, and keeping what the instrument needs."""

import math
from collections.abc import Callable

import numpy as np
from scipy.special import logsumexp

from glassgauge.core import InputError, Measure
from glassgauge.core.typing import Array, Floats
from glassgauge.factors.sample import FOLDS
from glassgauge.factors.tanh_layer import SATURATED, dominance, positions_to_inspect
from glassgauge.models.token_network import Stretch, TokenNetwork
from glassgauge.models.tokens import Tokens

# Squares of larger values, summed over a long text, would no longer be safe in float32's range.
_LARGEST_STATE = 1e30


class UnstableError(InputError):
    """The network's state grew without bound."""


class _TextMean:
    """A mean along the text. Neighbours are correlated, so its error comes from whole folds."""

    def __init__(self, length: int) -> None:
        self._length = length
        self._sums, self._counts = np.zeros((2, FOLDS))

    def add(self, positions: Array, values: Floats) -> None:
        folds = positions * FOLDS // self._length
        self._sums += np.bincount(folds, values, FOLDS)
        self._counts += np.bincount(folds, minlength=FOLDS)

    def measure(self) -> Measure:
        total = self._counts.sum()
        if not total:
            return Measure(None, "estimate")
        mean = self._sums.sum() / total
        spread = (self._sums - mean * self._counts) / total
        return Measure(mean, "estimate", math.sqrt(FOLDS * spread.var(ddof=1)))


def record(
    network: TokenNetwork,
    tokens: Tokens,
    into: Array | None,
    *,
    measured: bool = True,
    washout: int = 0,
    report: Callable[[int, int], None] | None = None,
) -> dict[str, Measure]:
    """Write the states into `into`. If `measured`, return the bits a token and the saturation."""
    tokens.require_vocabulary(network.vocabulary_size)
    layer = network.tanh_layer if measured else None
    of_tanh = ("margin", "saturated_share", "dominant_share", "dominant_sign_share")
    means = {
        name: _TextMean(len(tokens)) for name in ("bits_per_token", *(of_tanh if layer else ()))
    }
    inspected = positions_to_inspect(tokens, network.units)
    ends, last_state = tokens.starts + tokens.lengths, np.zeros((1, network.units))
    for stretch in network.run(tokens, logits=measured):
        positions = stretch.first + np.arange(len(stretch.states))
        _require_stable(stretch)
        if into is not None:
            into[stretch.first : positions[-1] + 1] = stretch.states
        sequence = np.searchsorted(tokens.starts, positions, side="right") - 1
        age = positions - tokens.starts[sequence]
        if stretch.logits is not None:
            followed = np.flatnonzero(positions + 1 < ends[sequence])
            right = stretch.logits[followed, tokens.ids[positions[followed] + 1]]
            nats = logsumexp(stretch.logits, axis=1)[followed] - right
            means["bits_per_token"].add(positions[followed], nats / math.log(2))
        if layer and stretch.drive is not None and stretch.input_drive is not None:
            kept = age >= washout
            means["margin"].add(positions[kept], np.abs(stretch.drive).mean(axis=1)[kept])
            saturated = (np.abs(stretch.states) >= SATURATED).mean(axis=1)
            means["saturated_share"].add(positions[kept], saturated[kept])
            rows = np.flatnonzero(kept & np.isin(positions, inspected))
            before = np.where(rows[:, None] > 0, stretch.states[rows - 1], last_state)
            before[age[rows] == 0] = 0
            shares = dominance(layer.W_h, before, stretch.input_drive[rows], stretch.drive[rows])
            means["dominant_share"].add(positions[rows], shares[:, 0])
            means["dominant_sign_share"].add(positions[rows], shares[:, 1])
            last_state = stretch.states[-1:]
        if report:
            report(int(positions[-1]) + 1, len(tokens))
    return {name: mean.measure() for name, mean in means.items()}


def _require_stable(stretch: Stretch) -> None:
    bounded = (np.abs(stretch.states) < _LARGEST_STATE).all(axis=1)
    if stretch.logits is not None:
        bounded &= np.isfinite(stretch.logits).all(axis=1)
    if not bounded.all():
        raise UnstableError(
            f"The network's state blows up by position {stretch.first + np.argmin(bounded):,}. "
            "Check --activation, or split the text into shorter sequences with --separator."
        )
