"""`glassgauge memory`."""

from typing import Annotated, Any

from typer import Option

import glassgauge
from glassgauge.cli import options
from glassgauge.cli.network_options import Check, Layer, Map, RaiseLimits, State
from glassgauge.cli.output import run

_DATA = "Your own data"


def _about_data(metavar: str, text: str, default: str | bool = False) -> Any:
    return Option(metavar=metavar, help=text, show_default=default, rich_help_panel=_DATA)


def command(
    model: options.Model,
    data: Annotated[
        str | None,
        _about_data("FILE", "Measure on this: numbers in .npy, .npz, CSV or TSV, text, or ids."),
    ] = None,
    columns: Annotated[
        str | None,
        _about_data("LIST", "The inputs, by name or by number from 0.", "all but a time or index"),
    ] = None,
    vocab: Annotated[
        str | None, _about_data("FILE", "Each token's id: JSON, or one token a line.")
    ] = None,
    separator: Annotated[
        str | None, _about_data("TEXT", r"Split tokens into sequences here: ' ', '\n', or an id.")
    ] = None,
    washout: Annotated[
        int | None,
        _about_data(
            "N",
            "Leave out the first N steps of each sequence.",
            "the longest lag for one sequence, 0 for several",
        ),
    ] = None,
    limit: Annotated[
        int | None, _about_data("N", "Use the first N steps.", "as many as take some seconds")
    ] = None,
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
    layer: Layer = None,
    state: State = "h",
    map: Map = None,
    check: Check = None,
    raise_limits: RaiseLimits = 1.0,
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
            data=data,
            columns=columns,
            vocab=vocab,
            separator=separator,
            washout=washout,
            limit=limit,
            delay=delay,
            sparsity=sparsity,
            length=length,
            distribution=distribution,
            persistence=persistence,
            importance=None if importance is None else options.parse_importance(importance),
            activation=activation,
            readout=readout,
            layer=layer,
            state=state,
            map=map,
            check=check,
            raise_limits=raise_limits,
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
