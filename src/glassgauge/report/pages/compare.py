"""The report of `compare`: what changed, and then the story in figures."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from glassgauge.core import Result
from glassgauge.report.figures import plots
from glassgauge.report.page import Cell, Page, Panel, Section, Table, labelled
from glassgauge.report.pages import compare_text as words
from glassgauge.report.text import capitalised, count, measure_text
from glassgauge.words.lookup import words_for

#: Each figure of several single values: its axis, its lines by their measures, and how to read it.
_STORY: dict[str, tuple[str, dict[str, str], str]] = {
    "Accuracy": (
        "accuracy",
        {"train_accuracy": "training pairs", "test_accuracy": "held out", "accuracy": "all pairs"},
        "A network that groks is right on its training pairs long before the others.",
    ),
    "Cross-entropy": (
        "cross-entropy (nats)",
        {
            "train_cross_entropy": "training pairs",
            "test_cross_entropy": "held out",
            "restricted_cross_entropy": "restricted",
            "excluded_cross_entropy": "excluded",
        },
        "The restricted loss keeps only the key frequencies, and falls as the circuit forms. The "
        "excluded loss removes them, and is low only as far as the training pairs are memorised.",
    ),
    "Share proved right": (
        "share of the pairs",
        {"certified_accuracy": "proved right", "accuracy": "right"},
        "The proof can reach the accuracy, and never pass it.",
    ),
    "Variance explained, and its controls": (
        "variance explained (mean R²)",
        {
            "mean_r2": "past tokens",
            "mean_r2_future": "future tokens",
            "mean_r2_untrained": "untrained twin",
            "mean_r2_position": "position alone",
        },
        "Only what lies above the controls was learnt.",
    ),
    "Memory capacity": (
        words_for("capacity_total").axis,
        {"capacity_total": "in all", "capacity_beyond_baseline": "beyond the present input"},
        "How much of the past a linear read-out recovers, summed over lags.",
    ),
}
#: The single values that get a figure each, and how to read it.
_ALONE = {
    "phase_error_degrees": "How far a neuron's output phase is from twice its input phase, as the "
    "integral needs it.",
    "bits_per_token": "Lower is better.",
    "margin": "Well above 2, tanh is nearly a sign function.",
    "recurrent_weight_std": "Their standard deviation.",
    "loss": "On the task that each model records.",
    "spectral_radius": "That of the recurrent weights.",
    "lyapunov_exponent": "Above 0, the network is chaotic.",
    "fixed_point_count": "As many as the search found.",
    "features_represented": "Those that are not dropped.",
}
_CURVES = {
    "capacity_per_lag": "How well a linear read-out recovers the input at each lag.",
    "output_influence_per_lag": "How far replacing that input moves the outputs.",
    "influence_per_lag": "How far replacing that input moves the state.",
    "bits_lost_per_lag": "What replacing that token adds to the cost of the next.",
    "output_spectrum": "Each frequency's share of the power in the output table.",
    "capacity_per_site": "Summed over lags.",
    "mean_r2_per_site": "What the best offsets explain of a unit.",
}
_UNSHOWN = ("series_steps", "models_sha256")
_MOST_CHANGE_PANELS, _MOST_COLUMNS, _MOST_CURVES = 4, 6, 8


def page(result: Result) -> Page:
    lines, labels = words.lines(result), result.value("models")
    is_series = "steps" in result.measures
    same = [line.words.label for line in lines if line.verdict == "same"]
    shown = [line for line in lines if line.verdict != "same"]
    facts = {"the same in all": Cell("; ".join(same))} if same else {}
    sections = [
        Section(
            "What changed",
            words.method(result),
            facts=facts,
            table=words.table(shown) if shown else None,
            panels=_change_panels(result, lines),
        ),
        Section("Along the series" if is_series else "Model by model", panels=_story(result)),
        Section("Curves", panels=_curves(result)),
        Section("Each model", "compare.csv has every single value.", table=_each_model(result)),
    ]
    what = f"{result.inputs['series']} {labels[0]} to {labels[-1]}" if is_series else ""
    return Page(
        title=f"{count(len(labels), 'checkpoint')}, {what}" if what else f"{len(labels)} models",
        finding=words.finding(result, lines),
        headline=words.cards(result, lines),
        sections=[section for section in sections if section.panels or section.text],
        warnings=result.warnings,
        settings={name: item for name, item in result.inputs.items() if name not in _UNSHOWN},
        summary=words.summary(lines),
    )


def _has(result: Result, name: str) -> bool:
    array = result.arrays.get(name)
    return bool(array and array.values.dtype.kind == "f" and np.isfinite(array.values).any())


def _kinds(result: Result, names: Mapping[str, str]) -> str:
    return " and ".join(dict.fromkeys(result.arrays[name].kind for name in names))


def _story(result: Result) -> list[Panel]:
    panels = []
    for title, (quantity, names, reading) in _STORY.items():
        own = {name: label for name, label in names.items() if _has(result, name)}
        if title == "Cross-entropy" and "train_cross_entropy" not in own:
            own = ({"cross_entropy": "all pairs"} if _has(result, "cross_entropy") else {}) | own
        if title == "Accuracy" and "test_accuracy" in own:
            own.pop("accuracy", None)
        if own and (title != "Share proved right" or "certified_accuracy" in own):
            log = title == "Cross-entropy" and any(np.any(result.arrays[n].values > 0) for n in own)
            draw = partial(plots.plot_comparison, result, of=own, log=log, quantity=quantity)
            panels.append(Panel(f"{title} ({_kinds(result, own)})", reading, draw))
    return panels + [
        _panel(result, name, reading, plots.plot_comparison)
        for name, reading in _ALONE.items()
        if _has(result, name)
    ]


def _panel(result: Result, name: str, reading: str, plot: Callable[..., Any]) -> Panel:
    """A figure of one measure, under its words."""
    title = capitalised(replace(words_for(name), unit="").title)
    draw = partial(plot, result, of=name)
    return Panel(f"{title} ({result.arrays[name].kind})", reading, draw, name=name)


def _curves(result: Result) -> list[Panel]:
    """A series gets a map of each curve too, which has room for all its models."""
    maps, curves = [], []
    has_maps = len(result.value("models")) > (2 if "steps" in result.measures else _MOST_CURVES)
    for name, reading in _CURVES.items():
        if _has(result, name):
            curves.append(_panel(result, name, reading, plots.plot_comparison_curves))
            grey = " Grey was not measured." * bool(np.isnan(result.arrays[name].values).any())
            maps += [_panel(result, name, reading + grey, plots.plot_comparison_map)] * has_maps
    return maps + curves


def _change_panels(result: Result, lines: list[words.Line]) -> list[Panel]:
    """A paired error can be far smaller than the bars in the other figures suggest."""
    paired = [x for x in lines if x.basis == "paired" and x.verdict != "same" and x.is_headline]
    return [
        _panel(
            result,
            f"{line.name}_change",
            f"Less its value at {line.before}, with two paired errors.",
            plots.plot_comparison if line.at is None else plots.plot_comparison_curves,
        )
        for line in paired[:_MOST_CHANGE_PANELS]
    ]


def _each_model(result: Result) -> Table:
    values = {name: result.value(f"{name}_per_model") or () for name in words.HEADLINE}
    names = [n for n, own in values.items() if any(v is not None for v in own)][:_MOST_COLUMNS]
    rows = []
    for place, label in enumerate(result.value("models")):
        status = result.value("model_status")[place]
        own = [words.measure_at(result, name, place) for name in names]
        cells = [Cell("" if m.value is None else measure_text(m)) for m in own]
        rows.append([Cell(label), Cell(status, "" if status == "ok" else "bad"), *cells])
    return Table((result.inputs.get("series", "model"), "status", *map(labelled, names)), rows)
