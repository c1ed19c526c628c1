"""`glassgauge modadd`."""

import os
from collections.abc import Mapping
from dataclasses import replace

from glassgauge import modadd
from glassgauge.core import Result
from glassgauge.core.checks import one_of
from glassgauge.core.docstrings import sharing
from glassgauge.core.options import expanding
from glassgauge.core.parameters import RUNNING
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


@sharing(ArithmeticOptions.meanings(), RUNNING)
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

    What neither the file nor its config records is assumed, with a warning.

    Args:
        model: A path, a `torch.nn.Module`, a dict of arrays, one of our own models, or a
            `function(x, y)` from integer arrays to logits, which needs `modulus`.
        exhaustive: Whether to run every pair even above modulus 512, where pairs are otherwise
            sampled.
        config: The run's config, as a JSON file or a dict. Without it, `config_<id>.json` is found
            beside `model_<id>.pt`.
        attention: `learned`, `constant`, `uniform`, or the `attn_coeff` of Zhong et al., from 0 to
            1.
        activation: The MLP's: `relu`, `gelu`, `gelu-tanh`, `tanh` or `square`.
        code: Your own function, as "FILE.py:NAME". It is run on the path in `model`, and returns a
            module or a `function(x, y)`.
        site: In a module that is run, the submodule whose output the neurons get.
        check: A .npz file or a dict of `inputs` (x, y) with your own `outputs`. It stops unless
            ours match them.

    Returns:
        A result with the `accuracy`, the key `frequencies`, and the `algorithm`, which is pizza,
        clock or unclear. `certified_accuracy` is the share of pairs that are proved right. Where
        `integral_applies`, `abs_error` is how far each frequency's neurons are from their integral.

    Example:
        >>> from glassgauge import explain_modadd, modadd
        >>> explain_modadd(modadd.integrator(23, [2, 5, 7])).measures["certified_accuracy"]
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
    arithmetic: ArithmeticOptions,
    *,
    config: Config | None = None,
    attention: str | float | None = None,
    activation: str | None = None,
    site: object = None,
    check: object = None,
    exhaustive: bool = False,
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
            seed=job.seed,
            threads=job.threads,
            progress=job.progress,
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
