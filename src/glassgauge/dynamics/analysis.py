"""A network's fixed points, slow points, line attractors and cycles, under each held input."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from glassgauge.core import LabelledArray, Measure, Result
from glassgauge.core.errors import listing
from glassgauge.core.measure import Kind
from glassgauge.core.notices import Remark
from glassgauge.core.result import combined
from glassgauge.core.rounding import kind_for
from glassgauge.core.seeds import generator
from glassgauge.core.typing import Array, Floats, Progress
from glassgauge.data.variables import Variable
from glassgauge.dynamics.exploring.holds import Hold
from glassgauge.dynamics.exploring.visits import Visits, whole_dynamics
from glassgauge.dynamics.fixed_points import NO_DERIVATIVE, NONE_FOUND, described
from glassgauge.dynamics.linearised import eigenvectors
from glassgauge.dynamics.picture import picture
from glassgauge.dynamics.search.held import HeldNetwork, lengths
from glassgauge.dynamics.search.index import has_index_sum
from glassgauge.dynamics.search.portrait import FixedPoint, Portrait, portrait
from glassgauge.sources.stepping import SteppedSource

#: A point is visited if a state comes within this share of the states' spread of it.
NEAR = 0.1
_FEWEST_VECTORS, _NUMBERS_FOR_VECTORS = 8, 2**17
_MOST_OUTPUTS = 64
_EACH = ("fixed_point",)


def analyse(
    source: SteppedSource,
    visits: Visits,
    holds: Sequence[Hold],
    *,
    pace: int = 1,
    variables: Sequence[Variable] = (),
    seed: int = 0,
    progress: Progress | None = None,
) -> Result:
    """Times are in steps. `pace` is how many of them the network takes to move at all."""
    dynamics, bounded, portraits = whole_dynamics(source), has_index_sum(source.network), []
    for done, hold in enumerate(holds):
        if progress:
            progress("fixed points", done, len(holds))
        rng = generator(seed, "fixed points")  # Afresh, so that no hold depends on those before.
        portraits.append(
            portrait(dynamics, hold.values, visits.states, rng, pace=pace, has_index_sum=bounded)
        )
    if progress:
        progress("fixed points", len(holds), len(holds))
    found = combined(
        "dynamics",
        _by_hold(holds, portraits, bounded),
        _fixed_points(source, visits, holds, portraits),
        _slow_points(portraits),
        _line_attractors(portraits),
        _cycles(portraits),
    )
    return combined("dynamics", found, picture(source, visits, holds, found, variables))


def _by_hold(holds: Sequence[Hold], portraits: list[Portrait], bounded: bool) -> Result:
    def at(chosen: list[bool]) -> str:
        labels = [hold.label for hold, is_so in zip(holds, chosen, strict=True) if is_so]
        return f"With the input held at {listing(f'[{each}]' for each in labels)}" * bool(labels)

    counts, sums = [len(each.points) for each in portraits], [p.index_sum for p in portraits]
    measures = {
        "held_input": Measure([hold.label for hold in holds], "exact", dims=("hold",)),
        "fixed_point_count": Measure(sum(counts), "estimate"),
        "fixed_point_count_per_hold": Measure(counts, "estimate", dims=("hold",)),
        "long_run": Measure(
            [" or ".join(each.long_run.fates) for each in portraits], "estimate", dims=("hold",)
        ),
    }
    warnings: list[str] = []
    if bounded:
        measures["index_sum"] = Measure(sums, "estimate", dims=("hold",))
    if where := at([total not in (None, 1) for total in sums]):
        warnings.append(
            f"{where}, a fixed point must have been missed: the indices of all of them sum to 1, "
            "and index_sum does not."
        )
    if where := at([bounded and total is None for total in sums]):
        note = f"{where}, index_sum is null, since I − J is singular at a fixed point."
        warnings.append(Remark(note))
    if where := at([each.is_unfinished for each in portraits]):
        warnings.append(
            f"{where}, the search's last round still found new fixed points, so there are likely "
            "to be more."
        )
    if where := at(["is chaotic" in each.long_run.fates for each in portraits]):
        warnings.append(
            f"{where}, the state is chaotic. Such a network can have far more fixed points than "
            "any search finds."
        )
    if where := at([not (each.points or each.undescribed) for each in portraits]):
        warnings.append(f"{where}: {NONE_FOUND}")
    if left_out := sum(each.undescribed for each in portraits):
        warnings.append(f"{NO_DERIVATIVE} Such points ({left_out}) are not listed or counted.")
    held = LabelledArray(np.array([hold.values for hold in holds]), ("hold", "input"), "exact")
    return Result(
        "dynamics", measures, {}, {"held_inputs": held} if held.values.size else {}, warnings
    )


def _holds_of(items: list[int], dim: str) -> Measure:
    """The hold of each item, from how many each hold has."""
    return Measure(np.repeat(np.arange(len(items)), items), "exact", dims=(dim,))


@np.errstate(all="ignore")
def _fixed_points(
    source: SteppedSource, visits: Visits, holds: Sequence[Hold], portraits: list[Portrait]
) -> Result:
    dynamics, points = whole_dynamics(source), [p for each in portraits for p in each.points]
    if not points:
        return Result("dynamics", {})
    near = described(dynamics, [point.modes for point in points])
    states, stable = near.arrays["fixed_points"], near.measures["fixed_point_stable"]
    spread = HeldNetwork(dynamics, holds[0].values, visits.states).extent
    distances = _nearest(states.values, visits.states) / spread
    is_sure = stable.kind == "exact" and all(point.is_counted_surely for point in points)
    hold = _holds_of([len(each.points) for each in portraits], *_EACH)
    dimensions = [point.dimension for point in points]
    measures = near.measures | {
        "fixed_point_hold": hold,
        "fixed_point_stable": replace(
            stable, value=np.array(stable.value) & (np.array(dimensions) == 0)
        ),
        "fixed_point_unstable_modes": Measure(
            [point.unstable_modes for point in points],
            "exact" if is_sure else "approximation",
            dims=_EACH,
        ),
        "fixed_point_dimension": Measure(dimensions, "estimate", dims=_EACH),
        "fixed_point_visited": Measure(distances <= NEAR, "estimate", dims=_EACH),
        "fixed_point_closest_visit": Measure(distances, "estimate", dims=_EACH),
    }
    held = [holds[number].values for number in hold.value]
    arrays = near.arrays | _vectors(
        source, points, held, near.arrays["jacobian_eigenvalues_real"].kind
    )
    if source.output_site and source.output_size <= _MOST_OUTPUTS:
        outputs = np.asarray(source.observe(source.output_site, states.values), np.float64)
        arrays["fixed_point_outputs"] = LabelledArray(outputs, (*_EACH, "output"), states.kind)
    warnings = list(near.warnings)
    if any(dimensions):
        note = (
            "Fixed points that form a line or a surface are counted once, and listed by one of "
            "them. fixed_point_dimension says which."
        )
        warnings.append(Remark(note))
    return Result("dynamics", measures, {}, arrays, warnings)


def _nearest(points: Floats, states: Floats) -> Floats:
    centre = states.mean(axis=0)
    states, points = states - centre, points - centre
    halves = lengths(states) ** 2 / 2
    return lengths(points - states[[np.argmin(halves - states @ point) for point in points]])


def _vectors(
    source: SteppedSource, points: list[FixedPoint], held: list[Floats], kind: Kind
) -> dict[str, LabelledArray]:
    """Those of all modes if there is room, and otherwise of the unstable and the slowest."""
    dynamics = whole_dynamics(source)
    size, unstable = dynamics.state_size, max(point.unstable_modes for point in points)
    count = min(max(_NUMBERS_FOR_VECTORS // (len(points) * size), _FEWEST_VECTORS, unstable), size)
    found = [eigenvectors(dynamics, u, p.modes, count) for p, u in zip(points, held, strict=True)]
    vectors: Array = np.array([each for each, _ in found])
    kind = kind_for(np.array([error for _, error in found])) if kind == "exact" else kind
    dims = (*_EACH, "leading_mode", "whole_state")
    return {
        "jacobian_eigenvectors_real": LabelledArray(vectors.real, dims, kind),
        "jacobian_eigenvectors_imag": LabelledArray(vectors.imag, dims, kind),
    }


def _listed(name: str, counts: list[int], states: list[Floats], **measures: Measure) -> Result:
    """A count, and where there are any, each one's hold, states and other measures."""
    counted = {f"{name}_count": Measure(sum(counts), "estimate")}
    if not states:
        return Result("dynamics", counted)
    measures = {"hold": _holds_of(counts, name), **measures}
    dims = (name, *["along"] * (states[0].ndim - 1), "whole_state")
    return Result(
        "dynamics",
        counted | {f"{name}_{key}": measure for key, measure in measures.items()},
        arrays={f"{name}s": LabelledArray(np.array(states), dims, "approximation")},
    )


def _slow_points(portraits: list[Portrait]) -> Result:
    speeds = np.concatenate([each.slow_speeds for each in portraits])
    return _listed(
        "slow_point",
        [len(each.slow_points) for each in portraits],
        [point for each in portraits for point in each.slow_points],
        speed=Measure(speeds, "estimate", dims=("slow_point",)),
    )


def _line_attractors(portraits: list[Portrait]) -> Result:
    curves, each = [c for one in portraits for c in one.curves], ("line_attractor",)
    return _listed(
        "line_attractor",
        [len(one.curves) for one in portraits],
        [curve.states for curve in curves],
        length=Measure([curve.length for curve in curves], "estimate", dims=each),
        speed=Measure([curve.speed for curve in curves], "estimate", dims=each),
        closed=Measure([curve.is_ring for curve in curves], "estimate", dims=each),
    )


def _cycles(portraits: list[Portrait]) -> Result:
    cycles = [cycle for each in portraits for cycle in each.long_run.cycles]
    periods, errors = [c.period for c in cycles], [c.period_error for c in cycles]
    return _listed(
        "cycle",
        [len(each.long_run.cycles) for each in portraits],
        [cycle.states for cycle in cycles],
        period=Measure(periods, "approximation", errors, ("cycle",)),
    )
