"""`glassgauge.plots` for the pages, loaded only when a figure is drawn.

A terminal's summary builds a page too, and must not wait for matplotlib.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__all__ = ["dynamics_plots", "plots"]


class _Deferred:
    def __init__(self, module: str) -> None:
        self._module = module

    def __getattr__(self, name: str) -> Any:
        if not name.startswith("plot_"):
            raise AttributeError(name)

        def plot(*arguments: Any, **options: Any) -> Any:
            return getattr(import_module(self._module), name)(*arguments, **options)

        return plot


if TYPE_CHECKING:
    from glassgauge import plots
    from glassgauge.plots import dynamics as dynamics_plots
else:
    plots, dynamics_plots = _Deferred("glassgauge.plots"), _Deferred("glassgauge.plots.dynamics")
