"""Which operation a network's answers agree with."""

from dataclasses import dataclass

import numpy as np
import scipy

from glassgauge.core.seeds import generator
from glassgauge.core.typing import Array, Floats
from glassgauge.models.modadd import ModaddNetwork, require_workable
from glassgauge.models.modadd_task import NO_ANSWER, Operation, operations_mod, right_answers

#: A network that has only memorised is right on its training pairs, which are often 30% of all.
LEAST_AGREEMENT = 0.25
_PAIRS, _CHUNK = 1_024, 256
_BY_LUCK = 1e-4
_BLANK = 0.9


@dataclass(frozen=True, eq=False)
class Agreement:
    """For each operation, the share of the tried pairs on which the network gives its answer."""

    shares: dict[Operation, float]
    #: The operation that it agrees with most, if that is more than luck.
    best: Operation | None
    #: Its mean cross-entropy for that one, and infinite where there is none.
    loss: float
    pairs: int
    #: Whether its outputs are so near uniform that it has learnt nothing of any task.
    is_blank: bool

    @property
    def share(self) -> float:
        return self.shares[self.best] if self.best else 0.0


def trial_pairs(modulus: int, among: Array | None = None, most: int = _PAIRS) -> Array:
    """(2, pairs): all pairs or those marked in `among`, or a fixed sample where they are many."""
    pool = modulus**2 if among is None else np.flatnonzero(among)
    size = min(most, modulus**2 if among is None else int(among.sum()))
    return np.array(np.divmod(generator(0, "modadd trial").choice(pool, size, False), modulus))


def agreement(model: ModaddNetwork, among: Array | None = None) -> Agreement:
    x, y = trial_pairs(model.modulus, among)
    with np.errstate(all="ignore"):
        parts = (slice(at, at + _CHUNK) for at in range(0, len(x), _CHUNK))
        return agreement_of(np.concatenate([model.logits(x[i], y[i]) for i in parts]), x, y)


def agreement_of(logits: Floats, x: Array, y: Array) -> Agreement:
    require_workable(float(np.abs(logits).max()))
    p, given, logs = logits.shape[1], logits.argmax(1), scipy.special.log_softmax(logits, 1)
    shares, losses = {}, {}
    for operation in operations_mod(p):
        answers = right_answers(operation, x, y, p)
        asked, right = answers != NO_ANSWER, given == answers
        shares[operation] = share = float(right[asked].mean()) if asked.any() else 0.0
        # A network that always says 0 gets many products right.
        telling = asked & ((answers != 0) | (operation in ("add", "subtract")))
        hits = right[telling].sum()
        luck = scipy.special.bdtrc(hits - 1, telling.sum(), 1 / p) if hits else 1
        if share == 1 or (share >= LEAST_AGREEMENT and luck < _BY_LUCK):
            losses[operation] = -logs[asked, answers[asked]].mean()
    best = max(losses, key=shares.__getitem__, default=None)
    is_blank = bool(-(np.exp(logs) * logs).sum(1).mean() > _BLANK * np.log(p))
    return Agreement(shares, best, float(losses[best]) if best else np.inf, len(x), is_blank)
