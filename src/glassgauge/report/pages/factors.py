"""The report of `factors`."""

import base64
from collections import Counter
from functools import partial
from typing import Any

import numpy as np

from glassgauge import plots
from glassgauge.core import Result
from glassgauge.report.page import Page, Panel, Section, Widget, rows
from glassgauge.report.pages import factors_text as text
from glassgauge.report.text import count

_HEADLINE = ("mean_r2", "mean_r2_future", "mean_r2_untrained", "mean_r2_additive", "dead_units")


def page(result: Result) -> Page:
    sections = [_controls(result), _map(result), _ladder(result), _units(result), _theory(result)]
    if result.value("mean_r2") is None:
        sections = [Section("No live units", rows=rows(result, text.CONTROLS))]
    headline = rows(result, text.MEANINGS, *_HEADLINE)
    return Page(
        title=f"The factor map of {result.inputs.get('model') or result.inputs['activations']}",
        finding=text.finding(result),
        headline=[row for row in headline if row.measure.value is not None],
        sections=[
            section for section in sections if section.rows or section.widgets or section.panels
        ],
        warnings=result.warnings,
        settings=result.inputs,
    )


def controls_panel(result: Result) -> Panel:
    return Panel(
        "The result beside its controls (estimate)",
        "Bars are means and dots are units. Future tokens show what the text's own regularity "
        "gives, and the twin what the architecture gives. A control turns red from 80% of the "
        "result.",
        partial(plots.plot_controls, result),
    )


def _controls(result: Result) -> Section:
    panels = [controls_panel(result)]
    if result.inputs["order"] > 1:
        reading = "A conjunction must beat addition, so only the last step can be interaction."
        if result.inputs["protocol"] == "original":
            reading = "In sample, a table always beats a sum, because it has more cells to fit."
        panels.append(Panel("The ladder (estimate)", reading, partial(plots.plot_ladder, result)))
    return Section("How much the past explains", panels=panels, rows=rows(result, text.CONTROLS))


def map_panels(result: Result) -> list[Panel]:
    reading = "A row for each live unit. Dots mark the offsets that it depends on."
    panels = [Panel("Single offsets (estimate)", reading, partial(plots.plot_factor_map, result))]
    if result.inputs["order"] > 1:
        reading = "The same rows. An offset that matters only beside another shows up here."
        draw = partial(plots.plot_pair_gain_map, result)
        panels.append(Panel("What a second offset adds (estimate)", reading, draw))
    return panels


def _map(result: Result) -> Section:
    chosen = Counter(tuple(offsets) for offsets in result.value("offsets") if offsets)
    common = "; ".join(
        f"{' & '.join(map(str, offsets))} ({count(units, 'unit')})"
        for offsets, units in chosen.most_common(5)
    )
    lead = f"The commonest choices: {common}." if chosen else "No offset clearly explains any unit."
    return Section("Which offsets", lead, map_panels(result))


def _ladder(result: Result) -> Section:
    if result.inputs["order"] == 1:
        return Section("")
    panel = Panel(
        "Joint against added effects (estimate)",
        "A dot for each unit. Held out, a unit is called a conjunction if it is clearly above the "
        "line, and stays there once the added effects of other offsets are removed.",
        partial(plots.plot_conjunctions, result),
    )
    return Section("Conjunctions", panels=[panel], rows=rows(result, text.LADDER))


def text_widget(result: Result) -> Widget:
    listed = result.value("top_combinations") or []
    shows_start = any("∅" in labels for unit in listed for labels in unit or [])
    return Widget(
        "The text, coloured by a unit (exact), and what drives that unit (estimate)",
        "Each token is coloured by the unit's value just after reading it: orange above its mean "
        "here and blue below. Point at a token to outline those that its offsets reach."
        + (" ∅ stands for a place before the start of a sequence." if shows_start else ""),
        "unit_text",
        partial(_widget_data, result),
    )


def _units(result: Result) -> Section:
    return Section("One unit at a time", widgets=[text_widget(result)])


def _widget_data(result: Result) -> dict[str, Any]:
    arrays, errors = result.arrays, result.measures["r2"].error
    values = np.nan_to_num(arrays["excerpt_values"].values.astype(np.float64), posinf=0, neginf=0)
    dependence, combinations, units = (
        result.value("dependence"),
        result.value("top_combinations"),
        [],
    )
    for unit, r2 in enumerate(result.value("r2")):
        if r2 is None:
            continue
        mean = values[:, unit].mean()
        reach = np.abs(values[:, unit] - mean).max() or 1.0
        levels = np.rint(127 * (values[:, unit] - mean) / reach).astype(np.int8)
        drivers = (arrays[f"combination_{n}"].values[unit] for n in ("mean", "count", "share"))
        units.append(
            {
                "unit": unit,
                "r2": r2,
                "error": errors[unit] if errors else None,
                "offsets": result.value("offsets")[unit],
                "dependence": dependence[unit] if dependence else None,
                "mean": mean,
                "reach": reach,
                "levels": base64.b64encode(levels.tobytes()).decode(),
                "drivers": list(
                    zip(combinations[unit] if combinations else [], *drivers, strict=False)
                ),
            }
        )
    return {
        "labels": arrays["excerpt_labels"].values,
        "starts": np.flatnonzero(arrays["excerpt_starts"].values),
        "units": sorted(units, key=lambda entry: -entry["r2"]),
    }


def _theory(result: Result) -> Section:
    panels = []
    if result.value("mean_snr") is not None:
        reading = (
            "If the theory described this network, the measured dots would lie on the model's. "
            "The model conditions on two hidden units, and the measurement on tokens."
        )
        draw = partial(plots.plot_gaussian_prediction, result)
        panels.append(Panel("The Gaussian model (approximation)", reading, draw))
    return Section(
        "Saturation and the “fixed point”",
        "These are the quantities of the note “The Conjunction Invariant”, by Claude and MJC.",
        panels,
        rows(result, text.TANH) if "saturated_share" in result.measures else [],
    )
