"""What could make a decoding mislead."""

from typing import Any

import numpy as np

from glassgauge.core.errors import listing
from glassgauge.core.notices import Remark
from glassgauge.memory.variables.curves import Decoder, Findings
from glassgauge.memory.variables.holding import Holding

_ENOUGH_TRIALS = 50


def cautions(decoder: Decoder, found: Findings, held: Holding, units: int) -> list[str]:
    trials, warnings = decoder.trials, []

    def named(chosen: Any) -> str:
        return listing(
            repr(v.name) for v, yes in zip(decoder.variables, chosen, strict=True) if yes
        )

    if names := named([order.is_confounded for order in decoder.orders]):
        warnings.append(
            f"The trials are sorted by {names}, or it changes very seldom. Any slow drift in the "
            "recording would decode just as well, and no test can tell the two apart. If they "
            "were sorted afterwards, give them in the order in which they were recorded."
        )
    if names := named([order.is_blocked for order in decoder.orders]):
        note = (
            f"Neighbouring trials are alike in {names}, so drift in the recording could pass "
            "for it. Whole stretches of trials were held out, and its shuffles are blocked too."
        )
        warnings.append(Remark(note))
    if names := named(
        (np.isnan(found.shares) & held.decodable).any(axis=1) & (len(decoder.variables) > 1)
    ):
        warnings.append(
            f"At some steps {names} can't be told from the other variables: those determine it, or "
            "the trials are too few. Its decoding and its direction there may be theirs."
        )
    if len(trials) < max(_ENOUGH_TRIALS, units):
        against = f" for {units:,} units" * (len(trials) < units)
        least = np.nanmedian(found.decoding.luck) if np.isfinite(found.decoding.luck).any() else 1
        warnings.append(
            f"{len(trials):,} trials are few{against}. The decoding is lower than more would give, "
            f"and a score under about {min(least, 1):.2f} can't be told from luck."
        )
    if trials.stride > 1:
        warnings.append(
            Remark(f"To save time, the variables were decoded at one step in {trials.stride}.")
        )
    return warnings
