"""The largest Lyapunov exponent of a driven network."""

import numpy as np

from glassgauge.core import Measure, Result
from glassgauge.core.notices import Remark
from glassgauge.core.pairing import of_folds, shared_seed, with_pulls
from glassgauge.core.progress import still_working
from glassgauge.core.typing import Array, Floats
from glassgauge.data.folds import long_range_folds, mean_and_error, persistence, widening
from glassgauge.data.sequences import Sequences
from glassgauge.sources.dynamics import Dynamics

#: So many stretches of the data, of so many steps. The first third of each is not counted.
STRETCHES, STEPS = 16, 900
_MOST_PASSES, _STILL_GROWING = 8, 1.15
_RANKING_STEPS = 8


@np.errstate(all="ignore")
def follow_perturbations(
    dynamics: Dynamics, data: Sequences, rng: np.random.Generator
) -> tuple[Result, Floats]:
    """The mean log growth of a small nudge at each step, and the whole states arrived at.

    The nudge is carried across the ends of sequences, where the state itself starts afresh.
    """
    positions = len(data)
    stretches = int(np.clip(positions // STEPS, 2, STRETCHES))
    steps = min(STEPS, positions // stretches)
    begins = np.arange(stretches) * (positions // stretches)
    state = np.tile(dynamics.initial_state, (stretches, 1))
    nudge = rng.standard_normal(state.shape)
    if shared_seed() is not None:
        nudge = nudge[:, _ranks(dynamics, data, begins)]
    resets = data.depth[begins + np.arange(steps)[:, None]] == 0
    resets[0] &= resets[1:].any(axis=0)  # An unbroken stretch goes on from where it ended.
    growth = np.empty((steps, stretches))
    warnings: list[str] = []
    # A slow network is still leaving its start after one pass, which would pass for chaos.
    for _ in range(_MOST_PASSES):
        size_before = np.linalg.norm(state - dynamics.initial_state)
        for t in range(steps):
            if t == steps // 3 and not size_before:
                size_before = np.linalg.norm(state - dynamics.initial_state)
            still_working()
            inputs = dynamics.inputs_at(data, begins + t)
            state[resets[t]] = dynamics.initial_state
            unit = nudge / np.linalg.norm(nudge, axis=1, keepdims=True)
            nudge, state = dynamics.tangent(state, inputs, unit), dynamics.step(state, inputs)
            growth[t] = np.log(np.linalg.norm(nudge, axis=1))
            erased = np.isneginf(growth[t])
            nudge[erased] = rng.standard_normal((erased.sum(), dynamics.state_size))
        size = np.linalg.norm(state - dynamics.initial_state)
        if resets.any() or not size > _STILL_GROWING * size_before:
            break
    else:
        warnings.append("The state was still growing, so lyapunov_exponent is that of a transient.")
    rates = growth[steps // 3 :].T.ravel()
    if np.isneginf(rates).any():
        note = "lyapunov_exponent is null, for −∞: the network erases a nudge completely."
        warnings.append(Remark(note))
    # Short data has too few stretches for their spread to give an error, so they are cut up.
    batches = np.array([batch.mean() for batch in np.array_split(rates, STRETCHES)])
    independent = persistence(rates[:, None], STRETCHES)[1]
    if data.is_tokens and np.isfinite(rates).all():
        independent = independent.clip(max=long_range_folds(rates[:, None], STRETCHES))
    exponent, error = rates.mean(), mean_and_error(batches)[1] * widening(STRETCHES, independent)[0]
    found = with_pulls(Measure(exponent, "estimate", error), of_folds(batches))
    measures = {"lyapunov_exponent": found}
    return Result("memory", measures, warnings=warnings), state


def _ranks(dynamics: Dynamics, data: Sequences, begins: Array) -> Array:
    """An order of the units by what they do, so that numbering them anew changes no nudge."""
    state = np.tile(dynamics.initial_state, (len(begins), 1))
    for t in range(min(_RANKING_STEPS, len(data) - begins[-1])):
        state = dynamics.step(state, dynamics.inputs_at(data, begins + t))
    return np.argsort(np.argsort(state.sum(axis=0), kind="stable"))
