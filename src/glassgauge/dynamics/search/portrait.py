"""All that is found under one held input: fixed points, slow points, curves and cycles."""

from dataclasses import dataclass, replace

import numpy as np

from glassgauge.core.progress import forecast
from glassgauge.core.typing import Array, Floats
from glassgauge.dynamics.exploring.visits import scattered
from glassgauge.dynamics.linearised import MARGINAL, Modes, modes_at, solved
from glassgauge.dynamics.search.descent import descend
from glassgauge.dynamics.search.distinct import FixedSet, spaced
from glassgauge.dynamics.search.held import HeldNetwork, lengths
from glassgauge.dynamics.search.line_attractors import Curve, line_attractors
from glassgauge.dynamics.search.long_run import LongRun, run_on
from glassgauge.dynamics.search.rounds import Effort, Found, search
from glassgauge.sources.dynamics import Dynamics

_STARTS, _STARTING_WORK = 800, 2.5e8  # A start is counted as the state's size squared.
_ROUNDS, _JACOBIANS_WORK = 6, 3e10
_RUNS, _MOST_STATES = 32, 3_000
_SHAKE, _FAR = 1e-3, (10, 300)
#: A point that a steady push moves so many times as far may be part of a line.
_MOST_GIVE = 1e4
#: On a curve that drifts by less of its length in a step, fixed points can't be told apart.
_NO_DRIFT = 1e-8


@dataclass(frozen=True, eq=False)
class FixedPoint:
    modes: Modes
    is_continuum: bool

    @property
    def _margins(self) -> Floats:
        """On a kink the errors span the other sides, and the modes counted are those of one."""
        return np.maximum(self.modes.errors * (not self.modes.kinked), MARGINAL).clip(max=1e-3)

    @property
    def unstable_modes(self) -> int:
        return int(np.sum(np.abs(self.modes.eigenvalues) > 1 + self._margins))

    @property
    def is_counted_surely(self) -> bool:
        """Whether no mode is so near the circle that it may be on either side."""
        sizes, errors = np.abs(self.modes.eigenvalues), self.modes.errors
        return bool((np.abs(sizes - 1) > np.maximum(errors, MARGINAL)).all())

    @property
    def dimension(self) -> int:
        neutral = np.abs(self.modes.eigenvalues - 1) <= self._margins
        return max(int(neutral.sum()), 1) if self.is_continuum else 0

    @property
    def is_degenerate(self) -> bool:
        is_neutral = np.abs(self.modes.eigenvalues - 1) <= self.modes.errors + 1e-9
        return self.is_continuum or bool(is_neutral.any())


@dataclass(frozen=True, eq=False)
class Portrait:
    points: list[FixedPoint]
    #: The fixed points at which the step has no finite derivative.
    undescribed: int
    slow_points: Floats
    slow_speeds: Floats
    curves: list[Curve]
    long_run: LongRun
    #: None where the theorem does not apply.
    index_sum: int | None
    is_unfinished: bool


def usual_effort(size: int) -> Effort:
    return Effort(int(np.clip(_STARTING_WORK / size**2, 64, _STARTS)), _ROUNDS, _JACOBIANS_WORK)


def forecast_spectra(size: int, *, points: int) -> None:
    """At 512 numbers a point's spectrum takes a second, and the rest takes about as long as one."""
    seconds = (points + 1) * (size / 512) ** 3
    forecast(seconds=seconds, shrink="glassgauge memory makes a shorter search")


@np.errstate(all="ignore")
def portrait(
    dynamics: Dynamics,
    held: Floats,
    visited: Floats,
    rng: np.random.Generator,
    *,
    pace: int,
    has_index_sum: bool,
) -> Portrait:
    visited = visited[rng.permutation(len(visited))[:_MOST_STATES]]
    # Shaken, or a run that began on a saddle or was headed straight for one would rest there.
    shake = _SHAKE * visited.std(axis=0).mean() * rng.standard_normal(visited[: _RUNS // 2].shape)
    starts = np.vstack([visited[: _RUNS // 2] + shake, scattered(dynamics, _RUNS // 2, rng)])
    long_run = run_on(HeldNetwork(dynamics, held, starts), rng.permutation(starts), pace)
    # The data may keep to one basin, and then where the runs ended shows how large the rest is.
    ends = np.repeat(long_run.ends, len(visited) // (4 * _RUNS) + 1, axis=0)
    network = HeldNetwork(dynamics, held, np.vstack([visited, ends]))
    centres = [cycle.states.mean(axis=0) for cycle in long_run.cycles]
    likely = np.vstack([dynamics.initial_state, network.centre, *centres, long_run.ends])
    if not has_index_sum:  # Nothing bounds its states, which may be rates in Hz.
        likely = np.vstack([likely, _far_points(network, rng)])
    effort = usual_effort(network.size)
    found = search(network, likely, effort, rng)
    if (
        has_index_sum
        and not any(s.is_continuum for s in found.sets)
        and _index(network, found) != 1
    ):
        likely = np.vstack([likely, *(each.point for each in found.sets)])
        found = search(network, likely, replace(effort, starts=3 * effort.starts), rng)

    forecast_spectra(network.size, points=len(found.sets))
    every = [(each, modes_at(dynamics, held, each.point)) for each in found.sets]
    # One slow mode, and no other that grows: those are worth a closer look.
    seeds = [modes.point for _, modes in every if modes and _may_be_on_a_curve(modes.eigenvalues)]
    # A gated cell is slow at many states that it can never be in.
    own = HeldNetwork(dynamics, held, np.vstack([visited, *(each.members for each in found.sets)]))
    slow = found.slow_points[lengths(found.slow_points - own.centre) < 1.25 * own.reach]
    curves = line_attractors(own, np.vstack([*seeds, slow]))
    points = [
        FixedPoint(modes, is_continuum)
        for (_, modes), is_continuum in zip(every, _continua(found.sets, curves), strict=True)
        if modes and is_continuum is not None
    ]
    points.sort(key=lambda point: (point.unstable_modes, abs(point.modes.eigenvalues[0])))
    for curve in curves:
        slow = slow[~curve.holds(slow)] if len(slow) else slow
    undescribed = sum(modes is None for _, modes in every)
    applies = has_index_sum and not (undescribed or any(point.is_degenerate for point in points))
    return Portrait(
        points,
        undescribed,
        slow,
        lengths(network.motion(slow)),
        curves,
        long_run,
        _index(network, found) if applies else None,
        found.is_unfinished,
    )


def _far_points(network: HeldNetwork, rng: np.random.Generator) -> Floats:
    """The lone fixed points that far starts lead to. A line is followed only as far as runs go."""
    ends = descend(network, scattered(network.dynamics, _RUNS, rng, _FAR))
    points = ends.states[ends.fixed]
    points, push = points[spaced(points, 0.01 * network.extent)], rng.standard_normal(network.size)
    gives = [lengths(solved(network.slopes(point[None])[0], push)) for point in points]
    return np.asarray(points[np.array(gives) < _MOST_GIVE * lengths(push)])


def _index(network: HeldNetwork, found: Found) -> int:
    slopes = (network.slopes(each.point[None])[0] for each in found.sets)
    return int(sum(np.linalg.slogdet(-np.nan_to_num(slope))[0] for slope in slopes))


def _may_be_on_a_curve(eigenvalues: Array) -> bool:
    return bool(abs(eigenvalues[0] - 1) < 0.1 and (np.abs(eigenvalues[1:]) < 1).all())


def _continua(sets: list[FixedSet], curves: list[Curve]) -> list[bool | None]:
    """Whether each is a continuum, or None for a piece of a curve that another stands for."""
    found: list[bool | None] = [each.is_continuum for each in sets]
    for curve in curves:
        on_it = [n for n, each in enumerate(sets) if curve.holds(each.point[None])[0]]
        for rank, number in enumerate(on_it if curve.speed < _NO_DRIFT * curve.length else []):
            found[number] = None if rank else True
    return found
