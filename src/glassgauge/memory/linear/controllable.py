"""The part of a linear network's state that its inputs can reach."""

from dataclasses import dataclass

import numpy as np
import scipy.linalg

from glassgauge.core.progress import reached
from glassgauge.core.rounding import ROUNDING
from glassgauge.core.typing import Array, Floats
from glassgauge.dynamics.eigenbasis import Eigenbasis, eigenbases
from glassgauge.dynamics.spectrum import Spectrum
from glassgauge.memory.linear.exact_rank import connected_units, exact_rank, precise_basis
from glassgauge.memory.linear.norms import largest_singular_values

#: A coupling this much weaker than the weights around it counts as absent.
TOLERANCE = 1e-10
# One that is weaker than this gets a caveat.
_FAINT = 1e4 * TOLERANCE


@dataclass(frozen=True)
class ControllablePart:
    """The recurrence and input weights on the reachable subspace."""

    W_h: Floats
    W_x: Floats
    #: What a user should know about how the rank was decided.
    caveats: tuple[str, ...] = ()
    #: False where only the subspace's dimension is known, and not the subspace itself.
    accurate: bool = True
    #: Dimensions that are reached, but so faintly that they were left out.
    left_out: int = 0
    #: Whether the weights were rounded on the way to another basis.
    projected: bool = False


def controllable_part(W_h: Floats, W_x: Floats) -> ControllablePart:
    """Reduce to block staircase form, and drop what no input reaches.

    The numerical rank of the Krylov matrix can't decide this: it is 73 for a 100-unit Gaussian
    reservoir. Nor can the exact rank alone, since rounding makes a rotated network's full.
    """
    reached("finding the reachable states", 0, len(W_h))
    if (bases := eigenbases(W_h)) and drives_every_mode(bases, W_x) and _links_hold(W_h, W_x):
        return ControllablePart(W_h, W_x)
    connected = connected_units(W_h, W_x)
    W_h, W_x = W_h[np.ix_(connected, connected)], W_x[connected]
    if not connected.size:
        return ControllablePart(W_h, W_x)
    # Rescaling units changes no capacity, and keeps their scales from hiding a coupling.
    with np.errstate(invalid="ignore"):
        W_h, (scales, _) = scipy.linalg.matrix_balance(W_h, permute=False, separate=True)
    W_x = W_x / scales[:, None]
    basis, weakest_link = _staircase(W_h, W_x)
    hidden_modes = _unreached_modes(W_h, W_x, basis)
    if hidden_modes.size:
        basis = basis @ scipy.linalg.null_space(hidden_modes.T, rcond=1e-6)
        inner, weakest_link = _staircase(basis.T @ W_h @ basis, basis.T @ W_x)
        basis = basis @ inner

    found, true_rank, caveats, accurate = basis.shape[1], exact_rank(W_h, W_x), [], True
    left_out = 0
    if true_rank < len(W_h) and (found != true_rank or _leaks(W_h, basis)):
        precise = precise_basis(W_h, W_x, true_rank)
        basis = basis[:, :true_rank] if precise is None else precise
        accurate = precise is not None or found == true_rank
    elif found < true_rank and _unsettles(W_h, basis):
        basis = np.eye(len(W_h))
    elif found < true_rank:
        left_out = true_rank - found
        caveats.append(
            f"{left_out} more dimensions are reached only through couplings under "
            f"{TOLERANCE:g}. They were taken for rounding error, and left out of the capacity."
        )
    elif weakest_link < _FAINT:
        caveats.append(
            f"Part of the state is reached only through a coupling of {weakest_link:.1g}, which "
            "may be rounding error in the weights. --noise gives a capacity that ignores it."
        )
    if not accurate:
        caveats.append(
            f"The inputs reach exactly {true_rank} dimensions, but in a network this large "
            "rounding hides which, so the capacity without noise is approximate. Try --noise."
        )
    if projected := basis.shape[1] < len(W_h):
        # Only then: the given basis may be triangular, which keeps repeated eigenvalues exact.
        W_h, W_x = basis.T @ W_h @ basis, basis.T @ W_x
    return ControllablePart(W_h, W_x, tuple(caveats), accurate, left_out, projected)


def drives_every_mode(bases: tuple[Eigenbasis, Eigenbasis], W_x: Floats) -> bool:
    """Whether some input drives each mode, by far more than rounding could.

    Since the eigenvalues are all distinct, that proves the rank to be full.
    """
    inputs = _each_at_unit_scale(W_x)
    drive, repeated = (basis.left @ inputs for basis in bases)
    lengths = np.outer(np.linalg.norm(bases[0].left, axis=1), np.linalg.norm(inputs, axis=0))
    least = 100 * TOLERANCE * lengths + 1e4 * np.abs(drive - repeated)
    return bool((np.abs(drive) > least).any(axis=1).all())


def _links_hold(W_h: Floats, W_x: Floats) -> bool:
    """Whether the staircase from a sum of the inputs has no faint step. LAPACK finds it quickly."""
    inputs = _each_at_unit_scale(W_x)
    bordered = np.zeros((len(W_h) + 1,) * 2)
    bordered[1:, 0] = inputs @ np.linspace(1, 2, inputs.shape[1])
    bordered[1:, 1:] = W_h / largest_singular_values(W_h)
    return bool(np.abs(np.diagonal(scipy.linalg.hessenberg(bordered), -1)).min() > _FAINT)


def _each_at_unit_scale(W_x: Floats) -> Floats:
    """Capacity does not depend on how strong an input is."""
    strengths = np.abs(W_x).max(axis=0)
    return np.asarray(W_x / np.where(strengths > 0, strengths, 1))


def _leaks(W_h: Floats, basis: Floats) -> bool:
    """Whether steps leave the subspace by more than rounding, which no repeat within it shows."""
    images = W_h @ basis
    outside = np.linalg.norm(images - basis @ (basis.T @ images))
    return bool(outside > 16 * ROUNDING * np.linalg.norm(W_h))


def _unsettles(W_h: Floats, basis: Floats) -> bool:
    """Whether leaving out the rest makes a stable network unstable, so that it was not faint."""
    return bool(basis.size) and Spectrum.of(W_h).stable > Spectrum.of(basis.T @ W_h @ basis).stable


def _staircase(W_h: Floats, W_x: Floats) -> tuple[Floats, float]:
    """An orthonormal basis of the reachable states, by block Arnoldi, and its weakest step."""
    size = len(W_h)
    step, block = W_h / (largest_singular_values(W_h) or 1.0), _each_at_unit_scale(W_x)
    basis, rank, weakest = np.empty((size, size), order="F"), 0, 1.0
    while rank < size:
        reached("finding the reachable states", rank, size)
        for _ in range(2):  # Once leaves rounding error along the earlier directions.
            block = block - basis[:, :rank] @ (basis[:, :rank].T @ block)
        directions, links, _ = np.linalg.svd(block, full_matrices=False)
        found = min(int(np.sum(links > TOLERANCE)), size - rank)
        if not found:
            break
        basis[:, rank : rank + found] = directions[:, :found]
        rank, weakest = rank + found, min(weakest, float(links[found - 1]))
        block = step @ directions[:, :found]
    return basis[:, :rank], weakest


def _unreached_modes(W_h: Floats, W_x: Floats, basis: Floats) -> Floats:
    """Columns, in `basis`, that span the left eigenvectors on which every input cancels.

    Arnoldi alone misses these in a larger network, because each of its steps amplifies the
    rounding error that leaks into them. The test asks for cancellation and not mere smallness,
    since the far end of a long chain is reached only faintly, but is reached.
    """
    reduced = basis.T @ W_h @ basis
    if not reduced.size:
        return np.empty((0, 0))
    scale = largest_singular_values(reduced)
    values, vectors = np.linalg.eig(reduced.T)
    drive, candidates = W_x.T @ basis, list[tuple[complex, Array]]()
    for index, value in enumerate(values):
        reached("finding unreached modes", index, len(values))
        repeats = np.abs(values - value) <= TOLERANCE * scale
        if repeats.argmax() != index:
            continue
        space = scipy.linalg.orth(vectors[:, repeats], rcond=1e-6)
        # Of the combinations in a repeated eigenvalue's space, those least driven by the inputs.
        mixtures = np.linalg.svd(drive @ space)[2].conj()
        candidates += [(value, mode) for mode in mixtures @ space.T]
    values, modes = map(np.array, zip(*candidates, strict=True))
    full = modes @ basis.T
    touched = np.abs(full) @ np.abs(W_x)
    cancels = (np.abs(full @ W_x) <= TOLERANCE * touched).all(axis=1) & touched.any(axis=1)
    values, modes = values[cancels], modes[cancels]
    residuals = np.linalg.norm(modes @ reduced - values[:, None] * modes, axis=1)
    modes = modes[residuals <= TOLERANCE * scale]
    return np.concatenate([modes.real, modes.imag]).T
