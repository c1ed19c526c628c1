"""Figures of a byte model over its training."""

from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter

from glassgauge.core import Result
from glassgauge.plots import style
from glassgauge.plots.overlay import overlaid
from glassgauge.plots.style import axes_for, legend, values_of

#: The range in which the note says that R² stays.
CLAIMED_BAND = (0.83, 0.89)


@overlaid
def plot_training_bits(result: Result, ax: Axes | None = None) -> Axes:
    """Bits a byte, on held-out text and on the start of the training text.

    Args:
        result: A result of `train_bytes` with `track` above 0.

    Returns:
        The Axes that it drew on.

    Example:
        >>> from glassgauge import load_result, plots
        >>> result = load_result("runs/bytes")  # From train_bytes(..., track=2, out="runs/bytes").
        >>> ax = plots.plot_training_bits(result)
    """
    series = {"bits_per_training_token": "training text", "bits_per_token": "held out"}
    return _draw(result, axes_for(ax), series, "prediction cost (bits a byte)")


@overlaid
def plot_training_r2(result: Result, ax: Axes | None = None) -> Axes:
    """The mean R² of pairs of bytes under both protocols.

    Args:
        result: A result of `train_bytes` with `track` above 0.

    Returns:
        The Axes that it drew on.

    Example:
        >>> from glassgauge import load_result, plots
        >>> result = load_result("runs/bytes")  # From train_bytes(..., track=2, out="runs/bytes").
        >>> ax = plots.plot_training_r2(result)
    """
    ax = axes_for(ax)
    ax.axhspan(*CLAIMED_BAND, color=style.FAINT, label="the note's band")
    series = {"mean_r2_original": "original protocol", "mean_r2": "held out"}
    return _draw(result, ax, series, "variance explained (mean R²)")


@overlaid
def plot_training_margin(result: Result, ax: Axes | None = None) -> Axes:
    """The mean size of the pre-activations, and the spread of the recurrent weights.

    Args:
        result: A result of `train_bytes` with `track` above 0.

    Returns:
        The Axes that it drew on.

    Example:
        >>> from glassgauge import load_result, plots
        >>> result = load_result("runs/bytes")  # From train_bytes(..., track=2, out="runs/bytes").
        >>> ax = plots.plot_training_margin(result)
    """
    series = {"margin": "pre-activations, mean", "recurrent_weight_std": "recurrent weights, std"}
    return _draw(result, axes_for(ax), series, "size")


def _draw(result: Result, ax: Axes, series: dict[str, str], quantity: str) -> Axes:
    seen = values_of(result, "tracked_bytes_seen")
    for colour, (name, label) in zip(style.SERIES, series.items(), strict=False):
        values = values_of(result, f"tracked_{name}")
        ax.plot(seen, values, marker="o" if len(seen) < 30 else "", ms=4, c=colour, label=label)
        if f"tracked_{name}_error" in result.arrays:
            reach = 2 * values_of(result, f"tracked_{name}_error")
            ax.fill_between(seen, values - reach, values + reach, color=colour, alpha=0.2, lw=0)
    ax.xaxis.set_major_formatter(EngFormatter(sep=""))
    ax.set(xlabel="bytes of training", ylabel=quantity)
    ax.set_ylim(min(ax.get_ylim()[0], 0), 1.04 * ax.get_ylim()[1])
    legend(ax)
    return ax
