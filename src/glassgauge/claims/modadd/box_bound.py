"""The poster's chain of inequalities, exactly as printed."""

import numpy as np

from glassgauge import Result, plots
from glassgauge.claims.checks import Check, Floats, array_of, at_most, exact_lists, measured, pick
from glassgauge.claims.claim import Claim, drawing
from glassgauge.claims.lab import Lab, experiment
from glassgauge.claims.modadd.common import integrand

_POINTS_IN_A_BOX = 64
_INPUTS = 64


def three_sides(edges: Floats, nodes: Floats, s: Floats, t: Floats) -> tuple[Floats, Floats, float]:
    """The sum's error and ∫|f − f(φ_i)| for each s and t, and the bound, which needs neither."""
    widths, s, t = np.diff(edges), s[:, None], t[:, None]
    heights = integrand(nodes, s, t)
    error = np.abs(heights @ widths - 2 / 3 * np.cos(2 * s - t)[:, 0])
    places = (np.arange(_POINTS_IN_A_BOX) + 0.5) / _POINTS_IN_A_BOX
    gaps = [np.abs(integrand(edges[:-1] + at * widths, s, t) - heights) @ widths for at in places]
    left, right = edges[:-1] - nodes, edges[1:] - nodes
    return error, np.mean(gaps, axis=0), float(np.sum(right * np.abs(right) - left * np.abs(left)))


@experiment
def random_boxes(lab: Lab) -> Result:
    rng, counts, rows = np.random.default_rng(lab.seed), 2 ** np.arange(3, 10), []
    s, t = rng.uniform(0, 2 * np.pi, (2, _INPUTS))
    for count in counts:
        edges = np.r_[-np.pi, np.sort(rng.uniform(-np.pi, np.pi, count - 1)), np.pi]
        error, gap, bound = three_sides(edges, rng.uniform(edges[:-1], edges[1:]), s, t)
        rows.append((error.max(), gap.max(), bound, (error / gap).max()))
    errors, gaps, bounds, first_steps = np.transpose(rows)
    phases, step = np.linspace(-np.pi, np.pi, 4_097, retstep=True)
    lists = exact_lists(
        boxes=counts,
        error=errors,
        gap=gaps,
        bound=bounds,
        first_step=first_steps,
        slope=np.abs(np.diff(integrand(phases, s[:, None], t[:, None]))).max() / step,
    )
    return Result("", lists)


def _chain(boxes: Result) -> list[Check]:
    second = measured(array_of(boxes, "gap") / array_of(boxes, "bound"), "exact")
    return [
        at_most("first_step", "The error over ∫|f − f(φ_i)|", pick(boxes, "first_step"), 1),
        at_most("slope", "The steepest slope of f", pick(boxes, "slope"), 2),
        at_most("second_step", "∫|f − f(φ_i)| over the bound", second, 1),
    ]


CLAIMS = (
    Claim(
        id="modadd-eq-bound",
        where="The error bound",
        says="The rectangles miss the integral by at most ∫|f(x) − f(φ_i)|. As f has slope at most "
        "2, that is at most twice the integral of each box's distance from its phase.",
        test="Each step on 64 random inputs, for 8 to 512 random boxes and phases in them.",
        remark="This covers ideal neurons, whose output phase is exactly 2φ. "
        "See modadd-angle-error for others, and modadd-certificate for the real weights.",
        tolerance_source="the paper's words",
        needs=[random_boxes],
        judge=_chain,
        drawings=[
            drawing(
                "The three sides",
                "Each at its worst input. The inequalities hold where the lines keep their order.",
                plots.plot_curves,
                random_boxes,
                x="boxes",
                curves={"bound": "the bound", "gap": "∫|f − f(φ_i)|", "error": "the error"},
                ylabel="size",
                log="xy",
            )
        ],
    ),
)
