"""Whether two inputs act on a unit together, or each on its own."""

from collections.abc import Sequence

import numpy as np

from glassgauge.core import Measure, Result
from glassgauge.core.notices import Remark
from glassgauge.core.typing import Array, Floats
from glassgauge.influence.stretches import GROUPS, Stretches
from glassgauge.influence.sums import Estimate, SiteSums, product, ratio

#: A causal conjunction's interaction is clearly above this share of its variance.
LEAST_INTERACTION = 0.01
#: A unit that moved in fewer of its runs, as one that seldom fires does, has shown nothing.
_FEWEST_MOVES = 8


class PairSums:
    """One site's squared second differences, for each unit at its own two offsets."""

    def __init__(self, offsets: Array, lags: int) -> None:
        """`offsets` are (unit, 2), and below 0 for a unit that has none."""
        self.offsets = np.sort(offsets, axis=1)
        self._near, self._far = self.offsets.T
        self._asked = self._near >= 0
        self._within = self._asked & (self._far < lags)
        #: The steps from one change to the other, or 0 for a unit that is left out.
        self.gaps = (self._far - self._near) * self._within
        self._counts, self._squares = np.zeros((2, GROUPS, len(offsets)))
        self._moves = np.zeros(len(offsets), np.int64)

    def steps(self, gap: int) -> int:
        return int(self._far[self.gaps == gap].max(initial=-1)) + 1

    def add(
        self, batch: Stretches, scored: Array, gap: int, repeats: Sequence[Sequence[Floats]]
    ) -> None:
        """Each repeat has four runs: with no change, the first, the second and both."""
        units = np.flatnonzero(self.gaps == gap)
        far = self._far[units]
        corners = [[run[:, far, units] for run in runs] for runs in repeats]
        squares = product([(none - one) - (other - both) for none, one, other, both in corners])
        self._moves[units] += np.sum(scored[:, far] & (np.ptp(corners[0], axis=0) > 0), axis=0)
        self._counts[:, units] += batch.by_group @ scored[:, far]
        self._squares[:, units] += batch.by_group @ np.where(scored[:, far], squares, 0)

    def describe(self, sums: SiteSums, influence: Estimate, reached: Floats, noisy: bool) -> Result:
        """`influence` is (lag, unit), and `reached` as for that."""
        units, far = np.arange(len(self.gaps)), self._far * self._within
        found = sums.shares(ratio(self._squares, self._counts), reached[far] / 4)
        value, error = found.as_share()
        # An input that never moved a unit needs no second change to show that it does not interact.
        least, most = np.sort(influence.value[[self._near * self._within, far], units], axis=0)
        idle = self._within & np.isnan(value) & (least == 0)
        value[idle] = error[idle] = 0
        # Noise, unlike sampling, can make something of nothing.
        clear = value - (3 if noisy else 2) * found.error > LEAST_INTERACTION
        untested = self._asked & ~np.isfinite(value) & np.isfinite(sums.variance.value)
        is_unmoved = np.where(idle, most == 0, self._moves < _FEWEST_MOVES)
        is_missed = np.isfinite(value) & (is_unmoved | _has_better_pair(influence, least))
        undecided = untested | (~clear & (is_missed | (value + 2 * error > LEAST_INTERACTION)))
        known = np.isfinite(value)
        measures = {
            "interaction": Measure(
                _where(known, value), "estimate", _where(known, error), ("unit",)
            ),
            "interaction_offsets": Measure(
                _where(self._asked, self.offsets), "estimate", dims=("unit", "factor")
            ),
            "causal_conjunction_units": Measure(clear.sum(), "estimate", undecided.sum() / 2),
        }
        note = Remark(
            f"interaction is null for {untested.sum():,} live units, whose offsets lie too far "
            "back or a rare distance apart: there were no runs to spare for those. The error of "
            "causal_conjunction_units allows for them."
        )
        notes: list[str] = [note] * bool(untested.any())
        if missed := int(np.sum(is_missed & ~clear)):
            notes.append(
                Remark(
                    f"For {missed:,} of the live units, a low interaction settles nothing: tokens "
                    "at the two best offsets seldom moved them, or others moved them far more. "
                    "The error of causal_conjunction_units allows for them."
                )
            )
        return Result("", measures, warnings=notes)


def _has_better_pair(influence: Estimate, least: Floats) -> Array:
    """Whether two lags both move a unit far more than `least`, that of the weaker of its pair.

    An interaction is at most the weaker influence. Tables can't find the offsets of a parity of
    three tokens, and so pick two that don't matter.
    """
    surely = np.nan_to_num(influence.value - 3 * influence.error)
    return np.asarray(np.sum(surely > np.maximum(2 * least, LEAST_INTERACTION), axis=0) > 1)


def _where(known: Array, values: Array) -> list[object]:
    return [value if ok else None for ok, value in zip(known, values.tolist(), strict=True)]
