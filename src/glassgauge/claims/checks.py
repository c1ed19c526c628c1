"""Turning results into measurements, and measurements into checks with a stated tolerance."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from glassgauge.core import Measure, Result
from glassgauge.core.measure import Kind
from glassgauge.core.typing import Floats as Floats
from glassgauge.report.ledger import Check as Check

#: With a few dozen comparisons, chance alone passes this about once in a thousand runs.
AGREEMENT = 4.5
ROUNDING = 1e-12


def near(name: str, what: str, measure: Measure, target: float, tolerance: float) -> Check:
    return Check(name, what, measure, target - tolerance, target + tolerance)


def between(name: str, what: str, measure: Measure, least: float, most: float) -> Check:
    return Check(name, what, measure, least, most)


def at_least(name: str, what: str, measure: Measure, least: float) -> Check:
    return Check(name, what, measure, least=least)


def at_most(name: str, what: str, measure: Measure, most: float) -> Check:
    return Check(name, what, measure, most=most)


def noted(name: str, what: str, measure: Measure) -> Check:
    """A number that helps the reader and has no say in the verdict."""
    return Check(name, what, measure)


def corrected(*checks: Check) -> list[Check]:
    """Checks of the correction. They alone decide it, so repeat any printed one that it keeps."""
    return [replace(check, of_correction=True) for check in checks]


def pick(result: Result, name: str, *index: Any) -> Measure:
    """A measure, or the part of it at a NumPy index, with its kind and error.

    >>> losses = Measure([[1, 2], [3, 4]], "estimate", [[0.1, 0.2], [0.3, 0.4]], ("a", "b"))
    >>> pick(Result("", {"loss": losses}), "loss", slice(None), 1)
    Measure(value=[2, 4], kind='estimate', error=[0.2, 0.4], dims=('case',))
    """
    measure = result.measures[name]
    if not index:
        return measure
    values = np.array(measure.value)
    errors = None if measure.error is None else np.broadcast_to(measure.error, values.shape)[index]
    return measured(values[index], measure.kind, errors)


def measured(values: ArrayLike, kind: Kind, errors: ArrayLike | None = None) -> Measure:
    """A number, or a flat list of numbers, as a measure."""
    if np.ndim(values) == 0:
        return Measure(values, kind, errors)
    flat_errors = None if errors is None else np.broadcast_to(errors, np.shape(values)).ravel()
    return Measure(np.ravel(values), kind, flat_errors, ("case",))


def mean_of(samples: ArrayLike) -> Measure:
    """The mean of independent samples along the last axis, with its standard error."""
    values = np.asarray(samples, dtype=np.float64)
    count = values.shape[-1]
    errors = values.std(axis=-1, ddof=1) / np.sqrt(count) if count > 1 else None
    return measured(values.mean(axis=-1), "estimate", errors)


def exact_lists(**lists: ArrayLike) -> dict[str, Measure]:
    return {name: measured(values, "exact") for name, values in lists.items()}


def array_of(result: Result, name: str) -> Floats:
    """A measure or a large array."""
    return result.arrays[name].values if name in result.arrays else result.measures[name].array


def agrees(name: str, what: str, formula: ArrayLike, sampled: Measure) -> Check:
    """Whether a formula lies within sampling error of an estimate, at every point."""
    errors = np.maximum(np.array(sampled.error, dtype=np.float64), ROUNDING)
    gap = np.max(np.abs(sampled.array - np.asarray(formula)) / errors)
    what = f"{what}: largest gap from sampling, in standard errors"
    return at_most(name, what, measured(gap, "estimate"), AGREEMENT)


def equal(name: str, what: str, one: ArrayLike, other: ArrayLike, slack: float = ROUNDING) -> Check:
    gap = np.max(np.abs(np.asarray(one) - np.asarray(other)))
    return at_most(name, f"{what}: largest gap", measured(gap, "exact"), slack)
