"""`glassgauge explain`."""

from collections.abc import Mapping
from functools import partial

from glassgauge.core import InputError, Result
from glassgauge.core.result import combined
from glassgauge.core.typing import PathLike, Progress
from glassgauge.factors.protocol import Protocol
from glassgauge.io.files import blaming
from glassgauge.io.models import RECURRENT, family_of
from glassgauge.io.series import Columns, holds_numbers
from glassgauge.io.text import Separator
from glassgauge.memory import describe_toy
from glassgauge.models import ToyModel
from glassgauge.workflows.explain_factors import factors_of
from glassgauge.workflows.explain_memory import memory_of
from glassgauge.workflows.explain_modadd import modadd_of
from glassgauge.workflows.job import Job, running
from glassgauge.workflows.networks import NetworkOptions
from glassgauge.workflows.presented import PresentedResult
from glassgauge.workflows.sources import DataSource, ModelSource


def explain(
    model: object,
    *,
    data: object = None,
    columns: Columns | None = None,
    vocab: object = None,
    separator: Separator | None = None,
    limit: int | None = None,
    washout: int | None = None,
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
    with running(
        "explain", seed=seed, threads=threads, out=out, force=force, raise_limits=raise_limits
    ) as job:
        sequences = DataSource.of(
            data, columns=columns, vocab=vocab, separator=separator, limit=limit, washout=washout
        )
        network = NetworkOptions(activation, layer=layer, state=state, map=map, check=check)
        source = ModelSource.of(model)
        with blaming(source.name):
            family = family_of(source.checkpoint, mapped=map is not None)
        is_toy = family.model_class is ToyModel
        if family is RECURRENT:
            results = _of_recurrent(source, sequences, network, job, progress)
        elif data is not None or network != NetworkOptions(None if is_toy else activation):
            raise InputError(
                f"{source.name}: It is not a recurrent network. Leave out --data, "
                f"{'--activation, ' * is_toy}--layer, --state and --check."
            )
        elif is_toy:
            with blaming(source.name):
                toy = family.build(source.checkpoint)
            results = {"toy": describe_toy(toy.model, seed=job.seed)}
            results["toy"].warnings.extend(toy.warnings)
        else:
            options = {"activation": activation}
            results = {"modadd": modadd_of(source, job, progress, options=options)}
        inputs = source.to_inputs() | {"instruments": list(results)}
        # The first instrument's digest of the tokens stands: memory may read fewer of them.
        first = next(iter(results.values())).inputs
        return job.finish(combined("explain", *results.values(), inputs=first), inputs=inputs)


def _of_recurrent(
    source: ModelSource,
    data: DataSource | None,
    network: NetworkOptions,
    job: Job,
    progress: Progress | None,
) -> dict[str, Result]:
    memory = partial(memory_of, source, job, progress, data=data, network=network)
    if (
        data is None
        or data.columns is not None
        or (data.vocab is None and holds_numbers(data.data))
    ):
        return {"memory": memory()}
    # The factor map leads, so that a caution about its controls opens the summary.
    protocol = Protocol.of("heldout", 2, None, data.washout)
    factors = factors_of(source, job, progress, data=data, network=network, protocol=protocol)
    try:
        return {"factors": factors, "memory": memory()}
    except InputError as error:
        factors.warnings.append(f"The memory instrument was left out. {error}")
        return {"factors": factors}
