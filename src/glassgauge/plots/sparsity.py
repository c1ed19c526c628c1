"""Figures of two experiments over sparsity: the sparse approximation, and lags against inputs."""

import numpy as np
from matplotlib.axes import Axes

from glassgauge.core import Result
from glassgauge.plots import style
from glassgauge.plots.style import axes_for, legend, values_of


def plot_approximation_error(result: Result, ax: Axes | None = None) -> Axes:
    """The sparse approximation's mean relative error against density, for each spectral radius.

    Args:
        result: A result of `approximation_error`.

    Returns:
        The Axes that it drew on.

    Example:
        >>> from glassgauge import memory, plots
        >>> result = memory.approximation_error(
        ...     delay=1, length=4, radii=[0.5], sparsities=[0.5, 0.99], models=4
        ... )
        >>> ax = plots.plot_approximation_error(result)
    """
    ax = axes_for(ax)
    densities, radii = 1 - values_of(result, "sparsities"), result.value("radii")
    errors, spreads = values_of(result, "relative_error"), style.errors_of(result, "relative_error")
    assert spreads is not None
    for index, colour in enumerate(style.shades(len(radii))):
        label, bars = f"ρ = {radii[index]:g}", 2 * spreads[:, index]
        ax.errorbar(densities, errors[:, index], bars, marker="o", ms=3, color=colour, label=label)
    ax.set(xscale="log", yscale="log", xlabel="density $p$ = 1 − sparsity")
    ax.set_ylabel("mean relative error")
    ax.grid(color=style.FAINT)
    legend(ax)
    return ax


def plot_temporal_versus_spatial(result: Result, ax: Axes | None = None) -> Axes:
    """The cost of each split of the features into lags and inputs, against sparsity.

    Args:
        result: A result of `temporal_versus_spatial`.

    Returns:
        The Axes that it drew on.

    Example:
        >>> from glassgauge import plots
        >>> from glassgauge.workflows import superposition
        >>> result = superposition.temporal_versus_spatial(
        ...     features=2, sparsities=[0.5], activations=["linear"], length=4,
        ...     models=2, repeats=2, steps=20,
        ... )
        >>> ax = plots.plot_temporal_versus_spatial(result)
    """
    ax = axes_for(ax, (6.4, 4.4))
    shares, errors = values_of(result, "relative_loss"), style.errors_of(result, "relative_loss")
    assert errors is not None
    sparsities, total = result.value("sparsities"), result.inputs["features"]
    for row, activation in enumerate(result.value("activations")):
        for split, inputs in enumerate(result.value("split_inputs")):
            name = {1: "temporal", total: "spatial"}.get(inputs, "mixed")
            ax.errorbar(
                np.arange(len(sparsities)),
                shares[row, :, split],
                2 * errors[row, :, split],
                fmt="o--" if row else "o-",
                ms=3,
                capsize=2,
                color=style.SERIES[split % len(style.SERIES)],
                label=f"{name}: {inputs} in × {total // inputs} lags, {activation}",
            )
    ax.set_xticks(range(len(sparsities)), [f"{sparsity:g}" for sparsity in sparsities])
    ax.set(xlabel="sparsity", ylabel=style.RELATIVE_LOSS)
    ax.set_ylim(bottom=0)
    legend(ax, columns=2)
    return ax
