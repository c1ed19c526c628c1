"""What the layouts share."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Generic, TypeVar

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
