"""Picking a modular-addition network's weights out of all that a checkpoint holds."""

from collections.abc import Collection
from typing import Any

from glassgauge.core.errors import InputError, listing
from glassgauge.core.typing import Array
from glassgauge.io.checkpoint import Checkpoint
from glassgauge.io.layouts.modadd.config import Facts
from glassgauge.io.layouts.reading import unused_weights


def state_dict(
    checkpoint: Checkpoint, found: list[str], parts: Collection[str], facts: Facts
) -> dict[str, Array]:
    """The one network's weights that are one of `parts` or lie under one, without their prefix."""
    if len(found) > 1 and "model." not in found:
        raise InputError(f"It holds several networks ({listing(found)}). Save one alone.")
    prefix = found[0] if len(found) == 1 else "model."
    # A dict written by hand may give weights as lists, which count as settings.
    lists = {name: item for name, item in checkpoint.settings.items() if isinstance(item, list)}
    wanted = tuple(f"{prefix}{part}." for part in parts)
    weights: dict[str, Any] = {
        name.removeprefix(prefix): array
        for name, array in (lists | checkpoint.tensors).items()
        if f"{name}.".startswith(wanted)
    }
    # Optimiser state and curves are saved beside the weights, and are no part of the network.
    bystanders = [
        name
        for name, array in checkpoint.tensors.items()
        if prefix and not name.startswith(prefix) and (array.ndim < 2 or "opt" in name.lower())
    ]
    facts.warnings += unused_weights(checkpoint, {*bystanders, *(prefix + n for n in weights)})
    return weights
