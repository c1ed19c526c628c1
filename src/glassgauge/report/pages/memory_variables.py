"""The part of the report of `memory` on a task's variables, which leads where there are any."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from glassgauge.core import Measure, Result
from glassgauge.report.figures import plots
from glassgauge.report.page import Cell, Page, Panel, Row, Section, Table, item_of, picked, rows
from glassgauge.report.pages import memory_variables_text as text
from glassgauge.words.drawn import MOST_LINES
from glassgauge.words.variables import DECODING, GEOMETRY, USE

_MOST_CARDS = 4
_SCORE = "The median over the steps where it is held, or else where it is found."
_STYLES = {"held": "good", "may be drift": "bad", "not found": "absent"}
_COLUMNS = (
    "variable",
    Cell("verdict", name="variable_verdict"),
    Cell("score", name="decoding"),
    Cell("read at", name="decodable_from"),
    Cell("held for", name="held_for"),
    Cell("direction", name="direction_turns"),
    Cell("used", name="variable_used"),
)


def leading(page: Page, result: Result, subject: str) -> Page:
    """The page with the variables first. What it said of the inputs' past opens that part."""
    names, order = result.value("variables"), text.in_order(result)
    cards = [
        Row("decoding", _SCORE, text.usual_score(result, i), f"decoding score of {names[i]}")
        for i in order
    ]
    rest = list(page.sections)
    if rest:
        rest[0] = replace(rest[0], text=f"{page.finding} {rest[0].text}".strip())
    found = [i for i in order if result.value("variable_verdict")[i] != "not found"]
    own = [_one(result, index) for index in (found or order)[:MOST_LINES]]
    table = Table(_COLUMNS, [_cells(result, index) for index in range(len(names))], [_kind(result)])
    sections = [_all(result, table, len(own)), *own, _geometry_and_use(result)]
    return replace(
        page,
        finding=text.finding(result, subject),
        headline=cards[:_MOST_CARDS],
        sections=[*sections, *rest],
        summary=table,
    )


def over_sites(page: Page, result: Result, parts: dict[str, Result]) -> Page:
    """The page of several sites, with the variables first."""
    names, sites = result.value("variables"), result.value("sites")
    verdicts, sentences = np.array(result.value("variable_verdict_per_site")), []
    for name, held in list(zip(names, verdicts.T == "held", strict=True))[:MOST_LINES]:
        where = text.joined(
            [site for site, yes in zip(sites, held, strict=True) if yes] or ["no site"]
        )
        sentences.append(f"{name} is held at {'every site' if held.all() else where}.")
    shown = ""
    if len(names) > MOST_LINES:
        shown = f"Only the first {MOST_LINES} of {len(names)} variables are told and drawn."
    reading = "The score on held-out trials, at each site and step. Grey was not measured."
    panels = [
        Panel(f"{name} (estimate)", reading, partial(plots.plot_decoding, result, variable=name))
        for name in names[:MOST_LINES]
    ]
    cells = [
        [Cell(site), *_cells(part, index)]
        for index in range(len(names))
        for site, part in parts.items()
    ]
    table = Table(("site", *_COLUMNS), cells, [_kind(result)]) if parts else None
    own = picked(result, "variable_verdict_per_site", "held_for_per_site", "held_for_per_site_dt")
    section = Section("The task's variables", shown, panels, own, table=table)
    return replace(
        page,
        finding=" ".join(filter(None, [*sentences, shown, page.finding])),
        sections=[section, *(each for each in page.sections if each.panels or each.table)],
        summary=table,
    )


def _kind(result: Result) -> str:
    dt = result.inputs.get("dt")
    return f"Kind: estimate. Times are in {f'your units, {dt:g} to a step' if dt else 'steps'}."


def _cells(result: Result, index: int) -> list[Cell]:
    def own(name: str) -> Measure:
        found = result.measures.get(name)
        return item_of(found, index) if found else Measure(None, "estimate")

    verdict, ends = own("variable_verdict").value, (own("decodable_from"), own("decodable_until"))
    span = " to ".join(text.time_text(result, end.value) for end in ends if end.value is not None)
    angle = own("direction_turn_degrees").value or 0
    turns = {True: f"turns {angle:.0f}°", False: "stays put", None: "unclear" * (verdict == "held")}
    unsure = "not tested" if "variable_used" not in result.measures else "unclear" * bool(span)
    lasting = own("held_for")
    error = (lasting.error or 0) * (result.inputs.get("dt") or 1)
    doubt = f" ± {error:.2g}" if lasting.value and error else ""
    return [
        Cell(own("variables").value),
        Cell(verdict, _STYLES.get(verdict, "mended")),
        Cell(_short(text.usual_score(result, index))),
        Cell(span),
        Cell(text.time_text(result, lasting.value) + doubt),
        Cell(turns[own("direction_turns").value]),
        Cell({True: "yes", False: "no", None: unsure}[own("variable_used").value]),
    ]


def _short(score: Measure) -> str:
    """To its error's first digit, so that the table fits a terminal."""
    if score.value is None:
        return ""
    digits = int(np.clip(np.ceil(-np.log10(max(score.error, 1e-9))), 2, 4))
    return f"{round(score.value, digits) + 0.0:.{digits}f} ± {max(score.error, 1e-4):.{digits}f}"


def _all(result: Result, table: Table, drawn: int) -> Section:
    count = len(result.value("variables"))
    lead = f"{_kind(result)} A score is 0 for guessing and 1 for perfect. "
    if drawn < count:
        lead += f"Of the {count} variables, {drawn} have figures of their own below."
    reading = (
        "How well a linear read-out at each step recovers each variable, on trials that it was not "
        "fitted to. What the step's number alone predicts is not counted."
    )
    panel = Panel("Decoding (estimate)", reading, partial(plots.plot_decoding, result))
    return Section("The task's variables", lead.strip(), [panel] * (count > 1), table=table)


def _one(result: Result, index: int) -> Section:
    level, noise = result.inputs["decoding_readout_noise"], result.inputs.get("noise")
    reading = "In the shade it is held: clearly above luck and any input. Bands are two errors. "
    if level is None:
        reading += f"The noise is that of --noise {noise:g}, in the dynamics."
    else:
        reading += f"The noise is {level:.3g} on each unit as it is read: a tenth of their spread."
    figures: list[tuple[str, str, Callable[..., Any]]] = [
        ("Decoding and its controls", reading, plots.plot_decoding)
    ]
    if len(result.inputs["decoding_steps"]) > 1:
        reading = (
            "A full square means that one read-out serves at all times, as for an integrator. A "
            "band means that the code keeps moving, as in a delay line."
        )
        figures.append(("Across time", reading, plots.plot_cross_decoding))
        if np.isfinite(result.arrays["direction_cosines"].values[index]).any():
            reading = (
                "The cosine between its directions at two steps, with the other variables held "
                "still. In the grey, no direction stands out from the noise."
            )
            figures.append(("Its direction", reading, plots.plot_variable_directions))
    panels = [
        Panel(f"{title} (estimate)", reading, partial(draw, result, variable=index))
        for title, reading, draw in figures
    ]
    return Section(f"The variable {result.value('variables')[index]}", panels=panels)


def _geometry_and_use(result: Result) -> Section:
    figures = {
        "variable_interference": (
            "Interference between variables",
            "At 0 a variable has its direction to itself. Near 1, a read-out along it would mostly "
            "pick up the others, though one at a slant may still do well.",
            plots.plot_variable_interference,
        ),
        "nudge_effect": (
            "Nudges",
            "At a few steps, each trial's state is moved along a variable's direction to another "
            "trial's value, and the network runs on. At 1 the outputs move as far as two trials' "
            "differ. At 0 the variable is there, but is not used.",
            plots.plot_nudges,
        ),
    }
    panels = [
        Panel(f"{title} (estimate)", reading, partial(draw, result))
        for name, (title, reading, draw) in figures.items()
        if name in result.measures and np.isfinite(result.measures[name].array).any()
    ]
    return Section(
        "The variables together", panels=panels, rows=rows(result, DECODING | GEOMETRY | USE)
    )
