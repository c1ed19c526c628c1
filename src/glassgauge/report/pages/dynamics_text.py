"""The words of the report of `dynamics`."""

from collections import Counter

from glassgauge.core import Result
from glassgauge.report.text import count, value_text

SEARCH = {
    "held_input": "The inputs that were held still, one search for each.",
    "fixed_point_count": "The fixed points found under all held inputs. A line counts once.",
    "fixed_point_count_per_hold": "The same for each held input.",
    "index_sum": "The sum of sign det(I − J) over the points. Unless it is 1, one was missed.",
    "long_run": "What the state does when it is left to run under each held input.",
    "slow_point_count": "The places where the speed has a low minimum, but is not 0.",
    "line_attractor_count": "The curves that the state falls onto, and then hardly moves along.",
    "cycle_count": "The cycles that the state was drawn into.",
    "component_share": "The share of the states' variance along each principal component.",
    "variables": "The variables that can colour the trajectories.",
}
POINTS = {
    "fixed_point_hold": "Which input was held, counted from 0.",
    "fixed_point_unstable_modes": "The eigenvalues of the Jacobian that lie outside the circle.",
    "fixed_point_stable": "Whether the state returns to each after any small nudge.",
    "fixed_point_radius": "The size of the largest eigenvalue of the Jacobian at each.",
    "fixed_point_time_constant": "The steps in which that mode shrinks, or grows, by a factor e.",
    "fixed_point_time_constant_dt": "The same in the units of --dt.",
    "fixed_point_dimension": "0 for a lone point, 1 for a line of them, and so on.",
    "fixed_point_visited": "Whether a run came within a tenth of the states' spread of it.",
    "fixed_point_closest_visit": "How close a run came, as a share of that spread.",
}
SLOW = {
    "slow_point_hold": "Which input was held, counted from 0.",
    "slow_point_speed": "How far the state moves in a step, at each slow point.",
    "line_attractor_hold": "Which input was held, counted from 0.",
    "line_attractor_length": "The length that was traced, which ends where the runs do.",
    "line_attractor_speed": "The fastest drift along it. 0 means that all its points are fixed.",
    "line_attractor_closed": "Whether it is a ring.",
    "cycle_hold": "Which input was held, counted from 0.",
    "cycle_period": "The steps that it takes to go round once.",
    "cycle_period_dt": "The same in the units of --dt.",
}
LINEAR = {
    "linearised_point": "The stable points at which the network was linearised.",
    "linear_distance": "The gap between its states and the real network's, as a share of those.",
    "linear_memory_window": "The steps after which any nudge has shrunk to a hundredth.",
    "linear_memory_window_dt": "The same in the units of --dt.",
    "linear_capacity_total": "How many past inputs can be read from the state, at this noise.",
    "linear_feature_norms": "How far an input of size 1 still moves the state, lag by lag.",
}
MEANINGS = SEARCH | POINTS | SLOW | LINEAR
_MOST_TOLD = 3


def of_hold(result: Result, name: str, hold: int) -> list[int]:
    """The numbers of the fixed points, cycles or the like that were found under a held input."""
    return [n for n, own in enumerate(result.value(f"{name}_hold") or []) if own == hold]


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
        (sets if result.value("fixed_point_dimension")[point] else lone)[
            point_kind(result, point)
        ] += 1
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
    return _joined(found)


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


def _joined(parts: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def finding(result: Result) -> str:
    holds, sentences = result.value("held_input"), []
    for hold in range(len(holds))[:_MOST_TOLD]:
        sentences.append(
            f"W{condition(result, hold)[1:]}, the search found {found_under(result, hold)}."
        )
        fate = result.value("long_run")[hold]
        if fate not in ("rests", "cycles", "rests or cycles"):
            sentences.append(f"Left to run, the state {fate}.")
    if len(holds) > _MOST_TOLD:
        sentences.append(f"The table has all {len(holds)} held inputs.")
    if result.inputs["explored_by"] == "data" and (visited := result.value("fixed_point_visited")):
        sentences.append(f"The data visits {sum(visited)} of {count(len(visited), 'fixed point')}.")
    return " ".join(sentences)
