"""What the formulas ask of a network. None is ever applied to a network that fails these."""

from glassgauge.core.errors import InputError
from glassgauge.core.limits import MAX_ARRAY_SIZE
from glassgauge.models import RecurrentStack, Rnn


def require_linear(model: Rnn, quantity: str) -> None:
    if model.activation != "linear":
        raise InputError(
            f"{quantity} has a formula only for a linear recurrence, and this network's activation "
            f"is {model.activation}. Use measured_memory and sampled_loss."
        )


def require_output_per_input(model: Rnn | RecurrentStack) -> None:
    if model.output_size != model.input_size:
        raise InputError(
            f"The delay task needs one output for each input, and this network has "
            f"{model.input_size} in and {model.output_size} out. Leave out --delay."
        )


def require_room(size: int, what: str, option: str) -> None:
    if size > MAX_ARRAY_SIZE:
        raise InputError(
            f"{what} would take {size:,} numbers, and the limit is {MAX_ARRAY_SIZE:,}. "
            f"Lower {option}."
        )
