"""A network that has been read, as one on tokens."""

from glassgauge.io.layouts.common import Reading
from glassgauge.models import RecurrentStack, Rnn
from glassgauge.models.token_network import StackOnTokens

# Logits are never rectified, so there is nothing to assume about the read-out.
_READOUT_ASSUMED = "does not record its readout"


def on_tokens(reading: Reading[Rnn | RecurrentStack]) -> Reading[StackOnTokens]:
    warnings = [warning for warning in reading.warnings if _READOUT_ASSUMED not in warning]
    return Reading(StackOnTokens(RecurrentStack.of(reading.model)), warnings)
