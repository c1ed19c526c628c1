"""Any of a result's lists against another, for measurements that have no figure of their own."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter

from glassgauge.core import Result
from glassgauge.plots import style

_MOST_MARKED = 40


def plot_curves(
    result: Result,
    ax: Axes | None = None,
    *,
    x: str,
    curves: Mapping[str, str],
    dots: Sequence[str] = (),
    levels: Mapping[str, float] | None = None,
    xlabel: str = "",
    ylabel: str = "",
    log: str = "",
) -> Axes:
    """Any of a result's lists against another. An estimate's bars reach two standard errors.

    Args:
        result: Any result.
        x: The name of the measure or array that goes across. A measure of words gives a bar chart.
        curves: A label for the name of each measure or array to draw.
        dots: Those of the names that are drawn without a line.
        levels: The height of a horizontal line for each label.
        xlabel: The label of the horizontal axis. By default it is `x`, for numbers.
        ylabel: The label of the vertical axis.
        log: The axes that are logarithmic, as "x", "y" or "xy".

    Returns:
        The Axes that it drew on.

    Example:
        >>> from glassgauge import Measure, Result, plots
        >>> lists = {"gain": [0.5, 0.9], "window": [7, 44]}
        >>> result = Result("", {n: Measure(v, "exact", dims=("run",)) for n, v in lists.items()})
        >>> ax = plots.plot_curves(result, x="gain", curves={"window": "memory window"})
    """
    ax, places = style.axes_for(ax), result.value(x)
    named = bool(places) and isinstance(places[0], str)
    along = np.arange(len(places)) if named else style.values_of(result, x)
    width, dashes = 0.8 / len(curves), cycle(("-", "--", "-.", ":"))
    for index, ((name, label), colour) in enumerate(zip(curves.items(), cycle(style.SERIES))):
        values, bars = style.values_of(result, name), style.bars_of(result, name)
        common: dict[str, Any] = {"yerr": bars, "color": colour, "label": label}
        if named:
            ax.bar(along + (index + 0.5) * width - 0.4, values, width, **common)
        elif name in dots:
            ax.errorbar(along, values, fmt="o", ms=4 if len(along) <= _MOST_MARKED else 2, **common)
        else:
            marker = "." if len(along) <= _MOST_MARKED and not dots else ""
            ax.errorbar(along, values, fmt=marker + next(dashes), **common)
    for (label, level), dash in zip((levels or {}).items(), cycle((":", "--", "-."))):
        ax.axhline(level, color=style.INK, lw=1, ls=dash, label=label)
    if named:
        ax.set_xticks(along, places, parse_math=False)
    elif "x" in log:
        ax.set_xscale("log")
        if along.max() < 100 * along.min():  # Matplotlib would crowd so short an axis with labels.
            ax.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
            ax.xaxis.set_major_formatter("{x:g}")
            ax.xaxis.set_minor_formatter(NullFormatter())
    elif (along == np.round(along)).all():
        style.whole_ticks(ax)
    ax.set(xlabel=xlabel or ("" if named else x), ylabel=ylabel)
    ax.set_yscale("log" if "y" in log else "linear")
    labels = [*curves.values(), *(levels or {})]
    if len(labels) > 1:
        style.legend(ax, columns=2 if max(map(len, labels)) > 14 else 3)
    return ax
