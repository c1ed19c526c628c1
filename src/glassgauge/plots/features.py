"""Figures of feature vectors and of what the read-out makes of them."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from glassgauge.core import InputError, Result
from glassgauge.core.typing import Array, Floats
from glassgauge.memory.features import readout_plane
from glassgauge.plots import style
from glassgauge.plots.overlay import overlaid
from glassgauge.plots.style import axes_for, bars_of, legend, values_of, whole_ticks
from glassgauge.words.drawn import MOST_INPUTS

_MOST_LAGS = 200
_ROLE_STYLES: dict[str, dict[str, Any]] = {
    "feature": {"marker": "o", "markersize": 4.5, "color": style.BLUE},
    "intermediate": {"marker": "o", "markersize": 5.5, "color": style.BLUE, "zorder": 3},
    "output": {"marker": "*", "markersize": 15, "color": style.RED, "zorder": 4},
    "historical": {"marker": "o", "markersize": 3.5, "color": style.GREY},
}


def plot_features(result: Result, ax: Axes | None = None) -> Axes:
    """The feature vector of each lag, with the read-out pointing up and the delay's starred.

    Args:
        result: A result of `explain_memory`, `train_delay` or `sparse_limit_features`.

    Returns:
        The Axes that it drew on.

    Example:
        >>> from glassgauge import memory, models, plots
        >>> spiral = models.Rnn(W_h=[[0, -0.5], [0.5, 0]], W_x=[1, 0], W_y=[0, 1])
        >>> result = memory.sparse_limit_features(spiral, delay=1)
        >>> ax = plots.plot_features(result)
    """
    ax = axes_for(ax)
    delay, has_readout = result.inputs.get("delay"), "impulse_response" in result.arrays
    points = values_of(result, "feature_plane")[: max(_MOST_LAGS, (delay or 0) + 1)]
    draw_features(ax, points, delay, shade_below=result.inputs.get("readout") == "relu")
    if has_readout:
        ax.annotate(
            "",
            xy=(0, 1),
            xycoords=("data", "axes fraction"),
            xytext=(0, 0),
            textcoords="data",
            arrowprops={"arrowstyle": "-|>", "color": style.INK, "linewidth": 1, "shrinkA": 0},
            zorder=1,
        )
    several = result.inputs.get("outputs", 1) > 1
    readout = "read-out 0" if several else "the read-out"
    ax.set_xlabel(f"across {readout}" if has_readout else "first principal direction")
    ax.set_ylabel(f"along {readout}" if has_readout else "second principal direction")
    legend(ax)
    return ax


def draw_features(
    ax: Axes, points: Floats, delay: int | None, *, shade_below: bool, small: bool = False
) -> None:
    """Draw features (lag, input, 2) as spokes, joined in order of lag."""
    points = points[:, :MOST_INPUTS]
    lags, inputs = np.arange(len(points)), points.shape[1]
    reach = float(np.nanmax(np.abs(points), initial=0)) or 1.0
    for index in range(inputs):
        x, y = points[:, index].T
        colour = style.SERIES[index]
        ax.plot(x, y, color=style.GREY if inputs == 1 else colour, linewidth=0.7, alpha=0.6)
        for role, chosen in _lags_by_role(lags, delay).items():
            look: dict[str, Any] = _ROLE_STYLES[role] | ({"color": colour} if inputs > 1 else {})
            look["markersize"] *= 0.7 if small else 1
            label = role if inputs == 1 else f"input {index}"
            named = delay is not None if inputs == 1 else role in ("output", "feature")
            ax.plot(x[chosen], y[chosen], linestyle="", label=label if named else None, **look)
            if role != "historical":
                for lag in chosen[:32]:
                    ax.plot([0, x[lag]], [0, y[lag]], color=look["color"], linewidth=0.8, alpha=0.4)
        if not small and inputs <= 2:
            _number_lags(ax, points[:, index], delay, reach)
    # Room for the labels, and around the origin. Margins alone are lost to the equal aspect.
    seen = np.vstack([np.nan_to_num(points).reshape(-1, 2), [0, 0]])
    ax.update_datalim([seen.min(axis=0) - 0.14 * reach, seen.max(axis=0) + 0.14 * reach])
    ax.axhline(0, color=style.FAINT, linewidth=1, zorder=0)
    ax.set_aspect("equal", adjustable="datalim")
    ax.margins(0.02)
    if shade_below:
        # Added as a bare artist, so that its size does not stretch the axes.
        shade = Rectangle(
            (-1e3 * reach, 0), 2e3 * reach, -1e3 * reach, color=style.SHADE, zorder=-1
        )
        ax.add_artist(shade)


def _lags_by_role(lags: Array, delay: int | None) -> dict[str, Array]:
    if delay is None:
        return {"feature": lags}
    roles = {"intermediate": lags < delay, "output": lags == delay, "historical": lags > delay}
    return {role: lags[chosen] for role, chosen in roles.items() if chosen.any()}


def _number_lags(ax: Axes, points: Floats, delay: int | None, reach: float) -> None:
    """Label the output feature and the first lags, leaving out labels that would collide."""
    taken = [np.zeros(2)]
    for lag in [*([] if delay is None else [delay]), *range(min(len(points), 13))]:
        point = points[lag]
        crowded = min(np.hypot(*(point - other)) for other in taken) < 0.07 * reach
        if not np.isfinite(point).all() or (crowded and (lag != delay or len(taken) > 1)):
            continue
        taken.append(point)
        outward = point / (np.hypot(*point) or 1.0) * (15 if lag == delay else 11)
        ax.annotate(
            style.subscripted("w", lag),
            tuple(point),
            xytext=tuple(outward),
            textcoords="offset points",
            ha="center",
            va="center",
            fontsize=9,
            color=style.RED if lag == delay else style.INK,
        )


@overlaid
def plot_impulse_response(result: Result, ax: Axes | None = None) -> Axes:
    """How strongly each lag reaches the first output, with the target of the delay task.

    Args:
        result: A result of `explain_memory`, `train_delay` or `sparse_limit_features`, for a
            network with a read-out.

    Returns:
        The Axes that it drew on.

    Example:
        >>> from glassgauge import memory, models, plots
        >>> spiral = models.Rnn(W_h=[[0, -0.5], [0.5, 0]], W_x=[1, 0], W_y=[0, 1])
        >>> result = memory.sparse_limit_features(spiral, length=8, delay=1)
        >>> ax = plots.plot_impulse_response(result)
    """
    ax = axes_for(ax)
    responses = values_of(result, "impulse_response")[:, 0, :MOST_INPUTS]
    lags, delay = np.arange(len(responses)), result.inputs.get("delay")
    if responses.shape[1] == 1 and len(lags) <= _MOST_LAGS:
        bars = bars_of(result, "impulse_response")
        for role, chosen in _lags_by_role(lags, delay).items():
            ax.bar(
                chosen,
                responses[chosen, 0],
                yerr=None if bars is None else bars.reshape(len(lags), -1)[chosen, 0],
                color=_ROLE_STYLES[role]["color"],
                label=None if delay is None else role,
            )
    else:
        for index, response in enumerate(responses.T):
            marker = "." if len(lags) <= _MOST_LAGS else ""
            ax.plot(
                lags, response, marker=marker, color=style.SERIES[index], label=f"input {index}"
            )
    if delay is not None:
        ax.plot(delay, 1, "_", markersize=14, markeredgewidth=2, color=style.INK, label="target")
    ax.axhline(0, color=style.GREY, linewidth=0.8)
    several = result.inputs.get("outputs", 1) > 1
    ax.set(xlabel=style.LAG, ylabel="impulse response" + " at output 0" * several)
    whole_ticks(ax)
    legend(ax, columns=4)
    return ax


def plot_privileged_basis(result: Result, ax: Axes | None = None) -> Axes:
    """A lone input's features on the axes of the two neurons, with the read-out dashed.

    Args:
        result: A result of `sparse_limit_features` or `train_delay`, for two units.

    Returns:
        The Axes that it drew on.

    Example:
        >>> from glassgauge import memory, models, plots
        >>> line = models.Rnn(W_h=[[0, 0], [-1, 0]], W_x=[1, 0], activation="relu-pre")
        >>> result = memory.sparse_limit_features(line)
        >>> ax = plots.plot_privileged_basis(result)
    """
    ax = axes_for(ax)
    features, readouts = values_of(result, "lone_input_features"), np.zeros((1, 2))
    if "readout_vectors" in result.arrays:
        readouts = values_of(result, "readout_vectors")
    _draw_on_neurons(ax, features, readouts[0], result.inputs.get("delay"), small=False)
    ax.set(xlabel="neuron 0", ylabel="neuron 1")
    legend(ax)
    return ax


def _draw_on_neurons(
    ax: Axes, features: Floats, readout: Floats, delay: int | None, *, small: bool
) -> None:
    if features.shape[1] != 2:
        raise InputError("This figure is for networks of two units. Use plot_features.")
    reach = float(np.nanmax(np.abs(features), initial=0)) or 1.0
    tip = 0.7 * reach * readout / (np.hypot(*readout) or 1.0)
    ax.plot([0, tip[0]], [0, tip[1]], "--", color=style.INK, linewidth=1)
    draw_features(ax, features.swapaxes(1, 2), delay, shade_below=False, small=small)
    ax.axvline(0, color=style.FAINT, linewidth=1, zorder=0)
    ax.add_artist(Rectangle((0, 0), 1e3 * reach, 1e3 * reach, color="#EAF6F1", zorder=-1))
    ax.add_artist(Rectangle((0, 0), -1e3 * reach, -1e3 * reach, color="#FBEFE8", zorder=-1))


def plot_solution_grid(result: Result, ax: Axes | None = None, *, on_neurons: bool = False) -> Axes:
    """The best run's features for each delay (rows) and sparsity (columns).

    Args:
        result: A result of `solution_grid`.
        on_neurons: Whether to use the neurons' own axes, in place of turning the read-out upwards.

    Returns:
        The Axes that it drew on.

    Example:
        >>> from glassgauge import plots
        >>> from glassgauge.workflows import superposition
        >>> result = superposition.solution_grid(delays=[2], sparsities=[0.9], models=1, steps=0)
        >>> ax = plots.plot_solution_grid(result)
    """
    delays, sparsities = result.value("delays"), result.value("sparsities")
    frame, panels = style.panel_grid(ax, len(delays), len(sparsities))
    for cell in np.ndindex(panels.shape):
        (row, column), panel = cell, panels.item(cell)
        if on_neurons:
            names = ("lone_input_features", "readout_vectors")
            features, readout = (values_of(result, name)[cell] for name in names)
            _draw_on_neurons(panel, features, readout, delays[row], small=True)
        else:
            points = values_of(result, "feature_plane")[cell]
            draw_features(panel, points, delays[row], shade_below=True, small=True)
        if result.inputs["activation"] == "linear":
            radius, turn = (
                values_of(result, n)[cell] for n in ("spectral_radius", "k_theta_degrees")
            )
            detail = f"ρ = {radius:.2f}, kθ = {turn:.0f}°"
        else:
            lag = result.value("forgetting_lag")[row][column]
            detail = "never quite forgotten" if lag is None else f"forgotten at lag {lag}"
        title = f"k = {delays[row]}, sparsity {sparsities[column]:g}\n{detail}"
        panel.set_title(title, fontsize=9, pad=2)
    return frame


def plot_vectors(result: Result, ax: Axes | None = None) -> Axes:
    """The features of `memory.interference` or of a toy model, as arrows.

    A shared read-out points up, and a dotted line drops each feature onto it. Features that are
    switched together share a colour. More than two units are shown in their leading plane.

    Args:
        result: A result of `interference`, `train_toy` or `describe_toy`.

    Returns:
        The Axes that it drew on.

    Example:
        >>> from glassgauge import memory, plots
        >>> result = memory.interference([[1, 0], [0, 1], [0, -1]])
        >>> ax = plots.plot_vectors(result)
    """
    ax, vectors = axes_for(ax), values_of(result, "vectors")
    shared = result.inputs.get("shared_readout", False)
    readout = values_of(result, "readout_vectors")[0] if shared else None
    points = readout_plane(vectors[:, :, None], readout)[0][:, 0]
    grouped = result.inputs.get("correlation", "none") != "none"
    for index, (x, y) in enumerate(points):
        colour = style.RED if index == result.inputs.get("target") else style.BLUE
        if grouped:
            colour = style.SERIES[index // result.inputs["group_size"] % len(style.SERIES)]
        arrow = {"arrowstyle": "-|>", "color": colour, "shrinkA": 0, "shrinkB": 0, "lw": 1.5}
        ax.annotate("", (x, y), (0, 0), arrowprops=arrow)
        if len(points) <= 12 and np.hypot(x, y) > 0.05 * np.abs(points).max():
            ax.text(1.1 * x, 1.1 * y, str(index), ha="center", va="center", color=colour)
        if shared:
            ax.plot([x, 0], [y, y], ":", color=colour, linewidth=1, marker="_", markevery=[1])
    reach = 1.25 * (np.abs(points).max() or 1.0)
    ax.set(xlim=(-reach, reach), ylim=(-reach, reach), aspect="equal")
    ax.locator_params(nbins=6)  # More would touch, since the square is narrow.
    ax.axhline(0, color=style.FAINT, linewidth=1, zorder=0)
    ax.axvline(0, color=style.INK if shared else style.FAINT, linewidth=1, zorder=0)
    ax.set_xlabel("across the read-out" if shared else "first principal direction")
    ax.set_ylabel("along the read-out" if shared else "second principal direction")
    return ax
