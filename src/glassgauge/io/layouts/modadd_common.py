"""What the layouts of modular-addition networks share."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from glassgauge.core.errors import InputError, listing
from glassgauge.core.typing import Array
from glassgauge.io.checkpoint import Checkpoint
from glassgauge.io.layouts.common import unused_weights


@dataclass
class Facts:
    """What flags, a config or the file itself say about a model, and warnings about the rest."""

    known: dict[str, Any]
    warnings: list[str] = field(default_factory=list)

    def get(self, name: str, assumed: Any, words: str = "") -> Any:
        """The named fact, or else `assumed`, with a warning that names its flag."""
        if name not in self.known:
            self.warnings.append(
                f"The model does not record its {name}; assumed {words or assumed}. "
                f"Set --{name} to change it."
            )
        return self.known.get(name, assumed)


def prefixes(checkpoint: Checkpoint, *landmarks: str) -> list[str]:
    """Each prefix under which all the named weights lie."""
    names, first = {*checkpoint.tensors, *checkpoint.settings}, landmarks[0]
    found = (name.removesuffix(first) for name in names if f".{name}".endswith(f".{first}"))
    return sorted(prefix for prefix in found if all(prefix + name in names for name in landmarks))


def state_dict(
    checkpoint: Checkpoint, found: list[str], parts: Collection[str], facts: Facts
) -> dict[str, Array]:
    """The one network's weights whose names begin with one of `parts`, without their prefix."""
    if len(found) > 1 and "model." not in found:
        raise InputError(f"It holds several networks ({listing(found)}). Save one alone.")
    prefix = found[0] if len(found) == 1 else "model."
    # A dict written by hand may give weights as lists, which count as settings.
    lists = {name: item for name, item in checkpoint.settings.items() if isinstance(item, list)}
    weights: dict[str, Any] = {
        name.removeprefix(prefix): array
        for name, array in (lists | checkpoint.tensors).items()
        if name.startswith(prefix) and name.removeprefix(prefix).split(".")[0] in parts
    }
    # Optimiser state and curves are saved beside the weights, and are no part of the network.
    bystanders = [
        name
        for name, array in checkpoint.tensors.items()
        if prefix and not name.startswith(prefix) and (array.ndim < 2 or "opt" in name.lower())
    ]
    facts.warnings += unused_weights(checkpoint, {*bystanders, *(prefix + n for n in weights)})
    return weights
