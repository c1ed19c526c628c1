"""The plain layout of an RNN: W_h and W_x, and optionally W_y, b_h and b_y."""

from typing import Any

from glassgauge.core.errors import InputError
from glassgauge.core.typing import Array
from glassgauge.io.checkpoint import Checkpoint
from glassgauge.io.layouts.common import Reading, overridden, unused_weights
from glassgauge.io.metadata import read_record, write_record
from glassgauge.models import DelayTask, Rnn

_NAMES = ("W_h", "W_x", "W_y", "b_h", "b_y")


def matches(checkpoint: Checkpoint) -> bool:
    return bool(_prefixes(checkpoint))


def build(checkpoint: Checkpoint, activation: str | None, readout: str | None) -> Reading[Rnn]:
    prefix, *others = _prefixes(checkpoint)
    if others:
        raise InputError(
            f"It holds several networks ({prefix}W_h, {others[0]}W_h). Save one alone."
        )
    # A dict written by hand may give weights as lists or numbers, which count as settings.
    entries: dict[str, Any] = checkpoint.settings | checkpoint.tensors
    weights = {name: entries[prefix + name] for name in _NAMES if prefix + name in entries}
    if "W_x" not in weights:
        raise InputError(
            f"It has W_h but no input weights W_x. Add them. Found: {checkpoint.contents()}."
        )
    recorded = checkpoint.settings | read_record(checkpoint)
    warnings = unused_weights(checkpoint, [prefix + name for name in weights])
    functions: dict[str, Any] = {}
    for name, given in {"activation": activation, "readout": readout}.items():
        known = recorded.get(prefix + name, recorded.get(name))
        functions[name] = next(word for word in (given, known, "linear") if word is not None)
        warnings += overridden(name, given, known)
        if given is None and known is None and (name == "activation" or "W_y" in weights):
            warnings.append(
                f"The model does not record its {name}; assumed linear. Set --{name} to change it."
            )
    return Reading(Rnn(**weights, **functions, task=_task(read_record(checkpoint))), warnings)


def export(model: Rnn) -> tuple[dict[str, Array], dict[str, str]]:
    """The tensors and metadata of our own file for this model."""
    tensors = {name: getattr(model, name) for name in _NAMES if getattr(model, name).size}
    task = model.task.to_options() if model.task else None
    return tensors, write_record(
        "rnn", activation=model.activation, readout=model.readout, task=task
    )


def _prefixes(checkpoint: Checkpoint) -> list[str]:
    names = [*checkpoint.tensors, *checkpoint.settings]
    return [name.removesuffix("W_h") for name in names if name.rpartition(".")[2] == "W_h"]


def _task(record: dict[str, Any]) -> DelayTask | None:
    if record.get("task") is None:
        return None
    try:
        return DelayTask.from_options(**record["task"])
    except (TypeError, InputError) as error:
        raise InputError(f"The task in its metadata is damaged: {error}") from error
