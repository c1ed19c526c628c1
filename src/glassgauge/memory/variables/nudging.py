"""Moving the state along a variable's direction, to tell what is used from what is only held."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from glassgauge.core import LabelledArray, Measure, Result
from glassgauge.core.errors import listing
from glassgauge.core.notices import Remark
from glassgauge.core.typing import Array, Floats
from glassgauge.data.sequences import Sequences
from glassgauge.data.variables import Variable
from glassgauge.memory.variables.directions import GROUPS, Direction, direction_of
from glassgauge.memory.variables.measures import estimate
from glassgauge.memory.variables.trials import (
    FEWEST_TRIALS,
    Trials,
    apart_from_others,
    columns_at,
    is_known,
    scales_of,
)
from glassgauge.sources.base import Source
from glassgauge.sources.stepping import SteppedSource
from glassgauge.sources.units import whole_of

_ROUNDING = 1e-10  # Of the outputs' own size.
_MOST_STEPS, _FEWEST_RUNS, _MOST_RUNS, _MULTIPLY_ADDS = 8, 64, 512, 1e11
_MOST_OUTPUTS = 256  # For which each one's response is kept.
#: An effect counts from the first of these, and is ruled out below the second.
_LEAST_EFFECT, SMALL_EFFECT = 1e-3, 0.05
_CLEAR = 3.0  # Standard errors.


@dataclass(frozen=True, eq=False)
class Nudge:
    #: The outputs' squared change, over that between two trials', each at its largest from then on.
    effect: float
    error: float
    #: Each output's change for one step along the leading axis, where that is at its largest.
    response: Floats


def describe_use(
    source: Source,
    trials: Trials,
    variables: list[Variable],
    decodable: Array,
    axes: list[Floats],
    rng: np.random.Generator,
) -> Result:
    """Each trial is moved to another trial's value, at some of the steps where that can be read."""
    source = whole_of(source)
    if not isinstance(source, SteppedSource) or source.output_site is None:
        return Result("memory", {}, warnings=[Remark(_why_not(source))])
    data, sites = trials.data, [source.output_site]
    chosen = np.zeros(decodable.shape, bool)
    for row, where in zip(chosen, map(np.flatnonzero, decodable), strict=True):
        row[where[np.linspace(0, len(where) - 1, min(len(where), _MOST_STEPS)).astype(int)]] = True
    effects, errors, last_effects, last_errors = np.full((4, *chosen.shape), np.nan)
    responses = np.full(
        (*chosen.shape, source.output_size * (source.output_size <= _MOST_OUTPUTS)), np.nan
    )
    dynamics, at = source.reaching(sites), np.flatnonzero(chosen.any(axis=0))
    cost = (
        1.5
        * chosen.sum()
        * data.lengths.mean()
        * (source.multiply_adds + source.output_size * source.units)
    )
    runs = int(np.clip(_MULTIPLY_ADDS / max(cost, 1), _FEWEST_RUNS, _MOST_RUNS))
    scales = [scales_of(variable, trials) for variable in variables]
    everywhere = [trials.reaching(step)[1] for step in trials.steps[at]]
    before = source.states_before(data, sites, np.concatenate(everywhere)) if everywhere else None
    start = 0
    for step, places in zip(at, everywhere, strict=True):
        assert before is not None
        states = dynamics.step(
            before[start : start + len(places)], dynamics.inputs_at(data, places)
        )
        start += len(places)
        columns = [columns_at(variable, places) for variable in variables]
        for v in np.flatnonzero(chosen[:, step] & np.isfinite(states).all()).tolist():
            direction = direction_of(states, apart_from_others(columns, v), scales[v])
            known = rng.permutation(np.flatnonzero(is_known(columns[v])))
            rows, partners = known[:runs], np.roll(known, 1)[:runs]
            changes = (columns[v][partners] - columns[v][rows]) / scales[v]
            found, last = nudged(
                source, data, places[rows], states[rows], changes, direction, axes[v], rng
            )
            found = last if source.answers_last else found
            last_effects[v, step], last_errors[v, step] = last.effect, last.error
            effects[v, step], errors[v, step] = found.effect, found.error
            responses[v, step] = found.response[: responses.shape[-1]]
    used = list(map(_is_used, effects, errors))
    measures = {
        "nudge_effect": estimate(effects, errors),
        "variable_used": Measure(used, "estimate", dims=("variable",)),
    }
    at_last = map(_is_used, last_effects, last_errors)
    passing = [v.name for v, a, b in zip(variables, used, at_last, strict=True) if a and b is False]
    note = (
        f"Nudging {listing(passing)} moves the outputs only before the last step. If only that "
        "step's outputs are the answer, count it as not used."
    )
    response = LabelledArray(responses, ("variable", "step", "output"), "estimate")
    arrays = {"nudge_response": response} if responses.size else {}
    return Result("memory", measures, arrays=arrays, warnings=[Remark(note)] * bool(passing))


def _why_not(source: Source) -> str:
    lead = "Whether the variables are used was not tested, since"
    if not source.reruns:
        return f"{lead} a recording can't be run again."
    if isinstance(source, SteppedSource):
        return f"{lead} the network has no read-out."
    return f"{lead} the state of a {source.kind} can't be set. glassgauge.from_step takes a step."


def _is_used(effects: Floats, errors: Floats) -> bool | None:
    tried = np.isfinite(effects)
    if (effects > np.maximum(_CLEAR * errors, _LEAST_EFFECT)).any():
        return True
    return False if tried.any() and (effects + 2 * errors)[tried].max() < SMALL_EFFECT else None


@np.errstate(all="ignore")
def nudged(
    source: SteppedSource,
    data: Sequences,
    places: Array,
    states: Floats,
    changes: Floats,
    direction: Direction,
    axis: Floats,
    rng: np.random.Generator,
) -> tuple[Nudge, Nudge]:
    """Shift the whole `states` at those places by `changes` (trials, columns), and run on.

    The first result is of the outputs from then on, and the second of each trial's last alone.
    A direction's own noise has some share in those that are used. So a third run is shifted by such
    noise alone, and what that does is taken off.
    """
    site = str(source.output_site)
    dynamics, signs = source.reaching([site]), rng.choice([-1.0, 1.0], (len(places), GROUPS))
    blind = np.tensordot(signs[:, :, None] * changes[:, None], direction.noise, 2)
    runs = np.stack([states, states + changes @ direction.vectors, states + blind])
    left = data.lengths[data.sequence_of(places)] - data.depth[places]
    sizes, everyone = changes @ axis, np.arange(len(places))
    finals = np.full((3, len(places), source.output_size), np.nan)

    def later_outputs(runs: Floats) -> Iterator[tuple[Array, Floats]]:
        running = everyone
        for ahead in range(left.max()):
            going = left[running] > ahead
            runs, running = runs[:, going], running[going]
            flat = runs.reshape(-1, runs.shape[2])
            if ahead:
                inputs = dynamics.inputs_at(data, places[running] + ahead)
                flat = dynamics.step(flat, np.tile(inputs, (3, 1)))
                runs = flat.reshape(runs.shape)
            outputs = source.observe(site, flat).reshape(3, len(running), -1)
            ending = left[running] == ahead + 1
            finals[:, running[ending]] = outputs[:, ending]
            yield running, outputs

    throughout = _scored(later_outputs(runs), sizes, source.output_size)
    return throughout, _scored([(everyone, finals)], sizes, source.output_size)


def _scored(steps: Iterable[tuple[Array, Floats]], sizes: Floats, width: int) -> Nudge:
    """Each step has the trials that reach it, and the three runs' outputs (3, trials, width)."""
    # Squares by trial, at the step where the runs part most and where the trials do.
    parted, apart = np.zeros((2, 1)), np.zeros(1)
    response, level = np.zeros(width), 0.0
    for running, outputs in steps:
        if len(running) < FEWEST_TRIALS:
            continue
        if not np.isfinite(outputs).all():
            return Nudge(np.nan, np.nan, response * np.nan)
        plain, shifts = outputs[0], outputs[1:] - outputs[0]
        # Both runs choose the step, so that the choice favours neither.
        if (squares := np.sum(shifts**2, axis=2)).mean() > parted.mean():
            parted, response = squares, sizes[running] @ shifts[0] / np.sum(sizes[running] ** 2)
        spread = np.sum((plain - plain.mean(axis=0)) ** 2, axis=1) * 2 / (1 - 1 / len(running))
        apart = max(apart, spread, key=np.mean)
        level = max(level, np.sum(plain**2, axis=1).mean())
    if not _ROUNDING**2 * level < (whole := apart.mean()) < np.inf:
        return Nudge(np.nan, np.nan, response * np.nan)
    moved, blinded = parted / whole
    effect, floor = np.mean(moved - blinded), blinded.mean()
    sampling = np.var(moved - blinded) / len(moved) + np.var(effect * apart / whole) / len(apart)
    error = np.sqrt(sampling + 4 * max(effect, 0) * floor + 2 * floor**2)
    return Nudge(float(effect), float(error), response)
