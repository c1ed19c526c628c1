"""Carrying a certificate of the relabelled network back to the network's own tokens.

Logarithms leave out the pairs that hold a 0, and the logit of 0. Those are checked directly.
"""

from dataclasses import replace

import numpy as np

from glassgauge.core import Result
from glassgauge.core.notices import Remark
from glassgauge.core.typing import Array
from glassgauge.modadd.survey import Survey
from glassgauge.models.modadd_task import Labels

_CHECKED = Remark(
    "The certificate is for the pairs without a 0, against the answers other than 0. The rest was "
    "checked by running the network: it counts in the certified share and margin, and not in the cost."
)


def on_own_tokens(proofs: Result, labels: Labels, pairs: Survey, asked: Array) -> Result:
    """`pairs` is the survey of the network as it was given, and `asked` those with an answer."""
    p, q, place = len(pairs.x), labels.period, np.ix_(labels.x, labels.y)
    if not pairs.complete or p == q:
        direct = np.full((q, q), np.inf)
        measures, warnings = proofs.measures, proofs.warnings
    else:
        direct = pairs.by_pair(np.where(asked, pairs.seen["margin"], np.nan)) - pairs.noise
        direct[place] = pairs.by_pair(pairs.seen["over_zero"])[place] - pairs.noise
        # Each pair that the logit of 0 may win is taken to be among those that were proved.
        lost = np.count_nonzero(direct[place] <= 0)
        gained = np.count_nonzero(direct > 0) - (q * q - lost)
        measures, warnings = dict(proofs.measures), [*proofs.warnings, _CHECKED]
        for name, measure in proofs.measures.items():
            if measure.kind != "bound" or measure.value is None:
                continue
            if "accuracy" in name:
                count = np.maximum(np.rint(measure.array * q * q) - lost, 0) + gained
                measures[name] = replace(measure, value=count / asked.sum())
            elif "margin" in name:
                measures[name] = replace(measure, value=np.minimum(measure.array, np.nanmin(direct)))
    arrays = dict(proofs.arrays)
    for name, array in proofs.arrays.items():
        if array.dims == ("x", "y"):
            values = direct.copy()
            values[place] = np.minimum(direct[place], array.values)
            arrays[name] = replace(array, values=values)
    return replace(proofs, measures=measures, arrays=arrays, warnings=warnings)
