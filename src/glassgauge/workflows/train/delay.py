"""`glassgauge train delay`."""

from dataclasses import asdict

import numpy as np

from glassgauge.core import LabelledArray, Measure, Result
from glassgauge.core.checks import whole_number
from glassgauge.core.docstrings import sharing
from glassgauge.core.limits import MAX_POPULATION
from glassgauge.core.parameters import DELAY_TASK, POPULATION, RUNNING
from glassgauge.core.result import combined
from glassgauge.core.typing import PathLike, Progress
from glassgauge.memory import learning_dynamics, sparse_limit_features
from glassgauge.memory.delay.loss import best_known_loss
from glassgauge.models import DelayTask, Rnn
from glassgauge.models.delay import Importance
from glassgauge.training import AdamW, DelayNetworks, train_delay_population
from glassgauge.training.lanes.population import Population, held_out_losses, steps_to_record
from glassgauge.workflows.command_result import CommandResult
from glassgauge.workflows.job import running
from glassgauge.workflows.train.ranking import Ranking, held_out_samples, rank_runs, ranking_method

_ARCHITECTURE = ("hidden", "features", "activation", "readout", "bias")
_WEIGHT_AXES = {
    "W_h": ("unit", "from_unit"),
    "W_x": ("unit", "input"),
    "W_y": ("output", "unit"),
    "b_y": ("output",),
}


@sharing(POPULATION, DELAY_TASK, RUNNING)
def train_delay(
    *,
    delay: int = 7,
    sparsity: float = 0.0,
    length: int = 25,
    persistence: float = 0.0,
    features: int = 1,
    importance: Importance = 1.0,
    hidden: int = 2,
    activation: str = "linear",
    readout: str = "relu",
    bias: bool = False,
    models: int = 1024,
    steps: int = 10_000,
    batch: int = 1,
    lr: float = 5e-3,
    weight_decay: float = 0.01,
    rank: str = "auto",
    record_every: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    out: PathLike | None = None,
    force: bool = False,
    progress: Progress | None = None,
) -> CommandResult:
    """Train a population of RNNs to repeat their input `delay` steps later, and keep the best.

    Args:
        record_every: Keep the best run's weights and its `learning_dynamics` every so many steps,
            in the arrays `recorded_NAME`.

    Returns:
        A result with the best run as `model`, and its `loss` beside `loss_zero_predictor`, that of
        always answering 0. `top_spectral_radius` and `top_k_theta_degrees` are means over the best
        1% of the runs. The arrays, such as `run_loss`, have a value for every run.

    Example:
        >>> from glassgauge import train_delay
        >>> result = train_delay(delay=1, readout="linear", models=16, steps=2000)
        >>> result.value("loss") < 1e-3, result.model
        (True, <Rnn: 1 in, 2 linear units, 1 linear out>)
    """
    with running(
        "train delay",
        seed=seed,
        threads=threads,
        out=out,
        force=force,
        progress=progress,
        writes_model=True,
    ) as job:
        task = DelayTask.from_options(
            delay=delay,
            length=length,
            sparsity=sparsity,
            persistence=persistence,
            importance=importance,
        )
        networks = DelayNetworks(task, hidden, features, activation, readout, bias)
        optimiser = AdamW(steps, batch, lr, weight_decay)
        models, method = checked_population(networks, optimiser, models, rank, record_every)
        population = train_delay_population(
            networks,
            optimiser,
            models=models,
            seed=job.seed,
            threads=job.threads,
            progress=job.progress,
        )
        ranking = rank_runs(
            networks,
            population,
            rank=method,
            seed=job.seed,
            threads=job.threads,
            progress=job.progress,
        )
        parts, best = [_describe_population(networks, population, ranking)], None
        if ranking.top.size:
            number = int(ranking.top[0])
            best = networks.model(population.weights[number])
            parts.append(_describe_best(best, task, job.seed))
            if record_every is not None:
                # Replaying one run costs less than recording them all to keep one.
                replay = train_delay_population(
                    networks,
                    optimiser,
                    models=1,
                    first=number,
                    record_every=record_every,
                    seed=job.seed,
                )
                parts.append(_describe_history(networks, replay, job.seed))
        settings = (
            task.to_options()
            | {name: value for name, value in vars(networks).items() if name in _ARCHITECTURE}
            | {"outputs": networks.features, "models": models}
            | asdict(optimiser)
            | {"rank": method, "record_every": record_every}
        )
        return job.finish(
            combined("train delay", *parts, replacing=["loss"]), inputs=settings, model=best
        )


def checked_population(
    networks: DelayNetworks, optimiser: AdamW, models: int, rank: str, record_every: int | None
) -> tuple[int, str]:
    """The number of runs and how to rank them, if they and their records fit in memory."""
    models = whole_number("models", models, 1, MAX_POPULATION)
    method = ranking_method(rank, networks)
    steps_to_record(optimiser.steps, record_every, networks.family.weight_count)
    steps_to_record(optimiser.steps, None, models * networks.family.weight_count)
    return models, method


def _describe_population(
    networks: DelayNetworks, population: Population, ranking: Ranking
) -> Result:
    task, models = networks.task, len(ranking.order)
    k_thetas = task.delay * ranking.angles
    measures = {
        "loss": Measure(None, ranking.kind),
        "loss_zero_predictor": Measure(task.zero_predictor_loss(networks.features), "exact"),
        "best_run": Measure(ranking.top[0] if ranking.top.size else None, ranking.kind),
        "top_runs": Measure(len(ranking.top), "exact"),
        "top_spectral_radius": ranking.mean_of_top(ranking.radii),
        "top_k_theta_degrees": ranking.mean_of_top(k_thetas),
        "dead_runs": Measure(ranking.dead.sum(), ranking.kind),
        "diverged_runs": Measure(ranking.diverged.sum(), "exact"),
    }
    arrays = {
        "run_loss": LabelledArray(ranking.losses, ("run",), ranking.kind),
        "run_moving_average": LabelledArray(population.mean_losses, ("run",), "estimate"),
        "run_rank": LabelledArray(np.argsort(ranking.order), ("run",), ranking.kind),
        "run_spectral_radius": LabelledArray(ranking.radii, ("run",), "exact"),
        "run_k_theta_degrees": LabelledArray(k_thetas, ("run",), "exact"),
    }
    warnings = []
    if not ranking.top.size:
        warnings.append(
            "Every run diverged, so there is no model, and loss and the means over the top runs "
            "are null. Lower --lr."
        )
    elif ranking.dead.sum() + ranking.diverged.sum() == models:
        warnings.append(
            "No run does better than always answering 0. Raise --steps or --models, or change --lr."
        )
    elif np.ptp(ranking.angles[ranking.top]) > 15:
        low, high = np.min(k_thetas[ranking.top]), np.max(k_thetas[ranking.top])
        warnings.append(
            f"The top runs found different solutions, with kθ from {low:.0f}° to {high:.0f}°, so "
            "their means describe no single one."
        )
    run = {"train_seconds": population.seconds}
    return Result("train delay", measures, arrays=arrays, warnings=warnings, run=run)


def _describe_best(best: Rnn, task: DelayTask, seed: int) -> Result:
    """Its loss is taken afresh, since the score that made it the best is biased by that choice."""
    loss = Result("train delay", {"loss": best_known_loss(best, task, seed)})
    return combined(
        "train delay", loss, sparse_limit_features(best, length=task.length, delay=task.delay)
    )


def _describe_history(networks: DelayNetworks, replay: Population, seed: int) -> Result:
    (history,), task = replay.history, networks.task
    stack = networks.matrices(history)
    arrays = {
        f"recorded_{name}": LabelledArray(stack[name], ("record", *axes), "exact")
        for name, axes in _WEIGHT_AXES.items()
    }
    samples = held_out_samples(task.length * task.sparse_inputs.density)
    sampled = held_out_losses(networks.family, history, samples, seed=seed)
    arrays["recorded_loss_sampled"] = LabelledArray(sampled, ("record",), "estimate")
    models = [networks.model(weights) for weights in history]
    dynamics = learning_dynamics(models, replay.recorded_steps.tolist(), task)
    return combined("train delay", dynamics, Result("train delay", {}, arrays=arrays))
