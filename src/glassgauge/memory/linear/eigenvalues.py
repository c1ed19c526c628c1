"""The eigenvalues of the recurrent matrix, and the class of dynamics that they imply."""

import math
from dataclasses import replace

import numpy as np

from glassgauge.core import Measure, Result
from glassgauge.core.measure import Kind
from glassgauge.core.notices import Remark
from glassgauge.core.rounding import ACCURACY, ROUNDING, SAFETY, jittered, kind_for
from glassgauge.core.typing import Array, Floats
from glassgauge.dynamics.spectrum import Spectrum
from glassgauge.memory.linear.wide import Arithmetic, widely
from glassgauge.models import Rnn

# Of those that are tried for a proof of stability.
_LONGEST_POWER = 2**14


def spectrum(model: Rnn, *, delay: int | None = None) -> Result:
    """The eigenvalues of W_h, with the class of the dynamics where the network is linear.

    Args:
        model: An `Rnn`.
        delay: The delay k of a task, which adds `k_theta_degrees`, the turn in k steps.

    Returns:
        A result with `eigenvalues_real` and `eigenvalues_imag`, by falling size. `spectral_radius`
        and `theta_degrees` are the size and the angle of the largest. `dynamics` names the class,
        such as "sink" or "saddle".

    Example:
        >>> from glassgauge import memory, models
        >>> spiral = models.Rnn(W_h=[[0, -0.5], [0.5, 0]], W_x=[1, 0], W_y=[0, 1])
        >>> memory.spectrum(spiral).value("dynamics")
        'spiral sink'
    """
    found, warnings = _settled(model.W_h), []
    size = model.hidden_size
    if 0 < found.radius <= ACCURACY ** (1 / size) and _is_nilpotent(model.W_h):
        errors = np.minimum(np.abs(found.eigenvalues) + found.errors, found.ceiling)
        found = Spectrum(np.zeros(size, complex), errors)
    scale = max(found.radius, 1)
    each, modes = kind_for(float(found.errors.max()), scale), ("eigenvalue",)
    theta, theta_error = _theta_degrees(found)
    theta_kind = kind_for(theta_error, 180)
    measures = {
        "spectral_radius": Measure(found.radius, kind_for(found.tolerance, scale), found.tolerance),
        "eigenvalues_real": Measure(found.eigenvalues.real, each, found.errors, modes),
        "eigenvalues_imag": Measure(found.eigenvalues.imag, each, found.errors, modes),
        "theta_degrees": Measure(theta, theta_kind, theta_error),
    }
    if delay is not None:
        measures["k_theta_degrees"] = Measure(delay * theta, theta_kind, delay * theta_error)
    if model.activation == "linear":
        measures["dynamics"] = _dynamics(found)
        if not found.decided:
            warnings.append(
                f"Rounding hides whether the network is stable: its spectral radius is "
                f"{found.radius:.6g}, give or take {found.tolerance:.1g}."
            )
        elif not found.stable:
            warnings.append(
                f"The network is unstable (spectral radius {found.radius:.6g}, not below 1): "
                "old inputs never fade, so any loss given holds for this length only."
            )
    if found.sensitivity > 1e-6 * scale:
        warnings.append(
            "W_h is close to defective: changing its weights by a few roundings moves its largest "
            f"eigenvalue by about {found.sensitivity:.1g}."
        )
    elif each != "exact":
        off = f"{found.errors.max():.1g}"
        warnings.append(Remark(f"Rounding leaves some eigenvalues of W_h off by up to {off}."))
    elif theta_error > 1:
        warnings.append(Remark("Eigenvalues at several angles tie for largest. θ is one of them."))
    return Result("memory", measures, warnings=warnings)


def why_not_stable(W_h: Floats) -> tuple[str, Kind] | None:
    """Why nothing can be summed over all lags, and how sure that is."""
    found = _settled(W_h)
    if found.stable:
        return None
    if found.decided:
        return "the network is unstable", "exact"
    return "the network may be unstable, though rounding hides whether it is", "approximation"


def _settled(W_h: Floats) -> Spectrum:
    """Where eigenvalues can't tell whether it is stable, powers may: ρ ≤ ‖W^s‖^(1/s)."""
    found = Spectrum.of(W_h)
    if found.decided:
        return found

    def ceiling(wide: Arithmetic) -> float:
        power, steps = wide(W_h), 1
        while power.size >= 0 and steps < _LONGEST_POWER:
            wide.require(power.error < power.size - 8)
            power, steps = power @ power, 2 * steps
        return float(2 ** (power.size / steps))

    if (bound := widely(ceiling)) is None:
        return found
    errors = np.minimum(found.errors, np.abs(found.eigenvalues) + bound)
    return replace(found, errors=errors, ceiling=bound)


def _rivals(found: Spectrum) -> tuple[Array, Floats]:
    """The eigenvalues that may be the largest, and their errors."""
    near = np.abs(found.eigenvalues) + found.errors >= found.radius - found.errors[0]
    return found.eigenvalues[near], found.errors[near]


def _theta_degrees(found: Spectrum) -> tuple[float, float]:
    """The dominant eigenvalue's angle, in [0°, 180°], and its error."""
    dominant = complex(found.eigenvalues[0])
    theta, doubt = math.atan2(abs(dominant.imag) * found.rotates, dominant.real + 0.0), 0.0
    for value, error in zip(*(part.tolist() for part in _rivals(found)), strict=True):
        blur = math.asin(error / abs(value)) if error < abs(value) else math.pi * (error > 0)
        doubt = max(doubt, abs(math.atan2(abs(value.imag), value.real + 0.0) - theta) + blur)
    return math.degrees(theta), math.degrees(min(doubt, math.pi))


def _dynamics(found: Spectrum) -> Measure:
    if found.radius == 0:
        return Measure("nilpotent", "approximation" if found.tolerance else "exact")
    values, errors = _rivals(found)
    heights, rotates = np.abs(values.imag), found.rotates
    if rotates:
        sure = bool((heights > errors).all())
    else:
        sure = bool((heights + errors <= ACCURACY * found.radius).all())
        # An eigenvalue that is alone in a disc around the real axis can have no conjugate.
        sure = sure or (len(values) == 1 and not heights[0])
    if found.stable:
        name = "spiral " * rotates + "sink"
    elif found.radius <= 1 + found.margin:
        name = "centre" if rotates else "marginal"
    else:
        sizes = np.abs(found.eigenvalues)
        shrinks = sizes[-1] < 1 - min(found.errors[-1], ACCURACY)
        name = "spiral " * rotates + ("saddle" if shrinks else "source")
        unclear = (np.abs(sizes - 1) <= found.errors) & (found.errors > ACCURACY)
        sure = sure and bool((sizes + found.errors < 1).any() or not unclear.any())
    return Measure(name, "exact" if sure and found.decided else "approximation")


def radii_and_angles(matrices: Floats) -> tuple[Floats, Floats]:
    """ρ and θ in degrees for a stack of matrices, with NaN for any that is not finite."""
    finite = np.asarray(np.isfinite(matrices).all(axis=(-2, -1)))
    stack = np.where(finite[..., None, None], matrices, 0.0).reshape(-1, *matrices.shape[-2:])
    values = np.linalg.eigvals(stack).astype(complex)
    dominant = values[np.arange(len(values)), np.abs(values).argmax(-1)]
    # Two eigenvalues that lie well apart are well-conditioned. More than two need a repeat.
    apart = np.abs(values[:, 0] - values[:, -1]) > 1e-3 * np.abs(stack).max(axis=(1, 2))
    (suspects,) = np.nonzero(~apart | (stack.shape[-1] > 2))
    if suspects.size:
        repeats = np.linalg.eigvals(jittered(stack[suspects]))
        moved = np.abs(repeats - dominant[suspects, None]).min(axis=1)
        for index in suspects[SAFETY * moved > ACCURACY * np.abs(dominant[suspects])]:
            dominant[index] = Spectrum.of(stack[index]).eigenvalues[0]
    dominant = np.where(finite, dominant.reshape(finite.shape), np.nan)
    return np.abs(dominant), np.abs(np.angle(dominant, deg=True))


def _is_nilpotent(matrix: Floats) -> bool:
    """Whether some power cancels to rounding error.

    Eigenvalues can't tell: those of a rotated 16-unit delay line are near 0.1.
    """
    size = len(matrix)
    rounding = 8 * size * ROUNDING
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
