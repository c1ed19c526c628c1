"""`glassgauge train toy`."""

from typing import Annotated

from typer import Option

import glassgauge
from glassgauge.cli import options
from glassgauge.cli.output import run


def command(
    task: Annotated[str, Option(help="autoencoder, or absolute to compute |x|.")] = "autoencoder",
    features: Annotated[int, Option(help="Inputs, and outputs.")] = 5,
    hidden: Annotated[int, Option(help="Hidden units.")] = 2,
    sparsity: Annotated[float, Option(metavar="S", help=options.SPARSITY_HELP)] = 0.9,
    importance: Annotated[str, Option(help=options.IMPORTANCE_HELP)] = "1",
    correlation: Annotated[
        str, Option(help="Within each group of features: none, correlated or anticorrelated.")
    ] = "none",
    group_size: Annotated[int, Option(help="Features in a group, with --correlation.")] = 2,
    models: Annotated[int, Option(help="Runs in the population.")] = 32,
    steps: Annotated[int, Option(help="AdamW steps.")] = 4_000,
    batch: Annotated[int, Option(help="Fresh samples in each step.")] = 256,
    lr: Annotated[float, Option(help="Learning rate at the start. It falls to 0.")] = 1e-2,
    weight_decay: Annotated[float, Option(help="AdamW's weight decay.")] = 0.0,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    out: options.Out = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Train feed-forward toy models of superposition, and explain the best."""
    run(
        lambda progress: glassgauge.train_toy(
            task=task,
            features=features,
            hidden=hidden,
            sparsity=sparsity,
            importance=options.parse_importance(importance),
            correlation=correlation,
            group_size=group_size,
            models=models,
            steps=steps,
            batch=batch,
            lr=lr,
            weight_decay=weight_decay,
            seed=seed,
            threads=threads,
            out=out,
            force=force,
            progress=progress,
        ),
        as_json=as_json,
        out=out,
    )
