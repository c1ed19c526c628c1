"""Predictions against measurements, and the fixed point: §8 and §9."""

import numpy as np

from glassgauge import Measure, Result, plots
from glassgauge.claims.checks import (
    Check,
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
from glassgauge.claims.factors import runs
from glassgauge.claims.factors.common import (
    BAND,
    HIDDEN,
    INVARIANT,
    PROTOCOL,
    SPREAD,
    STABLE,
    by_condition,
    difference,
    listed,
)
from glassgauge.claims.factors.gaussian import simulated_r2
from glassgauge.claims.factors.grids import gaussian_formulas
from glassgauge.claims.factors.sign_model import split_drive, tanh_r2
from glassgauge.claims.factors.tables import TRAINING_CURVE, streaming_row
from glassgauge.claims.factors.widths import exact_at_128
from glassgauge.claims.lab import Lab, experiment

#: Table 2's predicted R², by std(W_h).
_PREDICTED = {0.111: 0.89, 0.173: 0.87, 0.224: 0.85, 0.546: 0.83, 0.918: 0.83, 1.095: 0.83}
#: The last digit in which the note reports a change of R².
_A_CHANGE = 0.01
_SHORT_RUNS = f"for 2 million bytes, scored by {PROTOCOL}. {runs.SETTINGS}"

from_above = runs.side_by_side("from_above", {"relay": runs.relay_start})
from_below = runs.side_by_side(
    "from_below",
    {"Xavier": runs.short_xavier, "no recurrence": runs.zero_start, "chaotic": runs.chaotic_start},
)


@experiment
def predicted_column(lab: Lab) -> Result:
    rng, formulas = np.random.default_rng(lab.seed), lab.result(gaussian_formulas)
    pair, rest = split_drive(rng, rng.standard_normal((HIDDEN, HIDDEN)))
    r2 = np.array([tanh_r2(pair, rest, std) for std in _PREDICTED])
    lists = exact_lists(
        condition=[*_PREDICTED],
        printed=[*_PREDICTED.values()],
        equation_7=np.full(len(r2), exact_at_128(formulas, "gaussian_r2_printed")),
    )
    error = r2.std(axis=1, ddof=1) / np.sqrt(HIDDEN)
    return Result("", lists | {"simulated": measured(r2.mean(axis=1), "estimate", error)})


@experiment
def fixed_point_distance(lab: Lab) -> Result:
    run, point = lab.result(runs.short_xavier), simulated_r2(lab.result(gaussian_formulas))
    r2 = {
        "trained,\noriginal protocol": runs.tracked(run, "mean_r2_original"),
        "trained,\nheld out": runs.tracked(run, "mean_r2"),
        "Gaussian model,\nsimulated": point,
    }
    return Result("", {"condition": measured([*r2], "exact"), "r2": listed([*r2.values()])})


def _fixed_point(run: Result) -> list[Check]:
    original, held_out, point = (pick(run, "r2", row) for row in range(3))
    return [
        near("distance", "R² less the model's", difference(original, point), 0, SPREAD),
        noted("r2", "R² itself", original),
        noted("held_out", "The same, held out", held_out),
    ]


def _table_2(run: Result) -> list[Check]:
    printed = pick(run, "printed")
    gaps = {name: difference(pick(run, name), printed) for name in ("equation_7", "simulated")}
    return [
        near("equation_7", "Equation 7 less each prediction", gaps["equation_7"], 0, SPREAD),
        near("simulated", "The simulated model less each", gaps["simulated"], 0, SPREAD),
    ]


def _decline(run: Result) -> list[Check]:
    seen = array_of(run, "tracked_bytes_seen")
    early = int(np.abs(seen - seen[-1] / 10).argmin())

    def change(name: str) -> Measure:
        return difference(runs.tracked(run, name), runs.tracked(run, name, early))

    return [
        at_most("change", "Change in R² from 2M to 20M (−0.022)", change("mean_r2_original"), 0),
        noted("first", "R² at 2M", runs.tracked(run, "mean_r2_original", early)),
        noted("held_out", "Change in R², held out", change("mean_r2")),
    ]


def _start_and_end(run: Result, rows: slice = slice(None)) -> tuple[Measure, Measure]:
    return pick(run, "mean_r2_original", rows, 0), pick(run, "mean_r2_original", rows, -1)


def _from_above(run: Result) -> list[Check]:
    start, end = _start_and_end(run)
    return [
        at_least("start", "R² at the start", start, 0.89),
        at_most("change", "Its change", difference(end, start), -_A_CHANGE),
        between("end", "R² at the end", end, *STABLE),
        noted("held_out", "Held out, throughout", pick(run, "mean_r2", 0)),
    ]


def _from_below(run: Result) -> list[Check]:
    def rises(suffix: str, which: str, rows: slice) -> list[Check]:
        start, end = _start_and_end(run, rows)
        return [
            at_most(f"start{suffix}", f"R² at the start: {which}", start, INVARIANT),
            at_least(f"change{suffix}", "Its change", difference(end, start), _A_CHANGE),
            between(f"end{suffix}", "R² at the end", end, *STABLE),
        ]

    return [
        *rises("", "Xavier, no recurrence, chaotic", slice(None)),
        *corrected(*rises("_calm", "Xavier, no recurrence", slice(2))),
        noted("held_out", "Held out, at the end of each", pick(run, "mean_r2", ..., -1)),
    ]


def _stable(run: Result) -> list[Check]:
    r2 = measured(array_of(run, "tracked_mean_r2_original")[1:], "estimate")
    return [
        between("r2", "R² at each checkpoint", r2, *STABLE),
        *corrected(between("r2_in_band", "R² at each checkpoint", r2, *BAND)),
        noted("held_out", "The same, held out", runs.tracked(run, "mean_r2", slice(1, None))),
    ]


CLAIMS = (
    Claim(
        id="factors-table-2",
        where="Table 2, the predicted column",
        says="The theory predicts 0.89 at std(W_h) = 0.111, falling to 0.83 from 0.546 on.",
        test="Equation 7, and the model simulated with tanh, at each std in the table.",
        remark="The note does not say how it computed the column. Its formulas depend on H alone.",
        tolerance_source="ours after the result",
        needs=[predicted_column],
        judge=_table_2,
        drawings=[
            by_condition(
                "Table 2's predictions",
                "The column as printed, beside what the note's theory gives.",
                predicted_column,
                curves={"printed": "printed", "equation_7": "equation 7", "simulated": "simulated"},
                xlabel="std($W_h$)",
                ylabel="R²",
            )
        ],
    ),
    streaming_row(runs.adam_400m, "Adam 400M", 0.817, 1.095),
    Claim(
        id="factors-training-lowers-r2",
        where="§8 and conclusion 3",
        says="From the nearly independent weights of the earliest checkpoint on, training lowers "
        "R².",
        test="The note's own comparison: AdamW from Xavier's start, at 2 and at 20 million bytes, "
        f"scored by {PROTOCOL}. {runs.SETTINGS}",
        remark="The note puts the fall down to correlations among the weights, which this does not "
        "test. factors-remark-5 has the independent weights themselves.",
        tolerance_source="the paper's words",
        needs=[runs.xavier_20m],
        judge=_decline,
        drawings=[
            drawing("From Xavier's start", TRAINING_CURVE, plots.plot_training_r2, runs.xavier_20m)
        ],
    ),
    Claim(
        id="factors-def-11",
        where="Definition 11 and Proposition 12",
        says="A trained network sits at the conjunction fixed point, where its R² is what the "
        "Gaussian model expects.",
        test="A network trained on 2 million bytes from Xavier's start, scored by "
        f"{PROTOCOL}, against the model simulated at H = 128.",
        remark="The note takes the model's value to be 0.83.",
        tolerance_source="ours after the result",
        rests_on_training=True,
        needs=[fixed_point_distance],
        judge=_fixed_point,
        drawings=[
            by_condition(
                "A trained network and the model",
                "At the fixed point, the network's bars would match the model's.",
                fixed_point_distance,
                curves={"r2": "measured"},
                levels={"the note's value": INVARIANT},
                ylabel="mean R²",
            )
        ],
    ),
    Claim(
        id="factors-prop-12-above",
        where="Proposition 12, item 1",
        says="From a start with R² over 0.89, such as a specially built one, training lowers R² "
        "into the stable range of 0.83 to 0.89.",
        test="A relay: 32 units read the byte with std 1, and the other 96 read only those units, "
        f"with std 0.2. Adam trains it {_SHORT_RUNS}",
        remark="The note does not say how long the fall takes.",
        tolerance_source="ours after the result",
        rests_on_training=True,
        needs=[from_above],
        judge=_from_above,
        drawings=[
            drawing("From above", TRAINING_CURVE, plots.plot_r2_from_extreme_starts, from_above)
        ],
    ),
    Claim(
        id="factors-prop-12-below",
        where="Proposition 12, item 2",
        says="From any start with R² under 0.83, training raises R² into the stable range of 0.83 "
        "to 0.89.",
        test="AdamW from Xavier's start, and Adam from std(W_x) = 1 with W_h = 0 and with a "
        f"chaotic std(W_h) of 0.5. Each trains {_SHORT_RUNS}",
        correction="Training does so from a start that is not chaotic.",
        remark="The note's example is a degenerate W_h. It does not say how long the rise takes.",
        tolerance_source="ours after the result",
        rests_on_training=True,
        needs=[from_below],
        judge=_from_below,
        drawings=[
            drawing("From below", TRAINING_CURVE, plots.plot_r2_from_extreme_starts, from_below)
        ],
    ),
    Claim(
        id="factors-prop-12-stable",
        where="Proposition 12, item 3",
        says="R² stays between 0.83 and 0.89 through 400 million bytes of training.",
        test=f"One such run with Adam, scored every 10 million by {PROTOCOL}. {runs.SETTINGS}",
        correction="It stays between 0.82 and 0.89, as Table 1's caption has it.",
        remark="Table 2 itself has 0.821 and 0.817.",
        tolerance_source="the paper's words",
        needs=[runs.adam_400m],
        judge=_stable,
        drawings=[
            drawing("R² during training", TRAINING_CURVE, plots.plot_training_r2, runs.adam_400m)
        ],
    ),
)
