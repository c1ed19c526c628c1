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
    """The measures or arrays that `curves` names and labels, against `x`. Words in `x` give bars.

    Those in `dots` are drawn without a line, and `levels` labels horizontal lines. `log` holds
    "x", "y", both or neither. An estimate's bars reach two standard errors.
    """
    ax, places = style.axes_for(ax), result.value(x)
    named = bool(places) and isinstance(places[0], str)
    along = np.arange(len(places)) if named else style.values_of(result, x)
    width, dashes = 0.8 / len(curves), cycle(("-", "--", "-.", ":"))
    for index, ((name, label), colour) in enumerate(zip(curves.items(), cycle(style.SERIES))):
        values, errors = style.values_of(result, name), style.errors_of(result, name)
        common: dict[str, Any] = {
            "yerr": None if errors is None else 2 * errors,
            "color": colour,
            "label": label,
        }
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
