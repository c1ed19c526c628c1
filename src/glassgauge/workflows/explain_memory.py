"""`glassgauge memory`."""

from dataclasses import replace
from typing import Any

from glassgauge import memory
from glassgauge.core import Result
from glassgauge.core.checks import one_of, real_number, whole_number
from glassgauge.core.limits import MAX_LENGTH, MAX_SAMPLES
from glassgauge.core.typing import PathLike
from glassgauge.io import rnn
from glassgauge.io.checkpoint import Checkpoint, source_name
from glassgauge.io.files import blaming
from glassgauge.io.models import as_checkpoint
from glassgauge.models import DelayTask, SparseInput
from glassgauge.models.delay import Importance, checked_importance
from glassgauge.models.rnn import ACTIVATIONS, READOUTS
from glassgauge.workflows.job import running
from glassgauge.workflows.presented import PresentedResult


def explain_memory(
    model: object,
    *,
    delay: int | None = None,
    sparsity: float | None = None,
    length: int | None = None,
    distribution: str | None = None,
    persistence: float | None = None,
    importance: Importance | None = None,
    activation: str | None = None,
    readout: str | None = None,
    noise: float = 0.0,
    max_lag: int | None = None,
    samples: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    out: PathLike | None = None,
    force: bool = False,
) -> PresentedResult:
    """What an RNN remembers, how that lies in its state, and its loss on the delay task.

    `model` is a path, a `torch.nn.Module`, a dict of arrays or an `Rnn`. A task option left at
    None comes from the task that the model records. Failing that there is no delay, and inputs
    are dense, independent and uniform, over 25 steps.

    >>> line = {"W_h": [[0, 0], [1, 0]], "W_x": [1, 0], "W_y": [0, 1]}
    >>> explain_memory(line, delay=1).measures["loss"]
    Measure(value=0.0, kind='exact', error=None, dims=())
    """
    with running("memory", seed=seed, threads=threads, out=out, force=force) as job:
        if activation is not None:
            one_of("activation", activation, ACTIVATIONS)
        if readout is not None:
            one_of("readout", readout, READOUTS)
        if samples is not None:
            whole_number("samples", samples, 2, MAX_SAMPLES)
        task_options = {
            "delay": delay,
            "length": length,
            "sparsity": sparsity,
            "distribution": distribution,
            "persistence": persistence,
            "importance": importance,
        }
        name = source_name(model)
        with blaming(name):
            checkpoint = as_checkpoint(model)
        result = memory_of(
            checkpoint,
            name,
            task_options={key: value for key, value in task_options.items() if value is not None},
            activation=activation,
            readout=readout,
            noise=real_number("noise", noise, least=0),
            max_lag=max_lag,
            samples=samples,
            seed=job.seed,
        )
        return job.finish(result, inputs={"model": name, "sha256": checkpoint.sha256})


def memory_of(
    checkpoint: Checkpoint,
    name: str,
    *,
    task_options: dict[str, Any] | None = None,
    activation: str | None = None,
    readout: str | None = None,
    noise: float = 0.0,
    max_lag: int | None = None,
    samples: int | None = None,
    seed: int = 0,
) -> Result:
    """Run the instrument on a checkpoint, with `task_options` over the task that it records."""
    with blaming(name):
        reading = rnn.build(checkpoint, activation=activation, readout=readout)
    network = reading.model
    recorded = network.task.to_options() if network.task else {}
    defaults: dict[str, Any] = DelayTask(delay=0).to_options() | {"delay": None}
    options = defaults | recorded | (task_options or {})
    checked_importance(options["importance"])
    result = memory.analyse(
        network,
        None if options["delay"] is None else DelayTask.from_options(**options),
        inputs=SparseInput(options["sparsity"], options["distribution"], options["persistence"]),
        length=whole_number("length", options["length"], 1, MAX_LENGTH),
        noise=noise,
        max_lag=max_lag,
        samples=samples,
        seed=seed,
    )
    return replace(
        result,
        inputs=options | result.inputs | {"noise": noise, "max_lag": max_lag},
        warnings=[*reading.warnings, *result.warnings],
    )
