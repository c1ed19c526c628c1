"""Ours: the held-out estimator on units whose dependence is planted, and so known."""

from dataclasses import replace
from typing import Any

import numpy as np

from glassgauge import Result, plots
from glassgauge.claims.checks import (
    Check,
    Floats,
    array_of,
    at_least,
    at_most,
    mean_of,
    measured,
    near,
    noted,
    pick,
)
from glassgauge.claims.claim import Claim, drawing
from glassgauge.claims.factors.common import by_condition, listed, tabulated
from glassgauge.claims.lab import Lab, experiment
from glassgauge.factors import factor_map

SHARE, POSITIONS = 0.5, 10**6
_PAIR, _TRIPLE, _UNITS = (1, 4), (1, 4, 6), 8
#: The least gain that a factor map counts, twice over.
_TOLERANCE = 0.02


def _with_noise(rng: np.random.Generator, signal: Floats) -> Floats:
    """Units of which the signal makes up SHARE of the variance."""
    noise = rng.standard_normal(signal.shape)
    units: Floats = np.sqrt(SHARE) * signal / signal.std(axis=0) + np.sqrt(1 - SHARE) * noise
    return units


def _table(rng: np.random.Generator, tokens: Any, offsets: tuple[int, ...]) -> Floats:
    """A random value for each combination of tokens, for each unit."""
    cells = np.zeros(len(tokens), np.int64)
    for offset in offsets:
        cells = cells * (tokens.max() + 1) + np.roll(tokens, offset)
    _, index = np.unique(cells, return_inverse=True)
    values: Floats = rng.standard_normal((index.max() + 1, _UNITS))[index]
    return values


def _planted_map(lab: Lab, seed: int, length: int, values: int, offsets: tuple[int, ...]) -> Result:
    rng = np.random.default_rng([lab.seed, seed])
    tokens = rng.integers(values, size=length)
    units = _with_noise(rng, _table(rng, tokens, offsets))
    return factor_map(
        units, tokens, offsets="0-7", order=len(offsets), controls=False, threads=lab.threads
    )


def _positions(lab: Lab) -> int:
    return lab.size("positions", full=POSITIONS, quick=POSITIONS // 10)


@experiment
def planted_pairs(lab: Lab) -> Result:
    def score(length: int, seed: int) -> dict[str, float]:
        found = _planted_map(lab, seed, length, 16, _PAIR)
        names = ("r2", "r2_in_sample", "omega_squared")
        right = float(np.mean([tuple(pair) == _PAIR for pair in found.value("offsets")]))
        return {name: found.value(f"mean_{name}") for name in names} | {"right": right}

    lengths = np.geomspace(1000, _positions(lab), 5).round().astype(int).tolist()
    return tabulated(lengths, range(3), score)


@experiment
def planted_ladder(lab: Lab) -> Result:
    rng = np.random.default_rng(lab.seed)
    tokens = rng.integers(16, size=20_000)
    first, second = (_table(rng, tokens, (offset,)) for offset in _PAIR)
    signals = {
        "one token": first,
        "additive": first + second,
        "conjunction": _table(rng, tokens, _PAIR),
    }
    units = [_with_noise(rng, signal) for signal in signals.values()]
    units.append(rng.standard_normal(first.shape))
    found = factor_map(np.hstack(units), tokens, offsets="0-7", controls=False, threads=lab.threads)
    right = np.repeat([*signals, "unexplained"], _UNITS) == found.value("dependence")
    return replace(found, measures=found.measures | {"right": mean_of(right.reshape(4, -1))})


@experiment
def planted_limits(lab: Lab) -> Result:
    length = _positions(lab)
    cases = {
        "triple,\n8 tokens": (8, _TRIPLE),
        "pair,\n256 tokens": (256, _PAIR),
        "triple,\n256 tokens": (256, _TRIPLE),
    }
    maps = [_planted_map(lab, 0, length, *case) for case in cases.values()]
    rng = np.random.default_rng(lab.seed)
    bits = rng.integers(2, size=20_000)
    parity = np.prod([1 - 2.0 * np.roll(bits, offset) for offset in _TRIPLE], axis=0)
    units = _with_noise(rng, np.tile(parity[:, None], _UNITS))
    maps.append(factor_map(units, bits, order=3, controls=False, threads=lab.threads))
    names = measured([*cases, "three-way\nparity"], "exact")
    return Result(
        "", {"condition": names, "r2": listed([each.measures["mean_r2"] for each in maps])}
    )


def _recovered(run: Result) -> list[Check]:
    return [
        near("r2", "Held-out R² on the longest text", pick(run, "r2", -1), SHARE, _TOLERANCE),
        at_most("never_over", "Held-out R² at each length", pick(run, "r2"), SHARE + _TOLERANCE),
        near("omega", "ω² at each length", pick(run, "omega_squared"), SHARE, _TOLERANCE),
        at_least("offsets", "Share of right offsets", measured(array_of(run, "right"), "exact"), 1),
    ]


CLAIMS = (
    Claim(
        id="factors-planted-pair",
        where="A planted pair",
        says="The held-out estimator finds a planted pair of offsets, and approaches its share of "
        "the variance from below. ω² gives that share at any length.",
        test="Units that are half a random table of two of 16 tokens and half noise, on 1,000 to a "
        "million positions.",
        ours=True,
        tolerance_source="ours after the result",
        needs=[planted_pairs],
        judge=_recovered,
        drawings=[
            by_condition(
                "A planted pair, recovered",
                "Three estimates of a share that is known.",
                planted_pairs,
                curves={"r2": "held out", "r2_in_sample": "in sample", "omega_squared": "ω²"},
                levels={"planted": SHARE},
                xlabel="positions",
                ylabel="share of the variance",
                log="x",
            )
        ],
    ),
    Claim(
        id="factors-planted-ladder",
        where="Conjunction against addition",
        says="The ladder tells a conjunction from two tokens added, from one token and from noise.",
        test="Eight planted units of each kind, on 20,000 positions of 16 tokens.",
        ours=True,
        tolerance_source="ours after the result",
        needs=[planted_ladder],
        judge=lambda run: [
            at_least("right", "Share on the right rung, for each kind", pick(run, "right"), 1)
        ],
        drawings=[
            drawing(
                "Tables against sums",
                "Each dot is a planted unit. A conjunction lies above the line.",
                plots.plot_conjunctions,
                planted_ladder,
            )
        ],
    ),
    Claim(
        id="factors-planted-limits",
        where="The estimator's limits",
        says="The estimator recovers a triple of few tokens. It misses one whose cells outnumber "
        "the positions, and a pure three-way parity.",
        test="Planted shares of 0.5 on a million positions, and on 20,000 for the parity, which is "
        "sought among 32 offsets. Missed means under a fifth of the share.",
        ours=True,
        tolerance_source="ours after the result",
        needs=[planted_limits],
        judge=lambda run: [
            near("triple", "A triple of 8 tokens", pick(run, "r2", 0), SHARE, _TOLERANCE),
            at_most("sparse", "A triple of 256 tokens", pick(run, "r2", 2), SHARE / 5),
            at_most("parity", "A three-way parity", pick(run, "r2", 3), SHARE / 5),
            noted("pair", "A pair of 256 tokens", pick(run, "r2", 1)),
        ],
        drawings=[
            by_condition(
                "What is found and what is missed",
                "Every case has the same planted share.",
                planted_limits,
                curves={"r2": "held out"},
                levels={"planted": SHARE},
                ylabel="share of the variance",
            )
        ],
    ),
)
