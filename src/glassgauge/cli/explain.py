"""`glassgauge explain`."""

from typing import Annotated

from typer import Option

import glassgauge
from glassgauge.cli import factors, network_options, options
from glassgauge.cli.output import run

_DATA_HELP = "A text, token ids in .npy, or a series of numbers in .npy, .npz, CSV or TSV."
_COLUMNS_HELP = "The columns of a series that are the inputs, with commas between."


def command(
    model: options.Model,
    data: Annotated[str | None, Option(metavar="FILE", help=_DATA_HELP)] = None,
    vocab: factors.Vocab = None,
    separator: factors.Separator = None,
    limit: factors.Limit = None,
    columns: Annotated[str | None, Option(metavar="LIST", help=_COLUMNS_HELP)] = None,
    activation: network_options.Activation = None,
    layer: network_options.Layer = None,
    state: network_options.State = "h",
    map: network_options.Map = None,
    check: network_options.Check = None,
    raise_limits: network_options.RaiseLimits = 1.0,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    out: options.Out = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Recognise a model and run the instruments that apply to it.

    With --data, a recurrent network's memory is measured on that data, and for tokens it also
    gets its factor map.
    """
    run(
        lambda progress: glassgauge.explain(
            model,
            data=data,
            vocab=vocab,
            separator=separator,
            limit=limit,
            columns=columns,
            activation=activation,
            layer=layer,
            state=state,
            map=map,
            check=check,
            raise_limits=raise_limits,
            seed=seed,
            threads=threads,
            out=out,
            force=force,
            progress=progress,
        ),
        as_json=as_json,
        out=out,
    )
