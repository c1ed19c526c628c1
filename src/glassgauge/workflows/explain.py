"""`glassgauge explain`."""

from glassgauge.core import InputError, Result
from glassgauge.core.checks import whole_number
from glassgauge.core.result import combined
from glassgauge.core.typing import PathLike, Progress
from glassgauge.factors.protocol import Protocol
from glassgauge.factors.tables import Work
from glassgauge.io.checkpoint import Checkpoint, source_name
from glassgauge.io.files import blaming
from glassgauge.io.models import as_checkpoint, family_of
from glassgauge.io.text import Separator
from glassgauge.memory import describe_toy
from glassgauge.models import Rnn, ToyModel
from glassgauge.workflows.explain_factors import Request
from glassgauge.workflows.explain_memory import memory_of
from glassgauge.workflows.explain_modadd import modadd_of
from glassgauge.workflows.job import running
from glassgauge.workflows.presented import PresentedResult


def explain(
    model: object,
    *,
    data: object = None,
    vocab: object = None,
    separator: Separator | None = None,
    limit: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    out: PathLike | None = None,
    force: bool = False,
    progress: Progress | None = None,
) -> PresentedResult:
    """Recognise a model, and run the instruments that apply to it with their defaults.

    `model` is a path, a `torch.nn.Module`, a dict of arrays or one of our own models. With `data`,
    a text as `explain_factors` takes it, a recurrent network also gets its factor map.

    >>> explain({"W_h": [[0.5]], "W_x": [1.0]}).value("memory_window")
    7
    """
    with running("explain", seed=seed, threads=threads, out=out, force=force) as job:
        if data is None and any(option is not None for option in (vocab, separator, limit)):
            raise InputError("--vocab, --separator and --limit describe a text. Add --data.")
        text = None
        if data is not None:
            text = Request(
                data,
                Protocol.of("heldout", 2, None, None),
                Work(job.threads, progress),
                vocab=vocab,
                separator=separator,
                limit=None if limit is None else whole_number("limit", limit, 1),
            )
        name = source_name(model)
        with blaming(name):
            checkpoint = as_checkpoint(model)
            family = family_of(checkpoint)
        results: dict[str, Result] = {}
        if family.model_class is Rnn:
            results = _of_recurrent(checkpoint, name, text, job.seed)
        elif text is not None:
            raise InputError(f"{name}: It is not a recurrent network. Leave out --data.")
        elif family.model_class is ToyModel:
            with blaming(name):
                toy = family.build(checkpoint)
            results["toy"] = describe_toy(toy.model, seed=job.seed)
            results["toy"].warnings.extend(toy.warnings)
        else:
            results["modadd"] = modadd_of(checkpoint, name, seed=job.seed, threads=job.threads)
        inputs = {"model": name, "sha256": checkpoint.sha256, "instruments": list(results)}
        return job.finish(combined("explain", *results.values()), inputs=inputs)


def _of_recurrent(
    checkpoint: Checkpoint, name: str, text: Request | None, seed: int
) -> dict[str, Result]:
    if text is None:
        return {"memory": memory_of(checkpoint, name, seed=seed)}
    # The factor map leads, so that a caution about its controls opens the summary.
    factors = text.of_model(checkpoint, name, seed)
    try:
        return {"factors": factors, "memory": memory_of(checkpoint, name, seed=seed)}
    except InputError as error:
        factors.warnings.append(f"The memory instrument was left out. {error}")
        return {"factors": factors}
