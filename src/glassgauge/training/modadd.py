"""Full-batch training of a one-layer transformer on modular addition. This module needs torch."""

from collections.abc import Mapping
from typing import cast

import numpy as np
import torch
from torch.nn.functional import cross_entropy, hardshrink

from glassgauge.core.errors import InputError
from glassgauge.core.progress import still_working
from glassgauge.core.typing import Array, Floats
from glassgauge.models import ModaddTransformer
from glassgauge.models.modadd import MAX_WEIGHT
from glassgauge.models.modadd_task import NO_ANSWER, Training
from glassgauge.training.modadd_settings import ModaddSettings
from glassgauge.training.modadd_tables import logits_from, token_tables
from glassgauge.training.torch_support import capture, restore

CURVES = ("train_cross_entropy", "test_cross_entropy", "train_accuracy", "test_accuracy")
WARM_UP_STEPS = 10
_RECORDS = 500
_LEAST_RECORD_GAP = 10
# Hidden values in a chunk of the batch. Small chunks stay in cache and reuse their memory.
_CACHED_VALUES = 2**18


def _without_denormals(gradient: torch.Tensor) -> torch.Tensor:
    """Those of a grokked network's wrong logits would make each epoch four times as long on Intel.

    The cut is 16 digits under Adam's epsilon, and leaves room for the products that follow.
    """
    return hardshrink(gradient, 1e-24)


class DivergedError(InputError):
    """The weights or the logits are no longer numbers that can be worked with."""


class ModaddRun:
    """A run that goes an epoch at a time, and whose whole state can be put away and taken up."""

    def __init__(self, settings: ModaddSettings, seed: int, device: torch.device) -> None:
        self.settings, self.epoch = settings, 0
        self.weights = {
            name: torch.tensor(array, device=device, requires_grad=True)
            for name, array in settings.initial_weights(seed).items()
        }
        self._optimiser = torch.optim.AdamW(
            self.weights.values(), betas=(0.9, 0.98), weight_decay=settings.weight_decay, fused=True
        )
        p = settings.modulus
        self._answers = torch.tensor(settings.answers(), device=device)
        self._train, self._test = (torch.tensor(s, device=device) for s in settings.split(seed))
        self._targets = self._answers.index_fill(0, self._test, NO_ANSWER).view(p, p)
        size = max(1, _CACHED_VALUES // (p * settings.neurons)) if device.type == "cpu" else p
        self._chunks = [slice(start, start + size) for start in range(0, p, size)]
        # Rows of the epoch and then CURVES.
        self._records: list[list[float]] = []

    def step(self) -> None:
        """Train for one epoch."""
        if self.epoch % max(_LEAST_RECORD_GAP, self.settings.epochs // _RECORDS) == 0:
            self._records.append(self._scores())
        self._optimiser.zero_grad()
        self.backward()
        self.epoch += 1
        rate = self.settings.lr * min(self.epoch / WARM_UP_STEPS, 1)
        self._optimiser.param_groups[0]["lr"] = rate
        self._optimiser.step()

    def backward(self) -> None:
        """Add the gradient of the mean training loss to each weight's `grad`."""
        tables = token_tables(self.weights)
        # Each chunk's gradient stops at the tables, and their sum goes back to the weights once.
        leaves = {name: table.detach().requires_grad_() for name, table in tables.items()}
        for xs in self._chunks:
            still_working()
            logits, targets = logits_from(leaves, xs), self._targets[xs].flatten()
            logits.register_hook(_without_denormals)  # type: ignore[no-untyped-call]
            # In float32 a confident answer's loss rounds to 0, which makes the loss spike.
            loss = cross_entropy(logits.double(), targets, ignore_index=NO_ANSWER, reduction="sum")
            torch.autograd.backward(loss / len(self._train))
        gradients = [cast(torch.Tensor, leaf.grad) for leaf in leaves.values()]
        torch.autograd.backward(list(tables.values()), gradients)

    def _scores(self) -> list[float]:
        with torch.no_grad():
            tables = token_tables(self.weights)
            logits = torch.cat([logits_from(tables, xs) for xs in self._chunks]).double()
        if not logits.abs().max() < MAX_WEIGHT:
            raise DivergedError(
                f"Training diverged by epoch {self.epoch:,}. Lower --lr or --weight-decay."
            )
        losses = cross_entropy(logits, self._answers, ignore_index=NO_ANSWER, reduction="none")
        right = (logits.argmax(1) == self._answers).double()
        parts = self._train, self._test
        return [self.epoch, *(v[pairs].mean().item() for v in (losses, right) for pairs in parts)]

    def curves(self) -> dict[str, Floats]:
        """`epoch` and each of CURVES, up to the weights as they are now."""
        records = np.array([*self._records, self._scores()])
        return dict(zip(("epoch", *CURVES), records.T, strict=True))

    def model(self) -> ModaddTransformer:
        p, learned = self.settings.modulus, self.settings.attention == "learned"
        weights = {name: weight.numpy(force=True) for name, weight in self.weights.items()}
        attention = "learned" if learned else "uniform"
        seen, offset = self._targets.numpy(force=True) != NO_ANSWER, self.settings.y_offset
        return ModaddTransformer(
            weights,
            modulus=p,
            attention=attention,
            equals_token=p + offset,
            y_offset=offset,
            training=Training(self.settings.operation, seen),
        )

    def state(self) -> dict[str, Array]:
        own = {"epoch": np.array([self.epoch]), "records": np.array(self._records)}
        return capture(self.weights, self._optimiser) | own

    def restore(self, state: Mapping[str, Array]) -> None:
        restore(state, self.weights, self._optimiser)
        self.epoch, self._records = int(state["epoch"][0]), state["records"].tolist()
