"""The states at which a network would rest under a constant input, and the dynamics near each."""

import numpy as np

from glassgauge.core import LabelledArray, Measure, Result
from glassgauge.core.measure import Kind
from glassgauge.core.typing import Floats
from glassgauge.sources.dynamics import DOUBLE, Dynamics

_LARGEST_STATE = 2_048
_MOST_POINTS = 8
_SETTLING_STEPS, _NEWTON_STEPS, _FLOW_STEPS = 1_000, 25, 200
_MULTIPLY_ADDS = 4e9  # Over all Jacobians, each counted as the state's size cubed.
_TOLERANCE, _SAME, _MARGINAL = 1e-11, 1e-3, 1e-6


@np.errstate(all="ignore")
def fixed_points(dynamics: Dynamics, held: Floats, visited: Floats) -> Result:
    """Search from `visited` whole states, with the input `held` still. It may miss some.

    Running on finds the stable points. Newton's method polishes those, and finds unstable ones.
    """
    size = dynamics.state_size
    if size > _LARGEST_STATE:
        note = f"Fixed points were not sought: the state has more than {_LARGEST_STATE:,} numbers."
        return Result("memory", {}, warnings=[note])
    starts = np.vstack([dynamics.initial_state, visited, -visited])
    settled = starts
    for _ in range(_SETTLING_STEPS):
        settled = dynamics.step(settled, held)
    settled = _distinct(settled[np.argsort(_distance(dynamics.step(settled, held), settled))])
    at_rest = settled[_distance(dynamics.step(settled, held), settled) < _SAME]
    between = (at_rest[:-1] + at_rest[1:]) / 2  # Where two basins meet, a saddle is likely.
    candidates = np.vstack(
        [at_rest, between, starts[:1], visited.mean(axis=0), starts[1:], settled]
    )
    allowed = int(np.clip(_MULTIPLY_ADDS / size**3, 4, 1_000))
    found, budget = np.zeros((0, size)), allowed
    for candidate in candidates:
        point, spent = _newton(dynamics, held, candidate, min(budget, _NEWTON_STEPS))
        budget -= spent
        if point is not None:
            found = _distinct(np.vstack([found, point]))
        if len(found) == (_MOST_POINTS if size <= _LARGEST_STATE // 2 else 2):
            note = f"The search stopped at {len(found)} fixed points. There may be many more."
            return _described(dynamics, held, found, [note])
    if not len(found):
        found = _follow_flow(dynamics, held, starts[0], min(allowed, _FLOW_STEPS))
    return _described(dynamics, held, found, [])


def _follow_flow(dynamics: Dynamics, held: Floats, point: Floats, most: int) -> Floats:
    """The one fixed point (1, state), or none, reached by implicit steps that grow as it slows.

    Where nearly shut gates make the state creep, running on takes too long and Newton overshoots.
    """
    for _ in range(most):
        motion = dynamics.step(point, held) - point
        if np.abs(motion).max() < _tolerance(dynamics, point):
            return _distinct(point[None])
        shift = (1 + 0.3 * np.linalg.norm(motion)) * np.eye(len(point))
        try:
            point = point + np.linalg.solve(shift - _jacobian(dynamics, held, point), motion)
        except np.linalg.LinAlgError:
            break
    return np.zeros((0, len(point)))


def _newton(
    dynamics: Dynamics, held: Floats, point: Floats, most: int
) -> tuple[Floats | None, int]:
    """The fixed point, if it is reached within `most` Jacobians, and how many were used."""
    fractions = 0.5 ** np.arange(8)[:, None]
    for spent in range(most + 1):
        following = dynamics.step(point, held)
        if _distance(following, point) < _tolerance(dynamics, point):
            return point, spent
        if spent == most or not np.isfinite(following).all():
            break
        try:
            step = np.linalg.solve(
                np.eye(len(point)) - _jacobian(dynamics, held, point), following - point
            )
        except np.linalg.LinAlgError:
            return None, spent + 1
        tries = point + fractions * step
        misses = np.linalg.norm(dynamics.step(tries, held) - tries, axis=1)
        if not misses.min() < np.linalg.norm(following - point):
            return None, spent + 1
        point = tries[np.argmin(misses)]
    return None, spent


def _tolerance(dynamics: Dynamics, point: Floats) -> float:
    """A step in float32 never comes as close to standing still as one in float64."""
    coarse = 4 * (dynamics.rounding - DOUBLE) * max(float(np.abs(point).max()), 1.0)
    return max(_TOLERANCE, min(coarse, _SAME / 10))


def _jacobian(dynamics: Dynamics, held: Floats, point: Floats) -> Floats:
    return dynamics.tangent(point, held, np.eye(len(point))).T


def _distance(one: Floats, other: Floats) -> Floats:
    """Absolute, so that a cell state that counts up for ever never passes for one at rest."""
    return np.asarray(np.abs(one - other).max(axis=-1))


def _distinct(points: Floats) -> Floats:
    kept = points[:0]
    for point in points[np.abs(points).max(axis=1) < 1e4]:
        if not (_distance(kept, point) < _SAME).any():
            kept = np.vstack([kept, point])
    return kept


def _radius_errors(dynamics: Dynamics, held: Floats, points: Floats, radii: Floats) -> Floats:
    """How far each radius moves with differences over other distances."""

    def radius(point: Floats, stretch: float) -> float:
        jacobian = dynamics.differences(point, held, np.eye(len(point)), stretch)
        return float(np.abs(np.linalg.eigvals(np.nan_to_num(jacobian))).max())

    others = np.array([[radius(point, stretch) for point in points] for stretch in (0.4, 2.5)])
    return np.asarray(np.abs(others - radii).max(axis=0) + dynamics.rounding * radii)


def _described(dynamics: Dynamics, held: Floats, points: Floats, warnings: list[str]) -> Result:
    measures = {"fixed_point_count": Measure(len(points), "estimate")}
    if not len(points):
        note = (
            "No fixed point was found. Under a constant input the state may cycle, creep, or count "
            "up for ever, as an LSTM's cells can."
        )
        return Result("memory", measures, warnings=[note])
    jacobians = np.array([_jacobian(dynamics, held, point) for point in points])
    if not np.isfinite(jacobians).all():
        note = "The step has no finite derivative at a fixed point, so there are no time constants."
        return Result("memory", measures, warnings=[*warnings, note])
    spectra = np.linalg.eigvals(jacobians)
    spectra = np.take_along_axis(spectra, np.argsort(-np.abs(spectra), axis=1), axis=1)
    order = np.argsort(np.abs(spectra[:, 0]))
    points, spectra = points[order], spectra[order]
    sizes = np.abs(spectra)
    times = 1 / np.abs(np.log(sizes))
    exact = dynamics.differentiates and dynamics.rounding == DOUBLE
    kind: Kind = "exact" if exact else "approximation"
    doubt = np.zeros(len(points)) if exact else _radius_errors(dynamics, held, points, sizes[:, 0])
    marginal = max(_MARGINAL, float(doubt.max()))
    if (np.abs(sizes[:, 0] - 1) < marginal).any():
        note = (
            f"A fixed point's slowest mode is within {marginal:.1g} of standing still. Read its "
            "time constant as very long, and its stability as undecided."
        )
        warnings = [*warnings, note]
    each, modes = ("fixed_point",), ("fixed_point", "jacobian_mode")
    radius_error, time_error = (
        (None, None) if exact else (doubt, doubt * times[:, 0] ** 2 / sizes[:, 0])
    )
    measures |= {
        "fixed_point_stable": Measure(sizes[:, 0] < 1, kind, dims=each),
        "fixed_point_radius": Measure(sizes[:, 0], kind, radius_error, each),
        "fixed_point_time_constant": Measure(times[:, 0], kind, time_error, each),
    }
    arrays = {
        "fixed_points": LabelledArray(points, ("fixed_point", "whole_state"), kind),
        "jacobian_eigenvalues_real": LabelledArray(spectra.real, modes, kind),
        "jacobian_eigenvalues_imag": LabelledArray(spectra.imag, modes, kind),
        "time_constants": LabelledArray(times, modes, kind),
    }
    return Result("memory", measures, arrays=arrays, warnings=warnings)
