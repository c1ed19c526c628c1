"""`glassgauge reproduce`."""

import itertools
import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import glassgauge
from glassgauge.cli import options
from glassgauge.cli.output import run

_FOLDER = "glassgauge-reproduce"


def command(
    claims: Annotated[
        list[str] | None,
        Argument(
            metavar="[PAPER or CLAIM ...]",
            help="memory, modadd, factors, or ids from --list.",
            show_default="all",
        ),
    ] = None,
    quick: Annotated[
        bool, Option("--quick", help="Shrink the slow experiments, and say where.")
    ] = False,
    list: Annotated[bool, Option("--list", help="Show the claims, and run none.")] = False,
    data: Annotated[
        str | None,
        Option(
            metavar="FILE",
            help="The text for the factors paper: enwik9, or a start of it.",
            show_default="Python's help topics",
        ),
    ] = None,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    out: options.Out = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Run the claims of the three papers, and judge each from what it measures.

    Without --out, the report goes to a folder called glassgauge-reproduce.
    After an interruption, the same command goes on from the last finished experiment.
    """
    folder = out or (None if list else _first_unfinished(force))
    run(
        lambda progress: glassgauge.reproduce(
            claims,
            quick=quick,
            list=list,
            data=data,
            seed=seed,
            threads=threads,
            out=folder,
            force=force,
            progress=progress,
        ),
        as_json=as_json,
        out=folder,
        closing="Run some with: glassgauge reproduce PAPER or CLAIM ..." if list else None,
    )


def _first_unfinished(force: bool) -> Path:
    names = itertools.chain([_FOLDER], (f"{_FOLDER}-{number}" for number in itertools.count(2)))
    return next(Path(n) for n in names if force or not os.path.lexists(Path(n, "result.json")))
