"""The signals whose memory is measured: the inputs, or a few components of tokens or wide ones."""

from dataclasses import dataclass

import numpy as np

from glassgauge.core.errors import InputError
from glassgauge.core.typing import Array, Floats
from glassgauge.data.sequences import Sequences
from glassgauge.data.tokens import commonest
from glassgauge.sources.recording import Recording

#: Any more inputs than this are measured through their components.
MOST_INPUTS = 64
MOST_COMPONENTS = 32
_MOST_BASELINE_TOKENS = 256
_ROWS_FOR_COMPONENTS = 2**14
_MOST_ONE_HOT = 512


@dataclass(frozen=True, eq=False)
class Signals:
    """`values` (positions, signals) have mean 0. For components, `share` is the variance kept."""

    values: Floats
    share: float | None = None


def require_varying(data: Sequences) -> None:
    if not np.ptp(data.values, axis=0).any():
        raise InputError("A constant input leaves nothing to remember. Give data that varies.")


def signals_of(recording: Recording, *, whole: bool = False) -> Signals:
    """Components are the principal ones of what the network receives, or else of the input."""
    given, received = recording.data.values, recording.received
    require_varying(recording.data)
    if recording.data.is_tokens:
        seen, token, counts = np.unique(given, return_inverse=True, return_counts=True)
        chances = counts / counts.sum()
        points, covered = _one_hot(chances) if received is None else (received[seen], 1.0)
        axes, share = _leading_axes(points, chances)
        values, share = (points @ axes)[token], share * covered
    elif whole or given.shape[1] <= MOST_INPUTS:
        shifted = given - given[0]  # First, so that a constant comes out as 0.
        return Signals(shifted - shifted.mean(axis=0))
    else:
        some = given[:: 1 + len(given) // _ROWS_FOR_COMPONENTS]
        points = some if received is None else some @ received
        axes, share = _leading_axes(points, np.full(len(points), 1 / len(points)))
        values = given @ (axes if received is None else received @ axes)
    return Signals(values - values.mean(axis=0), share)


def _one_hot(chances: Floats) -> tuple[Floats, float]:
    """Vectors that mark only the commonest tokens, and the share of the variance that they keep."""
    marked = np.argsort(-chances, kind="stable")[:_MOST_ONE_HOT]
    variances = chances * (1 - chances)
    covered = variances[marked].sum() / variances.sum() if len(chances) > _MOST_ONE_HOT else 1
    return np.asarray(np.arange(len(chances))[:, None] == marked, np.float64), float(covered)


def _leading_axes(points: Floats, weights: Floats) -> tuple[Floats, float]:
    """Axes (dimensions, components) that give unit variance, and the share of it they hold."""
    spread = (points - weights @ points) * np.sqrt(weights)[:, None]
    variances, axes = np.linalg.eigh(spread.T @ spread)
    real = np.flatnonzero(variances > 1e-10 * variances[-1] + 1e-24 * np.mean(points**2))[::-1]
    if not len(real):
        raise InputError("The network's input weights are blind to how these inputs differ.")
    kept = real[:MOST_COMPONENTS]
    share = 1.0 if len(kept) == len(real) else float(variances[kept].sum() / variances.sum())
    return axes[:, kept] / np.sqrt(variances[kept]), share


class Present:
    """What a reader with no memory would have: functions of the current input alone.

    They are piecewise linear for numbers, and say which token it is for tokens.
    """

    def __init__(self, data: Sequences, signals: Signals) -> None:
        self._data, self._signals = data, signals.values
        if data.is_tokens:
            self._tokens = commonest(data.values, _MOST_BASELINE_TOKENS)
        else:
            self._knots = np.quantile(self._signals, [0.2, 0.4, 0.6, 0.8], axis=0)
            self._scales = np.tile(self._signals.std(axis=0), 5).clip(np.finfo(float).tiny)

    def __call__(self, places: Array) -> Floats:
        now = self._signals[places]
        if self._data.is_tokens:
            return np.hstack([now, self._data.values[places, None] == self._tokens])
        hinges = [np.maximum(now - knot, 0) for knot in self._knots]
        return np.asarray(np.hstack([now, *hinges]) / self._scales)
