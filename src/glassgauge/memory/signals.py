"""The signals whose memory is measured: the inputs, or a few components of tokens or wide ones."""

from dataclasses import dataclass

import numpy as np

from glassgauge.core.errors import InputError
from glassgauge.core.typing import Array, Floats
from glassgauge.memory.drive import Drive

#: Any more inputs than this are measured through their components.
MOST_INPUTS = 64
MOST_COMPONENTS = 32
_MOST_BASELINE_TOKENS = 256
_ROWS_FOR_COMPONENTS = 2**14


@dataclass(frozen=True, eq=False)
class Signals:
    """`values` (positions, signals) have mean 0. For components, `share` is the variance kept."""

    values: Floats
    share: float | None = None


def signals_of(drive: Drive, *, whole: bool = False) -> Signals:
    """Components are the principal ones of W_x·x, which is all that the network receives."""
    if not np.ptp(drive.values, axis=0).any():
        raise InputError("A constant input leaves nothing to remember. Give data that varies.")
    if not drive.is_tokens and (whole or drive.stack.input_size <= MOST_INPUTS):
        shifted = drive.values - drive.values[0]  # First, so that a constant comes out as 0.
        return Signals(shifted - shifted.mean(axis=0))
    W_x, embedding = drive.stack.layers[0].W_x, drive.stack.embedding
    # The lengths and angles of W_x·x, in fewer numbers.
    triangle = np.asarray(np.linalg.qr(W_x, mode="r"))
    if drive.is_tokens:
        seen, token, counts = np.unique(drive.values, return_inverse=True, return_counts=True)
        points = triangle.T[seen] if embedding is None else embedding[seen] @ triangle.T
        axes, share = _leading_axes(points, counts / counts.sum())
        values = (points @ axes)[token]
    else:
        points = drive.values[:: 1 + len(drive.values) // _ROWS_FOR_COMPONENTS] @ triangle.T
        axes, share = _leading_axes(points, np.full(len(points), 1 / len(points)))
        values = drive.values @ (triangle.T @ axes)
    return Signals(values - values.mean(axis=0), share)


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

    def __init__(self, drive: Drive, signals: Signals) -> None:
        self._drive, self._signals = drive, signals.values
        if drive.is_tokens:
            seen, counts = np.unique(drive.values, return_counts=True)
            self._tokens = seen[np.argsort(-counts, kind="stable")[:_MOST_BASELINE_TOKENS]]
        else:
            self._knots = np.quantile(self._signals, [0.2, 0.4, 0.6, 0.8], axis=0)
            self._scales = np.tile(self._signals.std(axis=0), 5).clip(np.finfo(float).tiny)

    def __call__(self, places: Array) -> Floats:
        now = self._signals[places]
        if self._drive.is_tokens:
            return np.hstack([now, self._drive.values[places, None] == self._tokens])
        hinges = [np.maximum(now - knot, 0) for knot in self._knots]
        return np.asarray(np.hstack([now, *hinges]) / self._scales)
