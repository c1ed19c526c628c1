"""Where a transformer with learned attention looks, for each pair."""

import numpy as np

from glassgauge.core import LabelledArray, Measure, Result
from glassgauge.modadd.survey import MAX_ENUMERATED_MODULUS
from glassgauge.models import ModaddNetwork, ModaddTransformer


def describe_attention(model: ModaddNetwork) -> Result:
    p, each = model.modulus, np.arange(model.modulus)
    if not isinstance(model, ModaddTransformer) or p > MAX_ENUMERATED_MODULUS:
        return Result("modadd", {})
    rows = [model.attention_pattern(np.full(p, x), each) for x in each]
    if rows[0] is None:
        return Result("modadd", {})
    pattern = np.array(rows).transpose(3, 2, 0, 1)[:2]  # (operand, head, x, y)
    spread = np.sqrt(pattern.var((2, 3)).mean(0))
    arrays = {
        f"attention_to_{name}": LabelledArray(values, ("head", "x", "y"), "exact")
        for name, values in zip("xy", pattern, strict=True)
    }
    measures = {"attention_spread": Measure(spread, "exact", dims=("head",))}
    return Result("modadd", measures, arrays=arrays)
