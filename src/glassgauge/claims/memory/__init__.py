"""Pratyaksh Sharma, "The Computational Role of Complex Representations in RNNs" (2025)."""

from glassgauge.claims.memory import (
    background,
    exact_phases,
    interference,
    landscapes,
    learning,
    linear_loss,
    phases,
    rare_inputs,
    solutions,
    sparse_limit,
    stability,
    toys,
)

#: In the thesis's order, and then ours.
CLAIMS = (
    linear_loss.UNROLLING,
    *background.CLAIMS,
    *toys.CLAIMS,
    interference.KINDS,
    *linear_loss.CLAIMS,
    *learning.DYNAMICS,
    *stability.CLAIMS,
    *landscapes.CLAIMS,
    *learning.BIAS,
    *interference.COMPOSITION,
    *rare_inputs.CLAIMS,
    *sparse_limit.CLAIMS,
    *solutions.LINEAR,
    *exact_phases.CLAIMS,
    *phases.CLAIMS,
    *solutions.NONLINEAR,
    landscapes.SMOOTH_FORGETTING,
    *interference.DISCUSSION,
    *sparse_limit.OURS,
    *exact_phases.OURS,
    *phases.OURS,
    *interference.OURS,
    *background.OURS,
    *toys.OURS,
)
