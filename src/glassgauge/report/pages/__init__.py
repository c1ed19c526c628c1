"""What each command's report says. A module for each command, named after it."""

from dataclasses import replace
from importlib import import_module

from glassgauge.core import InputError, Result
from glassgauge.core.notices import of_level
from glassgauge.report.page import Page

_COMMANDS = (
    "compare",
    "demo",
    "dynamics",
    "experiment",
    "explain",
    "factors",
    "memory",
    "modadd",
    "reproduce",
    "sweep",
    "toy",
    "train bytes",
    "train delay",
    "train modadd",
    "train toy",
)


def page_of(result: Result) -> Page:
    """The result's page, which opens with any sign that the run was a mistake."""
    page = page_as(result.command, result)
    return replace(page, finding=" ".join([*of_level(page.warnings, "alarm"), page.finding]))


def page_as(command: str, result: Result) -> Page:
    """The page that this command makes of the result."""
    if command not in _COMMANDS:
        raise InputError(f"This release has no report for {command!r}. Upgrade glassgauge.")
    name = "sites" if "sites" in result.measures else command.replace(" ", "_")
    page: Page = import_module(f"{__name__}.{name}").page(result)
    return page
