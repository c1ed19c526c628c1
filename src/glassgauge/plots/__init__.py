"""One function a figure. Each takes a result and `ax=None`, and returns the Axes."""

from glassgauge.plots.memory import (
    plot_capacity,
    plot_eigenvalues,
    plot_features,
    plot_impulse_response,
    plot_loss_per_step,
    plot_loss_terms,
)
from glassgauge.plots.population import plot_population_geometry, plot_population_losses

__all__ = [
    "plot_capacity",
    "plot_eigenvalues",
    "plot_features",
    "plot_impulse_response",
    "plot_loss_per_step",
    "plot_loss_terms",
    "plot_population_geometry",
    "plot_population_losses",
]
