"""Order statistics, and R² against the number of units: §6."""

import math

import numpy as np

from glassgauge import Result, plots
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
    near,
    noted,
    pick,
)
from glassgauge.claims.claim import Claim, drawing
from glassgauge.claims.factors.common import (
    HIDDEN,
    INVARIANT,
    JOINTLY,
    PRINTED,
    PROTOCOL,
    SPREAD,
    by_condition,
    difference,
)
from glassgauge.claims.factors.gaussian import AT_128, EQUATIONS, TOP_TWO
from glassgauge.claims.factors.grids import (
    STATED,
    WIDTHS,
    gaussian_formulas,
    joint_widths,
    network_widths,
)
from glassgauge.claims.factors.sign_model import HIGH_R2, orders_needed
from glassgauge.claims.lab import Lab, experiment

AT_STATED = slice(WIDTHS.index(min(STATED)), None)
#: How far a quantity may outgrow its stated rate while H grows eightfold.
_DRIFT = 1.25
_RATE = "From H = 64 to 512, a quantity may outgrow its rate by a quarter."
WIDTH_FIGURE = drawing(
    "R² against width",
    "A gain is std(W_h)·√H, and the larger one saturates the layer. The stars are the note's.",
    plots.plot_r2_against_width,
    network_widths,
)


@experiment
def growth_rates(lab: Lab) -> Result:
    """Each quantity over its stated rate, as a multiple of that at the first width."""
    formulas, widths = lab.result(gaussian_formulas), np.array([*STATED])
    top_two = array_of(formulas, "largest_weight") + array_of(formulas, "second_weight")
    pair = top_two[AT_STATED] / np.sqrt(np.log(widths))
    r2 = array_of(formulas, "gaussian_r2_simulated")[AT_STATED] * widths / np.log(widths)
    power = np.polyfit(np.log(np.log(widths)), np.log(top_two[AT_STATED]), 1)[0]
    lists = exact_lists(condition=widths, top_two=pair / pair[0], power=power)
    return Result("", lists | {"r2": measured(r2 / r2[0], "estimate")})


def exact_at_128(formulas: Result, name: str) -> Floats:
    """What a formula gives is exact, however far it is from the truth."""
    value: Floats = array_of(formulas, name)[AT_128]
    return value


def _lemma_7(formulas: Result) -> list[Check]:
    first, second = (pick(formulas, f"{n}_weight", AT_128) for n in ("largest", "second"))
    equation = measured(exact_at_128(formulas, "equation_5"), "exact")
    snr = measured((first.value + second.value) / math.sqrt(HIDDEN - 2), "exact")
    return [
        near("largest", "The largest, over σ", first, TOP_TWO[0], PRINTED),
        near("second", "The second, over σ", second, TOP_TWO[1], PRINTED),
        near("eq_5", "What equation 5's formula gives", equation, TOP_TWO[0], PRINTED),
        noted(
            "sampled", "The largest, sampled", pick(formulas, "largest_weight_simulated", AT_128)
        ),
        noted("snr", "Their sum over √126 (0.442)", snr),
    ]


def _rates(run: Result) -> list[Check]:
    return [
        between("top_two", "Their sum over √log H", pick(run, "top_two"), 1 / _DRIFT, _DRIFT),
        between(
            "power", "The power of log H that their sum follows", pick(run, "power"), 0.25, 0.75
        ),
        between("r2", "R² over log H/H", pick(run, "r2"), 1 / _DRIFT, _DRIFT),
    ]


def _theorem_8(formulas: Result) -> list[Check]:
    own = measured(math.erf(sum(TOP_TWO) / math.sqrt(2 * (HIDDEN - 2))) ** 2, "exact")
    limit = measured(exact_at_128(formulas, "gaussian_r2_printed"), "exact")
    simulated = pick(formulas, "gaussian_r2_simulated", AT_STATED)
    first = measured(array_of(formulas, "equation_7")[AT_STATED], "exact")
    return [
        near("first_form", "First form at 128, with 2.51 and 2.45", own, INVARIANT, SPREAD),
        near("second_form", "Second form at 128", limit, INVARIANT, SPREAD),
        near(
            "gap",
            "First form with the true top two, less simulation, H = 64 to 512",
            difference(first, simulated),
            0,
            SPREAD,
        ),
        noted("simulated", "The model's R² there, simulated", simulated),
    ]


def _peak(formulas: Result) -> list[Check]:
    curves = {
        "equation_7": "the first form",
        "gaussian_r2_printed": "the second form",
        "gaussian_r2_simulated": "simulation",
    }
    peaks = [WIDTHS[int(array_of(formulas, name).argmax())] for name in curves]
    falls = -np.diff(array_of(formulas, "gaussian_r2_printed")[AT_128:])
    what = f"Best width by {', '.join(curves.values())}"
    return [
        between("peak", what, measured(peaks, "estimate"), 20, 50),
        at_least("falls", "The second form's fall past 128", measured(falls, "exact"), 0),
    ]


def _predictions(grid: Result, joint: Result) -> list[Check]:
    jointly = [
        near(f"joint_{width}", f"H = {width}, {JOINTLY}", pick(joint, "r2", at), r2, SPREAD)
        for at, (width, r2) in enumerate(STATED.items())
    ]
    return [
        *(
            near(f"r2_{width}", f"H = {width}", pick(grid, "mean_r2_original", 1, at), r2, SPREAD)
            for at, (width, r2) in enumerate(STATED.items())
        ),
        *corrected(*jointly),
        noted("held_out", "With std(W_x) = 1, held out", pick(grid, "mean_r2", 1)),
        noted("unsaturated", "At a tenth of the scale", pick(grid, "mean_r2_original", 0)),
        noted("model", "The note's model, simulated", pick(grid, "gaussian_r2_simulated", 1)),
    ]


def _orders(run: Result) -> list[Check]:
    excess = measured(array_of(run, "order") / array_of(run, "stated_rate"), "estimate")
    return [
        at_most("excess", "The order over its stated rate", excess, _DRIFT),
        noted("order", "Inputs needed, H = 64 to 512", pick(run, "order")),
    ]


CLAIMS = (
    Claim(
        id="factors-lemma-7",
        where="Lemma 7, equations 5 and 6",
        says="The two largest of 128 half-normal weights average 2.51σ and 2.45σ, and equation 5 "
        "gives the first.",
        test="Both means by quadrature and by sampling, and equation 5 evaluated.",
        tolerance_source="the paper's words",
        needs=[gaussian_formulas],
        judge=_lemma_7,
        drawings=[
            drawing(
                "The two largest weights",
                "The lines are exact and the dots are sampled. The stars are the note's.",
                plots.plot_order_statistics,
                gaussian_formulas,
            )
        ],
    ),
    Claim(
        id="factors-growth-rates",
        where="After Lemma 7, and conclusion 4",
        says="The two largest weights grow only as √log H, so the model's R² falls as log H/H.",
        test=f"The exact weights and the simulated R², each over its rate. {_RATE} "
        "A constant would pass that as √log H, so the power must also be nearer ½ than 0 or 1.",
        tolerance_source="ours after the result",
        needs=[growth_rates],
        judge=_rates,
        drawings=[
            by_condition(
                "Two rates",
                "A quantity that follows its rate stays between the levels.",
                growth_rates,
                curves={"top_two": "top two ÷ √log H", "r2": "R² ÷ (log H/H)"},
                levels={"upper limit": _DRIFT, "lower limit": 1 / _DRIFT},
                xlabel="hidden units",
                ylabel="multiple of its value at H = 64",
            )
        ],
    ),
    Claim(
        id="factors-theorem-8",
        where="Theorem 8 and equation 7",
        says="R² is about erf² of the top two weights' sum over √(2(H − 2))·σ, or of "
        "2√(log H/H). At H = 128 that is 0.83.",
        test="Both forms evaluated, beside a simulation of the model.",
        tolerance_source="ours after the result",
        needs=[gaussian_formulas],
        judge=_theorem_8,
        drawings=[EQUATIONS],
    ),
    Claim(
        id="factors-theorem-8-peak",
        where="Theorem 8",
        says="That R² rises with H at first, peaks between 20 and 50 units, and then falls.",
        test="Both forms of equation 7 and the simulated model, at H = 4, 8, 16 and so on to 512.",
        tolerance_source="the paper's words",
        needs=[gaussian_formulas],
        judge=_peak,
        drawings=[EQUATIONS],
    ),
    Claim(
        id="factors-remark-9",
        where="Remark 9",
        says="Saturated networks of 64, 128, 256 and 512 units will have an R² of about 0.88, "
        "0.83, 0.78 and 0.74.",
        test=f"Untrained networks with std(W_h) = √(128/H), by {PROTOCOL}. The note sets no "
        "condition on W_x, so we hold its std at 1, and then scale it with W_h.",
        correction=f"They will where the input is strong, at {JOINTLY}.",
        remark="We chose that multiple with the note's figure for 128 units in view, so the other "
        "widths are the test of it.",
        tolerance_source="ours after the result",
        needs=[network_widths, joint_widths],
        judge=_predictions,
        drawings=[
            WIDTH_FIGURE,
            by_condition(
                "R² against width, under a strong input",
                "The two matrices keep one ratio of scales. R² is by the original protocol.",
                joint_widths,
                curves={"r2": "measured", "stated": "as claimed"},
                xlabel="hidden units",
                ylabel="mean R²",
            ),
        ],
    ),
    Claim(
        id="factors-remark-9-order",
        where="Remark 9 and conclusion 4",
        says="A wider network needs more than two inputs for a high R², and their number grows as "
        "√(H/log H).",
        test="In the note's model, how many of the largest weights' inputs give an R² of "
        f"{HIGH_R2}. {_RATE}",
        tolerance_source="ours after the result",
        needs=[orders_needed],
        judge=_orders,
        drawings=[
            by_condition(
                f"Inputs needed for an R² of {HIGH_R2}",
                "The stated rate is drawn through the first point.",
                orders_needed,
                curves={"order": "simulated", "stated_rate": "√(H/log H)"},
                xlabel="hidden units",
                ylabel="inputs",
            )
        ],
    ),
)
