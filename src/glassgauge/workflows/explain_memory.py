"""`glassgauge memory`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from glassgauge import memory
from glassgauge.core import InputError, Result
from glassgauge.core.checks import flag, real_number, whole_number
from glassgauge.core.limits import MAX_LENGTH, MAX_SAMPLES
from glassgauge.core.result import combined
from glassgauge.core.typing import PathLike, Progress
from glassgauge.io.files import blaming
from glassgauge.io.series import Columns
from glassgauge.io.text import Separator
from glassgauge.memory.analysis import analyse_on_data
from glassgauge.models import DelayTask, RecurrentStack, Rnn, SparseInput
from glassgauge.models.delay import DEFAULT_LENGTH, Importance, checked_importance
from glassgauge.workflows.job import Job, running
from glassgauge.workflows.networks import NetworkOptions, network_of
from glassgauge.workflows.presented import PresentedResult
from glassgauge.workflows.sequences import read_sequences
from glassgauge.workflows.sources import DataSource, ModelSource


def explain_memory(
    model: object,
    *,
    noise: float = 0.0,
    max_lag: int | None = None,
    samples: int | None = None,
    delay: int | None = None,
    sparsity: float | None = None,
    length: int | None = None,
    distribution: str | None = None,
    persistence: float | None = None,
    importance: Importance | None = None,
    data: object = None,
    columns: Columns | None = None,
    vocab: object = None,
    separator: Separator | None = None,
    limit: int | None = None,
    washout: int | None = None,
    activation: str | None = None,
    readout: str | None = None,
    layer: int | None = None,
    state: str = "h",
    map: str | Mapping[str, str] | None = None,
    check: object = None,
    raise_limits: float = 1.0,
    seed: int = 0,
    threads: int | None = None,
    out: PathLike | None = None,
    force: bool = False,
    progress: Progress | None = None,
) -> PresentedResult:
    """What an RNN remembers, how that lies in its state, and its loss on the delay task.

    `model` is a path, a `torch.nn.Module`, a dict of arrays or one of our own models. A task option
    left at None comes from the task that the model records. Failing that there is no delay, and
    inputs are dense, independent and uniform, over 25 steps.

    With `data`, a path, bytes or an array of numbers or token ids, memory is measured on that.

    >>> line = {"W_h": [[0, 0], [1, 0]], "W_x": [1, 0], "W_y": [0, 1]}
    >>> explain_memory(line, delay=1).measures["loss"]
    Measure(value=0.0, kind='exact', error=None, dims=())
    """
    with running(
        "memory", seed=seed, threads=threads, out=out, force=force, raise_limits=raise_limits
    ) as job:
        noise = real_number("noise", noise, least=0)
        if samples is not None:
            whole_number("samples", samples, 2, MAX_SAMPLES)
        task = {
            "delay": delay,
            "length": length,
            "sparsity": sparsity,
            "distribution": distribution,
            "persistence": persistence,
            "importance": importance,
        }
        sequences = DataSource.of(
            data, columns=columns, vocab=vocab, separator=separator, limit=limit, washout=washout
        )
        source = ModelSource.of(model)
        result = memory_of(
            source,
            job,
            progress,
            data=sequences,
            network=NetworkOptions(activation, readout, layer, state, map, check),
            task={key: value for key, value in task.items() if value is not None},
            noise=noise,
            max_lag=max_lag,
            samples=samples,
        )
        return job.finish(result, inputs=source.to_inputs())


def memory_of(
    source: ModelSource,
    job: Job,
    progress: Progress | None,
    *,
    data: DataSource | None,
    network: NetworkOptions,
    task: dict[str, Any] | None = None,
    noise: float = 0.0,
    max_lag: int | None = None,
    samples: int | None = None,
) -> Result:
    """Run the instrument on a model, with the options in `task` over the task that it records."""
    given = task or {}
    for option, value in (given | {"length": None, "samples": samples}).items():
        if data is not None and value is not None:
            raise InputError(
                f"{flag(option)} describes random inputs, which --data replaces. Leave one out."
            )
    reading = network_of(source, network)
    settings: dict[str, Any] = {"noise": noise, "max_lag": max_lag}
    common: dict[str, Any] = settings | {"seed": job.seed, "progress": progress}
    if data is None:
        result = _on_random_inputs(reading.model, given, samples=samples, **common)
    else:
        sequences, read = read_sequences(reading.model, data)
        length = given.get("length", DEFAULT_LENGTH)
        with blaming(data.name):
            result = analyse_on_data(
                reading.model, sequences, washout=data.washout, length=length, **common
            )
        result = combined("memory", read, result, inputs={"length": length})
    return replace(
        result,
        inputs=result.inputs | settings | network.to_inputs(),
        warnings=[*reading.warnings, *result.warnings],
    )


def _on_random_inputs(model: Rnn | RecurrentStack, given: dict[str, Any], **common: Any) -> Result:
    chosen = (model.task.to_options() if isinstance(model, Rnn) and model.task else {}) | given
    options: dict[str, Any] = DelayTask(delay=0).to_options() | {"delay": None} | chosen
    checked_importance(options["importance"])
    described = {key: options[key] for key in ("sparsity", "distribution", "persistence")}
    result = memory.analyse(
        model,
        None if options["delay"] is None else DelayTask.from_options(**options),
        inputs=SparseInput(**described) if described.keys() & chosen.keys() else None,
        length=whole_number("length", options["length"], 1, MAX_LENGTH),
        **common,
    )
    if result.inputs.get("driven_by") == "random tokens":
        options = {"length": options["length"]}
    return replace(result, inputs=options | result.inputs)
