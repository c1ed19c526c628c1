"""The options on a task's variables. The command line imports this, so it loads nothing heavy."""

from dataclasses import dataclass

from glassgauge.core.checks import real_number
from glassgauge.core.options import Options, option


@dataclass(frozen=True, eq=False)
class VariableOptions(Options):
    title = "Task variables and time"

    variables: object = option(
        "What each trial is about: a table with a row a trial, or a .npz of arrays.",
        metavar="FILE",
        otherwise=False,
        in_python="A DataFrame does too, or a dict of arrays that are (trials,) or (trials, time).",
    )
    dt: float | None = option(
        "How long a step lasts, in your own units. Times come in those too, as NAME_dt.",
        typed=float | None,
        metavar="TIME",
        otherwise="times are in steps",
    )

    def __post_init__(self) -> None:
        if self.dt is not None:
            object.__setattr__(self, "dt", real_number("dt", self.dt, above=0))
