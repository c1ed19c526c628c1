"""Five tables under their own names: A, B and O, and optionally skip_x and skip_y."""

from glassgauge.core.errors import InputError
from glassgauge.io.checkpoint import Checkpoint
from glassgauge.io.layouts.modadd.config import Facts
from glassgauge.io.layouts.modadd.state import state_dict
from glassgauge.models import ModaddTables

NAMES = ("A", "B", "O", "skip_x", "skip_y")


def matches(checkpoint: Checkpoint) -> bool:
    return bool(checkpoint.prefixes(*NAMES[:3]))


def build(checkpoint: Checkpoint, facts: Facts) -> ModaddTables:
    tables = state_dict(checkpoint, checkpoint.prefixes(*NAMES[:3]), NAMES, facts)
    model = ModaddTables(
        *(tables[name] for name in NAMES[:3]),
        *(tables.get(name) for name in NAMES[3:]),
        rounding=facts.known.get("rounding", 0.0),
    )
    for name, fixed in {"modulus": model.modulus, "activation": "relu"}.items():
        if facts.known.get(name, fixed) != fixed:
            raise InputError(
                f"These tables have {name} {fixed}, not {facts.known[name]}. Leave --{name} out."
            )
    return model
