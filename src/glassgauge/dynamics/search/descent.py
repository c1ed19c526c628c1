"""Damped Newton steps on a whole batch of states, towards the least motion |F(h) − h|.

A small state gets its whole Jacobian. A large one gets only the few directions that GMRES asks
for, each of which costs one step of the network, and not one for each unit.
"""

from typing import NamedTuple

import numpy as np

from glassgauge.core.typing import Array, Floats
from glassgauge.dynamics.search.held import HeldNetwork, lengths

LARGEST_WHOLE = 32
_MOST_DIRECTIONS, _RETRIES = 40, 6
_NUMBERS_IN_A_BATCH = 2**15
_FIRST_DAMPING = 0.3
#: Starts can merge only within this share of the extent.
_MERGING = 0.1
#: A start has stalled once so many steps in a row each take off less than this share of its speed.
_PATIENCE, _LEAST_GAIN, _LEAST_CAREFUL_GAIN = 3, 0.02, 1e-7


class Ends(NamedTuple):
    states: Floats
    speeds: Floats
    fixed: Array
    #: Where the speed stopped falling above 0.
    stalled: Array


@np.errstate(all="ignore")
def descend(
    network: HeldNetwork,
    starts: Floats,
    *,
    most: int = 40,
    careful: bool = False,
    merging: bool = True,
    slack: float = 1.0,
) -> Ends:
    """Where each start ends after at most `most` steps. One that joins another is neither kind.

    With `careful` it uses whole Jacobians and waits longer, so that a stall is a true minimum.
    """
    states = starts.copy()
    motion = network.motion(states)
    speeds, count = lengths(motion), len(states)
    damping, gains, idle = np.full(count, _FIRST_DAMPING), np.zeros(count), np.zeros(count, int)
    first_speeds, strides = speeds.copy(), np.zeros(count)
    fixed = network.is_still(states, motion, slack)
    live = np.flatnonzero(~fixed & np.isfinite(speeds))
    whole = careful or network.size <= LARGEST_WHOLE
    together = max(_NUMBERS_IN_A_BATCH // network.size, 1)
    if whole:
        together = max(4 * together // network.size, 1)
    for _ in range(most):
        for first in range(0, len(live), together):
            rows = live[first : first + together]
            here, moving = states[rows], motion[rows]
            if whole:
                model = _Model(network.slopes(here), moving, None)
            else:
                is_near = speeds[rows] < 1e-2 * first_speeds[rows]
                model = _krylov(network, here, moving, np.where(is_near, 3e-3, 0.15))
            states[rows], motion[rows], damping[rows] = _stepped(
                network, model, here, moving, damping[rows]
            )
            strides[rows] = lengths(states[rows] - here)
        gain = 1 - lengths(motion[live]) / speeds[live]
        # Far from a fixed point the gains are small too, but they grow as the damping is let off.
        poor = (gain < (_LEAST_CAREFUL_GAIN if careful else _LEAST_GAIN)) & (
            gain <= 2 * gains[live]
        )
        idle[live], gains[live] = np.where(poor, idle[live] + 1, 0), gain
        speeds[live] = lengths(motion[live])
        fixed[live] = network.is_still(states[live], motion[live], slack)
        live = live[~fixed[live] & (idle[live] < _PATIENCE)]
        if not len(live):
            break
        if merging:
            live = live[_unmerged(states[live], speeds[live], strides[live], network.extent)]
    stalled = (idle >= _PATIENCE) & ~fixed
    if not careful:
        stalled[live] = True
    return Ends(states, speeds, fixed, stalled)


class _Model(NamedTuple):
    """After a move of y·basis, the motion is about `motion` + y·`slopes`, in some coordinates."""

    slopes: Floats  # (start, direction, coordinate)
    motion: Floats  # (start, coordinate)
    basis: Floats | None  # (start, direction, state), or None for the units themselves


def _krylov(network: HeldNetwork, states: Floats, motion: Floats, wanted: Floats) -> _Model:
    """Arnoldi's basis, grown for each state until a move in it leaves `wanted` of the motion."""
    count, most = len(states), min(_MOST_DIRECTIONS, network.size)
    basis, slopes = np.zeros((most + 1, *states.shape)), np.zeros((count, most, most + 1))
    speeds, reach = lengths(motion), 1e-7 * network.magnitude(states)[:, None]
    basis[0] = motion / speeds[:, None]
    # The one direction that no move can reach. What is left of the motion is 1 over its length.
    normal = np.zeros((count, most + 1))
    normal[:, 0] = 1
    live: Array | slice = slice(None)
    for j in range(most):
        latest, at = basis[j, live], states[live]
        if network.is_coarse:
            pushed = network.dynamics.tangent(at, network.held, latest) - latest
        else:
            pushed = (network.motion(at + reach[live] * latest) - motion[live]) / reach[live]
        known = basis[: j + 1, live].swapaxes(0, 1)
        shares = (known @ pushed[:, :, None])[:, :, 0]
        pushed -= (shares[:, None] @ known)[:, 0]
        rest = lengths(pushed)
        slopes[live, j, : j + 1], slopes[live, j, j + 1] = shares, rest
        basis[j + 1, live] = pushed / rest.clip(1e-300)[:, None]
        normal[live, j + 1] = -np.einsum("ij,ij->i", normal[live, : j + 1], shares) / rest
        if not (short := lengths(normal) * wanted < 1).any():
            break
        live = slice(None) if short.all() else np.flatnonzero(short)
    start = np.zeros((count, j + 2))
    start[:, 0] = speeds
    return _Model(slopes[:, : j + 1, : j + 2], start, basis[: j + 1].swapaxes(0, 1))


def _stepped(
    network: HeldNetwork, model: _Model, states: Floats, motion: Floats, damping: Floats
) -> tuple[Floats, Floats, Floats]:
    """One step of Levenberg and Marquardt's method, damped further until the speed falls.

    The damping is in units of speed over extent, so a leak changes none of the steps.
    """
    states, motion, speeds = states.copy(), motion.copy(), lengths(motion)
    slopes = model.slopes
    if not np.isfinite(slopes.sum()):
        slopes = np.nan_to_num(slopes, posinf=0, neginf=0)
    gram, pull = slopes @ slopes.mT, slopes @ model.motion[:, :, None]
    diagonal = np.arange(gram.shape[1])
    own = gram[:, diagonal, diagonal]
    least = 1e-15 * own.max(axis=1) + 1e-300
    rows: Array | slice = slice(None)
    for _ in range(_RETRIES):
        weight = damping[rows] * (speeds[rows] / network.extent) ** 2 + least[rows]
        damped = gram[rows]
        damped[:, diagonal, diagonal] = own[rows] + weight[:, None]
        try:
            move = -np.linalg.solve(damped, pull[rows]).mT
        except np.linalg.LinAlgError:
            move = -(np.linalg.pinv(np.nan_to_num(damped)) @ pull[rows]).mT
        hoped = speeds[rows] - lengths(model.motion[rows] + (move @ slopes[rows])[:, 0])
        tried = states[rows] + (move if model.basis is None else move @ model.basis[rows])[:, 0]
        moving = network.motion(tried)
        won = speeds[rows] - lengths(moving)
        damping[rows] *= np.where(won > 0.6 * hoped, 0.2, np.where(won > 0.2 * hoped, 1, 6))
        indices, better = np.arange(len(states))[rows], won > 0
        states[indices[better]], motion[indices[better]] = tried[better], moving[better]
        if better.all():
            break
        rows = indices[~better]
    return states, motion, damping


def _unmerged(states: Floats, speeds: Floats, strides: Floats, extent: float) -> Array:
    """Which to go on with. Of starts that are far closer than their last steps, the slowest."""
    order = np.argsort(states @ np.cos(np.arange(states.shape[1]) ** 2))
    states, reach = states[order], np.minimum(0.5 * strides[order], _MERGING * extent)
    runs = np.cumsum([0, *(lengths(np.diff(states, axis=0)) > reach[1:])])
    ranked = np.lexsort((speeds[order], runs))
    leaders = ranked[np.flatnonzero(np.diff(runs[ranked], prepend=-1))][runs]
    apart = lengths(states - states[leaders]) > reach
    return np.sort(order[apart | (leaders == np.arange(len(order)))])
