"""A basis in which a linear network's state has unit covariance, found without that covariance.

The covariance of a 100-unit reservoir spans more orders of magnitude than float64 holds, so any
route through it loses about half of the capacity. Instead the network is rebuilt as a chain of
all-pass sections, one for each pole λ. With g = √(1 − |λ|²), a section takes the component e of
the signal along a unit direction, and applies the unitary map

    state ← λ·state + g·e,    e ← g·state − conj(λ)·e.

The sections' states are then orthonormal by construction. With one input they are the
Takenaka–Malmquist functions, and depend on the poles alone.
"""

import numpy as np
import scipy.linalg

from glassgauge.core.typing import Array, Floats

# Up to this condition number, eigenvectors give more accurate directions than Schur vectors do.
_WELL_CONDITIONED = 1e5


def input_normal_form(
    W_h: Floats, W_x: Floats, kept_inputs: int, poles: Array
) -> tuple[Array, Array] | None:
    """(A, B) similar to a controllable pair, with A·Aᴴ + B·Bᴴ = I, or None if it is not stable.

    Only the first `kept_inputs` columns of B are formed. `poles` are the eigenvalues of W_h.
    """
    size, inputs = W_x.shape
    if inputs == 1:
        triangle, drive = np.diag(poles), W_x
    else:
        triangle, drive = _triangular_form(W_h, W_x)
    poles = np.diagonal(triangle)
    if np.abs(poles).max() >= 1:
        return None
    directions = np.ones((size, 1)) if inputs == 1 else _directions(triangle, drive)

    A = np.zeros((size, size), dtype=complex)
    B = np.zeros((size, kept_inputs), dtype=complex)
    # The signal that leaves the sections so far is from_states·state + from_inputs·input.
    from_states = np.zeros((inputs, size), dtype=complex)
    from_inputs = np.eye(inputs, kept_inputs, dtype=complex)
    for j, (pole, direction) in enumerate(zip(poles, directions, strict=True)):
        gain = np.sqrt(1 - abs(pole) ** 2)
        state_part, input_part = direction @ from_states[:, :j], direction @ from_inputs
        A[j, :j], A[j, j], B[j] = gain * state_part, pole, gain * input_part
        removed = (1 + np.conj(pole)) * direction.conj()
        from_states[:, :j] -= np.outer(removed, state_part)
        from_states[:, j] = gain * direction.conj()
        from_inputs -= np.outer(removed, input_part)
    return A, B


def _triangular_form(W_h: Floats, W_x: Floats) -> tuple[Array, Array]:
    """A similar pair whose recurrence is diagonal if that is safe, and else lower triangular."""
    values, vectors = np.linalg.eig(W_h)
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
