"""The five rows of the poster's table of errors and bounds."""

from dataclasses import replace

import numpy as np

from glassgauge import Result, modadd, plots
from glassgauge.claims.checks import (
    Check,
    array_of,
    at_most,
    corrected,
    exact_lists,
    measured,
    noted,
    pick,
)
from glassgauge.claims.claim import Claim, Drawing, drawing
from glassgauge.claims.lab import Lab, experiment
from glassgauge.claims.modadd.common import PRINTED, largest_printed, modadd_network, of_integral

_NAIVE = 0.74
_OUR_DEFINITIONS = (
    "The table describes the authors' one network, which we lack. A miss shows that another "
    "network does worse, and not that the table is wrong. The poster does not define its measures, "
    "so the definition is ours, and we ask only that no value exceeds the largest that it prints."
)


@experiment
def error_table(lab: Lab) -> Result:
    network = lab.result(modadd_network)
    p, frequencies = network.value("modulus"), network.value("frequencies")
    # Answering 0 misses by the whole integral. With p prime, every frequency gives these values.
    misses = np.abs(np.cos(2 * np.pi * np.arange(p) / p))
    lists = {
        "frequency": measured([f"k = {k}" for k in frequencies], "exact"),
        "reading": measured(["largest", "root mean square", "mean"], "exact"),
        "naive": measured([misses.max(), np.sqrt(np.mean(misses**2)), misses.mean()], "exact"),
    }
    return Result("", lists | {row: of_integral(network, row) for row in PRINTED})


@experiment
def crowded_nodes(lab: Lab) -> Result:
    """Ideal neurons whose phases fill only a quarter of the circle."""
    counts = 2 ** np.arange(3, 12)
    phases = [(np.arange(count) + 0.5) / count * np.pi / 2 for count in counts]
    rules = [modadd.Quadrature(np.ones_like(phi), phi, 2 * phi) for phi in phases]
    lists = exact_lists(neurons=counts, error=[rule.abs_error(59, 12) for rule in rules])
    half = measured([rule.lipschitz_bound() for rule in rules], "bound")
    quarter = measured([rule.lipschitz_quarter() for rule in rules], "approximation")
    return Result("", lists | {"half": half, "quarter": quarter})


def _within_row(table: Result, row: str) -> Check:
    return at_most("size", "At each key frequency", pick(table, row), largest_printed(row))


def _is_above(name: str, where: str, run: Result, error: str, bound: str) -> Check:
    ratios = measured(array_of(run, error) / array_of(run, bound), "exact")
    return at_most(name, f"The true error over it, {where}", ratios, 1)


def _bound_row(table: Result, crowded: Result, row: str, on_crowded: str) -> list[Check]:
    return [
        _within_row(table, row),
        _is_above("trained", "on the trained neurons", table, "abs_error", row),
        _is_above("crowded", "on crowded phases", crowded, "error", on_crowded),
    ]


def _quarter(table: Result, crowded: Result) -> list[Check]:
    size, trained, anywhere = _bound_row(table, crowded, "lipschitz_quarter", "quarter")
    ratios = array_of(table, "lipschitz_quarter") / array_of(table, "lipschitz_bound")
    tighter = at_most("tighter", "It over the bound from [0, π]", measured(ratios, "exact"), 1)
    kept = (replace(check, name=f"{check.name}_kept") for check in (size, tighter, trained))
    return [size, tighter, trained, anywhere, *corrected(*kept)]


def _naive(table: Result) -> list[Check]:
    readings = array_of(table, "naive")
    nearest = measured(readings[np.abs(readings - _NAIVE).argmin()], "exact")
    bounds = measured(array_of(table, "lipschitz_bound") / readings.min(), "exact")
    return [
        noted("nearest", "The reading nearest to 0.74", nearest),
        noted("readings", "Largest, root mean square and mean error", pick(table, "naive")),
        noted("improves", "The numerical bound over the least of those", bounds),
    ]


def _beside_poster(title: str, row: str, **curves: str) -> Drawing:
    return drawing(
        title,
        "The bars are our network's. The lines span the poster's four values.",
        plots.plot_curves,
        error_table,
        x="frequency",
        curves=curves,
        levels={"poster's least": min(PRINTED[row]), "poster's largest": max(PRINTED[row])},
        ylabel="error ÷ (4/3)",
    )


CLAIMS = (
    Claim(
        id="modadd-table-abs-error",
        where="The table, row 1, on networks that we train",
        says="The neurons' normalised error on the |u| half of the ReLU is 0.04 at most.",
        test="The largest gap over all tokens between Σ w·|cos(s + φ)|·cos(t + ψ) and its "
        "integral, over 4/3, where s = k(x + y)/2, t = kz and the widths w sum to 2π.",
        remark=_OUR_DEFINITIONS,
        tolerance_source="ours after the result",
        rests_on_training=True,
        needs=[error_table],
        judge=lambda table: [_within_row(table, "abs_error")],
        drawings=[_beside_poster("The abs error", "abs_error", abs_error="ours")],
    ),
    Claim(
        id="modadd-table-id-error",
        where="The table, row 2, on networks that we train",
        says="Their normalised error on the linear half of the ReLU is 0.06 at most.",
        test="The largest size over all tokens of Σ w·cos(s + φ)·cos(t + ψ), whose integral is 0, "
        "over 4/3.",
        remark=_OUR_DEFINITIONS,
        tolerance_source="ours after the result",
        rests_on_training=True,
        needs=[error_table],
        judge=lambda table: [_within_row(table, "id_error")],
        drawings=[_beside_poster("The id error", "id_error", id_error="ours")],
    ),
    Claim(
        id="modadd-table-half-period",
        where="The table, row 3, on networks that we train",
        says="Boxes over [0, π] bound the abs error, by 0.60 at most.",
        test="The poster's bound with the phases folded mod π and the boxes at their best "
        "rotation: on the trained neurons, and on ideal ones crowded into [0, π/2].",
        remark=_OUR_DEFINITIONS,
        tolerance_source="ours after the result",
        rests_on_training=True,
        needs=[error_table, crowded_nodes],
        judge=lambda table, crowded: _bound_row(table, crowded, "lipschitz_bound", "half"),
        drawings=[
            _beside_poster(
                "The bound from a half period",
                "lipschitz_bound",
                lipschitz_bound="bound",
                abs_error="true error",
            )
        ],
    ),
    Claim(
        id="modadd-table-quarter-period",
        where="The table, row 4, on networks that we train",
        says="Boxes over [0, π/2] bound the abs error more tightly, by 0.45 at most.",
        test="The same with the phases folded mod π/2: on the trained neurons, and on 8 to 2,048 "
        "ideal ones crowded into [0, π/2]. A bound must cover both.",
        remark="The poster does not say how this row is made, and folding mod π/2 is our reading. "
        "That is not a period of the integrand. The crowded phases are far from the even spread "
        "that the poster observes, but a bound that assumed an even spread could not confirm one. "
        "The row above does not depend on this one.",
        tolerance_source="ours after the result",
        rests_on_training=True,
        needs=[error_table, crowded_nodes],
        correction="As we read it, it is an approximation that covers evenly spread phases, and "
        "not a proved bound.",
        judge=_quarter,
        drawings=[
            _beside_poster(
                "On the trained neurons",
                "lipschitz_quarter",
                lipschitz_quarter="from [0, π/2]",
                abs_error="true error",
            ),
            drawing(
                "On phases crowded into [0, π/2]",
                "A bound must stay above the true error.",
                plots.plot_curves,
                crowded_nodes,
                x="neurons",
                curves={"quarter": "from [0, π/2]", "error": "true error", "half": "from [0, π]"},
                ylabel="error ÷ (4/3)",
                log="xy",
            ),
        ],
    ),
    Claim(
        id="modadd-table-naive",
        where="The table, row 5",
        says="A naive bound on the abs error is 0.74 at every frequency.",
        test="The error of answering 0, over 4/3, read three ways: its largest value over the "
        "tokens, its root mean square and its mean.",
        untestable="It can't be tested, since the poster does not say what its naive bound is.",
        remark="The readings are our guesses. That none gives 0.74 is no evidence of a slip.",
        tolerance_source="the paper's words",
        needs=[error_table],
        judge=_naive,
        drawings=[
            drawing(
                "The error of answering 0",
                "Three readings of “naive”, beside the printed value.",
                plots.plot_curves,
                error_table,
                x="reading",
                curves={"naive": "answering 0"},
                levels={"the poster": _NAIVE},
                ylabel="error ÷ (4/3)",
            )
        ],
    ),
)
