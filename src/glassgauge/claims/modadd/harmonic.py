"""Ours: the form that the real logits take, and the parts of a neuron that give it."""

import numpy as np

from glassgauge import Result, modadd, plots
from glassgauge.claims.checks import (
    Check,
    array_of,
    at_least,
    at_most,
    exact_lists,
    measured,
    near,
    noted,
    pick,
)
from glassgauge.claims.claim import Claim, drawing
from glassgauge.claims.lab import Lab, experiment
from glassgauge.claims.modadd.common import (
    NEARLY,
    NEARLY_DEGREES,
    centred,
    modadd_network,
    share_explained,
    shipped_model,
)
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
    tables, network = shipped_model(lab).tables(), lab.result(modadd_network)
    x, y = np.indices((tables.modulus,) * 2)
    real = centred(tables.logits(x, y))
    rebuilt = [cut_down(tables, network, multiples) for multiples in _KEPT.values()]
    found = [
        modadd.analyse(each, operation="add", seed=lab.seed, threads=lab.threads)
        for each in rebuilt
    ]
    lists = exact_lists(
        kept=[*_KEPT],
        real_r2=[share_explained(real, centred(each.logits(x, y))) for each in rebuilt],
        pizza_r2=[each.value("pizza_r2") for each in found],
        clock_r2=[each.value("clock_r2") for each in found],
    )
    return Result("", lists)


def _clock(network: Result) -> list[Check]:
    return [
        at_least("clock", "R² of the clock form", pick(network, "clock_r2"), NEARLY),
        at_most("pizza", "R² of the pizza form", pick(network, "pizza_r2"), NEARLY),
    ]


def _harmonic(rebuilt: Result, network: Result) -> list[Check]:
    lead = array_of(rebuilt, "clock_r2") - array_of(rebuilt, "pizza_r2")
    phase, what = pick(network, "second_harmonic_phase_degrees"), "The clock's R² less the pizza's"
    return [
        near("phase", "The harmonic's phase less 2φ, in degrees", phase, 180, NEARLY_DEGREES),
        at_most("one_wave", f"{what}, with one wave", measured(lead[0], "exact"), 0),
        at_least("both", f"{what}, with both added", measured(lead[-1], "exact"), 0),
        at_least("real", "R² for the real logits, with both", pick(rebuilt, "real_r2", -1), NEARLY),
        noted("bias", "The bias over the amplitude", pick(network, "bias_ratio")),
        noted("size", "The harmonic over the amplitude", pick(network, "second_harmonic_ratio")),
    ]


CLAIMS = (
    Claim(
        id="modadd-clock-logits",
        where="The form of the logits",
        says="The real logits take the clock form, Σ c·cos(k(x + y − z)). They lack the factor "
        "|cos(k(x − y)/2)| of the pizza form, which the poster's formulas lead to.",
        test="Both forms fitted to all the logits, with one free number for each key frequency. A "
        "form fits where its R² is 0.9 or more.",
        remark="Distance irrelevance asks how the right logit varies, however little. So a network "
        "can be a pizza by that test and still have such logits.",
        ours=True,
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
        where="The second harmonic",
        says="A neuron also has a bias, and a wave at twice its frequency with phase 2φ + π. These "
        "turn pizza logits into clock logits.",
        test="Each neuron's input is cut down to its one wave, and then given back its bias, its "
        "second harmonic or both. The output weights stay as they are.",
        remark="The authors' later paper, Modular addition without black-boxes, also takes up "
        "these secondary frequencies.",
        ours=True,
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
