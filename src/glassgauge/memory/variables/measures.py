"""Values by variable, or by variable and step, as measures."""

import numpy as np

from glassgauge.core import Measure
from glassgauge.core.typing import Floats


def estimate(values: Floats, errors: Floats) -> Measure:
    """NaN means that there was nothing to measure, which needs no warning of its own."""
    values, errors = (np.where(np.isfinite(values), each, None) for each in (values, errors))  # type: ignore[call-overload]
    return Measure(values, "estimate", errors, ("variable", "step")[: values.ndim])
