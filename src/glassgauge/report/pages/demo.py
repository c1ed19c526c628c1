"""The report of `demo`."""

from dataclasses import replace

from glassgauge.core import Result
from glassgauge.report.page import Cell, Page, Section, Table, picked
from glassgauge.report.pages import (
    dynamics,
    dynamics_text,
    factors,
    factors_text,
    influence,
    memory,
    memory_text,
    modadd,
    modadd_text,
    train_delay,
    unit_text,
)
from glassgauge.words.training import DELAY

_POPULATIONS = ("dense", "sparse")
_ASKS = {
    "dense_memory": "How do two units hold more past inputs than they have room for?",
    "sparse_memory": "What changes when most inputs are 0?",
    "modadd": "Which algorithm did it learn, and can we prove that it is right?",
    "factors": "Which earlier bytes does each unit respond to?",
    "dynamics": "Where does its state come to rest?",
}


def page(result: Result) -> Page:
    parts: dict[str, Result] = getattr(result, "parts", {})
    dense, sparse = (parts[name] for name in _POPULATIONS)
    finding = (
        f"Two units that must repeat their input {dense.inputs['delay']} steps later spread those "
        f"steps over {dense.value('top_k_theta_degrees'):.0f}° of their plane when inputs are "
        f"dense, and over {sparse.value('top_k_theta_degrees'):.0f}° when "
        f"{sparse.inputs['sparsity']:.0%} of inputs are 0."
    )
    shown = (f"{name}_{of}" for of in ("top_k_theta_degrees", "loss") for name in _POPULATIONS)
    sections = {f"{name}_memory": _population(parts, name) for name in _POPULATIONS}
    stops = {"modadd": _modadd, "factors": _factors, "dynamics": _flipflop}
    sections |= {name: stop(parts[name]) for name, stop in stops.items() if name in parts}
    sections = {name: replace(section, anchor=name) for name, section in sections.items()}
    return Page(
        title="A tour of glassgauge",
        finding=finding,
        headline=picked(result, *shown, own=DELAY),
        sections=[_contents(sections), *sections.values()],
        warnings=result.warnings,
        settings={name: value for name, value in dense.inputs.items() if name != "sparsity"},
    )


def _contents(sections: dict[str, Section]) -> Section:
    cells = [
        (Cell(section.title, link=name), Cell(_ASKS[name]), Cell(name, link=f"{name}/report.html"))
        for name, section in sections.items()
    ]
    lead = (
        "Each stop explains one small network, and each number says how far it can be trusted. The "
        "first two were trained just now. Sparse inputs are smaller on average, so judge each loss "
        "against that of always answering 0, and not against the other."
    )
    return Section("The stops", lead, table=Table(("stop", "question", "full report"), cells))


def _population(parts: dict[str, Result], name: str) -> Section:
    trained, explained = parts[name], parts[f"{name}_memory"]
    shown = ("loss", "loss_sampled", "spectral_radius", "k_theta_degrees", "memory_window")
    return Section(
        f"{name.capitalize()} inputs (sparsity {trained.inputs['sparsity']:g})",
        f"The best run: {memory_text.finding(explained)}",
        [
            *memory.feature_panels(explained),
            *memory.loss_panels(explained),
            train_delay.solutions_panel(trained),
            *memory.capacity_panels(explained),
        ],
        picked(explained, *shown),
    )


def _modadd(result: Result) -> Section:
    shown = ("algorithm", "accuracy", "certified_accuracy", "certified_margin")
    return replace(
        modadd.integral(result),
        title="A transformer that adds modulo 59",
        text=modadd_text.finding(result),
        rows=picked(result, *shown),
    )


def _factors(result: Result) -> Section:
    changed = [influence.curve_panel(result)] if influence.is_measured(result) else []
    return Section(
        "An RNN that reads Python's help texts",
        factors_text.finding(result),
        [factors.controls_panel(result), *factors.map_panels(result)[:1], *changed],
        picked(result, "mean_r2", "mean_r2_future", "mean_r2_untrained"),
        [unit_text.text_widget(result)],
    )


def _flipflop(result: Result) -> Section:
    return Section(
        "An RNN that latches three bits",
        dynamics_text.finding(result),
        rows=picked(result, "fixed_point_count", "index_sum"),
        widgets=[dynamics.state_space_widget(result)],
    )
