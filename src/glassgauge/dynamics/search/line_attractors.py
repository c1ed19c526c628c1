"""Curves that the state falls onto quickly, and then moves along slowly or not at all."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from glassgauge.core.typing import Array, Floats
from glassgauge.dynamics.search.held import HeldNetwork, lengths
from glassgauge.dynamics.search.long_run import CURVE_POINTS, distance_to_path

#: The mode along the curve takes at least so many steps, and so many times as long as any other.
_SLOWEST_RATE, _SEPARATION = 1 / 100, 10
_LONE_RATE = 1e-4  # With one unit there is no other mode to be slower than.
_SHORTEST, _STRIDES, _MOST_STRIDES = 0.5, 12, 150  # Extents, strides to an extent, and in one way.
_CHECKING_WORK = 2e6  # Multiply-adds for each stride, to check that the other modes still attract.


class Curve(NamedTuple):
    states: Floats  # (CURVE_POINTS, state), evenly spaced
    length: float
    #: The fastest drift along it, in a step. It is 0 for a curve of fixed points.
    speed: float
    is_ring: bool

    def holds(self, points: Floats) -> Array:
        return np.asarray(distance_to_path(points, self.states) < 0.02 * self.length)


@np.errstate(all="ignore")
def line_attractors(network: HeldNetwork, seeds: Floats) -> list[Curve]:
    """Those through any of the `seeds`, which are fixed or slow points."""
    curves: list[Curve] = []
    reach = 1.05 * float(lengths(seeds - network.centre).max(initial=network.reach))
    for seed in seeds:
        if any(curve.holds(seed[None])[0] for curve in curves):
            continue
        slope = network.slopes(seed[None])[0].T
        limit = _rate_limit(slope)
        if not limit or lengths(network.motion(seed)) > limit * network.extent:
            continue
        values, vectors = np.linalg.eig(slope)
        along = vectors[:, np.abs(values).argmin()].real
        ahead, is_ring = _traced(network, seed, along, limit, reach)
        behind = ahead[:1] if is_ring else _traced(network, seed, -along, limit, reach)[0]
        states = np.vstack([behind[:0:-1], ahead])
        marks = np.cumsum([0, *lengths(np.diff(states, axis=0))])
        motion = network.motion(states)
        speed = 0.0 if network.is_still(states, motion, 4).all() else lengths(motion).max()
        # A slow mode of a gated cell leads on to states that the cell can never be in.
        within = states.clip(network.states.min(axis=0), network.states.max(axis=0))
        is_met = (lengths(states - within) < 0.1 * network.extent) | (speed == 0)
        if np.diff(marks) @ is_met[1:] >= _SHORTEST * network.extent:
            even = np.linspace(0, marks[-1], CURVE_POINTS)
            resampled = np.array([np.interp(even, marks, unit) for unit in states.T]).T
            curves.append(Curve(resampled, float(marks[-1]), float(speed), is_ring))
    return curves


def _rate_limit(slope: Floats) -> float:
    """How fast the one slow mode of J − I may be, or 0 unless it is so and the rest attract."""
    if not np.isfinite(slope).all():
        return 0.0
    values = np.linalg.eigvals(slope)
    slowest, *others = values[np.argsort(np.abs(values))]
    limit = _LONE_RATE
    if others:
        limit = min(_SLOWEST_RATE, -np.log(np.abs(1 + np.array(others)).max()) / _SEPARATION)
    return float(limit) if limit > 1e-6 and abs(slowest) <= limit and not slowest.imag else 0.0


def _traced(
    network: HeldNetwork, seed: Floats, along: Floats, limit: float, reach: float
) -> tuple[Floats, bool]:
    """The curve from the seed in one direction, and whether it came round to the seed again."""
    states, longest = [seed], max(network.extent, reach / 3) / _STRIDES
    stride, checked_every = longest, int(np.clip(network.size**3 / _CHECKING_WORK, 1, 8))
    slope = network.slopes(seed[None])[0].T
    while len(states) < _MOST_STRIDES and stride > longest / 16:
        found = _corrected(network, states[-1] + stride * along, along, slope)
        if found is None:
            stride /= 2
            continue
        point, tangent, rate, new_slope = found
        is_next = lengths(point - states[-1]) < 1.2 * stride and tangent @ along > 0.9
        is_slow = abs(rate) <= limit and lengths(point - network.centre) <= reach
        if not (is_next and is_slow and (len(states) % checked_every or _rate_limit(new_slope))):
            stride /= 2
            continue
        states.append(point)
        along, slope, stride = tangent, new_slope, min(1.5 * stride, longest)
        if len(states) > 6 and (seed - point) @ along > 0 and lengths(seed - point) < 1.2 * longest:
            return np.array([*states, seed]), True
    return np.array(states), False


def _corrected(
    network: HeldNetwork, guess: Floats, along: Floats, slope: Floats
) -> tuple[Floats, Floats, float, Floats] | None:
    """The state beside the guess that moves only `along`, with the curve's tangent and rate there.

    One Jacobian serves for many corrections, since a step costs far less than a new one.
    """
    point, last = guess, np.eye(network.size + 1)[-1]
    for attempt in range(5):
        bordered = np.block([[slope, -along[:, None]], [along, np.zeros(1)]])
        *factors, is_singular = lapack.dgetrf(bordered)
        if is_singular:
            return None
        across, left = _across(network, point, along), np.inf
        if attempt and network.is_still(point, across):
            *way, rate = lapack.dgetrs(*factors, last)[0]
            return point, np.array(way) / lengths(np.array(way)), float(rate), slope
        while lengths(across) < 0.8 * left and not network.is_still(point, across):
            left = float(lengths(across))
            point = point - lapack.dgetrs(*factors, np.append(across, 0))[0][:-1]
            across = _across(network, point, along)
        if not np.isfinite(across).all():
            break
        slope = network.slopes(point[None])[0].T
    return None


def _across(network: HeldNetwork, point: Floats, along: Floats) -> Floats:
    motion = network.motion(point)
    return np.asarray(motion - (motion @ along) * along)
