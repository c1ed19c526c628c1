"""Ours: what the memoriser does when a byte of its passage is changed."""

import numpy as np

from glassgauge import Result, explain_factors, plots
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

_MOST = 0.5


@experiment
def memoriser_influence(lab: Lab) -> Result:
    model, text = runs.model_of(lab, runs.memoriser), enwik9(lab, PASSAGE)
    return explain_factors(
        model, data=text, protocol="original", controls=False, seed=lab.seed, threads=lab.threads
    )


def _forgetting(run: Result) -> list[Check]:
    curve, furthest = "influence_per_lag", OFFSETS[-1]
    return [
        at_least("late", f"Influence at lag {furthest}", pick(run, curve, furthest), SPREAD),
        noted("early", "Influence at lag 0", pick(run, curve, 0)),
        noted("bits", f"Bits lost at lag {furthest}", pick(run, "bits_lost_per_lag", furthest)),
    ]


def _conjunctions(run: Result) -> list[Check]:
    influence, pairs = array_of(run, "unit_influence"), run.value("interaction_offsets")
    live = [unit for unit, pair in enumerate(pairs) if pair and np.isfinite(influence[unit]).all()]
    leads = [
        influence[unit, pairs[unit]].mean()
        - influence[unit, np.setdiff1d(OFFSETS, pairs[unit])].mean()
        for unit in live
    ]
    causal = pick(run, "causal_conjunction_units")
    share = measured(causal.value / len(live), "estimate", causal.error / len(live))
    interactions = [value for value in run.value("interaction") if value is not None]
    return [
        at_least("interacting", "The share of units whose two bytes interact", share, _MOST),
        at_most(
            "lead", "Influence of a unit's two bytes, less the others'", mean_of(leads), SPREAD
        ),
        noted("interaction", "The mean interaction", mean_of(interactions)),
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
        ours=True,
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
