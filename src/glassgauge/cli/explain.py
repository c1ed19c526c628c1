"""`glassgauge explain`."""

from typing import Annotated

from typer import Option

import glassgauge
from glassgauge.cli import factors, options
from glassgauge.cli.output import run


def command(
    model: options.Model,
    data: Annotated[str | None, Option(metavar="FILE", help=factors.DATA_HELP)] = None,
    vocab: factors.Vocab = None,
    separator: factors.Separator = None,
    limit: factors.Limit = None,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    out: options.Out = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Recognise a model and run the instruments that apply to it.

    With --data, a recurrent network also gets its factor map.
    """
    run(
        lambda progress: glassgauge.explain(
            model,
            data=data,
            vocab=vocab,
            separator=separator,
            limit=limit,
            seed=seed,
            threads=threads,
            out=out,
            force=force,
            progress=progress,
        ),
        as_json=as_json,
        out=out,
    )
