"""Ours: what the memoriser does when a byte of its passage is changed."""

from dataclasses import replace
from functools import partial

import numpy as np

from glassgauge import Measure, Result, explain_factors, plots
from glassgauge.claims.checks import (
    Check,
    array_of,
    at_least,
    at_most,
    mean_of,
    measured,
    noted,
    pick,
)
from glassgauge.claims.claim import Claim, drawing
from glassgauge.claims.factors import runs
from glassgauge.claims.factors.common import OFFSETS, SPREAD
from glassgauge.claims.factors.text import PASSAGE, enwik9
from glassgauge.claims.lab import Lab, experiment

_MOST = 0.501  # Exactly half of the units is not most of them.
#: From this share of its variance, `factors` calls a unit a causal conjunction.
_INTERACTS = 0.01
#: So short a text buys few reruns in one call.
_CALLS = 24
_CURVES = ("influence_per_lag", "output_influence_per_lag", "bits_lost_per_lag")


@experiment
def memoriser_influence(lab: Lab) -> Result:
    model, text = runs.model_of(lab, runs.memoriser), enwik9(lab, PASSAGE)
    mapped = partial(explain_factors, model, data=text, protocol="original", controls=False)
    seeds = np.random.default_rng(lab.seed).integers(2**31, size=_CALLS).tolist()
    found = [mapped(seed=seed, threads=lab.threads) for seed in seeds]

    def pooled(name: str) -> Measure:
        mean = mean_of(np.stack([array_of(each, name) for each in found], axis=-1))
        return replace(mean, dims=found[0].measures[name].dims)

    pairs, maps = (
        found[0].value("interaction_offsets"),
        [array_of(r, "unit_influence") for r in found],
    )
    chosen = np.array([np.isin(OFFSETS, pair or []) for pair in pairs])
    offered = np.array(maps)[:, chosen.any(axis=1)][..., OFFSETS]
    chosen = chosen[chosen.any(axis=1)]
    measures = {name: pooled(name) for name in (*_CURVES, "interaction")} | {
        "interaction_offsets": found[0].measures["interaction_offsets"],
        "mean_interaction": mean_of([np.nanmean(array_of(r, "interaction")) for r in found]),
        "lead": mean_of([each[chosen].mean() - each[~chosen].mean() for each in offered]),
    }
    arrays = {
        "r2_of_offset": found[0].arrays["r2_of_offset"],
        "unit_influence": replace(found[0].arrays["unit_influence"], values=np.mean(maps, axis=0)),
    }
    return Result("", measures, {"candidate_offsets": OFFSETS}, arrays)


def _forgetting(run: Result) -> list[Check]:
    curve, furthest = "influence_per_lag", OFFSETS[-1]
    return [
        at_least("late", f"Influence at lag {furthest}", pick(run, curve, furthest), SPREAD),
        noted("early", "Influence at lag 0", pick(run, curve, 0)),
        noted("bits", f"Bits lost at lag {furthest}", pick(run, "bits_lost_per_lag", furthest)),
    ]


def _conjunctions(run: Result) -> list[Check]:
    each = pick(run, "interaction")
    live = np.isfinite(each.array)
    excess, margin = each.array[live] - _INTERACTS, 2 * np.array(each.error, np.float64)[live]
    share = measured(np.mean(excess > margin), "estimate", np.mean(np.abs(excess) <= margin) / 2)
    return [
        at_least("interacting", "The share of units whose two bytes interact", share, _MOST),
        at_most(
            "lead", "Influence of a unit's two bytes, less the others'", pick(run, "lead"), SPREAD
        ),
        noted("interaction", "The mean interaction", pick(run, "mean_interaction")),
    ]


CLAIMS = (
    Claim(
        id="factors-memoriser-never-forgets",
        where="The memoriser, with a byte changed",
        says="The memoriser does not forget a changed byte within the note's offsets: at the "
        "furthest, the change still moves its state.",
        test="Single bytes of its passage are replaced by others from it, and the network is run "
        "on. The tolerance is the note's own spread in R².",
        ours=True,
        tolerance_source="ours after the result",
        rests_on_training=True,
        needs=[memoriser_influence],
        judge=_forgetting,
        drawings=[
            drawing(
                "The memoriser's influence",
                "A network that forgets has a curve that falls to 0.",
                plots.plot_influence,
                memoriser_influence,
            )
        ],
    ),
    Claim(
        id="factors-memoriser-causal",
        where="The memoriser's conjunctions, with bytes changed",
        says="In most units, the two bytes that the original protocol picks do interact. But they "
        "are not the unit's cause: they move it no more than the other bytes on offer do.",
        test="Each unit's two bytes are replaced singly and together. Their influence is set "
        "beside that of the other six offsets, with the note's own spread in R² as the tolerance.",
        remark="The note's conjunctions are causal only if the first check passes and the second "
        "fails.",
        ours=True,
        tolerance_source="ours after the result",
        rests_on_training=True,
        needs=[memoriser_influence],
        judge=_conjunctions,
        drawings=[
            drawing(
                "Each unit's influence",
                "A unit that is a conjunction of two bytes is dark only under its two dots.",
                plots.plot_unit_influence,
                memoriser_influence,
            )
        ],
    ),
)
