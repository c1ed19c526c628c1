"""Reading a checkpoint as a network on tokens. A new kind of network needs only a branch here."""

from dataclasses import replace

from glassgauge.core.checks import whole_number
from glassgauge.io import rnn
from glassgauge.io.checkpoint import Checkpoint
from glassgauge.io.layouts import plain_rnn, torch_rnn
from glassgauge.io.layouts.common import Reading
from glassgauge.models.token_network import ElmanStack, TokenNetwork

# Logits are never rectified, so there is nothing to assume about the read-out.
_READOUT_ASSUMED = "does not record its readout"


def build(
    checkpoint: Checkpoint, *, layer: int | None = None, activation: str | None = None
) -> Reading[TokenNetwork]:
    """`layer` counts from 0, or back from −1. Without it the last one is studied."""
    if torch_rnn.matches(checkpoint) and not plain_rnn.matches(checkpoint):
        reading = torch_rnn.build_stack(checkpoint, activation)
    else:
        single = rnn.build(checkpoint, activation=activation)
        reading = Reading(ElmanStack((single.model,)), single.warnings)
    depth = len(reading.model.layers)
    warnings = [warning for warning in reading.warnings if _READOUT_ASSUMED not in warning]
    if layer is None and depth > 1:
        warnings.append(
            f"The model has {depth} layers; studied the last. Set --layer from 0 to {depth - 1}."
        )
    studied = -1 if layer is None else whole_number("layer", layer, -depth, depth - 1)
    return Reading(replace(reading.model, studied=studied), warnings)
