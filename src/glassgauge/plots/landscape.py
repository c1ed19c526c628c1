"""The loss over the trace–determinant plane."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm, LogNorm, Normalize
from matplotlib.ticker import NullFormatter, StrMethodFormatter

from glassgauge.core import Result
from glassgauge.core.checks import one_of
from glassgauge.plots import style
from glassgauge.plots.memory import TERM_STYLES
from glassgauge.plots.style import axes_for, values_of

_TERMS = ("loss", *list(TERM_STYLES)[:4], "moving_average")


def plot_landscape(result: Result, ax: Axes | None = None, *, term: str = "loss") -> Axes:
    """The loss or one `term`, with the stability triangle and the optimum.

    Inside the triangle a network is stable, and above the parabola it spirals. A term is shown
    inside the triangle only.

    Args:
        result: A result of `loss_landscape` or `trained_landscape`.
        term: `loss`, `loss_task`, `loss_projection`, `loss_mean_correction` or `loss_composition`.
            A trained landscape also has `moving_average`.

    Returns:
        The Axes that it drew on.

    Example:
        >>> from glassgauge import memory, models, plots
        >>> result = memory.loss_landscape(models.DelayTask(delay=2, length=5), points=21)
        >>> ax = plots.plot_landscape(result)
    """
    ax = axes_for(ax, (5.4, 4.4))
    traces, determinants = values_of(result, "traces"), values_of(result, "determinants")
    values = values_of(result, f"landscape_{one_of('term', term, _TERMS)}")
    if term in TERM_STYLES:
        stable = (determinants[:, None] <= 1) & (np.abs(traces) <= 1 + determinants[:, None])
        values, label = np.where(stable, values, np.nan), f"{TERM_STYLES[term][0]} term"
        signed = np.nanmin(values, initial=0) < 0
        reach = float(np.nanquantile(np.abs(values), 0.99)) if stable.any() else 1.0
        colours, ink = ("RdBu_r" if signed else "Oranges"), style.INK
        norm = CenteredNorm(halfrange=reach) if signed else Normalize(0, reach)
    else:
        zero = result.value("loss_zero_predictor")
        values, label = np.nan_to_num(values / zero, nan=np.inf), style.RELATIVE_LOSS
        values, colours, ink = values.clip(1e-3, 1.0), "viridis_r", "white"
        norm = (
            LogNorm(min(values.min(), 0.99), 1)
            if values.min() < 0.1
            else Normalize(values.min(), 1)
        )
    mesh = ax.pcolormesh(traces, determinants, values, cmap=colours, norm=norm, rasterized=True)
    bar = ax.figure.colorbar(mesh, ax=ax, label=label, shrink=0.9)
    bar.ax.yaxis.set_major_formatter(StrMethodFormatter("{x:.3g}"))
    bar.ax.yaxis.set_minor_formatter(NullFormatter())
    across = np.linspace(-2, 2, 101)
    ax.plot([-2, 2, 0, -2], [1, 1, -1, 1], color=ink, linewidth=1, scalex=False, scaley=False)
    ax.plot(across, across**2 / 4, "--", color=ink, linewidth=0.8, scalex=False, scaley=False)
    best = (result.value("trace"), result.value("determinant"))
    ax.plot(*best, marker="X", markersize=10, color=style.RED, markeredgecolor="white")
    ax.set(
        xlabel="trace of $W_h$", ylabel="determinant of $W_h$", xlim=(traces.min(), traces.max())
    )
    ax.set_ylim((-1.1, 1.1) if term in TERM_STYLES else (determinants.min(), determinants.max()))
    shown = term if term in result.measures else "loss"
    name = label if shown in TERM_STYLES else "loss"
    ax.set_title(f"at the cross, the {name} is {result.value(shown):.4g}", fontsize=10)
    return ax
