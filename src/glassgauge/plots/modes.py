"""The time constants of Mamba's modes."""

import numpy as np
from matplotlib.axes import Axes

from glassgauge.core import Result
from glassgauge.plots import style
from glassgauge.plots.overlay import overlaid
from glassgauge.plots.style import axes_for, legend, values_of, whole_ticks

_MOST_DOTS = 400


@overlaid
def plot_time_constants(result: Result, ax: Axes | None = None) -> Axes:
    """The time constants of each Mamba block's modes as dots, with their median and the longest.

    Args:
        result: A result of `explain_memory`, for a Mamba or Mamba-2 model on a text.

    Returns:
        The Axes that it drew on.

    Example:
        >>> from glassgauge import load_result, plots
        >>> result = load_result("runs/mamba")  # From explain_memory(..., out="runs/mamba").
        >>> ax = plots.plot_time_constants(result)
    """
    ax, constants = axes_for(ax), values_of(result, "mode_time_constants")
    for block, own in enumerate(constants):
        # Thinned by rank, so that the dots keep the shape of the whole.
        each = np.sort(own, axis=None)[:: -(-own.size // _MOST_DOTS)]
        across = style.sideways(len(each))
        size = float(np.clip(600 / len(each), 4, 24))
        ax.scatter(block + 0.6 * across, each, s=size, c=style.SKY, lw=0, rasterized=True)
    for name, colour in (("median", style.INK), ("longest", style.RED)):
        values = values_of(result, f"mode_time_constant_{name}")
        ax.plot(values, "o-", color=colour, markersize=4, linewidth=1.2, label=name)
    if context := result.inputs.get("context"):
        ax.axhline(context, color=style.GREY, linestyle="--", linewidth=1, label="the window")
    ax.set(yscale="log", xlabel="block", ylabel="time constant (tokens)")
    whole_ticks(ax)
    legend(ax)
    return ax
