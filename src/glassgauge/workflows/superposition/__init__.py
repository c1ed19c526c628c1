"""Experiments on superposition that join a trainer to the `memory` instrument."""

from glassgauge.workflows.superposition.populations import phase_change, solution_grid
from glassgauge.workflows.superposition.spatial import temporal_versus_spatial
from glassgauge.workflows.superposition.spatial_map import temporal_spatial_map
from glassgauge.workflows.superposition.toys import toy_sweep, two_feature_phases
from glassgauge.workflows.superposition.trace_determinant import trained_landscape

__all__ = [
    "phase_change",
    "solution_grid",
    "temporal_spatial_map",
    "temporal_versus_spatial",
    "toy_sweep",
    "trained_landscape",
    "two_feature_phases",
]
