"""Our own file for a `RecurrentStack`."""

from typing import Any

import numpy as np

from glassgauge.core.errors import InputError
from glassgauge.core.typing import Array
from glassgauge.io.checkpoint import Checkpoint
from glassgauge.io.layouts.gated import kind_of
from glassgauge.io.layouts.head_reads import has_choice
from glassgauge.io.layouts.reading import Reading, overridden, unused_weights
from glassgauge.io.metadata import read_record, write_record
from glassgauge.models import RecurrentStack
from glassgauge.models.cells import CELLS, Cell

_FAMILY = "recurrent_stack"
#: The layers that format 1 tells apart by their shapes.
_OF_FORMAT_1 = ("Elman", "GRU", "LSTM")


def matches(checkpoint: Checkpoint) -> bool:
    return read_record(checkpoint).get("model") == _FAMILY


def recorded_head_reads(checkpoint: Checkpoint) -> str | None:
    """What the head reads, if it had a choice under the activation that was saved."""
    stack = build(checkpoint, None).model
    return stack.head_reads if has_choice(stack) else None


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
            is_named = int(record["format"]) > 1
            kind = _named(part["kind"]) if is_named else kind_of("W_h", given["W_h"].shape)
            layers.append(kind(**given))
        stack = RecurrentStack(tuple(layers), **arguments(record, ""))
    except (LookupError, TypeError, AttributeError) as error:
        raise InputError(
            f"Its weights and its glassgauge metadata disagree ({error}). Save the model again."
        ) from error
    return Reading(stack, [*warnings, *unused_weights(checkpoint, used)])


def _named(name: str) -> type[Cell]:
    if name not in CELLS:
        raise InputError(
            f"It has a layer of the kind {name!r}, which this release lacks. Upgrade glassgauge."
        )
    return CELLS[name]


def export(stack: RecurrentStack) -> tuple[dict[str, Array], dict[str, str]]:
    """The tensors and metadata of our own file for this model."""
    tensors: dict[str, Array] = {}
    names = {kind: name for name, kind in CELLS.items()}
    kinds = [next(names[k] for k in type(layer).__mro__ if k in names) for layer in stack.layers]
    is_new = (
        stack.initial_state.any()
        or (has_choice(stack) and stack.head_reads == "rate")
        or any(getattr(layer, "activation", None) == "tanh-pre" for layer in stack.layers)
        or any(kind not in _OF_FORMAT_1 for kind in kinds)
    )
    # The first release stops at a field that it does not know, even one that changes nothing.
    left_out = () if is_new else ("initial_state", "head_reads")

    def described(part: object, prefix: str) -> dict[str, Any]:
        own = {name: value for name, value in vars(part).items() if name not in left_out}
        weights = {name: w for name, w in own.items() if isinstance(w, np.ndarray)}
        tensors.update({prefix + name: w for name, w in weights.items()})
        settings = {name: s for name, s in own.items() if isinstance(s, str | int)}
        # A flag may come from a file as one of NumPy's, which JSON can't write.
        flags = {name: bool(s) for name, s in own.items() if isinstance(s, np.bool_)}
        return {"weights": sorted(weights), "settings": dict(sorted((settings | flags).items()))}

    layers = [described(layer, f"layers.{number}.") for number, layer in enumerate(stack.layers)]
    if is_new:
        layers = [{"kind": kind, **layer} for kind, layer in zip(kinds, layers, strict=True)]
    whole = described(stack, "")
    return tensors, write_record(_FAMILY, version=2 if is_new else 1, layers=layers, **whole)
