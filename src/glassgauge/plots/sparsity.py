"""Figures of two experiments over sparsity: the sparse approximation, and lags against inputs."""

import numpy as np
from matplotlib.axes import Axes

from glassgauge.core import Result
from glassgauge.core.checks import one_of
from glassgauge.plots import style
from glassgauge.plots.style import axes_for, legend, values_of

# Powers of ten in a ratio of losses at which the colours stop deepening.
_DEEPEST = 2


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
    errors, reach = values_of(result, "relative_error"), style.bars_of(result, "relative_error")
    assert reach is not None
    for index, colour in enumerate(style.shades(len(radii))):
        label, bars = f"ρ = {radii[index]:g}", reach[:, index]
        ax.errorbar(densities, errors[:, index], bars, marker="o", ms=3, color=colour, label=label)
    ax.set(xscale="log", yscale="log", xlabel="density p = 1 − sparsity")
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
    shares, bars = values_of(result, "relative_loss"), style.bars_of(result, "relative_loss")
    assert bars is not None
    sparsities, total = result.value("sparsities"), result.inputs["features"]
    for row, activation in enumerate(result.value("activations")):
        for split, inputs in enumerate(result.value("split_inputs")):
            name = {1: "temporal", total: "spatial"}.get(inputs, "mixed")
            ax.errorbar(
                np.arange(len(sparsities)),
                shares[row, :, split],
                bars[row, :, split],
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


def plot_temporal_spatial_map(
    result: Result, ax: Axes | None = None, *, against: str = "tied"
) -> Axes:
    """The temporal code's loss over a spatial one's, at each size, bias and sparsity.

    A cell is blue where lags are cheaper, red where inputs are, and blank where neither clearly is.

    Args:
        result: A result of `temporal_spatial_map`.
        against: The spatial code, "tied" or "untied".

    Returns:
        The Axes that it drew on.

    Example:
        >>> from glassgauge import plots
        >>> from glassgauge.workflows import superposition
        >>> result = superposition.temporal_spatial_map(
        ...     sizes=[(1, 2)], biases=[True], sparsities=[0], activation="linear",
        ...     models=16, steps=500,
        ... )
        >>> ax = plots.plot_temporal_spatial_map(result, against="untied")
    """
    winners = np.array(
        result.value(f"cheaper_than_{one_of('against', against, ('tied', 'untied'))}")
    )
    shares, rows = values_of(result, "relative_loss"), len(winners)
    with np.errstate(all="ignore"):
        ratios = (shares[..., 0] / shares[..., result.value("codes").index(against)]).reshape(
            rows, -1
        )
        depths = np.where(winners.reshape(rows, -1) == "neither", 0, np.log10(ratios))
    ax = axes_for(ax, (6.4, 2.0 + 0.4 * rows))
    image = ax.imshow(depths, cmap="RdBu_r", vmin=-_DEEPEST, vmax=_DEEPEST, aspect="auto")
    bar = ax.figure.colorbar(image, ax=ax, label="ratio of losses", extend="both")
    powers = range(-_DEEPEST, _DEEPEST + 1)
    bar.set_ticks([*powers], labels=[f"{10.0**power:g}" for power in powers])
    for (row, column), ratio in np.ndenumerate(ratios):
        colour = "white" if abs(depths[row, column]) > 0.6 * _DEEPEST else style.INK
        text = f"{ratio:.0f}" if 10 <= ratio < 1e5 else f"{ratio:.2g}"
        ax.text(column, row, text, ha="center", va="center", color=colour, size=8)
    sparsities, biases = result.value("sparsities"), result.value("biases")
    sizes = zip(result.value("features"), result.value("units"), strict=True)
    ax.set_yticks(range(rows), [f"{features} in {units}" for features, units in sizes])
    ax.set_xticks(
        range(ratios.shape[1]), [f"{sparsity:g}" for sparsity in sparsities] * len(biases)
    )
    for block, bias in enumerate(biases):
        place, label = (block + 0.5) / len(biases), "with a bias" if bias else "no bias"
        ax.text(place, 1.02, label, ha="center", va="bottom", transform=ax.transAxes, size=9)
        if block:
            ax.axvline(block * len(sparsities) - 0.5, color=style.INK, lw=1)
    ax.set(xlabel="sparsity", ylabel="features in units")
    return ax
