"""`--dt`: times in the user's own units, beside those in steps."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from glassgauge.core import Measure, Result

#: The measures of `memory` that count steps.
IN_STEPS = (
    "memory_window",
    "fixed_point_time_constant",
    "mode_time_constant_median",
    "mode_time_constant_longest",
    "decodable_from",
    "decodable_until",
    "held_for",
    "held_for_at_noise",
    "held_for_untrained",
)


def with_times(result: Result, dt: float | None, names: Iterable[str] = IN_STEPS) -> Result:
    """Each of those measures stays in steps, and gets a twin `NAME_dt` in the units of `dt`.

    >>> with_times(Result("", {"memory_window": Measure(7, "exact")}), 20).value("memory_window_dt")
    140.0
    """
    if dt is None:
        return result

    def scaled(values: object) -> object:
        times = dt * np.array(values, np.float64)
        return np.where(np.isnan(times), None, times)  # type: ignore[call-overload]

    twins = {
        f"{name}_dt": Measure(scaled(found.value), found.kind, scaled(found.error), found.dims)
        for name in names
        if (found := result.measures.get(name))
    }
    return replace(result, measures=result.measures | twins, inputs=result.inputs | {"dt": dt})
