"""The look that all figures share. Nothing here touches pyplot or its global settings."""

import io
import textwrap
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle
from matplotlib.ticker import MaxNLocator

from glassgauge.core import InputError, Result
from glassgauge.core.typing import Array, Floats
from glassgauge.words.entry import Words
from glassgauge.words.lookup import words_for

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PURPLE, SKY = "#CC79A7", "#56B4E9"
INK, GREY, FAINT, SHADE = "#1F2933", "#8A94A0", "#E4E7EB", "#F1F5F9"
SERIES = (BLUE, ORANGE, GREEN, RED, PURPLE, SKY, GREY)

SIZE = (5.4, 4.0)
LAG = "lag (steps back)"
RELATIVE_LOSS = "loss ÷ loss of always answering 0"
_LONGEST_AXIS_LINE = 40  # Characters.
# Matplotlib overflows when it lays out an axis much longer than this.
_LARGEST_DRAWN = 1e100
# A curve is drawn while it is above this share of its peak.
_VISIBLE = 2e-3


class NotebookFigure(Figure):
    """A figure that shows itself in a notebook without pyplot."""

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png", dpi=110)
        return image.getvalue()


def axes_for(ax: Axes | None, size: tuple[float, float] = SIZE) -> Axes:
    """The given axes, or those of a new figure, in the house style."""
    if ax is None:
        ax = NotebookFigure(figsize=size, layout="constrained").add_subplot()
        # Ticks such as 0.000125 would run into each other.
        ax.ticklabel_format(scilimits=(-4, 6))
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(GREY)
    ax.tick_params(which="both", color=GREY, labelcolor=INK, labelsize=9)
    ax.set_axisbelow(True)
    return ax


def legend(ax: Axes, columns: int = 3, **options: Any) -> None:
    """A legend above the axes, where it can't hide any data. None if nothing has a label."""
    if "handles" not in options and not ax.get_legend_handles_labels()[0]:
        return
    ax.legend(
        loc="lower center",
        bbox_to_anchor=(0.5, 1.0),
        ncols=columns,
        frameon=False,
        fontsize=9,
        columnspacing=1.2,
        handletextpad=0.4,
        **options,
    )


def literal(text: str) -> str:
    """A user's text as a label: matplotlib reads $…$ as maths, and hides a leading _."""
    shown = "".join(c if c.isprintable() else "?" for c in text)
    return " " * shown.startswith("_") + shown.replace("$", r"\$")


def subscripted(letter: str, number: int) -> str:
    """In plain text, since matplotlib is slow to set maths.

    >>> subscripted("w", 12)
    'w₁₂'
    """
    return letter + str(number).translate(str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉"))


def measure_label(name: str, own: Mapping[str, Words] | None = None) -> str:
    """A measure's words and unit, in lines that fit along an axis."""
    words = words_for(name, own)
    if words.unit and len(words.axis) > _LONGEST_AXIS_LINE:
        return f"{textwrap.fill(words.label, _LONGEST_AXIS_LINE)}\n({words.unit})"
    return textwrap.fill(literal(words.axis), _LONGEST_AXIS_LINE)


def unit_disc(ax: Axes) -> None:
    """The complex plane, for eigenvalues."""
    ax.add_patch(Circle((0, 0), 1, facecolor=SHADE, edgecolor=GREY, zorder=0))
    ax.set_aspect("equal", adjustable="datalim")
    ax.set(xlabel="real part", ylabel="imaginary part")


def whole_ticks(ax: Axes) -> None:
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))


def values_of(result: Result, name: str) -> Floats:
    """An array or a measure of the result, with NaN for whatever is too large to draw."""
    if name in result.arrays:
        values = result.arrays[name].values.astype(np.float64)
    elif result.value(name) is not None:
        values = result.measures[name].array
    else:
        raise InputError(f"This figure needs {name}, which this result of {result.command} lacks.")
    return np.where(np.abs(values) < _LARGEST_DRAWN, values, np.nan)


def bars_of(result: Result, name: str) -> Floats | None:
    """How far an estimate's bars and bands reach: two standard errors. None for other kinds."""
    measure = result.measures.get(name)
    if measure is None or measure.kind != "estimate" or measure.error is None:
        return None
    errors = np.array(measure.error, dtype=np.float64)
    return np.where(errors < _LARGEST_DRAWN, 2 * errors, np.nan)


def visible_lags(values: Floats, lags: Array | None = None) -> int:
    """How many lags show all of a curve that can be told from 0."""
    values = np.nan_to_num(values)
    seen = np.flatnonzero(values > _VISIBLE * values.max(initial=0))
    return int(1.1 * (seen if lags is None else lags[seen]).max(initial=0)) + 4


def sideways(count: int) -> Floats:
    """Shifts within ±1/2 for a column of dots. The golden ratio makes them even, and repeatable."""
    shifts: Floats = (np.arange(count) * 0.618034 + 0.5) % 1 - 0.5
    return shifts


def panel_grid(ax: Axes | None, rows: int, columns: int, cell: float = 2.4) -> tuple[Axes, Array]:
    """Blank axes, and a (row, column) array of small square axes that fill them."""
    frame = axes_for(ax, (cell * columns + 0.3, cell * rows + 0.3))
    frame.set_axis_off()
    panels = np.empty((rows, columns), dtype=object)
    for row, column in np.ndindex(rows, columns):
        box = ((column + 0.04) / columns, 1 - (row + 0.97) / rows, 0.92 / columns, 0.8 / rows)
        panel = panels[row, column] = frame.inset_axes(box, xticks=[], yticks=[])
        panel.spines[:].set_color(FAINT)
    return frame, panels


def shades(count: int, colours: str = "viridis") -> Array:
    """Colours for an ordered family of lines."""
    return np.asarray(colormaps[colours](np.linspace(0.05, 0.85, count)))
