"""`glassgauge explain`."""

from collections.abc import Callable, Mapping
from functools import partial

from glassgauge.core import InputError, Result
from glassgauge.core.allowance import raised_limits
from glassgauge.core.checks import whole_number
from glassgauge.core.result import combined
from glassgauge.core.typing import PathLike, Progress
from glassgauge.factors.protocol import Protocol
from glassgauge.factors.tables import Work
from glassgauge.io.checkpoint import source_name
from glassgauge.io.files import blaming
from glassgauge.io.models import RECURRENT, as_checkpoint, family_of
from glassgauge.io.series import Columns, holds_numbers
from glassgauge.io.text import Separator
from glassgauge.memory import describe_toy
from glassgauge.models import ToyModel
from glassgauge.workflows.explain_factors import Request
from glassgauge.workflows.explain_memory import memory_of
from glassgauge.workflows.explain_modadd import modadd_of
from glassgauge.workflows.job import running
from glassgauge.workflows.networks import NetworkOptions
from glassgauge.workflows.presented import PresentedResult


def explain(
    model: object,
    *,
    data: object = None,
    vocab: object = None,
    separator: Separator | None = None,
    limit: int | None = None,
    columns: Columns | None = None,
    activation: str | None = None,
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
    """Recognise a model, and run the instruments that apply to it with their defaults.

    `model` is a path, a `torch.nn.Module`, a dict of arrays or one of our own models. With `data`,
    a recurrent network's memory is measured on that, and if it is tokens rather than numbers the
    network also gets its factor map. The other options are those of `explain_factors` and
    `explain_memory`.

    >>> explain({"W_h": [[0.5]], "W_x": [1.0]}).value("memory_window")
    7
    """
    with (
        running("explain", seed=seed, threads=threads, out=out, force=force) as job,
        raised_limits(raise_limits),
    ):
        if data is None and any(item is not None for item in (vocab, separator, limit, columns)):
            raise InputError(
                "--vocab, --separator, --limit and --columns describe the data. Add --data."
            )
        limit = None if limit is None else whole_number("limit", limit, 1)
        network = NetworkOptions(activation, layer=layer, state=state, map=map, check=check)
        name = source_name(model)
        with blaming(name):
            checkpoint = as_checkpoint(model)
            family = family_of(checkpoint, mapped=map is not None)
        results: dict[str, Result] = {}
        if family is RECURRENT:
            memory = partial(
                memory_of,
                checkpoint,
                name,
                network=network,
                data=data,
                vocab=vocab,
                separator=separator,
                limit=limit,
                columns=columns,
                seed=job.seed,
            )
            if data is None or columns is not None or (vocab is None and holds_numbers(data)):
                results["memory"] = memory()
            else:
                protocol, work = Protocol.of("heldout", 2, None, None), Work(job.threads, progress)
                text = Request(data, protocol, work, vocab=vocab, separator=separator, limit=limit)
                results = _beside(text.of_model(checkpoint, name, job.seed, network), memory)
        elif data is not None or network != NetworkOptions():
            raise InputError(
                f"{name}: It is not a recurrent network. Leave out --data, --activation, --layer, "
                "--state and --check."
            )
        elif family.model_class is ToyModel:
            with blaming(name):
                toy = family.build(checkpoint)
            results["toy"] = describe_toy(toy.model, seed=job.seed)
            results["toy"].warnings.extend(toy.warnings)
        else:
            results["modadd"] = modadd_of(checkpoint, name, seed=job.seed, threads=job.threads)
        inputs = {"model": name, "sha256": checkpoint.sha256, "instruments": list(results)}
        return job.finish(combined("explain", *results.values()), inputs=inputs)


def _beside(factors: Result, memory: Callable[[], Result]) -> dict[str, Result]:
    # The factor map leads, so that a caution about its controls opens the summary.
    try:
        return {"factors": factors, "memory": memory()}
    except InputError as error:
        factors.warnings.append(f"The memory instrument was left out. {error}")
        return {"factors": factors}
