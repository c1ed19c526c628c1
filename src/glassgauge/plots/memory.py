"""Figures of one recurrent network."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Circle, Rectangle

from glassgauge.core import Result
from glassgauge.core.typing import Array, Floats
from glassgauge.plots import style
from glassgauge.plots.style import axes_for, errors_of, legend, values_of, whole_ticks

TERM_STYLES = {
    "loss_task": ("task", style.BLUE),
    "loss_projection": ("projection", style.ORANGE),
    "loss_mean_correction": ("mean correction", style.GREEN),
    "loss_composition": ("composition", style.PURPLE),
    "loss_bias": ("bias", style.SKY),
}
_MOST_INPUTS = 6
_MOST_LAGS = 200


def plot_features(result: Result, ax: Axes | None = None) -> Axes:
    """The feature vectors w_s, with the read-out pointing up and w_k starred."""
    ax = axes_for(ax)
    delay, has_readout = result.inputs.get("delay"), "impulse_response" in result.arrays
    points = values_of(result, "feature_plane")[: max(_MOST_LAGS, (delay or 0) + 1), :_MOST_INPUTS]
    draw_features(ax, points, delay, shade_below=result.inputs.get("readout") == "relu")
    if has_readout:
        ax.annotate(
            "",
            xy=(0, 1),
            xycoords=("data", "axes fraction"),
            xytext=(0, 0),
            textcoords="data",
            arrowprops={"arrowstyle": "-|>", "color": style.INK, "linewidth": 1, "shrinkA": 0},
            zorder=1,
        )
    several = result.inputs.get("outputs", 1) > 1
    readout = "read-out 0" if several else "the read-out"
    ax.set_xlabel(f"across {readout}" if has_readout else "first principal direction")
    ax.set_ylabel(f"along {readout}, $a_s$" if has_readout else "second principal direction")
    if ax.get_legend_handles_labels()[0]:
        legend(ax)
    return ax


def draw_features(
    ax: Axes, points: Floats, delay: int | None, *, shade_below: bool, numbered: bool = True
) -> None:
    """Draw features (lag, input, 2) as spokes, joined in order of lag."""
    lags, inputs = np.arange(len(points)), points.shape[1]
    reach = float(np.nanmax(np.abs(points), initial=0)) or 1.0
    for index in range(inputs):
        x, y = points[:, index].T
        colour = style.SERIES[index]
        ax.plot(x, y, color=style.GREY if inputs == 1 else colour, linewidth=0.7, alpha=0.6)
        for role, chosen in _lags_by_role(lags, delay).items():
            look: dict[str, Any] = _ROLE_STYLES[role] | ({"color": colour} if inputs > 1 else {})
            label = role if inputs == 1 else f"input {index}"
            named = delay is not None if inputs == 1 else role in ("output", "feature")
            ax.plot(x[chosen], y[chosen], linestyle="", label=label if named else None, **look)
            if role != "historical":
                for lag in chosen[:32]:
                    ax.plot([0, x[lag]], [0, y[lag]], color=look["color"], linewidth=0.8, alpha=0.4)
        if numbered and inputs <= 2:
            _number_lags(ax, points[:, index], delay, reach)
    ax.plot([-0.15 * reach, 0.15 * reach], [-0.15 * reach, 0.15 * reach], alpha=0)
    ax.axhline(0, color=style.FAINT, linewidth=1, zorder=0)
    ax.set_aspect("equal", adjustable="datalim")
    ax.margins(0.12)
    if shade_below:
        # Added as a bare artist, so that its size does not stretch the axes.
        shade = Rectangle((-1e3 * reach, 0), 2e3 * reach, -1e3 * reach, color="#F1F5F9", zorder=-1)
        ax.add_artist(shade)


_ROLE_STYLES: dict[str, dict[str, Any]] = {
    "feature": {"marker": "o", "markersize": 4.5, "color": style.BLUE},
    "intermediate": {"marker": "o", "markersize": 5.5, "color": style.BLUE, "zorder": 3},
    "output": {"marker": "*", "markersize": 15, "color": style.RED, "zorder": 4},
    "historical": {"marker": "o", "markersize": 3.5, "color": style.GREY},
}


def _lags_by_role(lags: Array, delay: int | None) -> dict[str, Array]:
    if delay is None:
        return {"feature": lags}
    roles = {"intermediate": lags < delay, "output": lags == delay, "historical": lags > delay}
    return {role: lags[chosen] for role, chosen in roles.items() if chosen.any()}


def _number_lags(ax: Axes, points: Floats, delay: int | None, reach: float) -> None:
    """Label the output feature and the first lags, leaving out labels that would collide."""
    taken = [np.zeros(2)]
    for lag in [*([] if delay is None else [delay]), *range(min(len(points), 13))]:
        point = points[lag]
        crowded = min(np.hypot(*(point - other)) for other in taken) < 0.07 * reach
        if not np.isfinite(point).all() or (crowded and (lag != delay or len(taken) > 1)):
            continue
        taken.append(point)
        outward = point / (np.hypot(*point) or 1.0) * (15 if lag == delay else 11)
        ax.annotate(
            f"$w_{{{lag}}}$",
            tuple(point),
            xytext=tuple(outward),
            textcoords="offset points",
            ha="center",
            va="center",
            fontsize=9,
            color=style.RED if lag == delay else style.INK,
        )


def plot_impulse_response(result: Result, ax: Axes | None = None) -> Axes:
    """a_s against lag, with the target of the delay task. Several outputs show the first."""
    ax = axes_for(ax)
    responses = values_of(result, "impulse_response")[:, 0, :_MOST_INPUTS]
    lags, delay = np.arange(len(responses)), result.inputs.get("delay")
    if responses.shape[1] == 1 and len(lags) <= _MOST_LAGS:
        errors = errors_of(result, "impulse_response")
        bars = None if errors is None else 2 * errors.reshape(len(lags), -1)[:, 0]
        for role, chosen in _lags_by_role(lags, delay).items():
            ax.bar(
                chosen,
                responses[chosen, 0],
                yerr=None if bars is None else bars[chosen],
                color=_ROLE_STYLES[role]["color"],
                label=None if delay is None else role,
            )
    else:
        for index, response in enumerate(responses.T):
            marker = "." if len(lags) <= _MOST_LAGS else ""
            ax.plot(
                lags, response, marker=marker, color=style.SERIES[index], label=f"input {index}"
            )
    if delay is not None:
        ax.plot(delay, 1, "_", markersize=14, markeredgewidth=2, color=style.INK, label="target")
    ax.axhline(0, color=style.GREY, linewidth=0.8)
    several = result.inputs.get("outputs", 1) > 1
    ax.set(xlabel="lag $s$", ylabel="$a_s$ at output 0" if several else "impulse response $a_s$")
    whole_ticks(ax)
    if ax.get_legend_handles_labels()[0]:
        legend(ax, columns=4)
    return ax


def plot_loss_terms(result: Result, ax: Axes | None = None) -> Axes:
    """A waterfall from 0 through each term to the loss, beside the sampled loss."""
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
    error = errors_of(result, "loss_sampled")
    if error is not None:
        sampled = values_of(result, "loss_sampled")
        ax.errorbar(sampled, len(labels), xerr=2 * error, fmt="o", color=style.RED, capsize=3)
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


def plot_loss_per_step(result: Result, ax: Axes | None = None) -> Axes:
    """The loss at each step, with its terms and the sampled values."""
    ax = axes_for(ax)
    loss = values_of(result, "loss_per_step")
    steps = np.arange(1, len(loss) + 1)
    for name, (label, colour) in _terms_in(result).items():
        ax.plot(steps, values_of(result, f"{name}_per_step"), color=colour, label=label)
    if result.measures["loss_per_step"].kind == "exact":
        ax.plot(steps, loss, color=style.INK, linewidth=2, label="loss")
    errors = errors_of(result, "loss_sampled_per_step")
    if errors is not None:
        shown = slice(None, None, 1 + len(steps) // 60)
        sampled = values_of(result, "loss_sampled_per_step")[shown]
        ax.errorbar(
            steps[shown], sampled, 2 * errors[shown], fmt=".", color=style.RED, label="sampled"
        )
    ax.axhline(0, color=style.GREY, linewidth=0.8)
    ax.set(xlabel="step $t$", ylabel="expected loss $L(t)$")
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


def plot_eigenvalues(result: Result, ax: Axes | None = None) -> Axes:
    """The eigenvalues of W_h in the unit disc."""
    ax = axes_for(ax)
    real, imag = values_of(result, "eigenvalues_real"), values_of(result, "eigenvalues_imag")
    ax.add_patch(Circle((0, 0), 1, facecolor="#F1F5F9", edgecolor=style.GREY, zorder=0))
    ax.axhline(0, color=style.FAINT, linewidth=1, zorder=1)
    ax.axvline(0, color=style.FAINT, linewidth=1, zorder=1)
    ax.plot([0, real[0]], [0, imag[0]], color=style.BLUE, linewidth=0.9, linestyle="--")
    colours = np.where(np.hypot(real, imag) < 1, style.BLUE, style.RED)
    ax.scatter(real, imag, s=float(np.clip(900 / len(real), 6, 45)), c=colours, zorder=3)
    ax.set_aspect("equal", adjustable="datalim")
    ax.set(xlabel="real part", ylabel="imaginary part")
    radius, theta = result.value("spectral_radius"), result.value("theta_degrees")
    ax.set_title(f"ρ = {radius:.4g},  θ = {theta:.1f}°", fontsize=10, color=style.INK)
    return ax


def plot_capacity(result: Result, ax: Axes | None = None) -> Axes:
    """The memory curve: R² against lag, for each input where there are few."""
    ax = axes_for(ax)
    inputs = result.inputs.get("features", len(result.value("capacity_per_input") or [0]))
    curve = values_of(result, "capacity_per_lag") / inputs
    quiet = None
    if "capacity_per_lag_noiseless" in result.measures:
        quiet = values_of(result, "capacity_per_lag_noiseless") / inputs
    # The exact curve runs on to 1e-10, and most of that would be an empty axis.
    tallest = curve if quiet is None else np.maximum(curve, quiet)
    last = np.flatnonzero(tallest > 2e-3 * tallest.max()).max(initial=0)
    lags = np.arange(min(len(curve), int(1.1 * last) + 4))
    if 1 < inputs <= _MOST_INPUTS:
        for index, own in enumerate(values_of(result, "capacity_curves")[lags].T):
            ax.plot(lags, own, color=style.SERIES[index], linewidth=1, label=f"input {index}")
    label = "mean over inputs" if inputs > 1 else "with noise" if quiet is not None else None
    colour = style.BLUE if inputs == 1 else style.INK
    ax.plot(lags, curve[lags], marker="." if len(lags) <= 60 else "", color=colour, label=label)
    ax.fill_between(lags, curve[lags], color=colour, alpha=0.1, linewidth=0)
    errors = errors_of(result, "capacity_per_lag")
    if errors is not None:
        band = 2 * errors[lags] / inputs
        ax.fill_between(lags, curve[lags] - band, curve[lags] + band, color=colour, alpha=0.3, lw=0)
    if quiet is not None:
        ax.plot(lags, quiet[lags], color=style.GREY, linestyle="--", label="without noise")
    delay = result.inputs.get("delay")
    if delay is not None and delay <= lags[-1]:
        ax.axvline(delay, color=style.RED, linewidth=1, linestyle=":", label=f"delay {delay}")
    ax.set(xlabel="lag $s$", ylabel="capacity ($R^2$ of $x_{t-s}$ from the state)")
    ax.set_ylim(bottom=0)
    whole_ticks(ax)
    if ax.get_legend_handles_labels()[0]:
        legend(ax)
    return ax
