"""Figures of a task's variables. A `variable` is a name, or a number from 0."""

import numpy as np
from matplotlib.axes import Axes

from glassgauge.core import InputError, Result
from glassgauge.core.errors import listing
from glassgauge.core.typing import Floats
from glassgauge.plots import style
from glassgauge.plots.overlay import overlaid
from glassgauge.plots.sites import size_for, with_sites
from glassgauge.plots.style import axes_for, bars_of, legend, literal, values_of, whole_ticks
from glassgauge.words.drawn import MOST_LINES

_CONTROLS = {
    "decoding_at_noise": ("with noise", style.SKY, "-"),
    "decoding_from_input": ("the present input", style.ORANGE, "--"),
    "decoding_untrained": ("untrained twin", style.PURPLE, "-."),
    "decoding_shuffled": ("shuffled trials", style.GREY, ":"),
}
_LOWEST, _LONGEST_NAME, _MOST_MARKED = -0.25, 24, 12


@overlaid
def plot_decoding(
    result: Result, ax: Axes | None = None, *, variable: str | int | None = None
) -> Axes:
    """How well task variables can be read from the state at each step.

    One variable is shown with its controls, and several sites are shown as a map.

    Args:
        result: A result of `explain_memory` with `variables`.
        variable: The task variable to show, by its name or by its number from 0. By default all are
            shown, or for several sites the first.

    Returns:
        The Axes that it drew on.

    Example:
        >>> import numpy as np
        >>> from glassgauge import explain_memory, plots
        >>> pulses = np.zeros((40, 4, 1))
        >>> pulses[:, 0, 0] = cue = np.random.default_rng(0).normal(size=40)
        >>> holder = {"W_h": [[0.9]], "W_x": [1.0], "W_y": [1.0]}
        >>> result = explain_memory(holder, data=pulses, variables={"cue": cue}, influence=False)
        >>> ax = plots.plot_decoding(result)
    """
    if "site_decoding" in result.arrays:
        return _by_site(result, ax, _index(result, variable or 0))
    if variable is None and len(_names(result)) > 1:
        return _each_variable(result, ax, "decoding", "held-out score")
    ax, index = axes_for(ax), _index(result, variable or 0)
    _line(ax, result, "decoding", index, "the state", style.BLUE)
    for name, (label, colour, dashes) in _CONTROLS.items():
        if name in result.measures:
            values = values_of(result, name)[index]
            mark = "." if len(values) <= _MOST_MARKED else ""
            ax.plot(_times(result), values, dashes + mark, color=colour, label=label, lw=1.3)
    edges, held = _edges(result), np.repeat(values_of(result, "held_steps")[index], 2)
    ax.fill_between(np.repeat(edges, 2)[1:-1], -1, 3 * held - 1, color=style.SHADE, lw=0, zorder=0)
    ax.set(ylabel=_score(result, index), ylim=(_LOWEST / 2, 1.04))
    return _finished(result, ax)


def plot_cross_decoding(result: Result, ax: Axes | None = None, *, variable: str | int = 0) -> Axes:
    """How well the read-out that was fitted at one step does at each other.

    Args:
        result: A result of `explain_memory` with `variables`.

    Returns:
        The Axes that it drew on.

    Example:
        >>> import numpy as np
        >>> from glassgauge import explain_memory, plots
        >>> pulses = np.zeros((40, 4, 1))
        >>> pulses[:, 0, 0] = cue = np.random.default_rng(0).normal(size=40)
        >>> holder = {"W_h": [[0.9]], "W_x": [1.0], "W_y": [1.0]}
        >>> result = explain_memory(holder, data=pulses, variables={"cue": cue}, influence=False)
        >>> ax = plots.plot_cross_decoding(result)
    """
    scores, index = values_of(result, "cross_decoding"), _index(result, variable)
    ax = _square(result, axes_for(ax), scores[index], "Blues", 0, _score(result, index))
    ax.set(xlabel=f"scored at this {_clock(result)}", ylabel=f"fitted at this {_clock(result)}")
    return ax


def plot_variable_directions(
    result: Result, ax: Axes | None = None, *, variable: str | int = 0
) -> Axes:
    """The cosine between the variable's directions at each two steps.

    Args:
        result: A result of `explain_memory` with `variables`.

    Returns:
        The Axes that it drew on.

    Example:
        >>> import numpy as np
        >>> from glassgauge import explain_memory, plots
        >>> pulses = np.zeros((40, 4, 1))
        >>> pulses[:, 0, 0] = cue = np.random.default_rng(0).normal(size=40)
        >>> holder = {"W_h": [[0.9]], "W_x": [1.0], "W_y": [1.0]}
        >>> result = explain_memory(holder, data=pulses, variables={"cue": cue}, influence=False)
        >>> ax = plots.plot_variable_directions(result)
    """
    cosines = values_of(result, "direction_cosines")[_index(result, variable)]
    return _square(result, axes_for(ax), cosines, "RdBu", -1, "cosine")


@overlaid
def plot_variable_interference(result: Result, ax: Axes | None = None) -> Axes:
    """The share of the variance along each variable's direction that the others put there.

    Args:
        result: A result of `explain_memory` with several `variables`.

    Returns:
        The Axes that it drew on.

    Example:
        >>> import numpy as np
        >>> from glassgauge import explain_memory, plots
        >>> rng = np.random.default_rng(0)
        >>> colour, shape = rng.normal(size=(2, 40, 1, 1))
        >>> states = colour * [1, 0] + shape * [1, 1] + 0.1 * rng.normal(size=(40, 4, 2))
        >>> variables = {"colour": colour.ravel(), "shape": shape.ravel()}
        >>> result = explain_memory(activations=states, variables=variables)
        >>> ax = plots.plot_variable_interference(result)
    """
    return _each_variable(result, ax, "variable_interference", "interference")


@overlaid
def plot_nudges(result: Result, ax: Axes | None = None) -> Axes:
    """How far the outputs move when the state is moved along each variable's direction.

    Args:
        result: A result of `explain_memory` with `variables`, for a network that has outputs and
            whose step is within reach.

    Returns:
        The Axes that it drew on.

    Example:
        >>> import numpy as np
        >>> from glassgauge import explain_memory, plots
        >>> pulses = np.zeros((40, 4, 1))
        >>> pulses[:, 0, 0] = cue = np.random.default_rng(0).normal(size=40)
        >>> holder = {"W_h": [[0.9]], "W_x": [1.0], "W_y": [1.0]}
        >>> result = explain_memory(holder, data=pulses, variables={"cue": cue}, influence=False)
        >>> ax = plots.plot_nudges(result)
    """
    return _each_variable(result, ax, "nudge_effect", "effect on the outputs")


def _names(result: Result) -> list[str]:
    if not (names := result.value("variables")):
        raise InputError(
            f"This figure needs variables, which this result of {result.command} lacks."
        )
    return list(names)


def _label(name: str) -> str:
    return literal(name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 1]}…")


def _index(result: Result, variable: str | int) -> int:
    names = _names(result)
    if isinstance(variable, str) and variable in names:
        return names.index(variable)
    if isinstance(variable, str) or not 0 <= variable < len(names):
        raise InputError(f"There is no variable {variable!r}. There are {listing(names)}.")
    return variable


def _score(result: Result, index: int) -> str:
    is_class = _names(result)[index] in result.inputs["variable_classes"]
    return "held-out accuracy (0 is chance)" if is_class else "held-out R²"


def _clock(result: Result) -> str:
    return "time" if result.inputs.get("dt") else "step"


def _times(result: Result) -> Floats:
    return np.asarray(np.array(result.inputs["decoding_steps"]) * (result.inputs.get("dt") or 1.0))


def _edges(result: Result) -> Floats:
    times = _times(result)
    half = (times[1] - times[0] if len(times) > 1 else result.inputs.get("dt") or 1) / 2
    return np.append(times - half, times[-1] + half)


def _finished(result: Result, ax: Axes) -> Axes:
    ax.axhline(0, color=style.FAINT, zorder=1)
    legend(ax)
    return _with_time(result, ax)


def _with_time(result: Result, ax: Axes) -> Axes:
    ax.set(xlabel=_clock(result), xlim=_edges(result)[[0, -1]])
    if not result.inputs.get("dt"):
        whole_ticks(ax)
    return ax


def _line(ax: Axes, result: Result, name: str, index: int, label: str, colour: str) -> None:
    """With two errors. A gap stays a gap, and values with no neighbours are dots."""
    times, values, reach = _times(result), values_of(result, name)[index], bars_of(result, name)
    bars = np.zeros(len(values)) if reach is None else np.nan_to_num(reach[index])
    known = np.isfinite(values)
    alone = known & ~(np.r_[False, known[:-1]] | np.r_[known[1:], False])
    dots = known if known.sum() <= _MOST_MARKED else alone
    ax.plot(times, values, color=colour, label=label, lw=2, zorder=3)
    ax.fill_between(times, values - bars, values + bars, color=colour, alpha=0.18, lw=0)
    ax.errorbar(times[dots], values[dots], bars[dots], fmt="o", color=colour, markersize=4)


def _each_variable(result: Result, ax: Axes | None, name: str, label: str) -> Axes:
    names, values = _names(result), values_of(result, name)
    top = max(float(np.nanmax(values, initial=0)), 1)
    if len(names) > MOST_LINES:
        ax = axes_for(ax, (5.4, 1.6 + 0.2 * len(names)))
        _rows(result, ax, values, label, top).set_yticks(range(len(names)), map(_label, names))
        return ax
    ax = axes_for(ax)
    for index, own in enumerate(names):
        _line(ax, result, name, index, _label(own), style.SERIES[index])
    low = max(float(np.nanmin(values, initial=0)), _LOWEST)
    ax.set(ylabel=label, ylim=(low - 0.04 * top, 1.06 * top))
    return _finished(result, ax)


def _by_site(result: Result, ax: Axes | None, index: int) -> Axes:
    scores = values_of(result, "site_decoding")[:, index]
    ax = _rows(result, axes_for(ax, size_for(len(scores))), scores, _score(result, index), 1)
    return with_sites(result, ax)


def _rows(result: Result, ax: Axes, values: Floats, label: str, top: float) -> Axes:
    box = (*_edges(result)[[0, -1]], -0.5, len(values) - 0.5)
    return _with_time(result, _image(ax, values, box, "Blues", (0, top), label))


def _square(result: Result, ax: Axes, values: Floats, colours: str, low: int, label: str) -> Axes:
    _image(ax, values, tuple(_edges(result)[[0, -1, 0, -1]]), colours, (low, 1), label)
    ax.set(ylabel=_clock(result), box_aspect=1)
    ax.locator_params(axis="y", integer=not result.inputs.get("dt"))
    return _with_time(result, ax)


def _image(
    ax: Axes,
    values: Floats,
    box: tuple[float, ...],
    colours: str,
    ends: tuple[float, float],
    label: str,
) -> Axes:
    left, right, bottom, top = box
    image = ax.imshow(
        values,
        extent=(left, right, bottom, top),
        origin="lower",
        aspect="auto",
        interpolation="nearest",
        cmap=colours,
        vmin=ends[0],
        vmax=ends[1],
    )
    ax.set_facecolor(style.FAINT)
    below = "min" if (values < ends[0]).any() else "neither"
    ax.figure.colorbar(image, ax=ax, label=label, extend=below)
    return ax
