"""Figures of the feed-forward toy models."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm, ListedColormap
from matplotlib.patches import Patch

from glassgauge.core import Result
from glassgauge.plots import style
from glassgauge.plots.style import axes_for, legend, values_of

_PLATEAUS = {
    1: "own dimension",
    3 / 4: "tetrahedron",
    2 / 3: "triangle",
    1 / 2: "antipodal pair",
    2 / 5: "pentagon",
    3 / 8: "square antiprism",
    0: "dropped",
}
_PHASE_COLOURS = {
    "first only": "#C9DFF0",
    "second only": "#D3EDE3",
    "antipodal": "#F8D9A0",
    "aligned": "#EBD0E0",
}


def plot_overlaps(result: Result, ax: Axes | None = None) -> Axes:
    """The features' dot products: their strengths on the diagonal, and interference off it.

    Args:
        result: A result of `train_toy`, `describe_toy` or `interference`.

    Returns:
        The Axes that it drew on.

    Example:
        >>> from glassgauge import memory, plots
        >>> result = memory.interference([[1, 0], [0, 1], [0, -1]])
        >>> ax = plots.plot_overlaps(result)
    """
    ax, vectors = axes_for(ax), values_of(result, "vectors")
    image = ax.imshow(vectors @ vectors.T, cmap="RdBu_r", norm=CenteredNorm(), interpolation="none")
    ax.figure.colorbar(image, ax=ax, label="overlap (dot product of the two vectors)")
    ax.set(xlabel="feature", ylabel="feature")
    ax.locator_params(integer=True)
    return ax


def plot_dimensionality(result: Result, ax: Axes | None = None) -> Axes:
    """Each feature's share of a dimension, by feature, or by sparsity for a `toy_sweep`.

    Args:
        result: A result of `train_toy`, `describe_toy`, `toy_sweep` or `interference`.

    Returns:
        The Axes that it drew on.

    Example:
        >>> from glassgauge import memory, plots
        >>> result = memory.interference([[1, 0], [0, 1], [0, -1]])
        >>> ax = plots.plot_dimensionality(result)
    """
    ax, shares = axes_for(ax, (6.0, 4.0)), values_of(result, "feature_dimensionality")
    if "sparsities" in result.measures:
        across = np.repeat(1 / (1 - values_of(result, "sparsities")), shares.shape[1])
        # Spread sideways, or a plateau of fifty features would look like one.
        across *= np.exp(np.resize(np.linspace(-0.03, 0.03, shares.shape[1]), across.size))
        ax.scatter(across, shares.ravel(), 5, style.BLUE, alpha=0.5, lw=0, rasterized=True)
        ax.set(xscale="log", xlabel="1 ÷ (1 − sparsity)")
    else:
        ax.plot(shares, "o", color=style.BLUE, markersize=6 if len(shares) < 40 else 3)
        ax.set_xlabel("feature")
        style.whole_ticks(ax)
    for level, name in _PLATEAUS.items():
        ax.axhline(level, color=style.FAINT, linewidth=1, zorder=0)
        nudge = {2 / 5: 2, 3 / 8: -2}.get(level, 0)
        place = {"xycoords": ("axes fraction", "data"), "textcoords": "offset points"}
        ax.annotate(name, (1, level), (4, nudge), va="center", size=8, color="#566270", **place)  # type: ignore[arg-type]
    ax.set(ylabel="feature dimensionality", ylim=(-0.05, 1.05))
    return ax


def plot_neurons(result: Result, ax: Axes | None = None) -> Axes:
    """Each neuron's input weights, with neurons in the order of their strongest feature.

    Args:
        result: A result of `train_toy`, `describe_toy` or `interference`.

    Returns:
        The Axes that it drew on.

    Example:
        >>> from glassgauge import memory, plots
        >>> result = memory.interference([[1, 0], [0, 1], [0, -1]])
        >>> ax = plots.plot_neurons(result)
    """
    ax, weights = axes_for(ax), values_of(result, "vectors").T
    order = np.argsort(np.abs(weights).argmax(axis=1), kind="stable")
    image = ax.imshow(
        weights[order], cmap="RdBu_r", norm=CenteredNorm(), aspect="auto", interpolation="none"
    )
    ax.figure.colorbar(image, ax=ax, label="input weight")
    ax.set(xlabel="feature", ylabel="neuron, sorted")
    ax.locator_params(integer=True)
    return ax


def plot_two_feature_phases(result: Result, ax: Axes | None = None) -> Axes:
    """What training does with two features in one unit, under the two exact boundaries.

    Args:
        result: A result of `two_feature_phases`, or for the boundaries alone of
            `two_feature_boundary`.

    Returns:
        The Axes that it drew on.

    Example:
        >>> from glassgauge import memory, plots
        >>> result = memory.two_feature_boundary([0.5, 2])
        >>> ax = plots.plot_two_feature_phases(result)
    """
    ax, importances = axes_for(ax, (6.0, 4.6)), values_of(result, "importances")
    fixed, free = values_of(result, "boundary_fixed"), values_of(result, "boundary_free")
    ax.plot(importances, fixed, "--", color=style.INK, label="weights ±1: 4r/(2 + 5r)")
    ax.plot(importances, free, color=style.INK, label="free weights")
    handles = list(ax.get_legend_handles_labels()[0])
    if "phase" in result.measures:
        phases, names = result.value("phase"), list(_PHASE_COLOURS)
        codes = np.array([[names.index(phase) for phase in row] for row in phases])
        colours = ListedColormap(list(_PHASE_COLOURS.values()))
        densities = values_of(result, "densities")
        ax.pcolormesh(importances, densities, codes, cmap=colours, vmin=0, vmax=3, rasterized=True)
        handles += [Patch(color=_PHASE_COLOURS[names[c]], label=names[c]) for c in np.unique(codes)]
    ax.set(xscale="log", xlabel="importance r of the second feature", ylabel="density", ylim=(0, 1))
    legend(ax, handles=handles)
    return ax
