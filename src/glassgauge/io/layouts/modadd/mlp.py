"""The MLPs of Zhong et al.: `embed`, then `l1`, `l2`, …, then `unembed`."""

from glassgauge.core.notices import Assumption
from glassgauge.io.checkpoint import Checkpoint
from glassgauge.io.layouts.modadd.config import Facts
from glassgauge.io.layouts.modadd.state import state_dict
from glassgauge.models import ModaddMlp
from glassgauge.models.modadd import checked_weights, shape_of

_LANDMARKS = ("l1.weight", "unembed.weight")


def matches(checkpoint: Checkpoint) -> bool:
    return bool(checkpoint.prefixes(*_LANDMARKS))


def build(checkpoint: Checkpoint, facts: Facts) -> ModaddMlp:
    layers = [f"l{number}" for number in range(1, len(checkpoint.tensors) + 2)]
    parts = {"embed", "embed1", "embed2", "unembed", *layers}
    found = state_dict(checkpoint, checkpoint.prefixes(*_LANDMARKS), parts, facts)
    weights = dict(checked_weights(found))
    answers, _ = shape_of(weights, "unembed.weight", "answers", "neurons")
    model_type = facts.known.get("model_type")
    if model_type == "C" and "l1.bias" in weights:
        # This type applies l1 to each operand and adds the results, so its bias counts twice.
        weights["l1.bias"] = 2 * weights["l1.bias"]
    elif model_type is None and "l2.weight" in weights and not facts.known.get("ours"):
        facts.warnings.append(
            Assumption(
                "The model does not record its model_type; assumed that l1 is applied once, as in "
                "type B, and not to each operand, as in type C. Give --config to change it."
            )
        )
    if model_type is not None:
        facts.known.setdefault("activation", "relu")  # All their types use it.
    return ModaddMlp(
        weights, modulus=facts.get("modulus", answers), activation=facts.get("activation", "relu")
    )
