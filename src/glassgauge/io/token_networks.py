"""A network that has been read, as one on tokens."""

from glassgauge.io.layouts.reading import Reading, assumed
from glassgauge.models import RecurrentStack, Rnn
from glassgauge.models.token_network import StackOnTokens

# Logits are never rectified, so there is nothing to assume about the read-out.
_READOUT_ASSUMED = assumed("readout", "linear")


def on_tokens(reading: Reading[Rnn | RecurrentStack]) -> Reading[StackOnTokens]:
    warnings = [warning for warning in reading.warnings if warning != _READOUT_ASSUMED]
    return Reading(StackOnTokens(RecurrentStack.of(reading.model)), warnings)
