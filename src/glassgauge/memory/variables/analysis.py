"""Everything that is measured of a task's variables."""

from collections.abc import Mapping

import numpy as np

from glassgauge.core import InputError, LabelledArray, Measure, Result
from glassgauge.core.checks import whole_number
from glassgauge.core.notices import Remark
from glassgauge.core.result import combined
from glassgauge.core.seeds import generator
from glassgauge.core.typing import Array, Floats, Progress
from glassgauge.data.variables import Variable
from glassgauge.memory.variables import controls
from glassgauge.memory.variables.cautions import cautions
from glassgauge.memory.variables.curves import Curve, Decoder, Findings
from glassgauge.memory.variables.directions import GROUPS
from glassgauge.memory.variables.geometry import describe_directions
from glassgauge.memory.variables.holding import Holding, holding
from glassgauge.memory.variables.measures import estimate
from glassgauge.memory.variables.nudging import describe_use
from glassgauge.memory.variables.order import FOLDS, Order, free_order, recorded_order
from glassgauge.memory.variables.screening import MOST_CLASSES, screened
from glassgauge.memory.variables.trials import States, Trials
from glassgauge.sources.base import Source
from glassgauge.sources.recording import Recording

#: Noise on each unit as it is read, beside the units' own spread between trials.
READOUT_NOISE = 0.1
_FEWEST_STEPS, _MOST_STEPS, _MULTIPLY_ADDS, _NUMBERS_KEPT = 8, 256, 5e11, 2**26
_LARGEST_STATE = 1e70  # Fourth powers must stay in range.


def analyse_variables(
    source: Source,
    recordings: Mapping[str, Recording],
    variables: list[Variable],
    *,
    noisy: Mapping[str, Recording] | None = None,
    has_inputs: bool = True,
    washout: int | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> dict[str, Result]:
    """At each site, decode each variable at each step of the trials, and describe its direction.

    `noisy` is the same run with noise in its dynamics, to stand in for noise on the read-out. The
    sites share their steps, their folds and their untrained twin.
    """
    data, sites = next(iter(recordings.values())).data, list(recordings)
    first = data.washout or 0 if washout is None else whole_number("washout", washout, 0)
    trials = Trials.of(
        data, first, min(_affordable_steps(r, variables) for r in recordings.values())
    )
    variables, warnings = screened(variables, trials)
    rng = generator(seed, "variables' folds")
    free = free_order(len(trials), rng)
    orders = [free if source.reruns else recorded_order(v, trials, free, rng) for v in variables]
    decoder, from_input = Decoder(trials, variables, orders), None
    if has_inputs:
        plain, *others = map(decoder.curve, controls.present_input(data, generator(seed, "hinges")))
        from_input = plain.or_better(others[0]) if others else plain
    else:
        warnings.append(
            "Without --data, a variable that is held can't be told from one that is being shown."
        )
    twin = source.untrained(generator(seed, "untrained twin"))
    untrained = twin.record(data, sites) if twin else {}
    if twin is None and source.reruns:
        warnings.append(
            Remark(f"A {source.kind} has no untrained twin to decode the variables from.")
        )
    settings = {
        "variable_names": [variable.name for variable in variables],
        "variable_classes": {v.name: v.classes for v in variables if v.classes},
        "decoding_trials": len(trials),
        "decoding_steps": trials.steps,
    }
    shared, found = Result("memory", {}, settings, warnings=warnings), {}
    for done, site in enumerate(sites):
        if progress:
            progress("decoding the variables", done, len(sites))
        runs = recordings[site], noisy[site] if noisy else None, untrained.pop(site, None)
        own = _at_site(source.studying(site), *runs, decoder, from_input, seed)
        found[site] = combined("memory", shared, own)
    if progress:
        progress("decoding the variables", len(sites), len(sites))
    return found


def _at_site(
    source: Source,
    recording: Recording,
    noisy: Recording | None,
    untrained: Recording | None,
    decoder: Decoder,
    from_input: Curve | None,
    seed: int,
) -> Result:
    trials, variables = decoder.trials, decoder.variables
    if (states := _states_of(recording, trials)) is None:
        raise InputError("The state blows up on these trials, so nothing can be decoded from it.")
    spreads = controls.spreads_between_trials(states, trials)
    found = decoder.findings(controls.evened(states, spreads))
    curves = {"decoding": found.decoding, "decoding_shuffled": found.shuffled}
    if len(variables) > 1:
        curves["decoding_beyond_others"] = found.beyond_others
    if from_input:
        curves["decoding_from_input"] = from_input
    noise = READOUT_NOISE * float(np.sqrt(np.mean(spreads**2)))
    blurred = controls.with_noise(states, noise, generator(seed, "noise on the read-out"))
    for name, other in {
        "decoding_at_noise": _states_of(noisy, trials) if noisy else blurred,
        "decoding_untrained": _states_of(untrained, trials) if untrained else None,
    }.items():
        if other is not None:
            curves[name] = decoder.curve(
                controls.evened(other, controls.spreads_between_trials(other, trials))
            )
    held = holding(found.decoding, found, from_input)
    directions, axes = describe_directions(states, trials, variables, held)
    use = describe_use(source, trials, variables, held.decodable, axes, generator(seed, "nudges"))
    measures = {
        "variables": Measure(
            [variable.name for variable in variables], "exact", dims=("variable",)
        ),
        "variable_verdict": Measure(
            _verdicts(held, decoder.orders), "estimate", dims=("variable",)
        ),
        **{name: estimate(curve.value, curve.error) for name, curve in curves.items()},
        **_durations(curves, found, trials),
    }
    arrays = {
        "cross_decoding": LabelledArray(
            found.cross, ("variable", "step", "other_step"), "estimate"
        ),
        "held_steps": LabelledArray(held.held.astype(np.int8), ("variable", "step"), "estimate"),
    }
    settings = {"decoding_readout_noise": None if noisy else noise}
    warnings = cautions(decoder, found, held, source.units)
    return combined(
        "memory", Result("memory", measures, settings, arrays, warnings), directions, use
    )


def _affordable_steps(recording: Recording, variables: list[Variable]) -> int:
    trials, units = len(recording.data.starts), recording.states.shape[1]
    columns = sum(min(len(variable.classes), MOST_CLASSES) or 1 for variable in variables)
    rank = min(trials, units)
    # The states, their noisy form and the twin's each take a decomposition and a search a fold.
    fitting = FOLDS * rank * (3 * (2 * trials * units + 10 * rank**2) + 200 * trials * columns)
    crossing = np.sqrt(_MULTIPLY_ADDS / (trials * units * columns))
    most = min(_MULTIPLY_ADDS / fitting, crossing, _NUMBERS_KEPT / (GROUPS * units * columns))
    return int(np.clip(most, _FEWEST_STEPS, _MOST_STEPS))


def _states_of(recording: Recording, trials: Trials) -> States | None:
    """None if they blew up."""

    def states(places: Array) -> Floats:
        return np.asarray(recording.states[places], np.float64)

    sizes = (np.abs(states(trials.reaching(step)[1])).max() for step in trials.steps)
    return states if all(size < _LARGEST_STATE for size in sizes) else None


def _verdicts(found: Holding, orders: list[Order]) -> list[str]:
    def verdict(index: int) -> str:
        if not found.decodable[index].any():
            return "not found"
        if orders[index].is_confounded or not found.steady[index].any():
            return "may be drift"
        if not found.own[index].any():
            return "through others"
        return "held" if found.held[index].any() else "in the input"

    return list(map(verdict, range(len(orders))))


def _durations(curves: dict[str, Curve], found: Findings, trials: Trials) -> dict[str, Measure]:
    """An error is how far a time moves when the whole curve is moved by one of its own."""
    times = trials.steps

    def spans(name: str, shift: float) -> Floats:
        now = holding(curves[name], found, curves.get("decoding_from_input"), shift)
        when = np.where(now.decodable, times, np.nan)
        lasting = now.held.sum(axis=1) * trials.stride
        return np.array([np.fmin.reduce(when, axis=1), np.fmax.reduce(when, axis=1), lasting])

    def timed(name: str) -> list[Measure]:
        values = spans(name, 0)
        gaps = np.abs([spans(name, -1), spans(name, 1)] - values)
        # Where it is lost altogether, its time is anyone's guess.
        errors = np.nan_to_num(gaps, nan=np.ptp(times) / 2).mean(axis=0)
        return list(map(estimate, values, np.hypot(errors, (trials.stride - 1) / 2)))

    measures = dict(
        zip(("decodable_from", "decodable_until", "held_for"), timed("decoding"), strict=True)
    )
    for control in ("at_noise", "untrained"):
        if f"decoding_{control}" in curves:
            measures[f"held_for_{control}"] = timed(f"decoding_{control}")[2]
    return measures
