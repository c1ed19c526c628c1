"""Write docs/claims.md and its figures from a finished run of `glassgauge reproduce`.

python scripts/claims_page.py RESULT_FOLDER DOCS_FOLDER
"""

import re
import sys
from pathlib import Path

from matplotlib.figure import Figure

import glassgauge
from glassgauge.report.ledger import EXPERIMENTS, entries_of
from glassgauge.report.pages.reproduce import (
    CITATIONS,
    correction_label,
    draw,
    finding,
    measured_text,
    tolerance_text,
)

#: The claims whose first figure the page shows, in rows.
MAIN_FIGURES = {
    "memory": [
        ("memory-unstable-ranking", "memory-third-phase"),
        ("memory-fig-3.5", "memory-hypothesis"),
    ],
    "modadd": [("modadd-rectangles", "modadd-tight-bound")],
    "factors": [("factors-memoriser-held-out", "factors-any-scale")],
}


def escaped(text):
    return re.sub(r"([\\|*<\[\]]|(?<!\w)_|_(?!\w))", r"\\\1", text)


def check_line(check):
    line = f"{check.what}: {measured_text(check.measure)}"
    line += "" if check.measure.kind == "exact" else f" ({check.measure.kind})"
    if not check.judges:
        return f"· {escaped(line)}"
    mark = "✓" if check.passes else "✗"
    return f"{mark} {escaped(f'{line}. Allowed: {tolerance_text(check)}')}"


def row(entry):
    said = ["*Ours.* " * entry.ours + escaped(entry.says)]
    found = [check_line(check) for check in entry.checks if not check.of_correction]
    if label := correction_label(entry):
        found.append(f"*{label}: {escaped(entry.correction)}*")
        found += [check_line(check) for check in entry.checks if check.of_correction]
    if entry.checks:
        found.insert(0, f"*{escaped(entry.test)}*")
    if entry.remark and entry.verdict != "holds":
        said.append(f"*{escaped(entry.remark)}*")
    if entry.shortcuts:
        found.append(f"*Smaller or stand-in: {escaped(' '.join(entry.shortcuts))}*")
    if entry.reason:
        found.append(f"{escaped(entry.reason)} Run `{entry.command}`.")
    name = [f"`{entry.id}`", escaped(entry.where), f"**{entry.verdict}**"]
    return f"| {' | '.join('<br>'.join(lines) for lines in (name, said, found))} |"


def figure_lines(paper, entries, experiments, docs):
    by_id = {entry.id: entry for entry in entries if entry.drawings}
    rows = [ids for ids in MAIN_FIGURES[paper] if set(ids) <= set(by_id)]
    if not rows:
        return []
    figure = Figure((12.4, 4.6 * len(rows)), layout="constrained")
    captions = []
    panels = figure.subfigures(len(rows), 2, squeeze=False).flat
    for panel, name in zip(panels, [name for ids in rows for name in ids], strict=True):
        drawing = by_id[name].drawings[0]
        draw(drawing, experiments, panel.add_subplot())
        panel.suptitle(drawing.title, fontweight="bold", fontsize=11)
        caption = f"**{escaped(drawing.title)}** (`{name}`). {escaped(drawing.how_to_read)}"
        captions.append(f"- {caption}")
    (docs / "figures").mkdir(parents=True, exist_ok=True)
    figure.savefig(docs / "figures" / f"claims_{paper}.png", dpi=80)
    return [f"![The main figures for {paper}](figures/claims_{paper}.png)", "", *captions, ""]


def page(result, docs):
    entries, experiments = entries_of(result), result.parts[EXPERIMENTS].parts
    settings = result.inputs
    words = ["glassgauge reproduce", *settings["claims"], *["--quick"] * settings["quick"]]
    words += [f"--data {settings['data']}"] if settings.get("data") else []
    words += [f"--long-text {settings['long_text']}"] if settings.get("long_text") else []
    minutes = sum(part.run["seconds"] for part in experiments.values()) / 60
    lines = [
        "# The papers' claims",
        "",
        finding(entries),
        "",
        f"`make claims` writes this page from `{' '.join(words)} --seed {settings['seed']}`, whose",
        f"experiments took {minutes:.0f} minutes on {result.run['threads']} threads.",
        "That command's report has a figure for every claim, and",
        "[Reproducing the papers](reproduce.md) says how verdicts are reached.",
        "",
        "✓ marks a measurement inside its tolerance, ✗ one outside, and · one that only informs.",
        "A number is exact unless its kind is given. ± is a standard error or a tolerance.",
        "",
    ]
    for paper in dict.fromkeys(entry.paper for entry in entries):
        own = [entry for entry in entries if entry.paper == paper]
        lines += [f"## {paper}", "", f"{CITATIONS[paper]}.", "", finding(own), ""]
        lines += figure_lines(paper, own, experiments, docs)
        lines += [
            "| claim and verdict | what is said | what we ran, and what came out |",
            "| --- | --- | --- |",
        ]
        lines += [*map(row, own), ""]
    return "\n".join(lines)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    stored, docs = glassgauge.load_result(sys.argv[1]), Path(sys.argv[2])
    (docs / "claims.md").write_text(page(stored, docs), encoding="utf-8")
