"""Sequences as trials that are aligned at their starts, and the variables at one step of them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from glassgauge.core.errors import InputError
from glassgauge.core.typing import Array, Floats
from glassgauge.data.sequences import Sequences
from glassgauge.data.variables import Variable

FEWEST_TRIALS, FEWEST_IN_A_CLASS = 10, 5
#: The variables are said to determine one of their number if they leave less of it than this.
_LEFT_OVER = 0.01
_ROUNDING = 1e-6  # A variable that was computed in float32 differs by this much between trials.

#: Gives (places, columns).
States: TypeAlias = Callable[[Array], Floats]


@dataclass(frozen=True, eq=False)
class Trials:
    data: Sequences
    #: Those that are decoded, `stride` apart.
    steps: Array
    stride: int

    @classmethod
    def of(cls, data: Sequences, first: int, most: int) -> "Trials":
        if len(data.starts) < FEWEST_TRIALS:
            raise InputError(
                f"Variables are decoded on held-out trials, which takes at least {FEWEST_TRIALS}, "
                f"and this has {len(data.starts)}. Give more, or raise --limit."
            )
        end = int(np.sort(data.lengths)[-FEWEST_TRIALS])
        if end <= first:
            raise InputError(
                f"Under {FEWEST_TRIALS} trials last past the washout. Lower --washout."
            )
        stride = -(-(end - first) // most)
        # Counted back from the last step, which is where a task asks for its answer.
        return cls(data, np.arange(end - 1, first - 1, -stride)[::-1], stride)

    def __len__(self) -> int:
        return len(self.data.starts)

    def reaching(self, step: int) -> tuple[Array, Array]:
        """The trials that have this step, and its place in each."""
        trials = np.flatnonzero(self.data.lengths > step)
        return trials, self.data.starts[trials] + step


def columns_at(variable: Variable, places: Array) -> Floats:
    """(places, 1) for numbers and one-hot for classes, with rows of NaN where nothing is known.

    All are NaN if too few are known, or if they are the same in every trial.
    """
    values = variable.values[places]
    known = ~np.isnan(values)
    if variable.classes:
        columns = np.asarray(values[:, None] == np.arange(len(variable.classes)), np.float64)
        known &= columns @ columns.sum(axis=0) >= FEWEST_IN_A_CLASS
    else:
        columns = values[:, None].copy()
    seen = values[known]
    if len(seen) < FEWEST_TRIALS or not _varies(seen):
        known[:] = False
    columns[~known] = np.nan
    return columns


def _varies(values: Floats) -> bool:
    """Beyond rounding. Whole numbers, such as dates, have none."""
    are_whole = np.array_equal(values, values.round())
    return bool(np.ptp(values) > (0 if are_whole else _ROUNDING * np.abs(values).max()))


def scales_of(variable: Variable, trials: Trials) -> Floats:
    """What brings its columns to variance 1 between trials, in each direction that they span."""
    seen = [columns_at(variable, trials.reaching(step)[1]) for step in trials.steps]
    seen = [columns[known] for columns in seen if (known := is_known(columns)).any()]
    if not seen:
        return np.ones(len(variable.classes) or 1)
    squares = [
        columns.mean(axis=0) if variable.classes else columns.var(axis=0) for columns in seen
    ]
    mean = np.average(squares, axis=0, weights=list(map(len, seen)))
    return np.sqrt(np.where(mean > 0, mean, 1))


def is_known(columns: Floats) -> Array:
    return np.asarray(~np.isnan(columns[:, 0]))


@dataclass(frozen=True, eq=False)
class Apart:
    """What the other variables leave of one, at one step."""

    #: (trials, columns), with NaN in the rows that could not be used.
    rest: Floats
    #: An orthonormal basis (trials used, directions) of the constant and those others.
    others: Floats
    #: The share of its variance that they account for. NaN if it can't be told from them, and
    #: then only its mean was taken out.
    share: float


def apart_from_others(columns: list[Floats], index: int) -> Apart:
    """Variables that are missing from most of its trials are not counted among the others."""
    own = columns[index]
    known = is_known(own)
    if not known.any():
        return Apart(own, np.zeros((0, 0)), 0.0)
    others = [
        other
        for place, other in enumerate(columns)
        if place != index and 2 * np.sum(is_known(other) & known) >= known.sum()
    ]
    design = np.hstack([own[:, :0], *others])
    complete = known & ~np.isnan(design).any(axis=1)
    if complete.sum() >= FEWEST_TRIALS and np.ptp(own[complete], axis=0).any():
        rest, basis = _without(own, design, complete)
        free = len(basis) - basis.shape[1]
        whole = np.var(own[complete], axis=0, ddof=1).sum()
        if 2 * free > len(basis) and (left := np.nansum(rest**2) / free / whole) > _LEFT_OVER:
            return Apart(rest, basis, float(max(1 - left, 0)))
    return Apart(*_without(own, design[:, :0], known), np.nan)


def _without(own: Floats, design: Floats, rows: Array) -> tuple[Floats, Floats]:
    centred = design[rows] - design[rows].mean(axis=0)
    scaled = centred / np.linalg.norm(centred, axis=0).clip(1e-150)
    constant = np.full((len(scaled), 1), len(scaled) ** -0.5)
    basis, sizes, _ = np.linalg.svd(np.hstack([constant, scaled]), full_matrices=False)
    basis, rest = basis[:, sizes > 1e-5], np.full(own.shape, np.nan)
    varying = own[rows] - own[rows].mean(axis=0)
    rest[rows] = varying - basis @ (basis.T @ varying)
    return rest, basis
