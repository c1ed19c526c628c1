"""`glassgauge reproduce`."""

from typing import Annotated

from typer import Argument, Exit, Option

from glassgauge.cli import options
from glassgauge.cli.forwarding import default_folder, forward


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
    long_text: Annotated[
        str | None,
        Option(
            metavar="FILE",
            help="Over 500 million bytes that stand in for enwik9 in the factors-linux claims.",
        ),
    ] = None,
    seeds: Annotated[
        int,
        Option(help="Judge each claim that rests on training at so many seeds, from --seed up."),
    ] = 1,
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
    if out is None and not list:
        out = default_folder("glassgauge-reproduce", force=force, taken_by="result.json")
    result = forward("reproduce", locals(), "Run one: glassgauge reproduce CLAIM" if list else None)
    if result.run.get("broken_claims"):
        raise Exit(1)
