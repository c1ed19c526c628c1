"""What the Keras, ONNX and reservoirpy layouts share."""

from collections.abc import Iterable, Sequence

import numpy as np

from glassgauge.core.errors import InputError, listing
from glassgauge.core.typing import Array

SOFTMAX_LEFT_OUT = "The head's softmax was left out, so its outputs are logits."


def refusal(what: str) -> InputError:
    return InputError(
        f"It has {what}, which is not supported: the layers would compute something else here. "
        "Save the recurrent layers alone, running forwards from a zero state, and give as data "
        "what the first of them receives."
    )


def head_not_run(parts: Iterable[str]) -> str:
    return (
        f"Its head ({listing(dict.fromkeys(parts))}) is not one linear layer on the top state, and "
        "was not run. The recurrent layers are analysed without it."
    )


def regated(rows: Array, order: Sequence[int]) -> Array:
    """Rows that are stacked gate by gate, with the gates in another order."""
    gates = np.split(rows, len(order))
    return np.concatenate([gates[number] for number in order])
