"""Weights that PyTorch computes from others: pruned, normalised or otherwise parametrised."""

import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from glassgauge.core.errors import InputError, listing
from glassgauge.core.notices import Assumption
from glassgauge.core.typing import Array
from glassgauge.io.checkpoint import Checkpoint

#: The start of a weight's name, its own name, and the ending of one of its ingredients.
_INGREDIENT = re.compile(
    r"(?P<owner>(.*\.)?)((?P<weight>(weight|bias(?=\w*_(orig|mask)$))\w*?)"
    r"_(?P<part>orig|mask|raw|[guv]|scale(_inv)?)"
    r"|parametrizations\.(?P<held>\w+)\.(?P<inside>.+))"
)


def _pruned(original: Array, mask: Array) -> Array | None:
    return original * mask if original.shape == mask.shape else None


def _weight_norm(g: Array, v: Array) -> Array | None:
    """The shape of g shows along which axes the norm was taken."""
    sides = zip(g.shape, v.shape, strict=False)
    if g.ndim not in (0, v.ndim) or any(own not in (1, whole) for own, whole in sides):
        return None
    axes = tuple(axis for axis in range(v.ndim) if not g.ndim or g.shape[axis] == 1)
    weight: Array = g * v / np.sqrt(np.square(v).sum(axes, keepdims=True))
    return weight


def _spectral_norm(original: Array, u: Array, v: Array) -> Array | None:
    """As in evaluation, which takes the singular vectors as they were saved."""
    fits = u.ndim == v.ndim == 1 and original.shape == u.shape + v.shape
    return original / (u @ original @ v) if fits else None


_KINDS: dict[tuple[str, ...], tuple[str, Callable[..., Array | None]]] = {
    ("orig", "mask"): ("prune", _pruned),
    ("g", "v"): ("weight_norm", _weight_norm),
    ("original0", "original1"): ("weight_norm", _weight_norm),
    ("orig", "u", "v"): ("spectral_norm", _spectral_norm),
    ("original", "0._u", "0._v"): ("spectral_norm", _spectral_norm),
}
_REFUSED = {"0.base": "orthogonal", "raw": "weight drop", "scale": "quantisation"}


def _ingredients(checkpoint: Checkpoint) -> dict[str, dict[str, str]]:
    """For each weight that is computed, its ingredients' names by their endings."""
    found: dict[str, dict[str, str]] = {}
    for match in filter(None, map(_INGREDIENT.fullmatch, checkpoint.tensors)):
        weight = match["owner"] + (match["weight"] or match["held"])
        found.setdefault(weight, {})[match["part"] or match["inside"]] = match[0]
    return found


def made_plain(checkpoint: Checkpoint) -> Checkpoint:
    """With the weights that the network runs in place of ingredients that settle them."""
    if checkpoint.structure is not None:  # A graph computes its own, from these names.
        return checkpoint
    tensors, notes = checkpoint.tensors, list(checkpoint.notes)
    for weight, names in _ingredients(checkpoint).items():
        for parts, (kind, compute) in _KINDS.items():
            given = [checkpoint.tensors[names[part]] for part in parts if part in names]
            if names.keys() != set(parts) or any(a.dtype.kind not in "biuf" for a in given):
                continue
            with np.errstate(all="ignore"):  # What is not finite is refused later.
                made = compute(*(array.astype(np.float64) for array in given))
            if made is not None:
                # The order of registration is kept, since modules are placed by it.
                new = dict.fromkeys(names.values(), weight)
                tensors = {new.get(name, name): t for name, t in tensors.items()} | {weight: made}
                note = f"Assumed from its names that {weight} is under torch's {kind}; applied it."
                notes.append(Assumption(note))
    return replace(checkpoint, tensors=tensors, notes=notes)


def require_plain(checkpoint: Checkpoint) -> None:
    for weight, names in _ingredients(checkpoint).items():
        if names.keys() <= {"mask", "u"}:  # Such a name may be anything.
            continue
        kind = next((_REFUSED[n] for n in names if n in _REFUSED), "a function of unknown form")
        raise InputError(
            f"Its {weight} seems to be parametrised, by {kind} ({listing(names.values(), 4)}), and "
            "the file does not settle the weights that it runs. Save those in its place, as after "
            "torch's parametrize.remove_parametrizations."
        )
