"""The activation of an Elman layer, where a file has it among the options of its run."""

from collections.abc import Collection

from glassgauge.core.errors import InputError, listing
from glassgauge.core.notices import Assumption
from glassgauge.io.checkpoint import Checkpoint
from glassgauge.io.formats.stand_ins import UNSEEN
from glassgauge.io.layouts.reading import OPTIONS, settled
from glassgauge.models.cells import ELMAN_ACTIVATIONS

_TORCH_MODES = ("rnn_tanh", "rnn_relu")


def among_options(checkpoint: Checkpoint, prefix: str) -> dict[str, str]:
    """The entries that may give it. A `nonlinearity` hides an `activation`, which heads have."""
    sure, unsure = {}, {}
    for name, value in checkpoint.settings.items():
        if OPTIONS.match(name):  # As in nonlinearity=nn.ReLU().
            name = name.removesuffix(f".{UNSEEN}")
        place = name.removesuffix(key := name.rpartition(".")[2])
        if isinstance(value, str) and (prefix.startswith(place) or OPTIONS.fullmatch(place)):
            word = value.strip().lower()
            if word in _TORCH_MODES or key in ("nonlinearity", "rnn_nonlinearity", "nonlin"):
                sure[name] = word.removeprefix("rnn_")
            elif key == "activation":
                unsure[name] = word
    return sure or unsure


def settled_activation(
    checkpoint: Checkpoint, prefix: str, given: str | None, usual: str, possible: Collection[str]
) -> tuple[str, list[str]]:
    """For a layer that records none of its own. An option `activation` has to be `possible`."""
    found = {
        name: word
        for name, word in among_options(checkpoint, prefix).items()
        if word in possible or not name.endswith(".activation")
    }
    name, word = next(iter(found.items()), ("", None))
    if given is not None or word is None:
        return settled("activation", given, word, usual)
    if len(set(found.values())) > 1:
        shown = listing(f"{name} = {word}" for name, word in found.items())
        raise InputError(f"It gives no single activation ({shown}). Set --activation.")
    if word not in ELMAN_ACTIVATIONS:
        raise InputError(
            f"Its entry {name!r} gives the activation {word!r:.60}, which is not supported. If "
            "that is not the recurrent layer's, set --activation."
        )
    level = str if name.endswith(".activation") and word != usual else Assumption
    return word, [
        level(
            f"Assumed that the entry {name!r}, {word}, describes the recurrent layer. Set "
            "--activation to change it."
        )
    ]
