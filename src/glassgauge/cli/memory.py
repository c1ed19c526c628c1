"""`glassgauge memory`."""

from typing import Annotated

from typer import Option

import glassgauge
from glassgauge.cli import options
from glassgauge.cli.output import run


def command(
    model: options.Model,
    delay: Annotated[
        int | None, Option(metavar="K", help="Give the loss of repeating the input K steps later.")
    ] = None,
    sparsity: Annotated[
        float | None, Option(metavar="S", help=options.SPARSITY_HELP, show_default="0")
    ] = None,
    length: Annotated[
        int | None, Option(metavar="T", help="Steps in a sequence.", show_default="25")
    ] = None,
    distribution: Annotated[
        str | None,
        Option(help="An input that is on: uniform, gaussian or constant.", show_default="uniform"),
    ] = None,
    persistence: Annotated[
        float | None, Option(help=options.PERSISTENCE_HELP, show_default="0")
    ] = None,
    importance: Annotated[
        str | None, Option(help=options.IMPORTANCE_HELP, show_default="1")
    ] = None,
    activation: Annotated[
        str | None, Option(help="The recurrence: linear, tanh, relu or relu-pre.")
    ] = None,
    readout: Annotated[str | None, Option(help="The read-out: linear or relu.")] = None,
    noise: Annotated[
        float, Option(help="State noise for the capacity, for inputs of unit variance.")
    ] = 0.0,
    max_lag: Annotated[
        int | None, Option(help="The capacity curve's last lag.", show_default="until it ends")
    ] = None,
    samples: Annotated[
        int | None, Option(help="Sequences for the sampled loss.", show_default="about 20,000")
    ] = None,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    out: options.Out = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Show what an RNN remembers, how that lies in its state, and what the crowding costs.

    A model from `glassgauge train` records its task, which then supplies the defaults.
    """
    run(
        lambda _: glassgauge.explain_memory(
            model,
            delay=delay,
            sparsity=sparsity,
            length=length,
            distribution=distribution,
            persistence=persistence,
            importance=None if importance is None else options.parse_importance(importance),
            activation=activation,
            readout=readout,
            noise=noise,
            max_lag=max_lag,
            samples=samples,
            seed=seed,
            threads=threads,
            out=out,
            force=force,
        ),
        as_json=as_json,
        out=out,
    )
