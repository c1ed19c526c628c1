"""Figures of one recurrent network's loss, eigenvalues and capacity."""

import numpy as np
from matplotlib.axes import Axes

from glassgauge.core import Result
from glassgauge.plots import style
from glassgauge.plots.overlay import overlaid
from glassgauge.plots.style import axes_for, bars_of, legend, values_of, whole_ticks
from glassgauge.words.drawn import MOST_INPUTS

TERM_STYLES = {
    "loss_task": ("task", style.BLUE),
    "loss_projection": ("projection", style.ORANGE),
    "loss_mean_correction": ("mean correction", style.GREEN),
    "loss_composition": ("composition", style.PURPLE),
    "loss_bias": ("bias", style.SKY),
}


def plot_loss_terms(result: Result, ax: Axes | None = None) -> Axes:
    """A waterfall from 0 through each term to the loss, beside the sampled loss.

    Args:
        result: A result of `linear_loss`, or of `explain_memory` with a delay.

    Returns:
        The Axes that it drew on.

    Example:
        >>> from glassgauge import memory, models, plots
        >>> spiral = models.Rnn(W_h=[[0, -0.5], [0.5, 0]], W_x=[1, 0], W_y=[0, 1])
        >>> result = memory.linear_loss(spiral, models.DelayTask(delay=1))
        >>> ax = plots.plot_loss_terms(result)
    """
    ax = axes_for(ax)
    labels: list[str] = []
    level = 0.0
    for name, (label, colour) in [*_terms_in(result).items(), ("loss", ("loss", style.INK))]:
        value = float(values_of(result, name))
        start = 0.0 if name == "loss" else level
        ax.barh(len(labels), value, left=start, height=0.62, color=colour)
        ax.annotate(
            f"{value:.3g}" if name == "loss" else f"{value:+.3g}",
            (max(start, start + value), len(labels)),
            xytext=(7, 0),
            textcoords="offset points",
            va="center",
            fontsize=9,
        )
        level = start + value
        if name != "loss":
            ax.plot([level] * 2, [len(labels), len(labels) + 1], color=style.GREY, linewidth=0.7)
        labels.append(label)
    if (reach := bars_of(result, "loss_sampled")) is not None:
        sampled = values_of(result, "loss_sampled")
        ax.errorbar(sampled, len(labels), xerr=reach, fmt="o", color=style.RED, capsize=3)
        labels.append("sampled")
    ax.set_yticks(range(len(labels)), labels)
    ax.set_ylim(len(labels) - 0.5, -0.6)
    ax.axvline(0, color=style.GREY, linewidth=0.8)
    ax.use_sticky_edges = False
    left, right = ax.get_xlim()
    ax.set_xlim(left, right + 0.2 * (right - left))
    ax.locator_params(axis="x", nbins=5)
    ax.set_xlabel("contribution to the mean loss")
    return ax


@overlaid
def plot_loss_per_step(result: Result, ax: Axes | None = None) -> Axes:
    """The loss at each step, with its terms and the sampled values.

    Args:
        result: A result of `linear_loss` or `relu_loss`, or of `explain_memory` with a delay.

    Returns:
        The Axes that it drew on.

    Example:
        >>> from glassgauge import memory, models, plots
        >>> spiral = models.Rnn(W_h=[[0, -0.5], [0.5, 0]], W_x=[1, 0], W_y=[0, 1])
        >>> result = memory.linear_loss(spiral, models.DelayTask(delay=1))
        >>> ax = plots.plot_loss_per_step(result)
    """
    ax = axes_for(ax)
    loss = values_of(result, "loss_per_step")
    steps = np.arange(1, len(loss) + 1)
    for name, (label, colour) in _terms_in(result).items():
        ax.plot(steps, values_of(result, f"{name}_per_step"), color=colour, label=label)
    if result.measures["loss_per_step"].kind != "estimate":
        ax.plot(steps, loss, color=style.INK, linewidth=2, label="loss")
    if "loss_sparse_approximation_per_step" in result.measures:
        approximate = values_of(result, "loss_sparse_approximation_per_step")
        ax.plot(steps, approximate, "--", color=style.PURPLE, label="sparse approximation")
    if (bars := bars_of(result, "loss_sampled_per_step")) is not None:
        shown = slice(None, None, 1 + len(steps) // 60)
        sampled = values_of(result, "loss_sampled_per_step")[shown]
        ax.errorbar(steps[shown], sampled, bars[shown], fmt=".", color=style.RED, label="sampled")
    ax.axhline(0, color=style.GREY, linewidth=0.8)
    ax.set(xlabel="step of the sequence", ylabel=style.measure_label("loss"))
    whole_ticks(ax)
    legend(ax)
    return ax


def _terms_in(result: Result) -> dict[str, tuple[str, str]]:
    """The terms that the result has, without the bias of a network that has none."""
    return {
        name: look
        for name, look in TERM_STYLES.items()
        if result.value(name) is not None and (name != "loss_bias" or result.value(name))
    }


@overlaid
def plot_eigenvalues(result: Result, ax: Axes | None = None) -> Axes:
    """The eigenvalues of W_h in the unit disc.

    Args:
        result: A result of `spectrum`, or of `explain_memory` for an `Rnn`.

    Returns:
        The Axes that it drew on.

    Example:
        >>> from glassgauge import memory, models, plots
        >>> spiral = models.Rnn(W_h=[[0, -0.5], [0.5, 0]], W_x=[1, 0], W_y=[0, 1])
        >>> result = memory.spectrum(spiral)
        >>> ax = plots.plot_eigenvalues(result)
    """
    ax = axes_for(ax)
    real, imag = values_of(result, "eigenvalues_real"), values_of(result, "eigenvalues_imag")
    style.unit_disc(ax)
    ax.axhline(0, color=style.FAINT, linewidth=1, zorder=1)
    ax.axvline(0, color=style.FAINT, linewidth=1, zorder=1)
    ax.plot([0, real[0]], [0, imag[0]], color=style.BLUE, linewidth=0.9, linestyle="--")
    colours = np.where(np.hypot(real, imag) < 1, style.BLUE, style.RED)
    ax.scatter(real, imag, s=float(np.clip(900 / len(real), 6, 45)), c=colours, zorder=3)
    radius, theta = result.value("spectral_radius"), result.value("theta_degrees")
    ax.set_title(
        f"spectral radius ρ = {radius:.4g},  turn θ = {theta:.1f}°", fontsize=10, color=style.INK
    )
    return ax


@overlaid
def plot_capacity(result: Result, ax: Axes | None = None) -> Axes:
    """The memory curve: R² against lag, for each input where there are few, and any baseline.

    Args:
        result: A result of `explain_memory`, `memory_capacity`, `measured_memory` or
            `memory_on_data`.

    Returns:
        The Axes that it drew on.

    Example:
        >>> from glassgauge import memory, models, plots
        >>> fast, slow = (memory.memory_capacity(models.Rnn([[g]], [1])) for g in (0.5, 0.9))
        >>> ax = plots.plot_capacity(fast, label="fast")
        >>> ax = plots.plot_capacity(slow, ax, label="slow")
    """
    ax = axes_for(ax)
    inputs = len(result.value("capacity_per_input") or [0])
    curve = values_of(result, "capacity_per_lag") / inputs
    quiet = None
    if "capacity_per_lag_noiseless" in result.measures:
        quiet = values_of(result, "capacity_per_lag_noiseless") / inputs
    # The exact curve runs on to 1e-10, and most of that would be an empty axis.
    tallest = curve if quiet is None else np.maximum(curve, quiet)
    last = np.flatnonzero(tallest >= 2e-3 * tallest.max()).max(initial=0)
    lags = np.arange(min(len(curve), int(1.1 * last) + 4))
    noun = "component" if "input_components" in result.inputs else "input"
    names = result.inputs.get("input_names")
    if 1 < inputs <= MOST_INPUTS:
        for index, own in enumerate(values_of(result, "capacity_curves")[lags].T):
            name = style.literal(names[index][:24]) if names else f"{noun} {index}"
            ax.plot(lags, own, color=style.SERIES[index], linewidth=1, label=name)
    has_baseline = "baseline_per_lag" in result.measures
    label = "with noise" if quiet is not None else "from the state" if has_baseline else None
    label = f"mean over {inputs} {noun}s" if inputs > 1 else label
    colour = style.BLUE if inputs == 1 else style.INK
    ax.plot(lags, curve[lags], marker="." if len(lags) <= 60 else "", color=colour, label=label)
    ax.fill_between(lags, curve[lags], color=colour, alpha=0.1, linewidth=0)
    if (bars := bars_of(result, "capacity_per_lag")) is not None:
        band = bars[lags] / inputs
        ax.fill_between(lags, curve[lags] - band, curve[lags] + band, color=colour, alpha=0.3, lw=0)
    if quiet is not None:
        ax.plot(lags, quiet[lags], color=style.GREY, linestyle="--", label="without noise")
    if has_baseline:
        baseline = values_of(result, "baseline_per_lag")[lags] / inputs
        ax.plot(lags, baseline, "--", color=style.RED, label="from the present input alone")
    delay = result.inputs.get("delay")
    if delay is not None and delay <= lags[-1]:
        ax.axvline(delay, color=style.RED, linewidth=1, linestyle=":", label=f"delay {delay}")
    # The measure is a sum over inputs, but these curves are each input's own and their mean.
    quantity = style.measure_label("capacity_per_lag") if inputs == 1 else "memory capacity (R²)"
    ax.set(xlabel=style.LAG, ylabel=quantity)
    ax.set_ylim(0, None if tallest.any() else 1)
    whole_ticks(ax)
    legend(ax, columns=2 if has_baseline else 3)
    return ax
