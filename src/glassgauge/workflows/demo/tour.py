"""`glassgauge demo`."""

import itertools
from dataclasses import replace

from glassgauge.core import Result
from glassgauge.core.docstrings import sharing
from glassgauge.core.parameters import RUNNING
from glassgauge.core.typing import PathLike, Progress
from glassgauge.workflows.command_result import CommandResult
from glassgauge.workflows.demo.factors import demo_factors
from glassgauge.workflows.demo.flipflop import demo_flipflop
from glassgauge.workflows.demo.modadd import demo_modadd
from glassgauge.workflows.explain.memory import explain_memory
from glassgauge.workflows.job import running
from glassgauge.workflows.train.delay import train_delay

#: One population on each side of the phase change.
SPARSITIES = {"dense": 0.0, "sparse": 0.9}
_SUMMARY = ("loss", "top_k_theta_degrees", "top_spectral_radius")
_WITH_CONTROLS = ("mean_r2", "mean_r2_future", "mean_r2_untrained")


@sharing(RUNNING)
def demo(
    *,
    seed: int = 0,
    threads: int | None = None,
    out: PathLike | None = None,
    force: bool = False,
    progress: Progress | None = None,
) -> CommandResult:
    """Train a population on dense inputs and one on sparse inputs, and explain the best of each.

    It also explains the three networks that come with the package, so it shows every instrument.

    Returns:
        A result whose `parts` are `dense` and `sparse` for the training, `dense_memory` and
        `sparse_memory` for the explanations, and `modadd`, `factors` and `dynamics` for the three
        shipped models. Its own measures repeat their headlines, as `dense_loss` and `sparse_loss`.

    Example:
        >>> from glassgauge import demo
        >>> result = demo(out="glassgauge-demo")  # doctest: +SKIP
    """
    with running(
        "demo", seed=seed, threads=threads, out=out, force=force, progress=progress
    ) as job:
        parts = {}
        for name, sparsity in SPARSITIES.items():
            trained = train_delay(
                sparsity=sparsity, seed=job.seed, threads=job.threads, progress=job.progress
            )
            explained = explain_memory(trained.model, seed=job.seed, threads=job.threads)
            parts[name] = trained
            parts[f"{name}_memory"] = replace(
                explained, inputs=explained.inputs | {"model": f"the best {name} run"}
            )
        parts["modadd"] = demo_modadd(seed=job.seed, threads=job.threads)
        parts["factors"] = demo_factors(seed=job.seed, threads=job.threads)
        parts["dynamics"] = demo_flipflop(seed=job.seed, threads=job.threads)
        measures = {
            f"{name}_{measure}": parts[name].measures[measure]
            for measure, name in itertools.product(_SUMMARY, SPARSITIES)
        }
        measures["certified_accuracy"] = parts["modadd"].measures["certified_accuracy"]
        measures |= {name: parts["factors"].measures[name] for name in _WITH_CONTROLS}
        measures["fixed_point_count"] = parts["dynamics"].measures["fixed_point_count"]
        warnings = [
            type(text)(f"{name}: {text}") for name, part in parts.items() for text in part.warnings
        ]
        return job.finish(Result("demo", measures, warnings=warnings), parts=parts)
