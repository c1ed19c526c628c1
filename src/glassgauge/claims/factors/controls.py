"""Ours: what the note's figure is made of, and what does govern R²."""

import itertools
from dataclasses import replace
from functools import cache

import numpy as np

from glassgauge import Measure, Result, plots
from glassgauge.claims.checks import (
    Check,
    Floats,
    array_of,
    at_least,
    at_most,
    corrected,
    measured,
    noted,
    pick,
)
from glassgauge.claims.claim import Claim, drawing
from glassgauge.claims.factors import runs
from glassgauge.claims.factors.common import (
    INVARIANT,
    NEAR,
    OFFSETS,
    PROTOCOL,
    SPREAD,
    by_condition,
    difference,
    original_map,
    original_r2,
    seeds,
    spread_of,
    states_of,
    tabulated,
    untrained,
)
from glassgauge.claims.factors.gaussian import EQUATIONS
from glassgauge.claims.factors.grids import gaussian_formulas, held_out_text, network_widths
from glassgauge.claims.factors.saturation import dominant_terms
from glassgauge.claims.factors.text import PASSAGE, enwik9, require_enwik9
from glassgauge.claims.factors.widths import AT_STATED, WIDTH_FIGURE
from glassgauge.claims.lab import Lab, experiment
from glassgauge.factors import factor_map
from glassgauge.workflows.conjunction import r2_against_length

LONG_TEXT = 10**6
#: An untrained network's units are alike, so a few stand for all.
_UNITS = 32
_UNTRAINED = "Untrained 128-unit networks with std(W_h) = 0.1 and std(W_x) = 1"


@experiment
def untrained_on_enwik9(lab: Lab) -> Result:
    text = enwik9(lab, PASSAGE)
    offered = {"published offsets": OFFSETS, "with the current byte": (0, *OFFSETS)}
    return tabulated(
        [*offered],
        seeds(lab),
        lambda name, seed: {"r2": original_r2(lab, untrained(seed), text, offered[name])},
    )


@experiment
def text_lengths(lab: Lab) -> Result:
    """One set of offsets, in sample and held out, for a network and for noise."""
    text = held_out_text(lab)
    lengths = [length for length in (256, PASSAGE, 4096, 16_384) if length < len(text)]

    @cache
    def units_of(seed: int) -> dict[str, Floats]:
        states = states_of(untrained(seed), text)[:, :_UNITS].copy()
        return {"past": states, "noise": np.random.default_rng(seed).standard_normal(states.shape)}

    def score(length: int, seed: int) -> dict[str, float]:
        scores = {}
        for name, protocol in itertools.product(("past", "noise"), ("original", "heldout")):
            found = factor_map(
                units_of(seed)[name][:length],
                text[:length],
                offsets=OFFSETS,
                protocol=protocol,
                controls=name == "past",
                threads=lab.threads,
            )
            scores[f"{name}_{protocol}"] = found.value("mean_r2")
            if name == "past":
                scores[f"future_{protocol}"] = found.value("mean_r2_future")
        return scores

    return tabulated([*lengths, len(text)], seeds(lab, full=4, quick=2), score)


@experiment
def memoriser_controls(lab: Lab) -> Result:
    found, text = lab.result(runs.memoriser_map), enwik9(lab, PASSAGE)
    states = states_of(runs.model_of(lab, runs.memoriser), text)
    rng = np.random.default_rng(lab.seed)
    shuffled = original_map(lab, rng.permutation(states), text).measures["mean_r2"]
    shifted = original_map(lab, np.roll(states, PASSAGE // 2, axis=0), text).measures["mean_r2"]
    return replace(found, measures=found.measures | {"shuffled": shuffled, "shifted": shifted})


@experiment
def memoriser_lengths(lab: Lab) -> Result:
    require_enwik9(lab, LONG_TEXT, training="It takes about 6 minutes.")
    model, text = runs.model_of(lab, runs.memoriser), enwik9(lab, LONG_TEXT)
    lengths = [*(n for n in (256, PASSAGE, 4096, 16_384, 65_536) if n < LONG_TEXT), LONG_TEXT]
    return r2_against_length(text, model=model, lengths=lengths, seed=lab.seed, threads=lab.threads)


def _share(part: Measure, whole: Measure) -> Measure:
    return measured(part.array / whole.array, "estimate")


def _memoriser_controls(found: Result) -> list[Check]:
    def share(*names: str) -> Measure:
        values = [array_of(found, name) for name in names]
        return _share(measured(values, "estimate"), pick(found, "mean_r2"))

    return [
        at_least("future", "Future bytes, as a share of past", share("mean_r2_future"), NEAR),
        at_most("weak", "Shuffled and shifted, likewise", share("shuffled", "shifted"), NEAR),
        noted("r2", "R² from past bytes", pick(found, "mean_r2")),
        noted("r2_future", "R² from future bytes", pick(found, "mean_r2_future")),
        noted("r2_shuffled", "R² of shuffled rows", pick(found, "shuffled")),
    ]


def _future(run: Result) -> list[Check]:
    future, past = pick(run, "future_original", 1), pick(run, "past_original", 1)
    return [
        at_least("share", "Future bytes, as a share of past", _share(future, past), 0.5),
        noted("r2", "R² from past bytes", past),
        noted("r2_future", "R² from future bytes", future),
    ]


def _held_out(run: Result) -> list[Check]:
    short, long = (
        difference(pick(run, "past_original", at), pick(run, "past_heldout", at)) for at in (1, -1)
    )
    noise = pick(run, "noise_original", 1)
    return [
        at_least("noise", "Noise, in sample on 1,024 bytes", noise, 10 * SPREAD),
        at_most("noise_held_out", "Noise, held out", pick(run, "noise_heldout"), 0.01),
        at_least("gap", "The network's gap on 1,024 bytes", short, 2 * SPREAD),
        at_least("narrowing", "That less its gap on the longest text", difference(short, long), 0),
    ]


def _gain(grid: Result) -> list[Check]:
    r2 = array_of(grid, "mean_r2")
    gap = difference(pick(grid, "mean_r2", 0), pick(grid, "mean_r2", 1))
    return [
        at_most("over_widths", "Range over widths, at each gain", spread_of(r2), 2 * SPREAD),
        at_least("over_gains", "Gap between the gains, at each width", gap, 0.5),
    ]


def _corrected_model(formulas: Result) -> list[Check]:
    simulated = pick(formulas, "gaussian_r2_simulated", AT_STATED)
    gaps = np.abs(array_of(formulas, "gaussian_r2_corrected")[AT_STATED] - simulated.array)
    return [
        at_most("gap", "Distance from simulation", measured(gaps, "estimate"), 0.001),
        *corrected(at_most("gap_wide", "From H = 128 up", measured(gaps[1:], "estimate"), 0.001)),
        noted("r2", "The model's R²", simulated),
    ]


def _two_quantities(run: Result) -> list[Check]:
    units, on_bytes = pick(run, "r2_from_units"), pick(run, "r2_from_bytes")
    fair = difference(pick(run, "r2_beyond_chance"), units)
    largest = measured(np.abs(fair.array).max(), "estimate")
    return [
        at_least("largest_gap", "The largest gap, beyond chance", largest, 2 * SPREAD),
        noted("fair_gap", "Bytes less units, at each std", fair),
        noted("gap", "The same, with chance left in", difference(on_bytes, units)),
        noted("units", "R² from two units", units),
    ]


CLAIMS = (
    Claim(
        id="factors-untrained-control",
        where="The untrained control",
        says="On the note's text, a network that has learnt nothing reaches the note's figure. "
        "Offering the current byte, which the protocol leaves out, raises it further.",
        test=f"{_UNTRAINED}, by {PROTOCOL}.",
        ours=True,
        tolerance_source="ours after the result",
        needs=[untrained_on_enwik9],
        judge=lambda run: [
            at_least("r2", "Untrained R²", pick(run, "r2", 0), INVARIANT - SPREAD),
            at_least(
                "rise",
                "Its rise with the current byte",
                difference(pick(run, "r2", 1), pick(run, "r2", 0)),
                SPREAD,
            ),
        ],
        drawings=[
            by_condition(
                "An untrained network",
                "Its score under the note's protocol, beside the note's figure.",
                untrained_on_enwik9,
                curves={"r2": "untrained"},
                levels={"the note's figure": INVARIANT},
                ylabel="mean R²",
            )
        ],
    ),
    Claim(
        id="factors-future-control",
        where="The future control",
        says="Under the note's protocol, bytes that a unit has not yet read explain over half as "
        "much as those it has.",
        test=f"{_UNTRAINED}, by {PROTOCOL} and by its mirror image.",
        ours=True,
        tolerance_source="ours after the result",
        needs=[text_lengths],
        judge=_future,
        drawings=[
            by_condition(
                "Past and future bytes",
                "Both are in sample. The note's text has 1,024 bytes.",
                text_lengths,
                curves={"past_original": "past", "future_original": "future"},
                xlabel="bytes of text",
                ylabel="mean R²",
                log="x",
            )
        ],
    ),
    Claim(
        id="factors-held-out",
        where="Held out against in sample",
        says="On 1,024 bytes the in-sample R² is high even for noise, and overstates a network's. "
        "Held out, noise scores nothing, and more text narrows the gap.",
        test=f"{_UNTRAINED}, and Gaussian noise, at the note's offsets on texts of growing length.",
        ours=True,
        tolerance_source="ours after the result",
        needs=[text_lengths],
        judge=_held_out,
        drawings=[
            by_condition(
                "In sample and held out",
                "What noise scores in sample comes from the number of cells alone.",
                text_lengths,
                curves={
                    "past_original": "network, in sample",
                    "past_heldout": "network, held out",
                    "noise_original": "noise, in sample",
                    "noise_heldout": "noise, held out",
                },
                xlabel="bytes of text",
                ylabel="mean R²",
                log="x",
            )
        ],
    ),
    Claim(
        id="factors-memoriser-controls",
        where="The memoriser's controls",
        says="Future bytes explain the memoriser nearly as well as past ones. Shuffling or "
        "shifting its states is too weak a control to show that.",
        test=f"The memoriser by {PROTOCOL}: with mirrored offsets, with its rows shuffled, and "
        "with them turned by half the text. Near means 80%, as in glassgauge factors.",
        ours=True,
        tolerance_source="ours after the result",
        rests_on_training=True,
        needs=[memoriser_controls],
        judge=_memoriser_controls,
        drawings=[
            drawing(
                "The memoriser beside its controls",
                "Bars are means, and dots are units. The untrained twin has its weights' scale.",
                plots.plot_controls,
                memoriser_controls,
            )
        ],
    ),
    Claim(
        id="factors-memoriser-held-out",
        where="The memoriser on more text",
        says="The memoriser's figure belongs to its short text. On a million bytes two bytes "
        "explain under half as much, in sample or held out.",
        test="Both protocols and their future controls, on 256 to a million bytes of enwik9.",
        ours=True,
        tolerance_source="ours after the result",
        rests_on_training=True,
        needs=[memoriser_lengths],
        judge=lambda run: [
            at_most("held_out", "R², held out", pick(run, "mean_r2", -1), INVARIANT / 2),
            at_most("in_sample", "R², in sample", pick(run, "mean_r2_original", -1), INVARIANT / 2),
            noted("short", "Held out on its own 1,024 bytes", pick(run, "mean_r2", 1)),
        ],
        drawings=[
            drawing(
                "The memoriser against the length of the text",
                "The note's figure is the dashed line for the past, at 1,024 bytes.",
                plots.plot_r2_against_length,
                memoriser_lengths,
            )
        ],
    ),
    Claim(
        id="factors-corrected-model",
        where="The Gaussian model, corrected",
        says="With top weights a and b, and others of norm τ, the model's R² is the mean of "
        "erf²((a + b)/(τ√2)) and erf²((a − b)/(τ√2)), to within 0.001.",
        test="That formula against simulation, at H = 64, 128, 256 and 512.",
        correction="That takes the other inputs' sum as Gaussian, and so needs H of 128 or more.",
        remark="Equation 7 keeps only the first case, in which the two inputs agree.",
        ours=True,
        tolerance_source="ours after the result",
        needs=[gaussian_formulas],
        judge=_corrected_model,
        drawings=[EQUATIONS],
    ),
    Claim(
        id="factors-units-not-bytes",
        where="Two different quantities",
        says="The note's theory conditions on two hidden units, and its measurement on two bytes. "
        "In one and the same network they can differ.",
        test="Untrained networks over 1,024 bytes, in sample: R² from the best two bytes, and from "
        "the signs of the two units with the largest weights. Bytes make so many cells that noise "
        "would show a gap, so we take out what shuffled rows score.",
        ours=True,
        tolerance_source="ours after the result",
        needs=[dominant_terms],
        judge=_two_quantities,
        drawings=[
            by_condition(
                "Two units against two bytes",
                "The theory is about one line, and the tables about the other.",
                dominant_terms,
                curves={
                    "r2_from_bytes": "given two bytes",
                    "r2_beyond_chance": "the same, beyond chance",
                    "r2_from_units": "given two units",
                },
                xlabel="std($W_h$)",
                ylabel="mean R²",
                log="x",
            )
        ],
    ),
    Claim(
        id="factors-gain",
        where="What governs R²",
        says="For a given input scale, an untrained network's held-out R² follows std(W_h)·√H, "
        "and not H.",
        test="Networks of 64 to 512 units with std(W_x) = 1, at gains of 1.13 and 11.3.",
        ours=True,
        tolerance_source="ours after the result",
        needs=[network_widths],
        judge=_gain,
        drawings=[WIDTH_FIGURE],
    ),
)
