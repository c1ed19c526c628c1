"""The report of `reproduce`: a table for each paper, and then each claim with its evidence."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from textwrap import fill
from typing import TYPE_CHECKING

import numpy as np

from glassgauge.core import InputError, Measure, Result
from glassgauge.report.ledger import (
    COUNTS,
    EXPERIMENTS,
    TOLERANCE_SOURCES,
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
#: What the same authors wrote later. The ledger judges the works above, and credits these.
SEQUELS = {
    "memory": "Its sequel is Sharma, Proca, Prieto and Mediano, Temporal superposition and feature "
    "geometry of RNNs under memory demands (ICLR 2026).",
    "modadd": "The poster's full paper is Yip, Agrawal, Chan and Gross, Modular addition without "
    "black-boxes (arXiv 2412.03773).",
}
#: It follows the verdict of a claim whose tolerance is ours, and was set with the result in view.
LATE_MARK = "†"
LATE_MEANING = f"{LATE_MARK} We set the tolerance with the result in view."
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
    if split := sum(entry.is_split for entry in entries):
        sentences.append(f"The seeds disagree on {count(split, 'claim')}.")
    return " ".join(sentences)


def source_text(entry: Entry) -> str:
    """Who set the claim's tolerance."""
    if entry.checks and not any(check.judges for check in entry.checks):
        return "none"
    return entry.tolerance_source or "not recorded"


def source_counts(entries: Sequence[Entry]) -> str:
    tally = Counter(source_text(entry) for entry in entries)
    counts = [
        f"{each} in {count(tally[each], 'claim')}" for each in TOLERANCE_SOURCES if tally[each]
    ]
    return f"The tolerance is {'; '.join(counts)}." if counts else ""


def late_mark(entry: Entry) -> str:
    """What follows a verdict that rests on a tolerance which we set after the result."""
    is_late = entry.tolerance_source == "ours after the result" and entry.verdict != "not run"
    return f" {LATE_MARK}" * is_late


def agreement_text(entry: Entry) -> str:
    """How many seeds share the verdict. Nothing unless the claim rests on training."""
    if not entry.seed_verdicts:
        return ""
    missed = len(entry.seed_verdicts) - entry.seeds_judged
    return f"{entry.seeds_agreeing} of {entry.seeds_judged}" + f", {missed} not run" * bool(missed)


def seeds_text(entry: Entry) -> str:
    """Each seed's verdict, with like ones together."""
    reasons = {rerun.seed: rerun.reason for rerun in entry.reruns}
    groups: dict[str, list[str]] = {}
    for seed, verdict in entry.seed_verdicts.items():
        groups.setdefault(f"{verdict}. {reasons.get(seed, '')}".strip(), []).append(str(seed))
    return " ".join(
        f"Seed{'s' * (len(seeds) > 1)} {', '.join(seeds)}: {outcome}"
        for outcome, seeds in groups.items()
    )


def checks_by_seed(entry: Entry) -> dict[str, dict[int | None, Check]]:
    """The checks to show, by name and then by seed. A correction's show where a seed needed it."""
    grouped: dict[str, dict[int | None, Check]] = {}
    for run in entry.runs:
        for check in run.checks:
            if correction_label(entry) or not check.of_correction:
                grouped.setdefault(check.name, {})[run.seed] = check
    return grouped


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
    """Nothing where no seed needed a correction, or none was tried."""
    reached = {entry.verdict, *entry.seed_verdicts.values()}
    if entry.correction and "holds with correction" in reached:
        return "Correction"
    return "Failed correction" if entry.correction and "does not hold" in reached else ""


def _verdict(entry: Entry) -> Cell:
    return Cell(entry.verdict + late_mark(entry), _STYLES[entry.verdict])


def _listing(entries: Sequence[Entry]) -> Table:
    return Table(("claim", "says"), [(Cell(entry.id), Cell(entry.says)) for entry in entries])


def _verdicts(entries: Sequence[Entry]) -> Table:
    several = any(entry.reruns for entry in entries)
    rows = [
        (
            Cell(entry.id),
            _verdict(entry),
            *[Cell(agreement_text(entry))] * several,
            Cell(_SHORTCUT if entry.shortcuts else ""),
        )
        for entry in entries
    ]
    notes = [LATE_MEANING] * any(map(late_mark, entries))
    for entry in entries:
        if entry.is_split:
            notes.append(f"{entry.id}: {seeds_text(entry)}")
        elif entry.reason:
            ending = f"Run: {entry.command}" if entry.command else f"({entry.id})"
            notes.append(f"not run: {entry.reason} {ending}")
    return Table(("claim", "verdict", *["seeds agreeing"] * several, "run"), rows, notes)


def _overview(paper: str, entries: Sequence[Entry]) -> Section:
    rows = [
        (
            Cell(entry.id, "code", link=entry.id),
            Cell("Ours: " * entry.ours + entry.says),
            _verdict(entry),
            Cell(agreement_text(entry), "absent" if entry.is_split else "quiet"),
            Cell(source_text(entry), "quiet"),
            Cell(_SHORTCUT if entry.shortcuts else "", "quiet"),
        )
        for entry in entries
    ]
    late = LATE_MEANING * any(map(late_mark, entries))
    return Section(
        f"{paper}: {CITATIONS.get(paper, '')}",
        " ".join(filter(None, (SEQUELS.get(paper), source_counts(entries), late))),
        table=Table(("claim", "says", "verdict", "seeds agreeing", "tolerance", "run"), rows),
    )


def _evidence(entry: Entry, experiments: Mapping[str, Result]) -> Section:
    facts = {
        "We claim" if entry.ours else "The paper says": Cell(entry.says),
        "We ran" if entry.checks else "We would run": Cell(entry.test),
        "Smaller or stand-in": Cell(" ".join(entry.shortcuts)),
        correction_label(entry): Cell(entry.correction if correction_label(entry) else ""),
        "Context": Cell(entry.remark),
        "Tolerance": Cell(source_text(entry)),
        "Verdict": _verdict(entry),
        "By seed": Cell(seeds_text(entry)),
        "Why not": Cell(entry.reason),
        "To run it": Cell(entry.command, "code"),
    }
    several = bool(entry.reruns)
    rows = [
        (*[Cell(str(seed))] * several, *_check(check))
        for each in checks_by_seed(entry).values()
        for seed, check in each.items()
    ]
    columns = ("tests", "measurement", "value", "kind", "tolerance", "outcome")
    return Section(
        f"{entry.where} ({entry.id})",
        facts={label: cell for label, cell in facts.items() if cell.text},
        table=Table((*["seed"] * several, *columns), rows) if rows else None,
        panels=[_panel(each, experiments, entry.seed is not None) for each in _drawings(entry)],
        anchor=entry.id,
    )


def _drawings(entry: Entry) -> Sequence[Drawing]:
    """With several seeds, those of the first seed to reach each verdict."""
    if not entry.reruns:
        return entry.drawings
    verdicts = [*entry.seed_verdicts.values()]
    return [
        replace(drawing, title=f"{drawing.title}, at seed {run.seed}")
        for run in (entry.runs[verdicts.index(verdict)] for verdict in dict.fromkeys(verdicts))
        for drawing in run.drawings
    ]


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


def _panel(drawing: Drawing, experiments: Mapping[str, Result], is_trained: bool) -> Panel:
    def figure() -> "Axes":
        from glassgauge.plots.style import axes_for

        try:
            return draw(drawing, experiments)
        except InputError as error:
            if not is_trained:
                raise
            # One seed's network may lack what is drawn, and that must not cost the whole report.
            ax = axes_for(None)
            ax.set_axis_off()
            ax.text(0, 0.5, fill(str(error), 60), parse_math=False)
            return ax

    return Panel(drawing.title, drawing.how_to_read, figure, drawing.wide)
