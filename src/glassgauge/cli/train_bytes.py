"""`glassgauge train bytes`."""

from typing import Annotated

from glassgauge.cli import options
from glassgauge.cli import task_options as task
from glassgauge.cli import training_options as training
from glassgauge.cli.forwarding import forward


def command(
    data: Annotated[
        str, task.option(metavar="FILE", help="A text of any size.", show_default=False)
    ],
    bytes: Annotated[
        int | None,
        task.option(
            metavar="N", help="Train on the first N bytes.", show_default="all but the end"
        ),
    ] = None,
    hidden: Annotated[int | None, training.hidden(show_default="128")] = None,
    init: Annotated[
        str | None,
        training.network(help="gaussian, xavier, uniform or small.", show_default="gaussian"),
    ] = None,
    recurrent_std: Annotated[
        float | None, training.network(help="W_h's starting std, in place of that of --init.")
    ] = None,
    input_std: Annotated[float | None, training.network(help="The same for W_x.")] = None,
    preset: Annotated[
        str, training.option(help="adam or xavier for the note's streaming runs, or memoriser.")
    ] = "adam",
    optimizer: Annotated[
        str | None, training.option(help="sgd, adam or adamw.", show_default="adam")
    ] = None,
    epochs: Annotated[int | None, training.epochs(show_default="1")] = None,
    batch: Annotated[int | None, training.batch(show_default="16")] = None,
    window: Annotated[
        int | None, training.option(help="Steps to backpropagate through.", show_default="50")
    ] = None,
    lr: Annotated[float | None, training.lr(show_default="0.002, or 0.01 for sgd")] = None,
    schedule: Annotated[
        str | None, training.option(help="The rate: constant or cosine.", show_default="constant")
    ] = None,
    min_lr: Annotated[
        float | None, training.option(help="Where the cosine stops falling.", show_default="0")
    ] = None,
    clip: Annotated[
        float | None, training.option(help="Largest gradient norm.", show_default="5")
    ] = None,
    weight_decay: Annotated[
        float | None, training.weight_decay(show_default="0, or 0.01 for adamw")
    ] = None,
    keep: Annotated[
        str | None,
        training.option(help="The last epoch, or the best in training loss.", show_default="last"),
    ] = None,
    track: Annotated[
        int,
        training.option(metavar="N", help="Measure R², margin and std(W_h) N times on the way."),
    ] = 0,
    device: Annotated[str, training.device()] = "cpu",
    seed: options.Seed = 0,
    threads: options.Threads = None,
    out: options.Out = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Train a tanh RNN to predict the next byte. Only a --device other than cpu needs torch.

    The defaults shown are the adam preset's. A batch is stretches of text read side by side.
    With --out, the same command resumes a run that was interrupted.
    """
    forward("train_bytes", locals())
