"""What a picture of a network's state space shows, along whichever axes it is drawn."""

from dataclasses import dataclass

import numpy as np

from glassgauge.core import InputError, Result
from glassgauge.core.checks import whole_number
from glassgauge.core.typing import Array, Floats
from glassgauge.plots import style
from glassgauge.plots.style import values_of
from glassgauge.words.drawn import of_hold

#: For fixed points with 0, 1, 2 and more unstable modes.
POINT_COLOURS = (style.INK, style.RED, style.PURPLE, style.GREEN)
_ARM = 0.13  # Half the length of an unstable direction, as a share of the picture's width.
_MOST_ARMS = 3


@dataclass(frozen=True, eq=False)
class Scene:
    """All that was found under one held input. The last axis of each is that of the picture."""

    numbers: Array
    points: Floats
    unstable_modes: Array
    #: The two ends of each unstable direction (arm, end, axis), and the index of its point.
    arms: Floats
    arm_points: Array
    slow_points: Floats
    line_attractors: Floats
    cycles: Floats


def scene_of(result: Result, hold: int, axes: Floats, centre: Floats, paths: Floats) -> Scene:
    """`paths` are the trajectories along those `axes`, which give the picture its size."""
    hold = whole_number("hold", hold, 0, len(result.value("held_input")) - 1)

    def own(name: str) -> Array:
        return np.array(of_hold(result, name, hold), np.intp)

    def placed(name: str, *along: int) -> Floats:
        if not len(own(name)):
            return np.zeros((0, *along, len(axes)))
        return (values_of(result, f"{name}s")[own(name)] - centre) @ axes.T

    numbers, points = own("fixed_point"), placed("fixed_point")
    modes = np.array(result.value("fixed_point_unstable_modes") or [], int)[numbers]
    width = np.nan_to_num(np.ptp(np.vstack([paths, points]), axis=0)).max() or 1.0
    arms = [
        (index, points[index] + _ARM * width * np.outer([-1, 1], axes @ way))
        for index, number in enumerate(numbers)
        for way in _unstable_directions(result, number, min(modes[index], _MOST_ARMS))
    ]
    return Scene(
        numbers,
        points,
        modes,
        np.array([ends for _, ends in arms]).reshape(-1, 2, len(axes)),
        np.array([index for index, _ in arms], int),
        placed("slow_point"),
        placed("line_attractor", 1),
        placed("cycle", 1),
    )


def _unstable_directions(result: Result, point: int, count: int) -> list[Floats]:
    """Of length 1. A pair of complex modes turns in the plane of one vector's two parts."""
    turning = result.arrays["jacobian_eigenvalues_imag"].values[point]
    real, imag = (
        result.arrays[f"jacobian_eigenvectors_{p}"].values[point] for p in ("real", "imag")
    )
    ways = [(imag if turning[mode] < 0 else real)[mode] for mode in range(count)]
    return [way / (np.linalg.norm(way) or 1.0) for way in ways]


def point_label(modes: int) -> str:
    if modes >= len(POINT_COLOURS) - 1:
        return f"{len(POINT_COLOURS) - 1} or more unstable modes"
    return ("no unstable mode", "1 unstable mode", f"{modes} unstable modes")[min(modes, 2)]


def colouring(result: Result, variable: str | None) -> tuple[str, Floats, list[str]]:
    """What colours the trajectories: its name, its value at each state, and any classes.

    That is the first variable unless another is named, and without variables, the time.
    """
    names = result.value("variables") or []
    if variable is None and not names:
        trials = result.arrays["trajectory_trial"].values
        starts = np.flatnonzero(np.diff(trials, prepend=-1))
        since = np.arange(len(trials)) - np.repeat(starts, np.diff(starts, append=len(trials)))
        every = result.inputs["steps_between_states"]
        return "steps along the run", np.asarray(since * every, np.float64), []
    if variable is not None and variable not in names:
        raise InputError(f"This result has no variable {variable!r}. It has {names or 'none'}.")
    name = names[0] if variable is None else variable
    values = values_of(result, "trajectory_variables")[names.index(name)]
    return name, values, (result.inputs.get("classes") or {}).get(name, [])
