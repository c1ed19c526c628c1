"""`glassgauge train modadd`."""

from typing import Annotated

from typer import Option

import glassgauge
from glassgauge.cli import options
from glassgauge.cli.output import run


def command(
    modulus: Annotated[int, Option(metavar="P", help="Learn (x + y) mod P.")] = 59,
    width: Annotated[int, Option(help="Size of the residual stream.")] = 128,
    heads: Annotated[int, Option(help="Attention heads, which share the width.")] = 4,
    neurons: Annotated[int, Option(help="ReLU neurons in the MLP.")] = 512,
    attention: Annotated[str, Option(help="constant or learned.")] = "constant",
    epochs: Annotated[int, Option(help="Full-batch AdamW steps.")] = 10_000,
    train_fraction: Annotated[float, Option(help="Share of the pairs to train on.")] = 0.8,
    lr: Annotated[float, Option(help="Learning rate.")] = 1e-3,
    weight_decay: Annotated[float, Option(help="AdamW's weight decay.")] = 1.0,
    checkpoint_every: Annotated[
        int, Option(metavar="EPOCHS", help="Save the model in --out this often; 0 for never.")
    ] = 1_000,
    device: Annotated[str, Option(help="A torch device, such as cpu or cuda.")] = "cpu",
    seed: options.Seed = 0,
    threads: options.Threads = None,
    out: options.Out = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Train a one-layer transformer on modular addition. Needs the torch extra.

    With --out, the same command takes up an interrupted run where it stopped.
    """
    run(
        lambda progress: glassgauge.train_modadd(
            modulus=modulus,
            width=width,
            heads=heads,
            neurons=neurons,
            attention=attention,
            epochs=epochs,
            train_fraction=train_fraction,
            lr=lr,
            weight_decay=weight_decay,
            checkpoint_every=checkpoint_every,
            device=device,
            seed=seed,
            threads=threads,
            out=out,
            force=force,
            progress=progress,
        ),
        as_json=as_json,
        out=out,
    )
