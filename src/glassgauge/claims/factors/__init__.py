"""Claude and MJC, "The Conjunction Invariant" (2026), which these modules call the note."""

from glassgauge.claims.factors import (
    breaking,
    controls,
    fixed_point,
    gaussian,
    interventions,
    invariance,
    ladders,
    linux,
    planted,
    saturation,
    tables,
    widths,
)

CLAIMS = (
    *tables.CLAIMS,
    *saturation.CLAIMS,
    *gaussian.CLAIMS,
    *widths.CLAIMS,
    *invariance.CLAIMS,
    *breaking.CLAIMS,
    *fixed_point.CLAIMS,
    *linux.CLAIMS,
    *controls.CLAIMS,
    *ladders.CLAIMS,
    *interventions.CLAIMS,
    *planted.CLAIMS,
)
