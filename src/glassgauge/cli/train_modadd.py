"""`glassgauge train modadd`."""

from typing import Annotated

from glassgauge.cli import options
from glassgauge.cli import task_options as task
from glassgauge.cli import training_options as training
from glassgauge.cli.forwarding import forward


def command(
    modulus: Annotated[int, task.option(metavar="P", help="The p of (x + y) mod p.")] = 59,
    operation: Annotated[str, task.option(help="add, subtract, multiply or divide.")] = "add",
    train_fraction: Annotated[float, task.option(help="Share of the pairs to train on.")] = 0.8,
    width: Annotated[int, training.network(help="Size of the residual stream.")] = 128,
    heads: Annotated[int, training.network(help="Attention heads, which share the width.")] = 4,
    neurons: Annotated[int, training.network(help="ReLU neurons in the MLP.")] = 512,
    attention: Annotated[str, training.network(help="constant or learned.")] = "constant",
    epochs: Annotated[int, training.epochs()] = 10_000,
    lr: Annotated[float, training.lr()] = 1e-3,
    weight_decay: Annotated[float, training.weight_decay()] = 1.0,
    checkpoint_every: Annotated[
        int,
        training.option(metavar="EPOCHS", help="Save the model in --out this often; 0 for never."),
    ] = 1_000,
    device: Annotated[str, training.device()] = "cpu",
    seed: options.Seed = 0,
    threads: options.Threads = None,
    out: options.Out = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Train a one-layer transformer on modular arithmetic. Needs the torch extra.

    An epoch is one AdamW step on all the training pairs.
    With --out, the same command resumes a run that was interrupted.
    """
    forward("train_modadd", locals())
