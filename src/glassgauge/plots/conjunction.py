"""Figures of the conjunction note's experiments. Held out is solid, and in sample is dashed."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, NullFormatter

from glassgauge.core import Result
from glassgauge.core.typing import Floats
from glassgauge.plots import style
from glassgauge.plots.byte_training import CLAIMED_BAND
from glassgauge.plots.style import axes_for, bars_of, legend, values_of

_SIZE = (6.0, 4.4)


def plot_r2_against_weight_scale(result: Result, ax: Axes | None = None) -> Axes:
    """Mean R² against the size of the recurrent weights. Held out is solid, in sample dashed.

    Args:
        result: A result of `r2_against_weight_scale`.

    Returns:
        The Axes that it drew on.

    Example:
        >>> from glassgauge import plots
        >>> from glassgauge.workflows import conjunction
        >>> text = b"to be or not to be, that is the question. " * 10
        >>> result = conjunction.r2_against_weight_scale(text, scales=[0.1], hidden=3)
        >>> ax = plots.plot_r2_against_weight_scale(result)
    """
    names = [f"std($W_x$) = {std:g}" for std in result.inputs["input_std"]]
    ax = _both_protocols(result, ax, result.inputs["recurrent_std"], names)
    _log_ticks(ax, result.inputs["recurrent_std"], "std($W_h$) of an untrained network")
    return ax


def plot_r2_against_width(result: Result, ax: Axes | None = None) -> Axes:
    """Mean R² against the number of units, beside what the note claims and its equation 7 gives.

    Args:
        result: A result of `r2_against_width`.

    Returns:
        The Axes that it drew on.

    Example:
        >>> from glassgauge import plots
        >>> from glassgauge.workflows import conjunction
        >>> text = b"to be or not to be, that is the question. " * 10
        >>> result = conjunction.r2_against_width(text, widths=[4], gains=[1])
        >>> ax = plots.plot_r2_against_width(result)
    """
    ax, widths = axes_for(ax, _SIZE), result.inputs["hidden"]
    ax.plot(*np.transpose(result.inputs["claimed"]), "*", ms=9, c=style.RED, label="as claimed")
    ax.plot(
        widths, values_of(result, "gaussian_r2_printed")[0], ":", c=style.RED, label="equation 7"
    )
    names = [f"gain {gain:.3g}" for gain in result.inputs["gain"]]
    _both_protocols(result, ax, widths, names, band=False)
    _log_ticks(ax, widths, "hidden units of an untrained network")
    return ax


def plot_r2_against_length(result: Result, ax: Axes | None = None) -> Axes:
    """Mean R² against the length of the text, for past and for future bytes, by both protocols.

    Args:
        result: A result of `r2_against_length`.

    Returns:
        The Axes that it drew on.

    Example:
        >>> import numpy as np
        >>> from glassgauge import models, plots
        >>> from glassgauge.workflows import conjunction
        >>> text = b"to be or not to be, that is the question. " * 10
        >>> unit = models.Rnn(W_h=[[0.5]], W_x=[np.linspace(-1, 1, 256)], activation="tanh")
        >>> result = conjunction.r2_against_length(text, model=unit, lengths=[200, 400, 800])
        >>> ax = plots.plot_r2_against_length(result)
    """
    ax, lengths = axes_for(ax, _SIZE), result.inputs["text_length"]
    for name, label, colour in (("r2", "past", style.BLUE), ("r2_future", "future", style.RED)):
        _curve(ax, lengths, result, f"mean_{name}", (), c=colour, label=f"{label}, held out")
        look = {"c": colour, "ls": "--", "mfc": "w", "label": f"{label}, original protocol"}
        _curve(ax, lengths, result, f"mean_{name}_original", (), **look)
    ax.axhline(0, color=style.GREY, linewidth=0.8)
    ax.set(xscale="log", xlabel="bytes of text", ylabel="mean R²")
    legend(ax, columns=2)
    return ax


def plot_r2_over_training(result: Result, ax: Axes | None = None) -> Axes:
    """Mean R² along each optimiser's run, by both protocols, over the band that the note claims.

    Args:
        result: A result of `r2_over_training`.

    Returns:
        The Axes that it drew on.

    Example:
        >>> from glassgauge import plots
        >>> from glassgauge.workflows import conjunction
        >>> text = b"to be or not to be, that is the question. " * 10
        >>> result = conjunction.r2_over_training(text, optimizers=["sgd"], track=1, hidden=3)
        >>> ax = plots.plot_r2_over_training(result)
    """
    names = [style.literal(name) for name in result.inputs["condition"]]
    ax = _both_protocols(result, ax, values_of(result, "bytes_seen"), names)
    ax.xaxis.set_major_formatter(EngFormatter(sep=""))
    ax.set_xlabel("bytes of training")
    return ax


def plot_r2_from_extreme_starts(result: Result, ax: Axes | None = None) -> Axes:
    """Mean R² along the run from each start, by both protocols, over the band that the note claims.

    Args:
        result: A result of `r2_from_extreme_starts`.

    Returns:
        The Axes that it drew on.

    Example:
        >>> from glassgauge import plots
        >>> from glassgauge.workflows import conjunction
        >>> text = b"to be or not to be, that is the question. " * 10
        >>> starts = {"weak": {"recurrent_std": 0.05}}
        >>> result = conjunction.r2_from_extreme_starts(text, starts=starts, track=1, hidden=3)
        >>> ax = plots.plot_r2_from_extreme_starts(result)
    """
    return plot_r2_over_training(result, ax)


def plot_order_statistics(result: Result, ax: Axes | None = None) -> Axes:
    """A unit's two largest weights at each width: exact, simulated, and as the note gives them.

    Args:
        result: A result of `order_statistics`.

    Returns:
        The Axes that it drew on.

    Example:
        >>> from glassgauge import plots
        >>> from glassgauge.workflows import conjunction
        >>> result = conjunction.order_statistics(widths=[128])
        >>> ax = plots.plot_order_statistics(result)
    """
    ax, widths = axes_for(ax, _SIZE), result.inputs["hidden"]
    for name, colour in (("largest", style.BLUE), ("second", style.GREEN)):
        ax.plot(widths, values_of(result, f"{name}_weight"), c=colour, label=f"{name}, exact")
        look = {"c": colour, "ls": "", "label": f"{name}, simulated"}
        _curve(ax, widths, result, f"{name}_weight_simulated", (), **look)
    ax.plot(widths, values_of(result, "equation_5"), ":", c=style.RED, label="largest, equation 5")
    claimed = result.inputs["claimed_top_two"]
    ax.plot([128, 128], claimed, "*", ms=9, c=style.RED, label="both, as claimed")
    _log_ticks(ax, widths, "hidden units")
    ax.set_ylabel("expected |w| ÷ σ")
    legend(ax)
    return ax


def plot_gaussian_equations(result: Result, ax: Axes | None = None) -> Axes:
    """The Gaussian model's R² at each width, by each formula and by simulation.

    Args:
        result: A result of `order_statistics`.

    Returns:
        The Axes that it drew on.

    Example:
        >>> from glassgauge import plots
        >>> from glassgauge.workflows import conjunction
        >>> result = conjunction.order_statistics(widths=[128])
        >>> ax = plots.plot_gaussian_equations(result)
    """
    ax, widths = axes_for(ax, _SIZE), result.inputs["hidden"]
    for name, label, line, colour in (
        ("gaussian_r2_claimed", "as claimed", "*", style.RED),
        ("equation_4", "equation 4", "-.", style.PURPLE),
        ("equation_7", "equation 7", "--", style.ORANGE),
        ("gaussian_r2_printed", "equation 7, second form", ":", style.RED),
        ("gaussian_r2_corrected", "corrected", "-", style.BLUE),
    ):
        ax.plot(widths, values_of(result, name), line, ms=9, c=colour, label=label)
    _curve(ax, widths, result, "gaussian_r2_simulated", (), c=style.INK, ls="", label="simulated")
    _log_ticks(ax, widths, "hidden units")
    ax.set(ylabel="R² from the two largest weights", ylim=(0, 1))
    legend(ax)
    return ax


def plot_latest_byte_share(result: Result, ax: Axes | None = None) -> Axes:
    """For each network, the share of units that use the latest byte, beside the note's 95%.

    Args:
        result: A result of `latest_byte_share`.

    Returns:
        The Axes that it drew on.

    Example:
        >>> from glassgauge import plots
        >>> from glassgauge.workflows import conjunction
        >>> text = b"to be or not to be, that is the question. " * 10
        >>> result = conjunction.latest_byte_share(text, scales=[0.1], hidden=3)
        >>> ax = plots.plot_latest_byte_share(result)
    """
    series = {
        "nearest_offset_share": "offset 0, held out",
        "nearest_offset_share_original": "offset 1, original protocol",
    }
    ax = _bars(result, ax, "network", series)
    ax.axvline(0.95, color=style.RED, linestyle=":", label="as claimed")
    ax.set(xlabel="share of units whose best pair has that offset", xlim=(0, 1.02))
    legend(ax, columns=2)
    return ax


def plot_r2_against_weight_kind(result: Result, ax: Axes | None = None) -> Axes:
    """Mean R² for each law of the weights, by both protocols and in the note's sign model.

    Args:
        result: A result of `r2_against_weight_kind`.

    Returns:
        The Axes that it drew on.

    Example:
        >>> from glassgauge import plots
        >>> from glassgauge.workflows import conjunction
        >>> text = b"to be or not to be, that is the question. " * 10
        >>> result = conjunction.r2_against_weight_kind(text, kinds=["Laplace"], hidden=3)
        >>> ax = plots.plot_r2_against_weight_kind(result)
    """
    series = {
        "mean_r2": "held out",
        "mean_r2_original": "original protocol",
        "sign_model_r2": "sign model",
    }
    ax = _bars(result, ax, "weight_kind", series)
    ax.set(xlabel="mean R² of an untrained network", xlim=(None, 1))
    legend(ax)
    return ax


def _both_protocols(
    result: Result, ax: Axes | None, x: Any, names: Sequence[str], *, band: bool = True
) -> Axes:
    ax = axes_for(ax, _SIZE)
    if band:
        ax.axhspan(*CLAIMED_BAND, color=style.FAINT, label="the note's band")
    rows: Floats = np.broadcast_to(x, values_of(result, "mean_r2").shape)
    for row, name in enumerate(names):
        colour = style.SERIES[row % len(style.SERIES)]
        _curve(ax, rows[row], result, "mean_r2", (row,), c=colour, label=name)
        _curve(ax, rows[row], result, "mean_r2_original", (row,), c=colour, ls="--", mfc="w")
    ax.plot([], [], "-o", ms=4, c=style.INK, label="held out")
    ax.plot([], [], "--o", ms=4, mfc="w", c=style.INK, label="original protocol")
    ax.set(ylabel="mean R²", ylim=(min(ax.get_ylim()[0], 0), 1.03))
    legend(ax)
    return ax


def _curve(ax: Axes, x: Any, result: Result, name: str, at: tuple[int, ...], **look: Any) -> None:
    values, bars = values_of(result, name)[at], bars_of(result, name)
    ax.plot(x, values, marker="o", ms=4, **look)
    if bars is not None:
        ax.vlines(x, values - bars[at], values + bars[at], color=look["c"], lw=1)


def _bars(result: Result, ax: Axes | None, axis: str, series: dict[str, str]) -> Axes:
    ax, names = axes_for(ax, _SIZE), result.inputs[axis]
    height = 0.8 / len(series)
    for index, (name, label) in enumerate(series.items()):
        ax.barh(
            np.arange(len(names)) - 0.4 + (index + 0.5) * height,
            values_of(result, name),
            height,
            xerr=bars_of(result, name),
            color=style.SERIES[index],
            label=label,
        )
    ax.set_yticks(range(len(names)), [style.literal(name) for name in names])
    ax.yaxis.set_inverted(True)
    return ax


def _log_ticks(ax: Axes, ticks: Sequence[float], label: str) -> None:
    ax.set(xscale="log", xlabel=label)
    ax.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    ax.xaxis.set_minor_formatter(NullFormatter())
