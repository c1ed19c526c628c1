"""Figures of what is measured by running a network: overlaps, degrees and fixed points."""

import numpy as np
from matplotlib.axes import Axes

from glassgauge.core import Result
from glassgauge.plots import style
from glassgauge.plots.overlay import overlaid
from glassgauge.plots.style import axes_for, bars_of, legend, values_of, whole_ticks

_MOST_NAMED, _MOST_VECTOR_MARKS = 4, 2_000


def plot_lag_overlaps(result: Result, ax: Axes | None = None) -> Axes:
    """How nearly the features of each two lags share their directions.

    Args:
        result: A result of `memory_on_data` or `measured_memory`, or of `explain_memory` where that
            measured the memory.

    Returns:
        The Axes that it drew on.

    Example:
        >>> import numpy as np
        >>> from glassgauge import memory, models, plots
        >>> spiral = models.Rnn(W_h=[[0, -0.5], [0.5, 0]], W_x=[1, 0], W_y=[0, 1])
        >>> result = memory.memory_on_data(spiral, np.random.default_rng(0).random(500), length=4)
        >>> ax = plots.plot_lag_overlaps(result)
    """
    ax = axes_for(ax)
    image = ax.imshow(values_of(result, "lag_overlaps"), vmin=0, vmax=1, cmap="Blues")
    ax.figure.colorbar(image, ax=ax, label="overlap (squared cosine)")
    ax.set(xlabel="lag", ylabel="lag")
    whole_ticks(ax)
    ax.locator_params(axis="y", integer=True)
    return ax


def plot_capacity_by_degree(result: Result, ax: Axes | None = None) -> Axes:
    """The capacity for polynomials of each degree, and their sum beside the number of units.

    Args:
        result: A result of `measured_memory` with `degrees`, or of `explain_memory` for a nonlinear
            network on random numbers.

    Returns:
        The Axes that it drew on.

    Example:
        >>> from glassgauge import memory, models, plots
        >>> unit = models.Rnn(W_h=[[0.5]], W_x=[2], activation="tanh")
        >>> result = memory.measured_memory(unit, degrees=True, length=2)
        >>> ax = plots.plot_capacity_by_degree(result)
    """
    ax = axes_for(ax)
    capacity = values_of(result, "capacity_per_degree")
    reach = bars_of(result, "capacity_per_degree")
    labels = [f"degree {degree + 1}" for degree in range(len(capacity))]
    bars = ax.bar(labels, capacity, yerr=reach, color=style.BLUE)
    ax.bar_label(bars, fmt="%.3g", fontsize=9)
    ax.bar_label(ax.bar("together", capacity.sum(), color=style.GREY), fmt="%.3g", fontsize=9)
    if units := result.inputs.get("hidden"):
        ax.axhline(units, color=style.RED, linestyle=":", label="the number of units")
        legend(ax)
    ax.set_ylabel("capacity")
    return ax


@overlaid
def plot_fixed_points(result: Result, ax: Axes | None = None) -> Axes:
    """The eigenvalues of the Jacobian at every fixed point: by point, or if many, by stability.

    Args:
        result: A result of `explain_dynamics`, or of `explain_memory` where that found fixed
            points.

    Returns:
        The Axes that it drew on.

    Example:
        >>> from glassgauge import explain_dynamics, plots
        >>> result = explain_dynamics({"W_h": [[2.0]], "W_x": [1.0]}, activation="tanh")
        >>> ax = plots.plot_fixed_points(result)
    """
    ax = axes_for(ax)
    real = values_of(result, "jacobian_eigenvalues_real")
    imag = values_of(result, "jacobian_eigenvalues_imag")
    stable = np.array(result.value("fixed_point_stable"))
    style.unit_disc(ax)
    words = np.where(stable, "stable", "not stable")
    labels = np.array([f"point {point}, {word}" for point, word in enumerate(words)])
    if len(stable) > _MOST_NAMED:
        labels = np.array([f"{word}: {np.sum(words == word)} of {len(words)}" for word in words])
    for colour, label in zip(style.SERIES, dict.fromkeys(labels), strict=False):
        own = labels == label
        ax.scatter(
            real[own],
            imag[own],
            s=float(np.clip(900 / real[own].size, 6, 45)),
            color=colour,
            marker="o" if stable[own][0] else "x",
            label=label,
            rasterized=real.size > _MOST_VECTOR_MARKS,
        )
    legend(ax, columns=2)
    return ax
