"""What to say of the parts of a Keras, ONNX or reservoirpy model that are not run."""

from collections.abc import Iterable

from glassgauge.core.errors import InputError, listing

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
