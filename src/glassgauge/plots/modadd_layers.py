"""Figures of a modular-arithmetic network's attention, and of a layer of squares."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from glassgauge.core import Result
from glassgauge.plots import style
from glassgauge.plots.style import axes_for, values_of

_MOST_HEADS = 8


def plot_attention(result: Result, ax: Axes | None = None) -> Axes:
    """Each head's attention to x, above, and to y, below, over all pairs (x, y).

    Args:
        result: A result of `explain_modadd`, for a transformer whose attention is learned.

    Returns:
        The Axes that it drew on.

    Example:
        >>> from glassgauge import explain_modadd, load_result, plots
        >>> result = explain_modadd(load_result("runs/modadd").model)
        >>> ax = plots.plot_attention(result)
    """
    ax, above = axes_for(ax), values_of(result, "attention_to_x")
    patterns = np.array([above, values_of(result, "attention_to_y")])
    # With too many to draw, those that vary most are shown.
    heads = np.sort(np.argsort(-values_of(result, "attention_spread"))[:_MOST_HEADS])
    low, high = patterns.min(), max(patterns.max(), patterns.min() + 1e-6)
    for row, squares in enumerate(patterns):
        for place, head in enumerate(heads):
            left, bottom = 1.08 * place, 1.08 * (1 - row)
            image = ax.imshow(
                squares[head].T,
                cmap="Blues",
                vmin=low,
                vmax=high,
                origin="lower",
                extent=(left, left + 1, bottom, bottom + 1),
                interpolation="nearest",
            )
    last = above.shape[1] - 1
    ax.set(xlim=(0, 1.08 * len(heads) - 0.08), ylim=(0, 2.08))
    ax.set(xlabel=f"x, from 0 to {last} in each square", ylabel=f"y, from 0 to {last}")
    ax.set_xticks(1.08 * np.arange(len(heads)) + 0.5, [f"head {head}" for head in heads])
    ax.set_yticks([1.58, 0.5], ["to x", "to y"])
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    ax.grid(visible=False)
    ax.figure.colorbar(image, ax=ax, label="attention", shrink=0.6)
    return ax


def plot_square_terms(result: Result, ax: Axes | None = None) -> Axes:
    """The share of the logits' variance in each part of a layer of squares.

    Args:
        result: A result of `explain_modadd`, for one layer whose activation is the square.

    Returns:
        The Axes that it drew on.

    Example:
        >>> from glassgauge import explain_modadd, modadd, plots
        >>> tables = modadd.integrator(7, [1, 2], neurons=8)
        >>> weights = {"A": tables.A, "B": tables.B, "O": tables.O}
        >>> result = explain_modadd(weights, activation="square")
        >>> ax = plots.plot_square_terms(result)
    """
    ax, shares = axes_for(ax), values_of(result, "square_shares")
    colours = [style.BLUE, *[style.GREY] * (len(shares) - 1)]
    bars = ax.barh(result.value("square_terms"), shares, color=colours)
    ax.bar_label(bars, fmt="{:.1%}", padding=3, fontsize=9)
    ax.invert_yaxis()
    ax.set(xlabel="share of the logits' variance", xlim=(0, 1.15))
    ax.set_xticks(np.linspace(0, 1, 5))
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    return ax
