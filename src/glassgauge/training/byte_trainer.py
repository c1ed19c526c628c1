"""Training an Elman RNN to predict the next byte, by truncated backpropagation through time."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from glassgauge.core.errors import InputError
from glassgauge.core.typing import Array
from glassgauge.models import Rnn
from glassgauge.training import torch_support
from glassgauge.training.byte_recipe import BYTE_VALUES, ByteRecipe

if TYPE_CHECKING:
    import torch


class ByteTrainer:
    """Reads `batch` stretches of the text side by side, a window at a time.

    Only the current windows are ever copied, so `text` can be a memory-mapped file of any size.
    Each stretch carries its state from one window to the next, and starts each epoch from 0.
    """

    def __init__(self, text: Array, recipe: ByteRecipe, start: Rnn, device: "torch.device") -> None:
        import torch

        self._text, self._recipe, self._device = text, recipe, device
        streams = min(recipe.batch, len(text) - 1)
        self._stretch = (len(text) - 1) // streams
        self._starts = self._stretch * np.arange(streams)
        self._windows = math.ceil(self._stretch / recipe.window)
        self.steps = recipe.epochs * self._windows
        self.step = 0

        # Built without values, so that the caller's global torch generator is left as it was.
        layer = torch.nn.RNN(BYTE_VALUES, recipe.hidden, device="meta")
        self._layer = layer.to_empty(device=device)
        self._head = torch.nn.Linear(recipe.hidden, BYTE_VALUES, device="meta").to_empty(
            device=device
        )
        recurrent = dict(self._layer.named_parameters())
        recurrent["bias_hh_l0"].requires_grad_(False).zero_()  # The note's network has one bias.
        self._weights: dict[str, torch.Tensor] = {
            "W_h": recurrent["weight_hh_l0"],
            "W_x": recurrent["weight_ih_l0"],
            "b_h": recurrent["bias_ih_l0"],
            "W_y": self._head.weight,
            "b_y": self._head.bias,
        }
        with torch.no_grad():
            for name, weight in self._weights.items():
                weight.copy_(torch.tensor(getattr(start, name)))
        rules = {"sgd": torch.optim.SGD, "adam": torch.optim.Adam, "adamw": torch.optim.AdamW}
        self._optimiser = rules[recipe.optimizer](
            self._weights.values(), lr=recipe.rate, weight_decay=recipe.decay
        )
        self._one_hot = torch.eye(BYTE_VALUES, device=device)
        self._state = torch.zeros(1, streams, recipe.hidden, device=device)

    @property
    def bytes_seen(self) -> int:
        epochs, windows = divmod(self.step, self._windows)
        return len(self._starts) * (epochs * self._stretch + windows * self._recipe.window)

    def advance(self) -> None:
        """Take one step of the optimiser."""
        import torch

        first = self.step % self._windows * self._recipe.window
        times = np.arange(first, min(first + self._recipe.window, self._stretch) + 1)
        chunk = self._text[times[:, None] + self._starts].astype(np.int64)  # (time, stream)
        tokens = torch.from_numpy(chunk).to(self._device)
        state = self._state if first else torch.zeros_like(self._state)
        states, last = self._layer(self._one_hot[tokens[:-1]], state)
        loss = torch.nn.functional.cross_entropy(
            self._head(states).flatten(0, 1), tokens[1:].flatten(), reduction="sum"
        )
        self._optimiser.zero_grad()
        (loss / len(self._starts)).backward()  # type: ignore[no-untyped-call]
        norm = torch.nn.utils.clip_grad_norm_(self._weights.values(), self._recipe.clip)
        if not torch.isfinite(norm):
            raise InputError(
                f"The gradient overflowed at step {self.step:,}. "
                "Lower --lr, --recurrent-std or --window."
            )
        self._optimiser.param_groups[0]["lr"] = self._recipe.rate_at(self.step / self.steps)
        self._optimiser.step()
        self._state = last.detach()
        self.step += 1

    def model(self) -> Rnn:
        weights = {name: weight.numpy(force=True) for name, weight in self._weights.items()}
        return Rnn(**weights, activation="tanh", readout="linear", task=None)

    def capture(self) -> dict[str, Array]:
        """All that `restore` needs to carry on as if nothing had happened."""
        own = {"step": np.array([self.step]), "state": np.array(self._state.numpy(force=True))}
        return torch_support.capture(self._weights, self._optimiser) | own

    def restore(self, arrays: Mapping[str, Array]) -> None:
        torch_support.restore(arrays, self._weights, self._optimiser)
        self._state = self._state.new_tensor(arrays["state"])
        self.step = int(arrays["step"][0])
