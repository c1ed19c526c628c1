"""Claude and MJC, "The Conjunction Invariant" (2026), which these modules call the note."""

from glassgauge.claims.factors import (
    controls,
    fixed_point,
    gaussian,
    invariance,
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
    *fixed_point.CLAIMS,
    *controls.CLAIMS,
    *planted.CLAIMS,
)
