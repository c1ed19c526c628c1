"""The report of `factors`."""

from collections import Counter
from functools import partial

from glassgauge.core import Result
from glassgauge.report.figures import plots
from glassgauge.report.page import Page, Panel, Section, picked, rows
from glassgauge.report.pages import factors_text as text
from glassgauge.report.pages import influence
from glassgauge.report.pages.unit_text import text_widget
from glassgauge.report.text import count
from glassgauge.words.drawn import shown_offsets
from glassgauge.words.factors import CONTROLS, LADDER, TANH
from glassgauge.words.influence import CAUSAL

_HEADLINE = (
    "mean_r2",
    "mean_r2_future",
    "mean_r2_untrained",
    "mean_r2_additive",
    "causal_conjunction_units",
    "dead_units",
)


def page(result: Result) -> Page:
    sections = [_controls(result), _map(result), _ladder(result), _units(result), _theory(result)]
    if influence.is_told_by("factors", result):
        sections.insert(0, influence.section(result))
    if result.value("mean_r2") is None:
        sections = [Section("No live units", rows=rows(result, CONTROLS))]
    headline = picked(result, *_HEADLINE)
    return Page(
        title=f"The factor map of {result.inputs.get('model') or result.inputs['activations']}"
        + f" at {result.inputs.get('site')}" * ({"model", "site"} <= result.inputs.keys()),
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
        panels.append(
            Panel(
                "From one token to several (estimate)", reading, partial(plots.plot_ladder, result)
            )
        )
    return Section("How much the past explains", panels=panels, rows=rows(result, CONTROLS))


def map_panels(result: Result) -> list[Panel]:
    reading = "A row for each live unit. Dots mark the offsets that it depends on."
    panels = [Panel("Single offsets (estimate)", reading, partial(plots.plot_factor_map, result))]
    if result.inputs["order"] > 1:
        reading = "The same rows. An offset that matters only beside another shows up here."
        draw = partial(plots.plot_pair_gain_map, result)
        panels.append(Panel("What a second offset adds (estimate)", reading, draw))
    return panels


def _map(result: Result) -> Section:
    chosen = Counter(tuple(offsets) for offsets in shown_offsets(result) if offsets)
    common = "; ".join(
        f"{' & '.join(map(str, offsets))} ({count(units, 'unit')})"
        for offsets, units in chosen.most_common(5)
    )
    lead = f"The commonest choices: {common}." if chosen else "No offset clearly explains any unit."
    lead = f"A token's offset is how far back it lies, and 0 is the one just read. {lead}"
    return Section("Which offsets", lead, map_panels(result))


def _ladder(result: Result) -> Section:
    if result.inputs["order"] == 1:
        return Section("Conjunctions", rows=rows(result, CAUSAL))
    panel = Panel(
        "Joint against added effects (estimate)",
        "A dot for each unit. Held out, a unit looks like a conjunction if it is clearly above the "
        "line, and stays there once the added effects of other offsets are removed. That is a "
        "correlation: only replacing its tokens shows whether they interact.",
        partial(plots.plot_conjunctions, result),
    )
    lead = "A conjunction responds to a combination of tokens, and not just to each on its own."
    return Section("Conjunctions", lead, [panel], rows(result, CAUSAL | LADDER))


def _units(result: Result) -> Section:
    return Section("One unit at a time", widgets=[text_widget(result)])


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
        rows(result, TANH) if "saturated_share" in result.measures else [],
    )
