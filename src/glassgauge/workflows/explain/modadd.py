"""`glassgauge modadd`."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from glassgauge import modadd
from glassgauge.core import Result
from glassgauge.core.typing import PathLike, Progress
from glassgauge.io import modadd as reader
from glassgauge.io.files import blaming
from glassgauge.io.modadd import Config
from glassgauge.workflows.command_result import CommandResult
from glassgauge.workflows.explain.given import GivenModel
from glassgauge.workflows.job import Job, running


def explain_modadd(
    model: object,
    *,
    exhaustive: bool = False,
    config: Config | None = None,
    modulus: int | None = None,
    attention: str | float | None = None,
    activation: str | None = None,
    raise_limits: float = 1.0,
    seed: int = 0,
    threads: int | None = None,
    out: PathLike | None = None,
    force: bool = False,
    progress: Progress | None = None,
) -> CommandResult:
    """Which algorithm a modular-addition network uses, how exactly, and what that proves.

    `model` is a path, a `torch.nn.Module`, a dict of arrays or one of our own models. `config`
    is a JSON file or a dict; `config_<id>.json` is found beside `model_<id>.pt` without it.

    >>> from glassgauge.modadd import integrator
    >>> explain_modadd(integrator(23, [2, 5, 7])).measures["certified_accuracy"]
    Measure(value=1.0, kind='bound', error=None, dims=())
    """
    with running(
        "modadd", seed=seed, threads=threads, out=out, force=force, raise_limits=raise_limits
    ) as job:
        options = reader.checked_options(
            modulus=modulus, attention=attention, activation=activation
        )
        source = GivenModel.of(model)
        result = modadd_of(
            source, job, progress, config=config, options=options, exhaustive=exhaustive
        )
        return job.finish(result, inputs=source.to_inputs())


def modadd_of(
    source: GivenModel,
    job: Job,
    progress: Progress | None,
    *,
    config: Config | None = None,
    options: Mapping[str, Any] | None = None,
    exhaustive: bool = False,
) -> Result:
    """Run the instrument on a model, with `options` over what it and its config record."""
    checkpoint = source.checkpoint
    with blaming(source.name):
        reading = reader.build(checkpoint, config=config, **(options or {}))
        result = modadd.analyse(
            reading.model,
            exhaustive=exhaustive,
            seed=job.seed,
            threads=job.threads,
            progress=progress,
        )
    used = reader.config_for(checkpoint, config)
    named = os.fspath(used) if isinstance(used, os.PathLike) else used
    return replace(
        result,
        inputs={"config": "<dict>" if isinstance(named, Mapping) else named} | result.inputs,
        warnings=[*reading.warnings, *result.warnings],
    )
