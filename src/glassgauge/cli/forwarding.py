"""Handing a command's options to its function, whose keywords have the same names."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import glassgauge
from glassgauge.cli.output import run
from glassgauge.core import InputError
from glassgauge.core.typing import Progress

if TYPE_CHECKING:
    from glassgauge.workflows.presented import PresentedResult


def forward(function: str, given: Mapping[str, Any]) -> None:
    """Call `glassgauge.<function>` and print its result. `given` is the command's `locals()`."""
    keywords = {name: value for name, value in given.items() if name != "as_json"}

    def work(progress: Progress) -> "PresentedResult":
        if keywords.get("importance") is not None:
            keywords["importance"] = _parse_importance(keywords["importance"])
        result: PresentedResult = getattr(glassgauge, function)(**keywords, progress=progress)
        return result

    run(work, as_json=given["as_json"], out=given["out"])


def _parse_importance(text: str) -> float | list[float]:
    try:
        numbers = [float(part) for part in text.split(",")]
    except ValueError:
        raise InputError(
            f"--importance must be a number, or numbers with commas between, not {text!r}."
        ) from None
    return numbers if len(numbers) > 1 else numbers[0]
