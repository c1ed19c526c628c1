"""Training a byte model with torch's own layers, on any of its devices."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from glassgauge.core.typing import Array
from glassgauge.training import torch_support
from glassgauge.training.byte_recipe import BYTE_VALUES, WEIGHT_NAMES, ByteRecipe

if TYPE_CHECKING:
    import torch


class TorchLearner:
    def __init__(
        self, recipe: ByteRecipe, start: Mapping[str, Array], streams: int, device: "torch.device"
    ) -> None:
        import torch

        self._clip, self._device = recipe.clip, device
        # Built without values, so that the caller's global torch generator is left as it was.
        layer = torch.nn.RNN(BYTE_VALUES, recipe.hidden, device="meta")
        head = torch.nn.Linear(recipe.hidden, BYTE_VALUES, device="meta")
        self._layer, self._head = layer.to_empty(device=device), head.to_empty(device=device)
        own = dict(self._layer.named_parameters())
        own["bias_hh_l0"].requires_grad_(False).zero_()  # The note's network has one bias.
        recurrent = (own["weight_hh_l0"], own["weight_ih_l0"], own["bias_ih_l0"])
        self._weights: dict[str, torch.Tensor] = dict(
            zip(WEIGHT_NAMES, (*recurrent, self._head.weight, self._head.bias), strict=True)
        )
        with torch.no_grad():
            for name, weight in self._weights.items():
                weight.copy_(torch.tensor(start[name]))
        rules = {"sgd": torch.optim.SGD, "adam": torch.optim.Adam, "adamw": torch.optim.AdamW}
        self._optimiser = rules[recipe.optimizer](
            self._weights.values(), lr=recipe.rate, weight_decay=recipe.decay
        )
        self._one_hot = torch.eye(BYTE_VALUES, device=device)
        self._state = torch.zeros(1, streams, recipe.hidden, device=device)

    def learn(self, tokens: Array, rate: float, *, afresh: bool) -> bool:
        import torch

        ids = torch.from_numpy(tokens.astype(np.int64)).to(self._device)
        state = torch.zeros_like(self._state) if afresh else self._state
        states, last = self._layer(self._one_hot[ids[:-1]], state)
        loss = torch.nn.functional.cross_entropy(
            self._head(states).flatten(0, 1), ids[1:].flatten(), reduction="sum"
        )
        self._optimiser.zero_grad()
        (loss / tokens.shape[1]).backward()
        if not torch.isfinite(torch.nn.utils.clip_grad_norm_(self._weights.values(), self._clip)):
            return False
        self._optimiser.param_groups[0]["lr"] = rate
        self._optimiser.step()
        self._state = last.detach()
        return True

    def weights(self) -> dict[str, Array]:
        return {name: np.array(weight.numpy(force=True)) for name, weight in self._weights.items()}

    def capture(self) -> dict[str, Array]:
        state = np.array(self._state.numpy(force=True))
        return torch_support.capture(self._weights, self._optimiser) | {"state": state}

    def restore(self, arrays: Mapping[str, Array]) -> None:
        torch_support.restore(arrays, self._weights, self._optimiser)
        self._state = self._state.new_tensor(arrays["state"])
