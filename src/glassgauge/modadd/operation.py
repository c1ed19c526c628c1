"""Which operation a network computes, if any."""

import numpy as np

from glassgauge.core import Measure, Result
from glassgauge.core.errors import listing
from glassgauge.core.notices import Assumption
from glassgauge.core.typing import Array
from glassgauge.modadd.behaviour import LEAST_ACCURACY
from glassgauge.models import ModaddNetwork
from glassgauge.models.modadd_answers import agreement
from glassgauge.models.modadd_task import UNKNOWN, checked_operation

_LARGEST_TABLE = 256
_CLEAR, _CLEARLY_MORE = 0.9, 0.1


def describe_operation(model: ModaddNetwork, given: str | None, seen: Array | None) -> Result:
    """`given` if there is one, or else what the answers show. `seen` marks the training pairs."""
    p, warnings = model.modulus, list[str]()
    if given not in (None, UNKNOWN):
        checked_operation(given, p)
    found = agreement(model)
    if not found.best and seen is not None:
        found = agreement(model, seen)
    # Other groups share many entries with addition: exclusive or on 5 bits has a third of them.
    is_open = given == UNKNOWN or (found.share < LEAST_ACCURACY and not given)
    other = _other_structure(model) if is_open else None
    operation = given or (None if other else found.best) or UNKNOWN
    own = next((share for name, share in found.shares.items() if name == given), 0.0)
    tried = f"{found.share:.0%} of the {found.pairs:,} pairs tried"
    if not given and operation == UNKNOWN and not other and found.is_blank and seen is not None:
        # Whoever gives the training pairs of a run's first checkpoint wants its scores.
        operation = "add"
        note = "The network has learnt nothing yet, so the operation was taken as add."
        warnings.append(Assumption(f"{note} Set --operation to change it."))
    elif given and found.share > own + _CLEARLY_MORE:
        warnings.append(
            f"The operation was taken as {given}, but its answers are those of {found.best} on "
            f"{tried}. Set --operation {found.best}."
        )
    elif not given and operation != UNKNOWN and found.share < _CLEAR:
        note = f"The operation was taken as {operation}, whose answer it gives on {tried}."
        warnings.append(Assumption(f"{note} Set --operation to change it."))
    measures = {"operation": Measure(operation, "exact" if given else "estimate")}
    if operation == UNKNOWN:
        measures["answer_table"] = Measure(other, "exact")
        if not (given or other):
            warnings.append(
                f"If it is meant to {listing(found.shares).rsplit(', ', 1)[0]} or "
                f"{list(found.shares)[-1]} and has not learnt to yet, set --operation. If it has "
                "learnt to, it was misread: see what was assumed, and use --check."
            )
    return Result("modadd", measures, warnings=warnings)


def _other_structure(model: ModaddNetwork) -> str | None:
    """What its table of answers is, if each row and each column has every answer once."""
    p, each = model.modulus, np.arange(model.modulus)
    if p > _LARGEST_TABLE:
        return None
    table = np.empty((p, p), np.intp)
    for x in each:
        with np.errstate(all="ignore"):
            table[x] = model.logits(x, each).argmax(1)
        if len(set(table[x])) < p:
            return None
    if (np.sort(table, axis=0) != each[:, None]).any():
        return None
    if not all(np.array_equal(table[row], row[table]) for row in table):
        return "Latin square"
    return "commutative group" if np.array_equal(table, table.T) else "non-commutative group"
