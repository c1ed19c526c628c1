"""Training an Elman RNN to predict the next byte, by truncated backpropagation through time."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from glassgauge.core.errors import InputError
from glassgauge.core.progress import still_working
from glassgauge.core.typing import Array
from glassgauge.models import Rnn
from glassgauge.training.byte_recipe import WEIGHT_NAMES, ByteRecipe
from glassgauge.training.byte_steps.cpu import CpuLearner, read_text
from glassgauge.training.byte_steps.device import TorchLearner

if TYPE_CHECKING:
    import torch

#: A network's loss on its training text is measured on at most so many bytes, from the start.
MOST_SCORED = 2**16


class Learner(Protocol):
    """A network with its optimiser, and with the state that each stream has reached."""

    def learn(self, tokens: Array, rate: float, *, afresh: bool) -> bool:
        """One step on bytes (1 + time, stream). False, and no step, if the gradient overflowed."""

    def weights(self) -> dict[str, Array]: ...

    def capture(self) -> dict[str, Array]: ...

    def restore(self, arrays: Mapping[str, Array]) -> None: ...


class Epoch(NamedTuple):
    """How the network stood at the end of an epoch, numbered from 1."""

    number: int
    nats: float
    weights: dict[str, Array]


class ByteTrainer:
    """Reads `batch` stretches of the text side by side, a window at a time.

    Only the current windows are ever copied, so `text` can be a memory-mapped file of any size.
    Each stretch carries its state from one window to the next, and starts each epoch from 0.
    Without a `device`, torch is not used.
    """

    def __init__(
        self,
        text: Array,
        recipe: ByteRecipe,
        start: Rnn,
        device: "torch.device | None" = None,
    ) -> None:
        self._text, self._recipe = text, recipe
        self._streams = min(recipe.batch, len(text) - 1)
        self._stretch = (len(text) - 1) // self._streams
        self._windows = math.ceil(self._stretch / recipe.window)
        longest = min(recipe.window, self._stretch)
        self._places = np.arange(longest + 1)[:, None] + self._stretch * np.arange(self._streams)
        self.steps, self.step = recipe.epochs * self._windows, 0
        #: The epoch with the least loss so far, if the recipe keeps it.
        self.best: Epoch | None = None
        self._learner: Learner = (
            CpuLearner(recipe, weights_of(start), (longest, self._streams))
            if device is None
            else TorchLearner(recipe, weights_of(start), self._streams, device)
        )

    @property
    def bytes_seen(self) -> int:
        epochs, windows = divmod(self.step, self._windows)
        return self._streams * (epochs * self._stretch + windows * self._recipe.window)

    def advance(self) -> None:
        """Take one step of the optimiser."""
        first = self.step % self._windows * self._recipe.window
        tokens = self._text[first:][self._places[: self._stretch - first + 1]]
        rate = self._recipe.rate_at(self.step / self.steps)
        if not self._learner.learn(tokens, rate, afresh=not first):
            raise InputError(
                f"The gradient overflowed at step {self.step:,}. "
                "Lower --lr, --recurrent-std or --window."
            )
        self.step += 1
        if self._recipe.keep == "best" and self.step % self._windows == 0:
            self._keep_if_best()

    def _keep_if_best(self) -> None:
        """The losses met during an epoch would miss a spike at its end, so it is read again."""
        weights, nats = self._learner.weights(), 0.0
        for piece in read_text(weights, self._text[:MOST_SCORED]):
            nats += float(piece.nats.sum(dtype=np.float64))
            still_working()
        if self.best is None or nats < self.best.nats:
            self.best = Epoch(self.step // self._windows, nats, weights)

    def model(self) -> Rnn:
        """The network as it is now."""
        return _network(self._learner.weights())

    def kept_model(self) -> Rnn:
        return self.model() if self.best is None else _network(self.best.weights)

    def capture(self) -> dict[str, Array]:
        """All that `restore` needs to carry on as if nothing had happened."""
        arrays = self._learner.capture() | {"step": np.array([self.step])}
        if self.best is not None:
            arrays |= {f"best.{name}": weight for name, weight in self.best.weights.items()}
            arrays["best"] = np.array([self.best.number, self.best.nats])
        return arrays

    def restore(self, arrays: Mapping[str, Array]) -> None:
        self.step = int(arrays["step"][0])
        if self.step:  # Before its first step, torch's optimiser has no state to save.
            self._learner.restore(arrays)
        if "best" in arrays:
            weights = {name: arrays[f"best.{name}"] for name in WEIGHT_NAMES}
            self.best = Epoch(int(arrays["best"][0]), float(arrays["best"][1]), weights)


def weights_of(model: Rnn) -> dict[str, Array]:
    return {name: getattr(model, name) for name in WEIGHT_NAMES}


def _network(weights: Mapping[str, Array]) -> Rnn:
    return Rnn(**weights, activation="tanh", readout="linear", task=None)
