"""Figures of a trained population."""

import numpy as np
from matplotlib.axes import Axes

from glassgauge.core import Result
from glassgauge.plots import style
from glassgauge.plots.overlay import overlaid
from glassgauge.plots.style import axes_for, legend, values_of

_MOST_POINTS = 20_000


@overlaid
def plot_population_losses(result: Result, ax: Axes | None = None) -> Axes:
    """Every run's final loss, sorted. Each plateau is a solution that many runs found.

    Args:
        result: A result of `train_delay`.

    Returns:
        The Axes that it drew on.

    Example:
        >>> from glassgauge import load_result, plots
        >>> result = load_result("runs/delay")  # From train_delay(out="runs/delay").
        >>> ax = plots.plot_population_losses(result)
    """
    ax = axes_for(ax)
    losses = np.sort(values_of(result, "run_loss")) / result.value("loss_zero_predictor")
    shown = np.unique(np.linspace(0, len(losses) - 1, 2_000).astype(int))
    marker = "." if len(losses) <= 100 else ""
    ax.plot(100 * (shown + 1) / len(losses), losses[shown], marker=marker, color=style.BLUE)
    ax.axhline(1, color=style.GREY, linestyle="--", linewidth=1, label="always answering 0")
    ax.set(xlabel="runs, from best to worst (%)", ylabel=style.RELATIVE_LOSS)
    ax.set_xlim(0, 101)
    best = float(np.nanmin(losses, initial=1))
    ax.set_ylim(0, max(1.15, 1.5 * best))
    legend(ax)
    return ax


def plot_population_geometry(result: Result, ax: Axes | None = None) -> Axes:
    """Each live run's loss against how far its state turns in one delay. The top 1% are marked.

    Args:
        result: A result of `train_delay`.

    Returns:
        The Axes that it drew on.

    Example:
        >>> from glassgauge import load_result, plots
        >>> result = load_result("runs/delay")  # From train_delay(out="runs/delay").
        >>> ax = plots.plot_population_geometry(result)
    """
    ax = axes_for(ax)
    losses = values_of(result, "run_loss") / result.value("loss_zero_predictor")
    angles = values_of(result, "run_k_theta_degrees")
    top = values_of(result, "run_rank") < result.value("top_runs")
    others = np.flatnonzero(~top & (losses < 1.05))[:_MOST_POINTS]
    ax.scatter(
        angles[others],
        losses[others],
        s=9,
        color=style.BLUE,
        alpha=0.35,
        linewidths=0,
        rasterized=True,
        label="other runs",
    )
    ax.scatter(angles[top], losses[top], s=22, color=style.RED, rasterized=True, label="top 1%")
    ax.set(xlabel=style.measure_label("k_theta_degrees"), ylabel=style.RELATIVE_LOSS)
    legend(ax)
    return ax
