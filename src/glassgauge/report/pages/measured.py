"""The parts of the report of `memory` that only a measured network has."""

from functools import partial

from glassgauge.core import Result
from glassgauge.report.figures import plots
from glassgauge.report.page import Panel, Section, rows
from glassgauge.words.memory import DYNAMICS


def overlap_panels(result: Result) -> list[Panel]:
    if "lag_overlaps" not in result.arrays:
        return []
    reading = (
        "Dark off the diagonal, two lags use the same directions, and a read-out of one picks up "
        "the other. Where a feature has faded, its direction is mostly noise."
    )
    draw = partial(plots.plot_lag_overlaps, result)
    return [Panel("Interference between lags (estimate)", reading, draw)]


def degree_panels(result: Result) -> list[Panel]:
    if "capacity_per_degree" not in result.measures:
        return []
    _, pairs, triples = result.inputs["degree_lags"]
    reading = (
        "Degree 1 is the memory curve's area, and the others are for products of inputs, within "
        f"{pairs} and {triples} lags. The gap to the line is higher degrees, older inputs, and "
        "capacity too faint to tell from chance."
    )
    draw = partial(plots.plot_capacity_by_degree, result)
    return [Panel("Capacity by degree (estimate)", reading, draw)]


def spectra_panels(result: Result) -> list[Panel]:
    if "fixed_points" not in result.arrays:
        return []
    reading = (
        "Each mark is a mode of the network near a fixed point. Close to the circle it fades "
        "slowly, and outside it grows. Inputs may keep the state far from these points."
    )
    kind, draw = result.arrays["fixed_points"].kind, partial(plots.plot_fixed_points, result)
    return [Panel(f"Spectra at the fixed points ({kind})", reading, draw)]


def dynamics_section(result: Result) -> Section:
    held = result.value("held_input")
    text = f"Fixed points were sought with the input held at {held[0]}." if held else ""
    return Section("How its state moves", text, spectra_panels(result), rows(result, DYNAMICS))
