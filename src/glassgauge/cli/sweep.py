"""`glassgauge sweep`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from glassgauge.cli import options
from glassgauge.cli.forwarding import forward
from glassgauge.cli.output import refusing_bad_input
from glassgauge.core import InputError

_AFTER_A_DRY_RUN = "Nothing was written. Leave out --dry-run to run it."


@refusing_bad_input()
def command(
    spec: Annotated[
        str,
        Argument(metavar="SPEC", help="A TOML file: what to run, and over which grid."),
    ],
    scheduler: options.Scheduler = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Check the spec, count the cells and estimate the time.")
    ] = False,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    out: Annotated[
        Path | None,
        options.out(
            help="Keep each cell here as it ends, then write sweep.nc, sweep.csv and the report."
        ),
    ] = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Train and explain a network at every point of a grid.

    Running it again with the same --out does only the cells that are missing or failed.
    """
    if out is None and not dry_run:
        raise InputError("Give --out DIR, or the cells would be run and then thrown away.")
    result = forward("sweep", locals(), _AFTER_A_DRY_RUN if dry_run else None)
    if result.value("cells_failed"):
        raise Exit(1)
