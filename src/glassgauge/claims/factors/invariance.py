"""What leaves R² as it is: Theorem 10."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from glassgauge import Measure, Result, plots
from glassgauge.claims.checks import Check, corrected, measured, near, noted, pick
from glassgauge.claims.claim import Claim, drawing
from glassgauge.claims.factors.common import (
    DRIVEN,
    HIDDEN,
    PROTOCOL,
    SPREAD,
    by_condition,
    difference,
    original_r2,
    seeds,
    tabulated,
    untrained,
)
from glassgauge.claims.factors.gaussian import NEGLIGIBLE
from glassgauge.claims.factors.grids import KINDS, LAWS, saturated_kinds, weight_kinds
from glassgauge.claims.factors.sign_model import biased_r2, model_margins, split_drive
from glassgauge.claims.factors.text import PASSAGE, any_text
from glassgauge.claims.lab import Lab, experiment
from glassgauge.models import Rnn

ORIGINAL = "mean_r2_original"
#: The std of the biases, over that of the saturated recurrent sum.
_BIASES = (0.0, 0.5, 2.0)
#: std(W_h) and std(W_x).
_SETTINGS = {"weak": (0.1, 1.0), "saturated": (1.0, DRIVEN)}
_BOTH_WAYS = (
    f"Untrained networks with std(W_h) = 0.1 and 1 and std(W_x) {DRIVEN:g} times that, by "
    f"{PROTOCOL}, and the theorem's model, where we allow a tenth either way."
)
_ON_BYTES = "The R² that is measured on bytes does not depend on {}, whatever the model's does."
_KINDS_FIGURES = [
    drawing(
        f"Each kind of weights, at std {std}",
        "The first row is the baseline. The sign model is the theorem's own.",
        plots.plot_r2_against_weight_kind,
        grid,
    )
    for std, grid in ((0.1, weight_kinds), (1, saturated_kinds))
]


@experiment
def biases(lab: Lab) -> Result:
    text = any_text(lab, PASSAGE)

    def score(size: float, seed: int) -> dict[str, float]:
        rng, scores = np.random.default_rng([seed, 1]), {}
        bias = size * np.sqrt(HIDDEN) * rng.standard_normal(HIDDEN)
        for name, (std, input_std) in _SETTINGS.items():
            plain = untrained(seed, std, input_std)
            model = Rnn(plain.W_h, plain.W_x, b_h=std * bias, activation="tanh")
            scores[name] = original_r2(lab, model, text)
        pair, rest = split_drive(rng, untrained(seed, 1.0).W_h)
        return scores | {"model": float(np.nanmean(biased_r2(pair, rest, bias)))}

    return tabulated(_BIASES, seeds(lab), score)


def change(grid: Result, name: str, kinds: Sequence[str]) -> Measure:
    """From Gaussian weights to each of these kinds."""
    return difference(pick(grid, name, [KINDS.index(kind) for kind in kinds]), pick(grid, name, 0))


def _ratio(new: Measure, old: Measure) -> Measure:
    ratio = new.array / old.array
    error = np.hypot(np.array(new.error, np.float64), ratio * old.error) / old.array
    return measured(ratio, "estimate", error)


def ratio_in_model(grid: Result, kinds: Sequence[str]) -> Measure:
    new = pick(grid, "sign_model_r2", [KINDS.index(kind) for kind in kinds])
    return _ratio(new, pick(grid, "sign_model_r2", 0))


def _makes_no_difference(changes: Sequence[Measure], ratio: Measure) -> list[Check]:
    on_bytes = [
        near(name, f"Change in R² at std {std:g}", found, 0, SPREAD)
        for (name, (std, _)), found in zip(_SETTINGS.items(), changes, strict=True)
    ]
    return [
        *on_bytes,
        near("model", "The model's R², as a multiple", ratio, 1, NEGLIGIBLE),
        *corrected(*(replace(check, name=f"{check.name}_alone") for check in on_bytes)),
    ]


def _law(weak: Result, strong: Result) -> list[Check]:
    changes = [change(grid, ORIGINAL, LAWS) for grid in (weak, strong)]
    return [
        *_makes_no_difference(changes, ratio_in_model(weak, LAWS)),
        noted("held_out", "Change at std 0.1, held out", change(weak, "mean_r2", LAWS)),
        noted("baseline", "R² of Gaussian weights at std 1", pick(strong, ORIGINAL, 0)),
    ]


def _bias(run: Result) -> list[Check]:
    def with_and_without(name: str) -> tuple[Measure, Measure]:
        return pick(run, name, slice(1, None)), pick(run, name, 0)

    changes = [difference(*with_and_without(name)) for name in _SETTINGS]
    return _makes_no_difference(changes, _ratio(*with_and_without("model")))


CLAIMS = (
    Claim(
        id="factors-theorem-10-law",
        where="Theorem 10, item 2",
        says="R² is the same for any distribution of weights that has a finite variance.",
        test=f"Uniform, Laplace and Student's t (3 d.f.) weights of one variance. {_BOTH_WAYS}",
        correction=_ON_BYTES.format("the distribution"),
        tolerance_source="ours after the result",
        needs=[weight_kinds, saturated_kinds],
        judge=_law,
        drawings=_KINDS_FIGURES,
    ),
    Claim(
        id="factors-theorem-10-bias",
        where="Theorem 10, item 3",
        says="A bias changes how often a unit is on, but not its R².",
        test="Moderate and extreme Gaussian biases, with half and twice the std of the saturated "
        f"recurrent sum. {_BOTH_WAYS}",
        correction=_ON_BYTES.format("the biases"),
        tolerance_source="ours after the result",
        needs=[biases],
        judge=_bias,
        drawings=[
            by_condition(
                "R² against the size of the biases",
                "By the claim, every line is level.",
                biases,
                curves={"weak": "std 0.1", "saturated": "std 1", "model": "sign model"},
                xlabel="std of the biases ÷ that of the recurrent sum",
                ylabel="mean R²",
            )
        ],
    ),
    Claim(
        id="factors-theorem-10-margin",
        where="Theorem 10, item 4",
        says="The factor C(margin) tends to 1, and is negligibly far from it at any margin over 1.",
        test="The model's R² with tanh over that with the sign, at the note's margins from 1.31 to "
        "61.3. We allow a tenth either way.",
        tolerance_source="ours after the result",
        needs=[model_margins],
        judge=lambda run: [
            near("factor", "C at each margin", pick(run, "factor"), 1, NEGLIGIBLE),
            noted("large", "C from 8.56 up", pick(run, "factor", slice(3, None))),
        ],
        drawings=[
            by_condition(
                "The saturation factor",
                "The model's R² with tanh, over that with the sign.",
                model_margins,
                curves={"factor": "C(margin)"},
                levels={"tolerance": 1 + NEGLIGIBLE},
                xlabel="margin",
                ylabel="C",
                log="x",
            )
        ],
    ),
)
