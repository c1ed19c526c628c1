"""Which of a user's variables can be decoded at all, and what to say of the others."""

from dataclasses import replace

import numpy as np

from glassgauge.core.errors import InputError, listing
from glassgauge.core.notices import Assumption, Remark
from glassgauge.core.typing import Array
from glassgauge.data.variables import Variable
from glassgauge.memory.variables.trials import (
    FEWEST_IN_A_CLASS,
    FEWEST_TRIALS,
    Trials,
    columns_at,
    is_known,
)

MOST_CLASSES = 64
_MOST_CODES = 12  # Whole numbers of so few values may stand for classes.


def screened(variables: list[Variable], trials: Trials) -> tuple[list[Variable], list[str]]:
    """Those that differ between enough trials at some step, without their rarest classes."""
    kept, warnings = [], []
    trial_of = np.repeat(np.arange(len(trials)), trials.data.lengths)
    for given in variables:
        variable, notes = _common_classes(given, trial_of) if given.classes else (given, [])
        if reason := _why_not(variable, given, trials, trial_of):
            warnings.append(f"{given.name!r} was left out: {reason}.")
            continue
        kept.append(variable)
        warnings += notes
        if gaps := len(np.unique(trial_of[np.isnan(given.values)])):
            note = f"{given.name!r} has gaps in {gaps:,} trials, and is decoded where it is known."
            warnings.append(Remark(note))
        values = np.unique(variable.known)
        if not variable.classes and 2 < len(values) <= _MOST_CODES and (values % 1 == 0).all():
            note = (
                f"{given.name!r} was read as a number, though it has only {len(values)} whole "
                "values. If they stand for classes, give them as words or as a categorical column."
            )
            warnings.append(Assumption(note))
    if not kept:
        raise InputError(f"None of the variables can be decoded. {' '.join(warnings[:3])}")
    return kept, warnings


def _common_classes(variable: Variable, trial_of: Array) -> tuple[Variable, list[str]]:
    known, count = ~np.isnan(variable.values), len(variable.classes)
    codes = variable.values[known].astype(np.int64)
    in_trials = np.bincount(np.unique(trial_of[known] * count + codes) % count, minlength=count)
    is_common, values = in_trials >= FEWEST_IN_A_CLASS, variable.values.copy()
    values[known] = np.where(is_common, np.cumsum(is_common) - 1, np.nan)[codes]
    classes = tuple(
        name for name, common in zip(variable.classes, is_common, strict=True) if common
    )
    rare = [repr(variable.classes[at]) for at in np.flatnonzero(~is_common & (in_trials > 0))]
    warning = (
        f"Classes of {variable.name!r} with under {FEWEST_IN_A_CLASS} trials were left out, and "
        f"those trials with them: {listing(rare)}."
    )
    return replace(variable, values=values, classes=classes), [warning] * bool(rare)


def _why_not(variable: Variable, given: Variable, trials: Trials, trial_of: Array) -> str:
    if len(variable.classes) > MOST_CLASSES:
        return f"it has {len(variable.classes):,} classes, and the most is {MOST_CLASSES}"
    if any(is_known(columns_at(variable, trials.reaching(s)[1])).any() for s in trials.steps):
        return ""
    if (count := len(np.unique(trial_of[~np.isnan(given.values)]))) < FEWEST_TRIALS:
        return f"it is known in {count} trials, and needs {FEWEST_TRIALS}"
    if not np.ptp(given.known):
        return f"it is the same in all {count:,} trials that were used"
    if given.classes and len(variable.classes) < 2:
        return f"it needs two classes with {FEWEST_IN_A_CLASS} trials each"
    return (
        f"at no step does it differ between {FEWEST_TRIALS} or more trials. What only follows the "
        "clock can be read from any state that tells the time"
    )
