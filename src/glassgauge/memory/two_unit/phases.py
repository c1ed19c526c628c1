"""The exact phase diagram of two units with a ReLU read-out."""

import itertools
from bisect import bisect_left

import numpy as np
from threadpoolctl import threadpool_limits

from glassgauge.core import LabelledArray, Measure, Result
from glassgauge.core.checks import real_number, whole_number
from glassgauge.core.docstrings import sharing
from glassgauge.core.parameters import DELAY_TASK, RUNNING
from glassgauge.core.typing import Floats, Progress
from glassgauge.memory.delay.relu_readout import RELATIVE_TOLERANCE
from glassgauge.memory.two_unit.branches import Branch, Minimum, Search, trace_branches
from glassgauge.memory.two_unit.parameters import radius_and_angle, two_unit_responses

_PRECISION = 1e-4
_GRID_STEP = 0.025
_SPARSEST_POINTS = (0.9625, 0.985, 0.99, 0.995, 0.999)
_FRESH_SEARCHES = 5
_NUDGE = 1e-3 * np.array([1, -1, 1, 1])
_SAFETY = 10


@sharing(DELAY_TASK, RUNNING)
def phase_diagram(
    delay: int = 7,
    length: int = 25,
    *,
    cap: float = 5.0,
    max_sparsity: float = 0.99,
    progress: Progress | None = None,
) -> Result:
    """Follow each local minimum of the exact loss over sparsity, and find where the best changes.

    The networks have two linear units and a ReLU read-out. Inputs are uniform and there is no bias.
    Minima come from a spread of starts at several sparsities: their losses are exact, but that none
    is missed is not proved.

    Args:
        cap: The largest size that the impulse response may have. Without one, at high sparsity the
            loss would keep falling as the early features grew ever more negative.
        max_sparsity: The last sparsity, on a grid that starts at 0.

    Returns:
        A result with the `transition_sparsities` at which the best minimum changes. At each of
        `sparsities` it has `best_loss`, `best_k_theta_degrees` and `best_spectral_radius`. The
        arrays `branch_NAME` follow every minimum.

    Example:
        >>> from glassgauge import memory
        >>> result = memory.phase_diagram(delay=0, length=2, max_sparsity=0.01)
        >>> result.value("sparsities")
        [0.0, 0.01]
    """
    cap = real_number("cap", cap, least=1, most=1e4)
    top = real_number("max_sparsity", max_sparsity, above=0, most=0.9999)
    search = Search(whole_number("delay", delay, 0), length, cap)
    search.task(0)
    regular = np.arange(0, 1, _GRID_STEP).round(6).tolist()
    grid = sorted({top, *(s for s in (*regular, *_SPARSEST_POINTS) if s < top)})
    # Densest at the sparse end, where new minima appear. That end goes last: it is the hardest.
    spread = (len(grid) - 1) * np.sqrt(np.linspace(0, 1, _FRESH_SEARCHES))
    with threadpool_limits(1):  # BLAS threads only slow a problem with four unknowns.
        branches = trace_branches(
            search, grid, sorted(set(spread.round().astype(int).tolist())), progress
        )
        minima = [[branch[i] for branch in branches if i in branch] for i in range(len(grid))]
        changes = [
            change
            for low, high in itertools.pairwise(minima)
            if low and high and not _one_branch(branches, _best(low), _best(high))
            for change in _transitions(search, low, high)
        ]
        return _described(search, grid, branches, changes)


def _best(minima: list[Minimum]) -> Minimum:
    return min(minima, key=lambda minimum: minimum.share)


def _one_branch(branches: list[Branch], first: Minimum, second: Minimum) -> bool:
    return any(first in branch.values() and second in branch.values() for branch in branches)


def _transitions(
    search: Search, low: list[Minimum], high: list[Minimum]
) -> list[tuple[Minimum, Minimum]]:
    """The best minima just before and after each jump between two sparsities, by bisection."""
    before, after = _best(low), _best(high)
    if before.same_as(after):
        return []
    if after.sparsity - before.sparsity < _PRECISION:
        return [(before, after)]
    middle: list[Minimum] = []
    # The runners-up too, in case a third minimum is best for a short stretch.
    rivals = [m for side in (low, high) for m in sorted(side, key=lambda m: m.share)[:3]]
    for rival in rivals:
        moved = search.follow(rival, (before.sparsity + after.sparsity) / 2)
        if moved and not any(moved.same_as(other) for other in middle):
            middle.append(moved)
    if not middle:
        return [(before, after)]
    return _transitions(search, low, middle) + _transitions(search, middle, high)


def _nearest_branch(parameters: Floats, point: Floats) -> int:
    distances = np.nan_to_num(np.abs(parameters - point).sum(axis=-1), nan=np.inf)
    return int(distances.min(axis=1).argmin())


def _errors(search: Search, minima: list[tuple[float, Floats]]) -> Floats:
    """Those of the loss, ρ and kθ (3, minimum). A minimum is flat, so its place is the less sure.

    They come from descending to each again from a little way off.
    """
    errors = np.full((3, len(minima)), np.nan)
    for column, (sparsity, point) in enumerate(minima):
        if not np.isfinite(point).all():
            continue
        again = (search.minimum_from(point * (1 + way * _NUDGE), sparsity) for way in (1, -1))
        if others := [minimum.parameters for minimum in again if minimum]:
            points, task = np.array([point, *others]), search.task(sparsity)
            losses = search.evaluate(points, task)[:, 0] * task.zero_predictor_loss(1)
            radii, angles = radius_and_angle(points)
            errors[:, column] = _SAFETY * np.ptp([losses, radii, search.delay * angles], axis=1)
            errors[0, column] += RELATIVE_TOLERANCE * losses[0]
    return errors


def _described(
    search: Search,
    grid: list[float],
    branches: list[Branch],
    changes: list[tuple[Minimum, Minimum]],
) -> Result:
    parameters = np.full((max(len(branches), 1), len(grid), 4), np.nan)
    shares = np.full(parameters.shape[:2], np.nan)
    tasks = [search.task(sparsity) for sparsity in grid]
    for row, branch in enumerate(branches):
        for index, minimum in branch.items():
            parameters[row, index] = minimum.parameters
            shares[row, index] = search.evaluate(minimum.parameters[None], tasks[index])[0, 0]
    losses = shares * [task.zero_predictor_loss(1) for task in tasks]
    radii, angles = radius_and_angle(parameters)
    best = np.nan_to_num(shares, nan=np.inf).argmin(axis=0), np.arange(len(grid))
    capped = np.abs(two_unit_responses(parameters[best], search.length)).max(1) > 0.999 * search.cap
    sides = np.array([[side.parameters for side in change] for change in changes]).reshape(-1, 2, 4)
    by_sparsity = {
        "sparsities": grid,
        "best_loss": losses[best],
        "best_k_theta_degrees": search.delay * angles[best],
        "best_spectral_radius": radii[best],
        "best_is_capped": capped,
    }
    found = _errors(search, list(zip(grid, parameters[best], strict=True)))
    names = ("best_loss", "best_spectral_radius", "best_k_theta_degrees")
    errors = dict(zip(names, found, strict=True))
    at_jumps = _errors(search, [(m.sparsity, m.parameters) for change in changes for m in change])
    # The branch that is best in each phase: the one that passes nearest to the phase's start.
    starts = [(0, parameters[best[0][0], 0])]
    starts += [(bisect_left(grid, after.sparsity), after.parameters) for _, after in changes]
    phases = [_nearest_branch(parameters[:, max(i - 1, 0) : i + 1], point) for i, point in starts]
    middles = [round((before.sparsity + after.sparsity) / 2, 5) for before, after in changes]
    measures = {
        "transition_sparsities": Measure(middles, "exact", _PRECISION, ("transition",)),
        "transition_k_theta_degrees": Measure(
            search.delay * radius_and_angle(sides)[1],
            "exact",
            at_jumps[2].reshape(-1, 2),
            ("transition", "side"),
        ),
        "phase_branches": Measure(phases, "exact", dims=("phase",)),
        "branches": Measure(len(branches), "exact"),
        **{
            name: Measure(value, "exact", errors.get(name), ("sparsity",))
            for name, value in by_sparsity.items()
        },
    }
    by_branch = {
        "branch_loss": losses,
        "branch_relative_loss": shares,
        "branch_k_theta_degrees": search.delay * angles,
        "branch_spectral_radius": radii,
    }
    axes = ("branch", "sparsity")
    arrays = {
        name: LabelledArray(values, axes, "exact" if name.endswith("loss") else "approximation")
        for name, values in by_branch.items()
    }
    arrays["branch_parameters"] = LabelledArray(parameters, (*axes, "parameter"), "approximation")
    warnings = []
    if capped.any():
        warnings.append(
            f"From sparsity {grid[capped.argmax()]:g} the best network has an |a_s| at the cap of "
            f"{search.cap:g}. With a higher cap that branch loses less, and so takes over at a "
            "lower sparsity: the transition into it is not a property of the task alone."
        )
    settings = {"delay": search.delay, "length": search.length, "cap": search.cap}
    return Result("phase diagram", measures, settings, arrays, warnings)
