"""Carrying a certificate of the relabelled network back to the network's own tokens.

Logarithms leave out the pairs that hold a 0, and the logit of 0. Those are checked directly.
"""

from dataclasses import replace

import numpy as np

from glassgauge.core import Result
from glassgauge.core.notices import Remark
from glassgauge.core.typing import Floats
from glassgauge.modadd.certificate.balls import Arithmetic, length
from glassgauge.modadd.certificate.forward import forward_of
from glassgauge.models import ModaddNetwork
from glassgauge.models.modadd import EPSILON
from glassgauge.models.modadd_task import NO_ANSWER, Labels, right_answers

_CHECKED = Remark(
    "The certificate is for the pairs without a 0, against the answers other than 0. The rest was "
    "checked pair by pair: it counts in the certified share and margin, but not in the cost."
)


def on_own_tokens(proofs: Result, model: ModaddNetwork, operation: str, labels: Labels) -> Result:
    p, q, place = model.modulus, labels.period, np.ix_(labels.x, labels.y)
    measures, warnings = dict(proofs.measures), proofs.warnings + [_CHECKED] * (q < p)
    direct = _margins_left_out(model, operation) if q < p else np.full((p, p), np.inf)
    arrays = dict(proofs.arrays)
    margins = direct.copy()
    margins[place] = np.minimum(direct[place], arrays["pair_certified_margin"].values)
    arrays["pair_certified_margin"] = replace(arrays["pair_certified_margin"], values=margins)
    # Each pair that the logit of 0 may win is taken to be among those that a proof has.
    lost = np.count_nonzero(direct[place] <= 0)
    gained = np.count_nonzero(direct > 0) - (q * q - lost)
    asked = np.count_nonzero(~np.isnan(direct))
    for name, measure in proofs.measures.items():
        if measure.kind == "bound" and "accuracy" in name:
            count = np.maximum(np.rint(measure.array * q * q) - lost, 0) + gained
            measures[name] = replace(measure, value=count / asked)
    measures["certified_margin"] = replace(measures["certified_margin"], value=np.nanmin(margins))
    return replace(proofs, measures=measures, arrays=arrays, warnings=warnings)


@np.errstate(all="ignore")
def _margins_left_out(model: ModaddNetwork, operation: str) -> Floats:
    """(x, y): a bound on the whole margin of a pair with a 0, and else on that over logit 0."""
    p, forward, y = model.modulus, forward_of(model), np.arange(model.modulus)
    table, margins = forward.table, np.empty((p, p))
    size, doubt = length(table.centre.ravel()), length(table.radius)
    for x in range(p):
        features = forward.features(np.full(p, x), y, Arithmetic())
        answers, reach = right_answers(operation, np.full(p, x), y, p), length(features.centre)
        error = features.radius * (size + doubt) + reach * doubt + forward.rounding
        error += (len(table.centre) + 4) * EPSILON * reach * size
        right = np.einsum("ij,ji->i", features.centre, table.centre[:, answers])
        rival, zero = features.centre @ table.centre[:, 0], x * y == 0
        rival[zero] = (features.centre[zero] @ table.centre[:, 1:]).max(1)  # Their answer is 0.
        bound = np.nan_to_num(right - rival - 4 * error, nan=-np.inf, neginf=-np.inf)
        margins[x] = np.where(answers == NO_ANSWER, np.nan, bound)
    return margins
