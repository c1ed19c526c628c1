"""`glassgauge explain`."""

from glassgauge.core.result import combined
from glassgauge.core.typing import PathLike
from glassgauge.io.checkpoint import source_name
from glassgauge.io.files import blaming
from glassgauge.io.models import as_checkpoint, family_of
from glassgauge.models import Rnn
from glassgauge.workflows.explain_memory import memory_of
from glassgauge.workflows.explain_modadd import modadd_of
from glassgauge.workflows.job import running
from glassgauge.workflows.presented import PresentedResult


def explain(
    model: object,
    *,
    seed: int = 0,
    threads: int | None = None,
    out: PathLike | None = None,
    force: bool = False,
) -> PresentedResult:
    """Recognise a model, and run the instruments that apply to it with their defaults.

    `model` is a path, a `torch.nn.Module`, a dict of arrays or one of our own models.

    >>> explain({"W_h": [[0.5]], "W_x": [1.0]}).value("memory_window")
    7
    """
    with running("explain", seed=seed, threads=threads, out=out, force=force) as job:
        name = source_name(model)
        with blaming(name):
            checkpoint = as_checkpoint(model)
            family = family_of(checkpoint)
        results = {}
        if family.model_class is Rnn:
            results["memory"] = memory_of(checkpoint, name, seed=job.seed)
        else:
            results["modadd"] = modadd_of(checkpoint, name, seed=job.seed, threads=job.threads)
        inputs = {"model": name, "sha256": checkpoint.sha256, "instruments": list(results)}
        return job.finish(combined("explain", *results.values()), inputs=inputs)
