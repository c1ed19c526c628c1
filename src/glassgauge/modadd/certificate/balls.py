"""Layers that carry, with each vector, a proved bound on its distance from the exact one.

The distance is Euclidean, so a matrix stretches it by its spectral norm and no second product is
needed. A sum of N products in any order is off by at most N·ε times the sum of their sizes.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import softmax

from glassgauge.core.typing import Floats
from glassgauge.modadd.certificate.proof import TINY
from glassgauge.models.layers import Nonlinearity, activate
from glassgauge.models.modadd import EPSILON

# Covers the rounding in working out a radius, or a length, itself.
_UP = 1 + 2.0**-20
# What is assumed of the library's exp, tanh and normal integral, with the few steps around them.
_ELEMENTARY = 64 * EPSILON
# The steepest slope of each activation but the square, and the operations that it takes.
_ACTIVATIONS = {"relu": (1, 1), "tanh": (1, 1), "gelu": (1.13, 2), "gelu-tanh": (1.13, 7)}


def length(vectors: Floats) -> Floats:
    """At least the Euclidean length along the last axis."""
    lengths: Floats = np.sqrt(np.einsum("...i,...i->...", vectors, vectors)) * _UP + TINY
    return lengths


@dataclass(frozen=True, eq=False)
class Ball:
    """The exact vectors lie within `radius` (...) of `centre` (..., size)."""

    centre: Floats
    radius: Floats

    def __getitem__(self, index: Any) -> "Ball":
        return Ball(self.centre[index], self.radius[index])


def exactly(vectors: Floats) -> Ball:
    return Ball(vectors, np.zeros(vectors.shape[:-1]))


@dataclass(frozen=True, eq=False)
class Affine:
    matrix: Floats  # (inputs, outputs)
    bias: Floats  # (outputs,)

    @cached_property
    def size(self) -> float:
        return float(length(self.matrix.ravel()))

    @cached_property
    def stretch(self) -> float:
        """At least the spectral norm: the 8th root of the sum of the singular values' 8th powers.

        The matrix is scaled so that nothing that matters underflows. Rounding then moves the
        result by a share of at most inputs·outputs·ε.
        """
        scale = np.abs(self.matrix).max() + TINY
        unit = self.matrix / scale
        gram = unit.T @ unit if unit.shape[0] > unit.shape[1] else unit @ unit.T
        spare = _UP + 4 * unit.size * EPSILON
        return float(scale * length((gram @ gram).ravel()) ** 0.25 * spare)

    @property
    def preparation(self) -> int:
        """The operations behind `size` and `stretch`."""
        narrow = int(min(self.matrix.shape))
        return self.matrix.size * (narrow + 3) + narrow**2 * (narrow + 1)


class Arithmetic:
    """The layers, with a count of the operations on centres and of those on radii."""

    def __init__(self) -> None:
        self.on_centres = self.on_radii = 0

    def _length(self, vectors: Floats) -> Floats:
        self.on_radii += vectors.size + 2 * vectors.size // vectors.shape[-1]
        return length(vectors)

    def _ball(self, centre: Floats, radius: Floats, operations: int) -> Ball:
        self.on_centres += operations
        self.on_radii += 12 * radius.size
        return Ball(centre, radius * _UP + TINY)

    def add(self, first: Ball, second: Ball) -> Ball:
        total = first.centre + second.centre
        radius = first.radius + second.radius + EPSILON * self._length(total)
        return self._ball(total, radius, total.size)

    def affine(self, ball: Ball, layer: Affine) -> Ball:
        inputs = len(layer.matrix)
        out = np.tensordot(ball.centre, layer.matrix, axes=1) + layer.bias
        sizes = self._length(ball.centre) * layer.size + length(layer.bias)
        radius = ball.radius * layer.stretch + (inputs + 2) * EPSILON * sizes
        return self._ball(out, radius, out.size * inputs)

    def scale(self, ball: Ball, gain: Floats, bias: Floats) -> Ball:
        most = np.abs(gain).max()
        sizes = self._length(ball.centre) * most + length(bias)
        radius = ball.radius * most + 2 * EPSILON * sizes
        return self._ball(ball.centre * gain + bias, radius, ball.centre.size)

    def activate(self, ball: Ball, name: Nonlinearity) -> Ball:
        out = activate(name, ball.centre)[0]
        if name == "square":
            top = np.abs(ball.centre).max(-1)
            self.on_radii += out.size
            radius = (2 * top + ball.radius) * ball.radius + EPSILON * self._length(out)
            return self._ball(out, radius, out.size)
        slope, operations = _ACTIVATIONS[name]
        rounding = 0 if name == "relu" else _ELEMENTARY * self._length(ball.centre)
        return self._ball(out, slope * ball.radius + rounding, operations * out.size)

    def centred(self, ball: Ball) -> Ball:
        rounding = (ball.centre.shape[-1] + 2) * EPSILON * self._length(ball.centre)
        out = ball.centre - ball.centre.mean(-1, keepdims=True)
        return self._ball(out, ball.radius + rounding, 2 * out.size)

    def divided(self, ball: Ball, by: Ball, epsilon: float) -> Ball:
        """`ball` over √(mean square of `by` + epsilon), as in LayerNorm."""
        width = by.centre.shape[-1]
        size = np.sqrt(np.mean(by.centre**2, -1) + epsilon)
        # The size moves by at most 1/√width for each unit that `by` moves.
        doubt = by.radius / np.sqrt(width) + (width + 8) * EPSILON * size + TINY
        least = np.maximum(size - doubt * _UP, np.sqrt(epsilon))
        out = ball.centre / size[..., None]
        reach = self._length(out)
        # A vector over its own size has no slope above 1/size, and rounding is all that is left.
        moved = doubt if ball is not by else (width + 8) * EPSILON * size + TINY
        radius = (ball.radius + reach * moved) / least + EPSILON * reach
        return self._ball(out, radius, out.size + by.centre.size)

    def joined(self, balls: list[Ball]) -> Ball:
        centre = np.concatenate([ball.centre for ball in balls], -1)
        return self._ball(centre, np.sum([ball.radius for ball in balls], 0), 0)

    def softmax_pattern(
        self, queries: Ball, keys: Ball, heads: int, visible: Floats
    ) -> tuple[Floats, Floats]:
        """(pair, head, query, key): the pattern, and the most by which each entry is off."""
        q, k = _by_head(queries.centre, heads), _by_head(keys.centre, heads)
        size = q.shape[-1]
        pattern = softmax(np.where(visible, size**-0.5 * (q @ k.mT), -np.inf), axis=-1)
        of_q, of_k = self._length(q)[..., None], self._length(k)[..., None, :]
        off_q, off_k = queries.radius[:, None, :, None], keys.radius[:, None, None, :]
        off = of_q * off_k + off_q * (of_k + off_k) + (size + 8) * EPSILON * of_q * of_k
        # Scores that move by δ move a share s by at most s·(1 − s)·(exp(2δ) − 1), and never by 1.
        growth = np.expm1(np.minimum(2 * _UP * size**-0.5 * off.max(-1, keepdims=True), 100))
        moved = (pattern * (1 - pattern) + 2 * _ELEMENTARY) * growth + _ELEMENTARY
        self.on_centres += pattern.size * (size + 6)
        self.on_radii += pattern.size * 16
        return pattern, np.minimum(moved, 1) * visible

    def mixed(self, values: Ball, heads: int, pattern: Floats, doubt: Floats) -> Ball:
        """The heads' weighted sums, side by side. The weights are within `doubt` of `pattern`."""
        v = _by_head(values.centre, heads)
        out = (pattern @ v).swapaxes(1, 2)
        doubt = doubt + (v.shape[2] + 4) * EPSILON * (1 + pattern)
        by_pattern = length((doubt * self._length(v)[:, :, None]).sum(-1).swapaxes(1, 2))
        by_values = ((pattern + doubt).max(1) * values.radius[:, None]).sum(-1)
        self.on_radii += 8 * out.size // v.shape[-1] * v.shape[2]
        joined = out.reshape(*out.shape[:2], -1)
        return self._ball(joined, by_pattern + by_values, out.size * v.shape[2])


def _by_head(vectors: Floats, heads: int) -> Floats:
    """(pair, position, head·size) as (pair, head, position, size)."""
    return vectors.reshape(*vectors.shape[:2], heads, -1).swapaxes(1, 2)
