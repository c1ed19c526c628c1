"""Whether the head of a network in the current form reads its state x or its rate f(x)."""

from dataclasses import replace
from typing import Any

from glassgauge.core.errors import InputError
from glassgauge.core.notices import Remark
from glassgauge.io.layouts.reading import Reading, settled
from glassgauge.models import ElmanCell, RecurrentStack
from glassgauge.models.cells import APPLIED_BEFORE

#: `relu-pre` is the thesis's network, which reads out from its state.
_USUAL = {"relu-pre": "state", "tanh-pre": "rate"}


def has_choice(stack: RecurrentStack) -> bool:
    """Whether there is a head, and a rate that differs from the state."""
    return stack.W_y is not None and getattr(stack.layers[-1], "activation", "") in APPLIED_BEFORE


def with_head_reads(
    stack: RecurrentStack, given: str | None, recorded: Any
) -> Reading[RecurrentStack]:
    top = stack.layers[-1]
    if isinstance(top, ElmanCell) and has_choice(stack):
        reads, warnings = settled("head_reads", given, recorded, _USUAL[top.activation])
        return Reading(replace(stack, head_reads=reads), warnings)
    if given is not None and not isinstance(top, ElmanCell):
        raise InputError(
            f"--head-reads is for an Elman layer with relu-pre or tanh-pre. Its {top.kind} layer "
            "has no rate apart from its state, so leave that out."
        )
    note = Remark("--head-reads was left unused: only a head on relu-pre or tanh-pre has a choice.")
    return Reading(stack, [note] * (given is not None))
