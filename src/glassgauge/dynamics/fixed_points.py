"""The states at which a network would rest under a constant input, and the dynamics near each."""

import numpy as np

from glassgauge.core import LabelledArray, Measure, Result
from glassgauge.core.measure import Kind
from glassgauge.core.notices import Remark
from glassgauge.core.rounding import kind_for
from glassgauge.core.typing import Floats
from glassgauge.dynamics.linearised import is_precise, jacobian, modes_at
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
        return Result("memory", {}, warnings=[Remark(note)])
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
            point = point + np.linalg.solve(shift - jacobian(dynamics, held, point), motion)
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
                np.eye(len(point)) - jacobian(dynamics, held, point), following - point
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


def _distance(one: Floats, other: Floats) -> Floats:
    """Absolute, so that a cell state that counts up for ever never passes for one at rest."""
    return np.asarray(np.abs(one - other).max(axis=-1))


def _distinct(points: Floats) -> Floats:
    kept = points[:0]
    for point in points[np.abs(points).max(axis=1) < 1e4]:
        if not (_distance(kept, point) < _SAME).any():
            kept = np.vstack([kept, point])
    return kept


def _described(dynamics: Dynamics, held: Floats, points: Floats, warnings: list[str]) -> Result:
    measures = {"fixed_point_count": Measure(len(points), "estimate")}
    if not len(points):
        note = (
            "No fixed point was found. Under a constant input the state may cycle, creep, or count "
            "up for ever, as an LSTM's cells can."
        )
        return Result("memory", measures, warnings=[note])
    every = [modes_at(dynamics, held, point) for point in points]
    found = sorted(filter(None, every), key=lambda modes: abs(modes.eigenvalues[0]))
    if len(found) < len(every):
        note = "The step has no finite derivative at a fixed point, so there are no time constants."
        return Result("memory", measures, warnings=[*warnings, Remark(note)])
    points, misses, spectra, errors, doubt, kinked = map(np.array, zip(*found, strict=True))
    sizes = np.abs(spectra)
    times, radii = 1 / np.abs(np.log(sizes)), sizes[:, 0]
    time_errors = _time_errors(radii, doubt)
    marginal = np.maximum(_MARGINAL, doubt)
    if kinked.any():
        note = (
            "A fixed point lies on a kink, such as a ReLU's, where the step has no one Jacobian. "
            "Its modes are those on one side, and its radius's error spans the others."
        )
        warnings = [*warnings, note]
    if (unclear := (np.abs(radii - 1) < marginal) & ~kinked).any():
        note = (
            f"A fixed point's slowest mode is within {marginal[unclear].max():.1g} of standing "
            "still. Read its time constant as very long, and its stability as undecided."
        )
        warnings = [*warnings, note]

    def kind(error: Floats, scale: Floats | float = 1.0) -> Kind:
        precise = is_precise(dynamics) and not kinked.any()
        return kind_for(error, np.maximum(scale, 1)) if precise else "approximation"

    each, modes = ("fixed_point",), ("fixed_point", "jacobian_mode")
    stable_kind = kind(1.0 * (np.abs(radii - 1) <= doubt))
    measures |= {
        "fixed_point_stable": Measure(radii < 1, stable_kind, dims=each),
        "fixed_point_radius": Measure(radii, kind(doubt, radii), doubt, each),
        "fixed_point_time_constant": Measure(
            times[:, 0], kind(time_errors, times[:, 0]), time_errors, each
        ),
    }
    spectral, timed = kind(errors, sizes[:, :1]), kind(_time_errors(sizes, errors), times)
    placed = kind_for(misses) if is_precise(dynamics) else "approximation"
    arrays = {
        "fixed_points": LabelledArray(points, ("fixed_point", "whole_state"), placed),
        "jacobian_eigenvalues_real": LabelledArray(spectra.real, modes, spectral),
        "jacobian_eigenvalues_imag": LabelledArray(spectra.imag, modes, spectral),
        "jacobian_eigenvalues_error": LabelledArray(errors, modes, "approximation"),
        "time_constants": LabelledArray(times, modes, timed),
    }
    return Result("memory", measures, arrays=arrays, warnings=warnings)


def _time_errors(sizes: Floats, errors: Floats) -> Floats:
    """Those of 1/|log size|. There is no limit to them where the size may be 1."""
    ends = 1 / np.abs(np.log([np.maximum(sizes - errors, 0), sizes, sizes + errors]))
    return np.where(np.abs(sizes - 1) > errors, np.abs(ends - ends[1]).max(axis=0), np.nan)
