"""Reading a recurrent network in whichever layout it has."""

from dataclasses import replace

from glassgauge.core.errors import InputError
from glassgauge.io import frameworks
from glassgauge.io.checkpoint import Checkpoint
from glassgauge.io.formats.sizes import require_units
from glassgauge.io.layouts import likely_map
from glassgauge.io.layouts.key_map import KeyMap, parse_map
from glassgauge.io.layouts.native import diagonal, plain_rnn, saved_stack
from glassgauge.io.layouts.reading import Reading, overridden
from glassgauge.io.layouts.torch import rnn as torch_rnn
from glassgauge.io.layouts.unsupported import offering_code
from glassgauge.models import RecurrentStack, Rnn

#: These go by the tensors' names. The other two read a description of the wiring.
_BY_NAME = (plain_rnn, diagonal, torch_rnn)
_LAYOUTS = (frameworks, saved_stack, *_BY_NAME)
EXPECTED = (
    "an RNN in the plain layout (W_h and W_x, optionally W_y, b_h and b_y), the state dict of "
    f"PyTorch's RNN, GRU or LSTM (weight_hh and weight_ih), an LRU or S4D layer, or "
    f"{frameworks.EXPECTED}"
)


def matches(checkpoint: Checkpoint) -> bool:
    return any(layout.matches(checkpoint) for layout in _LAYOUTS)


def build(
    checkpoint: Checkpoint,
    *,
    activation: str | None = None,
    readout: str | None = None,
    layer: int | None = None,
    state: str | None = None,
    map: str | KeyMap | None = None,
) -> Reading[Rnn | RecurrentStack]:
    """The network, as an `Rnn` if it is one. Options take the place of what it records.

    `layer` counts from 0, or back from −1.
    """
    key_map = parse_map(map)
    with offering_code():
        reading = _read(checkpoint, activation, readout, key_map)
    stack, warnings = RecurrentStack.of(reading.model), list(dict.fromkeys(reading.warnings))
    for part in stack.layers:
        require_units(part.hidden_size)
    if stack.state != "h":
        warnings += overridden("state", state, stack.state)
    studied = stack.studied if layer is None else layer
    stack = replace(stack, studied=studied, state=stack.state if state is None else state)
    return Reading(reading.model if isinstance(reading.model, Rnn) else stack.simplest(), warnings)


def _read(
    checkpoint: Checkpoint, activation: str | None, readout: str | None, key_map: KeyMap
) -> Reading[Rnn | RecurrentStack]:
    if "W_h" in key_map:
        return plain_rnn.build(checkpoint, activation, readout, key_map)
    if key_map.keys() & diagonal.MARKS:
        return diagonal.build(checkpoint, activation, readout, key_map)
    if frameworks.matches(checkpoint):
        return _described(frameworks.build(checkpoint, activation=activation), readout, key_map)
    if saved_stack.matches(checkpoint):
        return _described(saved_stack.build(checkpoint, activation), readout, key_map)
    for layout in _BY_NAME:
        if layout.matches(checkpoint):
            found: Reading[Rnn | RecurrentStack] = layout.build(
                checkpoint, activation, readout, key_map
            )
            return found
    unmapped = " --map must name the recurrent weights, W_h." if key_map else ""
    raise InputError(checkpoint.unknown_layout(EXPECTED) + unmapped + likely_map.advice(checkpoint))


def _described(
    reading: Reading[RecurrentStack], readout: str | None, key_map: KeyMap
) -> Reading[RecurrentStack]:
    """The options, for a file that describes its own wiring."""
    if key_map:
        raise InputError(
            "It records its own wiring. Leave out --map, or name W_h and the rest in it to read "
            "the weights in the plain layout."
        )
    if readout is None or reading.model.W_y is None:
        return reading
    warnings = reading.warnings + overridden("readout", readout, reading.model.readout)
    return Reading(replace(reading.model, readout=readout), warnings)
