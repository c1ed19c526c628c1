"""Simulations of the note's model: one unit with Gaussian weights and independent ±1 inputs."""

import math
from typing import Any

import numpy as np
from scipy import special

from glassgauge import Result
from glassgauge.claims.checks import Floats, exact_lists, mean_of, measured
from glassgauge.claims.factors.common import HIDDEN, SCALES, tabulated
from glassgauge.claims.factors.grids import STATED
from glassgauge.claims.lab import Lab, experiment

#: Table 1's margins above 1, and the largest that its caption gives.
MARGINS = (1.31, 1.93, 2.78, 8.56, 14.2, 61.3)
NARROW, WIDE = (3, 4, 6, 9), (16, 32, 64, HIDDEN)
HIGH_R2 = 0.8
_ROWS, _DRAWS, _SUMS = 128, 4096, 40_000


def _signs(rng: np.random.Generator, shape: tuple[int, int]) -> Floats:
    return 2.0 * rng.integers(2, size=shape) - 1


def by_size(weights: Floats) -> Floats:
    """Each row with its largest weights first."""
    return np.take_along_axis(weights, np.argsort(-np.abs(weights), axis=1), axis=1)


def split_drive(rng: np.random.Generator, weights: Floats) -> tuple[Floats, Floats]:
    """What the two largest weights give (2, rows), and draws of the others' sum (rows, draws).

    The two inputs agree or they don't: the other two cases are these with the sign turned.
    """
    weights = by_size(weights)
    first, second = np.abs(weights[:, :2]).T
    rest = weights[:, 2:] @ _signs(rng, (weights.shape[1] - 2, _DRAWS))
    return np.array([first + second, first - second]), np.hstack([rest, -rest])


def tanh_r2(pair: Floats, rest: Floats, scale: float) -> Floats:
    """Each row's R² from its two largest weights. An infinite scale gives the sign."""
    drives = pair[:, :, None] + rest
    states = np.sign(drives) if math.isinf(scale) else np.tanh(scale * drives)
    r2: Floats = (states.mean(axis=2) ** 2).mean(axis=0) / (states**2).mean(axis=(0, 2))
    return r2


def biased_r2(pair: Floats, rest: Floats, bias: Floats) -> Floats:
    """Each row's R² for the sign, given its bias. NaN for a row that never changes sign."""
    means = np.sign((np.vstack([pair, -pair]) + bias)[:, :, None] + rest).mean(axis=2)
    total = 1 - means.mean(axis=0) ** 2
    r2: Floats = means.var(axis=0) / np.where(total > 0, total, np.nan)
    return r2


def r2_by_order(rng: np.random.Generator, weights: Floats) -> Floats:
    """The mean R² of the sign given the k largest weights' inputs, for k from 1 up.

    That is the correlation between the sign and a copy in which the other inputs are redrawn.
    """
    weights = by_size(weights)
    kept, redrawn = ((weights * _signs(rng, weights.shape)).cumsum(axis=1) for _ in range(2))
    r2: Floats = np.mean(np.sign(kept[:, -1:]) * np.sign(kept + redrawn[:, -1:] - redrawn), axis=0)
    return r2


@experiment
def recurrent_sums(lab: Lab) -> Result:
    """The sum, and what is left of it given two inputs, each over the std that the note states."""
    rng = np.random.default_rng(lab.seed)
    inputs = np.where(rng.random((_SUMS, HIDDEN)) < rng.random(HIDDEN), 1.0, -1.0)
    terms = rng.standard_normal((_SUMS, HIDDEN)) * inputs
    sums = {
        "whole": terms.sum(axis=1) / math.sqrt(HIDDEN),
        "given_two": terms[:, 2:].sum(axis=1) / math.sqrt(HIDDEN - 2),
    }
    points = np.linspace(-3, 3, 25)
    measures = exact_lists(point=points, normal=special.ndtr(points))
    for name, values in sums.items():
        measures[name] = mean_of(values <= points[:, None])
    measures["variance_beside_best"] = mean_of((by_size(terms[:_DRAWS])[:, 2:] ** 2).sum(axis=1))
    return Result("", measures)


@experiment
def fixed_rows(lab: Lab) -> Result:
    """The sum over draws of the inputs alone, for rows that keep their weights."""
    rng = np.random.default_rng(lab.seed)
    weights = rng.standard_normal((_ROWS, HIDDEN)) / math.sqrt(HIDDEN)
    chances = {"each p_i uniform": rng.random(HIDDEN), "each p_i = ½": np.full(HIDDEN, 0.5)}
    inputs = [np.where(rng.random((HIDDEN, _DRAWS)) < p[:, None], 1, -1) for p in chances.values()]
    sums = weights @ np.array(inputs, np.float64)
    moments = {"offset": mean_of(np.abs(sums.mean(axis=2))), "variance": mean_of(sums.var(axis=2))}
    return Result("", exact_lists(condition=[*chances]) | moments)


@experiment
def conditional_means(lab: Lab) -> Result:
    rng, widths = np.random.default_rng(lab.seed), (*NARROW, *WIDE)
    gaps = []
    for hidden in widths:
        pair, rest = split_drive(rng, rng.standard_normal((_ROWS, hidden)))
        sampled = np.sign(pair[:, :, None] + rest).mean(axis=2)
        gaps.append(np.abs(special.erf(pair / math.sqrt(2 * (hidden - 2))) - sampled).mean(axis=0))
    return Result("", exact_lists(condition=widths) | {"gap": mean_of(gaps)})


def _one_width(lab: Lab) -> tuple[Floats, Floats]:
    rng = np.random.default_rng(lab.seed)
    return split_drive(rng, rng.standard_normal((_ROWS, HIDDEN)))


@experiment
def model_scales(lab: Lab) -> Result:
    pair, rest = _one_width(lab)
    scales = (*SCALES, 10.0, 33.0)
    r2 = mean_of([tanh_r2(pair, rest, scale) for scale in scales])
    sign = mean_of([tanh_r2(pair, rest, math.inf)] * len(scales))
    return Result("", exact_lists(condition=scales) | {"r2": r2, "sign": sign})


@experiment
def model_margins(lab: Lab) -> Result:
    pair, rest = _one_width(lab)
    unit_margin, limit = np.abs(pair[:, :, None] + rest).mean(), tanh_r2(pair, rest, math.inf)
    factors = [tanh_r2(pair, rest, margin / unit_margin) / limit for margin in MARGINS]
    return Result("", exact_lists(condition=MARGINS) | {"factor": mean_of(factors)})


@experiment
def orders_needed(lab: Lab) -> Result:
    rng, widths = np.random.default_rng(lab.seed), np.array([*STATED])

    def score(hidden: int, _: int) -> dict[str, Any]:
        r2 = r2_by_order(rng, rng.standard_normal((2000, hidden)))
        return {"order": 1 + np.sum(r2 < HIGH_R2)}

    found = tabulated([*STATED], range(4), score).measures
    rate = np.sqrt(widths / np.log(widths))
    stated = measured(found["order"].array[0] * rate / rate[0], "estimate")
    return Result("", found | {"stated_rate": stated})
