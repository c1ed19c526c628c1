"""Sweeps of the feed-forward toy models. Each trains as one population, a setting to a lane."""

from collections.abc import Sequence
from dataclasses import asdict, replace

import numpy as np

from glassgauge.core import InputError, LabelledArray, Measure, Result
from glassgauge.core.checks import number_list
from glassgauge.core.docstrings import sharing
from glassgauge.core.measure import stacked
from glassgauge.core.parameters import DELAY_TASK, POPULATION, RUNNING
from glassgauge.core.result import combined
from glassgauge.core.typing import Progress
from glassgauge.memory.spatial.toy import describe_toy
from glassgauge.memory.spatial.two_features import two_feature_boundary
from glassgauge.models.toy import ToyModel, ToyTask
from glassgauge.training import AdamW
from glassgauge.training.toy import ToyNetworks
from glassgauge.workflows.train.toy import best_of_each_task, trained_and_scored

# A weight below this counts as a dropped feature.
_DROPPED = 0.25


@sharing(POPULATION, DELAY_TASK, RUNNING)
def toy_sweep(
    task: ToyTask,
    sparsities: Sequence[float],
    *,
    hidden: int = 2,
    models: int = 8,
    steps: int = 4_000,
    batch: int = 256,
    lr: float = 1e-2,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Result:
    """Train toy models at each sparsity, and describe the best at each.

    Many features in a few units show the plateaus of `feature_dimensionality`.

    Args:
        task: The `ToyTask`, whose own sparsity is not used.

    Returns:
        A result with `sparsities`, and the measures of `describe_toy` with the sparsity as their
        first axis.

    Example:
        >>> from glassgauge import models
        >>> from glassgauge.workflows import superposition
        >>> result = superposition.toy_sweep(models.ToyTask(), [0, 0.9], models=2, steps=50)
        >>> result.measures["feature_dimensionality"].dims
        ('sparsity', 'feature')
    """
    tasks = [replace(task, sparsity=s) for s in number_list("sparsities", sparsities)]
    optimiser = AdamW(steps, batch, lr, weight_decay=0, anneal=True)
    best = _best_models(ToyNetworks(tasks, hidden, models), optimiser, seed, threads, progress)
    each = [describe_toy(model, seed=seed) for model in best]
    measures = {"sparsities": Measure(list(sparsities), "exact", dims=("sparsity",))}
    for name in each[0].measures:
        measures[name] = stacked([one.measures[name] for one in each], (len(each),), ("sparsity",))
    vectors = np.array([model.W.T for model in best])
    arrays = {"vectors": LabelledArray(vectors, ("sparsity", "feature", "unit"), "exact")}
    settings = (
        each[0].inputs | asdict(optimiser) | {"sparsity": None, "models": models, "seed": seed}
    )
    return Result("toy sweep", measures, settings, arrays)


@sharing(POPULATION, RUNNING)
def two_feature_phases(
    *,
    importances: Sequence[float] = tuple(np.geomspace(0.1, 10, 25).tolist()),
    densities: Sequence[float] = tuple(np.linspace(0.02, 0.98, 25).tolist()),
    models: int = 16,
    steps: int = 2_000,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Result:
    """What training does with two features in one unit, beside the two exact boundaries.

    Args:
        importances: The second feature's weights in the loss to try. The first one's is 1.
        densities: The chances that a feature is on to try, above 0 and at most 1.

    Returns:
        A result with the measures of `two_feature_boundary`, and the best run's `phase` at each
        density and importance. That is "first only", "second only", "antipodal", or "aligned" for
        two weights of one sign.

    Example:
        >>> from glassgauge.workflows import superposition
        >>> result = superposition.two_feature_phases(importances=[0.4], densities=[0.1], steps=300)
        >>> result.value("phase")
        [['antipodal']]
    """
    boundary = two_feature_boundary(importances)
    densities = number_list("densities", densities, above=0, most=1)
    tasks = [
        ToyTask(features=2, sparsity=1 - density, importance=(1.0, ratio))
        for density in densities
        for ratio in importances
    ]
    optimiser = AdamW(steps, batch=128, lr=2e-2, weight_decay=0, anneal=True)
    best = _best_models(ToyNetworks(tasks, 1, models), optimiser, seed, threads, progress)
    weights = np.reshape([model.W[0] for model in best], (len(densities), -1, 2))
    first, second = np.moveaxis(weights, -1, 0)
    phases = np.select(
        [np.abs(second) < _DROPPED, np.abs(first) < _DROPPED, first * second < 0],
        ["first only", "second only", "antipodal"],
        "aligned",
    )
    axes = ("density", "importance")
    measures = {
        "densities": Measure(densities, "exact", dims=axes[:1]),
        "phase": Measure(phases, "estimate", dims=axes),
    }
    arrays = {"weights": LabelledArray(weights, (*axes, "feature"), "exact")}
    trained = Result("", measures, asdict(optimiser) | {"models": models, "seed": seed}, arrays)
    return combined("two-feature phases", boundary, trained)


def _best_models(
    networks: ToyNetworks,
    optimiser: AdamW,
    seed: int,
    threads: int | None,
    progress: Progress | None,
) -> list[ToyModel]:
    trained = trained_and_scored(networks, optimiser, seed, threads, progress)
    best = [model for model in best_of_each_task(networks, *trained) if model]
    if len(best) < len(networks.tasks):
        raise InputError("Every run diverged at one of the settings. Lower --lr.")
    return best
