"""Bounds on the rectangles' error that allow for the real output phases."""

import numpy as np

from glassgauge import Result, modadd, plots
from glassgauge.claims.checks import (
    Check,
    array_of,
    at_least,
    at_most,
    between,
    exact_lists,
    measured,
    noted,
    pick,
)
from glassgauge.claims.claim import Claim, drawing
from glassgauge.claims.lab import Lab, experiment
from glassgauge.claims.modadd.common import FROM_REVIEWS, modadd_network, of_integral, rules_of

_GRID = 4_096


def searched_error(rule: modadd.Quadrature) -> float:
    """The largest abs error on a fine grid of s, each at its worst t, by direct summation."""
    s = np.arange(_GRID) * np.pi / _GRID
    heights = np.abs(np.cos(s[:, None] + rule.phases)) * rule.widths
    along = heights @ np.cos(rule.output_phases) - 4 / 3 * np.cos(2 * s)
    across = heights @ np.sin(rule.output_phases) + 4 / 3 * np.sin(2 * s)
    return float(np.hypot(along, across).max() * 3 / 4)


@experiment
def searched_errors(lab: Lab) -> Result:
    rng, drawn = np.random.default_rng(lab.seed), []
    for count in rng.integers(1, 200, size=40):
        phases = rng.uniform(-np.pi, np.pi, count)
        output_phases = rng.normal(2 * phases, rng.random())
        drawn.append(modadd.Quadrature(rng.exponential(size=count), phases, output_phases))
    groups = {"trained": rules_of(lab.result(modadd_network)), "random": drawn}
    excesses = {
        name: [rule.quadrature_bound() / searched_error(rule) - 1 for rule in rules]
        for name, rules in groups.items()
    }
    return Result("", exact_lists(**excesses))


@experiment
def turned_outputs(lab: Lab) -> Result:
    """Evenly spread neurons, whose output phases all miss 2φ by one angle."""
    phases, degrees = np.arange(512) * np.pi / 512, np.arange(0, 21, 2)
    rules = [modadd.Quadrature(np.ones(512), phases, 2 * phases + np.radians(d)) for d in degrees]
    boxes = np.array([rule.lipschitz_bound() for rule in rules])
    lists = exact_lists(degrees=degrees, error=[rule.abs_error(59, 12) for rule in rules])
    both = measured(boxes + [rule.angle_error() for rule in rules], "bound")
    return Result("", lists | {"boxes": measured(boxes, "approximation"), "both": both})


def _angle(turned: Result, network: Result) -> list[Check]:
    def worst(bound: str) -> float:
        return float(np.max(array_of(turned, "error") / array_of(turned, bound)))

    alone, both = measured(worst("boxes"), "exact"), measured(worst("both"), "exact")
    return [
        at_least("needed", "The error over the poster's bound, at worst", alone, 1),
        at_most("enough", "The error over the bound with the term, at worst", both, 1),
        noted("trained", "The term, on the trained neurons", of_integral(network, "angle_error")),
    ]


def _tight(searched: Result, network: Result) -> list[Check]:
    boxes, angle, ours = (
        of_integral(network, name)
        for name in ("lipschitz_bound", "angle_error", "quadrature_bound")
    )
    gain = measured((boxes.array + angle.array) / ours.array, "exact")
    what = "The bound's relative excess over the largest error found"
    return [
        between("trained", f"{what}, on the trained neurons", pick(searched, "trained"), 0, 0.01),
        between("random", f"{what}, on random neurons", pick(searched, "random"), 0, 0.01),
        at_least("gain", "The poster's bound with its angle term, over ours", gain, 5),
        noted("bound", "Our bound at each key frequency", ours),
    ]


CLAIMS = (
    Claim(
        id="modadd-angle-error",
        where="The full paper, on the bound for real output phases",
        says="Where ψ is not exactly 2φ, the poster's bound needs a further term, Σ w·|ψ − 2φ|.",
        test="512 evenly spread neurons, whose output phases are all turned by 0° to 20°.",
        remark="The poster has no such term. Its full paper appears to, since a reviewer asks "
        f"about an error term in its Table 1 that grows with ψ − 2φ. {FROM_REVIEWS}",
        tolerance_source="ours before the result",
        needs=[turned_outputs, modadd_network],
        judge=_angle,
        drawings=[
            drawing(
                "Turning the output phases",
                "A bound must stay above the true error.",
                plots.plot_curves,
                turned_outputs,
                x="degrees",
                curves={"both": "with the term", "boxes": "without it", "error": "true error"},
                xlabel="ψ − 2φ, in degrees",
                ylabel="error ÷ (4/3)",
            )
        ],
    ),
    Claim(
        id="modadd-tight-bound",
        where="A tight bound",
        says="Sorting the neurons gives a bound for all real inputs that is within 1% of the true "
        "abs error, and at least 5 times below the poster's.",
        test="The bound against a search over 4,096 inputs, on the trained neurons and on 40 sets "
        "of random ones.",
        ours=True,
        tolerance_source="ours after the result",
        rests_on_training=True,
        needs=[searched_errors, modadd_network],
        judge=_tight,
        drawings=[
            drawing(
                "Two bounds beside the true error",
                "The scale is logarithmic. A bound above the dashed line says nothing.",
                plots.plot_error_bounds,
                modadd_network,
            )
        ],
    ),
)
