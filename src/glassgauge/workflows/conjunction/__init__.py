"""The experiments of "The Conjunction Invariant" (Claude and MJC, 2026).

Each returns a `Result`, which the function of the same name in `plots.conjunction`, with `plot_`
in front, draws. `data` is a path or bytes.
"""

from glassgauge.workflows.conjunction.theory import order_statistics
from glassgauge.workflows.conjunction.trained import r2_from_extreme_starts, r2_over_training
from glassgauge.workflows.conjunction.untrained import (
    latest_byte_share,
    r2_against_length,
    r2_against_weight_kind,
    r2_against_weight_scale,
    r2_against_width,
)

__all__ = [
    "latest_byte_share",
    "order_statistics",
    "r2_against_length",
    "r2_against_weight_kind",
    "r2_against_weight_scale",
    "r2_against_width",
    "r2_from_extreme_starts",
    "r2_over_training",
]
