"""Ours: whether a trained network's pairs of bytes are conjunctions, or only sums."""

from glassgauge import Result, explain_factors, plots
from glassgauge.claims.checks import Check, at_least, at_most, noted, pick
from glassgauge.claims.claim import Claim, drawing
from glassgauge.claims.factors import runs
from glassgauge.claims.factors.common import SPREAD, difference, listed
from glassgauge.claims.factors.text import any_text, enwik9, require_enwik9
from glassgauge.claims.lab import Lab, experiment
from glassgauge.models import Rnn

_LENGTH = 100_000


def _ladder(lab: Lab, model: Rnn, text: bytes) -> Result:
    return explain_factors(
        model, data=text, controls=False, influence=False, seed=lab.seed, threads=lab.threads
    )


@experiment
def memoriser_ladder(lab: Lab) -> Result:
    require_enwik9(lab, _LENGTH, training="It takes about 4 minutes.")
    model, text = runs.model_of(lab, runs.memoriser), enwik9(lab, _LENGTH)
    return _ladder(lab, model, text)


@experiment
def trained_ladder(lab: Lab) -> Result:
    runs.require_short_run(lab)
    model, text = runs.model_of(lab, runs.short_xavier), any_text(lab, _LENGTH)
    return _ladder(lab, model, text)


def _trained(run: Result) -> list[Check]:
    single, added, table = (pick(run, f"mean_r2{rung}") for rung in ("_single", "_additive", ""))
    second, joint = difference(added, single), difference(table, added)
    return [
        at_least("gain", "The table's R² less the sum's", joint, SPREAD),
        at_least(
            "mostly_added",
            "What adding a second byte gains, less that",
            difference(second, joint),
            0,
        ),
        noted("rungs", "R²: one byte, two added, their table", listed([single, added, table])),
        noted("conjunctions", "Units that are conjunctions", pick(run, "conjunction_units")),
    ]


CLAIMS = (
    Claim(
        id="factors-memoriser-additive",
        where="The memoriser's conjunctions",
        says="On a longer text, the memoriser's pairs are hardly conjunctions: adding the two "
        "bytes' effects does nearly as well as their table.",
        test="The held-out ladder on 100,000 bytes of enwik9.",
        ours=True,
        tolerance_source="ours after the result",
        rests_on_training=True,
        needs=[memoriser_ladder],
        judge=lambda run: [
            at_most(
                "gain",
                "The table's R² less the sum's",
                difference(pick(run, "mean_r2"), pick(run, "mean_r2_additive")),
                SPREAD,
            ),
            noted("r2", "The table's R²", pick(run, "mean_r2")),
            noted("conjunctions", "Units that are conjunctions", pick(run, "conjunction_units")),
        ],
        drawings=[
            drawing(
                "The memoriser's ladder",
                "Only the last step can be interaction.",
                plots.plot_ladder,
                memoriser_ladder,
            )
        ],
    ),
    Claim(
        id="factors-trained-ladder",
        where="A trained network's conjunctions",
        says="In a network trained on a long text, a table of two bytes beats their added effects. "
        "But most of what the second byte brings is addition.",
        test="The held-out ladder on 100,000 bytes, for the network trained from Xavier's start "
        "for 2 million bytes.",
        ours=True,
        tolerance_source="ours after the result",
        rests_on_training=True,
        needs=[trained_ladder],
        judge=_trained,
        drawings=[
            drawing(
                "A trained network's ladder",
                "Only the last step can be interaction.",
                plots.plot_ladder,
                trained_ladder,
            )
        ],
    ),
)
