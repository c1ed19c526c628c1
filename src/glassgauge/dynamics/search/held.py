"""A network with its input held still, and the sizes by which its motion is judged."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from glassgauge.core.progress import still_working
from glassgauge.core.typing import Array, Floats
from glassgauge.sources.dynamics import DOUBLE, Dynamics

_TOLERANCE, _ROUNDINGS = 1e-13, 8
#: However large one number of the state is, this much motion is more than rounding.
_COARSEST = 1e-4
_SLOWEST_PACE = 32


@dataclass(frozen=True, eq=False)
class HeldNetwork:
    """`states` (some, state) show where the network goes, and so what is near and what is far."""

    dynamics: Dynamics
    held: Floats
    states: Floats

    @property
    def size(self) -> int:
        return self.dynamics.state_size

    @cached_property
    def centre(self) -> Floats:
        return np.asarray(self.states.mean(axis=0))

    @cached_property
    def extent(self) -> float:
        """The states' root mean square distance from their centre, or 1 if they don't spread."""
        spread = float(np.sqrt(np.mean(lengths(self.states - self.centre) ** 2)))
        return spread if spread > 1e3 * self.dynamics.rounding * lengths(self.centre) else 1.0

    @cached_property
    def reach(self) -> float:
        """How far from their centre the states go."""
        return max(float(lengths(self.states - self.centre).max()), self.extent)

    @property
    def is_coarse(self) -> bool:
        return self.dynamics.rounding > DOUBLE

    def step(self, states: Floats) -> Floats:
        still_working()
        return self.dynamics.step(states, self.held)

    def motion(self, states: Floats) -> Floats:
        return self.step(states) - states

    def slopes(self, states: Floats) -> Floats:
        """J − I at each state, transposed: row i is how the motion changes along unit i."""
        eye = np.eye(self.size)
        return self.dynamics.tangent(states[:, None], self.held, eye[None]) - eye

    def magnitude(self, states: Floats) -> Floats:
        """The size of the numbers that a step from each state rounds."""
        return np.asarray(np.maximum(np.abs(states).max(axis=-1), min(100 * self.extent, 1.0)))

    def tolerance(self, states: Floats) -> Floats:
        """The motion that rounding alone can give."""
        allowed = max(_TOLERANCE, _ROUNDINGS * self.dynamics.rounding) * self.magnitude(states)
        # One cell that has counted up a long way must not excuse its own motion.
        if self.is_coarse:
            return np.asarray(np.minimum(allowed, _COARSEST * np.abs(states).mean(axis=-1).clip(1)))
        return allowed

    def is_still(self, states: Floats, motion: Floats, slack: float = 1.0) -> Array:
        return np.asarray(np.abs(motion).max(axis=-1) <= slack * self.tolerance(states))


@np.errstate(all="ignore")
def pace_of(dynamics: Dynamics, held: Floats, states: Floats) -> int:
    """The steps that its quickest mode takes to move: 1 for most networks, 1/leak with a leak."""
    at = states[:: max(len(states) // 8, 1)]
    direction = np.random.default_rng(0).standard_normal(at.shape)
    for _ in range(8):
        direction /= lengths(direction)[:, None]
        direction = dynamics.tangent(at, held, direction) - direction
    rate = np.nan_to_num(lengths(direction)).max()
    return int(np.clip(1 / rate, 1, _SLOWEST_PACE)) if rate else 1


def lengths(vectors: Floats) -> Floats:
    """Along the last axis, in a third of the time that `np.linalg.norm` takes."""
    return np.asarray(np.sqrt(np.einsum("...i,...i->...", vectors, vectors)))
