"""From one token to added tokens to a true conjunction: which rung each unit has earned."""

import numpy as np

from glassgauge.core.typing import Array
from glassgauge.factors import additive
from glassgauge.factors.held_out import held_out_gains
from glassgauge.factors.sample import Sample
from glassgauge.factors.search import FINAL, LEAST_GAIN, Choice, search
from glassgauge.factors.shares import Shares
from glassgauge.factors.shrinkage import table
from glassgauge.factors.table_cells import OffsetSet
from glassgauge.factors.tables import Workers, pieces

RUNGS = ("unexplained", "one token", "additive", "conjunction")
#: A rung must add LEAST_GAIN, and this many standard errors.
LEAST_ERRORS = 3.0
_CHECKED_POSITIONS = 2**18
_CHECKED_UNITS = 128
_WIDE_OFFSETS = 16


def additive_shares(sample: Sample, choice: Choice, in_sample: bool, work: Workers) -> Shares:
    if in_sample:
        return Shares(
            additive.added_in_sample(sample, choice.offsets[:, FINAL:], work) / sample.size
        )
    chosen = choice.summed[:, :FINAL]
    return held_out_gains(sample, chosen, additive.added, work, "added tokens").shares(sample)


def climb(
    sample: Sample, choices: list[Choice], tables: list[Shares], added: list[Shares], work: Workers
) -> Array:
    """Each unit's index into RUNGS, from the held-out table and additive fit of each order."""
    rungs = np.where(_clear(tables[0]), 1, 0)
    # Context hints at the value of a token that was never seen, though the unit reads no context.
    # So a unit must also vary among the positions that share its one token.
    varies = (choices[-1].between - choices[0].between) / sample.size > LEAST_GAIN
    for shares in added[1:]:
        rungs[varies & _clear(shares) & _clear(shares - tables[0])] = 2
    for choice, shares in zip(choices[1:], tables[1:], strict=True):
        beats_all = np.all([_clear(shares), *(_clear(shares - rival) for rival in added)], axis=0)
        suspects = np.flatnonzero(varies & beats_all & (rungs < 3) & (sample.std > 0))
        if suspects.size:
            rungs[suspects] = np.where(_survives(sample, choices[1], choice, suspects, work), 3, 2)
    return rungs


def _clear(gain: Shares) -> Array:
    error = 0 if gain.error is None else gain.error
    return (gain.value > LEAST_GAIN) & (gain.value > LEAST_ERRORS * error)


def _survives(sample: Sample, pairs: Choice, choice: Choice, units: Array, work: Workers) -> Array:
    """Whether the table still beats addition once the added effects of other offsets are removed.

    In real text two tokens jointly predict a third. So a table beats the sum of its own tokens even
    for a linear network, whose units merely add up more tokens than the table holds.
    """
    size = min(sample.size, _CHECKED_POSITIONS)
    needed = np.unique(choice.offsets[:, FINAL, units]).tolist()
    needed += _missed_offsets(sample, pairs.candidates, needed, units, work)
    by_use = np.argsort(-pairs.best_with[:, units].mean(axis=1), kind="stable")
    others = [pairs.candidates[row] for row in by_use if pairs.candidates[row] not in needed]
    fit = additive.WideFit(sample, size, needed, others[: max(_WIDE_OFFSETS - len(needed), 0)])
    verdicts = []
    for part in pieces(units, _CHECKED_UNITS):
        left, chosen = sample.with_residuals(fit.residuals(part)), choice.offsets[:, :FINAL, part]
        joint, summed = (
            held_out_gains(left, chosen, model, work, "conjunctions").shares(left)
            for model in (table, additive.added)
        )
        verdicts.append(_clear(joint - summed))
    return np.concatenate(verdicts)


def _missed_offsets(
    sample: Sample, candidates: OffsetSet, chosen: list[int], units: Array, work: Workers
) -> list[int]:
    """The most useful offsets that were not on offer, among the latest and those near the chosen.

    A table will stand in for their tokens too, so the verdict must not depend on --offsets.
    """
    nearby = {offset + step for offset in chosen for step in range(-3, 4)} | set(range(8))
    missed = tuple(sorted(offset for offset in nearby - set(candidates) if offset >= 0))
    if not missed:
        return []
    uses = search(sample, missed, 1, False, work)[0].best_with[:, units].mean(axis=1)
    best = np.argsort(-uses, kind="stable")[: _WIDE_OFFSETS // 2]
    return [missed[row] for row in best if uses[row] > LEAST_GAIN / 10]
