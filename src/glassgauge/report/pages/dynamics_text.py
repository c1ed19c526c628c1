"""The finding and other phrases of the report of `dynamics`."""

from collections import Counter

from glassgauge.core import Result
from glassgauge.report.text import capitalised, count, value_text, with_and
from glassgauge.words.drawn import of_hold

_MOST_TOLD = 3


def point_kind(result: Result, point: int) -> str:
    modes = result.value("fixed_point_unstable_modes")[point]
    unstable = f"with {count(modes, 'unstable mode')}"
    if dimension := result.value("fixed_point_dimension")[point]:
        shape = "a line" if dimension == 1 else f"a {dimension}-dimensional set"
        return f"{shape} of fixed points" + f" {unstable}" * bool(modes)
    if modes:
        return unstable
    radius = result.measures["fixed_point_radius"]
    is_clear = 1 - radius.value[point] > max(radius.error[point] or 0, 1e-6)
    return "stable" if is_clear else "of undecided stability"


def found_under(result: Result, hold: int) -> str:
    lone, sets = Counter[str](), Counter[str]()
    for point in of_hold(result, "fixed_point", hold):
        tally = sets if result.value("fixed_point_dimension")[point] else lone
        tally[point_kind(result, point)] += 1
    kinds = [f"{number} " * (lone.total() > 1) + kind for kind, number in lone.items()]
    if len(kinds) > 5:
        kinds[4:] = [f"{sum(list(lone.values())[4:])} others"]
    found = [f"{count(lone.total(), 'fixed point')} ({', '.join(kinds)})"] * bool(lone)
    found += [kind + f" ({number} times)" * (number > 1) for kind, number in sets.items()]
    found = found or ["no fixed point"]
    for name in ("line_attractor", "cycle", "slow_point"):
        if not (own := of_hold(result, name, hold)):
            continue
        found.append(count(len(own), name.replace("_", " ")))
        if name == "cycle" and len(own) == 1:
            found[-1] += f" of period {time_text(result, 'cycle_period', own[0])}"
        if found[-2:] == ["a line of fixed points", "1 line attractor"]:
            found[-2:] = ["1 line attractor, made of fixed points"]
    return with_and(found)


def time_text(result: Result, name: str, index: int) -> str:
    """In steps, and in the units of --dt too if that was given."""
    if (steps := result.value(name)[index]) is None:
        return "too long to tell"
    text = f"{_time(steps)} steps"
    if timed := result.value(f"{name}_dt"):
        text += f" ({_time(timed[index])} in the units of --dt)"
    return text


def _time(time: float) -> str:
    return f"{time:,.0f}" if 999 < time < 1e7 else value_text(time, 3)


def condition(result: Result, hold: int) -> str:
    label = result.value("held_input")[hold]
    if result.inputs["explored_by"] == "free runs":
        return "with no input"
    return "with no token" if label == "no token" else f"with the input held at {label}"


def finding(result: Result) -> str:
    holds, sentences = result.value("held_input"), []
    for hold in range(len(holds))[:_MOST_TOLD]:
        sentences.append(
            f"{capitalised(condition(result, hold))}, the search found {found_under(result, hold)}."
        )
        fate = result.value("long_run")[hold]
        if fate not in ("rests", "cycles", "rests or cycles"):
            sentences.append(f"Left to run, the state {fate}.")
    if len(holds) > _MOST_TOLD:
        sentences.append(f"The table has all {len(holds)} held inputs.")
    if result.inputs["explored_by"] == "data" and (visited := result.value("fixed_point_visited")):
        sentences.append(f"The data visits {sum(visited)} of {count(len(visited), 'fixed point')}.")
    return " ".join(sentences)
