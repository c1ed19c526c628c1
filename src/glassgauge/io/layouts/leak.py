"""The leak α = dt/τ of Elman layers: as `--leak` gives it, or as a file records it."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from glassgauge.core.checks import real_number
from glassgauge.core.errors import InputError, listing
from glassgauge.core.notices import Assumption, Remark
from glassgauge.core.typing import Floats
from glassgauge.io.checkpoint import Checkpoint
from glassgauge.io.formats.torch import to_array
from glassgauge.io.layouts.activation import among_options
from glassgauge.io.layouts.reading import OPTIONS, Reading, assumed
from glassgauge.models import ElmanCell, RecurrentStack
from glassgauge.models.weights import frozen_weights

_OF_TRAINING = re.compile("optim[a-z]*|opt|lr|learning_rate|momentum")


def checked_leak(given: Any) -> Floats | None:
    """The option as a vector, of one number or of one for each unit."""
    if given is None:
        return None
    if isinstance(given, list | tuple) or hasattr(given, "shape"):
        values = frozen_weights("--leak", to_array(given) if hasattr(given, "detach") else given)
        if not values.size or values.size != max(values.shape, default=1):
            raise InputError(f"--leak must be one number or one for each unit, not {values.shape}.")
        given = values.ravel().tolist()
    numbers = given if isinstance(given, list) else [given]
    return np.array([real_number("leak", number, above=0, most=1) for number in numbers])


def with_leak(stack: RecurrentStack, leak: Floats | None, whole: bool) -> Reading[RecurrentStack]:
    """`leak` in every Elman layer. A source that is `whole` would have recorded any of its own."""
    elman = [layer for layer in stack.layers if isinstance(layer, ElmanCell)]
    if leak is None:
        # A network in this form is seldom stepped a whole time constant at once.
        bare = not whole and any(c.activation == "tanh-pre" and c.leak is None for c in elman)
        return Reading(stack, [assumed("leak", "1, which is none")] * bare)
    gated = listing(dict.fromkeys(c.kind for c in stack.layers if not isinstance(c, ElmanCell)))
    if not elman:
        raise InputError(
            f"--leak is for Elman layers. Its {gated} layers have gates in place of a leak, so "
            "leave that out."
        )
    warnings: list[str] = []
    for layer in elman:
        if leak.size not in (1, layer.hidden_size):
            raise InputError(
                f"Its leak has {leak.size} numbers, but a layer has {layer.hidden_size} units. "
                "Give --leak one number, or one for each unit."
            )
        warnings += leak_overridden(
            leak, np.ones(1) if whole and layer.leak is None else layer.leak
        )
    if whole and any(layer.activation == "linear" and layer.leak is None for layer in elman):
        warnings.append(
            "A linear network is saved with its leak in its weights, so --leak adds a second one."
        )
    if gated:
        warnings.append(Remark(f"--leak was applied to the Elman layers, and not to the {gated}."))
    layers = tuple(
        replace(layer, leak=None if (leak == 1).all() else np.resize(leak, layer.hidden_size))
        if isinstance(layer, ElmanCell)
        else layer
        for layer in stack.layers
    )
    return Reading(replace(stack, layers=layers), warnings)


def leak_overridden(given: Floats, recorded: Floats | None) -> list[str]:
    if recorded is None or _same(given, recorded):
        return []
    return [
        f"The model records its leak as {_shown(recorded)}; used {_shown(given)}, as --leak asks."
    ]


def recorded_leak(checkpoint: Checkpoint, prefix: str, what: str) -> Reading[Floats]:
    """α for the rate network at `prefix`, where the file leaves no doubt of it."""
    found = leaks_in(checkpoint, prefix)
    values = list(found.values())
    problem = "does not record α = dt/τ, which sets every time scale"
    if found:
        problem = f"gives no single α = dt/τ above 0 and at most 1 ({_listed(found)})"
        if all(_may_be_an_optimisers(checkpoint, name) for name in found):
            problem = f"has {_listed(found)} among its training settings, which may not be dt/τ"
        elif all(_same(values[0], v) and v.min() > 0 and v.max() <= 1 for v in values):
            name, leak = next(iter(found.items()))
            note = f"Assumed that its leak α is {name}, {_shown(leak)}. Set --leak to change it."
            return Reading(leak, [Assumption(note)])
    raise InputError(
        f"It is a rate network in the layout of {what}, and {problem}. Give the α that it was "
        "trained with as --leak: a dt of 20 ms and a τ of 100 ms are --leak 0.2."
    )


def _may_be_an_optimisers(checkpoint: Checkpoint, name: str) -> bool:
    """RMSprop has an alpha too."""
    place = name.removesuffix("alpha")
    beside = (n.removeprefix(place) for n in checkpoint.settings | checkpoint.tensors)
    return place != name and any(map(_OF_TRAINING.fullmatch, beside))


def recorded_activation(checkpoint: Checkpoint, prefix: str) -> object:
    """That of the network at `prefix`, or else the one among the options that may hold its α."""
    if (own := checkpoint.setting(prefix, "activation")) is not None:
        return own
    return next(iter(among_options(checkpoint, prefix).values()), None)


def unused_leak(checkpoint: Checkpoint, prefix: str, stack: RecurrentStack) -> list[str]:
    """A caution where a file seems to record a leak that its layout has no place for."""
    elman = [layer for layer in stack.layers if isinstance(layer, ElmanCell)]
    found = {n: v for n, v in leaks_in(checkpoint, prefix).items() if (v != 1).any()}
    if not found or not elman or any(layer.leak is not None for layer in elman):
        return []
    return [
        f"No leak was applied, though the model has {_listed(found)}. If that is its dt/τ, give "
        "it as --leak, and confirm that with --check."
    ]


def leaks_in(checkpoint: Checkpoint, prefix: str) -> dict[str, Floats]:
    """What may be α, by name: in the network, in what holds it, or among the options beside it."""
    numbers: dict[str, dict[str, Floats]] = {}
    for name, entry in (checkpoint.settings | checkpoint.tensors).items():
        place = "".join(name.rpartition(".")[:2])
        key, near = name.removeprefix(place), prefix.startswith(place)
        if key in ("leak", "alpha", "dt", "tau") and (near or OPTIONS.fullmatch(place)):
            try:
                # Safetensors keeps its metadata as text.
                value = frozen_weights(name, float(entry) if isinstance(entry, str) else entry)
            except ValueError:
                continue
            if value.size:
                numbers.setdefault(place, {})[key] = value.ravel()
    found: dict[str, Floats] = {}
    for place, own in numbers.items():
        found |= {place + key: own[key] for key in ("leak", "alpha") if key in own}
        if {"dt", "tau"} <= own.keys() and own["dt"].size == 1 and own["tau"].all():
            found[f"{place}dt/{place}tau"] = own["dt"] / own["tau"]
    return found


def _same(one: Floats, other: Floats) -> bool:
    """To within float32, in which either may have been stored."""
    comparable = one.size == other.size or 1 in (one.size, other.size)
    return comparable and np.allclose(one, other, rtol=1e-6, atol=0)


def _shown(leak: Floats) -> str:
    return " to ".join(dict.fromkeys(f"{edge:g}" for edge in (leak.min(), leak.max())))


def _listed(found: dict[str, Floats]) -> str:
    return listing(f"{name} = {_shown(leak)}" for name, leak in found.items())
