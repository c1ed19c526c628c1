"""`glassgauge modadd`."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace

from glassgauge import modadd
from glassgauge.core import Result
from glassgauge.core.checks import one_of
from glassgauge.core.options import expanding
from glassgauge.core.typing import PathLike, Progress
from glassgauge.io import modadd as reader
from glassgauge.io.checkpoint import source_name
from glassgauge.io.data.pairs import read_pairs
from glassgauge.io.files import blaming
from glassgauge.io.modadd import Config
from glassgauge.models.modadd_function import ModaddFunction
from glassgauge.models.modadd_task import OPERATIONS, UNKNOWN
from glassgauge.workflows.command_result import CommandResult
from glassgauge.workflows.explain.given import GivenModel
from glassgauge.workflows.explain.modadd_network import open_arithmetic
from glassgauge.workflows.explain.modadd_options import ArithmeticOptions
from glassgauge.workflows.job import Job, running


@expanding()
def explain_modadd(
    model: object,
    *,
    exhaustive: bool = False,
    config: Config | None = None,
    arithmetic: ArithmeticOptions,
    attention: str | float | None = None,
    activation: str | None = None,
    code: str | None = None,
    site: str | None = None,
    check: object = None,
    raise_limits: float = 1.0,
    seed: int = 0,
    threads: int | None = None,
    out: PathLike | None = None,
    force: bool = False,
    progress: Progress | None = None,
) -> CommandResult:
    """Which algorithm a modular-arithmetic network uses, how exactly, and what that proves.

    `model` is a path, a `torch.nn.Module`, a dict of arrays, one of our own models, or a
    `function(x, y)` from integer arrays to logits, which needs `modulus`. `config` is a JSON file
    or a dict; `config_<id>.json` is found beside `model_<id>.pt` without it.

    `operation` is otherwise read from the answers, and `train_pairs` has a row (x, y) for each
    training pair. `code`, as "FILE.py:NAME", makes the module or function from the path. `site`
    names the submodule that feeds its neurons. `check` holds `inputs` and your own `outputs`.

    >>> from glassgauge.modadd import integrator
    >>> explain_modadd(integrator(23, [2, 5, 7])).measures["certified_accuracy"]
    Measure(value=1.0, kind='bound', error=None, dims=())
    """
    with running(
        "modadd",
        seed=seed,
        threads=threads,
        out=out,
        force=force,
        progress=progress,
        raise_limits=raise_limits,
    ) as job:
        source = GivenModel.of(model, code, of_pairs=True)
        result = modadd_of(
            source,
            job,
            job.progress,
            arithmetic,
            config=config,
            attention=attention,
            activation=activation,
            site=site,
            check=check,
            exhaustive=exhaustive,
        )
        return job.finish(result, inputs=source.to_inputs())


def modadd_of(
    source: GivenModel,
    job: Job,
    progress: Progress | None,
    arithmetic: ArithmeticOptions,
    *,
    config: Config | None = None,
    attention: str | float | None = None,
    activation: str | None = None,
    site: object = None,
    check: object = None,
    exhaustive: bool = False,
    progress_frequencies: Sequence[int] | None = None,
) -> Result:
    """Run the instrument on a model, with the options over what it and its config record."""
    options = reader.checked_options(
        modulus=arithmetic.modulus, attention=attention, activation=activation
    )
    if (operation := arithmetic.operation) is not None:
        one_of("operation", operation, (*OPERATIONS, UNKNOWN))
    reading = open_arithmetic(source, config, options, site, check)
    seen, warnings = None, reading.warnings
    if (pairs := arithmetic.train_pairs) is not None:
        with blaming(source_name(pairs)):
            seen, notes = read_pairs(pairs, reading.model.modulus)
        warnings = warnings + notes
    with blaming(source.name):
        result = modadd.analyse(
            reading.model,
            exhaustive=exhaustive,
            operation=operation,
            train_pairs=seen,
            progress_frequencies=progress_frequencies,
            seed=job.seed,
            threads=job.threads,
            progress=progress,
        )
    is_code = isinstance(reading.model, ModaddFunction)
    used = None if is_code else reader.config_for(source.checkpoint, config)
    named = os.fspath(used) if isinstance(used, os.PathLike) else used
    files = {"train_pairs": pairs, "check": check}
    given: dict[str, object] = {
        name: source_name(file) for name, file in files.items() if file is not None
    }
    given |= {
        name: value for name, value in {"operation": operation, "site": site}.items() if value
    }
    return replace(
        result,
        inputs={"config": "<dict>" if isinstance(named, Mapping) else named}
        | result.inputs
        | given,
        warnings=[*warnings, *result.warnings],
    )
