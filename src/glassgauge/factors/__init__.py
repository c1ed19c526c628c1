"""Which past tokens each unit depends on, beyond what chance would show.

After Claude and MJC, "The Conjunction Invariant" (2026).
"""

from glassgauge.factors.activations import factor_map
from glassgauge.factors.analysis import analyse
from glassgauge.factors.gaussian_model import gaussian_predictions

__all__ = ["analyse", "factor_map", "gaussian_predictions"]
