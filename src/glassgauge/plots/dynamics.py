"""Figures of a network's state space, and of how far its linearisation can be trusted."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap

from glassgauge.core import InputError, Result
from glassgauge.core.typing import Floats
from glassgauge.plots import style
from glassgauge.plots.scene import POINT_COLOURS, Scene, colouring, point_label, scene_of
from glassgauge.plots.style import axes_for, legend, literal, values_of, whole_ticks

_SIZE = (5.4, 4.8)
_MOST_NAMED_CLASSES = 10


def plot_state_space(
    result: Result,
    ax: Axes | None = None,
    *,
    hold: int = 0,
    variable: str | None = None,
    components: tuple[int, int] = (0, 1),
) -> Axes:
    """Trajectories, and all that was found under one held input, in two principal components.

    Args:
        result: A result of `explain_dynamics`.
        variable: The name of the task variable that colours the trajectories. By default it is the
            first, or without variables, the time.
        components: The principal components that go across and up, which are two of 0, 1 and 2.

    Returns:
        The Axes that it drew on.

    Example:
        >>> from glassgauge import explain_dynamics, plots
        >>> latches = {"W_h": [[2, 0], [0, 0.5]], "W_x": [[1, 0], [0, 1]]}
        >>> result = explain_dynamics(latches, activation="tanh")
        >>> ax = plots.plot_state_space(result)
    """
    if len(components) != 2 or not set(components) <= {0, 1, 2}:
        raise InputError(f"components must be two of 0, 1 and 2, not {components!r}.")
    chosen = list(components)
    paths, axes = values_of(result, "trajectories")[:, chosen], values_of(result, "principal_axes")
    scene = scene_of(result, hold, axes[chosen], values_of(result, "state_centre"), paths)
    ax, shares = axes_for(ax, _SIZE), values_of(result, "component_share")
    _draw_paths(ax, result, paths, variable)
    _draw_scene(ax, scene)
    ax.set_aspect("equal", adjustable="datalim")
    across, up = (f"component {n + 1} ({shares[n]:.0%} of the variance)" for n in chosen)
    ax.set(xlabel=across, ylabel=up)
    return ax


def plot_flow_field(
    result: Result, ax: Axes | None = None, *, hold: int = 0, variable: str | None = None
) -> Axes:
    """The flow of a network of two units or of rank two, under one held input.

    Args:
        result: A result of `explain_dynamics`, for such a network.
        variable: The name of the task variable that colours the trajectories. By default it is the
            first, or without variables, the time.

    Returns:
        The Axes that it drew on.

    Example:
        >>> from glassgauge import explain_dynamics, plots
        >>> latches = {"W_h": [[2, 0], [0, 0.5]], "W_x": [[1, 0], [0, 1]]}
        >>> result = explain_dynamics(latches, activation="tanh")
        >>> ax = plots.plot_flow_field(result)
    """
    grid, axes = values_of(result, "flow_grid"), values_of(result, "flow_axes")
    paths = values_of(result, "flow_trajectories")
    scene = scene_of(result, hold, axes, np.zeros(axes.shape[1]), paths)
    ax, flow = axes_for(ax, _SIZE), np.nan_to_num(values_of(result, "flow")[hold])
    low, high = grid[0, 0], grid[-1, -1]
    across, up = np.linspace(low, high, len(grid)).T
    if flow.any():
        speeds = np.hypot(*flow.T).T
        widths = 0.3 + 1.2 * np.sqrt(speeds / speeds.max())
        u, v = flow.transpose(2, 0, 1)
        ax.streamplot(across, up, u, v, density=0.8, linewidth=widths, color=style.GREY)
    _draw_paths(ax, result, paths, variable)
    _draw_scene(ax, scene)
    name = "unit {}" if axes.shape[1] == 2 else "axis {} of the recurrent weights"
    ax.set(xlabel=name.format(0), ylabel=name.format(1), xlim=across[[0, -1]], ylim=up[[0, -1]])
    return ax


def _draw_paths(ax: Axes, result: Result, paths: Floats, variable: str | None) -> None:
    name, values, classes = colouring(result, variable)
    goes_on = np.diff(result.arrays["trajectory_trial"].values) == 0
    pieces = np.stack([paths[:-1], paths[1:]], axis=1)[goes_on]
    colours = ListedColormap(class_colours(len(classes)) if classes else style.shades(256))
    limits = (-0.5, len(classes) - 0.5) if classes else value_range(values)
    shared = {"cmap": colours.with_extremes(bad=style.GREY), "clim": limits, "rasterized": True}
    lines = LineCollection(list(pieces), array=values[1:][goes_on], linewidths=0.6, alpha=0.25)
    lines.set(**shared)
    ax.add_collection(lines)
    dots = ax.scatter(paths[:, 0], paths[:, 1], c=values, s=4, linewidths=0, plotnonfinite=True)
    dots.set(**shared)
    bar = ax.figure.colorbar(dots, ax=ax, label=literal(name), shrink=0.7)
    if 0 < len(classes) <= _MOST_NAMED_CLASSES:
        bar.set_ticks(range(len(classes)), labels=[literal(each)[:16] for each in classes])


def class_colours(count: int) -> Floats:
    """A row of red, green, blue and alpha for each class."""
    if count <= _MOST_NAMED_CLASSES:
        return np.asarray(colormaps["tab10"](np.arange(count)))
    return style.shades(count, "turbo")


def value_range(values: Floats) -> tuple[float, float]:
    known = values[np.isfinite(values)]
    low, high = (float(known.min()), float(known.max())) if len(known) else (0.0, 0.0)
    return (low, high) if high > low else (low - 1, high + 1)


def _draw_scene(ax: Axes, scene: Scene) -> None:
    kinds = scene.unstable_modes.clip(max=len(POINT_COLOURS) - 1)
    arm_colours = [POINT_COLOURS[kind] for kind in kinds[scene.arm_points]]
    ax.add_collection(
        LineCollection(list(scene.arms), colors=arm_colours, linewidths=1.2, zorder=3)
    )
    curves = {
        "line attractor": (scene.line_attractors, style.ORANGE),
        "cycle": (scene.cycles, style.BLUE),
    }
    for name, (found, colour) in curves.items():
        for number, curve in enumerate(found):
            line = np.vstack([curve, curve[: name == "cycle"]])
            label = None if number else f"{name} ({len(found)})"
            ax.plot(*line.T, color=colour, linewidth=2.5, zorder=3, label=label)
    marks: dict[str, Any] = {"zorder": 4, "edgecolors": "white", "linewidths": 0.7}
    if len(scene.slow_points):
        label = f"slow point ({len(scene.slow_points)})"
        x, y = scene.slow_points.T
        ax.scatter(x, y, s=40, marker="D", color=style.SKY, label=label, **marks)
    for kind in np.unique(kinds):
        own = scene.points[kinds == kind]
        label, marker = f"{point_label(kind)} ({len(own)})", "X" if kind else "o"
        ax.scatter(
            own[:, 0],
            own[:, 1],
            s=60,
            marker=marker,
            color=POINT_COLOURS[kind],
            label=label,
            **marks,
        )
    legend(ax, columns=2)


def plot_linearised_memory(result: Result, ax: Axes | None = None) -> Axes:
    """The memory curve of each linearised network, beside the real one's on small inputs."""
    ax = axes_for(ax)
    linear, real = (values_of(result, f"{name}_capacity_per_lag") for name in ("linear", "real"))
    lines = ax.plot(linear.T, color=style.BLUE, linewidth=1, alpha=0.7)
    dots = ax.plot(real.T, color=style.ORANGE, linewidth=0.6, marker=".", linestyle=":")
    legend(ax, handles=[lines[0], dots[0]], labels=["linearised", "real, on small inputs"])
    ax.set(xlabel="lag (steps)", ylabel="capacity, summed over inputs")
    whole_ticks(ax)
    return ax


def plot_linearised_distance(result: Result, ax: Axes | None = None) -> Axes:
    """How far each linearised network is from the real one, as the inputs grow."""
    ax = axes_for(ax)
    distances = values_of(result, "linear_distance_by_size").clip(1e-16)
    ax.plot(values_of(result, "input_sizes"), distances.T, color=style.BLUE, marker=".", alpha=0.7)
    tested = result.inputs["tested_input_size"]
    ax.axvline(tested, color=style.GREY, linestyle=":", label="the size at which errors are given")
    ax.set(xscale="log", yscale="log" if np.isfinite(distances).any() else "linear")
    ax.set(xlabel="size of the inputs", ylabel="gap between the states ÷ size of the real one")
    legend(ax)
    return ax
