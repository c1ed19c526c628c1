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
    LATE_MEANING,
    SEQUELS,
    agreement_text,
    checks_by_seed,
    correction_label,
    draw,
    finding,
    late_mark,
    measured_text,
    seeds_text,
    source_counts,
    source_text,
    tolerance_text,
)
from glassgauge.report.text import count

#: The claims whose first figure the page shows, in rows.
MAIN_FIGURES = {
    "memory": [
        ("memory-unstable-ranking", "memory-third-phase"),
        ("memory-fig-3.5", "memory-hypothesis-map"),
    ],
    "modadd": [("modadd-rectangles", "modadd-tight-bound")],
    "factors": [
        ("factors-memoriser-held-out", "factors-any-scale"),
        ("factors-linux-stable", "factors-linux-growth"),
    ],
}
CLOSE_MEANING = "‡ An estimate lies within two standard errors of its limit, so it is a close call."


def escaped(text):
    return re.sub(r"([\\|*<\[\]]|(?<!\w)_|_(?!\w))", r"\\\1", text)


def table(columns, rows):
    return [f"| {' | '.join(cells)} |" for cells in (columns, ["---"] * len(columns), *rows)]


def verdict_text(entry):
    verdict = entry.verdict if entry.verdict == "holds" else f"**{entry.verdict}**"
    return verdict + late_mark(entry) + " ‡" * entry.is_close


def summary_row(entry):
    agreement = agreement_text(entry)
    return [
        f"[`{entry.id}`](#{anchor(entry)})",
        "Ours: " * entry.ours + escaped(entry.where),
        verdict_text(entry),
        f"**{agreement}**" if entry.is_split else agreement,
        source_text(entry),
    ]


def anchor(entry):
    """What GitHub and MkDocs both make of a heading that is a claim's id."""
    return entry.id.replace(".", "")


def outcome(check):
    mark = ("✓ " if check.passes else "✗ ") * check.judges
    kind = "" if check.measure.kind == "exact" else f" ({check.measure.kind})"
    return mark + escaped(measured_text(check.measure)) + kind


def check_row(by_seed, seeds):
    first = next(iter(by_seed.values()))
    # A limit may itself be measured, and then it differs between seeds.
    limits = [tolerance_text(check) for check in by_seed.values()]
    return [
        "Correction: " * first.of_correction + escaped(first.what),
        "; ".join(limits) if len(set(limits)) > 1 else limits[0],
        *(outcome(by_seed[seed]) if seed in by_seed else "" for seed in seeds),
    ]


def details(entry):
    label = correction_label(entry)
    facts = {
        "We claim" if entry.ours else "The paper says": f"{entry.says} ({entry.where})",
        "We ran" if entry.checks else "We would run": entry.test,
        "Smaller or stand-in": " ".join(entry.shortcuts),
        label: entry.correction if label else "",
        "Context": entry.remark,
        "By seed": seeds_text(entry) if entry.reruns else "",
        "Why not": entry.reason,
    }
    lines = [f"#### `{entry.id}`", "", f"Verdict: {verdict_text(entry)}", ""]
    lines += [f"- **{name}:** {escaped(text)}" for name, text in facts.items() if text]
    lines += [f"- **To run it:** `{entry.command}`"] * bool(entry.command)
    if entry.checks:
        seeds = [run.seed for run in entry.runs if run.checks]
        found = [f"seed {seed}" for seed in seeds] if entry.reruns else ["found"]
        rows = [check_row(each, seeds) for each in checks_by_seed(entry).values()]
        lines += ["", *table(["measurement", "allowed", *found], rows)]
    return [*lines, ""]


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
        source = f"`{name}`" + f", seed {by_id[name].seed}" * bool(by_id[name].reruns)
        caption = f"**{escaped(drawing.title)}** ({source}). {escaped(drawing.how_to_read)}"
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
    words += [f"--seeds {settings.get('seeds', 1)}", f"--seed {settings['seed']}"]
    minutes = sum(part.run["seconds"] for part in experiments.values()) / 60
    papers = {entry.paper: [] for entry in entries}
    for entry in entries:
        papers[entry.paper].append(entry)
    lines = [
        "# The papers' claims",
        "",
        finding(entries),
        "",
        f"`make claims` writes this page from `{' '.join(words)}`, whose",
        f"experiments took {minutes:.0f} minutes on {count(result.run['threads'], 'thread')}.",
        "That command's report has a figure for every claim, and",
        "[Reproducing the papers](reproduce.md) says how verdicts are reached.",
        "",
        "## Verdicts",
        "",
        "Each claim links to its evidence. One that rests on training has the best verdict that",
        "more than half of its seeds reach, and *seeds* counts those that agree with it. The other",
        f"claims are judged once. {LATE_MEANING}",
        CLOSE_MEANING,
        "",
    ]
    for paper, own in papers.items():
        cited = f"{CITATIONS[paper]}. {SEQUELS.get(paper, '')}".strip()
        lines += [f"### {paper}", "", cited, "", f"{finding(own)} {source_counts(own)}", ""]
        columns = ["claim", "subject", "verdict", "seeds", "tolerance"]
        lines += [*table(columns, map(summary_row, own)), ""]
    lines += [
        "## Evidence",
        "",
        "✓ marks a measurement inside its tolerance and ✗ one outside. One with no mark only",
        "informs. A number is exact unless its kind is given.",
        "± is a standard error or a tolerance. A null could not be measured, as when every run",
        "died, and counts as outside.",
        "",
    ]
    for paper, own in papers.items():
        lines += [f"### Evidence for {paper}", "", *figure_lines(paper, own, experiments, docs)]
        lines += [line for entry in own for line in details(entry)]
    return "\n".join(lines)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    stored, docs = glassgauge.load_result(sys.argv[1]), Path(sys.argv[2])
    (docs / "claims.md").write_text(page(stored, docs), encoding="utf-8")
