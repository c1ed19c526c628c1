"""The report of `demo`."""

from dataclasses import replace

from glassgauge.core import Result
from glassgauge.report.page import Page, Section, picked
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
    return Page(
        title="A tour of glassgauge",
        finding=finding,
        headline=picked(result, *shown, own=DELAY),
        sections=[
            *(_population(parts, name) for name in _POPULATIONS),
            _modadd(parts["modadd"]),
            _factors(parts["factors"]),
            *([_flipflop(parts["dynamics"])] if "dynamics" in parts else []),
        ],
        warnings=result.warnings,
        settings={name: value for name, value in dense.inputs.items() if name != "sparsity"},
    )


def _population(parts: dict[str, Result], name: str) -> Section:
    trained, explained = parts[name], parts[f"{name}_memory"]
    shown = ("loss", "loss_sampled", "spectral_radius", "k_theta_degrees", "memory_window")
    return Section(
        f"{name.capitalize()} inputs (sparsity {trained.inputs['sparsity']:g})",
        f"The best run: {memory_text.finding(explained)} "
        f"Its full report is in the folder {name}_memory.",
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
        text=f"{modadd_text.finding(result)} Its full report is in the folder modadd.",
        rows=picked(result, *shown),
    )


def _factors(result: Result) -> Section:
    changed = [influence.curve_panel(result)] if influence.is_measured(result) else []
    return Section(
        "An RNN that reads Python's help texts",
        f"{factors_text.finding(result)} Its full report is in the folder factors.",
        [factors.controls_panel(result), *factors.map_panels(result)[:1], *changed],
        picked(result, "mean_r2", "mean_r2_future", "mean_r2_untrained"),
        [unit_text.text_widget(result)],
    )


def _flipflop(result: Result) -> Section:
    return Section(
        "An RNN that latches three bits",
        f"{dynamics_text.finding(result)} Its full report is in the folder dynamics.",
        rows=picked(result, "fixed_point_count", "index_sum"),
        widgets=[dynamics.state_space_widget(result)],
    )
