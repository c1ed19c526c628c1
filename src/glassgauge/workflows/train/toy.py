"""`glassgauge train toy`."""

from dataclasses import asdict

import numpy as np

from glassgauge.core import LabelledArray, Measure, Result
from glassgauge.core.docstrings import sharing
from glassgauge.core.parameters import POPULATION, RUNNING, TOY_TASK
from glassgauge.core.result import combined
from glassgauge.core.typing import Floats, PathLike, Progress
from glassgauge.memory.spatial.toy import describe_toy
from glassgauge.models.delay import DEAD_SHARE, Importance
from glassgauge.models.toy import ToyModel, ToyTask
from glassgauge.training import AdamW
from glassgauge.training.lanes.population import Population, held_out_losses, train_population
from glassgauge.training.toy import ToyNetworks
from glassgauge.workflows.command_result import CommandResult
from glassgauge.workflows.job import running
from glassgauge.workflows.train.ranking import held_out_samples


@sharing(TOY_TASK, POPULATION, RUNNING)
def train_toy(
    *,
    task: str = "autoencoder",
    features: int = 5,
    sparsity: float = 0.9,
    importance: Importance = 1.0,
    correlation: str = "none",
    group_size: int = 2,
    hidden: int = 2,
    models: int = 32,
    steps: int = 4_000,
    batch: int = 256,
    lr: float = 1e-2,
    weight_decay: float = 0.0,
    seed: int = 0,
    threads: int | None = None,
    out: PathLike | None = None,
    force: bool = False,
    progress: Progress | None = None,
) -> CommandResult:
    """Train a population of feed-forward toy models, and explain the best.

    Each squeezes sparse features into fewer units. In the example, five features in two units form
    a pentagon.

    Args:
        lr: The first step's learning rate. It falls in a straight line to 0, so that the geometry
            settles.

    Returns:
        A result with the best run as `model`, and the measures that `describe_toy` gives for it.
        The array `run_loss` has every run's loss.

    Example:
        >>> from glassgauge import train_toy
        >>> result = train_toy(sparsity=0.99, models=16, steps=1000)
        >>> [round(share, 1) for share in result.value("feature_dimensionality")]
        [0.4, 0.4, 0.4, 0.4, 0.4]
    """
    with running(
        "train toy",
        seed=seed,
        threads=threads,
        out=out,
        force=force,
        progress=progress,
        writes_model=True,
    ) as job:
        goal = ToyTask(task, features, sparsity, importance, correlation, group_size)
        networks = ToyNetworks([goal], hidden, models)
        optimiser = AdamW(steps, batch, lr, weight_decay, anneal=True)
        population, losses = trained_and_scored(
            networks, optimiser, job.seed, job.threads, job.progress
        )
        (best,) = best_of_each_task(networks, population, losses)
        zero = held_out_losses(
            networks.family,
            np.zeros_like(population.weights[:1]),
            _samples(networks),
            seed=job.seed,
        )
        measures = {
            "loss": Measure(None, "estimate"),
            "dead_runs": Measure(np.sum(losses >= DEAD_SHARE * zero), "estimate"),
            "diverged_runs": Measure(np.isnan(losses).sum(), "exact"),
        }
        summary = Result(
            "train toy",
            measures,
            inputs=asdict(goal) | {"hidden": hidden, "models": models} | asdict(optimiser),
            arrays={"run_loss": LabelledArray(losses[0], ("run",), "estimate")},
            warnings=[] if best else ["Every run diverged, so loss is null. Lower --lr."],
            run={"train_seconds": population.seconds},
        )
        described = [describe_toy(best, seed=job.seed)] if best else []
        return job.finish(
            combined("train toy", summary, *described, replacing=["loss"]), model=best
        )


def trained_and_scored(
    networks: ToyNetworks,
    optimiser: AdamW,
    seed: int,
    threads: int | None,
    progress: Progress | None = None,
) -> tuple[Population, Floats]:
    """The population, and its losses (task, run) on common held-out samples. NaN has diverged."""
    family, models = networks.family, len(networks.tasks) * networks.runs
    population = train_population(
        family, optimiser, models=models, seed=seed, threads=threads, progress=progress
    )
    losses = held_out_losses(
        family,
        population.weights,
        _samples(networks),
        seed=seed,
        threads=threads,
        progress=progress,
    )
    losses[population.diverged | ~np.isfinite(losses)] = np.nan
    return population, losses.reshape(len(networks.tasks), networks.runs)


def best_of_each_task(
    networks: ToyNetworks, population: Population, losses: Floats
) -> list[ToyModel | None]:
    """None for a task on which every run diverged."""
    return [
        None
        if np.isnan(row).all()
        else networks.model(population.weights, index * networks.runs + int(np.nanargmin(row)))
        for index, row in enumerate(losses)
    ]


def _samples(networks: ToyNetworks) -> int:
    return held_out_samples(min(task.features * (1 - task.sparsity) for task in networks.tasks) / 8)
