"""Making a plan's runs, a batch at a time, and keeping only their sums."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from glassgauge.core.typing import Progress
from glassgauge.influence.interaction import PairSums
from glassgauge.influence.plan import Plan
from glassgauge.influence.readings import Reading
from glassgauge.influence.stretches import GROUPS
from glassgauge.influence.sums import SiteSums, product


class Tally:
    """The sums that a plan's runs fill. `pairs` are keyed by their site's place in `readings`."""

    def __init__(
        self, plan: Plan, readings: Sequence[Reading], pairs: Mapping[int, PairSums], repeats: int
    ) -> None:
        self.plan, self.readings, self.pairs, self.repeats = plan, readings, pairs, range(repeats)
        ground = self.ground = plan.ground
        self.sums = [SiteSums(ground.lags, reading.units) for reading in readings]
        self.bits, self.predictions = np.zeros((2, GROUPS, ground.lags))
        #: The share of the scored steps that have an input at each lag.
        self.reached = ground.positions() / ground.positions()[0]

    def fill(self, sites: int, rng: np.random.Generator, progress: Progress | None) -> None:
        """The first so many readings are of `sites`, and any other is of the outputs."""
        plan = self.plan.sizes
        done, total = 0, len(plan.stretches) + sum(plan.gaps.values())
        for first, last in pairwise(plan.edges):
            if progress:
                progress("changing inputs", done, total)
            gaps = [gap for gap, count in plan.gaps.items() if last <= count]
            readings = self.readings if last <= plan.with_outputs else self.readings[:sites]
            self._batch(slice(first, last), readings, gaps, rng)
            done += (last - first) * (1 + len(gaps))
        if progress:
            progress("changing inputs", total, total)

    def _batch(
        self,
        part: slice,
        readings: Sequence[Reading],
        gaps: Sequence[int],
        rng: np.random.Generator,
    ) -> None:
        ground, batch, run = self.ground, self.plan.sizes.stretches[part], self.plan.reruns.run
        first, scored = {0: batch.donors}, ground.scored(batch.places)
        runs = [
            [run(part, changes, readings, ground.lags) for changes in ({}, first)]
            for _ in self.repeats
        ]
        depth = ground.around(batch.places)[0][:, None] + np.arange(ground.lags)
        chances = np.minimum(depth + 1.0, ground.lags)
        for place, (reading, sums) in enumerate(zip(readings, self.sums, strict=False)):
            moves = [changed[place] - plain[place] for plain, changed in runs]
            own, plain = np.s_[..., : reading.units], runs[0][0][place]
            sums.add(batch, scored, chances, plain[own], product([move[own] for move in moves]))
            if reading.predicts:
                followed = ground.scored(batch.places, spare=1)
                lost = np.mean([move[..., -1] for move in moves], axis=0)
                self.bits += batch.by_group @ np.where(followed, lost, 0)
                self.predictions += batch.by_group @ followed
        for gap in gaps:
            second = {gap: ground.donors(np.minimum(batch.places + gap, len(ground.data) - 1), rng)}
            asking = {place: pairs for place, pairs in self.pairs.items() if pairs.steps(gap)}
            asked = [readings[place] for place in asking]
            steps = max(pairs.steps(gap) for pairs in asking.values())
            more = [
                [run(part, changes, asked, steps) for changes in (second, first | second)]
                for _ in self.repeats
            ]
            for row, (place, pairs) in enumerate(asking.items()):
                fours = [
                    [*(each[place] for each in two), *(each[row] for each in other)]
                    for two, other in zip(runs, more, strict=True)
                ]
                pairs.add(batch, scored, gap, fours)
