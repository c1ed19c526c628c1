"""Five tables under their own names: A, B and O, and optionally skip_x and skip_y."""

import numpy as np

from glassgauge.core.errors import InputError
from glassgauge.io.checkpoint import Checkpoint
from glassgauge.io.layouts.modadd.config import Facts
from glassgauge.io.layouts.modadd.state import state_dict
from glassgauge.models import ModaddMlp, ModaddTables

NAMES = ("A", "B", "O", "skip_x", "skip_y")


def matches(checkpoint: Checkpoint) -> bool:
    return bool(checkpoint.prefixes(*NAMES[:3]))


def build(checkpoint: Checkpoint, facts: Facts) -> ModaddTables | ModaddMlp:
    tables = state_dict(checkpoint, checkpoint.prefixes(*NAMES[:3]), NAMES, facts)
    model = ModaddTables(
        *(tables[name] for name in NAMES[:3]),
        *(tables.get(name) for name in NAMES[3:]),
        rounding=facts.known.get("rounding", 0.0),
    )
    if facts.known.get("modulus", model.modulus) != model.modulus:
        raise InputError(
            f"These tables have modulus {model.modulus}, not {facts.known['modulus']}. Leave "
            "--modulus out."
        )
    if facts.known.get("ours"):
        facts.known.setdefault("activation", "relu")
    if (activation := facts.get("activation", "relu")) == "relu":
        return model
    if model.skip_x.any() or model.skip_y.any():
        raise InputError(
            f"Tables with skip_x or skip_y can only have the activation relu, not {activation}. "
            "Give a function(x, y) that returns their logits."
        )
    weights = {"embed1.weight": model.A, "embed2.weight": model.B, "unembed.weight": model.O.T}
    weights["l1.weight"] = np.eye(len(model.O))
    return ModaddMlp(weights, modulus=model.modulus, activation=activation)
