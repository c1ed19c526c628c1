"""Figures of what a modular-addition network does, and of what is proved about it."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from glassgauge.core import Result
from glassgauge.modadd.fourier import KEY_SHARE
from glassgauge.plots import style
from glassgauge.plots.modadd_neurons import key_frequencies, period
from glassgauge.plots.overlay import overlaid
from glassgauge.plots.style import axes_for, bars_of, legend, values_of, whole_ticks

_MOST_LABELLED = 12
_MOST_COMPARED = 3
_PROOF_STYLES = {
    "arcs": ("D", style.RED),
    "pairs": ("o", style.BLUE),
    "shared frequencies": ("^", style.ORANGE),
    "own frequencies": ("v", style.PURPLE),
}


@overlaid
def plot_fourier_spectrum(result: Result, ax: Axes | None = None) -> Axes:
    """Each frequency's share of the power in the output table and in the embedding.

    Args:
        result: A result of `explain_modadd`.

    Returns:
        The Axes that it drew on.

    Example:
        >>> from glassgauge import explain_modadd, modadd, plots
        >>> result = explain_modadd(modadd.integrator(13, [1, 3, 4], neurons=16))
        >>> ax = plots.plot_fourier_spectrum(result)
    """
    ax, output = axes_for(ax), values_of(result, "output_spectrum")
    ks, has_weights = np.arange(1, len(output) + 1), "embedding_spectrum" in result.measures
    embedding = values_of(result, "embedding_spectrum") if has_weights else 0 * output
    thickness = np.clip(200 / len(ks), 1.5, 8)
    ax.vlines(
        ks,
        0,
        output,
        color=style.BLUE,
        linewidth=thickness,
        label="output table" if has_weights else "logits",
    )
    if has_weights:
        ax.plot(ks, embedding, "o", color=style.ORANGE, markersize=4, label="embedding")
    ax.axhline(KEY_SHARE, color=style.GREY, linestyle="--", linewidth=1, label="key above this")
    if len(key := key_frequencies(result)) <= _MOST_LABELLED:
        for k in key:
            top = max(output[k - 1], embedding[k - 1])
            ax.annotate(str(k), (k, top), (0, 4), textcoords="offset points", ha="center", size=9)
    ax.set(xlabel="frequency k", ylabel="share of power")
    ax.set_ylim(0, 1.1 * max(output.max(), embedding.max(), KEY_SHARE))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    whole_ticks(ax)
    legend(ax)
    return ax


@overlaid
def plot_logit_forms(result: Result, ax: Axes | None = None) -> Axes:
    """A sample of the logits against what the pizza and the clock algorithms would give.

    Args:
        result: A result of `explain_modadd`.

    Returns:
        The Axes that it drew on.

    Example:
        >>> from glassgauge import explain_modadd, modadd, plots
        >>> result = explain_modadd(modadd.integrator(13, [1, 3, 4], neurons=16))
        >>> ax = plots.plot_logit_forms(result)
    """
    ax, logits = axes_for(ax), values_of(result, "shown_logit")
    for name, colour in {"pizza": style.ORANGE, "clock": style.BLUE}.items():
        r2 = result.value(f"{name}_r2")
        label = f"{name} form" + ("" if r2 is None else f", R² = {r2:.3f}")
        form = values_of(result, f"shown_{name}_form")
        ax.scatter(form, logits, s=8, color=colour, alpha=0.6, lw=0, label=label, rasterized=True)
    ax.axline((0, 0), slope=1, color=style.INK, linewidth=0.7)
    ax.set(xlabel="the form's prediction", ylabel="logit, less the pair's mean")
    legend(ax, markerscale=2)
    return ax


@overlaid
def plot_distance_dependence(result: Result, ax: Axes | None = None) -> Axes:
    """How the logits' strongest frequencies vary with x − y, beside a pizza's and a clock's.

    Args:
        result: A result of `explain_modadd`.

    Returns:
        The Axes that it drew on.

    Example:
        >>> from glassgauge import explain_modadd, modadd, plots
        >>> result = explain_modadd(modadd.integrator(13, [1, 3, 4], neurons=16))
        >>> ax = plots.plot_distance_dependence(result)
    """
    ax, p, frequencies = axes_for(ax), period(result), key_frequencies(result)
    amplitudes, means = values_of(result, "distance_amplitude"), values_of(result, "clock_scale")
    strongest = np.sort(np.argsort(-np.abs(means))[:_MOST_COMPARED])
    for index, colour in zip(strongest[means[strongest] != 0], style.SERIES, strict=False):
        k, relative = frequencies[index], amplitudes[:, index] / means[index]
        turn = k * values_of(result, "distance") % p / p
        ax.plot(turn, relative, ".", color=colour, label=f"k = {k}", rasterized=True)
    turn = np.linspace(0, 1, 201)
    ax.plot(turn, np.pi / 2 * np.abs(np.cos(np.pi * turn)), color=style.INK, lw=1, label="pizza")
    ax.axhline(1, color=style.INK, linestyle="--", linewidth=1, label="clock")
    ax.set(xlabel="k(x − y)/p, mod 1", ylabel="amplitude ÷ its mean")
    legend(ax, columns=5)
    return ax


def plot_interventions(result: Result, ax: Axes | None = None) -> Axes:
    """Accuracy with each key frequency removed, kept alone, or replaced by its integral.

    Args:
        result: A result of `explain_modadd`.

    Returns:
        The Axes that it drew on.

    Example:
        >>> from glassgauge import explain_modadd, modadd, plots
        >>> result = explain_modadd(modadd.integrator(13, [1, 3, 4], neurons=16))
        >>> ax = plots.plot_interventions(result)
    """
    ax = _edit_bars(result, ax, "accuracy")
    ax.set(ylabel="accuracy", ylim=(0, 1.04))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    return ax


def plot_intervention_margins(result: Result, ax: Axes | None = None) -> Axes:
    """The least margin after each edit of `plot_interventions`, where accuracy is too coarse.

    Args:
        result: A result of `explain_modadd`.

    Returns:
        The Axes that it drew on.

    Example:
        >>> from glassgauge import explain_modadd, modadd, plots
        >>> result = explain_modadd(modadd.integrator(13, [1, 3, 4], neurons=16))
        >>> ax = plots.plot_intervention_margins(result)
    """
    ax = _edit_bars(result, ax, "min_margin")
    ax.axhline(0, color=style.GREY, linewidth=1)
    ax.set_ylabel("least margin over pairs")
    return ax


def _edit_bars(result: Result, ax: Axes | None, quantity: str) -> Axes:
    ax, frequencies, unedited = axes_for(ax), key_frequencies(result), values_of(result, quantity)
    series = {
        f"{quantity}_removed": ("removed", style.RED),
        f"{quantity}_alone": ("kept alone", style.BLUE),
        f"{quantity}_integral": ("as its integral", style.GREEN),
    }
    shown = [name for name in series if name in result.measures]
    places, width = np.arange(len(frequencies)), 0.8 / len(shown)
    for index, name in enumerate(shown):
        (label, colour), bars = series[name], bars_of(result, name)
        at = places + (index - (len(shown) - 1) / 2) * width
        ax.bar(at, values_of(result, name), 0.9 * width, yerr=bars, color=colour, label=label)
    ax.axhline(float(unedited), color=style.INK, linestyle="--", linewidth=1, label="unedited")
    step = 1 + len(frequencies) // 16
    ax.set_xticks(places[::step], map(str, frequencies[::step]))
    ax.set_xlabel("frequency k")
    legend(ax, columns=4)
    return ax


@overlaid
def plot_certificate(result: Result, ax: Axes | None = None) -> Axes:
    """Each proof as a point of cost against certified accuracy, with the best one ringed.

    Args:
        result: A result of `explain_modadd`.

    Returns:
        The Axes that it drew on.

    Example:
        >>> from glassgauge import explain_modadd, modadd, plots
        >>> result = explain_modadd(modadd.integrator(13, [1, 3, 4], neurons=16))
        >>> ax = plots.plot_certificate(result)
    """
    size, ax = int(values_of(result, "certificate_size")), axes_for(ax)
    if "proof_method" in result.measures:
        methods = np.array(result.value("proof_method"))
        costs, shares = values_of(result, "proof_cost"), values_of(result, "proof_accuracy")
    else:  # A result from when there was one method.
        costs = values_of(result, "certificate_cost_curve")
        shares = values_of(result, "certified_accuracy_curve")
        methods = np.full(len(costs), "pairs")
    for method, (marker, colour) in _PROOF_STYLES.items():
        if (own := methods == method).any():
            line = f"{marker}-" if own.sum() > 1 else marker
            ax.plot(costs[own], shares[own], line, color=colour, ms=5, linewidth=1, label=method)
    ax.plot(1, result.value("accuracy"), "s", color=style.GREEN, label="enumeration", zorder=1)
    if proved := result.value("certified_accuracy"):
        point = result.value("certificate_cost"), proved
        ax.plot(*point, "o", color=style.INK, markerfacecolor="none", markersize=12)
        each = " each" if result.value("certificate_method") == "own frequencies" else ""
        label = f"K = {size}{each}"
        ax.annotate(label, point, (0, 9), textcoords="offset points", ha="center", size=9)
    low, high = min(costs.min(), 1), max(costs.max(), 1)
    # With a forward pass in them all the costs are near 1, and a logarithm would hide the gaps.
    if high > 4 * low:
        ax.set(xscale="log", xlim=(10 ** np.floor(np.log10(low / 1.2)), 1.3 * high))
        ax.xaxis.set_major_formatter("{x:g}")
    ax.margins(x=0.1)
    ax.set(
        xlabel="operations ÷ those of enumeration", ylabel="pairs proved right", ylim=(-0.04, 1.12)
    )
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    legend(ax)
    return ax


@overlaid
def plot_margins(result: Result, ax: Axes | None = None) -> Axes:
    """The pairs' true margins, and their certified lower bounds.

    Args:
        result: A result of `explain_modadd`.

    Returns:
        The Axes that it drew on.

    Example:
        >>> from glassgauge import explain_modadd, modadd, plots
        >>> result = explain_modadd(modadd.integrator(13, [1, 3, 4], neurons=16))
        >>> ax = plots.plot_margins(result)
    """
    ax = axes_for(ax)
    series = {
        "pair_margin": ("true", style.GREEN),
        "pair_certified_margin": ("certified", style.BLUE),
    }
    shown = {name: values_of(result, name).ravel() for name in series if name in result.arrays}
    shown = {name: margins[~np.isnan(margins)] for name, margins in shown.items()}  # x/0 has none.
    low, high = (edge(np.concatenate([[0], *shown.values()])) for edge in (np.min, np.max))
    edges = np.linspace(low, high if high - low > 1e-12 else low + 1, 81)
    for name, margins in shown.items():
        label, colour = series[name]
        ax.stairs(
            np.histogram(margins, edges)[0], edges, fill=True, color=colour, alpha=0.7, label=label
        )
    ax.axvline(0, color=style.INK, linewidth=1)
    ax.set(xlabel="right logit less the largest wrong one", ylabel="pairs")
    legend(ax)
    return ax
