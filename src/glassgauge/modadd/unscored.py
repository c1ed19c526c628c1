"""The measures that need addition's right answers, as nulls for a network that has none.

They keep their names and shapes, so that one loop can read a whole run from its first checkpoint.
"""

import numpy as np

from glassgauge.core import LabelledArray, Measure, Result
from glassgauge.core.measure import Kind
from glassgauge.modadd.survey import Survey

_NUMBERS: dict[str, Kind] = {
    "accuracy": "exact",
    "min_margin": "exact",
    "cross_entropy": "exact",
    "distance_irrelevance": "exact",
    "accuracy_key_frequencies": "exact",
    "certified_accuracy": "bound",
    "certified_margin": "bound",
    "certificate_size": "exact",
    "certificate_cost": "exact",
}
_BY_SIZE: dict[str, Kind] = {
    "certificate_frequencies": "exact",
    "certified_accuracy_curve": "bound",
    "certificate_cost_curve": "exact",
}
_BY_PAIR: dict[str, Kind] = {"pair_margin": "exact", "pair_certified_margin": "bound"}


def left_unscored(found: Result, pairs: Survey) -> Result:
    """Those that `found` lacks."""
    measures = {name: Measure(None, kind) for name, kind in _NUMBERS.items()}
    measures["algorithm"] = Measure("unclear", "estimate")
    for name, kind in _BY_SIZE.items():
        measures[name] = Measure([], kind, dims=("frequencies_used_from_1",))
    edits, nulls = ["removed", "alone"], [None] * len(found.value("frequencies"))
    if found.value("integral_applies"):
        edits.append("integral")
        measures["accuracy_all_integrals"] = Measure(None, "exact")
    for name in (f"{quantity}_{edit}" for edit in edits for quantity in ("accuracy", "min_margin")):
        measures[name] = Measure(nulls, "exact", dims=("frequency",))
    arrays = {
        name: LabelledArray(np.full(pairs.x.shape, np.nan), ("x", "y"), kind)
        for name, kind in _BY_PAIR.items()
        if pairs.complete and name not in found.arrays
    }
    lacking = {name: each for name, each in measures.items() if name not in found.measures}
    return Result("modadd", lacking, arrays=arrays)
