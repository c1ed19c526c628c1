"""Handing a command's options to its function, whose keywords have the same names."""

import itertools
import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import glassgauge
from glassgauge.cli.output import run
from glassgauge.core import InputError
from glassgauge.core.typing import Progress

if TYPE_CHECKING:
    from glassgauge.workflows.presented import PresentedResult


def forward(
    function: str, given: Mapping[str, Any], closing: str | None = None
) -> "PresentedResult":
    """Call `glassgauge.<function>` and print its result. `given` is the command's `locals()`."""
    keywords = {name: value for name, value in given.items() if name != "as_json"}

    def work(progress: Progress) -> "PresentedResult":
        if keywords.get("importance") is not None:
            keywords["importance"] = _parse_importance(keywords["importance"])
        result: PresentedResult = getattr(glassgauge, function)(**keywords, progress=progress)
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
