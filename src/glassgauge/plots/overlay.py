"""Several results on one Axes.

Alone, a result's curves differ in colour. Once a second is drawn, colour tells the results apart,
and dashes or markers tell their curves apart.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from itertools import cycle
from pathlib import PurePath
from typing import Any, Protocol, cast

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.colors import to_hex
from matplotlib.container import ErrorbarContainer
from matplotlib.lines import AxLine, Line2D
from matplotlib.markers import MarkerStyle
from matplotlib.patches import Circle, Patch

from glassgauge.core import Result
from glassgauge.plots import style

_LAYERS = "_glassgauge_layers"
_DASHES = ("-", "--", ":", "-.", (0, (6, 2, 1, 2, 1, 2)), (0, (8, 4)))
_MARKERS = "os^Dv<>"
_LONGEST_IN_TWO_COLUMNS = 36


class Plot(Protocol):
    def __call__(self, result: Result, ax: Axes | None = None, **options: Any) -> Axes: ...


@dataclass
class _Layer:
    """What one call drew."""

    result: Result
    label: str | None
    #: Each artist or container, with the label and the look that it was drawn with.
    parts: list[tuple[Any, str, tuple[str, str]]]


def overlaid(plot: Callable[..., Axes]) -> Plot:
    """Let a figure of lines or dots take further results, and a `label` for each."""

    @wraps(plot)
    def draw(
        result: Result, ax: Axes | None = None, *, label: str | None = None, **more: Any
    ) -> Axes:
        before = [] if ax is None else [*ax.get_children(), *ax.containers]
        layers: list[_Layer] = [] if ax is None else vars(ax).get(_LAYERS, [])
        layers = [x for x in layers if any(part in before for part, *_ in x.parts)]  # Not cleared.
        limits = None
        if ax is not None and layers:
            limits = ax.get_xlim(), ax.get_ylim()
            ax.set_autoscale_on(True)
        ax = plot(result, ax, **more)
        new = [part for part in _drawn(ax) if not any(part is old for old in before)]
        layers.append(_Layer(result, label, [(p, str(p.get_label()), _look(p)) for p in new]))
        vars(ax)[_LAYERS] = layers
        if label is not None or any(layer.result is not result for layer in layers):
            _restyle(ax, layers)
        if limits and ax.get_aspect() == "auto":
            ax.set(xlim=_union(limits[0], ax.get_xlim()), ylim=_union(limits[1], ax.get_ylim()))
        return ax

    own = inspect.signature(plot)
    label = inspect.Parameter(
        "label", inspect.Parameter.KEYWORD_ONLY, default=None, annotation=str | None
    )
    vars(draw)["__signature__"] = own.replace(parameters=[*own.parameters.values(), label])
    return cast(Plot, draw)


def _drawn(ax: Axes) -> list[Any]:
    """Error bars count as one, and the unit disc as none."""
    bars = [each for each in ax.containers if isinstance(each, ErrorbarContainer)]
    inside = {id(part) for each in bars for part in each.get_children()}
    artists = [*ax.lines, *ax.collections, *ax.patches, *ax.texts]
    return [*(a for a in artists if id(a) not in inside and not isinstance(a, Circle)), *bars]


def _main(part: Any) -> Any:
    return part.get_children()[0] if isinstance(part, ErrorbarContainer) else part


def _look(part: Any) -> tuple[str, str]:
    if isinstance(main := _main(part), Line2D):
        return to_hex(main.get_color()), str(main.get_linestyle())
    if isinstance(main, PathCollection):
        return to_hex([*main.get_facecolor(), *main.get_edgecolor(), "k"][0]), "None"
    return (to_hex(main.get_facecolor()), "filled") if isinstance(main, Patch) else ("", "")


def _is_guide(ax: Axes, part: object) -> bool:
    """A line or a band right across the Axes marks a level, and is no result's curve."""
    spans = (ax.get_xaxis_transform(), ax.get_yaxis_transform())
    own = Artist.get_transform(part) if isinstance(part, Artist) else None
    return isinstance(part, AxLine) or any(own is each for each in spans)


def _names(layers: list[_Layer]) -> list[str]:
    """Each model's file, with as much of its path as it takes to tell them apart."""
    paths = [str(layer.result.inputs.get("model", "<>")) for layer in layers]
    short = [PurePath(path).name for path in paths]
    names = short if len(set(short)) == len(set(paths)) else paths
    return [
        layer.label or (f"result {at + 1}" if name[:1] == "<" or names.count(name) > 1 else name)
        for at, (layer, name) in enumerate(zip(layers, names, strict=True))
    ]


def _restyle(ax: Axes, layers: list[_Layer]) -> None:
    looks: dict[tuple[str, str], int] = {}
    guides: set[str] = set()
    for layer, name, colour in zip(layers, _names(layers), cycle(style.SERIES)):
        curves = []
        for part, label, look in layer.parts:
            if _is_guide(ax, part):
                part.set_label("_repeated" if label in guides else label)
                guides.add(label)
                continue
            for artist in part.get_children() if isinstance(part, ErrorbarContainer) else [part]:
                artist.set(color=colour)
            if isinstance(part, Patch | LineCollection):  # So that bars don't hide each other.
                part.set_alpha(0.5)
            if look[0] or _is_shown(label):
                curves.append((part, label, look))
        named = [curve for curve in curves if _is_shown(curve[1])]
        for part, label, look in named:
            _mark(_main(part), looks.setdefault(look, sum(_alike(look, old) for old in looks)))
            part.set_label(f"{style.literal(name)}: {label}")
        if curves and not named:
            curves[-1][0].set_label(style.literal(name))
    if len(layers) > 1:
        ax.set_title("")  # It gave one result's numbers.
    longest = max(map(len, ax.get_legend_handles_labels()[1]), default=0)
    style.legend(ax, columns=2 if longest <= _LONGEST_IN_TWO_COLUMNS else 1)


def _is_shown(label: str) -> bool:
    return label not in ("", "None") and not label.startswith("_")


def _alike(look: tuple[str, str], other: tuple[str, str]) -> bool:
    """Lines, dots and filled shapes are told apart already."""
    return all((look[1] == kind) == (other[1] == kind) for kind in ("None", "filled"))


def _mark(artist: Artist, index: int) -> None:
    marker = MarkerStyle(_MARKERS[index % len(_MARKERS)])
    if isinstance(artist, PathCollection):
        artist.set_paths([marker.get_path().transformed(marker.get_transform())])
    elif isinstance(artist, Line2D) and artist.get_linestyle() == "None":
        artist.set_marker(marker)
    elif isinstance(artist, Line2D):
        artist.set(linestyle=_DASHES[index % len(_DASHES)])
    elif isinstance(artist, Patch) and index:
        artist.set(fill=False, alpha=1, linewidth=1)


def _union(old: tuple[float, float], new: tuple[float, float]) -> tuple[float, float]:
    ends = float(np.min([old, new])), float(np.max([old, new]))
    return ends if new[0] <= new[1] else (ends[1], ends[0])
