"""A matrix's eigenvalues, each with an error that covers it, and what they say of its powers."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from glassgauge.core.progress import waited_for
from glassgauge.core.rounding import ACCURACY, ROUNDING, with_jitter
from glassgauge.core.typing import Array, Floats
from glassgauge.dynamics.eigenbasis import eigenbases, residuals
from glassgauge.dynamics.exact_roots import exact_roots

_LARGEST_REMEMBERED = 2_048
# A complex pair this near the real axis may be a repeated real eigenvalue, split by rounding.
_SPLIT = 1e-6


@dataclass(frozen=True)
class Spectrum:
    """Eigenvalues by falling size, and how far each may be from a true one."""

    eigenvalues: Array
    errors: Floats
    #: How far the largest moves when the weights do by a few roundings.
    sensitivity: float = 0.0
    #: A proved bound on the true radius, where one was sought.
    ceiling: float = np.inf

    @classmethod
    def of(cls, matrix: Floats) -> "Spectrum":
        """Those of the matrix as stored. Exact arithmetic steps in where float64 falls short."""
        if len(matrix) > _LARGEST_REMEMBERED:
            return _best(matrix)
        return _remembered(matrix.astype(np.float64).tobytes(), len(matrix))

    @classmethod
    def in_floats(cls, matrix: Floats) -> "Spectrum":
        """For a matrix that is itself known only to a few roundings."""
        found = _direct(matrix)
        if not found.accurate and (even := _evened(matrix)) is not None:
            return min(found, _direct(even), key=lambda each: each.errors.max())
        return found

    @property
    def radius(self) -> float:
        return float(abs(self.eigenvalues[0]))

    @property
    def tolerance(self) -> float:
        """The error of the radius. A lesser eigenvalue with a wide error may be the largest."""
        reach = (np.abs(self.eigenvalues) + self.errors).max() - self.radius
        return float(min(max(reach, self.errors[0]), max(self.radius, self.ceiling - self.radius)))

    @property
    def accurate(self) -> bool:
        return bool(self.errors.max() <= ACCURACY / 10 * self.radius)

    @property
    def margin(self) -> float:
        """A size this near 1 counts as 1. A rotation's ρ rounds to either side of it."""
        return min(self.tolerance, ACCURACY)

    @property
    def stable(self) -> bool:
        return self.ceiling < 1 or self.radius < 1 - self.margin

    @property
    def decided(self) -> bool:
        """Whether `stable` holds up against the errors."""
        if (tolerance := self.tolerance) <= ACCURACY or min(
            self.ceiling, self.radius + tolerance
        ) < 1:
            return True
        return bool((np.abs(self.eigenvalues) - self.errors).max() > 1)

    @property
    def rotates(self) -> bool:
        doubt = min(max(self.errors[0], 4 * self.sensitivity), _SPLIT * self.radius)
        return bool(abs(self.eigenvalues[0].imag) > doubt)


def distances(values: Array, others: Array) -> Floats:
    """How far each value is from the nearest of each row of `others`, or from one nearest to it."""
    gaps = np.abs(values[:, None] - others[:, None, :])  # (row, value, other)
    claimed = np.where(gaps == gaps.min(axis=1, keepdims=True), gaps, 0)
    found: Floats = np.maximum(gaps.min(axis=2), claimed.max(axis=2)).max(axis=0)
    return found


@np.errstate(all="ignore")
def with_vectors(matrix: Floats) -> tuple[Spectrum, Array] | None:
    """The spectrum and its eigenvectors (mode, unit), or None unless those show it to be accurate.

    The errors come from the eigenvalues' condition numbers, so one decomposition is enough.
    """
    values, vectors = waited_for(np.linalg.eig, matrix)
    try:
        conditions = np.linalg.norm(waited_for(np.linalg.inv, vectors), axis=1)
    except np.linalg.LinAlgError:
        return None
    residuals = np.linalg.norm(matrix @ vectors - vectors * values, axis=0)
    errors = conditions * (residuals + 4 * ROUNDING * np.linalg.norm(matrix))
    found = _sorted(values.astype(complex), errors, float(errors[np.abs(values).argmax()]))
    return (found, vectors.T[_order(values)]) if found.accurate else None


@lru_cache(maxsize=4)
def _remembered(content: bytes, size: int) -> Spectrum:
    """The window, the capacity and the loss each ask for the same network's."""
    found = _best(np.frombuffer(content).reshape(size, size))
    found.eigenvalues.flags.writeable = found.errors.flags.writeable = False
    return found


def _best(matrix: Floats) -> Spectrum:
    if (found := _from_eigenbasis(matrix)) and found.accurate:
        return found
    found = _direct(matrix)
    if found.accurate:
        return found
    # Groups of units that do not feed back to each other have separate eigenvalues.
    parts = [_of_group(matrix[np.ix_(group, group)]) for group in _groups(matrix != 0)]
    values = np.concatenate([part.eigenvalues for part in parts])
    errors = np.concatenate([part.errors for part in parts])
    return _sorted(values, errors, max(parts, key=lambda part: part.radius).sensitivity)


def _from_eigenbasis(matrix: Floats) -> Spectrum | None:
    if not (bases := eigenbases(matrix)):
        return None
    basis, repeat = bases
    # The jitter may happen to undo LAPACK's own error, so that is also found by itself.
    own = np.einsum("mu,um->m", basis.left, residuals(matrix, basis))
    moved = np.maximum(np.abs(repeat.values - basis.values), np.abs(own))
    errors = 4 * moved + 4 * len(matrix) * ROUNDING * abs(basis.values[0])
    values, errors = basis.with_conjugates(basis.values), basis.with_conjugates(errors)
    return _sorted(values, errors, float(moved[0]))


def _of_group(matrix: Floats) -> Spectrum:
    if len(matrix) == 1:
        return Spectrum(matrix[0].astype(complex), np.zeros(1))
    found = Spectrum.in_floats(matrix)
    if not found.accurate and (roots := exact_roots(matrix, found.eigenvalues)):
        values, errors = _paired(roots[0], _covering(*roots))
        if errors.max() < found.errors.max():
            return _sorted(values, errors + 4 * ROUNDING * np.abs(values), found.sensitivity)
    return found


@np.errstate(all="ignore")
def _direct(matrix: Floats) -> Spectrum:
    # Transposing changes LAPACK's own rounding. A small matrix has so few entries that one draw
    # can miss the sensitive direction.
    stack = with_jitter(matrix.T, 4 if len(matrix) < 100 else 1)
    stack[0] = matrix
    spectra = waited_for(np.linalg.eigvals, stack).astype(complex)
    values = spectra[0, _order(spectra[0])]
    moved = distances(values, spectra[1:])
    errors = 4 * moved + 4 * len(matrix) * ROUNDING * abs(values[0])
    found = Spectrum(values, errors, float(moved[0]))
    if found.accurate:
        return found
    # Rounding spreads a repeated eigenvalue into a ring, and the repeats' rings lie close to it.
    # So a point that has moved much of the way to its neighbour can be anywhere in their ring.
    gaps = np.abs(values[:, None] - values) + np.diag(np.full(len(values), np.inf))
    nearest = gaps.min(axis=1)
    radii = np.where(30 * moved > nearest, np.maximum(errors, nearest), errors + 26 * moved)
    return replace(found, errors=_covering(values, radii))


def _order(values: Array) -> Array:
    return np.lexsort((-values.imag, -np.abs(values)))


def _sorted(values: Array, errors: Floats, sensitivity: float) -> Spectrum:
    order = _order(values)
    return Spectrum(values[order], errors[order], sensitivity)


def _covering(centres: Array, radii: Floats) -> Floats:
    """Discs that overlap hold their eigenvalues only jointly, so each error spans its cluster."""
    gaps, errors = np.abs(centres[:, None] - centres), np.empty(len(centres))
    for group in _groups(gaps <= radii[:, None] + radii):
        errors[group] = (gaps[np.ix_(group, group)] + radii[group]).max(axis=1)
    return errors


def _paired(values: Array, errors: Floats) -> tuple[Array, Floats]:
    """Real eigenvalues on the axis, and the others as exact conjugates, as LAPACK gives them."""
    real = np.abs(values.imag) <= errors
    upper = ~real & (values.imag > 0)
    if real.sum() + 2 * upper.sum() != len(values):
        return values, errors
    return (
        np.concatenate([values[real].real, values[upper], values[upper].conj()]),
        np.concatenate([(errors + np.abs(values.imag))[real], errors[upper], errors[upper]]),
    )


def _groups(links: Array) -> list[Array]:
    """The sets of indices that each lead to each other."""
    from scipy.sparse.csgraph import connected_components  # Here, since it is slow to load.

    count, labels = connected_components(links, connection="strong")
    return [np.flatnonzero(labels == label) for label in range(count)]


def _evened(matrix: Floats) -> Floats | None:
    """The units rescaled so that each pair pulls about equally both ways, if that shrinks it.

    LAPACK's balancing does nothing for a chain that is stronger one way, and at 200 units it then
    puts a spectral radius of 0.69 at 1.11.
    """
    both_ways = (matrix != 0) & (matrix.T != 0)
    logs = np.log(np.abs(np.where(both_ways, matrix, 1.0)))
    laplacian = np.diag(both_ways.sum(axis=1)) - both_ways
    levels = np.linalg.lstsq(laplacian, (logs - logs.T).sum(axis=1) / 2)[0]
    even: Floats = matrix * np.exp((levels - levels[:, None]).clip(max=200))
    return even if np.abs(even).sum() < np.abs(matrix).sum() else None
