"""Our own file for a `RecurrentStack`."""

from typing import Any

import numpy as np

from glassgauge.core.errors import InputError
from glassgauge.core.typing import Array
from glassgauge.io.checkpoint import Checkpoint
from glassgauge.io.layouts.gated import kind_of
from glassgauge.io.layouts.reading import Reading, overridden, unused_weights
from glassgauge.io.metadata import read_record, write_record
from glassgauge.models import RecurrentStack
from glassgauge.models.cells import Cell

_FAMILY = "recurrent_stack"


def matches(checkpoint: Checkpoint) -> bool:
    return read_record(checkpoint).get("model") == _FAMILY


def build(checkpoint: Checkpoint, activation: str | None) -> Reading[RecurrentStack]:
    record, warnings = read_record(checkpoint), []
    used: list[str] = []

    def arguments(part: dict[str, Any], prefix: str) -> dict[str, Any]:
        used.extend(prefix + name for name in part["weights"])
        weights = {name: checkpoint.tensors[prefix + name] for name in part["weights"]}
        return {**part["settings"], **weights}

    try:
        layers: list[Cell] = []
        for number, part in enumerate(record["layers"]):
            given = arguments(part, f"layers.{number}.")
            warnings += overridden("activation", activation, given["activation"])
            given["activation"] = activation or given["activation"]
            layers.append(kind_of("W_h", given["W_h"].shape)(**given))
        stack = RecurrentStack(tuple(layers), **arguments(record, ""))
    except (LookupError, TypeError, AttributeError) as error:
        raise InputError(
            f"Its weights and its glassgauge metadata disagree ({error}). Save the model again."
        ) from error
    return Reading(stack, [*warnings, *unused_weights(checkpoint, used)])


def export(stack: RecurrentStack) -> tuple[dict[str, Array], dict[str, str]]:
    """The tensors and metadata of our own file for this model."""
    tensors: dict[str, Array] = {}

    def described(part: object, prefix: str) -> dict[str, Any]:
        weights = {name: w for name, w in vars(part).items() if isinstance(w, np.ndarray)}
        tensors.update({prefix + name: w for name, w in weights.items()})
        settings = {name: s for name, s in vars(part).items() if isinstance(s, str | int)}
        # A flag may come from a file as one of NumPy's, which JSON can't write.
        flags = {name: bool(s) for name, s in vars(part).items() if isinstance(s, np.bool_)}
        return {"weights": sorted(weights), "settings": dict(sorted((settings | flags).items()))}

    layers = [described(layer, f"layers.{number}.") for number, layer in enumerate(stack.layers)]
    return tensors, write_record(_FAMILY, layers=layers, **described(stack, ""))
