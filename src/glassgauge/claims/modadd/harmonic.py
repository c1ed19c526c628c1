"""From the full paper: the form of the real logits, and the parts of a neuron that give it."""

import numpy as np

from glassgauge import Result, plots
from glassgauge.claims.checks import (
    Check,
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
from glassgauge.claims.modadd.common import (
    FROM_REVIEWS,
    NEARLY,
    analysed,
    centred,
    modadd_network,
    share_explained,
)
from glassgauge.claims.modadd.networks import poster_network
from glassgauge.models import ModaddTables

#: The multiples of its own frequency that each neuron keeps. The bias is multiple 0.
_KEPT = {"one wave": [1], "+ bias": [0, 1], "+ harmonic": [1, 2], "+ both": [0, 1, 2]}


def cut_down(tables: ModaddTables, network: Result, multiples: list[int]) -> ModaddTables:
    """The network with only these multiples of each neuron's frequency in its input."""
    p, own = tables.modulus, array_of(network, "neuron_frequency").astype(int)
    kept = np.zeros(tables.A.shape, dtype=bool)
    for multiple in multiples:
        kept[np.outer([multiple, -multiple], own) % p, np.arange(len(own))] = True
    A, B = (np.fft.ifft(np.fft.fft(t, axis=0) * kept, axis=0).real for t in (tables.A, tables.B))
    return ModaddTables(A, B, tables.O, tables.skip_x, tables.skip_y)


@experiment
def rebuilt_neurons(lab: Lab) -> Result:
    tables, network = poster_network(lab).tables(), lab.result(modadd_network)
    x, y = np.indices((tables.modulus,) * 2)
    real = centred(tables.logits(x, y))
    rebuilt = [cut_down(tables, network, multiples) for multiples in _KEPT.values()]
    found = [analysed(each, lab) for each in rebuilt]
    lists = exact_lists(
        kept=[*_KEPT],
        real_r2=[share_explained(real, centred(each.logits(x, y))) for each in rebuilt],
        pizza_r2=[each.value("pizza_r2") for each in found],
        clock_r2=[each.value("clock_r2") for each in found],
    )
    return Result("", lists)


def _clock(network: Result) -> list[Check]:
    lead = measured(array_of(network, "clock_r2") - array_of(network, "pizza_r2"), "exact")
    return [
        at_least("clock", "R² of the clock form", pick(network, "clock_r2"), NEARLY),
        noted("pizza", "R² of the pizza form", pick(network, "pizza_r2")),
        at_least("lead", "The clock's R² less the pizza's", lead, 0),
    ]


def _harmonic(rebuilt: Result, network: Result) -> list[Check]:
    lead = array_of(rebuilt, "clock_r2") - array_of(rebuilt, "pizza_r2")
    phase, what = pick(network, "second_harmonic_phase_degrees"), "The clock's R² less the pizza's"
    return [
        noted("phase", "The harmonic's phase less 2φ, in degrees", phase),
        at_most("one_wave", f"{what}, with one wave", measured(lead[0], "exact"), 0),
        at_least("both", f"{what}, with both added", measured(lead[-1], "exact"), 0),
        at_least("real", "R² for the real logits, with both", pick(rebuilt, "real_r2", -1), NEARLY),
        noted("bias", "The bias over the amplitude", pick(network, "bias_ratio")),
        noted("size", "The harmonic over the amplitude", pick(network, "second_harmonic_ratio")),
    ]


CLAIMS = (
    Claim(
        id="modadd-clock-logits",
        where="The full paper, on the form of the logits",
        says="The real logits take the clock form, Σ c·cos(k(x + y − z)). It fits them better than "
        "the pizza form, which has a further factor |cos(k(x − y)/2)|.",
        test="Both forms fitted to all the logits, with one free number for each key frequency. We "
        "ask the clock form for an R² of 0.9, and for more than the pizza form has.",
        remark="The poster does not say this, but two reviewers of its full paper report it. "
        f"{FROM_REVIEWS} Distance irrelevance asks how the right logit varies, however little. So "
        "a network can be a pizza by that test and still have such logits.",
        tolerance_source="ours after the result",
        rests_on_training=True,
        needs=[modadd_network],
        judge=_clock,
        drawings=[
            drawing(
                "The logits against the two forms",
                "A form that fits puts its dots on the diagonal.",
                plots.plot_logit_forms,
                modadd_network,
            ),
            drawing(
                "Each frequency's amplitude against x − y",
                "A pizza's falls to 0 in the middle, and a clock's stays level.",
                plots.plot_distance_dependence,
                modadd_network,
            ),
        ],
    ),
    Claim(
        id="modadd-second-harmonic",
        where="The full paper, on secondary frequencies",
        says="The neurons' secondary frequencies explain why the logits are a clock's, where one "
        "wave each would give a pizza's.",
        test="Each neuron's input is cut down to its one wave, and then given back its bias, its "
        "second harmonic or both. The output weights stay as they are.",
        remark="The poster does not say this, but a reviewer of its full paper reports that "
        "section 5 explains the clock-like logits by secondary frequencies. "
        f"{FROM_REVIEWS} We count the bias as one of them, at frequency 0.",
        tolerance_source="ours after the result",
        rests_on_training=True,
        needs=[rebuilt_neurons, modadd_network],
        judge=_harmonic,
        drawings=[
            drawing(
                "Putting the neurons back together",
                "How well each form fits the logits of each rebuilt network.",
                plots.plot_curves,
                rebuilt_neurons,
                x="kept",
                curves={"clock_r2": "clock form", "pizza_r2": "pizza form"},
                xlabel="what each neuron's input keeps",
                ylabel="R²",
            )
        ],
    ),
)
