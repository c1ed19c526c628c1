"""Figures of what a changed input does, beside what a read-out or a table finds."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm

from glassgauge.core import Result
from glassgauge.core.typing import Array, Floats
from glassgauge.plots import style
from glassgauge.plots.overlay import overlaid
from glassgauge.plots.style import axes_for, bars_of, legend, values_of, visible_lags, whole_ticks

_MOST_MARKED, _MOST_NAMED = 40, 24
#: In a transformer, all later lags are under this share of lag 0. A plain scale would hide them.
_DWARFED = 0.15


@overlaid
def plot_influence(result: Result, ax: Axes | None = None) -> Axes:
    """What the state holds of each lag, beside that lag's influence on it and on the outputs.

    Args:
        result: A result of `explain_memory` or `explain_factors`, with `influence` on.

    Returns:
        The Axes that it drew on.

    Example:
        >>> from glassgauge import explain_memory, plots
        >>> result = explain_memory({"W_h": [[0.5]], "W_x": [1.0]})
        >>> ax = plots.plot_influence(result)
    """
    ax = axes_for(ax)
    held_at, held, label = _held(result)
    curves = {"influence_per_lag": ("moves the state", style.BLUE)}
    if "output_influence_per_lag" in result.measures:
        curves["output_influence_per_lag"] = ("moves the outputs", style.ORANGE)
    shown = max(
        visible_lags(held, held_at), *(visible_lags(values_of(result, name)) for name in curves)
    )
    within = held_at < shown
    is_dense = len(held_at) == held_at.max(initial=-1) + 1
    ax.plot(held_at[within], held[within], "--" if is_dense else "s", color=style.GREY, label=label)
    for name, (label, colour) in curves.items():
        _draw_curve(ax, result, name, shown, colour, label)
    if "influence_per_lag_exact" in result.measures:
        exact = values_of(result, "influence_per_lag_exact")[:shown]
        label = f"the state, by formula ({result.measures['influence_per_lag_exact'].kind})"
        ax.plot(exact, ":", color=style.INK, label=label)
    ax.set(xlabel=style.LAG, ylabel="share of the variance")
    if _is_dwarfed(values_of(result, "influence_per_lag")):
        ax.set_yscale("symlog", linthresh=0.01)
        ax.yaxis.set_major_formatter("{x:g}")
        ax.set_ylabel("share of the variance (logarithmic above 0.01)")
    ax.set_ylim(0, None)
    whole_ticks(ax)
    legend(ax, columns=2)
    return ax


@overlaid
def plot_bits_lost(result: Result, ax: Axes | None = None) -> Axes:
    """How much worse the next token is predicted, so many steps after a token was replaced.

    Args:
        result: The same as for `plot_influence`, on a text, for a network that predicts the next
            token.

    Returns:
        The Axes that it drew on.

    Example:
        >>> import numpy as np
        >>> from glassgauge import explain_factors, plots
        >>> repeater = {"W_h": np.eye(2) / 2, "W_x": np.eye(2), "W_y": np.eye(2)}
        >>> ids = np.random.default_rng(0).integers(0, 2, 100).repeat(3)
        >>> result = explain_factors(repeater, data=ids, offsets="0-3", order=1)
        >>> ax = plots.plot_bits_lost(result)
    """
    ax = axes_for(ax)
    _draw_curve(ax, result, "bits_lost_per_lag", None, style.ORANGE, "")
    ax.axhline(0, color=style.GREY, linewidth=0.8)
    ax.set(xlabel="lag of the replaced token", ylabel="bits lost on the next token")
    whole_ticks(ax)
    return ax


def plot_unit_influence(result: Result, ax: Axes | None = None) -> Axes:
    """Each lag's influence on each live unit, with dots on the two offsets of its interaction.

    Args:
        result: A result of `explain_memory` or `explain_factors`, with `influence` on.

    Returns:
        The Axes that it drew on.

    Example:
        >>> from glassgauge import explain_memory, plots
        >>> result = explain_memory({"W_h": [[0, 0], [1, 0]], "W_x": [1, 0]})
        >>> ax = plots.plot_unit_influence(result)
    """
    ax = axes_for(ax, (5.4, 4.8))
    values = values_of(result, "unit_influence")
    units = np.flatnonzero(np.isfinite(values).any(axis=1))
    values = np.nan_to_num(values[units])
    chosen = result.value("interaction_offsets")
    pairs = [(chosen and chosen[unit]) or [] for unit in units]
    furthest = max((offset for pair in pairs for offset in pair), default=0)
    values = values[:, : max(visible_lags(values.mean(axis=0)), furthest + 1)]
    centres = values @ np.arange(values.shape[1]) / values.sum(axis=1).clip(1e-300)
    order = np.lexsort([centres, values.argmax(axis=1)])
    top = max(float(np.percentile(values.max(axis=1), 95)), 1e-3)
    norm = PowerNorm(0.5 if _is_dwarfed(values.mean(axis=0)) else 1, 0, top)
    image = ax.imshow(
        values[order], aspect="auto", cmap="Blues", norm=norm, interpolation="nearest"
    )
    beyond = "max" if values.max() > top else "neither"
    ax.figure.colorbar(image, ax=ax, label="influence", extend=beyond)
    dots = [
        (at, row) for row, unit in enumerate(order) for at in pairs[unit] if at < values.shape[1]
    ]
    if dots:
        size = float(np.clip(900 / len(units), 1.5, 25))
        lags, places = np.transpose(dots)
        ax.scatter(lags, places, s=size, color=style.RED, linewidths=0, rasterized=True)
    numbers = result.inputs.get("unit_numbers") or range(units.max() + 1)
    named = units[order].tolist() if len(units) <= _MOST_NAMED else []
    ax.set_yticks(range(len(named)), [str(numbers[unit]) for unit in named])
    ax.set(xlabel=style.LAG, ylabel="live units, sorted by their strongest lag")
    whole_ticks(ax)
    return ax


def _held(result: Result) -> tuple[Array, Floats, str]:
    """The correlation that the result has for each lag: a memory curve, or else a factor map's."""
    if result.value("capacity_per_lag"):
        inputs = len(result.value("capacity_per_input") or [0])
        curve = values_of(result, "capacity_per_lag") / inputs
        return np.arange(len(curve)), curve, "held (R² of the input)"
    each = values_of(result, "r2_of_offset")
    curve = each[np.isfinite(each).all(axis=1)].mean(axis=0).clip(0)
    return np.array(result.inputs["candidate_offsets"]), curve, "held (R² of the unit)"


def _is_dwarfed(curve: Floats) -> bool:
    return bool(0 < np.nanmax(curve[1:], initial=0) < _DWARFED * curve[0])


def _draw_curve(
    ax: Axes, result: Result, name: str, shown: int | None, colour: str, label: str
) -> None:
    values, bars = values_of(result, name)[:shown], bars_of(result, name)
    lags = np.arange(len(values))
    ax.plot(lags, values, marker="." * (len(lags) <= _MOST_MARKED), color=colour, label=label)
    if bars is not None:
        band = bars[:shown]
        ax.fill_between(lags, values - band, values + band, color=colour, alpha=0.25, linewidth=0)
