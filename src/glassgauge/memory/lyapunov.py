"""The largest Lyapunov exponent of a driven network."""

import numpy as np

from glassgauge.core import Measure, Result
from glassgauge.core.typing import Floats
from glassgauge.memory.drive import Drive
from glassgauge.memory.recording import mean_and_error

#: So many stretches of the data, of so many steps. The first third of each is not counted.
STRETCHES, STEPS = 16, 900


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
    growth = np.empty((steps, stretches))
    for t in range(steps):
        inputs = drive.inputs(begins + t)
        state[drive.depth[begins + t] == 0] = 0
        nudge = stack.tangent(state, inputs, nudge / np.linalg.norm(nudge, axis=1, keepdims=True))
        state = stack.step(state, inputs)
        growth[t] = np.log(np.linalg.norm(nudge, axis=1))
        erased = np.isneginf(growth[t])
        nudge[erased] = rng.standard_normal((erased.sum(), stack.state_size))
    rates, warnings = growth[steps // 3 :].mean(axis=0), []
    if np.isneginf(rates).any():
        warnings.append("lyapunov_exponent is null, for −∞: the network erases a nudge completely.")
    exponent, error = mean_and_error(rates)
    measures = {"lyapunov_exponent": Measure(exponent, "estimate", error)}
    return Result("memory", measures, warnings=warnings), state
