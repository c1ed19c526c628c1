"""The ready experiments on untrained networks, each repeated over random draws."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from glassgauge import Measure, Result
from glassgauge.claims.checks import exact_lists
from glassgauge.claims.factors.common import (
    DRIVEN,
    HIDDEN,
    INVARIANT,
    JOINT,
    SCALES,
    by_condition,
    original_r2,
    seeds,
    tabulated,
    untrained,
)
from glassgauge.claims.factors.text import PASSAGE, any_text
from glassgauge.claims.lab import Lab, experiment, slow_experiment
from glassgauge.workflows.conjunction import (
    order_statistics,
    r2_against_weight_kind,
    r2_against_weight_scale,
    r2_against_width,
)

TEXT, SHORTEST_TEXT = 100_000, 4000
LAWS = ("uniform", "Laplace", "Student t, 3 d.f.")
KINDS = ("Gaussian", *LAWS, "rank 4")
#: The widths for which the note gives an R².
STATED = {64: 0.88, 128: 0.83, 256: 0.78, 512: 0.74}
WIDTHS = (4, 8, 16, 32, *STATED)


def held_out_text(lab: Lab) -> bytes:
    length = lab.size("bytes for each held-out figure", full=TEXT, quick=SHORTEST_TEXT)
    text = any_text(lab, length, least=SHORTEST_TEXT)
    if len(text) < length:
        lab.shortcut(f"{len(text):,} bytes for each held-out figure, in place of {length:,}.")
    return text


def _over_seeds(
    lab: Lab, grid: Callable[..., Result], text: bytes, draws: int = 3, **options: Any
) -> Result:
    runs = [
        grid(text, limit=len(text), seed=seed, threads=lab.threads, **options)
        for seed in seeds(lab, full=draws, quick=1)
    ]
    if len(runs) == 1:
        return runs[0]
    measures = dict(runs[0].measures)
    for name, first in runs[0].measures.items():
        if first.kind == "estimate":
            values = np.array([run.measures[name].array for run in runs])
            error = values.std(axis=0, ddof=1) / np.sqrt(len(runs))
            measures[name] = Measure(values.mean(axis=0), "estimate", error, first.dims)
    return replace(runs[0], measures=measures)


@slow_experiment(minutes=3)
def weight_scales(lab: Lab) -> Result:
    text = held_out_text(lab)
    return _over_seeds(lab, r2_against_weight_scale, text, scales=SCALES, input_stds=(1.0, 0.1))


@slow_experiment(minutes=4)
def network_widths(lab: Lab) -> Result:
    return _over_seeds(lab, r2_against_width, held_out_text(lab), widths=[*STATED])


@experiment
def weight_kinds(lab: Lab) -> Result:
    return _over_seeds(lab, r2_against_weight_kind, held_out_text(lab), kinds=KINDS)


@experiment
def saturated_kinds(lab: Lab) -> Result:
    text = any_text(lab, PASSAGE)
    scales = {"recurrent_std": 1.0, "input_std": DRIVEN}
    return _over_seeds(lab, r2_against_weight_kind, text, 8, kinds=KINDS, **scales)


@experiment
def joint_scales(lab: Lab) -> Result:
    text = any_text(lab, PASSAGE)

    def score(std: float, seed: int) -> dict[str, float]:
        return {
            name: original_r2(lab, untrained(seed, std, ratio * std), text)
            for name, ratio in (("r2", JOINT), ("r2_driven", DRIVEN))
        }

    return tabulated(SCALES, seeds(lab, quick=1), score)


JOINT_FIGURE = by_condition(
    "Both matrices scaled together",
    "Along a line the ratio of input to recurrence is fixed. R² is by the original protocol.",
    joint_scales,
    curves={"r2": f"$W_x$ at {JOINT:g} times", "r2_driven": f"$W_x$ at {DRIVEN:g} times"},
    levels={"the note's figure": INVARIANT},
    xlabel="std($W_h$)",
    ylabel="mean R²",
    log="x",
)


@experiment
def joint_widths(lab: Lab) -> Result:
    text = any_text(lab, PASSAGE)

    def score(hidden: int, seed: int) -> dict[str, float]:
        std = (HIDDEN / hidden) ** 0.5
        return {"r2": original_r2(lab, untrained(seed, std, JOINT * std, hidden), text)}

    found = tabulated([*STATED], seeds(lab, quick=1), score).measures
    return Result("", found | exact_lists(stated=[*STATED.values()]))


@experiment
def gaussian_formulas(lab: Lab) -> Result:
    return order_statistics(widths=WIDTHS, seed=lab.seed)
