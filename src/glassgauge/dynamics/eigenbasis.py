"""One eigendecomposition that serves every formula for a large matrix, where it can be trusted.

Each formula is checked by a repeat on jittered weights. The repeat's decomposition comes from this
one by a step of Newton's method, for a few matrix products, and that step also takes out LAPACK's
own error. So the two differ by all that rounding can do to either.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from glassgauge.core.progress import waited_for
from glassgauge.core.rounding import jittered
from glassgauge.core.typing import Array, Floats

# Below this, the routes that assume nothing of the eigenvectors are quick enough.
_FEWEST_UNITS = 100
_WORST_CONDITION = 1e5
# No eigenvector may take up more of another. The square of this is what Newton's step leaves out.
_MOST_MIXING = 1e-6
# No change in the matrix by this share of it may make two eigenvalues meet.
_APART = 1e-11


@dataclass(frozen=True, eq=False)
class Eigenbasis:
    """W^s = Re(right·values^s·left), by falling size, with one mode for each conjugate pair."""

    values: Array  # (mode,)
    right: Array  # (unit, mode), with columns of length 1
    left: Array  # (mode, unit)

    @classmethod
    def of(cls, values: Array, right: Array) -> "Eigenbasis":
        paired = values.imag != 0
        inverse = np.linalg.inv(np.hstack([right.real, right.imag[:, paired]]))
        left = inverse[: len(values)].astype(complex)
        left.imag[paired] = -inverse[len(values) :]
        return cls(values, np.ascontiguousarray(right), left)

    def with_conjugates(self, by_mode: Array) -> Array:
        """(mode, ...) as (eigenvalue, ...), with the other half of each pair at the end."""
        return np.concatenate([by_mode, by_mode[self.values.imag != 0].conj()])

    def later_squares(self, seen: Array, start: Floats, lag: int) -> Floats:
        """Σ ‖row·W^s·start‖² over s ≥ `lag`, for each row of `seen` = rows·right. W is stable.

        The modes cancel each other at short lags, so those are better summed one by one.
        """
        drive = self.values[:, None] ** lag * (self.left @ start)
        kept = np.abs(self.values / self.values[0]) ** lag > 1e-30
        values, drive, seen = self.values[kept], drive[kept], seen[:, kept]
        alike = drive @ drive.T / (1 - np.outer(values, values))
        mirrored = drive @ drive.conj().T / (1 - np.outer(values, values.conj()))
        return np.asarray(np.sum(seen @ alike * seen + seen @ mirrored * seen.conj(), 1).real / 2)


def eigenbases(matrix: Floats) -> tuple[Eigenbasis, Eigenbasis] | None:
    """That of a large matrix, and mode for mode that of its jittered copy.

    None if it is small, or if its eigenvalues are not all well-conditioned and clearly apart.
    """
    if len(matrix) < _FEWEST_UNITS:
        return None
    return _remembered(np.asarray(matrix, np.float64).tobytes(), len(matrix))


@lru_cache(maxsize=1)
@np.errstate(all="ignore")
def _remembered(content: bytes, size: int) -> tuple[Eigenbasis, Eigenbasis] | None:
    matrix = np.frombuffer(content).reshape(size, size)
    try:
        values, vectors = waited_for(np.linalg.eig, matrix)
        order = np.argsort(-np.abs(values))
        order = order[values[order].imag >= 0]
        found = Eigenbasis.of(values[order].astype(complex), vectors[:, order].astype(complex))
        del vectors
        if not _is_clear(found, float(np.linalg.norm(matrix))):
            return None
        repeat = _moved_to(jittered(matrix), found)
    except np.linalg.LinAlgError:
        return None
    return (found, repeat) if repeat else None


def _is_clear(basis: Eigenbasis, scale: float) -> bool:
    """Twin blocks repeat an eigenvalue and yet never mix, so the repeat would not show them."""
    conditions = basis.with_conjugates(np.linalg.norm(basis.left, axis=1))
    gaps = np.abs(basis.values[:, None] - basis.with_conjugates(basis.values))
    np.fill_diagonal(gaps, np.inf)
    reach = _APART * scale * (conditions[: len(gaps), None] + conditions)
    return bool(conditions.max() < _WORST_CONDITION and (gaps > reach).all())


def residuals(matrix: Floats, basis: Eigenbasis) -> Array:
    """W·v − λ·v for each mode, (unit, mode)."""
    images = (matrix @ basis.right.view(np.float64)).view(complex)
    return np.asarray(images - basis.right * basis.values)


def _moved_to(matrix: Floats, basis: Eigenbasis) -> Eigenbasis | None:
    """The decomposition of a matrix nearby, to first order. None where that is not enough."""
    values, modes = basis.values, np.arange(len(basis.values))
    paired = values.imag != 0
    # `left` counts a pair twice.
    rows = basis.with_conjugates(basis.left / (1 + paired[:, None]))
    mixing = rows @ residuals(matrix, basis)
    shifts = mixing[modes, modes]
    mixing /= values - basis.with_conjugates(values)[:, None]
    mixing[modes, modes] = 0
    if not np.abs(mixing).max() < _MOST_MIXING:
        return None
    right = basis.right + basis.with_conjugates(basis.right.T).T @ mixing
    right.imag[:, ~paired] = shifts.imag[~paired] = 0
    return Eigenbasis.of(values + shifts, right)
