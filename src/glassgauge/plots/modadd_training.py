"""Figures of a modular-addition network over its training."""

from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from glassgauge.core import Result
from glassgauge.plots import style
from glassgauge.plots.overlay import overlaid
from glassgauge.plots.style import axes_for, legend, values_of
from glassgauge.words.drawn import LONGEST_LINEAR


@overlaid
def plot_training_loss(result: Result, ax: Axes | None = None) -> Axes:
    """Cross-entropy on the training pairs and the held-out pairs, by epoch.

    Args:
        result: A result of `train_modadd`.

    Returns:
        The Axes that it drew on.

    Example:
        >>> from glassgauge import load_result, plots
        >>> result = load_result("runs/modadd")  # From train_modadd(out="runs/modadd").
        >>> ax = plots.plot_training_loss(result)
    """
    ax = _training_curves(result, ax, "cross_entropy")
    ax.set(yscale="log", ylabel="cross-entropy (nats)")
    return ax


@overlaid
def plot_training_accuracy(result: Result, ax: Axes | None = None) -> Axes:
    """Accuracy on the training pairs and the held-out pairs, by epoch.

    Args:
        result: A result of `train_modadd`.

    Returns:
        The Axes that it drew on.

    Example:
        >>> from glassgauge import load_result, plots
        >>> result = load_result("runs/modadd")  # From train_modadd(out="runs/modadd").
        >>> ax = plots.plot_training_accuracy(result)
    """
    ax = _training_curves(result, ax, "accuracy")
    ax.set(ylabel="accuracy", ylim=(-0.02, 1.04))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    return ax


def _training_curves(result: Result, ax: Axes | None, quantity: str) -> Axes:
    ax, epochs = axes_for(ax), values_of(result, "recorded_epoch")
    marker = "." if len(epochs) < 20 else ""
    for part, label, colour in (
        ("train", "training", style.BLUE),
        ("test", "held out", style.ORANGE),
    ):
        if (name := f"recorded_{part}_{quantity}") in result.arrays:
            ax.plot(epochs, values_of(result, name), color=colour, marker=marker, label=label)
    # Most of the change comes early, and a long run would squeeze it against the axis.
    if epochs[-1] > LONGEST_LINEAR:
        ax.set_xscale("symlog", linthresh=100)
    else:
        style.whole_ticks(ax)
    ax.set(xlabel="epoch", xlim=(0, max(1, epochs[-1])))
    ax.xaxis.set_major_formatter("{x:,.0f}")
    legend(ax)
    return ax
