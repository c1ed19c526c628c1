"""Training and scoring a byte model on the CPU, without torch."""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from glassgauge.core.progress import waited_for
from glassgauge.core.simd import aligned_zeros
from glassgauge.core.typing import Array
from glassgauge.training.byte_recipe import BYTE_VALUES, WEIGHT_NAMES, ByteRecipe
from glassgauge.training.byte_steps import kernels

# A piece's states and logits stay in the second-level cache.
_LONGEST_PIECE = 512
# Multiply-adds, so that a wide network's piece also takes under a second.
_WORK_IN_A_PIECE = 2**30


class _Weights:
    """An array of the shape of each weight, all in one `flat` array for the optimiser."""

    def __init__(self, hidden: int) -> None:
        # Biases come last, so that the matrices start on cache lines at the usual sizes.
        ends = np.cumsum([hidden * BYTE_VALUES] * 2 + [hidden**2, BYTE_VALUES, hidden])
        self.flat = aligned_zeros((ends[-1],), np.float32)
        W_in, W_y, W_h, self.b_y, self.b_h = np.split(self.flat, ends[:-1])
        self.W_in, self.W_y, self.W_h = (each.reshape(-1, hidden) for each in (W_in, W_y, W_h))
        self.W_x = self.W_in.T

    def named(self) -> dict[str, Array]:
        return {name: getattr(self, name) for name in WEIGHT_NAMES}


class CpuLearner:
    """Follows torch's `SGD`, `Adam` and `AdamW` after `clip_grad_norm_`, to within rounding."""

    def __init__(
        self,
        recipe: ByteRecipe,
        start: Mapping[str, Array],
        shape: tuple[int, int],
    ) -> None:
        """`shape` is the (time, stream) of the longest window."""
        hidden, (times, streams) = recipe.hidden, shape
        self._recipe, self._steps = recipe, 0
        self._weights, self._gradients = _Weights(hidden), _Weights(hidden)
        # Under torch's names.
        moments = () if recipe.optimizer == "sgd" else ("exp_avg", "exp_avg_sq")
        self._moments = {name: _Weights(hidden) for name in moments}
        for name, weight in self._weights.named().items():
            weight[:] = start[name]
        self._W_h_transposed = aligned_zeros((hidden, hidden), np.float32)
        self._W_y_transposed = aligned_zeros((hidden, BYTE_VALUES), np.float32)
        self._states = aligned_zeros((1 + times, streams, hidden), np.float32)
        self._drives = aligned_zeros((times, streams, hidden), np.float32)
        self._slopes = aligned_zeros((times * streams, BYTE_VALUES), np.float32)
        self._nats = np.empty(times * streams, np.float32)

    def learn(self, tokens: Array, rate: float, *, afresh: bool) -> bool:
        return waited_for(lambda _: self._learn(tokens, rate, afresh), self._drives)

    def _learn(self, tokens: Array, rate: float, afresh: bool) -> bool:
        w, d, hidden = self._weights, self._gradients, self._recipe.hidden
        inputs, targets = tokens[:-1], tokens[1:].ravel()
        states, drives = self._states[: len(tokens)], self._drives[: len(inputs)]
        reached, slopes = states[1:].reshape(-1, hidden), self._slopes[: len(targets)]
        if afresh:
            states[0] = 0
        kernels.transpose(w.W_h, self._W_h_transposed)
        kernels.run(self._W_h_transposed, w.W_in, w.b_h, inputs, drives, states)
        kernels.transpose(w.W_y, self._W_y_transposed)
        share = 1 / tokens.shape[1]
        kernels.predict(self._W_y_transposed, w.b_y, reached, targets, share, slopes, self._nats)
        # The drives are not needed again, so their place takes their gradients.
        kernels.back_through_head(w.W_y, reached, slopes, drives.reshape(-1, hidden), d.W_y, d.b_y)
        kernels.back_through_time(w.W_h, inputs, states, drives, d.W_h, d.W_in, d.b_h)
        norm = kernels.norm(d.flat)
        if not math.isfinite(norm):
            return False
        self._update(min(1.0, self._recipe.clip / (norm + 1e-6)), float(rate))
        states[0] = states[-1]
        return True

    def _update(self, scale: float, rate: float) -> None:
        self._steps += 1
        flat, decay = (self._weights.flat, self._gradients.flat), float(self._recipe.decay)
        if self._recipe.optimizer == "sgd":
            kernels.sgd(*flat, scale, decay, rate)
            return
        added, shrink = (
            (decay, 1.0) if self._recipe.optimizer == "adam" else (0.0, 1 - rate * decay)
        )
        means, squares = (moment.flat for moment in self._moments.values())
        kernels.adam(*flat, means, squares, scale, added, shrink, rate, self._steps)

    def weights(self) -> dict[str, Array]:
        return {name: weight.copy() for name, weight in self._weights.named().items()}

    def capture(self) -> dict[str, Array]:
        counted = range(len(WEIGHT_NAMES) if self._moments else 0)
        counts = {f"optimiser.{index}.step": np.array(self._steps, np.float32) for index in counted}
        return {name: array.copy() for name, array in self._stored().items()} | counts

    def restore(self, arrays: Mapping[str, Array]) -> None:
        for name, array in self._stored().items():
            array[:] = arrays[name]
        self._steps = int(arrays["step"][0])

    def _stored(self) -> dict[str, Array]:
        stored = {f"weight.{name}": weight for name, weight in self._weights.named().items()}
        for name, moment in self._moments.items():
            for index, array in enumerate(moment.named().values()):
                stored[f"optimiser.{index}.{name}"] = array
        return stored | {"state": self._states[:1]}


class Piece(NamedTuple):
    """What a network did on some bytes in a row. The next piece overwrites these arrays."""

    drives: Array  # (position, unit)
    states: Array  # (position, unit)
    #: The cost of the byte after each position. The text's last position has none.
    nats: Array


def read_text(weights: Mapping[str, Array], text: Array) -> Iterator[Piece]:
    """Run a network over the text from a state of 0, with the arithmetic that trained it."""
    hidden = len(weights["b_h"])
    size = min(_LONGEST_PIECE, _WORK_IN_A_PIECE // hidden**2)
    W_h_transposed, W_in, b_h, W_y_transposed, b_y = (_aligned(weights[n].T) for n in WEIGHT_NAMES)
    states = aligned_zeros((1 + size, 1, hidden), np.float32)
    drives = aligned_zeros((size, 1, hidden), np.float32)
    slopes, nats = aligned_zeros((size, BYTE_VALUES), np.float32), np.empty(size, np.float32)
    for first in range(0, len(text), size):
        tokens = np.array(text[first : first + size + 1])
        count, scored = min(len(tokens), size), len(tokens) - 1
        kernels.run(W_h_transposed, W_in, b_h, tokens[:count].reshape(-1, 1), drives, states)
        reached = states[1 : 1 + count, 0]
        kernels.predict(
            W_y_transposed, b_y, reached[:scored], tokens[1:], 1.0, slopes[:scored], nats
        )
        yield Piece(drives[:count, 0], reached, nats[:scored])
        states[0] = states[count]


def _aligned(values: Array) -> Array:
    copy = aligned_zeros(values.shape, np.float32)
    copy[:] = values
    return copy
