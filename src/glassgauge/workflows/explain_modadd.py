"""`glassgauge modadd`."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from glassgauge import modadd
from glassgauge.core import Result
from glassgauge.core.typing import PathLike, Progress
from glassgauge.io import modadd as reader
from glassgauge.io.checkpoint import Checkpoint, source_name
from glassgauge.io.files import blaming
from glassgauge.io.models import as_checkpoint
from glassgauge.workflows.job import running
from glassgauge.workflows.presented import PresentedResult


def explain_modadd(
    model: object,
    *,
    config: PathLike | Mapping[str, Any] | None = None,
    modulus: int | None = None,
    attention: str | float | None = None,
    activation: str | None = None,
    exhaustive: bool = False,
    seed: int = 0,
    threads: int | None = None,
    out: PathLike | None = None,
    force: bool = False,
    progress: Progress | None = None,
) -> PresentedResult:
    """Which algorithm a modular-addition network uses, how exactly, and what that proves.

    `model` is a path, a `torch.nn.Module`, a dict of arrays or one of our own networks. `config`
    is a JSON file or a dict; `config_<id>.json` is found beside `model_<id>.pt` without it.

    >>> from glassgauge.modadd import integrator
    >>> explain_modadd(integrator(23, [2, 5, 7])).measures["certified_accuracy"]
    Measure(value=1.0, kind='bound', error=None, dims=())
    """
    with running("modadd", seed=seed, threads=threads, out=out, force=force) as job:
        options = reader.checked_options(
            modulus=modulus, attention=attention, activation=activation
        )
        name = source_name(model)
        with blaming(name):
            checkpoint = as_checkpoint(model)
        result = modadd_of(
            checkpoint,
            name,
            config=config,
            options=options,
            exhaustive=exhaustive,
            seed=job.seed,
            threads=job.threads,
            progress=progress,
        )
        return job.finish(result, inputs={"model": name, "sha256": checkpoint.sha256})


def modadd_of(
    checkpoint: Checkpoint,
    name: str,
    *,
    config: PathLike | Mapping[str, Any] | None = None,
    options: Mapping[str, Any] | None = None,
    exhaustive: bool = False,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Result:
    """Run the instrument on a checkpoint, with `options` over what it and its config record."""
    with blaming(name):
        reading = reader.build(checkpoint, config=config, **(options or {}))
        result = modadd.analyse(
            reading.model, exhaustive=exhaustive, seed=seed, threads=threads, progress=progress
        )
    used = reader.config_for(checkpoint, config)
    source = os.fspath(used) if isinstance(used, os.PathLike) else used
    return replace(
        result,
        inputs={"config": "<dict>" if isinstance(source, Mapping) else source} | result.inputs,
        warnings=[*reading.warnings, *result.warnings],
    )
