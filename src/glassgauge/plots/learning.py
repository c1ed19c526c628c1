"""Figures of one run along its training. They take a result with `recorded_` arrays."""

import numpy as np
from matplotlib.axes import Axes

from glassgauge.core import Result
from glassgauge.core.typing import Floats
from glassgauge.plots import style
from glassgauge.plots.features import draw_features
from glassgauge.plots.memory import TERM_STYLES
from glassgauge.plots.overlay import overlaid
from glassgauge.plots.style import axes_for, legend, values_of

_LAGS_PAST_DELAY = 8
_MOST_RECORDS = 120


@overlaid
def plot_learning_loss(result: Result, ax: Axes | None = None) -> Axes:
    """The exact loss and its terms along the run, beside the sampled loss.

    Args:
        result: A result of `learning_dynamics`, or of `train_delay` with `record_every`.

    Returns:
        The Axes that it drew on.

    Example:
        >>> from glassgauge import memory, models, plots
        >>> run = [memory.two_unit_network(0, 0, 0, gain) for gain in (0.1, 0.5, 1)]
        >>> result = memory.learning_dynamics(run, [0, 10, 100], models.DelayTask(delay=1))
        >>> ax = plots.plot_learning_loss(result)
    """
    ax, steps = _step_axes(result, ax)
    for name, (label, colour) in TERM_STYLES.items():
        if f"recorded_{name}" in result.arrays and _thinned(result, f"recorded_{name}").any():
            ax.plot(steps, _thinned(result, f"recorded_{name}"), color=colour, label=label)
    looks = {
        "loss": {"color": style.INK, "linewidth": 2, "label": "loss"},
        "loss_sampled": {"color": style.RED, "linestyle": ":", "label": "sampled"},
    }
    curves = {
        n: _thinned(result, f"recorded_{n}") for n in looks if f"recorded_{n}" in result.arrays
    }
    for name, curve in curves.items():
        ax.plot(steps, curve, **looks[name])  # type: ignore[arg-type]
    # A random start can lose far more than anything after it, and would flatten the rest.
    ceiling = 3 * max(float(np.nanmedian(curve)) for curve in curves.values())
    ceiling = max(ceiling, 1.5 * (result.value("loss_zero_predictor") or 0))
    low, high = ax.get_ylim()
    ax.set_ylim(max(low, -ceiling), min(high, ceiling))
    ax.axhline(0, color=style.GREY, linewidth=0.8)
    ax.set_ylabel("mean loss")
    legend(ax)
    return ax


def plot_learning_response(result: Result, ax: Axes | None = None) -> Axes:
    """How strongly each lag of the first input reaches the first output, along the run.

    Args:
        result: A result of `learning_dynamics`, or of `train_delay` with `record_every`.

    Returns:
        The Axes that it drew on.

    Example:
        >>> from glassgauge import memory, models, plots
        >>> run = [memory.two_unit_network(0, 0, 0, gain) for gain in (0.1, 0.5, 1)]
        >>> result = memory.learning_dynamics(run, [0, 10, 100], models.DelayTask(delay=1))
        >>> ax = plots.plot_learning_response(result)
    """
    ax, steps = _step_axes(result, ax)
    delay = result.inputs["delay"]
    responses = _thinned(result, "recorded_impulse_response")[:, :, 0, 0].T
    for lag, response in enumerate(responses[: delay + 1 + _LAGS_PAST_DELAY]):
        colour = style.BLUE if lag < delay else style.RED if lag == delay else style.GREY
        role = {0: "intermediate", delay + 1: "historical", delay: "output"}.get(lag)
        width = 2.2 if lag == delay else 1
        ax.plot(
            steps, response, color=colour, linewidth=width, label=role, zorder=2 + (lag == delay)
        )
        if lag <= delay < 8:
            end = (steps[-1], response[-1])
            ax.annotate(
                f"lag {lag}", end, (3, -3), textcoords="offset points", color=colour, size=9
            )
    ax.axhline(0, color=style.GREY, linewidth=0.8)
    ax.set_ylabel("impulse response")
    legend(ax)
    return ax


def plot_learning_geometry(result: Result, ax: Axes | None = None) -> Axes:
    """The features at six points of the run, closer together at its start.

    Args:
        result: A result of `learning_dynamics`, or of `train_delay` with `record_every`.

    Returns:
        The Axes that it drew on.

    Example:
        >>> from glassgauge import memory, models, plots
        >>> run = [memory.two_unit_network(0, 0, 0, gain) for gain in (0.1, 0.5, 1)]
        >>> result = memory.learning_dynamics(run, [0, 10, 100], models.DelayTask(delay=1))
        >>> ax = plots.plot_learning_geometry(result)
    """
    frame, panels = style.panel_grid(ax, 2, 3, cell=1.85)
    steps, planes = values_of(result, "recorded_step"), values_of(result, "recorded_feature_plane")
    chosen = np.unique(np.append(0, np.geomspace(1, len(steps), 6)[1:].round() - 1).astype(int))
    radii, angles = (
        values_of(result, f"recorded_{n}") for n in ("spectral_radius", "theta_degrees")
    )
    for panel in panels.flat[len(chosen) :]:
        panel.set_visible(False)
    for panel, record in zip(panels.flat, chosen, strict=False):
        relu = result.inputs["readout"] == "relu"
        draw_features(panel, planes[record], result.inputs["delay"], shade_below=relu, small=True)
        title = f"step {steps[record]:,.0f}\nρ = {radii[record]:.2f}, θ = {angles[record]:.0f}°"
        panel.set_title(title, fontsize=8, pad=2)
    return frame


def plot_learning_bias(result: Result, ax: Axes | None = None) -> Axes:
    """The first output's bias, beside the best bias for the weights of that moment.

    Args:
        result: The same as for `plot_learning_loss`, for a linear network with a linear read-out.

    Returns:
        The Axes that it drew on.

    Example:
        >>> from glassgauge import memory, models, plots
        >>> run = [memory.two_unit_network(0, 0, 0, gain) for gain in (0.1, 0.5, 1)]
        >>> result = memory.learning_dynamics(run, [0, 10, 100], models.DelayTask(delay=1))
        >>> ax = plots.plot_learning_bias(result)
    """
    ax, steps = _step_axes(result, ax)
    ax.plot(steps, _thinned(result, "recorded_bias")[:, 0], color=style.BLUE, label="learnt")
    best = _thinned(result, "recorded_optimal_bias")[:, 0]
    ax.plot(steps, best, color=style.ORANGE, linestyle="--", label="best")
    ax.set_ylabel("output bias")
    legend(ax)
    return ax


def _step_axes(result: Result, ax: Axes | None) -> tuple[Axes, Floats]:
    """Logarithmic past the first record, since the stages of learning come early."""
    ax, steps = axes_for(ax), _thinned(result, "recorded_step")
    first = steps[steps > 0].min(initial=steps.max() or 1)
    ax.set_xscale("symlog", linthresh=10 ** np.ceil(np.log10(first)), linscale=0.4)
    ax.set_xlabel("training step")
    ax.set_xlim(0, 1.4 * (steps.max() or 1))
    return ax, steps


def _thinned(result: Result, name: str) -> Floats:
    """Records spaced evenly on the logarithmic axis. All of them would blot its right end."""
    values = values_of(result, name)
    records = np.unique(np.geomspace(1, len(values), _MOST_RECORDS).round().astype(int) - 1)
    return values.take(records, axis=0)
