"""`glassgauge train bytes`."""

from typing import Annotated

from typer import Option

import glassgauge
from glassgauge.cli import options
from glassgauge.cli.output import run


def command(
    data: Annotated[str, Option(metavar="FILE", help="A text of any size.", show_default=False)],
    preset: Annotated[
        str, Option(help="adam or xavier for the note's streaming runs, or memoriser.")
    ] = "adam",
    hidden: Annotated[int | None, Option(help="Hidden units.", show_default="128")] = None,
    optimizer: Annotated[
        str | None, Option(help="sgd, adam or adamw.", show_default="adam")
    ] = None,
    init: Annotated[
        str | None, Option(help="gaussian, xavier or uniform.", show_default="gaussian")
    ] = None,
    recurrent_std: Annotated[
        float | None, Option(help="W_h's starting std, in place of that of --init.")
    ] = None,
    input_std: Annotated[float | None, Option(help="The same for W_x.")] = None,
    bytes: Annotated[
        int | None,
        Option(metavar="N", help="Train on the first N bytes.", show_default="all but the end"),
    ] = None,
    epochs: Annotated[int | None, Option(help="Passes over them.", show_default="1")] = None,
    batch: Annotated[
        int | None, Option(help="Stretches of text read side by side.", show_default="16")
    ] = None,
    window: Annotated[
        int | None, Option(help="Steps to backpropagate through.", show_default="50")
    ] = None,
    lr: Annotated[
        float | None, Option(help="Learning rate.", show_default="0.002, or 0.01 for sgd")
    ] = None,
    schedule: Annotated[
        str | None, Option(help="The rate: constant or cosine.", show_default="constant")
    ] = None,
    clip: Annotated[float | None, Option(help="Largest gradient norm.", show_default="5")] = None,
    weight_decay: Annotated[
        float | None, Option(help="Weight decay.", show_default="0, or 0.01 for adamw")
    ] = None,
    track: Annotated[
        int, Option(metavar="N", help="Measure R², margin and std(W_h) N times on the way.")
    ] = 0,
    device: Annotated[str, Option(help="A torch device.")] = "cpu",
    seed: options.Seed = 0,
    threads: options.Threads = None,
    out: options.Out = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Train a tanh RNN to predict the next byte. The defaults shown are the adam preset's.

    With --out, the same command resumes a run that was interrupted.
    """
    run(
        lambda progress: glassgauge.train_bytes(
            data=data,
            preset=preset,
            hidden=hidden,
            optimizer=optimizer,
            init=init,
            recurrent_std=recurrent_std,
            input_std=input_std,
            bytes=bytes,
            epochs=epochs,
            batch=batch,
            window=window,
            lr=lr,
            schedule=schedule,
            clip=clip,
            weight_decay=weight_decay,
            track=track,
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
