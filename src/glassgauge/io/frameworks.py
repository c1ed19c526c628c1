"""Reading a recurrent network that Keras, ONNX or reservoirpy describes."""

from collections.abc import Callable
from typing import Any

import numpy as np

from glassgauge.core.errors import InputError
from glassgauge.io.checkpoint import Checkpoint
from glassgauge.io.formats.keras import SavedModel
from glassgauge.io.formats.onnx import Graph
from glassgauge.io.formats.reservoirpy import Network
from glassgauge.io.formats.sizes import require_units
from glassgauge.io.layouts import reservoirpy
from glassgauge.io.layouts.keras import rnn as keras_rnn
from glassgauge.io.layouts.onnx import rnn as onnx_rnn
from glassgauge.io.layouts.reading import Reading
from glassgauge.models import RecurrentStack

EXPECTED = "a recurrent network from Keras, ONNX or reservoirpy"

_Builder = Callable[[Checkpoint, Any, str | None], Reading[RecurrentStack]]
_BUILDERS: dict[type, _Builder] = {
    SavedModel: keras_rnn.build,
    Graph: onnx_rnn.build,
    Network: reservoirpy.build,
}
# A file's description of itself is free-form, and a damaged one fails wherever it is first used.
_MALFORMED = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)


def matches(checkpoint: Checkpoint) -> bool:
    """Ask this before any layout that goes by names: ONNX files may keep PyTorch's."""
    return type(checkpoint.structure) in _BUILDERS


def build(checkpoint: Checkpoint, *, activation: str | None = None) -> Reading[RecurrentStack]:
    """The network, with `activation` in place of any that its layers record."""
    if not matches(checkpoint):
        raise InputError(checkpoint.unknown_layout(EXPECTED))
    builder = _BUILDERS[type(checkpoint.structure)]
    try:
        with np.errstate(all="ignore"):  # The model itself reports weights that are not finite.
            reading = builder(checkpoint, checkpoint.structure, activation)
    except InputError:
        raise
    except _MALFORMED as error:
        detail = f"{type(error).__name__}: {error}".partition("\n")[0][:160]
        raise InputError(
            f"Its description of the model is damaged, or of a form that is not known ({detail}). "
            "Save or export the model again."
        ) from error
    require_units(max(layer.hidden_size for layer in reading.model.layers))
    return Reading(reading.model, list(dict.fromkeys(reading.warnings)))
