"""The eigenvalues of the recurrent matrix, and the class of dynamics that they imply."""

from dataclasses import dataclass

import numpy as np

from glassgauge.core import Measure, Result
from glassgauge.core.typing import Array, Floats
from glassgauge.models import Rnn

_EPSILON = float(np.finfo(np.float64).eps)


@dataclass(frozen=True)
class Spectrum:
    """Eigenvalues by falling size, and about how far rounding moves the largest."""

    eigenvalues: Array
    tolerance: float

    @classmethod
    def of(cls, matrix: Floats) -> "Spectrum":
        if _is_nilpotent(matrix):
            return cls(np.zeros(len(matrix), dtype=complex), 0.0)
        found = cls._direct(matrix)
        if found.tolerance > 1e-10 * found.radius and (even := _evened(matrix)) is not None:
            return min(found, cls._direct(even), key=lambda spectrum: spectrum.tolerance)
        return found

    @classmethod
    def _direct(cls, matrix: Floats) -> "Spectrum":
        values = np.linalg.eigvals(matrix).astype(complex)
        values = values[np.lexsort((-values.imag, -np.abs(values)))]
        # Transposing changes LAPACK's own rounding. A small matrix has so few entries that one
        # draw can miss the sensitive direction.
        draws = range(4 if len(matrix) < 100 else 1)
        repeats = [np.linalg.eigvals(jittered(matrix, draw).T) for draw in draws]
        moved = max(
            max(np.abs(other - values[0]).min(), np.abs(other).max() - abs(values[0]))
            for other in repeats
        )
        return cls(values, float(moved + 4 * len(matrix) * _EPSILON * abs(values[0])))

    @property
    def radius(self) -> float:
        return float(abs(self.eigenvalues[0]))

    @property
    def stable(self) -> bool:
        """Whether ρ < 1. A rotation's ρ rounds to either side of 1, and must not count."""
        return self.radius < 1 - self._margin

    @property
    def rotates(self) -> bool:
        # Rounding splits a repeated real eigenvalue into a complex pair.
        return bool(abs(self.eigenvalues[0].imag) > self.tolerance)

    @property
    def theta_degrees(self) -> float:
        """The dominant eigenvalue's angle, in [0°, 180°]."""
        dominant = self.eigenvalues[0] if self.rotates else self.eigenvalues[0].real
        return abs(float(np.angle(dominant, deg=True)))

    @property
    def dynamics(self) -> str:
        if self.radius == 0:
            return "nilpotent"
        if self.stable:
            name = "sink"
        elif self.radius <= 1 + self._margin:
            return "centre" if self.rotates else "marginal"
        else:
            name = "saddle" if abs(self.eigenvalues[-1]) < 1 - self._margin else "source"
        return f"spiral {name}" if self.rotates else name

    @property
    def _margin(self) -> float:
        return min(self.tolerance, 1e-6)


def spectrum(model: Rnn, *, delay: int | None = None) -> Result:
    """The eigenvalues of W_h, with the class of the dynamics where the network is linear.

    >>> spectrum(Rnn(W_h=[[0, -0.5], [0.5, 0]], W_x=[1, 0])).value("dynamics")
    'spiral sink'
    """
    found = Spectrum.of(model.W_h)
    measures = {
        "spectral_radius": Measure(found.radius, "exact", found.tolerance),
        "eigenvalues_real": Measure(found.eigenvalues.real, "exact", dims=("eigenvalue",)),
        "eigenvalues_imag": Measure(found.eigenvalues.imag, "exact", dims=("eigenvalue",)),
        "theta_degrees": Measure(found.theta_degrees, "exact"),
    }
    if delay is not None:
        measures["k_theta_degrees"] = Measure(delay * found.theta_degrees, "exact")
    warnings = []
    if model.activation == "linear":
        measures["dynamics"] = Measure(found.dynamics, "exact")
        if not found.stable:
            warnings.append(
                f"The network is unstable (spectral radius {found.radius:.6g}, not below 1): "
                "old inputs never fade, so any loss given holds for this length only."
            )
    if found.tolerance > 1e-6 * max(found.radius, 1):
        warnings.append(
            "W_h is close to defective: rounding alone moves its largest eigenvalue by about "
            f"{found.tolerance:.1g}."
        )
    return Result("memory", measures, warnings=warnings)


def radii_and_angles(matrices: Floats) -> tuple[Floats, Floats]:
    """ρ and θ in degrees for a stack of matrices, with NaN for any that is not finite."""
    finite = np.asarray(np.isfinite(matrices).all(axis=(-2, -1)))
    values = np.linalg.eigvals(np.where(finite[..., None, None], matrices, 0.0))
    dominant = np.take_along_axis(values, np.abs(values).argmax(-1)[..., None], -1)[..., 0]
    dominant = np.where(finite, dominant, np.nan)
    return np.abs(dominant), np.abs(np.angle(dominant, deg=True))


def jittered(matrix: Floats, draw: int = 0) -> Floats:
    """Each entry moved by a few roundings. Repeating a computation on it shows its accuracy."""
    return matrix * (1 + 16 * _EPSILON * np.random.default_rng(draw).standard_normal(matrix.shape))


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


def _is_nilpotent(matrix: Floats) -> bool:
    """Whether some power cancels to rounding error.

    Eigenvalues can't tell: those of a rotated 16-unit delay line come out near 0.1.
    """
    size = len(matrix)
    rounding = 8 * size * _EPSILON
    unit = matrix / (np.abs(matrix).max() or 1.0)
    traces_vanish = max(abs(np.trace(unit)), abs(np.sum(unit * unit.T))) <= size * rounding
    if not traces_vanish or np.linalg.matrix_rank(unit, rtol=rounding) == size:
        return False
    power = np.eye(size)
    for _ in range(size):
        following = power @ unit
        if np.abs(following).max() <= rounding * (np.abs(power) @ np.abs(unit)).max():
            return True
        power = following / np.abs(following).max()
    return False
