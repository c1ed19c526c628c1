"""Reading a recurrent network in whichever layout it has."""

from dataclasses import replace

from numpy.typing import ArrayLike

from glassgauge.core.checks import one_of
from glassgauge.core.errors import InputError
from glassgauge.io import frameworks
from glassgauge.io.checkpoint import Checkpoint
from glassgauge.io.formats.sizes import require_units
from glassgauge.io.layouts import likely_map
from glassgauge.io.layouts.head_reads import has_choice, with_head_reads
from glassgauge.io.layouts.key_map import KeyMap, parse_map
from glassgauge.io.layouts.leak import checked_leak, unused_leak, with_leak
from glassgauge.io.layouts.native import diagonal, plain_rnn, rate, saved_stack
from glassgauge.io.layouts.reading import Asked, Reading, overridden
from glassgauge.io.layouts.torch import rnn as torch_rnn
from glassgauge.io.layouts.torch.rewritten import require_plain
from glassgauge.io.layouts.unsupported import offering_code
from glassgauge.models import RecurrentStack, Rnn
from glassgauge.models.stack import HEAD_READS

#: The first two read a description of the wiring. The others go by the tensors' names.
_LAYOUTS = (frameworks, saved_stack, plain_rnn, diagonal, torch_rnn, rate)
EXPECTED = (
    "an RNN in the plain layout (W_h and W_x, optionally W_y, b_h and b_y), the state dict of "
    f"PyTorch's RNN, GRU or LSTM (weight_hh and weight_ih), an LRU or S4D layer, "
    f"{rate.EXPECTED}, or {frameworks.EXPECTED}"
)


def matches(checkpoint: Checkpoint) -> bool:
    return any(layout.matches(c) for c in (checkpoint, checkpoint.dotted()) for layout in _LAYOUTS)


def build(
    checkpoint: Checkpoint,
    *,
    activation: str | None = None,
    readout: str | None = None,
    leak: ArrayLike | None = None,
    head_reads: str | None = None,
    layer: int | None = None,
    state: str | None = None,
    map: str | KeyMap | None = None,
) -> Reading[Rnn | RecurrentStack]:
    """The network, as an `Rnn` if it is one. Options take the place of what it records.

    `layer` counts from 0, or back from −1.
    """
    key_map = parse_map(map)
    if head_reads is not None:
        one_of("head_reads", head_reads, HEAD_READS)
    asked = Asked(activation, readout, checked_leak(leak), head_reads)
    with offering_code():
        reading = _read(checkpoint, asked, key_map)
    stack, warnings = RecurrentStack.of(reading.model), list(dict.fromkeys(reading.warnings))
    for part in stack.layers:
        require_units(part.hidden_size)
    if stack.state != "h":
        warnings += overridden("state", state, stack.state)
    studied = stack.studied if layer is None else layer
    stack = replace(stack, studied=studied, state=stack.state if state is None else state)
    return Reading(reading.model if isinstance(reading.model, Rnn) else stack.simplest(), warnings)


def _read(checkpoint: Checkpoint, asked: Asked, key_map: KeyMap) -> Reading[Rnn | RecurrentStack]:
    if "W_h" in key_map:
        return plain_rnn.build(checkpoint, asked, key_map)
    if key_map.keys() & diagonal.MARKS:
        return diagonal.build(checkpoint, asked, key_map)
    if frameworks.matches(checkpoint):
        reading = frameworks.build(checkpoint, activation=asked.activation)
        return _adjusted(_described(reading, asked.readout, key_map), asked, None, whole=True)
    if saved_stack.matches(checkpoint):
        reading = saved_stack.build(checkpoint, asked.activation)
        reads = saved_stack.recorded_head_reads(checkpoint) if has_choice(reading.model) else None
        return _adjusted(_described(reading, asked.readout, key_map), asked, reads, whole=True)
    if plain_rnn.matches(checkpoint):
        return plain_rnn.build(checkpoint, asked, key_map)
    if diagonal.matches(checkpoint):
        return diagonal.build(checkpoint, asked, key_map)
    if torch_rnn.matches(checkpoint):
        reading = torch_rnn.build(checkpoint, asked.activation, asked.readout, key_map)
        for prefix in torch_rnn.modules_in(checkpoint) if asked.leak is None else ():
            reading.warnings.extend(unused_leak(checkpoint, prefix, reading.model))
        return _adjusted(reading, asked, checkpoint.settings.get("head_reads"), whole=False)
    if rate.matches(checkpoint):
        return rate.build(checkpoint, asked, key_map)
    if matches(checkpoint):
        return _read(checkpoint.dotted(), asked, key_map)
    require_plain(checkpoint)
    unmapped = " --map must name the recurrent weights, W_h." if key_map else ""
    raise InputError(checkpoint.unknown_layout(EXPECTED) + unmapped + likely_map.advice(checkpoint))


def _adjusted(
    reading: Reading[RecurrentStack], asked: Asked, head_reads: object, *, whole: bool
) -> Reading[RecurrentStack]:
    """With the leak and the head that were asked for. `head_reads` is what the source records."""
    leaky = with_leak(reading.model, asked.leak, whole)
    headed = with_head_reads(leaky.model, asked.head_reads, head_reads)
    return Reading(headed.model, reading.warnings + leaky.warnings + headed.warnings)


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
