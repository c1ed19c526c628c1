"""The report of `train toy`: that on its best model, and then the population."""

from dataclasses import replace

from glassgauge.core import Result
from glassgauge.report.page import Page, Section, picked
from glassgauge.report.pages import toy, train_delay


def page(result: Result) -> Page:
    best = toy.page(result)
    has_losses = result.value("loss") is not None
    population = Section(
        "The population",
        panels=[train_delay.losses_panel(result)] if has_losses else [],
        rows=picked(result, "dead_runs", "diverged_runs"),
    )
    return replace(best, sections=[*best.sections, population])
