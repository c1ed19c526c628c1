"""Handing a command's options to its function, whose keywords have the same names."""

import itertools
import os
import sys
from collections.abc import Callable, Mapping
from dataclasses import Field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import glassgauge
from glassgauge.cli.output import refusing_bad_input, run
from glassgauge.core import InputError
from glassgauge.core.options import Options, expanding
from glassgauge.core.typing import Progress

if TYPE_CHECKING:
    from glassgauge.workflows.command_result import CommandResult


def _as_flag(group: type[Options], item: Field[Any]) -> object:
    shown = Option(rich_help_panel=item.metadata["title"] or group.title, **item.metadata["shown"])
    typed = item.metadata["typed"]
    return Annotated[typed, shown]


def with_flags(**settings: Any) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Turns a command's `Options` parameters into flags, as `expanding` does into keywords."""
    expand = expanding(annotate=_as_flag, **settings)
    return lambda command: refusing_bad_input()(expand(command))  # A group may check its values.


def forward(function: str, given: Mapping[str, Any], closing: str | None = None) -> "CommandResult":
    """Call `glassgauge.<function>` and print its result. `given` is the command's `locals()`."""
    keywords: dict[str, Any] = {}
    for name, value in given.items():
        if isinstance(value, Options):  # Only what was set, since a command may lack some.
            keywords |= value.keywords()
        elif name != "as_json":
            keywords[name] = value

    def work(progress: Progress) -> "CommandResult":
        if function.startswith("train_") and given["out"] is None:
            print("note: Without --out, the trained model will not be kept.", file=sys.stderr)
        if keywords.get("importance") is not None:
            keywords["importance"] = _parse_importance(keywords["importance"])
        result: CommandResult = getattr(glassgauge, function)(**keywords, progress=progress)
        return result

    return run(work, as_json=given["as_json"], out=given["out"], closing=closing)


def default_folder(stem: str, *, force: bool, taken_by: str = "") -> Path:
    """The first of stem, stem-2 and so on that does not exist, or lacks the file `taken_by`."""
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    return next(Path(name) for name in names if force or not os.path.lexists(Path(name, taken_by)))


def _parse_importance(text: str) -> float | list[float]:
    try:
        numbers = [float(part) for part in text.split(",")]
    except ValueError:
        raise InputError(
            f"--importance must be a number, or numbers with commas between, not {text!r}."
        ) from None
    return numbers if len(numbers) > 1 else numbers[0]
