"""What the formulas ask of a network. None is ever applied to a network that fails these."""

from glassgauge.core.errors import InputError
from glassgauge.core.limits import MAX_ARRAY_SIZE
from glassgauge.models import Rnn
from glassgauge.sources.cells import overridden_methods


def require_linear(model: Rnn, quantity: str) -> None:
    if changed := overridden_methods(model):
        raise InputError(
            f"{quantity} has a formula for the weights alone, and {type(model).__name__} has its "
            f"own {changed[0]}. Give its step to glassgauge.from_step, and that to explain_memory."
        )
    if model.activation != "linear":
        raise InputError(
            f"{quantity} has a formula only for a linear recurrence, and this network's activation "
            f"is {model.activation}. Use measured_memory and sampled_loss."
        )


def require_output_per_input(inputs: int | None, outputs: int) -> int:
    if outputs != inputs:
        raise InputError(
            f"The delay task needs one output for each input, and this network has "
            f"{inputs} in and {outputs} out. Leave out --delay."
        )
    return outputs


def require_room(size: int, what: str, option: str) -> None:
    if size > MAX_ARRAY_SIZE:
        raise InputError(
            f"{what} would take {size:,} numbers, and the limit is {MAX_ARRAY_SIZE:,}. "
            f"Lower {option}."
        )
