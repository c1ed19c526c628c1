"""Figures over a sweep's grid."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from glassgauge.core import InputError, Result
from glassgauge.core.errors import listing, suggestion
from glassgauge.core.typing import Floats
from glassgauge.plots import style
from glassgauge.plots.features import draw_features
from glassgauge.plots.style import axes_for, legend, values_of
from glassgauge.words.drawn import varying_keys
from glassgauge.words.training import OF_SWEEPS

#: The index of a value for each key that is held still. Any other is at its first value.
Places = Mapping[str, int]
_MOST_TICKS = 8
_MOST_NUMBERED_CELLS = 48
_LONGEST_LABEL = 18


def plot_sweep_curves(
    result: Result, ax: Axes | None = None, *, measure: str = "loss", at: Places | None = None
) -> Axes:
    """A measure along the longest key that `at` leaves free, with a line for each of the next.

    Args:
        result: A result of `sweep`. Seeds in its grid are averaged over, if another key varies.

    Returns:
        The Axes that it drew on.

    Example:
        >>> from glassgauge import load_result, plots
        >>> result = load_result("runs/sweep")  # From a sweep over delay and sparsity.
        >>> ax = plots.plot_sweep_curves(result, measure="top_spectral_radius", at={"delay": 1})
    """
    ax, keys = axes_for(ax), _free_keys(result, at)
    values, errors = _over(result, measure, keys, at)
    across = result.inputs["grid"][keys[0]]
    ordered = _are_numbers(across) and keys[0] != "seed"
    x = np.array(across if ordered else range(len(across)), dtype=np.float64)
    lines = result.inputs["grid"][keys[1]] if len(keys) > 1 else [None]
    colours = style.SERIES if len(lines) <= len(style.SERIES) else style.shades(len(lines))
    order, rows = np.argsort(x), (len(x), len(lines))
    for line, value in enumerate(lines):
        ax.errorbar(
            x[order],
            values.reshape(rows)[order, line],
            2 * errors.reshape(rows)[order, line],
            color=colours[line],
            marker="o",
            markersize=4 if len(x) <= 50 else 1.5,
            linestyle="-" if ordered else "",
            elinewidth=1,
            label=f"{keys[-1]} = {_text(value)}",
        )
    if not ordered:
        ax.set_xticks(*_ticks(across))
    elif x.min() > 0 and x.max() >= 100 * x.min():
        ax.set_xscale("log")
    elif all(isinstance(value, int) for value in across):
        style.whole_ticks(ax)
    ax.set(xlabel=keys[0], ylabel=_label(result, measure))
    if len(keys) > 1:
        legend(ax, columns=2 if len(keys[1]) > 8 else 3)
    return ax


def plot_sweep_map(
    result: Result, ax: Axes | None = None, *, measure: str = "loss", at: Places | None = None
) -> Axes:
    """A measure as a heat map over the two longest keys that `at` leaves free.

    Args:
        result: A result of `sweep`. Seeds in its grid are averaged over.

    Returns:
        The Axes that it drew on.

    Example:
        >>> from glassgauge import load_result, plots
        >>> result = load_result("runs/sweep")  # From a sweep over delay and sparsity.
        >>> ax = plots.plot_sweep_map(result)
    """
    ax, keys = axes_for(ax), _free_keys(result, at)
    if len(keys) < 2:
        raise InputError("A heat map needs two keys that vary. Use plot_sweep_curves.")
    values = _over(result, measure, keys, at)[0].T
    ax.set_facecolor(style.FAINT)
    image = ax.imshow(values, origin="lower", aspect="auto", interpolation="nearest")
    ax.figure.colorbar(image, ax=ax, label=_label(result, measure)).ax.tick_params(labelsize=9)
    if values.size <= _MOST_NUMBERED_CELLS and values.shape[1] <= 8:
        low, high = image.get_clim()
        for row, column in np.argwhere(np.isfinite(values)):
            value = values[row, column]
            colour = style.INK if value > low + 0.6 * (high - low) else "white"
            ax.text(column, row, f"{value:.3g}", ha="center", va="center", color=colour, size=8)
    ax.set_xticks(*_ticks(result.inputs["grid"][keys[0]]))
    ax.set_yticks(*_ticks(result.inputs["grid"][keys[1]]))
    ax.set(xlabel=keys[0], ylabel=keys[1])
    return ax


def plot_sweep_features(
    result: Result, ax: Axes | None = None, *, at: Places | None = None
) -> Axes:
    """The best run's features in each cell of a `delay` sweep, with the read-out pointing up.

    Args:
        result: A result of `sweep`, whose `run` is `delay`.

    Returns:
        The Axes that it drew on.

    Example:
        >>> from glassgauge import load_result, plots
        >>> result = load_result("runs/sweep")  # From a sweep over delay and sparsity.
        >>> ax = plots.plot_sweep_features(result)
    """
    grid, keys = result.inputs["grid"], _free_keys(result, at)
    planes = values_of(result, "feature_plane")
    columns, rows = len(grid[keys[0]]), len(grid[keys[1]]) if len(keys) > 1 else 1
    frame, panels = style.panel_grid(ax, rows, columns)
    for row, column in np.ndindex(rows, columns):
        places = dict(at or {}) | dict(zip(keys, (column, row), strict=False))
        cell = {key: grid[key][places.get(key, 0)] for key in grid}
        settings = result.inputs["defaults"] | result.inputs["fixed"] | cell
        points = planes[tuple(places.get(key, 0) for key in grid)]
        points = points[np.isfinite(points[:, 0, 0])][:, np.isfinite(points[0, :, 0])]
        panel, relu = panels.item(row, column), settings["readout"] == "relu"
        if points.size:
            draw_features(panel, points, settings["delay"], shade_below=relu, small=True)
        title = "\n".join(f"{key} = {_text(cell[key])}" for key in reversed(keys))
        panel.set_title(title, fontsize=9, pad=2)
    return frame


def _label(result: Result, measure: str) -> str:
    return style.measure_label(measure, OF_SWEEPS.get(result.inputs["run"]))


def _free_keys(result: Result, at: Places | None) -> list[str]:
    keys = [key for key in varying_keys(result) if key not in (at or {})][:2]
    if not keys:
        raise InputError("`at` holds every key still. Leave one out to plot along it.")
    return keys


def _over(
    result: Result, measure: str, keys: Sequence[str], at: Places | None
) -> tuple[Floats, Floats]:
    """Values and standard errors, with an axis for each of `keys`."""
    grid = result.inputs["grid"]
    numbers = [
        name
        for name, array in result.arrays.items()
        if array.dims == tuple(grid) and array.values.dtype.kind == "f"
    ]
    if measure not in numbers:
        remedy = suggestion(measure, numbers) or f" It has {listing(numbers)}."
        raise InputError(f"This sweep has no number called {measure!r} for each cell.{remedy}")
    values = values_of(result, measure)
    errors = np.full_like(values, np.nan)
    if result.arrays[measure].kind == "estimate" and f"{measure}_error" in result.arrays:
        errors = values_of(result, f"{measure}_error")
    if len(grid.get("seed", ())) > 1 and "seed" not in (*keys, *(at or {})):
        seeds: dict[str, Any] = {"axis": list(grid).index("seed"), "keepdims": True}
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # All may be gaps.
            errors = np.nanstd(values, ddof=1, **seeds) / np.isfinite(values).sum(**seeds) ** 0.5
            values = np.nanmean(values, **seeds)
    index = tuple(slice(None) if key in keys else (at or {}).get(key, 0) for key in grid)
    order = [[key for key in grid if key in keys].index(key) for key in keys]
    return values[index].transpose(order), errors[index].transpose(order)


def _are_numbers(values: Sequence[Any]) -> bool:
    return all(type(value) in (int, float) for value in values)


def _ticks(values: Sequence[Any]) -> tuple[range, list[str]]:
    places = range(0, len(values), -(-len(values) // _MOST_TICKS))
    return places, [_text(values[place]) for place in places]


def _text(value: Any) -> str:
    """A setting as a label."""
    text = f"{value:g}" if isinstance(value, float) else str(value)
    text = text if len(text) <= _LONGEST_LABEL else "…" + text[1 - _LONGEST_LABEL :]
    return style.literal(text)
