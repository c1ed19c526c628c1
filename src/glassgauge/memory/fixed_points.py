"""The states at which a network would rest under a constant input, and the dynamics near each."""

import numpy as np

from glassgauge.core import LabelledArray, Measure, Result
from glassgauge.core.typing import Floats
from glassgauge.models import RecurrentStack

_LARGEST_STATE = 2_048
_MOST_POINTS = 8
_SETTLING_STEPS, _NEWTON_STEPS, _FLOW_STEPS = 1_000, 25, 200
_MULTIPLY_ADDS = 4e9  # Over all Jacobians, each counted as the state's size cubed.
_TOLERANCE, _SAME, _MARGINAL = 1e-11, 1e-3, 1e-6


@np.errstate(all="ignore")
def fixed_points(stack: RecurrentStack, held: Floats, visited: Floats) -> Result:
    """Search from `visited` whole states, with the input `held` still. It may miss some.

    Running on finds the stable points. Newton's method polishes those, and finds unstable ones.
    """
    size = stack.state_size
    if size > _LARGEST_STATE:
        note = f"Fixed points were not sought: the state has more than {_LARGEST_STATE:,} numbers."
        return Result("memory", {}, warnings=[note])
    starts = np.vstack([np.zeros(size), visited, -visited])
    settled = starts
    for _ in range(_SETTLING_STEPS):
        settled = stack.step(settled, held)
    settled = _distinct(settled[np.argsort(_distance(stack.step(settled, held), settled))])
    at_rest = settled[_distance(stack.step(settled, held), settled) < _SAME]
    between = (at_rest[:-1] + at_rest[1:]) / 2  # Where two basins meet, a saddle is likely.
    candidates = np.vstack(
        [at_rest, between, starts[:1], visited.mean(axis=0), starts[1:], settled]
    )
    allowed = int(np.clip(_MULTIPLY_ADDS / size**3, 4, 1_000))
    found, budget = np.zeros((0, size)), allowed
    for candidate in candidates:
        point, spent = _newton(stack, held, candidate, min(budget, _NEWTON_STEPS))
        budget -= spent
        if point is not None:
            found = _distinct(np.vstack([found, point]))
        if len(found) == (_MOST_POINTS if size <= _LARGEST_STATE // 2 else 2):
            note = f"The search stopped at {len(found)} fixed points. There may be many more."
            return _described(stack, held, found, [note])
    if not len(found):
        found = _follow_flow(stack, held, starts[0], min(allowed, _FLOW_STEPS))
    return _described(stack, held, found, [])


def _follow_flow(stack: RecurrentStack, held: Floats, point: Floats, most: int) -> Floats:
    """The one fixed point (1, state), or none, reached by implicit steps that grow as it slows.

    Where nearly shut gates make the state creep, running on takes too long and Newton overshoots.
    """
    for _ in range(most):
        motion = stack.step(point, held) - point
        if np.abs(motion).max() < _TOLERANCE:
            return _distinct(point[None])
        shift = (1 + 0.3 * np.linalg.norm(motion)) * np.eye(len(point))
        try:
            point = point + np.linalg.solve(shift - _jacobian(stack, held, point), motion)
        except np.linalg.LinAlgError:
            break
    return np.zeros((0, len(point)))


def _newton(
    stack: RecurrentStack, held: Floats, point: Floats, most: int
) -> tuple[Floats | None, int]:
    """The fixed point, if it is reached within `most` Jacobians, and how many were used."""
    fractions = 0.5 ** np.arange(8)[:, None]
    for spent in range(most + 1):
        following = stack.step(point, held)
        if _distance(following, point) < _TOLERANCE:
            return point, spent
        if spent == most or not np.isfinite(following).all():
            break
        try:
            step = np.linalg.solve(
                np.eye(len(point)) - _jacobian(stack, held, point), following - point
            )
        except np.linalg.LinAlgError:
            return None, spent + 1
        tries = point + fractions * step
        misses = np.linalg.norm(stack.step(tries, held) - tries, axis=1)
        if not misses.min() < np.linalg.norm(following - point):
            return None, spent + 1
        point = tries[np.argmin(misses)]
    return None, spent


def _jacobian(stack: RecurrentStack, held: Floats, point: Floats) -> Floats:
    return stack.tangent(point, held, np.eye(len(point))).T


def _distance(one: Floats, other: Floats) -> Floats:
    """Absolute, so that a cell state that counts up for ever never passes for one at rest."""
    return np.asarray(np.abs(one - other).max(axis=-1))


def _distinct(points: Floats) -> Floats:
    kept = points[:0]
    for point in points[np.abs(points).max(axis=1) < 1e4]:
        if not (_distance(kept, point) < _SAME).any():
            kept = np.vstack([kept, point])
    return kept


def _described(stack: RecurrentStack, held: Floats, points: Floats, warnings: list[str]) -> Result:
    measures = {"fixed_point_count": Measure(len(points), "estimate")}
    if not len(points):
        note = (
            "No fixed point was found. Under a constant input the state may cycle, creep, or count "
            "up for ever, as an LSTM's cells can."
        )
        return Result("memory", measures, warnings=[note])
    spectra = np.array([np.linalg.eigvals(_jacobian(stack, held, point)) for point in points])
    spectra = np.take_along_axis(spectra, np.argsort(-np.abs(spectra), axis=1), axis=1)
    order = np.argsort(np.abs(spectra[:, 0]))
    points, spectra = points[order], spectra[order]
    sizes = np.abs(spectra)
    times = 1 / np.abs(np.log(sizes))
    if (np.abs(sizes[:, 0] - 1) < _MARGINAL).any():
        note = (
            f"A fixed point's slowest mode is within {_MARGINAL:g} of standing still. Read its "
            "time constant as very long, and its stability as undecided."
        )
        warnings = [*warnings, note]
    each, modes = ("fixed_point",), ("fixed_point", "jacobian_mode")
    measures |= {
        "fixed_point_stable": Measure(sizes[:, 0] < 1, "exact", dims=each),
        "fixed_point_radius": Measure(sizes[:, 0], "exact", dims=each),
        "fixed_point_time_constant": Measure(times[:, 0], "exact", dims=each),
    }
    arrays = {
        "fixed_points": LabelledArray(points, ("fixed_point", "whole_state"), "exact"),
        "jacobian_eigenvalues_real": LabelledArray(spectra.real, modes, "exact"),
        "jacobian_eigenvalues_imag": LabelledArray(spectra.imag, modes, "exact"),
        "time_constants": LabelledArray(times, modes, "exact"),
    }
    return Result("memory", measures, arrays=arrays, warnings=warnings)
