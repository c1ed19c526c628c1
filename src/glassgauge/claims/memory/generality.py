"""Whether the half-space and the phase change survive more units, and inputs in bursts."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import numpy as np

import glassgauge
from glassgauge import Result, plots
from glassgauge.claims.checks import Check, array_of, at_least, at_most, measured, noted
from glassgauge.claims.claim import Claim, Drawing, drawing
from glassgauge.claims.lab import Experiment, Lab

_SPARSITIES = (0.0, 0.3, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
_JUMP, _NARROW = 0.2, 0.015
_SHARE = "The hidden share is the part of Σa_s² that comes from features in the free half-space."
_JUMP_RULE = (
    f"Its largest rise, and its first past 1/2, are bisected down to under {_NARROW} in sparsity. "
    f"A jump leaves a rise of {_JUMP} in one of them, where a smooth change leaves almost none. It "
    "is a jump in the best run that training finds, which need not be the optimum."
)
_RUNS = "the best of 256 runs on 10,000 batches of four, at nine sparsities from 0 to 0.99"


def bisected(share_at: Callable[[float], float], low: float, high: float) -> tuple[float, float]:
    """Where the steepest part of a rise lies, and how much of the rise is left there."""
    below, above = share_at(low), share_at(high)
    while high - low > _NARROW:
        middle = (low + high) / 2
        share = share_at(middle)
        if share - below > above - share:
            high, above = middle, share
        else:
            low, below = middle, share
    return (low + high) / 2, above - below


def _sweeps(name: str, settings: Mapping[str, Mapping[str, Any]]) -> Experiment:
    """The best run's hidden share over sparsity, for each named set of `train_delay`'s options."""

    def sweep(lab: Lab, options: Mapping[str, Any]) -> dict[str, Any]:
        @cache
        def share_at(sparsity: float) -> float:
            best = glassgauge.train_delay(
                **options,
                sparsity=sparsity,
                models=lab.size("runs", full=256, quick=16),
                batch=lab.size("sequences a step", full=4, quick=1),
                rank="heldout",
                seed=lab.seed,
                threads=lab.threads,
            )
            if best.value("dead_runs") + best.value("diverged_runs") == best.inputs["models"]:
                return np.nan  # What is left of a dead network's response means nothing.
            response = array_of(best, "impulse_response")
            return float(np.sum(response.clip(max=0) ** 2) / np.sum(response**2))

        shares = np.array([share_at(sparsity) for sparsity in _SPARSITIES])
        largest, half = np.nan_to_num(np.diff(shares)).argmax(), np.argmax(shares[1:] >= 0.5)
        place, jump = bisected(share_at, *_SPARSITIES[largest : largest + 2])
        _, first = bisected(share_at, *_SPARSITIES[half : half + 2])
        first = first if shares[half + 1] >= 0.5 else np.nan
        return {"": shares, "_place": place, "_jump": jump, "_first": first}

    def run(lab: Lab) -> Result:
        measures = {"sparsity": measured(_SPARSITIES, "exact")}
        for label, options in settings.items():
            found = sweep(lab, options).items()
            measures |= {label + suffix: measured(value, "estimate") for suffix, value in found}
        return Result("", measures)

    return Experiment(name, run)


# Four features a unit as in figure 4.4, but eight units at k = 31 learn nothing from sparse inputs.
_WIDTHS = {
    f"units_{units}": {"hidden": units, "delay": delay, "length": delay + 18}
    for units, delay in ((2, 7), (3, 11), (4, 15), (8, 15))
}
_BURSTS = {f"persistence_{n}": {"delay": 7, "persistence": n / 100} for n in (25, 50, 75, 90)}
_WIDE, _BURSTY = _sweeps("wider_networks", _WIDTHS), _sweeps("bursty_inputs", _BURSTS)
(_TWO, *_WIDER), _SHORT, _LONG = _WIDTHS, [*_BURSTS][:2], [*_BURSTS][2:]


def _each(found: Result, labels: list[str], suffix: str, *index: int) -> glassgauge.Measure:
    return measured([array_of(found, label + suffix)[index] for label in labels], "estimate")


def _half_space(found: Result, labels: list[str], which: str) -> list[Check]:
    return [
        at_most(
            "dense", f"Hidden share on dense inputs, {which}", _each(found, labels, "", 0), 0.5
        ),
        at_least("sparse", "The same at sparsity 0.99", _each(found, labels, "", -1), 0.5),
    ]


def _phase_change(found: Result, labels: list[str], which: str) -> list[Check]:
    largest, first = (_each(found, labels, suffix) for suffix in ("_jump", "_first"))
    jump = measured(np.fmax(largest.array, first.array), "estimate")
    return [
        at_least("jump", f"Jump in the hidden share, {which}", jump, _JUMP),
        noted("place", "The sparsity of the largest rise", _each(found, labels, "_place")),
        noted("first", "The jump where the share first passes 1/2", first),
    ]


def _shares(sweeps: Experiment, labels: Mapping[str, str]) -> Drawing:
    return drawing(
        "The hidden share",
        "Near 1, almost all of the response lies where the ReLU read-out hides it.",
        plots.plot_curves,
        sweeps,
        x="sparsity",
        curves=dict(labels),
        ylabel="share of Σa_s² in the free half-space",
    )


_BY_WIDTH = _shares(_WIDE, {name: f"{each['hidden']} units" for name, each in _WIDTHS.items()})
_BY_BURST = _shares(_BURSTY, {name: f"λ = {each['persistence']}" for name, each in _BURSTS.items()})
_WIDE_TEST = (
    "Linear recurrence and a ReLU read-out, with 3 units at k = 11, and 4 and 8 at k = 15: "
    f"{_RUNS}. {_SHARE}"
)
_WIDE_REMARK = (
    "The thesis suspects that most of its results carry over, and does not say which. Its sequel "
    "goes further: Sharma, Proca, Prieto and Mediano, Temporal superposition and feature geometry "
    "of RNNs under memory demands, ICLR 2026."
)
_BURSTY_TEST = (
    "The networks of figure 4.4, on inputs that a Markov chain switches on and off, with a "
    f"correlation of λ from one step to the next: {_RUNS}. {_SHARE}"
)
_BURSTY_REMARK = (
    "The thesis leaves Markov inputs to future work. On sparse inputs a burst lasts about "
    "1/(1 − λ) steps, so inputs meet however rare they are."
)

OURS = (
    Claim(
        id="memory-wide-half-space",
        where="The half-space, in wider networks",
        ours=True,
        says="With more than two units, sparse inputs still send the largest features through the "
        "free half-space.",
        test=_WIDE_TEST,
        remark="A null means that every run of that width died or diverged. It counts as a miss, "
        f"though it says nothing of where a live network would put its features. {_WIDE_REMARK}",
        needs=[_WIDE],
        judge=lambda found: _half_space(found, _WIDER, "for 3, 4 and 8 units"),
        drawings=[_BY_WIDTH],
        tolerance_source="ours after the result",
        rests_on_training=True,
    ),
    Claim(
        id="memory-wide-phase-change",
        where="The phase change, in wider networks",
        ours=True,
        says="With more than two units, the dense layout still gives way in a jump.",
        test=f"{_WIDE_TEST} {_JUMP_RULE}",
        remark="Wider networks have no single angle θ. They can pass through several layouts, so "
        f"the largest jump need not be the first. {_WIDE_REMARK}",
        needs=[_WIDE],
        judge=lambda found: [
            *_phase_change(found, _WIDER, "for 3, 4 and 8 units"),
            noted("two_units", "The jump for two units", found.measures[f"{_TWO}_jump"]),
        ],
        drawings=[_BY_WIDTH],
        tolerance_source="ours after the result",
        rests_on_training=True,
    ),
    Claim(
        id="memory-markov-half-space",
        where="The half-space, for inputs in bursts",
        ours=True,
        says="Sparse inputs still send the largest features through the free half-space when they "
        "come in short bursts, with λ up to 0.5.",
        test=_BURSTY_TEST,
        remark=_BURSTY_REMARK,
        needs=[_BURSTY],
        judge=lambda found: [
            *_half_space(found, _SHORT, "for λ = 0.25 and 0.5"),
            noted("longer", "And there for λ = 0.75 and 0.9", _each(found, _LONG, "", -1)),
        ],
        drawings=[_BY_BURST],
        tolerance_source="ours before the result",
        rests_on_training=True,
    ),
    Claim(
        id="memory-markov-phase-change",
        where="The phase change, for inputs in bursts",
        ours=True,
        says="The dense layout still gives way in a jump when inputs come in short bursts, with λ "
        "up to 0.5.",
        test=f"{_BURSTY_TEST} {_JUMP_RULE}",
        remark=_BURSTY_REMARK,
        needs=[_BURSTY],
        judge=lambda found: [
            *_phase_change(found, _SHORT, "for λ = 0.25 and 0.5"),
            noted("longer", "The jump for λ = 0.75 and 0.9", _each(found, _LONG, "_jump")),
        ],
        drawings=[_BY_BURST],
        tolerance_source="ours before the result",
        rests_on_training=True,
    ),
)
