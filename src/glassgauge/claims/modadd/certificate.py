"""Ours: a proof of accuracy for the real weights, its soundness and its cost."""

import numpy as np

from glassgauge import Result, modadd, plots
from glassgauge.claims.checks import (
    Check,
    Floats,
    array_of,
    at_least,
    at_most,
    exact_lists,
    measured,
    noted,
    pick,
)
from glassgauge.claims.claim import Claim, drawing
from glassgauge.claims.lab import Lab, experiment
from glassgauge.claims.modadd.common import least_room, modadd_network
from glassgauge.claims.modadd.networks import poster_network
from glassgauge.models import ModaddNetwork, ModaddTables

_MODULI = (59, 113, 251, 503, 1_009)


def enumerated_margins(model: ModaddNetwork) -> Floats:
    """(p, p): each pair's right logit less its largest wrong one."""
    x, y = np.indices((model.modulus,) * 2)
    logits = model.logits(x, y)
    right = ((x + y) % model.modulus)[..., None] == np.arange(model.modulus)
    margins: Floats = logits[right].reshape(x.shape) - np.where(right, -np.inf, logits).max(-1)
    return margins


@experiment
def damaged_networks(lab: Lab) -> Result:
    tables, sizes, rows = poster_network(lab).tables(), np.geomspace(1e-3, 10, 13), []
    noise = tables.O.std() * np.random.default_rng(lab.seed).standard_normal(tables.O.shape)
    for size in sizes:
        model = ModaddTables(
            tables.A, tables.B, tables.O + size * noise, tables.skip_x, tables.skip_y
        )
        proof, margins = modadd.certify(model, threads=lab.threads), enumerated_margins(model)
        rows.append((np.mean(margins > 0), proof.accuracy, np.min(margins - proof.margins)))
    accuracy, certified, room = np.array(rows).T
    lists = exact_lists(noise=sizes, accuracy=accuracy, room=room)
    return Result("", lists | {"certified": measured(certified, "bound")})


@experiment
def growing_moduli(lab: Lab) -> Result:
    moduli, rows = _MODULI[: lab.size("moduli", full=len(_MODULI), quick=3)], []
    for p in moduli:
        network = modadd.integrator(p, [round(p * part) for part in (0.05, 0.13, 0.29, 0.41)], 128)
        proof = modadd.certify(network, threads=lab.threads)
        rows.append((proof.accuracy, proof.best.cost))
    certified, costs = np.array(rows).T
    lists = exact_lists(modulus=moduli, cost=costs)
    return Result("", lists | {"certified": measured(certified, "bound")})


def _proved(network: Result) -> list[Check]:
    room = measured(least_room(network), "exact")
    # Not `certificate_size`, which may count each neuron's own frequencies.
    size = measured(np.sum(array_of(network, "certified_accuracy_curve") < 1) + 1, "exact")
    keys = len(network.value("frequencies"))
    return [
        at_least("proved", "Share of pairs proved right", pick(network, "certified_accuracy"), 1),
        at_most("size", "Frequencies needed, if all neurons keep the same", size, keys),
        at_least("sound", "True less certified margin, at least", room, 0),
        noted("certified_margin", "Least certified margin", pick(network, "certified_margin")),
        noted("true_margin", "Least true margin", pick(network, "min_margin")),
        noted(
            "cost",
            "The cheapest proof's operations over those of enumeration",
            pick(network, "certificate_cost"),
        ),
    ]


def _sound(damaged: Result) -> list[Check]:
    room = measured(array_of(damaged, "room").min(), "exact")
    wrong = measured(np.sum(array_of(damaged, "accuracy") < 1), "exact")
    return [
        at_least("sound", "True less certified margin, at least", room, 0),
        at_least("tested", "Networks that get some pair wrong", wrong, 1),
    ]


def _cost(growing: Result) -> list[Check]:
    costs = array_of(growing, "cost")
    ratios = measured(costs[1:] / costs[:-1], "exact")
    return [
        at_least("proved", "Share of pairs proved right", pick(growing, "certified"), 1),
        at_most("cost", "Operations over those of enumeration", pick(growing, "cost"), 0.05),
        at_most("falls", "That share over the one at the modulus before", ratios, 1),
    ]


CLAIMS = (
    Claim(
        id="modadd-certificate",
        where="A certificate for the real weights",
        says="The key frequencies are enough to prove the real network right on every pair, "
        "without forming its logits.",
        test="The certificate, with each pair's certified margin beside that from enumeration.",
        ours=True,
        tolerance_source="ours after the result",
        rests_on_training=True,
        needs=[modadd_network],
        judge=_proved,
        drawings=[
            drawing(
                "Proof against cost",
                "A point at the top and far to the left is a short proof.",
                plots.plot_certificate,
                modadd_network,
            ),
            drawing(
                "Certified and true margins",
                "A pair is proved where its certified margin is above 0.",
                plots.plot_margins,
                modadd_network,
            ),
        ],
    ),
    Claim(
        id="modadd-certificate-sound",
        where="The certificate's soundness",
        says="No certified margin is above the true one, even in a network that makes mistakes.",
        test="Every pair against enumeration, with 13 sizes of noise on the trained output table.",
        ours=True,
        tolerance_source="ours before the result",
        rests_on_training=True,
        needs=[damaged_networks],
        judge=_sound,
        drawings=[
            drawing(
                "The proof under noise",
                "It may give out before the accuracy does, and never after.",
                plots.plot_curves,
                damaged_networks,
                x="noise",
                curves={"certified": "proved right", "accuracy": "right"},
                xlabel="noise ÷ the output table's standard deviation",
                ylabel="share of pairs",
                log="x",
            )
        ],
    ),
    Claim(
        id="modadd-certificate-cost",
        where="The certificate's cost",
        says="With four frequencies and 512 neurons, the proof takes under a twentieth of the "
        "operations of enumeration, and a smaller share as the modulus grows.",
        test="Hand-built networks at moduli from 59 to 1,009. Each proof counts its own "
        "operations, with those that prepare it.",
        remark="Timings depend on the machine, so they are left to the benchmarks.",
        ours=True,
        tolerance_source="ours after the result",
        needs=[growing_moduli],
        judge=_cost,
        drawings=[
            drawing(
                "Cost against the modulus",
                "The further below the line, the shorter the proof.",
                plots.plot_curves,
                growing_moduli,
                x="modulus",
                curves={"cost": "certificate"},
                levels={"enumeration": 1},
                ylabel="operations ÷ those of enumeration",
                log="xy",
            )
        ],
    ),
)
