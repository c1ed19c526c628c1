"""What the figures need: the leading principal components, some trajectories, and any flow."""

from collections.abc import Sequence

import numpy as np

from glassgauge.core import LabelledArray, Measure, Result
from glassgauge.core.typing import Array, Floats
from glassgauge.data.variables import Variable
from glassgauge.dynamics.exploring.holds import Hold
from glassgauge.dynamics.exploring.visits import Visits, whole_dynamics
from glassgauge.dynamics.flow import flow, grid_around, plane_of
from glassgauge.sources.stepping import SteppedSource

_MOST_DRAWN, _MOST_TRIALS, _MOST_FITTED = 3_072, 48, 4_096
_MARKED = ("fixed_points", "slow_points", "line_attractors", "cycles")


def picture(
    source: SteppedSource,
    visits: Visits,
    holds: Sequence[Hold],
    found: Result,
    variables: Sequence[Variable],
) -> Result:
    dynamics, drawn = whole_dynamics(source), _drawn(visits.sequences)
    listed = [found.arrays[name].values for name in _MARKED if name in found.arrays]
    marks = np.vstack(
        [visits.states[:1], *(each.reshape(-1, dynamics.state_size) for each in listed)]
    )
    centre, axes, shares = _components(visits.states, marks)
    states, along = visits.states[drawn], ("visit",)
    arrays = {
        "principal_axes": LabelledArray(axes, ("component", "whole_state"), "estimate"),
        "state_centre": LabelledArray(centre, ("whole_state",), "estimate"),
        "trajectories": LabelledArray(
            (states - centre) @ axes.T, (*along, "component"), "estimate"
        ),
        "trajectory_trial": LabelledArray(visits.sequences[drawn], along, "exact"),
    }
    measures = {"component_share": Measure(shares, "estimate", dims=("component",))}
    inputs: dict[str, object] = {
        "states_visited": len(visits.states),
        "steps_between_states": visits.every,
    }
    if variables:
        values = np.array([variable.values[visits.places[drawn]] for variable in variables])
        arrays["trajectory_variables"] = LabelledArray(values, ("variable", *along), "exact")
        measures["variables"] = Measure([v.name for v in variables], "exact", dims=("variable",))
        inputs["classes"] = {v.name: v.classes for v in variables if v.classes} or None
    if plane := plane_of(dynamics, source.network):
        grid = grid_around(np.vstack([states, marks]) @ plane.axes.T)
        flows = np.array([flow(dynamics, plane, hold.values, grid) for hold in holds])
        over = ("flow_row", "flow_column", "flow_axis")
        arrays |= {
            "flow_axes": LabelledArray(plane.axes, ("flow_axis", "whole_state"), "estimate"),
            "flow_grid": LabelledArray(grid, over, "exact"),
            "flow": LabelledArray(flows, ("hold", *over), "estimate"),
            "flow_trajectories": LabelledArray(
                states @ plane.axes.T, (*along, "flow_axis"), "estimate"
            ),
        }
    return Result("dynamics", measures, inputs, arrays)


def _drawn(sequences: Array) -> Array:
    """The visits of a few trials from all over the data, since it may be sorted by condition."""
    names, firsts, counts = np.unique(sequences, return_index=True, return_counts=True)
    trials = int(
        np.clip(_MOST_DRAWN / counts.mean(), min(len(names), 8), min(len(names), _MOST_TRIALS))
    )
    chosen = np.sort(np.random.default_rng(0).permutation(len(names))[:trials])
    most = _MOST_DRAWN if counts[chosen].sum() <= _MOST_DRAWN else _MOST_DRAWN // trials
    return np.concatenate([firsts[n] + np.arange(min(counts[n], most)) for n in chosen])


def _components(states: Floats, marks: Floats) -> tuple[Floats, Floats, Floats]:
    """The centre, three axes (3, state), and the share of the variance along each."""
    centre = states.mean(axis=0)
    some = states[np.random.default_rng(0).permutation(len(states))[:_MOST_FITTED]] - centre
    scatter, of_marks = some.T @ some, (marks - centre).T @ (marks - centre)
    # Where the states keep to a line or a plane, what was found chooses the other axes.
    weight = 1e-6 * (np.trace(scatter) or 1.0) / (np.trace(of_marks) or 1.0)
    leading = np.linalg.eigh(scatter + weight * of_marks)[1].T[::-1][:3]
    leading *= np.sign(leading[np.arange(len(leading)), np.abs(leading).argmax(axis=1)])[:, None]
    axes = np.pad(leading, ((0, 3 - len(leading)), (0, 0)))
    return centre, axes, np.sum((some @ axes.T) ** 2, axis=0) / (np.trace(scatter) or 1.0)
