"""Settling a function that weights alone don't show, such as an activation."""

from typing import Any

from glassgauge.io.layouts.common import overridden


def settled(name: str, given: str | None, recorded: Any, usual: str) -> tuple[str, list[str]]:
    """The option, or else what the model records, or else the usual one with a warning."""
    if given is None and recorded is None:
        return usual, [
            f"The model does not record its {name}; assumed {usual}. Set --{name} to change it."
        ]
    return recorded if given is None else given, overridden(name, given, recorded)
