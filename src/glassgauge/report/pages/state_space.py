"""What the script of the turning picture of a state space is given."""

from typing import Any

import numpy as np
from matplotlib.colors import to_hex

from glassgauge.core import Result
from glassgauge.core.typing import Floats
from glassgauge.plots import dynamics as figures
from glassgauge.plots import style
from glassgauge.plots.scene import POINT_COLOURS, colouring, point_label, scene_of
from glassgauge.report.pages import dynamics_text as words
from glassgauge.report.text import value_text

_SHADES = 32


def widget_data(result: Result, most_colourings: int) -> dict[str, Any]:
    paths, axes, centre = (
        np.nan_to_num(style.values_of(result, name))
        for name in ("trajectories", "principal_axes", "state_centre")
    )
    holds = result.value("held_input")
    scenes = [scene_of(result, hold, axes, centre, paths) for hold in range(len(holds))]
    marks = [m for s in scenes for m in (s.points, s.slow_points, *s.line_attractors, *s.cycles)]
    everything = np.nan_to_num(np.vstack([paths, *marks]))
    middle = (everything.min(axis=0) + everything.max(axis=0)) / 2
    reach = np.linalg.norm(everything - middle, axis=1).max() or 1.0

    def placed(positions: Floats) -> Floats:
        return np.asarray(np.nan_to_num((positions - middle) / reach).round(4))

    def described(point: int) -> str:
        time = words.time_text(result, "fixed_point_time_constant", point)
        return f"Point {point}, {words.point_kind(result, point)}, time constant {time}"

    variables = (result.value("variables") or [None])[:most_colourings]
    return {
        "paths": placed(paths),
        "trials": result.arrays["trajectory_trial"].values,
        "shares": result.value("component_share"),
        "colourings": [_colours(*colouring(result, name)) for name in variables],
        "kinds": [(point_label(n), colour) for n, colour in enumerate(POINT_COLOURS)],
        "holds": [
            {
                "label": label,
                "points": placed(scene.points),
                "kinds": scene.unstable_modes.clip(max=len(POINT_COLOURS) - 1),
                "names": [described(point) for point in scene.numbers],
                "arms": placed(scene.arms),
                "armPoints": scene.arm_points,
                "slow": placed(scene.slow_points),
                "lines": placed(scene.line_attractors),
                "cycles": placed(scene.cycles),
            }
            for label, scene in zip(holds, scenes, strict=True)
        ],
    }


def _colours(name: str, values: Floats, classes: list[str]) -> dict[str, Any]:
    """Each state's index into a palette, whose last colour is for a missing value."""
    if classes:
        palette, levels, key = figures.class_colours(len(classes)), values, list(enumerate(classes))
    else:
        low, high = figures.value_range(values)
        palette, levels = style.shades(_SHADES), (values - low) / (high - low) * (_SHADES - 1)
        key = [(0, value_text(low, 3)), (_SHADES - 1, value_text(high, 3))]
    return {
        "name": name,
        "palette": [*(to_hex(tuple(colour)) for colour in palette), style.GREY],
        "levels": np.nan_to_num(levels, nan=len(palette)).round().astype(int),
        "key": key,
    }
