"""The largest Lyapunov exponent of a driven network."""

import numpy as np

from glassgauge.core import Measure, Result
from glassgauge.core.typing import Floats
from glassgauge.memory.drive import Drive
from glassgauge.memory.recording import mean_and_error

#: So many stretches of the data, of so many steps. The first third of each is not counted.
STRETCHES, STEPS = 16, 900
_MOST_PASSES, _STILL_GROWING = 8, 1.15


@np.errstate(all="ignore")
def follow_perturbations(drive: Drive, rng: np.random.Generator) -> tuple[Result, Floats]:
    """The mean log growth of a small nudge at each step, and the whole states arrived at.

    The nudge is carried across the ends of sequences, where the state itself returns to 0.
    """
    stack, positions = drive.stack, len(drive.values)
    stretches = int(np.clip(positions // STEPS, 2, STRETCHES))
    steps = min(STEPS, positions // stretches)
    begins = np.arange(stretches) * (positions // stretches)
    state = np.zeros((stretches, stack.state_size))
    nudge = rng.standard_normal(state.shape)
    resets = drive.depth[begins + np.arange(steps)[:, None]] == 0
    resets[0] &= resets[1:].any(axis=0)  # An unbroken stretch goes on from where it ended.
    growth, warnings = np.empty((steps, stretches)), []
    # A slow network is still leaving 0 after one pass, and that escape would pass for chaos.
    for _ in range(_MOST_PASSES):
        size_before = np.linalg.norm(state)
        for t in range(steps):
            if t == steps // 3 and not size_before:
                size_before = np.linalg.norm(state)
            inputs = drive.inputs(begins + t)
            state[resets[t]] = 0
            unit = nudge / np.linalg.norm(nudge, axis=1, keepdims=True)
            nudge, state = stack.tangent(state, inputs, unit), stack.step(state, inputs)
            growth[t] = np.log(np.linalg.norm(nudge, axis=1))
            erased = np.isneginf(growth[t])
            nudge[erased] = rng.standard_normal((erased.sum(), stack.state_size))
        if resets.any() or not np.linalg.norm(state) > _STILL_GROWING * size_before:
            break
    else:
        warnings.append("The state was still growing, so lyapunov_exponent is that of a transient.")
    rates = growth[steps // 3 :].mean(axis=0)
    if np.isneginf(rates).any():
        warnings.append("lyapunov_exponent is null, for −∞: the network erases a nudge completely.")
    exponent, error = mean_and_error(rates)
    measures = {"lyapunov_exponent": Measure(exponent, "estimate", error)}
    return Result("memory", measures, warnings=warnings), state
