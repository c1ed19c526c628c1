"""Reading a recurrent network in whichever layout it has."""

from glassgauge.core.errors import InputError
from glassgauge.io.checkpoint import Checkpoint
from glassgauge.io.layouts import plain_rnn, torch_rnn
from glassgauge.io.layouts.common import Reading
from glassgauge.models import Rnn

_LAYOUTS = (plain_rnn, torch_rnn)
EXPECTED = (
    "an RNN in the plain layout (W_h and W_x, optionally W_y, b_h and b_y) "
    "or as a torch.nn.RNN state dict (weight_hh_l0 and weight_ih_l0)"
)


def matches(checkpoint: Checkpoint) -> bool:
    return any(layout.matches(checkpoint) for layout in _LAYOUTS)


def build(
    checkpoint: Checkpoint, *, activation: str | None = None, readout: str | None = None
) -> Reading[Rnn]:
    """The network, with `activation` and `readout` in place of any that it records."""
    for layout in _LAYOUTS:
        if layout.matches(checkpoint):
            reading: Reading[Rnn] = layout.build(checkpoint, activation, readout)
            return reading
    raise InputError(checkpoint.unknown_layout(EXPECTED))
