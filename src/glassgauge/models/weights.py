"""Checks and copies of weights, for every kind of model."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from glassgauge.core.errors import InputError
from glassgauge.core.typing import Array, Floats


def frozen_weights(name: str, values: ArrayLike) -> Floats:
    """A read-only float64 copy of real, finite numbers."""
    try:
        given = np.asarray(values)
        if given.dtype.kind in "cSUOMm":
            raise TypeError(f"its type is {given.dtype}")
        with np.errstate(all="ignore"):
            weights = np.array(given, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of real numbers ({error}).") from error
    broken = ~np.isfinite(weights)
    if broken.any():
        raise InputError(
            f"{name} holds NaN or infinite values ({broken.sum()} of {weights.size}, the first at "
            f"{np.argwhere(broken)[0].tolist()}). Training may have diverged: "
            "try an earlier checkpoint."
        )
    weights.flags.writeable = False
    return weights


def narrowed(weights: Floats) -> Array:
    """A copy in float32 if that loses nothing, as for weights that were trained in it."""
    with np.errstate(over="ignore"):
        narrow = weights.astype(np.float32, order="C")
    return narrow if np.array_equal(narrow, weights) else weights.copy()


def redrawn(weights: Floats, rng: np.random.Generator, gates: int = 1) -> Floats:
    """Random weights of the same shape, in which each gate keeps its own scale."""
    blocks = np.split(weights, gates)
    drawn = np.concatenate([rng.normal(0, np.sqrt(np.mean(w**2)), w.shape) for w in blocks])
    # Gated layers were trained in float32, and their twins are no more precise.
    return drawn if gates == 1 else drawn.astype(np.float32).astype(np.float64)


def require_shapes(
    weights: Mapping[str, Floats], expected: Mapping[str, tuple[int, ...]], because: str
) -> None:
    """Raise one error that lists every weight whose shape is not the expected one."""
    mismatches = [
        f"{name} has shape {array.shape} but should have {expected[name]}"
        + (" (is it transposed?)" if array.shape[::-1] == expected[name] else "")
        for name, array in weights.items()
        if array.shape != expected[name]
    ]
    if mismatches:
        raise InputError(f"The shapes disagree. {because}: {'; '.join(mismatches)}.")
