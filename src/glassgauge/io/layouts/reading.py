"""What a layout returns: a model, with warnings of what was assumed or left unused."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from glassgauge.core.errors import listing
from glassgauge.io.checkpoint import Checkpoint

Model_co = TypeVar("Model_co", covariant=True)


@dataclass(frozen=True)
class Reading(Generic[Model_co]):
    """A model, and a warning for each thing that was assumed or left unused in reading it."""

    model: Model_co
    warnings: list[str] = field(default_factory=list)


def unused_weights(checkpoint: Checkpoint, used: Collection[str]) -> list[str]:
    """A warning that names the tensors outside `used`, if there are any."""
    unused = [name for name in checkpoint.tensors if name not in used]
    return [f"These weights were left unused: {listing(unused)}."] if unused else []


def overridden(name: str, given: object, recorded: object) -> list[str]:
    """A warning where an option contradicts what the model records."""
    if given is None or recorded is None or given == recorded:
        return []
    return [f"The model records its {name} as {recorded}; used {given}, as --{name} asks."]


def assumed(name: str, value: object) -> str:
    """The warning for a setting that weights alone don't show, such as an activation."""
    option = "--readout of glassgauge memory" if name == "readout" else f"--{name}"
    return f"The model does not record its {name}; assumed {value}. Set {option} to change it."


def settled(name: str, given: str | None, recorded: Any, usual: str) -> tuple[str, list[str]]:
    """The option, or else what the model records, or else the usual one with a warning."""
    if given is None and recorded is None:
        return usual, [assumed(name, usual)]
    return recorded if given is None else given, overridden(name, given, recorded)
