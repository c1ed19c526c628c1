"""The report of `memory`, `factors` or `explain` on several sites."""

from functools import partial

import numpy as np

from glassgauge.core import Measure, Result
from glassgauge.io.results import part_folders
from glassgauge.report.figures import plots
from glassgauge.report.page import (
    Cell,
    Page,
    Panel,
    Row,
    Section,
    Table,
    item_of,
    labelled,
    picked,
    rows,
)
from glassgauge.report.pages import influence, memory_variables, page_as
from glassgauge.report.text import measure_text
from glassgauge.words.gathered import SITES

_MAPS = {
    "site_capacity": (
        "What each site holds",
        "How well a linear read-out recovers the input so many steps back.",
    ),
    "site_r2": (
        "What one token explains",
        "What the token at one offset explains of the average unit.",
    ),
    "site_influence": (
        "What moves each site",
        "How far replacing the input at one lag moves the average unit.",
    ),
}
_COLUMNS = (
    "capacity_total",
    "capacity_beyond_baseline",
    "mean_r2",
    "mean_r2_future",
    "mean_r2_untrained",
    "causal_conjunction_units",
)
_TOTALS = {"capacity_per_site": "Capacity", "mean_r2_per_site": "The mean R²"}


def page(result: Result) -> Page:
    parts: dict[str, Result] = getattr(result, "parts", {})
    maps = [
        Panel(
            f"{title} ({result.arrays[name].kind})",
            f"{reading} The colours are logarithmic, and grey was not measured.",
            partial(plots.plot_site_map, result, of=name),
        )
        for name, (title, reading) in _MAPS.items()
        if name in result.arrays
    ]
    maps += influence.bits_panels(result)
    totals = [
        Panel(
            f"{title} at each site ({result.measures[name].kind})",
            "Bars are two errors. The sites share their data, so they tend to err together.",
            partial(plots.plot_site_totals, result, of=name),
        )
        for name, title in _TOTALS.items()
        if name in result.measures
    ]
    sections = [Section("Site against lag", panels=maps + totals, rows=rows(result, SITES))]
    if parts:
        lead = "In a saved result, each name leads to that site's whole report."
        sections.append(Section("Each site", lead, table=_findings(parts)))
    whole = Page(
        title=f"{len(result.value('sites'))} sites of {result.inputs['model']}",
        finding=_finding(result, parts),
        headline=[*_cards(result), *picked(result, "bits_per_token")],
        sections=sections,
        warnings=result.warnings,
        settings=result.inputs,
        summary=_numbers(parts) if parts else None,
    )
    has_variables = "variables" in result.measures
    return memory_variables.over_sites(whole, result, parts) if has_variables else whole


def _finding(result: Result, parts: dict[str, Result]) -> str:
    sites, sentences = result.value("sites"), []
    if past := influence.of_past_by_site(result, parts):
        sentences += [_range(*past, sites), *influence.growth_by_site(parts)]
    sentences += [
        _range(title, result.measures[name], sites)
        for name, title in _TOTALS.items()
        if name in result.measures
    ]
    if near := [site for site, part in parts.items() if part.value("controls_near")]:
        where = "every site" if len(near) == len(sites) else ", ".join(near)
        sentences.append(f"Caution, a control comes near that R² at {where}.")
    return " ".join(sentences)


def _range(what: str, measure: Measure, sites: list[str]) -> str:
    values = measure.array
    if np.isnan(values).all():
        return f"{what} could not be measured at any site."
    errors = np.broadcast_to(np.nan_to_num(np.array(measure.error or 0, float)), values.shape)

    def ends(caution: float) -> tuple[int, int, bool]:
        low = int(np.nanargmin(values + caution * errors))
        high = int(np.nanargmax(values - caution * errors))
        return low, high, values[high] - values[low] > 2 * np.hypot(errors[low], errors[high])

    low, high, is_clear = ends(0)
    aside = "" if is_clear else ", a gap within its errors"
    # One site with a wide error should not hide a clear gap between the others.
    if not is_clear and (surest := ends(2))[2]:
        unsure = [sites[place] for place in (low, high) if place not in surest[:2]]
        low, high, aside = *surest[:2], f", and is too uncertain to rank at {' and '.join(unsure)}"
    least, most = (f"{max(values[place], 0):.3g}" for place in (low, high))
    if least == most:
        return f"{what} is {most} wherever it was measured."
    return f"{what} runs from {least} at {sites[low]} to {most} at {sites[high]}{aside}."


def _cards(result: Result) -> list[Row]:
    """The first site's total and the last's."""
    cards, sites = [], result.value("sites")
    for name in (name for name in _TOTALS if name in result.measures):
        for place in (0, -1):
            own = item_of(result.measures[name], place)
            cards.append(Row(name, SITES[name].meaning, own, SITES[name].at(sites[place])))
    return cards


def _findings(parts: dict[str, Result]) -> Table:
    return Table(
        ("site", "finding"),
        [
            (Cell(site, link=f"{folder}/report.html"), Cell(page_as(part.command, part).finding))
            for (site, part), folder in zip(parts.items(), part_folders(parts), strict=True)
        ],
    )


def _numbers(parts: dict[str, Result]) -> Table:
    shown = [n for n in _COLUMNS if any(part.value(n) is not None for part in parts.values())]
    missing = Measure(None, "estimate")
    table = [[part.measures.get(name, missing) for name in shown] for part in parts.values()]
    kinds = sorted({measure.kind for row in table for measure in row})
    return Table(
        ("site", *map(labelled, shown)),
        [
            [Cell(site), *(Cell(measure_text(measure), measure.kind) for measure in row)]
            for site, row in zip(parts, table, strict=True)
        ],
        [f"Kind: {' or '.join(kinds)}."] * bool(kinds),
    )
