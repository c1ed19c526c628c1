"""Which runs to make of a source, for the work that may be spent."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from glassgauge.core.notices import Remark
from glassgauge.core.pairing import shared_seed
from glassgauge.core.seeds import generator
from glassgauge.influence import cost
from glassgauge.influence.interaction import PairSums
from glassgauge.influence.margins import margins_for
from glassgauge.influence.readings import Reading
from glassgauge.influence.reruns import Reruns, Restarts, Windows
from glassgauge.influence.stretches import GROUPS, Ground, Stretches
from glassgauge.sources.base import Source
from glassgauge.sources.stepping import SteppedSource
from glassgauge.sources.units import UnitSelection, whole_of

SEES_FUTURE = Remark("Later inputs move this network too, and influence shows only earlier ones.")
_NUMBERS_IN_A_BATCH = 2**19
_MOST_SAVED_NUMBERS = 2**24
#: A pass of up to so many steps is quick, even where they can only be taken one by one.
_SHORT_PASS = 2**13


@dataclass(frozen=True, eq=False)
class Sizes:
    stretches: Stretches
    #: Where the batches of stretches begin and end.
    edges: list[int]
    #: How many of the stretches are run as far as the outputs, and with each gap between changes.
    with_outputs: int
    gaps: dict[int, int]


@dataclass(frozen=True, eq=False)
class Plan:
    ground: Ground
    sizes: Sizes
    reruns: Reruns
    warnings: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class Planner:
    source: Source
    readings: Sequence[Reading]
    #: The reading of the outputs, if there are any.
    head: Sequence[Reading]
    pairs: Sequence[PairSums]
    work: float
    rng: np.random.Generator

    def plan(self, ground: Ground) -> Plan:
        if isinstance(stepped := whole_of(self.source), SteppedSource):
            return self._with_restarts(stepped, ground)
        return self._with_windows(ground)

    def _with_restarts(self, source: SteppedSource, whole: Ground) -> Plan:
        sites = _sites([*self.readings, *self.head])
        step, size = cost.step_work(source, sites), source.reaching(sites).state_size
        least = max(_SHORT_PASS, 4 * (whole.washout + whole.lags) * min(len(whole.lengths), GROUPS))
        affordable, rng = max(int(self.work / (2 * step)), least), self.rng
        if (seed := shared_seed()) is not None and affordable < len(whole.data):
            # In coarse steps, so that networks of about one size read the same portion.
            affordable, rng = 1 << affordable.bit_length(), generator(seed, "shared portion")
        # A network that never forgets can't be run in pieces side by side, so it gets less data.
        for positions, patient in ((affordable, False), (len(whole.data) // 5, True)):
            ground = whole.portion(max(min(positions, affordable), least), rng)
            data, patient = ground.data, patient or len(ground.data) <= least
            work = max(self.work - step * len(data), self.work / 2)
            sizes = self._sizes(ground, work, lambda _, steps: steps * step, size)
            places = sizes.stretches.places
            if (states := source.states_before(data, sites, places, patient=patient)) is not None:
                break
        assert states is not None
        what = f"the first {ground.lengths.max():,} steps"
        if len(data.starts) > 1:
            what += f" of {len(data.starts):,} sequences"
        note = Remark(f"To save time, influence was measured on {what}.")
        units = np.array(self.source.numbers if isinstance(self.source, UnitSelection) else [], int)
        reruns = Restarts(source, sites, ground, places, states, units)
        return Plan(ground, sizes, reruns, [note] * (ground is not whole))

    def _with_windows(self, ground: Ground) -> Plan:
        source = self.source
        margins = margins_for(source, ground, [*self.readings, *self.head], self.rng)
        windows = Windows(
            source, ground, ground.spread(256, self.rng), margins.before, margins.after
        )
        length = float(windows.bounds(windows.places)[1].mean())
        sizes = self._sizes(
            ground, self.work, lambda sites, _: length * cost.step_work(source, sites), 1
        )
        caution = (
            f"Influence was measured in windows that start {margins.before:,} steps before each "
            "change, and the network had not forgotten its start by then. So it is that of a "
            "network with no longer past, and may be far off. glassgauge.from_step needs no "
            "windows."
        )
        windows = replace(windows, places=sizes.stretches.places)
        return Plan(
            ground,
            sizes,
            windows,
            [caution] * (not margins.suffice) + [SEES_FUTURE] * margins.surprise,
        )

    def _sizes(
        self, ground: Ground, work: float, running: Callable[[list[str], int], float], state: int
    ) -> Sizes:
        """`running` is the work of one run of a stretch, to some sites and for so many lags."""
        full, bare = (
            running(_sites(each), ground.lags) + ground.lags * cost.reading_work(self.source, each)
            for each in ([*self.readings, *self.head], self.readings)
        )
        units = Counter(gap for pairs in self.pairs for gap in pairs.gaps.tolist() if gap)
        costs = {
            gap: running(_sites(self.readings), max(pairs.steps(gap) for pairs in self.pairs))
            for gap in units
        }
        runs = 2 if self.source.deterministic else 4  # For a stretch, and for each of its gaps.
        least = cost.USEFUL_STRETCHES * full, 2 * cost.FEWEST_STRETCHES * sum(costs.values())
        work = max(work / runs, min(sum(least), cost.UNNOTICED / runs))
        for_pairs = min(work / 2, max(work - least[0], least[1])) if units else 0
        most = min(cost.MOST_STRETCHES, _MOST_SAVED_NUMBERS // state)
        count, headed = cost.stretch_counts(work - for_pairs, full, bare, most)
        if (seed := shared_seed()) is None:
            stretches = Stretches.drawn(ground, count, self.rng)
        else:
            stretches = Stretches.shared(ground, count, generator(seed, "shared stretches"))
        widest = max(state, *(reading.columns for reading in (*self.readings, *self.head)))
        batch = max(_NUMBERS_IN_A_BATCH // (ground.lags * widest), cost.SMALLEST_BATCH)
        headed = min(headed, len(stretches))
        edges = sorted({headed, *cost.batch_edges(len(stretches), batch)})
        left = max(work - headed * full - (count - headed) * bare, for_pairs)
        return Sizes(stretches, edges, headed, cost.shared_out(left, units, costs, edges))


def _sites(readings: Sequence[Reading]) -> list[str]:
    return [reading.site for reading in readings]
