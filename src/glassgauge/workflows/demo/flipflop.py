"""The flip-flop part of `glassgauge demo`."""

from dataclasses import replace
from importlib.resources import as_file, files

import numpy as np

from glassgauge.core.seeds import generator
from glassgauge.core.typing import Floats
from glassgauge.workflows.command_result import CommandResult
from glassgauge.workflows.explain.dynamics.command import explain_dynamics

#: The command that made the shipped model.
MADE_BY = "python benchmarks/flipflops.py RNN 16 flipflop.safetensors"
SHIPPED_MODEL = files("glassgauge.workflows") / "shipped" / "flipflop.safetensors"
BITS, _PULSE_CHANCE = 3, 0.15


def flipflop_trials(count: int, steps: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Pulses of ±1 (trial, step, bit), and the sign of each bit's last. All start with one."""
    are_pulses = rng.random((count, steps, BITS)) < _PULSE_CHANCE
    are_pulses[:, 0] = True
    pulses = are_pulses * rng.choice([-1.0, 1.0], are_pulses.shape)
    latest = np.maximum.accumulate(are_pulses * np.arange(steps)[:, None], axis=1)
    return pulses, np.take_along_axis(pulses, latest, axis=1)


def demo_flipflop(*, seed: int = 0, threads: int | None = None) -> CommandResult:
    """Find the fixed points of the 3-bit flip-flop that ships with the package, without torch."""
    pulses, bits = flipflop_trials(64, 48, generator(seed, "flip-flop trials"))
    variables = {f"bit {number}": bits[..., number] for number in range(BITS)}
    with as_file(SHIPPED_MODEL) as path:
        result = explain_dynamics(
            path, data=pulses, variables=variables, time_first=False, seed=seed, threads=threads
        )
    return replace(
        result, inputs=result.inputs | {"model": "the shipped model", "made_by": MADE_BY}
    )
