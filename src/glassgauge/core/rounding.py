"""Finding what rounding does to a result, by repeating it on weights moved by a few roundings."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from glassgauge.core.errors import listing
from glassgauge.core.measure import Kind, Measure
from glassgauge.core.result import Result
from glassgauge.core.typing import Array, Floats

ROUNDING = float(np.finfo(np.float64).eps)
#: A number is `exact` if it is good to this share of its scale.
ACCURACY = 1e-9
#: One or two repeats can agree by chance, so their spread counts this many times.
SAFETY = 100
_LARGEST_KEPT_PATTERN = 2**18


def jittered(values: Floats, draw: int = 0) -> Floats:
    """Each entry moved by a few roundings. Repeating a computation on it shows its accuracy."""
    moved: Floats = with_jitter(values, draw + 1)[-1]
    return moved


def with_jitter(values: Floats, draws: int) -> Floats:
    """A stack of the values themselves and then `draws` jittered copies."""
    make = _factors if values.size <= _LARGEST_KEPT_PATTERN else _factors.__wrapped__
    return values * make(values.shape, draws)


@lru_cache(maxsize=32)
def _factors(shape: tuple[int, ...], draws: int) -> Floats:
    noise = np.random.default_rng(0).standard_normal((draws, *shape))
    return np.concatenate([np.ones((1, *shape)), 1 + 16 * ROUNDING * noise])


def kind_for(error: Floats | float, scale: Floats | float = 1.0) -> Kind:
    """
    >>> kind_for(1e-12), kind_for(1e-12, scale=1e-6), kind_for(np.nan)
    ('exact', 'approximation', 'approximation')
    """
    return "exact" if np.all(error <= ACCURACY * scale) else "approximation"


def hedged(results: Sequence[Result], notice: type[str] = str) -> Result:
    """The first result, with whatever its repeats put in doubt marked as an approximation.

    >>> runs = [Result("", {"loss": Measure(value, "exact")}) for value in (2.0, 2.0 + 2**-20)]
    >>> hedged(runs).measures["loss"].error == SAFETY * 2**-20
    True
    """
    first, *repeats = results
    if not repeats:
        return first
    measures, arrays = dict(first.measures), dict(first.arrays)
    for name, measure in first.measures.items():
        others = [repeat.value(name) for repeat in repeats]
        if measure.kind == "exact" and (error := _doubt(measure.value, others)) is not None:
            error = error + np.array(measure.error or 0, dtype=np.float64)
            measures[name] = Measure(measure.value, "approximation", error, measure.dims)
    for name, array in first.arrays.items():
        others = [repeat.arrays[name].values for repeat in repeats]
        if array.kind == "exact" and _doubt(array.values, others) is not None:
            arrays[name] = replace(array, kind="approximation")
    warnings = list(first.warnings)
    if names := [name for name in measures if measures[name] is not first.measures[name]]:
        warnings.append(notice(f"Rounding moves these, so they are not exact: {listing(names)}."))
    return replace(first, measures=measures, arrays=arrays, warnings=warnings)


@np.errstate(all="ignore")
def _doubt(value: Any, repeats: list[Any]) -> Array | None:
    """The error of each entry, NaN where it is unknown, or None if all of them are good."""
    if all(np.array_equal(value, repeat) for repeat in repeats):
        return None
    own, *others = (np.array(each, dtype=np.float64) for each in (value, *repeats))
    if any(other.shape != own.shape for other in others):
        return np.array(np.nan)
    gaps = np.where(np.isnan(own) & np.isnan(others), 0, np.abs(own - others))
    error: Array = gaps.max(axis=0)
    scale = np.fmax(np.abs(own), 1)
    # A count jumps, and by no more than it can be wrong. Floats that agree are still rounded.
    if np.asarray(value).dtype.kind not in "biu":
        error = SAFETY * np.maximum(error, 16 * ROUNDING * scale)
    return None if kind_for(error, scale) == "exact" else error
