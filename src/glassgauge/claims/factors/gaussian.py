"""The Gaussian model, its scale and its input: §3 to §5."""

from contextlib import suppress

import numpy as np

from glassgauge import Measure, Result, plots
from glassgauge.claims.checks import (
    Check,
    agrees,
    array_of,
    at_least,
    at_most,
    corrected,
    mean_of,
    measured,
    near,
    noted,
    pick,
)
from glassgauge.claims.claim import Claim, drawing
from glassgauge.claims.factors import runs
from glassgauge.claims.factors.common import (
    BYTE_VALUES,
    DRIVEN,
    HIDDEN,
    INVARIANT,
    JOINT,
    OFFSETS,
    PROTOCOL,
    SATURATED,
    SPREAD,
    by_condition,
    difference,
    listed,
    original_map,
    r2_and_margin,
    seeds,
    spread_of,
    states_of,
    tabulated,
    untrained,
)
from glassgauge.claims.factors.grids import JOINT_FIGURE, WIDTHS, gaussian_formulas, joint_scales
from glassgauge.claims.factors.sign_model import (
    conditional_means,
    fixed_rows,
    model_scales,
    recurrent_sums,
)
from glassgauge.claims.factors.text import PASSAGE, any_text
from glassgauge.claims.lab import Experiment, Lab, NotRunError, experiment
from glassgauge.factors import factor_map

AT_128 = WIDTHS.index(HIDDEN)
#: The note's values for the two largest of 128 weights, over σ.
TOP_TWO = (2.51, 2.45)
#: How far a ratio may be from 1 where the note says that something makes no difference. It is
#: over twice the abstract's 0.03 in 0.83.
NEGLIGIBLE = 0.1
EQUATIONS = drawing(
    "The model's R², by each formula",
    "The black dots simulate the note's own model. A right formula passes through them.",
    plots.plot_gaussian_equations,
    gaussian_formulas,
)
ERF_GAP = by_condition(
    "The conditional mean as an erf",
    "Its mean distance from simulation, at each width.",
    conditional_means,
    curves={"gap": "distance from simulation"},
    levels={"tolerance": SPREAD},
    xlabel="hidden units",
    ylabel="mean distance",
    log="xy",
)


@experiment
def xavier_start(lab: Lab) -> Result:
    text = any_text(lab, PASSAGE)

    def score(input_std: float, seed: int) -> dict[str, float]:
        return r2_and_margin(lab, untrained(seed, HIDDEN**-0.5, input_std), text)

    found = tabulated((BYTE_VALUES**-0.5, 0.25, 1.0, 4.0), seeds(lab), score).measures
    # It is only context, so the claim runs on a text too short to train on.
    with suppress(NotRunError):
        found["trained"] = runs.tracked(lab.result(runs.short_xavier), "mean_r2_original", [0, -1])
    return Result("", found)


def _nearest_offsets(name: str, trained: Experiment) -> Experiment:
    def run(lab: Lab) -> Result:
        model, text = runs.model_of(lab, trained), any_text(lab, 2**14, least=PASSAGE)
        states, offered = states_of(model, text), (0, *OFFSETS)
        maps = {
            "offset 1,\nas published": original_map(lab, states, text),
            "offset 0,\nonce offered": original_map(lab, states, text, offered),
            "offset 0,\nheld out": factor_map(
                states, text, offsets=offered, controls=False, threads=lab.threads
            ),
        }
        shares = [
            mean_of([nearest in pair for pair in found.value("offsets") if pair])
            for nearest, found in zip((1, 0, 0), maps.values(), strict=True)
        ]
        return Result("", {"condition": measured([*maps], "exact"), "share": listed(shares)})

    return Experiment(name, run)


def _proposition_6(id: str, which: str, offsets: Experiment) -> Claim:
    return Claim(
        id=id,
        where="Proposition 6",
        says="For at least 95% of units, one of the best two offsets is 1, the latest byte.",
        test=f"The best pairs of {which}, by {PROTOCOL}, and again with the current byte offered.",
        correction="The latest byte is at offset 0, which the protocol must be made to offer.",
        remark="The authors' offsets count from 0, so their offset 1 is the byte before the one "
        "that the proposition describes.",
        tolerance_source="the paper's words",
        rests_on_training=True,
        needs=[offsets],
        judge=lambda run: [
            at_least("offset_1", "Share with offset 1", pick(run, "share", 0), 0.95),
            *corrected(at_least("offset_0", "Share with offset 0", pick(run, "share", 1), 0.95)),
            noted("held_out", "That share, held out on up to 16,384 bytes", pick(run, "share", 2)),
        ],
        drawings=[
            by_condition(
                "Units that use the nearest byte",
                "The share whose best pair has the nearest offset on offer.",
                offsets,
                curves={"share": "measured"},
                levels={"as claimed": 0.95},
                ylabel="share of units",
            )
        ],
    )


def simulated_r2(formulas: Result) -> Measure:
    return pick(formulas, "gaussian_r2_simulated", AT_128)


def _theorem_3(formulas: Result) -> list[Check]:
    signal = sum(weight**2 for weight in TOP_TWO)
    own = measured((signal / (signal + HIDDEN - 2)) ** 2, "exact")
    true = measured(array_of(formulas, "equation_4")[AT_128], "exact")
    gap = difference(true, simulated_r2(formulas))
    return [
        near("simulated", "The model's R², simulated", simulated_r2(formulas), INVARIANT, SPREAD),
        near("eq_4", "Equation 4 with the note's 2.51 and 2.45", own, INVARIANT, SPREAD),
        near("eq_4_gap", "Equation 4 with the true top two, less simulation", gap, 0, SPREAD),
    ]


def _proposition_2(redrawn: Result, fixed: Result) -> list[Check]:
    normal = array_of(redrawn, "normal")

    def moments(suffix: str, which: str, case: int) -> list[Check]:
        offset, variance = pick(fixed, "offset", case), pick(fixed, "variance", case)
        return [
            at_most(f"offset{suffix}", f"{which}: the mean's size, in sd", offset, NEGLIGIBLE),
            near(f"variance{suffix}", f"{which}: variance over 128σ²", variance, 1, NEGLIGIBLE),
        ]

    return [
        agrees("whole", "The sum", normal, pick(redrawn, "whole")),
        agrees("given_two", "Given two", normal, pick(redrawn, "given_two")),
        *moments("", "Fixed rows", 0),
        *corrected(
            agrees("redrawn_whole", "The sum", normal, pick(redrawn, "whole")),
            agrees("redrawn_given_two", "Given two", normal, pick(redrawn, "given_two")),
            *moments("_fair", "Fixed rows with p_i = ½", 1),
        ),
        noted("beside_best", "Variance beside the best two", pick(redrawn, "variance_beside_best")),
    ]


def _corollary_4(run: Result, joint: Result) -> list[Check]:
    ratios = array_of(run, "r2")[SATURATED] / array_of(run, "sign")[SATURATED]
    on_bytes = np.array([array_of(joint, name) for name in ("r2_driven", "r2")])
    what = "R² over that of the sign, at std 1 to 33"
    return [
        near("ratio", what, measured(ratios, "estimate"), 1, NEGLIGIBLE),
        noted("r2", "R² itself", pick(run, "r2", SATURATED)),
        at_most(
            "on_bytes",
            "On bytes: range of R² from std 1 to 3.3, at each multiple",
            spread_of(on_bytes[:, SATURATED]),
            2 * SPREAD,
        ),
        noted("unsaturated", "The same from std 0.1", spread_of(on_bytes)),
    ]


def _remark_5(run: Result) -> list[Check]:
    checks = [
        near("r2", "R² at Xavier's start", pick(run, "r2", 0), 0.89, SPREAD),
        noted("margin", "Its margin (about 1)", pick(run, "margin", 0)),
        noted("r2_other", "R² with std(W_x) = 0.25, 1 and 4", pick(run, "r2", slice(1, None))),
    ]
    if "trained" in run.measures:
        what = "One such network, before and after 2 million bytes"
        checks.append(noted("trained", what, pick(run, "trained")))
    return checks


CLAIMS = (
    Claim(
        id="factors-prop-2",
        where="Proposition 2",
        says="For Gaussian weights and independent ±1 inputs, the recurrent sum is normal with "
        "variance 128σ². Given two inputs, it is normal about their terms with variance 126σ².",
        test="40,000 draws of the weights and the inputs, with each p_i uniform on (0, 1), against "
        "the normal distribution function at 25 points. Then 128 rows that keep their weights, as "
        "a unit does, where we allow a tenth in the mean and the variance.",
        correction="That is so over draws of the weights. For one fixed row it needs each p_i = ½.",
        remark="We judge fixed rows too because Theorem 3 applies this to one unit. The two inputs "
        "are fixed in advance here. Theorem 3 picks those with the largest weights, which leaves "
        "the rest less variance.",
        tolerance_source="ours after the result",
        needs=[recurrent_sums, fixed_rows],
        judge=_proposition_2,
        drawings=[
            drawing(
                "The recurrent sum",
                "Each sum is divided by the standard deviation that the note gives it.",
                plots.plot_curves,
                recurrent_sums,
                x="point",
                curves={"normal": "normal", "whole": "the sum", "given_two": "given two inputs"},
                dots=["whole", "given_two"],
                xlabel="standard deviations",
                ylabel="share of draws below",
            ),
            by_condition(
                "Rows that keep their weights",
                "By the claim, the mean is 0 and the variance is 1.",
                fixed_rows,
                curves={"offset": "size of the mean", "variance": "variance"},
                ylabel="in units of the stated sd, or its square",
            ),
        ],
    ),
    Claim(
        id="factors-theorem-3",
        where="Theorem 3, equation 4 and conclusion 1",
        says="In the saturated Gaussian model of 128 units, equation 4 gives the R² of the best "
        "two inputs, and that is about 0.83.",
        test="The model simulated, and the equation evaluated with C = 1.",
        remark="The proof does not show its last step. factors-corrected-model works it out.",
        tolerance_source="ours after the result",
        needs=[gaussian_formulas],
        judge=_theorem_3,
        drawings=[EQUATIONS],
    ),
    Claim(
        id="factors-theorem-3-erf",
        where="The proof of Theorem 3",
        says="Given two inputs whose terms add to μ, the sign's mean is erf(μ/(τ√2)), with "
        "τ² = 126σ².",
        test="That against simulation, for the two largest weights of 128 random units.",
        tolerance_source="ours after the result",
        needs=[conditional_means],
        judge=lambda run: [
            at_most("gap", "Mean distance at H = 128", pick(run, "gap", -1), SPREAD)
        ],
        drawings=[ERF_GAP],
    ),
    Claim(
        id="factors-corollary-4",
        where="Corollary 4 and Theorem 10, item 1",
        says="In the saturated model, R² depends on a ratio of weights, so their scale cancels.",
        test="The model with tanh itself, from std 1, where the margin is about 9, to 33. We allow "
        "a tenth either way. Then untrained networks on bytes, with std(W_x) at "
        f"{DRIVEN:g} and {JOINT:g} times std(W_h), by {PROTOCOL}.",
        remark="This asks only that R² stays level. factors-any-scale asks whether it is 0.83.",
        tolerance_source="ours after the result",
        needs=[model_scales, joint_scales],
        judge=_corollary_4,
        drawings=[
            by_condition(
                "The model against the weights' scale",
                "Under saturation, tanh should meet the sign, which has no scale.",
                model_scales,
                curves={"r2": "tanh", "sign": "sign"},
                xlabel="std of the weights",
                ylabel="R² from the two largest weights",
                log="x",
            ),
            JOINT_FIGURE,
        ],
    ),
    Claim(
        id="factors-remark-5",
        where="Remark 5 and conclusion 3",
        says="Independent Gaussian weights, as at Xavier's start, give an R² of about 0.89.",
        test=f"Untrained networks with std(W_h) = 1/√128 and std(W_x) = 1/√256, by {PROTOCOL}.",
        remark="The note measured 0.89 after some training, and gives no std for W_x.",
        tolerance_source="ours after the result",
        needs=[xavier_start],
        judge=_remark_5,
        drawings=[
            by_condition(
                "Xavier's start",
                "Xavier's own W_x is at the left.",
                xavier_start,
                curves={"r2": "untrained"},
                levels={"as claimed": 0.89},
                xlabel="std($W_x$)",
                ylabel="mean R²",
                log="x",
            )
        ],
    ),
    _proposition_6(
        "factors-prop-6",
        "a network trained on 2 million bytes from Xavier's start",
        _nearest_offsets("nearest_offsets", runs.short_xavier),
    ),
    _proposition_6(
        "factors-prop-6-memoriser",
        "the memoriser",
        _nearest_offsets("memoriser_offsets", runs.memoriser),
    ),
)
