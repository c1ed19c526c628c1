"""A descent stalls on a ReLU's kink even where the speed still falls along it. This goes on."""

from dataclasses import replace

import numpy as np

from glassgauge.core.typing import Array, Floats
from glassgauge.dynamics.search.descent import descend
from glassgauge.dynamics.search.held import HeldNetwork, lengths
from glassgauge.sources.dynamics import Dynamics

_PAIRS, _STEPS = 8, 20
_BLURS = (1, 0.3, 0.1)  # An offset changes the motion by about this share.
#: What one point takes.
JACOBIANS = 2 * _PAIRS * _STEPS * len(_BLURS)


class _Blurred(Dynamics):
    """The mean motion over some offsets of the state, which rounds each kink off."""

    def __init__(self, sharp: Dynamics, offsets: Floats) -> None:
        self.sharp, self.offsets = sharp, np.vstack([offsets, -offsets])
        self.initial_state, self.input_size = sharp.initial_state, sharp.input_size
        self.rounding = sharp.rounding

    def step(self, state: Floats, inputs: Floats) -> Floats:
        steps = (self.sharp.step(state + offset, inputs) for offset in self.offsets)
        return np.asarray(sum(steps) / len(self.offsets))

    def tangent(self, state: Floats, inputs: Floats, directions: Floats) -> Floats:
        pushed = (self.sharp.tangent(state + each, inputs, directions) for each in self.offsets)
        return np.asarray(sum(pushed) / len(self.offsets))


def are_on_kinks(network: HeldNetwork, points: Floats) -> Array:
    """Whether the Jacobian jumps at each. A smooth one changes in step with the distance."""
    shift = 1e-4 * network.extent * np.cos(np.arange(network.size) ** 2) / np.sqrt(network.size)
    found = np.zeros(len(points), bool)
    for index, point in enumerate(points):
        slopes = network.slopes(point + np.outer([1, -1, 10, -10], shift))
        near, far = np.abs(slopes[::2] - slopes[1::2]).max(axis=(1, 2))
        found[index] = near > max(0.3 * far, 1e-3 * np.abs(slopes).max())
    return found


def past_kinks(network: HeldNetwork, point: Floats, rng: np.random.Generator) -> Floats:
    """Where it goes as the blur is taken away. That is near a minimum, and not yet on it."""
    points = point[None]
    # A wider blur would swamp the motion, and with it the minimum.
    width = lengths(network.motion(point)) / np.linalg.norm(network.slopes(points))
    for blur in _BLURS:
        offsets = blur * width * rng.standard_normal((_PAIRS, network.size))
        blurred = replace(network, dynamics=_Blurred(network.dynamics, offsets))
        points = descend(blurred, points, most=_STEPS, careful=True).states
    return np.asarray(points[0])
