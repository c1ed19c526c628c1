"""What lets two networks' estimates be subtracted, with an error for the difference.

Alone, an instrument fits its samples to the network. Inside `sharing_samples` it draws the same
ones for every network, and keeps how each part of them moves each estimate.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

import numpy as np

from glassgauge.core.measure import Measure
from glassgauge.core.typing import Array, Floats

#: Independent samples are dealt into so many parts.
PARTS = 64

_seed: ContextVar[int | None] = ContextVar("shared_seed", default=None)


@contextmanager
def sharing_samples(seed: int) -> Iterator[None]:
    """Share samples inside the block, in this thread."""
    token = _seed.set(seed)
    try:
        yield
    finally:
        _seed.reset(token)


def shared_seed() -> int | None:
    """The seed of the shared samples, or None where a network is studied alone."""
    return _seed.get()


@dataclass(frozen=True, eq=False)
class Pulls:
    """How each part of a sample moves an estimate. Their squares add up to about its variance."""

    values: Floats  # (part, ...)
    #: The degrees of freedom of that variance.
    freedom: int
    #: What of the estimate's error the parts don't show, and no other estimate shares.
    apart: Floats | float = 0.0


def with_pulls(measure: Measure, pulls: Pulls | None) -> Measure:
    """The same measure. Its pulls are never stored with it, and a changed copy has none."""
    if shared_seed() is not None and measure.kind == "estimate":
        object.__setattr__(measure, "_pulls", pulls)
    return measure


def pulls_of(measure: Measure) -> Pulls | None:
    return vars(measure).get("_pulls")


def of_folds(by_fold: Floats) -> Pulls:
    """For the mean of values (fold, ...)."""
    folds = len(by_fold)
    return Pulls((by_fold - by_fold.mean(axis=0)) / np.sqrt(folds * (folds - 1)), folds - 1)


def of_sums(sums: Array, counts: Array) -> Pulls:
    """For the mean of independent samples, from each part's sum and count."""
    total, parts = counts.sum(), int(np.count_nonzero(counts))
    return Pulls((sums - sums.sum() / total * counts) / total, max(parts - 1, 1))
