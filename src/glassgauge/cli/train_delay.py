"""`glassgauge train delay`."""

from typing import Annotated

from typer import Option

import glassgauge
from glassgauge.cli import options
from glassgauge.cli.output import run


def command(
    delay: Annotated[int, Option(metavar="K", help="Repeat the input K steps later.")] = 7,
    sparsity: Annotated[float, Option(metavar="S", help=options.SPARSITY_HELP)] = 0.0,
    length: Annotated[int, Option(metavar="T", help="Steps in a sequence.")] = 25,
    persistence: Annotated[float, Option(help=options.PERSISTENCE_HELP)] = 0.0,
    features: Annotated[int, Option(help="Inputs, and outputs, at each step.")] = 1,
    importance: Annotated[str, Option(help=options.IMPORTANCE_HELP)] = "1",
    hidden: Annotated[int, Option(help="Hidden units.")] = 2,
    activation: Annotated[
        str, Option(help="linear, or relu-pre for h = W_x x + W_h ReLU(h).")
    ] = "linear",
    readout: Annotated[str, Option(help="The read-out: linear or relu.")] = "relu",
    bias: Annotated[bool, Option("--bias", help="Give the output a bias.")] = False,
    models: Annotated[int, Option(help="Runs in the population.")] = 1024,
    steps: Annotated[int, Option(help="AdamW steps.")] = 10_000,
    batch: Annotated[int, Option(help="Fresh sequences in each step.")] = 1,
    lr: Annotated[float, Option(help="Learning rate.")] = 5e-3,
    weight_decay: Annotated[float, Option(help="AdamW's weight decay.")] = 0.01,
    rank: Annotated[
        str,
        Option(help="exact, heldout or moving-average. auto is exact where there is a formula."),
    ] = "auto",
    record_every: Annotated[
        int | None, Option(metavar="STEPS", help="Record the best run's weights this often.")
    ] = None,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    out: options.Out = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Train a population of small RNNs on the delay task, and keep the best."""
    run(
        lambda progress: glassgauge.train_delay(
            delay=delay,
            sparsity=sparsity,
            length=length,
            persistence=persistence,
            features=features,
            importance=options.parse_importance(importance),
            hidden=hidden,
            activation=activation,
            readout=readout,
            bias=bias,
            models=models,
            steps=steps,
            batch=batch,
            lr=lr,
            weight_decay=weight_decay,
            rank=rank,
            record_every=record_every,
            seed=seed,
            threads=threads,
            out=out,
            force=force,
            progress=progress,
        ),
        as_json=as_json,
        out=out,
    )
