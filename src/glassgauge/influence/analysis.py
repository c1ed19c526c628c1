"""The influence of each past input on several sites of one source, from one set of reruns."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from glassgauge.core import InputError, Measure, Result
from glassgauge.core.notices import Remark
from glassgauge.core.result import combined
from glassgauge.core.seeds import generator
from glassgauge.core.typing import Array, Progress
from glassgauge.data.sequences import Sequences
from glassgauge.influence import curves
from glassgauge.influence.interaction import PairSums
from glassgauge.influence.linear import exact_on_data
from glassgauge.influence.plan import Plan, Planner
from glassgauge.influence.readings import Reading
from glassgauge.influence.stretches import GROUPS, Ground
from glassgauge.influence.sums import SiteSums, product, ratio
from glassgauge.models import Rnn
from glassgauge.sources.base import Source

NOT_RERUN = Remark(
    "Influence was left out, since a recording can't be run on changed inputs. So these are "
    "correlations. Give the network itself to see what it depends on."
)
_MOST_LAGS, _MOST_LAGS_BY_UNITS = 2**12, 2**19
_FEW_STRETCHES = 128


def measure_influence(
    source: Source,
    data: Sequences,
    sites: Sequence[str],
    *,
    lags: int,
    work: float,
    washout: int = 0,
    offsets: Mapping[str, Array] | None = None,
    linear: Rnn | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> dict[str, Result]:
    """For each site, its influence at lags below `lags`. Each also gets that on the outputs.

    `work` is what may be spent, in the units of `cost`. A site's `offsets` (unit, 2) ask for each
    unit's interaction, unless they are below 0. `linear` is the recurrence whose state the sites
    are, if there is one, and adds the exact values on this data.
    """
    if not source.reruns:
        return dict.fromkeys(sites, Result("", {}, warnings=[NOT_RERUN]))
    rng = generator(seed, "influence")
    readings = [Reading(site, source.sites[site]) for site in sites]
    if source.output_site is not None:
        readings.append(Reading.of_outputs(source, data, rng))
    room = max(_MOST_LAGS_BY_UNITS // max(reading.units for reading in readings), GROUPS)
    ground = Ground(data, min(lags, int(data.lengths.max()), _MOST_LAGS, room), washout)
    pairs = {site: PairSums(each, ground.lags) for site, each in (offsets or {}).items()}
    try:
        with np.errstate(all="ignore"):
            plan = Planner(source, readings, list(pairs.values()), work, rng).plan(ground)
            run = _Run(source, plan, readings, {sites.index(s): p for s, p in pairs.items()})
            run.all_batches(rng, progress)
    except InputError as error:
        return dict.fromkeys(
            sites, left_out(f"the network failed on a changed input. {error}", str)
        )
    common = [_about(source, plan, lags)]
    if linear is not None:
        common.append(exact_on_data(linear, source, plan.ground))
    with np.errstate(all="ignore"):
        if source.output_site is not None:
            common.append(run.of_outputs())
        return {site: run.of_site(place, common) for place, site in enumerate(sites)}


def left_out(why: str, level: type[str] = Remark) -> Result:
    return Result("", {}, warnings=[level(f"Influence was left out, since {why}")])


class _Run:
    """The sums that a plan's runs fill. `pairs` are keyed by their site's place in `readings`."""

    def __init__(
        self, source: Source, plan: Plan, readings: Sequence[Reading], pairs: Mapping[int, PairSums]
    ) -> None:
        self.source, self.plan, self.readings, self.pairs = source, plan, readings, pairs
        ground = self.ground = plan.ground
        self.sums = [SiteSums(ground.lags, reading.units) for reading in readings]
        self.bits, self.predictions = np.zeros((2, GROUPS, ground.lags))
        self.reached = ground.positions() / ground.positions()[0]
        self.repeats = range(1 if source.deterministic else 2)

    def all_batches(self, rng: np.random.Generator, progress: Progress | None) -> None:
        plan = self.plan
        done, total = 0, len(plan.stretches) + sum(plan.gaps.values())
        for first, last in pairwise(plan.edges):
            if progress:
                progress("changing inputs", done, total)
            gaps = [gap for gap, count in plan.gaps.items() if last <= count]
            self._batch(slice(first, last), gaps, rng)
            done += (last - first) * (1 + len(gaps))
        if progress:
            progress("changing inputs", total, total)

    def _batch(self, part: slice, gaps: Sequence[int], rng: np.random.Generator) -> None:
        ground, batch, run = self.ground, self.plan.stretches[part], self.plan.reruns.run
        first, scored = {0: batch.donors}, ground.scored(batch.places)
        runs = [
            [run(part, changes, self.readings, ground.lags) for changes in ({}, first)]
            for _ in self.repeats
        ]
        depth = ground.around(batch.places)[0][:, None] + np.arange(ground.lags)
        chances = np.minimum(depth + 1.0, ground.lags)
        for place, (reading, sums) in enumerate(zip(self.readings, self.sums, strict=True)):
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
            readings = [self.readings[place] for place in asking]
            steps = max(pairs.steps(gap) for pairs in asking.values())
            more = [
                [run(part, changes, readings, steps) for changes in (second, first | second)]
                for _ in self.repeats
            ]
            for row, (place, pairs) in enumerate(asking.items()):
                fours = [
                    [*(each[place] for each in two), *(each[row] for each in other)]
                    for two, other in zip(runs, more, strict=True)
                ]
                pairs.add(batch, scored, gap, fours)

    def of_site(self, place: int, common: Sequence[Result]) -> Result:
        sums, site = self.sums[place], self.readings[place].site
        if not sums.is_finite:
            return left_out("the state grew without bound on a changed input.", str)
        if np.isnan(sums.variance.value).all():
            return left_out("every unit was constant in the stretches that were run.")
        influence = sums.influence(self.reached)
        parts = [curves.of_units(influence), *common]
        if place in self.pairs:
            noisy = not self.source.deterministic
            parts.append(self.pairs[place].describe(sums, influence.value, self.reached, noisy))
        if site in self.source.foreseeing:
            note = "Later inputs move this site too, and influence shows only the earlier ones."
            parts.append(Result("", {}, warnings=[Remark(note)]))
        return combined("", *parts)

    def of_outputs(self) -> Result:
        sums, reading = self.sums[-1], self.readings[-1]
        if not sums.is_finite or np.isnan(sums.variance.value).all():
            note = "The influence on the outputs was left out: they are constant, or not finite."
            return Result("", {}, warnings=[Remark(note)])
        curve = curves.of_outputs(sums.influence(self.reached), reading.size)
        measures, notes = {"output_influence_per_lag": curve}, []
        if reading.predicts and reading.site in self.source.foreseeing:
            notes.append("bits_lost_per_lag was left out: the outputs have seen the next token.")
        elif reading.predicts and (positions := self.ground.positions(spare=1))[0]:
            lost = ratio(self.bits, self.predictions).map(
                lambda bits: np.where(positions > 0, bits * positions / positions[0], 0)
            )
            measures["bits_lost_per_lag"] = Measure(lost.value, "estimate", lost.error, ("lag",))
        return Result("", measures, warnings=list(map(Remark, notes)))


def _about(source: Source, plan: Plan, asked: int) -> Result:
    """What holds for all the sites."""
    ground, count, warnings = plan.ground, len(plan.stretches), list(plan.warnings)
    if ground.lags < min(asked, ground.lengths.max()):
        warnings.append(Remark(f"There is room for influence up to lag {ground.lags - 1:,} only."))
    if count < _FEW_STRETCHES:
        warnings.append(
            f"There was time for only {count} changed inputs, so influence is rough and so are its "
            "errors. A longer run, on more data, has time for more."
        )
    if not source.deterministic:
        note = (
            "The network is random, so each run was made twice, and influence counts only what a "
            "change does in both: its effect on the mean response."
        )
        warnings.append(Remark(note))
    if not ground.differ(plan.stretches.places, plan.stretches.donors).any():
        warnings.append(
            "No input differed from its replacement, so an influence of 0 says nothing about the "
            "network. Trials that all have the same inputs leave nothing to exchange."
        )
    inputs = {
        "influence_stretches": count,
        "influence_washout": ground.washout,
        "influence_repeats": 1 if source.deterministic else 2,
    }
    return Result("", {}, inputs, warnings=warnings)
