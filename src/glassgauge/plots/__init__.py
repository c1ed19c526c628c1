"""One function a figure. Each takes a result and `ax=None`, and returns the Axes."""

from glassgauge.core.docstrings import sharing
from glassgauge.plots.byte_training import (
    plot_training_bits,
    plot_training_margin,
    plot_training_r2,
)
from glassgauge.plots.compare import plot_comparison, plot_comparison_curves, plot_comparison_map
from glassgauge.plots.conjunction import (
    plot_gaussian_equations,
    plot_latest_byte_share,
    plot_order_statistics,
    plot_r2_against_length,
    plot_r2_against_weight_kind,
    plot_r2_against_weight_scale,
    plot_r2_against_width,
    plot_r2_from_extreme_starts,
    plot_r2_over_training,
)
from glassgauge.plots.curves import plot_curves
from glassgauge.plots.dynamics import plot_flow_field, plot_state_space
from glassgauge.plots.factors import (
    plot_conjunctions,
    plot_controls,
    plot_factor_map,
    plot_gaussian_prediction,
    plot_ladder,
    plot_pair_gain_map,
)
from glassgauge.plots.features import (
    plot_features,
    plot_impulse_response,
    plot_privileged_basis,
    plot_solution_grid,
    plot_vectors,
)
from glassgauge.plots.influence import plot_bits_lost, plot_influence, plot_unit_influence
from glassgauge.plots.landscape import plot_landscape
from glassgauge.plots.learning import (
    plot_learning_bias,
    plot_learning_geometry,
    plot_learning_loss,
    plot_learning_response,
)
from glassgauge.plots.measured import plot_capacity_by_degree, plot_fixed_points, plot_lag_overlaps
from glassgauge.plots.memory import (
    plot_capacity,
    plot_eigenvalues,
    plot_loss_per_step,
    plot_loss_terms,
)
from glassgauge.plots.modadd import (
    plot_certificate,
    plot_distance_dependence,
    plot_fourier_spectrum,
    plot_intervention_margins,
    plot_interventions,
    plot_logit_forms,
    plot_margins,
)
from glassgauge.plots.modadd_layers import plot_attention, plot_square_terms
from glassgauge.plots.modadd_neurons import (
    plot_error_bounds,
    plot_integral,
    plot_neuron_spectrum,
    plot_phase_spread,
    plot_phases,
)
from glassgauge.plots.modadd_training import plot_training_accuracy, plot_training_loss
from glassgauge.plots.modes import plot_time_constants
from glassgauge.plots.phases import plot_phase_change, plot_phase_diagram
from glassgauge.plots.population import plot_population_geometry, plot_population_losses
from glassgauge.plots.sites import plot_site_map, plot_site_totals
from glassgauge.plots.sparsity import (
    plot_approximation_error,
    plot_temporal_spatial_map,
    plot_temporal_versus_spatial,
)
from glassgauge.plots.sweep import plot_sweep_curves, plot_sweep_features, plot_sweep_map
from glassgauge.plots.toy import (
    plot_dimensionality,
    plot_neurons,
    plot_overlaps,
    plot_two_feature_phases,
)
from glassgauge.plots.variables import (
    plot_cross_decoding,
    plot_decoding,
    plot_nudges,
    plot_variable_directions,
    plot_variable_interference,
)

__all__ = [
    "plot_approximation_error",
    "plot_attention",
    "plot_bits_lost",
    "plot_capacity",
    "plot_capacity_by_degree",
    "plot_certificate",
    "plot_comparison",
    "plot_comparison_curves",
    "plot_comparison_map",
    "plot_conjunctions",
    "plot_controls",
    "plot_cross_decoding",
    "plot_curves",
    "plot_decoding",
    "plot_dimensionality",
    "plot_distance_dependence",
    "plot_eigenvalues",
    "plot_error_bounds",
    "plot_factor_map",
    "plot_features",
    "plot_fixed_points",
    "plot_flow_field",
    "plot_fourier_spectrum",
    "plot_gaussian_equations",
    "plot_gaussian_prediction",
    "plot_impulse_response",
    "plot_influence",
    "plot_integral",
    "plot_intervention_margins",
    "plot_interventions",
    "plot_ladder",
    "plot_lag_overlaps",
    "plot_landscape",
    "plot_latest_byte_share",
    "plot_learning_bias",
    "plot_learning_geometry",
    "plot_learning_loss",
    "plot_learning_response",
    "plot_logit_forms",
    "plot_loss_per_step",
    "plot_loss_terms",
    "plot_margins",
    "plot_neuron_spectrum",
    "plot_neurons",
    "plot_nudges",
    "plot_order_statistics",
    "plot_overlaps",
    "plot_pair_gain_map",
    "plot_phase_change",
    "plot_phase_diagram",
    "plot_phase_spread",
    "plot_phases",
    "plot_population_geometry",
    "plot_population_losses",
    "plot_privileged_basis",
    "plot_r2_against_length",
    "plot_r2_against_weight_kind",
    "plot_r2_against_weight_scale",
    "plot_r2_against_width",
    "plot_r2_from_extreme_starts",
    "plot_r2_over_training",
    "plot_site_map",
    "plot_site_totals",
    "plot_solution_grid",
    "plot_square_terms",
    "plot_state_space",
    "plot_sweep_curves",
    "plot_sweep_features",
    "plot_sweep_map",
    "plot_temporal_spatial_map",
    "plot_temporal_versus_spatial",
    "plot_time_constants",
    "plot_training_accuracy",
    "plot_training_bits",
    "plot_training_loss",
    "plot_training_margin",
    "plot_training_r2",
    "plot_two_feature_phases",
    "plot_unit_influence",
    "plot_variable_directions",
    "plot_variable_interference",
    "plot_vectors",
]

_OF_A_PLOT = {
    "ax": "The matplotlib Axes to draw on. By default a new figure is made, which "
    "`ax.figure.savefig(path)` saves, and which a notebook shows as `ax.figure`.",
    "label": "A name for this result, in place of its model's file. Each further result on the "
    "same `ax` gets a colour of its own.",
    "variable": "The task variable to show, by its name or by its number from 0.",
    "hold": "Which of the held inputs to show, by its place in the measure `held_input`.",
    "measure": "The name of a measure that is one number for each cell.",
    "at": "For each key of the grid that is to be held still, the place of its value in the key's "
    "list. Any other key that the figure has no room for is at its first value.",
    "quantity": "What to show: `k_theta_degrees`, `spectral_radius` or `relative_loss`.",
}
for _name in __all__:
    sharing(_OF_A_PLOT)(globals()[_name])
