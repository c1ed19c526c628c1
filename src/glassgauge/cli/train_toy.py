"""`glassgauge train toy`."""

from typing import Annotated

from glassgauge.cli import options, task_options
from glassgauge.cli import training_options as training
from glassgauge.cli.forwarding import forward


def command(
    task: Annotated[
        str, task_options.option(help="autoencoder, or absolute to compute |x|.")
    ] = "autoencoder",
    features: Annotated[int, task_options.features()] = 5,
    sparsity: Annotated[float, task_options.sparsity()] = 0.9,
    importance: Annotated[str, task_options.importance()] = "1",
    correlation: Annotated[
        str,
        task_options.option(
            help="Within each group of features: none, correlated or anticorrelated."
        ),
    ] = "none",
    group_size: Annotated[
        int, task_options.option(help="Features in a group, with --correlation.")
    ] = 2,
    hidden: Annotated[int, training.hidden()] = 2,
    models: Annotated[int, training.models()] = 32,
    steps: Annotated[int, training.steps()] = 4_000,
    batch: Annotated[int, training.batch()] = 256,
    lr: Annotated[float, training.lr()] = 1e-2,
    weight_decay: Annotated[float, training.weight_decay()] = 0.0,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    out: options.Out = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Train feed-forward toy models of superposition, and explain the best.

    Each step draws fresh samples, and the learning rate falls to 0 along the run.
    """
    forward("train_toy", locals())
