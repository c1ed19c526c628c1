"""The influence of each past input on several sites of one source, from one set of reruns."""

from collections.abc import Mapping, Sequence

import numpy as np

from glassgauge.core import InputError, LabelledArray, Measure, Result
from glassgauge.core.notices import Remark
from glassgauge.core.pairing import shared_seed, with_pulls
from glassgauge.core.result import combined
from glassgauge.core.seeds import generator
from glassgauge.core.typing import Array, Progress
from glassgauge.data.sequences import Sequences
from glassgauge.influence import curves
from glassgauge.influence.interaction import PairSums
from glassgauge.influence.linear import exact_on_data
from glassgauge.influence.plan import SEES_FUTURE, Planner
from glassgauge.influence.readings import Reading
from glassgauge.influence.stretches import GROUPS, Ground
from glassgauge.influence.sums import ratio
from glassgauge.influence.tally import Tally
from glassgauge.models import Rnn
from glassgauge.sources.base import Source

NOT_RERUN = Remark(
    "Influence was left out, since a recording can't be run on changed inputs. So these are "
    "correlations. Give the network itself to see what it depends on."
)
_UNMOVED = Remark(
    "Some units or outputs vary, and yet no change moved them. They may follow inputs further back "
    "(raise --max-lag or --offsets), rare inputs, later ones, a cue that is the same in all "
    "trials, or the step's number."
)
_MOST_LAGS, _MOST_LAGS_BY_UNITS = 2**12, 2**19
_FEW_STRETCHES = 128
_LOW_COVERAGE = 0.8
_ALL_ALIKE = "no input differed from the one drawn to replace it. They may be alike in all trials."


@np.errstate(all="ignore")  # A state that blows up is reported in words.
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
    unit's interaction, unless they are below 0. `linear` is the recurrence whose state the only
    site is, if there is one, and adds the exact values on this data.
    """
    if not source.reruns:
        return dict.fromkeys(sites, Result("", {}, warnings=[NOT_RERUN]))
    rng = generator(seed, "influence")
    own = [Reading(site, source.sites[site]) for site in sites]
    head = [] if source.output_site is None else [Reading.of_outputs(source, data, rng)]
    room = max(_MOST_LAGS_BY_UNITS // max(reading.units for reading in own + head), GROUPS)
    ground = Ground(data, min(lags, int(data.lengths.max()), _MOST_LAGS, room), washout)
    pairs = {sites.index(s): PairSums(each, ground.lags) for s, each in (offsets or {}).items()}
    try:
        plan = Planner(source, own, head, list(pairs.values()), work, rng).plan(ground)
        if not plan.ground.differ(plan.sizes.stretches.places, plan.sizes.stretches.donors).any():
            return dict.fromkeys(sites, left_out(_ALL_ALIKE))
        tally = Tally(plan, own + head, pairs, 1 if source.deterministic else 2)
        tally.fill(len(sites), rng, progress)
    except InputError as error:
        failure = left_out(f"the network failed when it was run again. {error}", str)
        return dict.fromkeys(sites, failure)
    common = [_about(source, tally, lags)]
    if linear is not None:
        common.append(exact_on_data(linear, source, sites[0], plan.ground))
    if head:
        common.append(_of_outputs(source, tally))
    return {site: _of_site(source, tally, place, common) for place, site in enumerate(sites)}


def left_out(why: str, level: type[str] = Remark) -> Result:
    return Result("", {}, warnings=[level(f"Influence was left out, since {why}")])


def _of_site(source: Source, tally: Tally, place: int, common: Sequence[Result]) -> Result:
    sums, site = tally.sums[place], tally.readings[place].site
    if not sums.is_finite:
        return left_out("the state grew without bound on a changed input.", str)
    if np.isnan(sums.variance.value).all():
        return left_out("every unit was constant in the stretches that were run.")
    influence = sums.influence(tally.reached)
    parts = [curves.of_units(influence), *common]
    if place in tally.pairs:
        noisy = not source.deterministic
        parts.append(tally.pairs[place].describe(sums, influence, tally.reached, noisy))
    if source.deterministic and np.any(np.fmax.reduce(influence.value, axis=0) == 0):
        parts.append(Result("", {}, warnings=[_UNMOVED]))
    if site in source.foreseeing:
        parts.append(Result("", {}, warnings=[SEES_FUTURE]))
    return combined("", *parts)


def _of_outputs(source: Source, tally: Tally) -> Result:
    sums, reading = tally.sums[-1], tally.readings[-1]
    if not sums.is_finite or np.isnan(sums.variance.value).all():
        note = "The influence on the outputs was left out: they are constant, or not finite."
        return Result("", {}, warnings=[Remark(note)])
    curve = curves.of_outputs(sums.influence(tally.reached), reading.size)
    measures, notes = {"output_influence_per_lag": curve}, list[str]()
    if source.deterministic and not any(curve.value):
        notes.append(_UNMOVED)
    if reading.predicts and reading.site in source.foreseeing:
        notes.append("bits_lost_per_lag was left out: the outputs have seen the next token.")
    elif reading.predicts and (positions := tally.ground.positions(spare=1))[0]:
        lost = ratio(tally.bits, tally.predictions).map(
            lambda bits: np.where(positions > 0, bits * positions / positions[0], 0)
        )
        bits = Measure(lost.value, "estimate", lost.error, ("lag",))
        measures["bits_lost_per_lag"] = with_pulls(bits, lost.pulls())
    return Result("", measures, warnings=list(map(Remark, notes)))


def _about(source: Source, tally: Tally, asked: int) -> Result:
    """What holds for all the sites."""
    plan, coverage = tally.plan, tally.reached
    ground, count, warnings = plan.ground, len(plan.sizes.stretches), list(plan.warnings)
    if ground.lags < min(asked, ground.lengths.max()):
        warnings.append(Remark(f"There is room for influence up to lag {ground.lags - 1:,} only."))
    if count < _FEW_STRETCHES:
        warnings.append(
            f"There was time for only {count} changed inputs, so influence is rough and so are its "
            "errors. A longer run, on more data, has time for more."
        )
    elif source.output_site is not None and plan.sizes.with_outputs < _FEW_STRETCHES:
        note = (
            f"The head is costly, so only {plan.sizes.with_outputs} changed inputs were followed "
            "to the outputs. What is said of those is rough, and so are its errors."
        )
        warnings.append(Remark(note))
    if not source.deterministic:
        note = (
            "The network is random, so each run was made twice, and influence counts only what a "
            "change does in both: its effect on the mean response."
        )
        warnings.append(Remark(note))
    if coverage[-1] < _LOW_COVERAGE:
        note = (
            f"Only {coverage[-1]:.0%} of the scored steps have an input {ground.lags - 1:,} steps "
            "back in their own sequence, and the rest count as unmoved. So influence also falls "
            "with the lag because sequences are short. Divide by the array influence_coverage to "
            "undo that."
        )
        warnings.append(Remark(note))
    inputs = {
        "influence_stretches": count,
        "influence_output_stretches": plan.sizes.with_outputs * (source.output_site is not None),
        "influence_washout": ground.washout,
        "influence_repeats": len(tally.repeats),
    }
    if shared_seed() is not None:
        inputs["influence_steps"] = len(ground.data)
    arrays = {"influence_coverage": LabelledArray(coverage, curves.DIMS[1:], "exact")}
    return Result("", {}, inputs, arrays, warnings)
