"""The order of trials. Neurons drift and so tell the time, and a variable in blocks looks held."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtrc

from glassgauge.core.typing import Array, Floats
from glassgauge.data.variables import Variable
from glassgauge.memory.variables.trials import Trials, columns_at, is_known

FOLDS = 5
_BLOCKED_FOLDS = 10
_SHUFFLES, _BLOCKED_SHUFFLES = 5, 24
_MOST_STEPS = 16
_CLEAR = 3.0  # Standard errors.
_FEWEST_RETURNS = 2.75  # Three blocks of each of two values pass, and five blocks in all do not.
_MOST_WAVES, _TRIALS_TO_A_WAVE = 64, 8
_BY_CHANCE = 0.02  # A variable has a trend if shuffled trials show as much less often than this.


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
    #: Where it has a trend over the session: slow waves (trials, waves) that span that trend.
    trend: Floats | None = None


def free_order(trials: int, rng: np.random.Generator) -> Order:
    """For trials that are independent, as those of a network that starts each one afresh."""
    return Order(rng.permutation(trials) % FOLDS, rng.standard_normal((_SHUFFLES, trials)))


def recorded_order(
    variable: Variable, trials: Trials, free: Order, rng: np.random.Generator
) -> Order:
    """Drift too faint to detect can still pass for a variable, so it is always allowed for."""
    seen = _over_the_session(variable, trials)
    likeness, count = _likeness(seen)
    trend = _trend(seen, len(trials), count * min((1 - likeness) / (1 + likeness), 1))
    if likeness * np.sqrt(count) < _CLEAR:
        return replace(free, trend=trend)
    kinds = len(np.unique(variable.known)) if variable.classes else 2
    returns = count * (1 - likeness) / (1 + likeness) * 2 * (kinds - 1) / kinds**2
    if returns < _FEWEST_RETURNS:
        return Order(free.folds, free.keys, is_confounded=True)
    keys = rng.standard_normal((_BLOCKED_SHUFFLES, len(trials)))
    for trial in range(1, len(trials)):
        keys[:, trial] = likeness * keys[:, trial - 1] + np.sqrt(1 - likeness**2) * keys[:, trial]
    folds = np.arange(len(trials)) * _BLOCKED_FOLDS // len(trials)
    return Order(folds, keys, is_blocked=True, trend=trend)


def _over_the_session(variable: Variable, trials: Trials) -> list[tuple[Array, Floats]]:
    """At some steps, the trials in which it is known, and its centred columns in those."""
    steps = [trials.reaching(step) for step in trials.steps]
    steps = [each for each in steps if is_known(columns_at(variable, each[1])).any()]
    seen = []
    for rows, places in steps[:: -(-len(steps) // _MOST_STEPS)]:
        columns = columns_at(variable, places)
        known = is_known(columns)
        seen.append((rows[known], columns[known] - columns[known].mean(axis=0)))
    return seen


def _likeness(seen: list[tuple[Array, Floats]]) -> tuple[float, float]:
    """The correlation between neighbouring trials, and how many trials that rests on."""
    found = [(np.sum(v[1:] * v[:-1]) / np.sum(v**2), len(v)) for _, v in seen]
    likeness, count = np.average(found, axis=0, weights=[n for _, n in found])
    return float(likeness), float(count)


def _trend(seen: list[tuple[Array, Floats]], trials: int, independent: float) -> Floats | None:
    """Accuracy that rises with learning is hardly alike in neighbours, yet drift decodes it."""
    count = int(np.clip(independent / _TRIALS_TO_A_WAVE, 2, _MOST_WAVES))
    waves = np.cos(np.outer(np.arange(trials) + 0.5, np.arange(1, count + 1)) * np.pi / trials)
    chances = []
    for rows, varying in seen:
        basis = np.linalg.qr(waves[rows] - waves[rows].mean(axis=0))[0]
        axes, sizes, _ = np.linalg.svd(varying, full_matrices=False)
        axes = axes[:, sizes > 1e-8 * sizes[0]]
        # Each is χ² for shuffled trials: what the slowest wave takes, the slowest two, and so on.
        taken = len(rows) * np.cumsum(np.sum((basis.T @ axes) ** 2, axis=1))
        chances.append(chdtrc(axes.shape[1] * np.arange(1, len(taken) + 1), taken).min())
    return waves if min(chances) < _BY_CHANCE else None
