"""What a layout returns: a model, with warnings of what was assumed or left unused."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from glassgauge.core.checks import flag
from glassgauge.core.errors import listing
from glassgauge.core.notices import Assumption, Remark
from glassgauge.core.typing import Floats
from glassgauge.io.checkpoint import Checkpoint

Model_co = TypeVar("Model_co", covariant=True)
#: The names of what training leaves beside a model, and no forward pass uses.
BOOKKEEPING = re.compile(
    r"(^|[._/])(optim[a-z]*|opt|adam|scheduler|rng|seed|epochs?|steps?|iterations?|lr|history"
    r"|loss(es)?|acc|accs|accuracy|beta\d_power|exp_avg|num_batches_tracked)([._/]|$)",
    re.I,
)
_NETWORK = "(model|net|network|rnn|cell)"
_OPTIONS = (
    r"(hyper_?parameters|hparams|hps?|conf|config|cfg|params|(kw)?args|opts?|options|settings)\."
)
#: Where a run keeps its options, and those of its network among them.
OPTIONS = re.compile(rf"({_NETWORK}[._])?{_OPTIONS}(({_NETWORK}_)?{_OPTIONS}|{_NETWORK}\.)*")


@dataclass(frozen=True, eq=False)
class Asked:
    """The options that take the place of what a recurrent network records."""

    activation: str | None = None
    readout: str | None = None
    leak: Floats | None = None
    head_reads: str | None = None


@dataclass(frozen=True)
class Reading(Generic[Model_co]):
    """A model, and a warning for each thing that was assumed or left unused in reading it."""

    model: Model_co
    warnings: list[str] = field(default_factory=list)


def unused_weights(
    checkpoint: Checkpoint, used: Collection[str], placed: Callable[[str], bool] = lambda _: False
) -> list[str]:
    """Warnings that name the tensors outside `used`, and the entries that were left unread.

    Each is a caution if it names what may belong in the forward pass: anything but bookkeeping,
    and what the layout has `placed` outside the part that is studied.
    """

    def is_harmless(name: str) -> bool:
        is_option = name in checkpoint.pickled and OPTIONS.match(name)
        return bool(BOOKKEEPING.search(name) or is_option) or placed(name) or name in used

    unused = [name for name in checkpoint.tensors if name not in used]
    lists = {
        "These weights were left unused": unused,
        "These entries are pickled, and were left unread as they can run code": checkpoint.pickled,
    }
    return list(dict.fromkeys(checkpoint.notes)) + [
        (Remark if all(map(is_harmless, names)) else str)(
            f"{words}: {listing(sorted(names, key=is_harmless))}."
        )
        for words, names in lists.items()
        if names
    ]


def overridden(name: str, given: object, recorded: object) -> list[str]:
    """A warning where an option contradicts what the model records."""
    if given is None or recorded is None or given == recorded:
        return []
    return [f"The model records its {name} as {recorded}; used {given}, as {flag(name)} asks."]


def assumed(name: str, value: object) -> str:
    """The warning for a setting that weights alone don't show, such as an activation."""
    return Assumption(
        f"The model does not record its {name}; assumed {value}. Set {flag(name)} to change it."
    )


def settled(name: str, given: str | None, recorded: Any, usual: str) -> tuple[str, list[str]]:
    """The option, or else what the model records, or else the usual one with a warning."""
    if given is None and recorded is None:
        return usual, [assumed(name, usual)]
    return recorded if given is None else given, overridden(name, given, recorded)
