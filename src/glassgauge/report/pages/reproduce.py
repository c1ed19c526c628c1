"""The report of `reproduce`: a table for each paper, and then each claim with its evidence."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from glassgauge.core import InputError, Measure, Result
from glassgauge.report.ledger import (
    COUNTS,
    EXPERIMENTS,
    VERDICTS,
    Check,
    Drawing,
    Entry,
    entries_of,
)
from glassgauge.report.page import Cell, Page, Panel, Row, Section, Table
from glassgauge.report.text import count, measure_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

CITATIONS = {
    "memory": "Pratyaksh Sharma, The Computational Role of Complex Representations in RNNs",
    "modadd": "Yip et al., ReLU MLPs Can Compute Numerical Integration",
    "factors": "Claude and MJC, The Conjunction Invariant",
}
_STYLES = dict(zip(VERDICTS, ("good", "mended", "bad", "absent"), strict=True))
_PLURALS = dict(
    zip(VERDICTS, ("hold", "hold with correction", "do not hold", "not run"), strict=True)
)
_MOST_LISTED = 6
_SHORTCUT = "smaller or stand-in"


def page(result: Result) -> Page:
    entries, listed = entries_of(result), result.inputs.get("list")
    gathered = getattr(result, "parts", {}).get(EXPERIMENTS)
    experiments = gathered.parts if gathered else {}
    papers = dict.fromkeys(entry.paper for entry in entries)
    tally = Counter(entry.verdict for entry in entries)
    return Page(
        "The papers' claims" + ("" if listed else ", run and judged"),
        f"{count(len(entries), 'claim')} to choose from." if listed else finding(entries),
        headline=[
            Row(name, f"Claims judged: {verdict}", Measure(tally[verdict], "exact"))
            for verdict, name in COUNTS.items()
        ],
        sections=[
            *(_overview(paper, [e for e in entries if e.paper == paper]) for paper in papers),
            *(_evidence(entry, experiments) for entry in entries),
        ],
        warnings=result.warnings,
        settings={name: value for name, value in result.inputs.items() if name != "ledger"},
        summary=_listing(entries) if listed else _verdicts(entries),
    )


def finding(entries: Sequence[Entry]) -> str:
    """The count of each verdict, for the papers' claims and then for ours."""
    sentences = []
    for ours, whose in ((False, "from the papers"), (True, "of our own, past the papers")):
        tally = Counter(entry.verdict for entry in entries if entry.ours == ours)
        counts = ", ".join(
            f"{tally[verdict]} {verdict if tally[verdict] == 1 else _PLURALS[verdict]}"
            for verdict in VERDICTS
            if tally[verdict]
        )
        if tally:
            sentences.append(f"Of {count(tally.total(), 'claim')} {whose}: {counts}.")
    return " ".join(sentences)


def measured_text(measure: Measure) -> str:
    """A check's measurement. A list keeps its errors, and a long one is given by its range."""
    if not measure.dims or not measure.value:
        return _number(measure)
    values = np.array(measure.value, dtype=object).ravel()
    errors = np.broadcast_to(np.array(measure.error, dtype=object), np.shape(measure.value)).ravel()
    texts = [_number(Measure(v, measure.kind, e)) for v, e in zip(values, errors, strict=True)]
    if len(set(texts)) == 1 and len(texts) > 2:
        return f"{texts[0]} in all {len(texts):,} cases"
    if len(texts) <= _MOST_LISTED:
        return "; ".join(texts)
    order = np.argsort(measure.array.ravel())  # A null comes last, so it can't hide.
    return f"{texts[order[0]]} to {texts[order[-1]]} ({len(texts):,} cases)"


def _number(measure: Measure) -> str:
    plain = isinstance(measure.value, float) and measure.error is None and measure.kind != "bound"
    return f"{measure.value:.4g}" if plain else measure_text(measure)


def tolerance_text(check: Check) -> str:
    if check.least is None:
        return "" if check.most is None else f"at most {check.most:g}"
    if check.most is None:
        return f"at least {check.least:g}"
    centre, slack = (check.least + check.most) / 2, (check.most - check.least) / 2
    if slack <= 1e-3 * abs(centre) or not centre:
        return f"{centre:g}" + (f" ± {slack:.3g}" if slack else "")
    return f"{check.least:g} to {check.most:g}"


def correction_label(entry: Entry) -> str:
    """Nothing where no correction was needed or tried."""
    labels = {
        "holds with correction": "Correction",
        "does not hold": "Failed correction",
    }
    return labels.get(entry.verdict, "") if entry.correction else ""


def _verdict(entry: Entry) -> Cell:
    return Cell(entry.verdict, _STYLES[entry.verdict])


def _listing(entries: Sequence[Entry]) -> Table:
    return Table(("claim", "says"), [(Cell(entry.id), Cell(entry.says)) for entry in entries])


def _verdicts(entries: Sequence[Entry]) -> Table:
    return Table(
        ("claim", "verdict", "run"),
        [(Cell(e.id), _verdict(e), Cell(_SHORTCUT if e.shortcuts else "")) for e in entries],
        [f"not run: {entry.reason} Run: {entry.command}" for entry in entries if entry.reason],
    )


def _overview(paper: str, entries: Sequence[Entry]) -> Section:
    rows = [
        (
            Cell(entry.id, "code", link=entry.id),
            Cell("Ours: " * entry.ours + entry.says),
            _verdict(entry),
            Cell(_SHORTCUT if entry.shortcuts else "", "quiet"),
        )
        for entry in entries
    ]
    table = Table(("claim", "says", "verdict", "run"), rows)
    return Section(f"{paper}: {CITATIONS.get(paper, '')}", table=table)


def _evidence(entry: Entry, experiments: Mapping[str, Result]) -> Section:
    facts = {
        "We claim" if entry.ours else "The paper says": Cell(entry.says),
        "We would run" if entry.reason else "We ran": Cell(entry.test),
        "Smaller or stand-in": Cell(" ".join(entry.shortcuts)),
        correction_label(entry): Cell(entry.correction if correction_label(entry) else ""),
        "Context": Cell(entry.remark),
        "Verdict": _verdict(entry),
        "Why not": Cell(entry.reason),
        "To run it": Cell(entry.command, "code"),
    }
    shown = [check for check in entry.checks if correction_label(entry) or not check.of_correction]
    columns = ("tests", "measurement", "value", "kind", "tolerance", "outcome")
    return Section(
        f"{entry.where} ({entry.id})",
        facts={label: cell for label, cell in facts.items() if cell.text},
        table=Table(columns, [_check(check) for check in shown]) if shown else None,
        panels=[_panel(drawing, experiments) for drawing in entry.drawings],
        anchor=entry.id,
    )


def _check(check: Check) -> tuple[Cell, ...]:
    role = "correction" if check.of_correction else "claim" if check.judges else "context"
    outcome = ("inside" if check.passes else "outside") + ", narrowly" * check.is_close
    return (
        Cell(role, "quiet"),
        Cell(check.what),
        Cell(measured_text(check.measure)),
        Cell(check.measure.kind, f"kind {check.measure.kind}"),
        Cell(tolerance_text(check)),
        Cell(outcome, "good" if check.passes else "bad") if check.judges else Cell(""),
    )


def draw(drawing: Drawing, experiments: Mapping[str, Result], ax: "Axes | None" = None) -> "Axes":
    """Only our own plots can be named, so a stored result can't make anything else run."""
    from glassgauge import plots

    needed = [drawing.experiment, *drawing.overlays.values()]
    if drawing.plot not in plots.__all__ or not set(needed) <= set(experiments):
        raise InputError(
            f"The figure {drawing.title!r} needs {drawing.plot} and the experiments {needed}. "
            "Upgrade glassgauge, or run glassgauge reproduce again."
        )
    overlays = {key: experiments[name] for key, name in drawing.overlays.items()}
    drawn: Axes = getattr(plots, drawing.plot)(
        experiments[drawing.experiment], ax, **drawing.options, **overlays
    )
    return drawn


def _panel(drawing: Drawing, experiments: Mapping[str, Result]) -> Panel:
    return Panel(
        drawing.title, drawing.how_to_read, lambda: draw(drawing, experiments), drawing.wide
    )
