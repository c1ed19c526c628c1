"""From a checkpoint and a user's options to the recurrent network that instruments study."""

from collections.abc import Mapping
from dataclasses import dataclass

from glassgauge.core.checks import one_of
from glassgauge.io import rnn
from glassgauge.io.checkpoint import source_name
from glassgauge.io.files import blaming
from glassgauge.io.layouts.key_map import parse_map
from glassgauge.io.layouts.reading import Reading
from glassgauge.models import RecurrentStack, Rnn
from glassgauge.models.rnn import ACTIVATIONS, READOUTS
from glassgauge.workflows.network_check import check_network
from glassgauge.workflows.sources import ModelSource


@dataclass(frozen=True)
class NetworkOptions:
    """How to read a network, and which part of it to study. The fields are the flags."""

    activation: str | None = None
    readout: str | None = None
    layer: int | None = None
    state: str = "h"
    map: str | Mapping[str, str] | None = None
    check: object = None

    def to_inputs(self) -> dict[str, object]:
        """What a result records of these."""
        return {
            "layer": self.layer,
            "state": self.state,
            "map": dict(parse_map(self.map)) or None,
            "check": None if self.check is None else source_name(self.check),
        }


def network_of(source: ModelSource, options: NetworkOptions) -> Reading[Rnn | RecurrentStack]:
    """The network, as an `Rnn` if it is one, once it has passed the user's check."""
    if options.activation is not None:
        one_of("activation", options.activation, ACTIVATIONS)
    if options.readout is not None:
        one_of("readout", options.readout, READOUTS)
    one_of("state", options.state, ("h", "c"))
    with blaming(source.name):
        reading = rnn.build(
            source.checkpoint,
            activation=options.activation,
            readout=options.readout,
            layer=options.layer,
            state=options.state,
            map=parse_map(options.map),
        )
    stack, warnings = RecurrentStack.of(reading.model), list(reading.warnings)
    if options.layer is None and (depth := len(stack.layers)) > 1:
        which = "the last" if stack.studied == depth - 1 else f"layer {stack.studied}"
        warnings.append(
            f"The model has {depth} layers; studied {which}. Set --layer from 0 to {depth - 1}."
        )
    if options.check is not None:
        with blaming(source_name(options.check)):
            warnings += check_network(stack, options.check, source.name)
    return Reading(reading.model, warnings)
