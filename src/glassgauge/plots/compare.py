"""Figures of several models: measures over training, curves over each other, and maps."""

from collections.abc import Mapping, Sequence
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize, PowerNorm

from glassgauge.core import InputError, Result
from glassgauge.core.typing import Array, Floats
from glassgauge.plots import style
from glassgauge.plots.style import axes_for, legend, literal, values_of, whole_ticks

_MOST_MARKED, _MOST_CURVES, _MOST_TICKS, _LONGEST_LABEL = 40, 8, 16, 24
_AXES = {"frequency_from_1": "frequency k", "lag": style.LAG}


def plot_comparison(
    result: Result,
    ax: Axes | None = None,
    *,
    of: str | Sequence[str] | Mapping[str, str],
    log: bool = False,
    quantity: str = "",
) -> Axes:
    """Measures of a `compare` result against the step, or as a dot for each model.

    Bars and bands are two errors.

    Args:
        result: A result of `compare`.
        of: A measure's name, several, or a dict with a label for each name. `NAME_change` shows the
            difference from the first model.
        log: Whether the values' axis is logarithmic.
        quantity: The label of that axis.

    Returns:
        The Axes that it drew on.

    Example:
        >>> from glassgauge import compare, explain, plots
        >>> runs = [explain({"W_h": [[g]], "W_x": [1.0]}, influence=False) for g in (0.5, 0.9)]
        >>> result = compare(runs, labels=[0, 9])
        >>> plots.plot_comparison(result, of="memory_window").get_xlabel()
        'step'
    """
    names = [of] if isinstance(of, str) else of
    if isinstance(names, Mapping):
        labels = {name: literal(label) for name, label in names.items()}
    else:
        labels = {name: style.measure_label(name) for name in names}
    count, steps = len(_labels(result)), result.value("steps")
    ax = axes_for(ax, style.SIZE if steps else (5.4, float(np.clip(1.6 + 0.3 * count, 2.4, 6))))
    looks = zip(labels.items(), cycle(style.SERIES), cycle(("-", "--", "-.", ":")))
    for index, ((name, label), colour, dashes) in enumerate(looks):
        values, reach = _along_models(result, name, 1)
        values = np.where(values > 0, values, np.nan) if log else values
        if steps:
            marker = "o" if np.isfinite(values).sum() <= _MOST_MARKED else ""
            ax.plot(steps, values, dashes + marker, ms=4, color=colour, label=label)
            ax.fill_between(steps, values - reach, values + reach, color=colour, alpha=0.2, lw=0)
        else:
            rows = np.arange(count) + 0.5 * ((index + 0.5) / len(labels) - 0.5)
            ax.errorbar(values, rows, xerr=reach, fmt="o", ms=5, color=colour, label=label)
    quantity = literal(quantity) or (next(iter(labels.values())) if len(labels) == 1 else "")
    if steps:
        ax.set(yscale="log" if log else "linear", ylabel=quantity)
        _step_axis(result, ax)
    else:
        ax.set(xscale="log" if log else "linear", xlabel=quantity, ylim=(count - 0.5, -0.5))
        if not log:
            ax.locator_params(axis="x", nbins=6)
        _model_ticks(result, ax)
    if len(labels) > 1:
        legend(ax, columns=2 if max(map(len, labels.values())) <= _LONGEST_LABEL + 4 else 1)
    return ax


def plot_comparison_curves(result: Result, ax: Axes | None = None, *, of: str) -> Axes:
    """One curve for each model. Of many, eight are drawn.

    Args:
        result: A result of `compare`.
        of: The name of a measure that is a curve.

    Returns:
        The Axes that it drew on.

    Example:
        >>> from glassgauge import compare, explain, plots
        >>> runs = [explain({"W_h": [[g]], "W_x": [1.0]}, influence=False) for g in (0.5, 0.9)]
        >>> result = compare(runs, labels=[0, 9])
        >>> ax = plots.plot_comparison_curves(result, of="capacity_per_lag")
    """
    ax, labels, (values, reach) = axes_for(ax), _labels(result), _along_models(result, of, 2)
    known, along = np.flatnonzero(np.isfinite(values).any(axis=1)), _along(result, of, values)
    shown = known[np.unique(np.linspace(0, len(known) - 1, _MOST_CURVES).round().astype(int))]
    is_ordered = bool(result.value("steps")) and len(shown) > 2
    colours = style.shades(len(shown)) if is_ordered else (*style.SERIES, style.INK)
    for row, colour in zip(shown, colours, strict=False):
        curve, band = values[row, : len(along)], reach[row, : len(along)]
        marker = "." * (len(along) <= _MOST_MARKED)
        ax.plot(along, curve, marker=marker, color=colour, label=labels[row])
        ax.fill_between(along, curve - band, curve + band, color=colour, alpha=0.2, lw=0)
    _curve_axis(result, ax, of)
    ax.set_ylabel(style.measure_label(of))
    legend(ax, columns=4 if max(map(len, labels)) <= 10 else 2, title=_series_name(result))
    return ax


def plot_comparison_map(result: Result, ax: Axes | None = None, *, of: str) -> Axes:
    """One curve as a row of colours for each model. Grey was not measured.

    Args:
        result: A result of `compare`.
        of: The name of a measure that is a curve.

    Returns:
        The Axes that it drew on.

    Example:
        >>> from glassgauge import compare, explain, plots
        >>> runs = [explain({"W_h": [[g]], "W_x": [1.0]}, influence=False) for g in (0.5, 0.9)]
        >>> result = compare(runs, labels=[0, 9])
        >>> ax = plots.plot_comparison_map(result, of="capacity_per_lag")
    """
    ax, values = axes_for(ax), _along_models(result, of, 2)[0]
    along = _along(result, of, values)
    shown = values[:, : len(along)].clip(0)
    image = ax.imshow(
        shown,
        aspect="auto",
        origin="lower",
        interpolation="nearest",
        extent=(along[0] - 0.5, along[-1] + 0.5, -0.5, len(values) - 0.5),
        cmap="Oranges" if "influence" in of or "bits" in of else "Blues",
        norm=_colour_scale(shown),
    )
    ax.set_facecolor(style.FAINT)
    ax.figure.colorbar(image, ax=ax, label=style.measure_label(of))
    _curve_axis(result, ax, of)
    _model_ticks(result, ax)
    ax.set_ylabel(_series_name(result) or "")
    return ax


def _colour_scale(values: Floats) -> Normalize:
    """From 0, by a root that brings out faint values. Where none is faint, over their range."""
    least, most = float(np.nanmin(values)), float(np.nanmax(values))
    # A range that is only rounding would be drawn as a pattern.
    if most / 4 < least < most * (1 - 1e-6):
        return Normalize(least, most)
    return PowerNorm(0.5, 0, most or 1.0)


def _labels(result: Result) -> list[str]:
    if not (labels := result.value("models")) or "model_status" not in result.measures:
        raise InputError(f"This figure needs a result of compare, and not of {result.command}.")
    return [
        literal(x if len(x) <= _LONGEST_LABEL else f"…{x[1 - _LONGEST_LABEL :]}") for x in labels
    ]


def _series_name(result: Result) -> str | None:
    return literal(result.inputs["series"]) if "series" in result.inputs else None


def _along_models(result: Result, name: str, axes: int) -> tuple[Floats, Floats]:
    """Its values, and two of its errors where it is an estimate."""
    _labels(result)
    array = result.arrays.get(name := name.removesuffix("_per_model"))
    if array and (array.values.ndim != axes or array.values.dtype.kind not in "fiu"):
        raise InputError(f"This figure needs {['a number', 'a curve'][axes - 1]}, not {name}.")
    if array is None or np.isnan(values := values_of(result, name)).all():
        raise InputError(f"This figure needs {name}, which none of these models has.")
    if array.kind != "estimate" or f"{name}_error" not in result.arrays:
        return values, np.zeros_like(values)
    return values, 2 * np.nan_to_num(values_of(result, f"{name}_error"))


def _along(result: Result, name: str, values: Floats) -> Array:
    dim, sizes = result.arrays[name].dims[1], np.nan_to_num(np.abs(values)).max(axis=0)
    last = np.flatnonzero(np.isfinite(values).any(axis=0)).max()
    if dim == "lag":
        last = min(last, style.visible_lags(sizes) - 1)
    return np.arange(last + 1) + dim.endswith("from_1")


def _curve_axis(result: Result, ax: Axes, name: str) -> None:
    dim = result.arrays[name].dims[1]
    whole_ticks(ax)
    ax.set_xlabel("site, in the network's order" if dim == "site" else _AXES.get(dim, dim))


def _model_ticks(result: Result, ax: Axes) -> None:
    labels = _labels(result)
    rows = range(0, len(labels), -(-len(labels) // _MOST_TICKS))
    ax.set_yticks(rows, [labels[row] for row in rows])


def _step_axis(result: Result, ax: Axes) -> None:
    """Checkpoints that were saved ever more rarely are spread out by a logarithm."""
    steps = np.array(result.value("steps"), np.float64)
    gaps, positive = np.diff(steps), steps[steps > 0]
    if steps[0] >= 0 and gaps[-1] > 5 * gaps[0] and positive[-1] > 30 * positive[0]:
        ax.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(positive[0])), linscale=0.4)
        ax.set_xlim(0.8 * steps[0], 1.25 * steps[-1])
    elif (steps == steps.round()).all():
        ax.locator_params(axis="x", integer=True, nbins=6)
    ax.xaxis.set_major_formatter("{x:,.10g}")
    ax.set_xlabel(_series_name(result) or "")
