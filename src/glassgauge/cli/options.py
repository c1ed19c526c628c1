"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from glassgauge.core import InputError

_COMMON = "Output and running"

Model = Annotated[
    str,
    typer.Argument(metavar="MODEL", help="A .npz, .safetensors or .pt file.", show_default=False),
]
Seed = Annotated[int, typer.Option(help="Seed of all random numbers.", rich_help_panel=_COMMON)]
Threads = Annotated[
    int | None,
    typer.Option(help="Threads to use.", show_default="all cores", rich_help_panel=_COMMON),
]
Out = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR",
        help="Write report.html, result.json, arrays.nc and any trained model here.",
        rich_help_panel=_COMMON,
    ),
]
Force = Annotated[
    bool,
    typer.Option("--force", help="Replace an earlier result in --out.", rich_help_panel=_COMMON),
]
Json = Annotated[
    bool,
    typer.Option("--json", help="Print result.json and nothing else.", rich_help_panel=_COMMON),
]

SPARSITY_HELP = "The chance that an input is 0, from 0 to below 1."
PERSISTENCE_HELP = (
    "Correlation between neighbouring inputs being on: 0 is independent, else Markov."
)
IMPORTANCE_HELP = "Each feature's weight in the loss, as 1,0.5,0.1; or one ratio r for 1, r, r², …"


def parse_importance(text: str) -> float | list[float]:
    try:
        numbers = [float(part) for part in text.split(",")]
    except ValueError:
        raise InputError(
            f"--importance must be a number, or numbers with commas between, not {text!r}."
        ) from None
    return numbers if len(numbers) > 1 else numbers[0]
