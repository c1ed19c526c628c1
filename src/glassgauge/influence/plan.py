"""Which runs to make of a source, for the work that may be spent."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from glassgauge.core.notices import Remark
from glassgauge.influence import cost
from glassgauge.influence.interaction import PairSums
from glassgauge.influence.readings import Reading
from glassgauge.influence.reruns import SHORT, Reruns, Restarts, Windows, needed_run_up
from glassgauge.influence.stretches import Ground, Stretches, portion
from glassgauge.sources.base import Source
from glassgauge.sources.stepping import SteppedSource

_NUMBERS_IN_A_BATCH, _SMALLEST_BATCH = 2**19, 8
_MOST_SAVED_NUMBERS = 2**24
#: A pass of up to so many steps is quick, even where they can only be taken one by one.
_SHORT_PASS = 2**13
_HEAVY_STEP = 10**6  # Multiply-adds, from which it pays to cut a short sequence after its stretch.


@dataclass(frozen=True, eq=False)
class Plan:
    ground: Ground
    stretches: Stretches
    reruns: Reruns
    edges: list[int]
    #: For each gap between two changes, how many of the stretches are run with it.
    gaps: dict[int, int]
    warnings: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class Planner:
    source: Source
    readings: Sequence[Reading]
    pairs: Sequence[PairSums]
    work: float
    rng: np.random.Generator

    @property
    def _sites(self) -> list[str]:
        return [reading.site for reading in self.readings]

    def plan(self, ground: Ground) -> Plan:
        if isinstance(self.source, SteppedSource):
            return self._with_restarts(self.source, ground)
        return self._with_windows(ground)

    def _with_restarts(self, source: SteppedSource, whole: Ground) -> Plan:
        step, size = cost.step_work(source, self._sites), source.reaching(self._sites).state_size
        read = cost.reading_work(source, self.readings)
        least = max(_SHORT_PASS, 4 * (whole.washout + whole.lags) * min(len(whole.lengths), 32))
        affordable = max(int(self.work / (2 * step)), least)
        # A network that never forgets can't be run in pieces side by side, so it gets less data.
        for positions, patient in ((affordable, False), (len(whole.data) // 5, True)):
            data = portion(whole.data, max(min(positions, affordable), least), self.rng)
            ground = replace(whole, data=data, lags=min(whole.lags, int(data.lengths.max())))
            stretches, edges, gaps = self._sized(
                ground,
                max(self.work - step * len(data), self.work / 2),
                ground.lags * (step + read),
                lambda steps: steps * step,
                size,
            )
            patient = patient or len(data) <= least
            states = source.states_before(data, self._sites, stretches.places, patient=patient)
            if states is not None:
                break
        assert states is not None
        what = "the first" if len(data.starts) == 1 else "a sample of"
        note = Remark(f"Influence was measured on {what} {len(data):,} steps, to save time.")
        reruns = Restarts(source, self._sites, ground, stretches.places, states)
        return Plan(ground, stretches, reruns, edges, gaps, [note] * (data is not whole.data))

    def _with_windows(self, ground: Ground) -> Plan:
        source = self.source
        own = [r for r in self.readings if r.sample is None and not r.predicts] or self.readings
        run_up, settled = needed_run_up(source, ground, own, self.rng)
        is_whole = ground.lengths.max() <= SHORT and source.multiply_adds < _HEAVY_STEP
        runs_on = is_whole or not source.foreseeing.isdisjoint(self._sites)
        windows = Windows(source, ground, ground.spread(256, self.rng), run_up, run_up * runs_on)
        run = windows.bounds(windows.places)[1].mean() * cost.step_work(source, self._sites)
        read = ground.lags * cost.reading_work(source, self.readings)
        stretches, edges, gaps = self._sized(ground, self.work, run + read, lambda _: run, 1)
        caution = (
            f"Influence was measured in windows that start {run_up:,} steps before each change, "
            "and the network had not forgotten its start by then. So it is that of a network "
            "with no longer past, and may be far off. glassgauge.from_step needs no windows."
        )
        windows = replace(windows, places=stretches.places)
        return Plan(ground, stretches, windows, edges, gaps, [caution] * (not settled))

    def _sized(
        self, ground: Ground, work: float, run: float, pair_run: Callable[[int], float], state: int
    ) -> tuple[Stretches, list[int], dict[int, int]]:
        """`run` is the work of one run of a stretch, and `pair_run` of so many steps of one."""
        units = Counter(gap for pairs in self.pairs for gap in pairs.gaps.tolist() if gap)
        costs = {gap: pair_run(max(pairs.steps(gap) for pairs in self.pairs)) for gap in units}
        runs = 2 if self.source.deterministic else 4  # For a stretch, and for each of its gaps.
        least = cost.USEFUL_STRETCHES * run, 2 * cost.FEWEST_STRETCHES * sum(costs.values())
        work = max(work / runs, min(sum(least), cost.UNNOTICED / runs))
        for_pairs = min(work / 2, max(work - least[0], least[1])) if units else 0
        count = min((work - for_pairs) / run, cost.MOST_STRETCHES, _MOST_SAVED_NUMBERS / state)
        count = max(int(count) // _SMALLEST_BATCH * _SMALLEST_BATCH, cost.FEWEST_STRETCHES)
        stretches = Stretches.drawn(ground, count, self.rng)
        widest = max(state, *(reading.columns for reading in self.readings))
        most = max(_NUMBERS_IN_A_BATCH // (ground.lags * widest), _SMALLEST_BATCH)
        edges = cost.batch_edges(len(stretches), most)
        return stretches, edges, cost.shared_out(work - count * run, units, costs, edges)
