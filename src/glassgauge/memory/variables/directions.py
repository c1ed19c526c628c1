"""The direction that each variable takes in the state: its feature vector, step by step."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import hadamard

from glassgauge.core.typing import Array, Floats
from glassgauge.data.folds import widening
from glassgauge.memory.variables.trials import Apart, is_known

GROUPS = 16
#: A direction that moves further than this has turned.
TURN_DEGREES = 30
_CLEAR = 3.0  # Standard errors.
_WIDENING = float(widening(GROUPS, np.array(GROUPS)))


@dataclass(frozen=True, eq=False)
class Direction:
    """How far the state moves for one of each column, with the other variables held still."""

    vectors: Floats  # (..., columns, units)
    #: What the noise in each group of trials has added. Their squares sum to its variance.
    noise: Floats  # (groups, ..., columns, units)


def direction_of(states: Floats, apart: Apart, scales: Floats) -> Direction:
    """The regression of states (trials, units) on all variables, for columns over `scales`."""
    known = is_known(apart.rest)
    shape = apart.rest.shape[1], states.shape[1]
    if not known.any():
        return Direction(np.zeros(shape), np.zeros((GROUPS, *shape)))
    rest, seen = apart.rest[known] / scales, states[known] - states[known][0]
    weights = np.linalg.pinv(rest, rcond=1e-8)
    vectors = weights @ seen
    leverage = np.sum(apart.others**2, axis=1) + np.sum(rest * weights.T, axis=1)
    misses = seen - apart.others @ (apart.others.T @ seen) - rest @ vectors
    misses /= np.sqrt((1 - leverage).clip(0.05))[:, None]
    # By trial, so that a group is the same trials at each step. Neighbours may drift together.
    groups = (np.arange(len(known)) * GROUPS // len(known))[known]
    noise = [weights[:, groups == group] @ misses[groups == group] for group in range(GROUPS)]
    return Direction(vectors, np.array(noise))


def _products(vectors: Floats, noise: Floats) -> tuple[Floats, Floats]:
    """Inner products of rows less what noise adds, and the same as each group's noise moves it."""
    products = vectors @ vectors.T - np.sum(noise @ noise.swapaxes(1, 2), axis=0)
    moved = noise @ vectors.T
    return products, products + moved + moved.swapaxes(1, 2)


def _error(value: Floats, moved: Floats) -> Floats:
    return np.asarray(_WIDENING * np.sqrt(np.sum((moved - value) ** 2, axis=0)))


def stands_out(direction: Direction) -> bool:
    """Whether its length is clearly more than noise would give it."""
    square, moved = _products(
        direction.vectors.reshape(1, -1), direction.noise.reshape(GROUPS, 1, -1)
    )
    return bool(square[0, 0] > _CLEAR * _error(square, moved)[0, 0])


@dataclass(frozen=True, eq=False)
class Turning:
    cosines: Floats  # (step, step)
    #: Each with its error: the mean cosine between two steps, and the widest angle that is sure.
    stability: tuple[float, float]
    degrees: tuple[float, float]
    turns: bool | None


def turning(by_step: list[Direction], counted: Array) -> Turning:
    """Noise would make any direction seem to turn. The verdict is on the `counted` steps."""
    vectors = np.array([direction.vectors.ravel() for direction in by_step])
    noise = np.stack([direction.noise.reshape(GROUPS, -1) for direction in by_step], axis=1)
    cosines, moved = map(_cosines, _products(vectors, noise))
    pairs = np.triu(np.outer(counted, counted), 1)
    if not pairs.any():
        return Turning(cosines, (np.nan, np.nan), (np.nan, np.nan), None)
    values, moved = cosines[pairs], moved[:, pairs]
    mean, mean_error = float(values.mean()), float(_error(values.mean(), moved.mean(axis=1)))
    errors = _error(values, moved)
    # The more pairs, the further the unluckiest strays.
    at_most = values + errors * max(_CLEAR, np.sqrt(2 * np.log(20 * len(values))))
    widest, edge = at_most.argmin(), np.cos(np.radians(TURN_DEGREES))
    angles = np.degrees(
        np.arccos(np.clip(values[widest] + errors[widest] * np.r_[0, -2, 2], -1, 1))
    )
    stays = False if mean - 2 * mean_error > edge else None
    return Turning(
        cosines,
        (min(mean, 1), mean_error),
        (float(angles[0]), float(np.abs(angles - angles[0]).max() / 2)),
        True if at_most[widest] < edge else stays,
    )


def _cosines(products: Floats) -> Floats:
    lengths = np.sqrt(np.diagonal(products, axis1=-2, axis2=-1).clip(1e-150))
    return np.asarray(products / lengths[..., None] / lengths[..., None, :])


def crowding(directions: list[Direction]) -> tuple[Floats, Floats, Floats]:
    """The share of the variance along each that the others put there, and its error.

    The third is how far each two share directions: for numbers, their squared cosine.
    """
    vectors = np.vstack([direction.vectors for direction in directions])
    noise = np.concatenate([direction.noise for direction in directions], axis=1)
    edges = np.cumsum([0, *(len(direction.vectors) for direction in directions)])[:-1]
    scale = np.abs(vectors).max()  # So that fourth powers stay in range.
    products, moved = _products(vectors / scale, noise / scale)
    # A share is far from linear in these, so it is tried at whole draws of the noise.
    moved = products + np.tensordot(hadamard(GROUPS), moved - products, 1)
    blocks, moved = (
        np.add.reduceat(np.add.reduceat(each**2, edges, axis=-1), edges, axis=-2)
        for each in (products, moved)
    )
    shares, moved = (
        1 - np.diagonal(each, axis1=-2, axis2=-1) / each.sum(axis=-1).clip(1e-300)
        for each in (blocks, moved)
    )
    return shares, _error(shares, moved) / np.sqrt(GROUPS), _cosines(blocks).clip(max=1)


def leading_axis(by_step: list[Direction]) -> Floats:
    """The mixture (columns,) along which classes differ most. It points to the later ones."""
    axis = np.linalg.eigh(np.sum([d.vectors @ d.vectors.T for d in by_step], axis=0))[1][:, -1]
    return np.asarray(axis if axis[-1] >= 0 else -axis)
