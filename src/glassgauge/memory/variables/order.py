"""The order of trials. Neurons drift and so tell the time, and a variable in blocks looks held."""

from dataclasses import dataclass

import numpy as np

from glassgauge.core.typing import Array, Floats
from glassgauge.data.variables import Variable
from glassgauge.memory.variables.trials import Trials, columns_at, is_known

FOLDS = 5
_BLOCKED_FOLDS = 10
_SHUFFLES, _BLOCKED_SHUFFLES = 5, 24
_MOST_STEPS = 16
_CLEAR = 3.0  # Standard errors.
_FEWEST_RETURNS = 2.75  # Three blocks of each of two values pass, and five blocks in all do not.


@dataclass(frozen=True, eq=False)
class Order:
    """How one variable's trials are held out and shuffled."""

    folds: Array  # (trials,)
    #: The shuffled control sorts the variable by each row of these.
    keys: Floats  # (shuffles, trials)
    #: Whether folds are stretches of the session, and shuffles come in blocks like the variable.
    is_blocked: bool = False
    #: Whether its values return so seldom that no test can tell it from drift.
    is_confounded: bool = False


def free_order(trials: int, rng: np.random.Generator) -> Order:
    """For trials that are independent, as those of a network that starts each one afresh."""
    return Order(rng.permutation(trials) % FOLDS, rng.standard_normal((_SHUFFLES, trials)))


def recorded_order(
    variable: Variable, trials: Trials, free: Order, rng: np.random.Generator
) -> Order:
    """Drift too faint to detect can still pass for a variable, so it is always allowed for."""
    likeness, count = _likeness(variable, trials)
    if likeness * np.sqrt(count) < _CLEAR:
        return free
    kinds = len(np.unique(variable.known)) if variable.classes else 2
    returns = count * (1 - likeness) / (1 + likeness) * 2 * (kinds - 1) / kinds**2
    if returns < _FEWEST_RETURNS:
        return Order(free.folds, free.keys, is_confounded=True)
    keys = rng.standard_normal((_BLOCKED_SHUFFLES, len(trials)))
    for trial in range(1, len(trials)):
        keys[:, trial] = likeness * keys[:, trial - 1] + np.sqrt(1 - likeness**2) * keys[:, trial]
    return Order(np.arange(len(trials)) * _BLOCKED_FOLDS // len(trials), keys, is_blocked=True)


def _likeness(variable: Variable, trials: Trials) -> tuple[float, float]:
    """The correlation between neighbouring trials, and how many trials that rests on."""
    found = []
    for step in trials.steps[:: -(-len(trials.steps) // _MOST_STEPS)]:
        columns = columns_at(variable, trials.reaching(step)[1])
        if len(known := columns[is_known(columns)]):
            varying = known - known.mean(axis=0)
            found.append((np.sum(varying[1:] * varying[:-1]) / np.sum(varying**2), len(known)))
    likeness, count = np.average(found, axis=0, weights=[n for _, n in found]) if found else (0, 0)
    return float(likeness), float(count)
