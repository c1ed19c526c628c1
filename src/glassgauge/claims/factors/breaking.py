"""What breaks the invariance: the second half of §7."""

from dataclasses import replace

import numpy as np

from glassgauge import Measure, Result, plots
from glassgauge.claims.checks import (
    Check,
    Floats,
    array_of,
    at_least,
    at_most,
    between,
    corrected,
    exact_lists,
    measured,
    noted,
    pick,
)
from glassgauge.claims.claim import Claim, drawing
from glassgauge.claims.factors import runs
from glassgauge.claims.factors.common import (
    BAND,
    BYTE_VALUES,
    DRIVEN,
    HIDDEN,
    MANY,
    PROTOCOL,
    SPREAD,
    by_condition,
    difference,
    original_r2,
    seeds,
    states_of,
    super_weight_share,
    tabulated,
    untrained,
)
from glassgauge.claims.factors.gaussian import ERF_GAP
from glassgauge.claims.factors.grids import weight_kinds
from glassgauge.claims.factors.invariance import ORIGINAL, change, ratio_in_model
from glassgauge.claims.factors.sign_model import NARROW, conditional_means
from glassgauge.claims.factors.tables import TRAINING_CURVE
from glassgauge.claims.factors.text import PASSAGE, any_text
from glassgauge.claims.lab import Lab, experiment
from glassgauge.models import Rnn

#: The cliff's place, as a share of the 990 million bytes.
_CLIFF = 450 / 990
#: How far the rate of a linear growth may change, either way. The note's own figures give 0.7 up to
#: 400 million bytes and 1.5 up to 990, and growth as a square root gives 0.5.
_BEND = 1.5
#: std(W_h) and std(W_x). The first has the std and about the margin of Table 1's Xavier 2M.
_RANK_SCALES = {
    "xavier": (0.111, 1.0),
    "start": (HIDDEN**-0.5, BYTE_VALUES**-0.5),
    "saturated": (1.0, DRIVEN),
}


@experiment
def planted_super_weights(lab: Lab) -> Result:
    text = any_text(lab, PASSAGE)

    def score(factor: float, seed: int) -> dict[str, float]:
        plain = untrained(seed)
        W_h = plain.W_h * np.where(np.arange(HIDDEN) == 0, factor, 1)
        return {
            "r2": original_r2(lab, Rnn(W_h, plain.W_x, activation="tanh"), text),
            "share": np.mean(np.abs(W_h).argmax(axis=1) == 0),
        }

    return tabulated((1.0, 3.0, 10.0, 30.0, 100.0), seeds(lab, full=48, quick=6), score)


@experiment
def ranks(lab: Lab) -> Result:
    text = any_text(lab, PASSAGE)

    def score(rank: int, seed: int) -> dict[str, float]:
        full = untrained(seed, 1.0, 1.0)
        left, right = np.random.default_rng([seed, rank]).standard_normal((2, HIDDEN, rank))
        W_h = full.W_h if rank == HIDDEN else left @ right.T / np.sqrt(rank)
        return {
            name: original_r2(lab, Rnn(std * W_h, input_std * full.W_x, activation="tanh"), text)
            for name, (std, input_std) in _RANK_SCALES.items()
        }

    return tabulated((4, 16, HIDDEN), seeds(lab, full=48, quick=8), score)


@experiment
def cliff(lab: Lab) -> Result:
    model, run = runs.model_of(lab, runs.adam_990m), lab.result(runs.adam_990m)
    share = {"super_weight_share": super_weight_share(lab, model, any_text(lab, PASSAGE))}
    return replace(run, measures=run.measures | share, model=None)


def _energy(matrix: Floats) -> Floats:
    """The share of the squared norm that each number of leading singular values holds."""
    squares = np.linalg.svd(matrix, compute_uv=False) ** 2
    shares: Floats = squares.cumsum() / squares.sum()
    return shares


@experiment
def hebbian_weights(lab: Lab) -> Result:
    runs.require_short_run(lab)
    model = runs.model_of(lab, runs.short_xavier)
    states = states_of(model, any_text(lab, 2**14))
    states = states - states.mean(axis=0)
    covariance = states[1:].T @ states[:-1] / len(states)
    lists = exact_lists(
        condition=np.arange(HIDDEN) + 1,
        trained=_energy(model.W_h),
        covariance=_energy(covariance),
        gaussian=_energy(untrained(lab.seed).W_h),
    )
    correlation = np.corrcoef(model.W_h.ravel(), covariance.ravel())[0, 1]
    return Result("", lists | {"correlation": measured(correlation, "estimate")})


def _low_rank(run: Result, weak: Result) -> list[Check]:
    kinds = ["rank 4"]
    rise = {name: difference(pick(run, name, 0), pick(run, name, -1)) for name in _RANK_SCALES}

    def rises(name: str, scale: str) -> Check:
        in_errors = measured(rise[scale].value / rise[scale].error, "estimate", 1.0)
        return at_least(name, "The change at rank 4, in standard errors", in_errors, 2)

    return [
        rises("rise_xavier", "xavier"),
        *corrected(rises("rise", "saturated")),
        noted("xavier", "The change in R² at Xavier's scale (0.06)", rise["xavier"]),
        noted("start", "The same at the scales of Xavier's start", rise["start"]),
        noted("saturated", "The same in the saturated layer", rise["saturated"]),
        noted("weak", "The same at std(W_h) = 0.1, std(W_x) = 1", change(weak, ORIGINAL, kinds)),
        noted("model", "The model's R², as a multiple", ratio_in_model(weak, kinds)),
    ]


def linear_growth(seen: Floats, std: Floats) -> list[Check]:
    """From the first checkpoint after the start. Any rising curve correlates well with a line."""
    first, middle, last = np.interp(np.linspace(seen[1], seen[-1], 3), seen, std)
    bend = measured((last - middle) / (middle - first) if middle > first else np.nan, "estimate")
    straight = measured(np.corrcoef(seen, std)[0, 1], "estimate")
    return [
        at_least("linear", "Correlation of std with bytes", straight, 0.95),
        between("steady", "Its growth in the second half, over the first", bend, 1 / _BEND, _BEND),
    ]


def _cliff(run: Result) -> list[Check]:
    seen, r2 = array_of(run, "tracked_bytes_seen"), array_of(run, "tracked_mean_r2_original")
    late = seen > _CLIFF * seen[-1]
    early = r2[~late & (seen > 0)]
    fall = measured(early.mean() - r2[late].min(), "estimate")
    return [
        at_least("before", "Lowest R² up to 450M", measured(early.min(), "estimate"), BAND[0]),
        at_least("fall", "Its deepest fall afterwards", fall, 2 * SPREAD),
        at_least("super_weights", "Share led by one unit", pick(run, "super_weight_share"), MANY),
        *linear_growth(seen, array_of(run, "tracked_recurrent_weight_std")),
        noted("std", "Last std(W_h) (3.27)", runs.tracked(run, "recurrent_weight_std")),
        noted("margin", "Last margin (61.3)", runs.tracked(run, "margin")),
    ]


def _super_weights(run: Result) -> list[Check]:
    fall = difference(pick(run, "r2", 0), pick(run, "r2", -1))
    return [
        at_least("fall", "Fall in R² at a factor of 100", fall, 2 * SPREAD),
        noted("share", "Share of units led by that unit", pick(run, "share")),
    ]


def _hebbian(run: Result) -> list[Check]:
    def rank(name: str) -> Measure:
        return measured(1 + np.sum(array_of(run, name) < 0.9), "estimate")

    return [
        at_least("correlation", "Correlation of their entries", pick(run, "correlation"), 0.9),
        at_most("rank", "Directions for 90% of W_h", rank("trained"), HIDDEN / 4),
        noted("rank_covariance", "The same for the covariance", rank("covariance")),
        noted("rank_gaussian", "The same for Gaussian weights", rank("gaussian")),
    ]


CLAIMS = (
    Claim(
        id="factors-cliff",
        where="§7, first way to break it, and conclusion 5",
        says="Past 450 million bytes R² falls off a cliff. By then std(W_h), which grows linearly, "
        "has made super-weights: one unit is the largest input of many others.",
        test=f"Adam for 990 million bytes, scored every 10 million by {PROTOCOL}. We take a cliff "
        "as a fall of 0.06, many as a quarter, and linear as a rate that changes by a factor of at "
        "most 1.5. Super-weights are measured only at the end of the run, and not at 450 million. "
        f"{runs.SETTINGS}",
        remark="§4 counts the checkpoint at 990 million among those that stay in the band.",
        tolerance_source="ours before the result",
        needs=[cliff],
        judge=_cliff,
        drawings=[
            drawing("R² during training", TRAINING_CURVE, plots.plot_training_r2, cliff),
            drawing(
                "The weights' growth",
                "By the claim, std(W_h) is a straight line.",
                plots.plot_training_margin,
                cliff,
            ),
        ],
    ),
    Claim(
        id="factors-super-weights",
        where="§7, first way to break it",
        says="Super-weights, which make one unit the largest input of many others, bring R² down.",
        test="An untrained network with std(W_h) = 0.1 and std(W_x) = 1, in which one unit's "
        f"outgoing weights are multiplied by up to 100. R² is by {PROTOCOL}.",
        remark="This plants the cause. factors-cliff asks whether training produces it.",
        tolerance_source="ours after the result",
        needs=[planted_super_weights],
        judge=_super_weights,
        drawings=[
            by_condition(
                "Planted super-weights",
                "By the claim, R² falls as one unit takes over.",
                planted_super_weights,
                curves={"r2": "mean R²", "share": "share of units that it leads"},
                xlabel="factor on one unit's outgoing weights",
                log="x",
            )
        ],
    ),
    Claim(
        id="factors-hebbian",
        where="§7, second way to break it",
        says="Learning makes W_h proportional to the covariance of successive states, with a rank "
        "far below 128. That is offered as the cause of Xavier's 0.89.",
        test="The network trained from Xavier's start for 2 million bytes. We ask for a "
        "correlation of 0.9, and for 32 directions to hold 90% of W_h's squared norm.",
        remark="Remark 5 puts the same 0.89 down to weights that are nearly independent.",
        tolerance_source="ours after the result",
        rests_on_training=True,
        needs=[hebbian_weights],
        judge=_hebbian,
        drawings=[
            by_condition(
                "How many directions W_h uses",
                "A matrix of low rank reaches 1 early.",
                hebbian_weights,
                curves={"trained": "$W_h$", "covariance": "covariance", "gaussian": "Gaussian"},
                xlabel="leading singular values",
                ylabel="share of the squared norm",
            )
        ],
    ),
    Claim(
        id="factors-low-rank",
        where="§7, second way to break it",
        says="A W_h of low rank raises R² in a network like Xavier's.",
        test="Untrained networks with the std(W_h) of the note's Xavier 2M, 0.111, and with "
        f"std(W_x) = 1, which gives about its margin. R² is by {PROTOCOL}, at rank 4 and at full "
        "rank. We ask for a rise of two standard errors.",
        correction=f"It does so in a saturated layer, with std(W_h) = 1 and std(W_x) = {DRIVEN:g}, "
        "which Xavier's is not.",
        remark="The note offers this as the cause of Xavier's 0.89 in place of 0.83. We judge the "
        "direction, and factors-hebbian asks whether training lowers the rank.",
        tolerance_source="ours after the result",
        needs=[ranks, weight_kinds],
        judge=_low_rank,
        drawings=[
            by_condition(
                "R² against the rank of W_h",
                "By the claim, it is higher to the left.",
                ranks,
                curves={"xavier": "Xavier 2M", "start": "Xavier's start", "saturated": "saturated"},
                xlabel="rank of $W_h$",
                ylabel="mean R²",
                log="x",
            )
        ],
    ),
    Claim(
        id="factors-few-units",
        where="§7, third way to break it",
        says="Below 10 units, the Gaussian model is inaccurate.",
        test="Its conditional mean against simulation at H = 3, 4, 6 and 9, with the tolerance of "
        "factors-theorem-3-erf.",
        remark="The note does not say that the model is accurate from 10 up, so the threshold "
        "itself is not judged. The wider layers show where the tolerance is met.",
        tolerance_source="ours after the result",
        needs=[conditional_means],
        judge=lambda run: [
            at_least("gap", "Mean distance", pick(run, "gap", slice(len(NARROW))), SPREAD),
            noted("gap_wide", "At H = 16 to 128", pick(run, "gap", slice(len(NARROW), None))),
        ],
        drawings=[ERF_GAP],
    ),
)
