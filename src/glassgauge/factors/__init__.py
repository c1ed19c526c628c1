"""Which past tokens each unit depends on, beyond what chance would show.

After Claude and MJC, "The Conjunction Invariant" (2026).
"""

from glassgauge.factors.analysis import factor_map
from glassgauge.factors.gaussian_model import gaussian_predictions

__all__ = ["factor_map", "gaussian_predictions"]
