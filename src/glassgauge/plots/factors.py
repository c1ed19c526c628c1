"""Figures of a factor map. None of them shows the user's tokens, so none can misread them."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter

from glassgauge.core import Result
from glassgauge.core.typing import Array, Floats
from glassgauge.plots import style
from glassgauge.plots.overlay import overlaid
from glassgauge.plots.style import axes_for, bars_of, legend, values_of, whole_ticks
from glassgauge.words.drawn import shown_offsets

_MOST_DOTS = 1024
_RUNG_COLOURS = {
    "unexplained": style.GREY,
    "one token": style.SKY,
    "additive": style.BLUE,
    "conjunction": style.RED,
}


def plot_factor_map(result: Result, ax: Axes | None = None) -> Axes:
    """Units by offsets: the R² of each offset alone, with a dot on each unit's chosen offsets.

    Args:
        result: A result of `explain_factors` or `factor_map`.

    Returns:
        The Axes that it drew on.

    Example:
        >>> import numpy as np
        >>> from glassgauge import factors, plots
        >>> tokens = np.random.default_rng(0).integers(0, 2, 2000)
        >>> parity = (np.roll(tokens, 1) ^ np.roll(tokens, 4))[:, None]
        >>> result = factors.factor_map(parity, tokens, offsets="0-7")
        >>> ax = plots.plot_factor_map(result)
    """
    return _draw_map(
        result, ax, values_of(result, "r2_of_offset"), "Blues", "R² of this offset alone"
    )


def plot_pair_gain_map(result: Result, ax: Axes | None = None) -> Axes:
    """Units by offsets: what the best pair with each offset adds to the best single offset.

    Args:
        result: A result of `explain_factors` or `factor_map`.

    Returns:
        The Axes that it drew on.

    Example:
        >>> import numpy as np
        >>> from glassgauge import factors, plots
        >>> tokens = np.random.default_rng(0).integers(0, 2, 2000)
        >>> parity = (np.roll(tokens, 1) ^ np.roll(tokens, 4))[:, None]
        >>> result = factors.factor_map(parity, tokens, offsets="0-7")
        >>> ax = plots.plot_pair_gain_map(result)
    """
    best_single = np.fmax.reduce(values_of(result, "r2_of_offset"), axis=1, keepdims=True)
    gain = values_of(result, "r2_of_best_pair_with_offset") - best_single
    return _draw_map(result, ax, gain, "Oranges", "R² gained over the best single offset")


def _draw_map(result: Result, ax: Axes | None, values: Floats, colours: str, label: str) -> Axes:
    ax = axes_for(ax, (5.4, 4.8))
    offsets, chosen = result.inputs["candidate_offsets"], shown_offsets(result)
    r2 = result.value("r2")
    units = [unit for unit, found in enumerate(chosen) if found is not None]
    units.sort(key=lambda unit: (not chosen[unit], chosen[unit], -r2[unit]))
    shown = values[units] if units else np.zeros((1, len(offsets)))
    top = max(float(np.percentile(shown.max(axis=1), 95)), 0.05)
    image = ax.imshow(shown, aspect="auto", cmap=colours, vmin=0, vmax=top, interpolation="nearest")
    ax.figure.colorbar(image, ax=ax, label=label, extend="max" if shown.max() > top else "neither")
    if units:
        columns = np.searchsorted(offsets, [offset for unit in units for offset in chosen[unit]])
        rows = np.repeat(np.arange(len(units)), [len(chosen[unit]) for unit in units])
        size = float(np.clip(900 / len(units), 1.5, 25))
        edge = 0.6 if len(units) <= 160 else 0
        ax.scatter(columns, rows, s=size, c=style.INK, edgecolors="w", lw=edge, rasterized=True)
    whole_ticks(ax)
    if len(offsets) <= 12:
        ax.set_xticks(range(len(offsets)))
    names = dict(enumerate(map(str, offsets)))
    ax.xaxis.set_major_formatter(FuncFormatter(lambda x, _: names.get(round(x), "")))
    few = units if len(units) <= 24 else []
    numbers = result.inputs.get("unit_numbers") or range(len(chosen))
    ax.set_yticks(range(len(few)), [str(numbers[unit]) for unit in few])
    ax.set(xlabel="offset (0 is the current token)", ylabel="units, sorted by their offsets")
    return ax


def plot_controls(result: Result, ax: Axes | None = None) -> Axes:
    """A factor map's mean R² beside that of its controls. Bars are means, and dots are units.

    Args:
        result: A result of `explain_factors` or `factor_map`.

    Returns:
        The Axes that it drew on.

    Example:
        >>> import numpy as np
        >>> from glassgauge import factors, plots
        >>> tokens = np.random.default_rng(0).integers(0, 2, 2000)
        >>> parity = (np.roll(tokens, 1) ^ np.roll(tokens, 4))[:, None]
        >>> result = factors.factor_map(parity, tokens, offsets="0-7")
        >>> ax = plots.plot_controls(result)
    """
    ax = axes_for(ax)
    bars = {"past\ntokens": ("r2", style.BLUE)}
    if result.inputs["protocol"] == "heldout":
        bars = {"past,\nin sample": ("r2_in_sample", style.SKY)}
        bars["past,\nheld out"] = ("r2", style.BLUE)
    near = result.value("controls_near")
    controls = {"future": "future\ntokens", "untrained": "untrained\ntwin"}
    if "mean_r2_position" in result.measures:
        controls["position"] = "position\nalone"
    for control, label in controls.items():
        bars[label] = (f"r2_{control}", style.RED if control in near else style.GREY)
    _draw_bars(ax, result, bars)
    return ax


def plot_ladder(result: Result, ax: Axes | None = None) -> Axes:
    """The R² of one token, of the tokens added, and of their table. Each dot is a unit.

    Args:
        result: A result of `explain_factors` or `factor_map`.

    Returns:
        The Axes that it drew on.

    Example:
        >>> import numpy as np
        >>> from glassgauge import factors, plots
        >>> tokens = np.random.default_rng(0).integers(0, 2, 2000)
        >>> parity = (np.roll(tokens, 1) ^ np.roll(tokens, 4))[:, None]
        >>> result = factors.factor_map(parity, tokens, offsets="0-7")
        >>> ax = plots.plot_ladder(result)
    """
    ax, order = axes_for(ax), result.inputs["order"]
    bars = {
        "one token": ("r2_single", style.SKY),
        f"{order} tokens, added": ("r2_additive", style.BLUE),
        f"{order} tokens, jointly": ("r2", style.ORANGE),
    }
    _draw_bars(ax, result, bars)
    return ax


def _draw_bars(ax: Axes, result: Result, bars: dict[str, tuple[str, str]]) -> None:
    bars = {label: bar for label, bar in bars.items() if result.value(f"mean_{bar[0]}") is not None}
    labels = []
    for x, (label, (name, colour)) in enumerate(bars.items()):
        mean, reach = result.value(f"mean_{name}"), bars_of(result, f"mean_{name}")
        ax.bar(x, mean, 0.62, color=colour, yerr=reach, capsize=4)
        each = _thinned(values_of(result, name))
        across = style.sideways(len(each))
        ax.scatter(x + 0.5 * across, each, s=6, c=style.INK, alpha=0.3, lw=0, rasterized=True)
        labels.append(f"{label}\n{mean:.3f}".replace("-", "−"))
    ax.set_xticks(range(len(labels)), labels)
    ax.axhline(0, color=style.GREY, linewidth=0.8)
    ax.set_ylabel(
        f"variance explained (R²{', in sample' * (result.inputs['protocol'] != 'heldout')})"
    )


def _thinned(values: Array) -> Array:
    return values[:: -(-len(values) // _MOST_DOTS)]


@overlaid
def plot_conjunctions(result: Result, ax: Axes | None = None) -> Axes:
    """Each unit's table against the sum of the same tokens. Conjunctions lie above the line.

    Args:
        result: A result of `explain_factors` or `factor_map`.

    Returns:
        The Axes that it drew on.

    Example:
        >>> import numpy as np
        >>> from glassgauge import factors, plots
        >>> tokens = np.random.default_rng(0).integers(0, 2, 2000)
        >>> parity = (np.roll(tokens, 1) ^ np.roll(tokens, 4))[:, None]
        >>> result = factors.factor_map(parity, tokens, offsets="0-7")
        >>> ax = plots.plot_conjunctions(result)
    """
    ax = axes_for(ax)
    added, joint = values_of(result, "r2_additive"), values_of(result, "r2")
    rungs = np.array(result.value("dependence") or ["additive"] * len(joint))
    for rung, colour in _RUNG_COLOURS.items():
        if (own := rungs == rung).any():
            label = f"{rung} ({own.sum()})" if result.value("dependence") else None
            ax.scatter(added[own], joint[own], s=16, c=colour, lw=0, label=label, rasterized=True)
    ax.axline((0, 0), slope=1, color=style.GREY, linestyle="--", linewidth=1, zorder=0)
    ax.set(xlabel="R² of the tokens added", ylabel="R² of the tokens jointly")
    if result.value("dependence"):
        legend(ax, columns=2)
    return ax


@overlaid
def plot_gaussian_prediction(result: Result, ax: Axes | None = None) -> Axes:
    """Each unit's measured R² against its signal-to-noise ratio, with the model's predictions.

    Args:
        result: A result of `explain_factors`, for a tanh Elman layer of at least 3 units.

    Returns:
        The Axes that it drew on.

    Example:
        >>> import numpy as np
        >>> from glassgauge import factors, models, plots
        >>> rng = np.random.default_rng(0)
        >>> network = models.Rnn(*rng.normal(size=(2, 4, 4)), activation="tanh")
        >>> result = factors.analyse(network, rng.integers(0, 4, 500), offsets="0-3")
        >>> ax = plots.plot_gaussian_prediction(result)
    """
    ax, snr = axes_for(ax), values_of(result, "snr")
    for name, label, colour in (
        ("r2", "measured on tokens", style.BLUE),
        ("gaussian_r2_of_unit", "corrected model", style.GREEN),
    ):
        ax.scatter(snr, values_of(result, name), s=14, c=colour, lw=0, label=label, rasterized=True)
    for name, label, line in (("printed", "equation 7", "--"), ("claimed", "as claimed", ":")):
        if (level := result.value(f"gaussian_r2_{name}")) is not None:
            ax.axhline(level, color=style.RED, linestyle=line, linewidth=1.2, label=label)
    ax.set(
        xlabel="two largest recurrent weights ÷ norm of the rest", ylabel="variance explained (R²)"
    )
    ax.set_ylim(min(ax.get_ylim()[0], 0), 1.02)
    legend(ax, columns=2)
    return ax
