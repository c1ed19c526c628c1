"""What each command's report says. A module for each command, named after it."""

from importlib import import_module

from glassgauge.core import InputError, Result
from glassgauge.report.page import Page

_COMMANDS = (
    "demo",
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


def page_of(result: Result, command: str | None = None) -> Page:
    """The result's page, as its own command or the given one presents it."""
    command = command or result.command
    if command not in _COMMANDS:
        raise InputError(f"This release has no report for {command!r}. Upgrade glassgauge.")
    page: Page = import_module(f"{__name__}.{command.replace(' ', '_')}").page(result)
    return page
