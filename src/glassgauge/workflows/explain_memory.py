"""`glassgauge memory`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from glassgauge import memory
from glassgauge.core import InputError, Result
from glassgauge.core.allowance import raised_limits
from glassgauge.core.checks import flag, one_of, real_number, whole_number
from glassgauge.core.limits import MAX_LENGTH, MAX_SAMPLES
from glassgauge.core.result import combined
from glassgauge.core.typing import PathLike
from glassgauge.io.checkpoint import Checkpoint, source_name
from glassgauge.io.files import blaming
from glassgauge.io.models import as_checkpoint
from glassgauge.io.series import Columns
from glassgauge.io.text import Separator
from glassgauge.memory.analysis import analyse_on_data
from glassgauge.models import DelayTask, RecurrentStack, Rnn, SparseInput
from glassgauge.models.delay import DEFAULT_LENGTH, Importance, checked_importance
from glassgauge.models.rnn import ACTIVATIONS, READOUTS
from glassgauge.workflows.job import running
from glassgauge.workflows.networks import NetworkOptions, network_of
from glassgauge.workflows.presented import PresentedResult
from glassgauge.workflows.sequences import read_sequences

_AS_RECORDED = NetworkOptions()


def explain_memory(
    model: object,
    *,
    data: object = None,
    columns: Columns | None = None,
    vocab: object = None,
    separator: Separator | None = None,
    washout: int | None = None,
    limit: int | None = None,
    delay: int | None = None,
    sparsity: float | None = None,
    length: int | None = None,
    distribution: str | None = None,
    persistence: float | None = None,
    importance: Importance | None = None,
    activation: str | None = None,
    readout: str | None = None,
    layer: int | None = None,
    state: str = "h",
    map: str | Mapping[str, str] | None = None,
    check: object = None,
    raise_limits: float = 1.0,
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

    With `data`, a path, bytes or an array of numbers or token ids, memory is measured on that.

    >>> line = {"W_h": [[0, 0], [1, 0]], "W_x": [1, 0], "W_y": [0, 1]}
    >>> explain_memory(line, delay=1).measures["loss"]
    Measure(value=0.0, kind='exact', error=None, dims=())
    """
    with (
        running("memory", seed=seed, threads=threads, out=out, force=force) as job,
        raised_limits(raise_limits),
    ):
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
            network=NetworkOptions(activation, readout, layer, state, map, check),
            data=data,
            vocab=vocab,
            separator=separator,
            limit=limit,
            columns=columns,
            washout=washout,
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
    network: NetworkOptions = _AS_RECORDED,
    data: object = None,
    vocab: object = None,
    separator: Separator | None = None,
    limit: int | None = None,
    columns: Columns | None = None,
    washout: int | None = None,
    task_options: dict[str, Any] | None = None,
    noise: float = 0.0,
    max_lag: int | None = None,
    samples: int | None = None,
    seed: int = 0,
) -> Result:
    """Run the instrument on a checkpoint, with `task_options` over the task that it records."""
    given = task_options or {}
    about_data = {"vocab": vocab, "separator": separator, "limit": limit, "columns": columns}
    if data is None:
        _refuse(about_data | {"washout": washout}, "describes a data file. Add --data.")
    else:
        about_task = given | {"length": None, "samples": samples}
        _refuse(about_task, "describes random inputs, which --data replaces. Leave one out.")
    reading = network_of(checkpoint, name, network)
    model, warnings = reading.model, list(reading.warnings)
    common: dict[str, Any] = {"noise": noise, "max_lag": max_lag, "seed": seed}
    if data is None:
        result = _on_random_inputs(model, given, samples=samples, **common)
    else:
        sequences, read = read_sequences(
            model, data, vocab=vocab, separator=separator, limit=limit, columns=columns
        )
        length = given.get("length", DEFAULT_LENGTH)
        with blaming(source_name(data)):
            result = analyse_on_data(model, sequences, washout=washout, length=length, **common)
        result = combined("memory", read, result, inputs={"length": length})
    return replace(
        result,
        inputs=result.inputs | {"noise": noise, "max_lag": max_lag},
        warnings=[*warnings, *result.warnings],
    )


def _refuse(options: dict[str, Any], reason: str) -> None:
    for option, value in options.items():
        if value is not None:
            raise InputError(f"{flag(option)} {reason}")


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
