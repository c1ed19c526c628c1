"""Which terms of a pre-activation give its sign: §2."""

import numpy as np

from glassgauge import Result
from glassgauge.claims.checks import (
    Check,
    Floats,
    array_of,
    at_least,
    equal,
    exact_lists,
    measured,
    noted,
    pick,
)
from glassgauge.claims.claim import Claim
from glassgauge.claims.factors.common import (
    HIDDEN,
    SATURATED,
    SCALES,
    before,
    by_condition,
    cell_means,
    drives_of,
    ids_of,
    original_map,
    seeds,
    states_of,
    tabulated,
    untrained,
)
from glassgauge.claims.factors.text import PASSAGE, any_text
from glassgauge.claims.lab import Lab, experiment
from glassgauge.models import Rnn

_NETWORKS = "untrained 128-unit networks with std(W_x) = 1, over 1,024 bytes"


def dominant_pairs(model: Rnn, text: bytes, states: Floats) -> Floats:
    """The largest recurrent term plus the input's, for each position and unit."""
    units = np.arange(model.hidden_size)
    terms = (model.W_h * state for state in before(states))
    largest = [each[units, np.abs(each).argmax(axis=1)] for each in terms]
    pairs: Floats = np.array(largest) + model.W_x.T[ids_of(text)]
    return pairs


def r2_from_units(model: Rnn, states: Floats) -> float:
    """The mean R² given the signs of the two units that have each unit's largest weights."""
    signs, sources = before(states) > 0, np.argsort(-np.abs(model.W_h), axis=1)[:, :2]
    shares = [
        np.var(cell_means(unit, 2 * signs[:, first] + signs[:, second])) / np.var(unit)
        for unit, (first, second) in zip(states.T, sources, strict=True)
        if np.var(unit) > 0
    ]
    return float(np.mean(shares))


def r2_from_bytes(lab: Lab, states: Floats, text: bytes) -> dict[str, float]:
    """By the original protocol, and as a share of what shuffled rows leave unexplained."""
    shuffled = np.random.default_rng(lab.seed).permutation(states)
    r2, chance = (original_map(lab, rows, text).value("mean_r2") for rows in (states, shuffled))
    return {"r2_from_bytes": r2, "r2_beyond_chance": (r2 - chance) / (1 - chance)}


@experiment
def one_update(lab: Lab) -> Result:
    rng, network = np.random.default_rng(lab.seed), untrained(lab.seed, 0.3)
    model = Rnn(network.W_h, network.W_x, b_h=rng.standard_normal(HIDDEN), activation="tanh")
    text = rng.bytes(20)
    states = states_of(model, text)
    drives = drives_of(model, text, states)[-1]
    order = np.argsort(drives)
    z = drives[order]
    return Result("", exact_lists(condition=z, state=states[-1, order], sign=np.sign(z)))


@experiment
def dominant_terms(lab: Lab) -> Result:
    text = any_text(lab, PASSAGE)

    def score(std: float, seed: int) -> dict[str, float]:
        model = untrained(seed, std)
        states = states_of(model, text)
        drives, pairs = drives_of(model, text, states), dominant_pairs(model, text, states)
        right = np.sign(pairs) == np.sign(states)
        signed_half = pairs * np.sign(drives) > np.abs(drives) / 2
        over_half = np.abs(pairs) > np.abs(drives) / 2
        outweighs = np.abs(pairs) > np.abs(drives - pairs)
        other_rest = np.roll(drives - pairs, PASSAGE // 2, axis=0)
        kept = np.sign(pairs + other_rest) == np.sign(drives)
        return {
            "right": right.mean(),
            "right_over_half": right[over_half].mean(),
            "right_signed": right[signed_half].mean(),
            "kept_signed": kept[signed_half].mean(),
            "outweighs": outweighs.mean(),
            "margin": np.abs(drives).mean(),
            "r2_from_units": r2_from_units(model, states),
            **r2_from_bytes(lab, states, text),
        }

    return tabulated(SCALES, seeds(lab), score)


def _update(run: Result) -> list[Check]:
    z, state = array_of(run, "condition"), array_of(run, "state")
    gap = measured(np.abs(state - np.sign(z))[np.abs(z) >= 3].max(), "exact")
    return [
        equal("state_gap", "tanh(z) and the network's state", np.tanh(z), state),
        noted("sign_gap", "Largest gap from sign(z), where |z| ≥ 3", gap),
    ]


def _definition(run: Result) -> list[Check]:
    what = "Share of right signs at each std, where the pair"
    return [
        at_least("unsigned", f"{what}'s size is over |z|/2", pick(run, "right_over_half"), 1),
        noted("signed", f"{what} is over half of z, sign included", pick(run, "right_signed")),
        noted(
            "kept",
            "Of those, the share that keep their sign beside another position's other terms",
            pick(run, "kept_signed"),
        ),
    ]


CLAIMS = (
    Claim(
        id="factors-eq-2",
        where="Equation 2",
        says="A unit is tanh(z), where z adds the recurrent terms, one column of W_x and a bias. "
        "For large |z| it is nearly sign(z).",
        test="That sum against a random network's own step. The gap from the sign follows from "
        "what is called large, so it is shown and not judged.",
        tolerance_source="ours before the result",
        needs=[one_update],
        judge=_update,
        drawings=[
            by_condition(
                "One step of a network",
                "Each dot is a unit.",
                one_update,
                curves={"sign": "sign(z)", "state": "the network's state"},
                dots=["state"],
                xlabel="z, by equation 2",
                ylabel="state",
            )
        ],
    ),
    Claim(
        id="factors-def-1",
        where="Definition 1 and equation 3",
        says="Where the largest recurrent term and the input's term make up over half of |z|, "
        "those two alone give the sign of z.",
        test=f"Every unit and position of {_NETWORKS}. A contribution is an absolute value, as in "
        "the definition, and the input's term is the current byte's.",
        remark="The note's “contributes” can be read in two ways, and the choice is ours. If only "
        "a pair with the sign of z is said to contribute, the statement is true as an identity, "
        "which no network could fail. Whether such a pair decides the sign alone shows when the "
        "other terms are changed.",
        tolerance_source="ours after the result",
        needs=[dominant_terms],
        judge=_definition,
        drawings=[
            by_condition(
                "Where the dominant pair gives the sign",
                "A condition that suffices stays at 1.",
                dominant_terms,
                curves={
                    "right_over_half": "size over |z|/2",
                    "kept_signed": "over half of z, other terms changed",
                },
                xlabel="std($W_h$)",
                ylabel="share of right signs",
                log="x",
            )
        ],
    ),
    Claim(
        id="factors-dominant-pair",
        where="Abstract and §2",
        says="In a saturated layer, the two largest contributions determine a unit's sign. They "
        "are the input's term and the largest recurrent one.",
        test=f"How often they give it, in {_NETWORKS}, at std(W_h) = 1 and 3.3. We ask for nine "
        "times in ten, where chance gives five.",
        tolerance_source="ours after the result",
        needs=[dominant_terms],
        judge=lambda run: [
            at_least("right", "Share of right signs", pick(run, "right", SATURATED), 0.9),
            noted("outweighs", "Share where they outweigh", pick(run, "outweighs", SATURATED)),
            noted("margin", "Margin", pick(run, "margin", SATURATED)),
        ],
        drawings=[
            by_condition(
                "The dominant pair under saturation",
                "The layer is more saturated to the right.",
                dominant_terms,
                curves={"right": "gives the sign", "outweighs": "outweighs the rest"},
                levels={"chance": 0.5},
                xlabel="std($W_h$)",
                ylabel="share of units and positions",
                log="x",
            )
        ],
    ),
)
