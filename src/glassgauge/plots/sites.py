"""Several sites of one network, side by side."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.ticker import FuncFormatter

from glassgauge.core import InputError, Result
from glassgauge.plots import style
from glassgauge.plots.overlay import overlaid
from glassgauge.plots.style import axes_for, bars_of, literal, values_of, whole_ticks

#: Each map's colours, and what they show.
MAPS = {
    "site_capacity": ("Blues", style.measure_label("capacity_per_lag")),
    "site_r2": ("Blues", "mean R² of this offset alone"),
    "site_influence": ("Oranges", style.measure_label("influence_per_lag")),
}
#: Lag 0 is often hundreds of times the rest, so the colours are logarithmic, over this range.
_RANGE = 1e3
_MOST_LABELS = 24


def plot_site_map(result: Result, ax: Axes | None = None, *, of: str | None = None) -> Axes:
    """A row of colours for each site, against the lag. The colours are logarithmic.

    Args:
        result: A result of `explain_memory` or `explain_factors` for several sites or layers.
        of: `site_capacity`, `site_r2` or `site_influence`. By default it is the first of those that
            the result has.

    Returns:
        The Axes that it drew on.

    Example:
        >>> import numpy as np
        >>> from glassgauge import explain_memory, models, plots
        >>> cell = models.ElmanCell(W_h=[[0.5]], W_x=[[1.0]], b=[0.0], activation="linear")
        >>> stack = models.RecurrentStack((cell, cell))
        >>> series = np.random.default_rng(0).random(500)
        >>> result = explain_memory(stack, data=series, layer="all", influence=False)
        >>> ax = plots.plot_site_map(result)
    """
    of = of or next((name for name in MAPS if name in result.arrays), "site_capacity")
    if of not in MAPS:
        raise InputError(f"of must be one of {', '.join(MAPS)}, not {of!r}.")
    values, (colours, label) = values_of(result, of), MAPS[of]
    ax = axes_for(ax, size_for(len(values)))
    top = float(np.nanmax(values, initial=0)) or 1.0
    image = ax.imshow(
        values.clip(top / _RANGE / 2),
        aspect="auto",
        origin="lower",
        interpolation="nearest",
        cmap=colours,
        norm=LogNorm(top / _RANGE, top),
    )
    ax.set_facecolor(style.FAINT)
    ax.figure.colorbar(image, ax=ax, label=label, extend="min")
    whole_ticks(ax)
    if of == "site_r2":
        names = dict(enumerate(map(str, result.inputs["candidate_offsets"])))
        ax.xaxis.set_major_formatter(FuncFormatter(lambda x, _: names.get(round(x), "")))
    ax.set_xlabel(f"{'offset' if of == 'site_r2' else 'lag'} (0 is the present)")
    return with_sites(result, ax)


@overlaid
def plot_site_totals(result: Result, ax: Axes | None = None, *, of: str | None = None) -> Axes:
    """A dot for each site, with two errors.

    Args:
        result: A result of `explain_memory` or `explain_factors` for several sites or layers.
        of: `capacity_per_site` or `mean_r2_per_site`. By default it is the first of those that the
            result has.

    Returns:
        The Axes that it drew on.

    Example:
        >>> import numpy as np
        >>> from glassgauge import explain_memory, models, plots
        >>> cell = models.ElmanCell(W_h=[[0.5]], W_x=[[1.0]], b=[0.0], activation="linear")
        >>> stack = models.RecurrentStack((cell, cell))
        >>> series = np.random.default_rng(0).random(500)
        >>> result = explain_memory(stack, data=series, layer="all", influence=False)
        >>> ax = plots.plot_site_totals(result)
    """
    of = of or (
        "capacity_per_site" if "capacity_per_site" in result.measures else "mean_r2_per_site"
    )
    values, reach = values_of(result, of), bars_of(result, of)
    ax = axes_for(ax, size_for(len(values)))
    bars = None if reach is None else np.nan_to_num(reach)
    ax.errorbar(values, np.arange(len(values)), xerr=bars, fmt="o", color=style.BLUE)
    ax.axvline(0, color=style.FAINT, zorder=0)
    ax.set(xlabel=style.measure_label(of), ylim=(-0.5, len(values) - 0.5))
    return with_sites(result, ax)


def size_for(sites: int) -> tuple[float, float]:
    return 5.4, float(np.clip(1.6 + 0.3 * sites, 2.6, 6))


def with_sites(result: Result, ax: Axes) -> Axes:
    """The part that all their names begin with is the axis's label."""
    names = [site.split(".") for site in result.value("sites")]
    shared = next(n for n, _ in enumerate([*names[0], ""]) if _differ_at(names, n))
    rows = range(0, len(names), -(-len(names) // _MOST_LABELS))
    ax.set_yticks(rows, [literal(".".join(names[row][shared:])) for row in rows])
    ax.set_ylabel("site" + f" in {literal('.'.join(names[0][:shared]))}" * bool(shared))
    return ax


def _differ_at(names: list[list[str]], place: int) -> bool:
    """Or whether one of them has nothing left after it."""
    return any(len(name) <= place + 1 or name[place] != names[0][place] for name in names)
