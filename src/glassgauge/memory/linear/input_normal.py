"""A basis in which a linear network's state has unit covariance, found without that covariance.

The covariance of a 100-unit reservoir spans more orders of magnitude than float64 holds, so any
route through it loses about half of the capacity. Instead the network is rebuilt as a chain of
all-pass sections, one for each pole λ. With g = √(1 − |λ|²), a section takes the component e of
the signal along a unit direction, and applies the unitary map

    state ← λ·state + g·e,    e ← g·state − conj(λ)·e.

The sections' states are then orthonormal by construction. With one input they are the
Takenaka–Malmquist functions, and depend on the poles alone.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy.linalg

from glassgauge.core.progress import reached, waited_for
from glassgauge.core.typing import Array, Floats
from glassgauge.dynamics.eigenbasis import Eigenbasis

# Up to this condition number, eigenvectors give more accurate directions than Schur vectors do.
_WELL_CONDITIONED = 1e5
_LAGS_AT_A_TIME = 128


class Sections(NamedTuple):
    poles: Array  # (section,)
    directions: Array  # (section, input)


def sections_of(W_h: Floats, W_x: Floats, poles: Array) -> Sections | None:
    """Those of a controllable pair, or None if it is not stable. `poles` serve for one input."""
    if W_x.shape[1] == 1:
        return Sections(poles, np.ones((len(poles), 1))) if np.abs(poles).max() < 1 else None
    return _of_triangle(*_triangular_form(W_h, W_x))


def modal_sections(basis: Eigenbasis, W_x: Floats) -> Sections | None:
    """The same, where the eigenvectors are at hand."""
    poles = basis.with_conjugates(basis.values)
    order = np.argsort(-np.abs(poles), kind="stable")
    return _of_triangle(np.diag(poles[order]), basis.with_conjugates(basis.left @ W_x)[order])


def squared_features(sections: Sections) -> Iterator[Floats]:
    """‖A^s·B‖² (lag, input), a block of lags at a time and without end, but never forming A.

    Each section is one lag behind the section before it, so that all can take a step at once.
    """
    poles, directions = sections.poles[::-1], sections.directions[::-1].T[:, None]
    size, inputs = sections.directions.shape
    gains, mirrored, back = np.sqrt(1 - np.abs(poles) ** 2) + 0j, -poles.conj(), directions.conj()
    states = np.zeros((inputs, size), complex)
    # Lags are on the last axis, from the oldest that some section has still to take.
    signals = np.zeros((inputs, inputs, size + _LAGS_AT_A_TIME), complex)
    squares = np.zeros((inputs, 2 * (size + _LAGS_AT_A_TIME)))
    signals[..., size - 1], oldest = np.eye(inputs), 1 - size
    while True:
        for lag in range(_LAGS_AT_A_TIME):
            passing = signals[..., lag : lag + size]
            taken = passing[0] if inputs == 1 else (directions * passing).sum(axis=0)
            states, given = poles * states + gains * taken, gains * states + mirrored * taken
            if inputs == 1:
                passing[0] = given
            else:
                passing += back * (given - taken)
            squares[:, 2 * lag : 2 * (lag + size)] += states.view(np.float64) ** 2
        finished = squares[:, : 2 * _LAGS_AT_A_TIME].reshape(inputs, -1, 2).sum(axis=2).T
        yield finished[max(-oldest, 0) :]
        oldest += _LAGS_AT_A_TIME
        for values, kept in ((signals, size), (squares, 2 * size)):
            values[..., :kept] = values[..., -kept:]
            values[..., kept:] = 0


def input_normal_form(sections: Sections, kept_inputs: int) -> tuple[Array, Array]:
    """(A, B) with A·Aᴴ + B·Bᴴ = I. Only the first `kept_inputs` columns of B are formed."""
    poles, directions = sections
    size, inputs = directions.shape
    A = np.zeros((size, size), dtype=complex)
    B = np.zeros((size, kept_inputs), dtype=complex)
    # The signal that leaves the sections so far is from_states·state + from_inputs·input.
    from_states = np.zeros((inputs, size), dtype=complex)
    from_inputs = np.eye(inputs, kept_inputs, dtype=complex)
    for j, (pole, direction) in enumerate(zip(poles, directions, strict=True)):
        reached("joining all-pass sections", j, size)
        gain = np.sqrt(1 - abs(pole) ** 2)
        state_part, input_part = direction @ from_states[:, :j], direction @ from_inputs
        A[j, :j], A[j, j], B[j] = gain * state_part, pole, gain * input_part
        removed = (1 + np.conj(pole)) * direction.conj()
        from_states[:, :j] -= np.outer(removed, state_part)
        from_states[:, j] = gain * direction.conj()
        from_inputs -= np.outer(removed, input_part)
    return A, B


def _of_triangle(triangle: Array, drive: Array) -> Sections | None:
    poles = np.diagonal(triangle).astype(complex)
    if np.abs(poles).max() >= 1:
        return None
    alone = drive.shape[1] == 1
    return Sections(poles, np.ones(drive.shape) if alone else _directions(triangle, drive))


def _triangular_form(W_h: Floats, W_x: Floats) -> tuple[Array, Array]:
    """A similar pair whose recurrence is diagonal if that is safe, and else lower triangular."""
    values, vectors = waited_for(np.linalg.eig, W_h)
    if np.linalg.cond(vectors) < _WELL_CONDITIONED:
        return np.diag(values), np.linalg.solve(vectors, W_x)
    upper, unitary = scipy.linalg.schur(W_h, output="complex")
    return upper[::-1, ::-1], (unitary.conj().T @ W_x)[::-1]


def _directions(triangle: Array, drive: Array) -> Array:
    """Each section's direction: that of its state's drive, once earlier sections are divided out.

    This is Hammarling's recursion for a Gramian's Cholesky factor, keeping only the directions.
    """
    drive = drive.astype(complex)
    diagonal = not np.tril(triangle, -1).any()
    directions = np.zeros_like(drive)
    for j, pole in enumerate(np.diagonal(triangle)):
        reached("making all-pass sections", j, len(drive))
        # The drive shrinks geometrically, and only its direction matters.
        sizes = np.abs(drive[j:]).max(axis=1 if diagonal else None, keepdims=True)
        drive[j:] /= np.where(sizes > 0, sizes, 1)
        strength = scipy.linalg.norm(drive[j])
        directions[j] = drive[j] / strength if strength else np.eye(1, drive.shape[1])[0]
        gain, rest = np.sqrt(1 - abs(pole) ** 2), triangle[j + 1 :, j + 1 :]
        along = drive[j + 1 :] @ directions[j].conj()
        if diagonal or not rest.size:
            later = np.diagonal(rest)
            passed = along * (later - pole) / (1 - np.conj(pole) * later)
        else:
            coupling = triangle[j + 1 :, j] * strength / gain
            shared = scipy.linalg.solve_triangular(
                np.eye(len(rest)) - np.conj(pole) * rest,
                np.conj(pole) * coupling + gain * along,
                lower=True,
            )
            passed = gain * (coupling + rest @ shared) - pole * along
        drive[j + 1 :] += np.outer(passed - along, directions[j])
    return directions
