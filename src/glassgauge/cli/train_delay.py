"""`glassgauge train delay`."""

from typing import Annotated

from glassgauge.cli import options
from glassgauge.cli import task_options as task
from glassgauge.cli import training_options as training
from glassgauge.cli.forwarding import forward


def command(
    delay: Annotated[int, task.delay()] = 7,
    sparsity: Annotated[float, task.sparsity()] = 0.0,
    length: Annotated[int, task.length()] = 25,
    persistence: Annotated[float, task.persistence()] = 0.0,
    features: Annotated[int, task.features()] = 1,
    importance: Annotated[str, task.importance()] = "1",
    hidden: Annotated[int, training.hidden()] = 2,
    activation: Annotated[
        str,
        training.network(help="The recurrence: linear, or relu-pre for h = W_x x + W_h ReLU(h)."),
    ] = "linear",
    readout: Annotated[str, training.network(help="The read-out: linear or relu.")] = "relu",
    bias: Annotated[bool, training.network("--bias", help="Give the output a bias.")] = False,
    models: Annotated[int, training.models()] = 1024,
    steps: Annotated[int, training.steps()] = 10_000,
    batch: Annotated[int, training.batch()] = 1,
    lr: Annotated[float, training.lr()] = 5e-3,
    weight_decay: Annotated[float, training.weight_decay()] = 0.01,
    rank: Annotated[
        str,
        training.option(
            help="exact, heldout or moving-average. auto is exact where there is a formula."
        ),
    ] = "auto",
    record_every: Annotated[
        int | None,
        training.option(metavar="STEPS", help="Record the best run's weights this often."),
    ] = None,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    out: options.Out = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Train a population of small RNNs on the delay task, and keep the best.

    Each step draws fresh sequences.
    """
    forward("train_delay", locals())
