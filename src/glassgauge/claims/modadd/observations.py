"""The poster's three observations about neurons."""

import numpy as np

from glassgauge import Result, plots
from glassgauge.claims.checks import Check, Floats, at_least, at_most, measured, noted, pick
from glassgauge.claims.claim import Claim, drawing
from glassgauge.claims.modadd.common import NEARLY, NEARLY_DEGREES, modadd_network, rules_of

#: Phases drawn from an even spread exceed this once in a hundred times.
KUIPER_LIMIT = 2.001


def kuiper_statistic(phases: Floats) -> float:
    """Kuiper's distance from an even spread, with Stephens's scaling for the number of phases."""
    n = len(phases)
    lead = np.arange(n) / n - np.sort(phases % (2 * np.pi)) / (2 * np.pi)
    return float((np.ptp(lead) + 1 / n) * (n**0.5 + 0.155 + 0.24 / n**0.5))


def _one_frequency(network: Result) -> list[Check]:
    shares = {
        "input_purity": "Share of a neuron's input at its frequency",
        "output_purity": "Share of its output at that frequency",
        "same_frequency_share": "Share of live neurons with the same frequency in and out",
    }
    return [
        *(at_least(name, what, pick(network, name), NEARLY) for name, what in shares.items()),
        noted("dead_neurons", "Dead neurons, left out", pick(network, "dead_neurons")),
    ]


def _doubled_phase(network: Result) -> list[Check]:
    miss = pick(network, "phase_error_degrees")
    return [at_most("miss", "Mean of |ψ − 2φ|, in degrees", miss, NEARLY_DEGREES)]


def _even_phases(network: Result) -> list[Check]:
    statistics = measured([kuiper_statistic(rule.phases) for rule in rules_of(network)], "exact")
    return [
        at_most("kuiper", "Kuiper's statistic at each frequency", statistics, KUIPER_LIMIT),
        noted(
            "unevenness",
            "The most by which an arc's share of the weight exceeds its share of the circle",
            pick(network, "phase_unevenness"),
        ),
    ]


CLAIMS = (
    Claim(
        id="modadd-one-frequency",
        where="The neurons' frequencies",
        says="Each neuron has a single frequency, the same in its input and its output.",
        test="A Fourier transform of each live neuron over the tokens, with means weighted by its "
        "strength. The poster gives no precision, so we ask for 90%.",
        tolerance_source="ours after the result",
        rests_on_training=True,
        needs=[modadd_network],
        judge=_one_frequency,
        drawings=[
            drawing(
                "Each neuron's input spectrum",
                "A row is a neuron. A single frequency leaves one dark cell in it.",
                plots.plot_neuron_spectrum,
                modadd_network,
            )
        ],
    ),
    Claim(
        id="modadd-doubled-phase",
        where="The neurons' output phases",
        says="A neuron's output phase ψ is twice its input phase φ.",
        test="The mean miss over live neurons, weighted by their strength. We allow 10°, where "
        "unrelated phases would miss by 90°.",
        tolerance_source="ours after the result",
        rests_on_training=True,
        needs=[modadd_network],
        judge=_doubled_phase,
        drawings=[
            drawing(
                "Output phase against input phase",
                "A dot is a neuron, and the lines are ψ = 2φ.",
                plots.plot_phases,
                modadd_network,
            )
        ],
    ),
    Claim(
        id="modadd-even-phases",
        where="The neurons' input phases",
        says="The neurons' phases are uniformly distributed.",
        test="Kuiper's test at the 1% level, on the input phases of each key frequency's neurons.",
        tolerance_source="ours after the result",
        rests_on_training=True,
        needs=[modadd_network],
        judge=_even_phases,
        drawings=[
            drawing(
                "How the phases spread",
                "Each neuron counts by its strength here. An even spread follows the diagonal.",
                plots.plot_phase_spread,
                modadd_network,
            )
        ],
    ),
)
