"""The poster's headline: the network, its rectangles, and the integral that they tend to."""

import numpy as np
from scipy.integrate import quad

from glassgauge import Result, modadd, plots
from glassgauge.claims.checks import (
    Check,
    array_of,
    at_least,
    at_most,
    equal,
    exact_lists,
    measured,
    near,
    noted,
    pick,
)
from glassgauge.claims.claim import Claim, drawing
from glassgauge.claims.lab import Lab, experiment
from glassgauge.claims.modadd.common import (
    LEAST_ACCURACY,
    NEARLY,
    PRINTED,
    integrand,
    modadd_network,
    of_integral,
    rules_of,
)
from glassgauge.claims.modadd.formulas import ON_WAVES, rewritten_network

_MODULUS, _FREQUENCY = 59, 12
# ReLU(u) = (|u| + u)/2, so the table's two errors add.
_TABLE_ERROR = max(PRINTED["abs_error"]) + max(PRINTED["id_error"])


@experiment
def integral_identity(lab: Lab) -> Result:
    """Both sides at every x + y, each with the logit of another z."""
    k, totals = 2 * np.pi * _FREQUENCY / _MODULUS, np.arange(2 * _MODULUS - 1)
    z = np.random.default_rng(lab.seed).integers(_MODULUS, size=len(totals))
    areas = []
    for s, t in zip(k * totals / 2, k * z, strict=True):
        kinks = (np.array([-np.pi, np.pi]) / 2 - s + np.pi) % (2 * np.pi) - np.pi
        areas.append(quad(integrand, -np.pi, np.pi, args=(s, t), points=kinks)[0])
    angles = k * (totals - z) % (2 * np.pi)
    order = np.argsort(angles)
    lists = exact_lists(
        angle=angles[order],
        integral=np.array(areas)[order],
        formula=2 / 3 * np.cos(k * (totals - z))[order],
    )
    return Result("", lists)


@experiment
def widening_integrators(lab: Lab) -> Result:
    widths, (x, y, z) = [2**power for power in range(2, 10)], np.indices((_MODULUS,) * 3)
    k = 2 * np.pi * _FREQUENCY / _MODULUS
    limit = np.abs(np.cos(k * (x - y) / 2)) * np.cos(k * (x + y - z))
    networks = (modadd.integrator(_MODULUS, [_FREQUENCY], width) for width in widths)
    gaps = [np.abs(network.logits(x[..., 0], y[..., 0]) - limit).max() for network in networks]
    return Result("", exact_lists(neurons=widths, gap=gaps))


def _pizza(network: Result) -> list[Check]:
    return [
        at_least("accuracy", "Accuracy", pick(network, "accuracy"), LEAST_ACCURACY),
        at_most("irrelevance", "Distance irrelevance", pick(network, "distance_irrelevance"), 0.6),
        noted("symmetricity", "Gradient symmetricity", pick(network, "gradient_symmetricity")),
        noted("frequencies", "Key frequencies", pick(network, "frequencies")),
        noted("neurons", "Live neurons at each", pick(network, "neurons")),
    ]


def _rectangles(network: Result) -> list[Check]:
    areas = [
        rule.widths @ (np.maximum(np.cos(rule.phases), 0) * np.cos(rule.output_phases))
        for rule in rules_of(network)
    ]
    what = "The rectangles' area over 2/3, at each frequency"
    return [near("area", what, measured(np.array(areas) * 3 / 2, "exact"), 1, _TABLE_ERROR)]


def _infinite_width(integrators: Result, network: Result, rewritten: Result) -> list[Check]:
    gaps, replaced = array_of(integrators, "gap"), of_integral(network, "accuracy_all_integrals")
    ratios, ideal = measured(gaps[1:] / gaps[:-1], "exact"), pick(rewritten, "limit_r2_on_waves")
    return [
        at_most("shrinks", "Hand-built: the gap over that at half the width", ratios, 1),
        at_most("widest", "Hand-built: the gap at 512 neurons", pick(integrators, "gap", -1), 0.01),
        at_least("ideal_logits", f"Trained: the limit's {ON_WAVES}", ideal, NEARLY),
        noted("logits", "Trained: its R² for the real logits", pick(rewritten, "limit_r2")),
        noted("replaced", "Trained: accuracy with integrals alone", replaced),
        noted("margin", "Trained: least margin as it is", pick(network, "min_margin")),
        noted(
            "margin_replaced",
            "Trained: least margin with each frequency replaced in turn",
            of_integral(network, "min_margin_integral"),
        ),
    ]


CLAIMS = (
    Claim(
        id="modadd-pizza",
        where="The opening panel",
        says="A one-layer transformer with constant attention adds modulo p by the “pizza” "
        "algorithm of Zhong et al.",
        test="The network's accuracy on all pairs mod 59, and its distance irrelevance against the "
        "limit of Zhong et al.",
        remark="Their other test, gradient symmetricity, is 1 for any weights where uniform "
        "attention is read at “=”. So it is null and has no say here.",
        tolerance_source="ours before the result",
        rests_on_training=True,
        needs=[modadd_network],
        judge=_pizza,
        drawings=[
            drawing(
                "The network's frequencies",
                "Each tall bar has its own group of neurons, and its own integral.",
                plots.plot_fourier_spectrum,
                modadd_network,
            )
        ],
    ),
    Claim(
        id="modadd-rectangles",
        where="The figure of rectangles",
        says="Sorted by phase and drawn as a rectangle each, the neurons' contributions to the "
        "right logit look like a numerical integration.",
        test="The rectangles' area at x + y = z = 0, with each neuron taken as one wave and the "
        "widths scaled to sum to 2π. We allow the sum of the table's largest abs and id errors.",
        tolerance_source="ours after the result",
        rests_on_training=True,
        needs=[modadd_network],
        judge=_rectangles,
        drawings=[
            drawing(
                "One rectangle a neuron",
                "The poster's case, at the lowest key frequency. The line is the integrand.",
                plots.plot_integral,
                modadd_network,
            ),
            drawing(
                "The same neurons on another input",
                "The widths stay as they were, and the heights should follow the new integrand.",
                plots.plot_integral,
                modadd_network,
                total=3,
                z=3,
            ),
        ],
    ),
    Claim(
        id="modadd-eq-integral",
        where="The integral",
        says="Over a full turn of φ, ReLU(cos(k(x + y)/2 + φ))·cos(kz + 2φ) integrates to "
        "(2/3)·cos(k(x + y − z)).",
        test="Adaptive quadrature at k = 2π·12/59, for every x + y, each with a random z.",
        tolerance_source="ours before the result",
        needs=[integral_identity],
        judge=lambda run: [
            equal("gap", "The two sides", array_of(run, "integral"), array_of(run, "formula"), 1e-9)
        ],
        drawings=[
            drawing(
                "The two sides",
                "The dots are integrated numerically. A right formula passes through them.",
                plots.plot_curves,
                integral_identity,
                x="angle",
                curves={"formula": "(2/3)·cos", "integral": "integral"},
                dots=["integral"],
                xlabel="k(x + y − z), mod 2π",
                ylabel="value",
            )
        ],
    ),
    Claim(
        id="modadd-infinite-width",
        where="The headline, and the panel on infinite width",
        says="A finite MLP can be treated as an approximation of an infinitely wide one, whose "
        "neurons together compute a continuous function.",
        test="Hand-built layers of 4 to 512 evenly spread neurons against their limit, and the "
        "trained neurons, as one wave each, against theirs. We ask for an R² of 0.9.",
        remark="The poster speaks of 128 neurons. The authors' settings have 512, which is 128 for "
        "each of their four frequencies. Integrals alone give the right answers whatever neurons "
        "they replace, so that accuracy has no say.",
        tolerance_source="ours after the result",
        rests_on_training=True,
        needs=[widening_integrators, modadd_network, rewritten_network],
        judge=_infinite_width,
        drawings=[
            drawing(
                "Towards infinite width",
                "The largest gap of any logit from the limit, whose own largest logit is 1.",
                plots.plot_curves,
                widening_integrators,
                x="neurons",
                curves={"gap": "gap"},
                ylabel="largest gap from the limit",
                log="xy",
            ),
            drawing(
                "Integrals in place of trained neurons",
                "A bar above 0 means that every pair is still right after that edit.",
                plots.plot_intervention_margins,
                modadd_network,
            ),
        ],
    ),
)
