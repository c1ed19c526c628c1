"""The modes of a network near one fixed point, with what the point's own error does to them."""

from typing import NamedTuple

import numpy as np

from glassgauge.core.progress import still_working, waited_for
from glassgauge.core.rounding import ACCURACY, ROUNDING
from glassgauge.core.typing import Array, Floats
from glassgauge.dynamics.spectrum import Spectrum, distances, with_vectors
from glassgauge.sources.dynamics import Dynamics

_POLISHING_WORK = 4e9  # Multiply-adds, with each Jacobian counted as the state's size cubed.
# Where m fixed points merge, Newton's step goes only 1/m of the way.
_MERGED = 8
_FARTHEST = 1e-2
_LARGE, _MOST_KEPT = 100, 64  # From this size, decompositions take most of the time.
#: A mode whose size is this near 1 counts as standing still.
MARGINAL = 1e-6


class Modes(NamedTuple):
    point: Floats
    point_error: float
    eigenvalues: Array  # By falling size.
    errors: Floats
    radius_error: float
    #: Whether the step has no derivative here, as where a ReLU's input is 0.
    kinked: bool = False
    #: Those of the leading modes (mode, state), where they came with the eigenvalues.
    vectors: Array | None = None


def jacobian(dynamics: Dynamics, held: Floats, point: Floats) -> Floats:
    return dynamics.tangent(point, held, np.eye(len(point))).T


def is_precise(dynamics: Dynamics) -> bool:
    """Whether its derivatives are good to a rounding of float64."""
    return dynamics.differentiates and dynamics.rounding == ROUNDING


def modes_at(dynamics: Dynamics, held: Floats, point: Floats) -> Modes | None:
    """None where the step has no finite derivative.

    A state can stand almost still far from the true point, if I − J is nearly singular. So the
    point is polished, and the Jacobian is taken again on both sides of where it may be.
    """
    point, slope, shift = _polished(dynamics, held, point)
    sides = [jacobian(dynamics, held, point + way * shift) for way in (1, -1)]
    if not np.isfinite([slope, *sides]).all():
        return None
    both = with_vectors(slope) if len(point) >= _LARGE else None
    found, vectors = (
        (both[0], both[1][:_MOST_KEPT].copy()) if both else (Spectrum.in_floats(slope), None)
    )
    reach = float(np.abs(shift).max())
    change = np.abs(np.array(sides) - slope).max(axis=(0, 2)) / (np.abs(slope).max() or 1.0)
    # No smooth step turns this fast, and differences are too noisy to tell.
    jumps = np.sum(change > max(1e4 * reach, 1e-7)) if is_precise(dynamics) else 0
    if not is_precise(dynamics):
        eye = np.eye(len(point))
        sides += [np.nan_to_num(dynamics.differences(point, held, eye, far)) for far in (0.4, 2.5)]
    elif not jumps and change.max() / ROUNDING * found.errors.max() < ACCURACY:
        # A few roundings of the Jacobian gave those errors, and this is as many more.
        grown = 1 + change.max() / (16 * ROUNDING)
        errors, doubt = grown * found.errors, grown * found.tolerance
        return Modes(point, reach, found.eigenvalues, errors, doubt, False, vectors)
    others = waited_for(np.linalg.eigvals, np.array(sides))
    errors = found.errors + distances(found.eigenvalues, others)
    doubt = float(np.abs(np.abs(others).max(axis=1) - found.radius).max())
    if jumps > 1:
        # Each mixture of the two sides occurs too. Their entries' sizes bound all of those.
        envelope = np.abs([slope, *sides]).max(axis=0)
        widest = np.abs(waited_for(np.linalg.eigvals, envelope)).max()
        doubt = max(found.radius, widest - found.radius)
    doubt += found.tolerance + dynamics.rounding * found.radius
    if jumps > 1:
        errors = np.abs(found.eigenvalues) + found.radius + doubt
    return Modes(point, reach, found.eigenvalues, errors, doubt, bool(jumps), vectors)


def eigenvectors(dynamics: Dynamics, held: Floats, modes: Modes, count: int) -> tuple[Array, float]:
    """Those of the leading modes (mode, state), of length 1, and how far any may be turned."""
    if modes.vectors is not None and len(modes.vectors) >= count:
        values, vectors = modes.eigenvalues, modes.vectors.T
    else:
        values, vectors = waited_for(np.linalg.eig, jacobian(dynamics, held, modes.point))
    free, order = np.ones(len(values), bool), []
    for wanted in modes.eigenvalues[:count]:
        order.append(int(np.argmin(np.where(free, np.abs(values - wanted), np.inf))))
        free[order[-1]] = False
    chosen = vectors.T[order].astype(complex)
    largest = chosen[np.arange(count), np.abs(chosen).argmax(axis=1)]
    gaps = np.sort(np.abs(values[order, None] - np.append(values, np.inf)), axis=1)[:, 1]
    return chosen * (np.abs(largest) / largest)[:, None], float((modes.errors[:count] / gaps).max())


def _polished(dynamics: Dynamics, held: Floats, point: Floats) -> tuple[Floats, Floats, Floats]:
    """A better point if there is one, its Jacobian, and a shift that spans its error."""
    size, rng = len(point), np.random.default_rng(0)
    most = int(np.clip(_POLISHING_WORK / size**3, 1, 60)) if is_precise(dynamics) else 0
    for spent in range(most + 1):
        still_working()
        slope, motion = jacobian(dynamics, held, point), dynamics.step(point, held) - point
        # The motion is itself rounded, in a direction that is not known.
        noise = dynamics.rounding * max(np.abs(point).max(), 1e-3) * rng.standard_normal((2, size))
        step, *blurs = solved(np.eye(size) - slope, np.array([motion, *noise]).T).T
        following = point + step
        closer = np.abs(dynamics.step(following, held) - following).max() < np.abs(motion).max()
        if spent == most or not (closer and 1e-14 < np.abs(step).max() < _FARTHEST):
            break
        point = following
    blur = max(blurs, key=lambda each: float(np.abs(each).max()))
    shift = _MERGED * (step + np.copysign(1, step @ blur) * blur + noise[0])
    return point, slope, shift * min(_FARTHEST / np.abs(shift).max(), 1)


def solved(matrix: Floats, right: Floats) -> Floats:
    """Where the matrix is singular, as on a line of fixed points, this is large and finite."""
    for nudge in (0, 4 * ROUNDING, 1e-8):
        try:
            return np.asarray(np.linalg.solve(matrix + nudge * np.eye(len(right)), right))
        except np.linalg.LinAlgError:
            continue
    return np.full_like(right, np.nan)
