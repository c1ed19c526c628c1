"""Figures of the phase change with a ReLU read-out."""

import numpy as np
from matplotlib.axes import Axes

from glassgauge.core import InputError, Result
from glassgauge.core.checks import one_of
from glassgauge.plots import style
from glassgauge.plots.style import axes_for, legend, values_of

_QUANTITIES = {
    "k_theta_degrees": "kθ (degrees)",
    "spectral_radius": "spectral radius ρ",
    "relative_loss": style.RELATIVE_LOSS,
}
_RANKING_STYLES = ((style.RED, "o", -1), (style.GREEN, "D", 1))


def plot_phase_diagram(
    result: Result,
    ax: Axes | None = None,
    *,
    quantity: str = "k_theta_degrees",
    trained: Result | None = None,
) -> Axes:
    """Each local minimum of the loss over sparsity, drawn thick where it is the best.

    Args:
        result: A result of `phase_diagram`.
        trained: A result of `phase_change` at the same delay and length, whose top runs are laid
            over it.

    Returns:
        The Axes that it drew on.

    Example:
        >>> from glassgauge import memory, plots
        >>> result = memory.phase_diagram(delay=0, length=2, max_sparsity=0.01)
        >>> ax = plots.plot_phase_diagram(result)
    """
    ax, quantity = axes_for(ax, (6.4, 4.2)), one_of("quantity", quantity, list(_QUANTITIES))
    sparsities, branches = values_of(result, "sparsities"), values_of(result, f"branch_{quantity}")
    shares = values_of(result, "branch_relative_loss")
    for index, branch in enumerate(branches):
        label = None if index else "local minima"
        ax.plot(sparsities, branch, color=style.GREY, linewidth=0.9, label=label)
    edges = [sparsities[0], *result.value("transition_sparsities"), sparsities[-1]]
    for index, row in enumerate(result.value("phase_branches")):
        exists = np.isfinite(shares[row])
        span = np.linspace(edges[index], edges[index + 1], 50)
        best = np.interp(span, sparsities[exists], branches[row, exists])
        label = None if index else "exact optimum"
        narrow = span[-1] - span[0] < 0.02  # Then it must stand out from the runs drawn over it.
        width, layer = (7, 4) if narrow else (3.5, 2)
        ax.plot(
            span,
            best,
            color=style.BLUE,
            lw=width,
            zorder=layer,
            solid_capstyle="round",
            label=label,
        )
    for edge in edges[1:-1]:
        ax.axvline(edge, color=style.BLUE, linewidth=0.6, linestyle=":")
    if trained is not None:
        if any(trained.inputs[name] != result.inputs[name] for name in ("delay", "length")):
            raise InputError("The trained populations have another delay or length.")
        tops = values_of(trained, f"each_top_{quantity}")
        for index, ranking in enumerate(trained.value("rankings")):
            colour, marker, side = _RANKING_STYLES[index]
            across = np.repeat(values_of(trained, "sparsities") + 0.003 * side, tops.shape[-1])
            label, up = f"top runs by {ranking} loss", tops[:, index].ravel()
            ax.scatter(
                across, up, 11, colour, marker=marker, lw=0, label=label, zorder=3, alpha=0.8
            )
    ax.set(xlabel="sparsity", ylabel=_QUANTITIES[quantity])
    legend(ax, columns=2)
    return ax


def plot_phase_change(
    result: Result, ax: Axes | None = None, *, quantity: str = "k_theta_degrees"
) -> Axes:
    """The mean and standard deviation over the top 1% at each sparsity, under each ranking.

    Args:
        result: A result of `phase_change`.

    Returns:
        The Axes that it drew on.

    Example:
        >>> from glassgauge import plots
        >>> from glassgauge.workflows import superposition
        >>> result = superposition.phase_change(delay=2, sparsities=[0, 0.9], models=1, steps=0)
        >>> ax = plots.plot_phase_change(result)
    """
    ax, quantity = axes_for(ax), one_of("quantity", quantity, list(_QUANTITIES))
    sparsities, tops = values_of(result, "sparsities"), values_of(result, f"each_top_{quantity}")
    for index, ranking in enumerate(result.value("rankings")):
        colour, marker, _ = _RANKING_STYLES[index]
        mean, spread = tops[:, index].mean(axis=-1), tops[:, index].std(axis=-1)
        ax.plot(sparsities, mean, marker=marker, ms=3, color=colour, label=f"by {ranking} loss")
        ax.fill_between(sparsities, mean - spread, mean + spread, color=colour, alpha=0.2, lw=0)
    ax.set(xlabel="sparsity", ylabel=f"{_QUANTITIES[quantity]}, top 1%")
    legend(ax)
    return ax
