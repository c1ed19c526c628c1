"""Our own files of toy models."""

from dataclasses import asdict

from glassgauge.core.errors import InputError
from glassgauge.core.typing import Array
from glassgauge.io.checkpoint import Checkpoint
from glassgauge.io.layouts.reading import Reading, unused_weights
from glassgauge.io.metadata import read_record, write_record
from glassgauge.models.toy import ToyModel, ToyTask

EXPECTED = "a toy model from glassgauge train toy"
_NAMES = ("W", "b", "W_out")


def matches(checkpoint: Checkpoint) -> bool:
    return read_record(checkpoint).get("model") == "toy"


def build(checkpoint: Checkpoint) -> Reading[ToyModel]:
    weights = {name: checkpoint.tensors[name] for name in _NAMES if name in checkpoint.tensors}
    try:
        model = ToyModel(ToyTask(**read_record(checkpoint)["task"]), **weights)
    except (TypeError, KeyError) as error:
        raise InputError(f"This toy model is incomplete ({error}). Train it again.") from error
    return Reading(model, unused_weights(checkpoint, weights))


def export(model: ToyModel) -> tuple[dict[str, Array], dict[str, str]]:
    names = _NAMES if model.task.task == "absolute" else _NAMES[:2]
    return {name: getattr(model, name) for name in names}, write_record(
        "toy", task=asdict(model.task)
    )
