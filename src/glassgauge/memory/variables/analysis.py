"""Everything that is measured of a task's variables."""

from collections.abc import Callable

import numpy as np

from glassgauge.core import InputError, LabelledArray, Measure, Result
from glassgauge.core.errors import listing
from glassgauge.core.notices import Remark
from glassgauge.core.result import combined
from glassgauge.core.seeds import generator
from glassgauge.core.typing import Array, Floats, Progress
from glassgauge.data.variables import Variable
from glassgauge.memory.variables import controls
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
_ENOUGH_TRIALS = 50
_LARGEST_STATE = 1e70  # Fourth powers must stay in range.


def analyse_variables(
    source: Source,
    recording: Recording,
    variables: list[Variable],
    *,
    noisy: Recording | None = None,
    has_inputs: bool = True,
    washout: int = 0,
    dt: float = 1.0,
    seed: int = 0,
    progress: Progress | None = None,
) -> Result:
    """Decode each variable at each step of the recording's trials, and describe its direction.

    `noisy` is the same run with noise in its dynamics, to stand in for noise on the read-out.
    """
    report: Callable[[int], None] = lambda done: progress("variables", done, 4) if progress else None  # noqa: E731
    report(0)
    data = recording.data
    trials = Trials.of(data, washout, _affordable_steps(recording, variables))
    variables, warnings = screened(variables, trials)
    if (states := _states_of(recording, trials)) is None:
        raise InputError("The state blows up on these trials, so nothing can be decoded from it.")
    rng = generator(seed, "variables' folds")
    free = free_order(len(trials), rng)
    orders = [free if source.reruns else recorded_order(v, trials, free, rng) for v in variables]
    decoder, spreads = Decoder(trials, variables, orders), controls.spreads_between_trials(states, trials)
    found = decoder.findings(controls.evened(states, spreads))
    report(1)

    curves = {"decoding": found.decoding, "decoding_shuffled": found.shuffled}
    if len(variables) > 1:
        curves["decoding_beyond_others"] = found.beyond_others
    if has_inputs:
        first, *others = map(decoder.curve, controls.present_input(data, generator(seed, "hinges")))
        curves["decoding_from_input"] = first.or_better(others[0]) if others else first
    noise = READOUT_NOISE * float(np.sqrt(np.mean(spreads**2)))
    blurred = controls.with_noise(states, noise, generator(seed, "noise on the read-out"))
    twin = source.untrained(generator(seed, "untrained twin"))
    for name, other in {
        "decoding_at_noise": _states_of(noisy, trials) if noisy else blurred,
        "decoding_untrained": twin and _states_of(twin.record(data, [twin.site])[twin.site], trials),
    }.items():
        if other is not None:
            curves[name] = decoder.curve(controls.evened(other, controls.spreads_between_trials(other, trials)))
    report(2)

    held = holding(found.decoding, found, curves.get("decoding_from_input"))
    directions, axes = describe_directions(states, trials, variables, held)
    report(3)
    use = describe_use(source, trials, variables, held.decodable, axes, generator(seed, "nudges"))
    report(4)

    names = [variable.name for variable in variables]
    measures = {
        "variables": Measure(names, "exact", dims=("variable",)),
        "variable_verdict": Measure(_verdicts(held, orders), "estimate", dims=("variable",)),
        **{name: estimate(curve.value, curve.error) for name, curve in curves.items()},
        **_durations(curves, found, trials, dt),
    }
    arrays = {
        "cross_decoding": LabelledArray(found.cross, ("variable", "step", "other_step"), "estimate"),
        "held_steps": LabelledArray(held.held.astype(np.int8), ("variable", "step"), "estimate"),
    }
    settings = {
        "variable_names": names,
        "variable_classes": {v.name: v.classes for v in variables if v.classes},
        "decoding_trials": len(trials),
        "decoding_steps": trials.steps,
        "decoding_readout_noise": None if noisy else noise,
    }
    warnings += _cautions(decoder, found, held, source.units)
    if twin is None and source.reruns:
        warnings.append(Remark(f"A {source.kind} has no untrained twin to decode the variables from."))
    if not has_inputs:
        warnings.append(
            "Without --data, a variable that is held can't be told from one that is being shown. "
            "The memory curve needs the inputs too, and was left out."
        )
    return combined("memory", Result("memory", measures, settings, arrays, warnings), directions, use)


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
        if orders[index].is_confounded:
            return "may be drift"
        if not found.own[index].any():
            return "through others"
        return "held" if found.held[index].any() else "in the input"

    return list(map(verdict, range(len(orders))))


def _durations(
    curves: dict[str, Curve], found: Findings, trials: Trials, dt: float
) -> dict[str, Measure]:
    """An error is how far a time moves when the whole curve is moved by one of its own."""
    times = trials.steps * dt

    def spans(name: str, shift: float) -> Floats:
        now = holding(curves[name], found, curves.get("decoding_from_input"), shift)
        when = np.where(now.decodable, times, np.nan)
        lasting = now.held.sum(axis=1) * trials.stride * dt
        return np.array([np.fmin.reduce(when, axis=1), np.fmax.reduce(when, axis=1), lasting])

    def timed(name: str) -> list[Measure]:
        values = spans(name, 0)
        gaps = np.abs([spans(name, -1), spans(name, 1)] - values)
        # Where it is lost altogether, its time is anyone's guess.
        errors = np.nan_to_num(gaps, nan=np.ptp(times) / 2).mean(axis=0)
        return list(map(estimate, values, np.hypot(errors, (trials.stride - 1) * dt / 2)))

    measures = dict(zip(("decodable_from", "decodable_until", "held_for"), timed("decoding"), strict=True))
    if "decoding_at_noise" in curves:
        measures["held_for_at_noise"] = timed("decoding_at_noise")[2]
    return measures


def _cautions(decoder: Decoder, found: Findings, held: Holding, units: int) -> list[str]:
    trials, warnings = decoder.trials, []

    def named(chosen: Array | list[bool]) -> str:
        return listing(repr(v.name) for v, yes in zip(decoder.variables, chosen, strict=True) if yes)

    if names := named([order.is_confounded for order in decoder.orders]):
        warnings.append(
            f"The trials are sorted by {names}, or come in very few blocks of it. Any slow drift in "
            "the recording would decode just as well, and no test can tell the two apart. If they "
            "were sorted afterwards, give them in the order in which they were recorded."
        )
    if names := named([order.is_blocked for order in decoder.orders]):
        note = (
            f"Neighbouring trials are alike in {names}, so drift in the recording could pass for it. "
            "Whole stretches of trials were held out, and its shuffles come in blocks too."
        )
        warnings.append(Remark(note))
    if names := named((np.isnan(found.shares) & held.decodable).any(axis=1) & (len(decoder.variables) > 1)):
        warnings.append(
            f"At some steps {names} can't be told from the other variables: those determine it, or "
            "the trials are too few. Its decoding and its direction there may be theirs."
        )
    if len(trials) < max(_ENOUGH_TRIALS, units):
        against = f" for {units:,} units" * (len(trials) < units)
        least = np.nanmedian(found.decoding.luck) if np.isfinite(found.decoding.luck).any() else 1
        warnings.append(
            f"{len(trials):,} trials are few{against}. The decoding is lower than more would give, "
            f"and a score under about {min(least, 1):.2f} can't be told from luck."
        )
    if trials.stride > 1:
        warnings.append(Remark(f"To save time, the variables were decoded at one step in {trials.stride}."))
    return warnings
