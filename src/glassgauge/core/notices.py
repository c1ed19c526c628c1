"""How much a warning matters.

Each kind is a `str`, so a result's warnings stay a list of sentences. A plain `str` is a caution:
something that may change the conclusion.
"""

from collections.abc import Iterable


class Alarm(str):
    """The run is probably a mistake. This comes before the finding itself."""


class Assumption(str):
    """What was taken for granted, where a file or an option did not say."""


class Remark(str):
    """What was done or left out, with no bearing on the numbers that are there."""


#: By the names under which `result.json` stores them, the most pressing first.
LEVELS: dict[str, type[str]] = {
    "alarm": Alarm,
    "caution": str,
    "assumption": Assumption,
    "remark": Remark,
}


def level_of(warning: str) -> str:
    """
    >>> level_of(Remark("It took long.")), level_of("The data is short.")
    ('remark', 'caution')
    """
    return next((name for name, kind in LEVELS.items() if type(warning) is kind), "caution")


def of_level(warnings: Iterable[str], *levels: str) -> list[str]:
    return [warning for warning in warnings if level_of(warning) in levels]


def with_levels(warnings: list[str], levels: list[str] | None) -> list[str]:
    """Stored warnings as what they were. Without levels, all are cautions."""
    pairs = zip(warnings, levels or ["caution"] * len(warnings), strict=True)
    return [LEVELS.get(level, str)(warning) for warning, level in pairs]
