"""A network whose whole state can be set, stepped and differentiated."""

from abc import ABC, abstractmethod

import numpy as np

from glassgauge.core.typing import Array, Floats
from glassgauge.data.sequences import Sequences

DOUBLE = float(np.finfo(np.float64).eps)


class Dynamics(ABC):
    """States are (..., state) and inputs (..., inputs). Leading axes broadcast."""

    initial_state: Floats
    input_size: int
    #: The relative rounding of one step.
    rounding: float = DOUBLE
    #: Whether `tangent` is the derivative itself, and not a difference.
    differentiates: bool = False

    @property
    def state_size(self) -> int:
        return len(self.initial_state)

    @abstractmethod
    def step(self, state: Floats, inputs: Floats) -> Floats:
        """The next states."""

    def tangent(self, state: Floats, inputs: Floats, directions: Floats) -> Floats:
        """The Jacobian of `step` in the state, applied to each row of `directions`."""
        return self.differences(state, inputs, directions)

    def differences(
        self, state: Floats, inputs: Floats, directions: Floats, stretch: float = 1.0
    ) -> Floats:
        """`tangent` by central differences, over `stretch` times the best distance."""
        reach = stretch * np.cbrt(self.rounding) * (1 + np.abs(state).mean(axis=-1, keepdims=True))
        scale = reach / np.abs(directions).max(axis=-1, keepdims=True).clip(1e-150)
        ahead, behind = (self.step(state + way * scale * directions, inputs) for way in (1, -1))
        return np.asarray((ahead - behind) / (2 * scale))

    def embed(self, ids: Array) -> Floats:
        """The inputs (..., inputs) for token ids (...)."""
        return np.asarray(ids[..., None] == np.arange(self.input_size), np.float64)

    def inputs_at(self, data: Sequences, places: Array) -> Floats:
        values: Array = data.values[places]
        return self.embed(values) if data.is_tokens else values

    def mean_input(self, data: Sequences) -> Floats:
        if not data.is_tokens:
            return np.asarray(data.values.mean(axis=0))
        counts = np.bincount(data.values.astype(np.intp), minlength=self.input_size)
        return np.asarray(counts / len(data))

    def for_recording(self, data: Sequences) -> "Dynamics":
        """The same network, perhaps with a quicker `scan` for this data, at its own `rounding`."""
        return self

    def scan(self, state: Floats, data: Sequences, places: Array) -> Floats:
        """The states (time, sequences, state) that follow, at places (time, sequences)."""
        states = np.empty((len(places), *state.shape))
        for t, now in enumerate(places):
            states[t] = state = self.step(state, self.inputs_at(data, now))
        return states
