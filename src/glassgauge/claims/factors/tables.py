"""The measurement and its table: the abstract and §1."""

import itertools

import numpy as np

from glassgauge import Result, plots
from glassgauge.claims.checks import (
    Check,
    array_of,
    at_most,
    between,
    corrected,
    equal,
    measured,
    near,
    noted,
    pick,
)
from glassgauge.claims.claim import Claim, drawing
from glassgauge.claims.factors import runs
from glassgauge.claims.factors.common import (
    BAND,
    INVARIANT,
    JOINTLY,
    OFFSETS,
    PROTOCOL,
    SPREAD,
    by_condition,
    cell_means,
    ids_of,
    original_map,
    r2_and_margin,
    seeds,
    spread_of,
    states_of,
    tabulated,
    untrained,
)
from glassgauge.claims.factors.grids import JOINT_FIGURE, joint_scales, weight_scales
from glassgauge.claims.factors.text import PASSAGE, any_text
from glassgauge.claims.lab import Experiment, Lab, experiment

_UNJUDGED = "The note gives a spread for R² alone, so its other columns are shown and not judged."
TRAINING_CURVE = (
    "The note's figures are under the original protocol. The band is Proposition 12's stable range."
)

optimisers = runs.side_by_side(
    "optimisers", {"SGD": runs.short_sgd, "Adam": runs.short_adam, "Xavier": runs.short_xavier}
)


@experiment
def singular_values(lab: Lab) -> Result:
    text = any_text(lab, PASSAGE)

    def score(input_std: float, seed: int) -> dict[str, float]:
        model = untrained(seed, 1.0, input_std)
        values = np.linalg.svd(model.W_x, compute_uv=False)
        return r2_and_margin(lab, model, text) | {"ratio": values[0] / values[1]}

    return tabulated((1.0, 3.0, 10.0, 30.0, 100.0), seeds(lab), score)


@experiment
def equation_1(lab: Lab) -> Result:
    text = any_text(lab, PASSAGE)
    states, ids = states_of(untrained(lab.seed), text)[:, :16], ids_of(text).astype(int)
    times = np.arange(max(OFFSETS), PASSAGE)
    cells = [256 * ids[times - a] + ids[times - b] for a, b in itertools.combinations(OFFSETS, 2)]
    literal, explained = [], []
    for unit in states[times].T:
        means = [cell_means(unit, each) for each in cells]
        literal.append(max(1 - np.var(unit - mean) / np.var(unit) for mean in means))
        explained.append(max(np.var(mean) / np.var(unit) for mean in means))
    lists = {
        "condition": np.arange(len(literal)),
        "literal": literal,
        "explained": explained,
        "ours": original_map(lab, states, text).value("r2"),
    }
    return Result("", {name: measured(values, "exact") for name, values in lists.items()})


def _any_scale(grid: Result, joint: Result) -> list[Check]:
    original, held_out = "mean_r2_original", "mean_r2"
    return [
        near("r2", "R² at each std, std(W_x) = 1", pick(grid, original, 0), INVARIANT, SPREAD),
        *corrected(near("r2_joint", f"The same, {JOINTLY}", pick(joint, "r2"), INVARIANT, SPREAD)),
        noted("r2_weak_input", "The same, std(W_x) = 0.1", pick(grid, original, 1)),
        noted("held_out", "Held out, std(W_x) = 1", pick(grid, held_out, 0)),
        noted("held_out_weak_input", "Held out, std(W_x) = 0.1", pick(grid, held_out, 1)),
    ]


def _band(streamed: Result, memoriser: Result) -> list[Check]:
    ends = array_of(streamed, "mean_r2_original")[:, -1]
    r2 = measured([memoriser.value("mean_r2"), *ends[1:]], "estimate")
    return [
        between("r2", "R²: the memoriser (SGD), Adam, Xavier", r2, *BAND),
        noted("streamed_sgd", "R² of streamed SGD", measured(ends[0], "estimate")),
        noted(
            "held_out", "Held out: streamed SGD, Adam, Xavier", pick(streamed, "mean_r2", ..., -1)
        ),
    ]


def _memoriser(found: Result) -> list[Check]:
    return [
        near("r2", "Mean R²", pick(found, "mean_r2"), 0.837, SPREAD),
        noted("units", "Units at 0.80 or more (120)", pick(found, "units_above_80_percent")),
        noted("margin", "Margin (1.31)", pick(found, "margin")),
        noted("bits", "Bits a byte (the authors' network: 0.079)", pick(found, "bits_per_token")),
    ]


def streaming_row(
    run: Experiment, name: str, r2: float, std: float, units: int = 0, margin: float = 0
) -> Claim:
    """A row of Table 2, and of Table 1 where that gives its `units` and `margin`."""
    method, _, millions = name.partition(" ")
    length = f"{millions.removesuffix('M')} million bytes of enwik9"
    trained = "AdamW from Xavier's start" if method == "Xavier" else "Adam"
    columns = {"recurrent_weight_std": f"std(W_h) ({std})"}
    # The other rows need all of enwik9's bytes that they name, and are too long to repeat.
    short = run is runs.xavier_2m
    if units:
        columns["units_above_80_percent_original"] = f"Units at 0.80 or more ({units})"
        columns["margin"] = f"Margin ({margin})"

    def judge(found: Result) -> list[Check]:
        return [
            near("r2", "Mean R²", runs.tracked(found, "mean_r2_original"), r2, SPREAD),
            *(noted(key, what, runs.tracked(found, key)) for key, what in columns.items()),
            noted("held_out", "Mean R², held out", runs.tracked(found, "mean_r2")),
        ]

    return Claim(
        id=f"factors-table-{1 if units else 2}-{name.lower().replace(' ', '-')}",
        where=f"{'Tables 1 and 2' if units else 'Table 2'}, {name}",
        says=f"After {length} with {trained}, mean R² is {r2:.3f}.",
        test=f"One run of that length, scored by {PROTOCOL}. {runs.SETTINGS}",
        remark=f"The note's checkpoint, and how it was scored, are not public. {_UNJUDGED}",
        tolerance_source="ours after the result" if short else "ours before the result",
        rests_on_training=short,
        needs=[run],
        judge=judge,
        drawings=[drawing("R² during training", TRAINING_CURVE, plots.plot_training_r2, run)],
    )


CLAIMS = (
    Claim(
        id="factors-any-scale",
        where="Abstract, §4 and conclusion 2",
        says="With Gaussian W_h, two bytes explain about 0.83 of a unit's variance at any std "
        "from 0.1 to 3.3.",
        test=f"Untrained 128-unit networks at std 0.1, 0.2, 0.3, 1 and 3.3, by {PROTOCOL}. The "
        "note sets no condition on W_x but its singular values' ratio, so we hold its std at 1, "
        "and then scale it with W_h.",
        correction=f"They do so where W_x grows with W_h, at {JOINTLY}.",
        remark="The note saw this range of scales in trained networks, where both matrices can "
        "grow. Its theory is for random ones, so those are what we run. We chose the multiple with "
        "the note's figure in view. factors-corollary-4 asks only that a common scale cancels.",
        tolerance_source="ours after the result",
        needs=[weight_scales, joint_scales],
        judge=_any_scale,
        drawings=[
            drawing(
                "R² against the weights' scale",
                "By the claim, the dashed lines stay near 0.83.",
                plots.plot_r2_against_weight_scale,
                weight_scales,
            ),
            JOINT_FIGURE,
        ],
    ),
    Claim(
        id="factors-singular-values",
        where="Abstract",
        says="In a saturated layer with random W_h, R² is set by the ratio of the input matrix's "
        "leading singular values.",
        test="Saturated networks with std(W_h) = 1, whose W_x is multiplied by 1 to 100. That "
        f"leaves every such ratio as it was. R² is by {PROTOCOL}.",
        remark="The body of the note does not return to singular values.",
        tolerance_source="ours after the result",
        needs=[singular_values],
        judge=lambda run: [
            at_most("r2_range", "Range of R²", spread_of(array_of(run, "r2")), 2 * SPREAD),
            noted("ratio", "First singular value over the second", pick(run, "ratio")),
            noted("margin", "Margin", pick(run, "margin")),
        ],
        drawings=[
            by_condition(
                "One ratio of singular values",
                "By the claim, R² is level wherever the ratio is.",
                singular_values,
                curves={"r2": "mean R²", "ratio": "σ₁/σ₂ of $W_x$"},
                xlabel="std($W_x$)",
                log="x",
            )
        ],
    ),
    Claim(
        id="factors-eq-1",
        where="Equation 1",
        says="A unit's R² is 1 − Var(h − ĥ)/Var(h), the share of its variance that ĥ explains. "
        "Here ĥ is its mean given the bytes at the best two offsets.",
        test="The equation worked literally for 16 untrained units, against Var(ĥ)/Var(h) and "
        "against --protocol original.",
        remark="The note does not say which offsets and positions it uses. We take them from the "
        "authors' code: offsets 1, 2, 3, 7, 8, 12, 20 and 27, over the first 1,024 bytes.",
        tolerance_source="ours before the result",
        needs=[equation_1],
        judge=lambda run: [
            equal(name, what, array_of(run, "literal"), array_of(run, name), 1e-6)
            for name, what in (("explained", "The share explained"), ("ours", "Our protocol"))
        ],
        drawings=[
            by_condition(
                "Equation 1, two ways",
                "Each unit's R², from the equation and from the instrument.",
                equation_1,
                curves={"ours": "--protocol original", "literal": "equation 1"},
                dots=["literal"],
                xlabel="unit",
                ylabel="R²",
            )
        ],
    ),
    Claim(
        id="factors-table-1-memoriser",
        where="Tables 1 and 2, 1024B sat-rnn",
        says="A network that has memorised enwik9's first 1,024 bytes has a mean R² of 0.837.",
        test="The authors' trainer (SGD from small uniform weights, and the best of 4,000 epochs), "
        f"scored by {PROTOCOL}.",
        remark=f"{_UNJUDGED} factors-memoriser-controls asks what the figure means.",
        tolerance_source="ours after the result",
        rests_on_training=True,
        needs=[runs.memoriser_map],
        judge=_memoriser,
        drawings=[
            drawing(
                "The memoriser's factor map",
                "A row for each unit, with dots on its best two offsets.",
                plots.plot_factor_map,
                runs.memoriser_map,
            )
        ],
    ),
    streaming_row(runs.adam_110m, "Adam 110M", 0.830, 0.546, 128, 8.56),
    streaming_row(runs.adam_10m, "Adam 10M", 0.856, 0.224, 126, 2.78),
    streaming_row(runs.adam_300m, "Adam 300M", 0.821, 0.918, 85, 14.2),
    streaming_row(runs.xavier_2m, "Xavier 2M", 0.890, 0.111, 128, 0.98),
    streaming_row(runs.xavier_20m, "Xavier 20M", 0.868, 0.173, 127, 1.93),
    Claim(
        id="factors-table-1-band",
        where="Table 1's caption",
        says="Whatever the training method, R² stays between 0.82 and 0.89.",
        test="The note's three methods: SGD as the memoriser, and Adam and AdamW from Xavier's "
        f"start to its earliest checkpoint of 2 million bytes, scored by {PROTOCOL}. "
        f"{runs.SETTINGS}",
        remark="The note never streams text with SGD, so our run of that, at a rate of 0.01, is "
        "shown and not judged.",
        tolerance_source="ours after the result",
        rests_on_training=True,
        needs=[optimisers, runs.memoriser_map],
        judge=_band,
        drawings=[
            drawing("The streamed runs", TRAINING_CURVE, plots.plot_r2_over_training, optimisers)
        ],
    ),
)
