"""`glassgauge explain`."""

import glassgauge
from glassgauge.cli import options
from glassgauge.cli.output import run


def command(
    model: options.Model,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    out: options.Out = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Recognise a model and run the instruments that apply to it."""
    run(
        lambda _: glassgauge.explain(model, seed=seed, threads=threads, out=out, force=force),
        as_json=as_json,
        out=out,
    )
