"""`glassgauge compare`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from glassgauge.cli import network_options, options
from glassgauge.cli.forwarding import forward, with_flags
from glassgauge.workflows.explain.modadd_options import ArithmeticOptions
from glassgauge.workflows.explain.options import DataOptions, NetworkOptions
from glassgauge.workflows.explain.variable_options import VariableOptions


@with_flags()
def command(
    models: Annotated[
        list[str],
        Argument(
            metavar="MODEL...",
            help="A folder of checkpoints, or several models or stored results.",
            show_default=False,
        ),
    ],
    *,
    labels: Annotated[
        str | None,
        Option(
            metavar="LIST",
            help="A name for each model, with commas between. Numbers become the axis.",
            show_default="from the files' names",
        ),
    ] = None,
    instrument: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="memory, dynamics, factors or modadd.",
            show_default="those that explain would run",
        ),
    ] = None,
    influence: options.Influence = True,
    trials: VariableOptions,
    data: DataOptions,
    network: NetworkOptions,
    arithmetic: ArithmeticOptions,
    scheduler: options.Scheduler = None,
    raise_limits: network_options.RaiseLimits = 1.0,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    out: Annotated[
        Path | None,
        options.out(help="Keep each analysis here as it ends, then write the report and a CSV."),
    ] = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Explain checkpoints, seeds or rivals on the same samples, and say what changed.

    Running it again with the same --out analyses only the models that are new.
    """
    forward("compare", locals())
