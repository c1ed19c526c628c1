"""Yip et al., "ReLU MLPs Can Compute Numerical Integration", a poster."""

from glassgauge.claims.modadd import (
    box_bound,
    certificate,
    formulas,
    harmonic,
    integral,
    observations,
    seeds,
    table,
    tight_bound,
)

CLAIMS = (
    *integral.CLAIMS,
    *box_bound.CLAIMS,
    *observations.CLAIMS,
    *formulas.CLAIMS,
    *table.CLAIMS,
    *tight_bound.CLAIMS,
    *harmonic.CLAIMS,
    *certificate.CLAIMS,
    *seeds.CLAIMS,
)
