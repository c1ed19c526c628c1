"""The search itself: rounds of starts, until one of them finds nothing new."""

from dataclasses import dataclass

import numpy as np

from glassgauge.core.typing import Floats
from glassgauge.dynamics.search import kinks
from glassgauge.dynamics.search.descent import LARGEST_WHOLE, descend
from glassgauge.dynamics.search.distinct import FixedSet, fixed_sets, spaced
from glassgauge.dynamics.search.held import HeldNetwork, lengths

#: A slow point moves at less than this share of the speed of the quicker starts, and by less
#: than this share of the extent in a step.
_SLOW, _SHORT_STEP = 0.1, 0.02
_CAREFUL_STEPS, _FLOW_STEPS, _MOST_STALLS = 60, 200, 64


@dataclass(frozen=True)
class Effort:
    starts: int
    rounds: int
    #: Multiply-adds for whole Jacobians of a large state, each counted as its size cubed.
    work: float
    #: Whether slow points are wanted too.
    slow_points: bool = True


@dataclass(frozen=True, eq=False)
class Found:
    sets: list[FixedSet]
    slow_points: Floats
    #: Whether the last round still found new fixed points.
    is_unfinished: bool


@np.errstate(all="ignore")
def search(network: HeldNetwork, likely: Floats, effort: Effort, rng: np.random.Generator) -> Found:
    """Start from the `likely` states, the network's own, and mixtures with what is found."""
    jacobians = int(np.clip(effort.work / network.size**3, 2, 1e6))
    still = stalled = np.zeros((0, network.size))
    sets: list[FixedSet] = []
    starts = np.vstack([likely, mixtures(network, still, effort.starts, rng)])
    speeds = lengths(network.motion(starts[len(likely) :]))
    usual_speed = np.quantile(np.nan_to_num(speeds, posinf=0), 0.9)
    for _ in range(effort.rounds):
        ends, known = descend(network, starts), len(sets)
        stalled = np.vstack([stalled, ends.states[ends.stalled]])
        sets = fixed_sets(network, np.vstack([still, ends.states[ends.fixed]]))
        still = np.vstack([still[:0], *(each.members for each in sets)])
        if len(sets) <= known:
            break
        starts = mixtures(network, still, effort.starts, rng)
    is_unfinished = len(sets) > known
    # GMRES can stall short of a minimum, and a quick descent short of a very flat fixed point.
    is_wanted = effort.slow_points or network.size > LARGEST_WHOLE or not sets
    steps = min(jacobians, _CAREFUL_STEPS if effort.slow_points else 15)
    count = min(jacobians // steps, _MOST_STALLS if effort.slow_points else 8) * is_wanted
    stalled = stalled[np.argsort(lengths(network.motion(stalled)))]
    stalled = stalled[spaced(stalled, 0.1 * network.extent)[:count]]
    ends = descend(network, stalled, most=steps, careful=True)
    more = ends.states[ends.fixed]
    if not (sets or len(more)):
        more = _follow_flow(network, min(jacobians, _FLOW_STEPS))
    if len(more):
        sets = fixed_sets(network, np.vstack([still, more]))
    slow = ends.stalled & (ends.speeds < min(_SLOW * usual_speed, _SHORT_STEP * network.extent))
    minima = _distinct_minima(network, ends.states[slow])
    if effort.slow_points:
        minima, more = _off_kinks(network, minima, jacobians, rng)
        minima = _distinct_minima(network, minima)
        if len(more):
            sets = fixed_sets(network, np.vstack([*(each.members for each in sets), more]))
    return Found(sets, minima, is_unfinished)


def mixtures(network: HeldNetwork, found: Floats, count: int, rng: np.random.Generator) -> Floats:
    """States between two others, since saddles lie between the states that a network visits.

    Some of the pairs are fixed points already `found`, and some are mirror images.
    """
    pairs = network.states[rng.integers(len(network.states), size=(2, count))]
    if len(found):
        pairs[:, : count // 2] = found[rng.integers(len(found), size=(2, count // 2))]
    pairs[0, -count // 8 :] *= -1
    shares = rng.random((count, 1))
    # A little noise takes a start off any plane of symmetry, and much of it into new basins.
    noise = np.where(np.arange(count) % 8, 0.02, 1.0)[:, None] * rng.standard_normal(pairs[0].shape)
    mixed = shares * pairs[0] + (1 - shares) * pairs[1]
    return np.asarray(mixed + noise * network.extent / np.sqrt(network.size))


def _follow_flow(network: HeldNetwork, most: int) -> Floats:
    """The one fixed point (1, state), or none, reached by implicit steps that grow as it slows.

    Where nearly shut gates make the state creep, running on takes too long and Newton overshoots.
    """
    point, fastest = network.dynamics.initial_state[None], 0.0
    for _ in range(most):
        motion = network.motion(point)
        if network.is_still(point, motion)[0]:
            # Far enough out, a steady drift passes for rounding.
            return point if lengths(motion)[0] < 0.1 * fastest or not fastest else point[:0]
        fastest = max(fastest, lengths(motion)[0])
        shift = 0.3 * lengths(motion)[0] * np.eye(network.size)
        try:
            point = point + np.linalg.solve(shift - network.slopes(point)[0].T, motion[0])
        except np.linalg.LinAlgError:
            break
    return point[:0]


def _off_kinks(
    network: HeldNetwork, points: Floats, jacobians: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """The points, with those that stalled on a kink moved on: the slow ones, and the fixed."""
    stuck = np.flatnonzero(kinks.are_on_kinks(network, points))
    stuck = stuck[::-1][: jacobians // kinks.JACOBIANS]  # The quickest are the most in doubt.
    if not len(stuck):
        return points, points[:0]
    moved = np.array([kinks.past_kinks(network, point, rng) for point in points[stuck]])
    ends = descend(network, moved, most=_CAREFUL_STEPS, careful=True, merging=False)
    points, is_slower = points.copy(), ends.speeds < lengths(network.motion(points[stuck]))
    points[stuck[is_slower]] = ends.states[is_slower]
    return np.delete(points, stuck[ends.fixed], axis=0), ends.states[ends.fixed]


def _distinct_minima(network: HeldNetwork, points: Floats) -> Floats:
    """The slowest of each valley. Two share one unless the state speeds up between them."""
    speeds = lengths(network.motion(points))
    kept = points[:0]
    for index in np.argsort(speeds):
        point = points[index]
        between = kept + np.array([0.3, 0.6])[:, None, None] * (point - kept)
        ridges = lengths(network.motion(between)).max(axis=0)
        is_near = lengths(kept - point) < 0.05 * network.extent
        if not (is_near | (ridges <= 1.01 * speeds[index])).any():
            kept = np.vstack([kept, point])
    return kept
