"""Layers that return their output together with a function that carries a gradient back.

This is all the differentiation that the analysis needs, so it can do without torch.
"""

from collections.abc import Callable, Iterable
from typing import Literal, TypeAlias, get_args

import numpy as np
import scipy  # Its parts load on first use, and most networks need none of them.

from glassgauge.core.typing import Floats

#: From the gradient for a layer's output to the gradient for its input.
Pullback: TypeAlias = Callable[[Floats], Floats]
Layer: TypeAlias = Callable[[Floats], tuple[Floats, Pullback]]
Nonlinearity = Literal["relu", "gelu", "gelu-tanh", "tanh", "square"]
NONLINEARITIES: tuple[Nonlinearity, ...] = get_args(Nonlinearity)


def chain(layers: Iterable[Layer], values: Floats) -> tuple[Floats, Pullback]:
    """Apply the layers in turn."""
    pullbacks = []
    for layer in layers:
        values, pullback = layer(values)
        pullbacks.append(pullback)

    def back(gradient: Floats) -> Floats:
        for pullback in reversed(pullbacks):
            gradient = pullback(gradient)
        return gradient

    return values, back


def affine(matrix: Floats, bias: Floats | float, values: Floats) -> tuple[Floats, Pullback]:
    return _times(values, matrix) + bias, lambda gradient: _times(gradient, matrix.T)


def _times(values: Floats, matrix: Floats) -> Floats:
    """One large product, where `@` would make a small one for each leading index."""
    return np.tensordot(values, matrix, axes=1)


def activate(name: Nonlinearity, u: Floats) -> tuple[Floats, Pullback]:
    if name == "relu":
        return np.maximum(u, 0), lambda gradient: gradient * (u > 0)
    if name == "square":
        return u * u, lambda gradient: 2 * gradient * u
    if name == "tanh":
        squashed = np.tanh(u)
        return squashed, lambda gradient: gradient * (1 - squashed**2)
    if name == "gelu":
        gate = scipy.special.ndtr(u)
        return u * gate, lambda g: g * (gate + u * np.exp(-u * u / 2) / np.sqrt(2 * np.pi))
    scale, cubic = np.sqrt(2 / np.pi), 0.044715
    gate = (1 + np.tanh(scale * u * (1 + cubic * u * u))) / 2
    return u * gate, lambda g: g * gate * (1 + 2 * u * (1 - gate) * scale * (1 + 3 * cubic * u * u))


def normalise(
    gain: Floats | float, bias: Floats | float, epsilon: float, centre: bool, values: Floats
) -> tuple[Floats, Pullback]:
    """LayerNorm, or RMSNorm where it does not centre."""

    def centred(array: Floats) -> Floats:
        return array - array.mean(-1, keepdims=True) if centre else array

    values = centred(values)
    size = np.sqrt((values**2).mean(-1, keepdims=True) + epsilon)
    unit = values / size

    def back(gradient: Floats) -> Floats:
        scaled = gradient * gain
        return centred((scaled - unit * (scaled * unit).mean(-1, keepdims=True)) / size)

    return unit * gain + bias, back


def attend(
    queries: Floats, keys: Floats, values: Floats, visible: Floats, share: float, constant: Floats
) -> tuple[Floats, Callable[[Floats], tuple[Floats, Floats, Floats]]]:
    """Mix the values by share·softmax(scores) + constant.

    The first three are (batch, head, position, size). `visible` and `constant` are (query, key).
    """
    scale = queries.shape[-1] ** -0.5
    scores = np.where(visible, scale * queries @ keys.mT, -np.inf)
    learned = scipy.special.softmax(scores, axis=-1)
    pattern = share * learned + constant

    def back(gradient: Floats) -> tuple[Floats, Floats, Floats]:
        pull = share * gradient @ values.mT
        scores = scale * learned * (pull - (pull * learned).sum(-1, keepdims=True))
        return scores @ keys, scores.mT @ queries, pattern.mT @ gradient

    return pattern @ values, back
