"""The thesis's closing hypothesis: is temporal superposition cheaper than spatial?"""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import product

import numpy as np

from glassgauge.core import InputError, LabelledArray, Measure, Result
from glassgauge.core.checks import number_list, whole_number
from glassgauge.core.docstrings import sharing
from glassgauge.core.parameters import DELAY_TASK, POPULATION, RUNNING
from glassgauge.core.typing import Array, Floats, Progress
from glassgauge.memory.delay.loss import best_known_loss
from glassgauge.models import DelayTask, SparseInput
from glassgauge.training import AdamW, DelayNetworks, train_delay_population
from glassgauge.workflows.train.ranking import rank_runs

_CLEAR_MARGIN = 3  # Standard errors.


def cheaper_of(gap: Floats, error: Floats) -> Array:
    """Which code clearly wins, from the temporal loss less the spatial one."""
    winners = np.where(gap < 0, "temporal", "spatial")
    return np.where(np.abs(gap) > _CLEAR_MARGIN * error, winners, "neither")


@sharing(POPULATION, DELAY_TASK, RUNNING)
def temporal_versus_spatial(
    *,
    features: int = 4,
    hidden: int = 2,
    sparsities: Sequence[float] = (0.0, 0.5, 0.8, 0.95, 0.99),
    activations: Sequence[str] = ("linear", "relu-pre"),
    length: int = 25,
    models: int = 64,
    repeats: int = 4,
    steps: int = 10_000,
    batch: int = 8,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Result:
    """Hold the same number of features in the same units, as lags, as inputs, and as each mixture.

    With N inputs and a delay of k, a network must hold N·(k + 1) features. Each way of making that
    equal `features` is trained alike, with a ReLU read-out and a bias. Every input is read out once
    in all of them, so the cost is the loss as a share of that of always answering 0.

    Args:
        features: The number of features to hold, at least 2.
        activations: The recurrences to try, of `linear` and `relu-pre`.
        models: The number of runs of which each repeat keeps the best.
        repeats: The number of repeats, at least 2. Errors are over these.

    Returns:
        A result with that cost as `relative_loss`, by activation, sparsity and split, and with each
        split's number of inputs in `split_inputs`. `temporal_minus_spatial` is the gap between the
        two extremes, and `cheaper` says which wins by three standard errors, or else "neither".

    Example:
        >>> from glassgauge.workflows import superposition
        >>> result = superposition.temporal_versus_spatial(
        ...     features=2, sparsities=[0.5], activations=["linear"], length=4,
        ...     models=2, repeats=2, steps=20,
        ... )
        >>> result.value("split_inputs")
        [1, 2]
    """
    total, sparsities = whole_number("features", features, 2), number_list("sparsities", sparsities)
    models, repeats = whole_number("models", models, 1), whole_number("repeats", repeats, 2)
    splits = [inputs for inputs in range(1, total + 1) if total % inputs == 0]
    optimiser = AdamW(steps, batch, lr=1e-2, anneal=True)
    cells = [
        DelayNetworks(
            DelayTask(total // n - 1, length, SparseInput(s)), hidden, n, activation, "relu", True
        )
        for activation, s, n in product(activations, sparsities, splits)
    ]
    shares: Floats = np.empty((len(cells), repeats))
    for done, networks in enumerate(cells):
        task = networks.task
        population = train_delay_population(
            networks, optimiser, models=models * repeats, seed=seed, threads=threads
        )
        ranking = rank_runs(networks, population, rank="heldout", seed=seed, threads=threads)
        for repeat in range(repeats):
            run = next(run for run in ranking.order if run // models == repeat)
            if ranking.diverged[run]:
                raise InputError("Every run of one repeat diverged. Raise --models.")
            # On fresh sequences for each repeat, so that the errors include that noise too.
            loss = best_known_loss(networks.model(population.weights[run]), task, seed + repeat)
            shares[done, repeat] = loss.value / task.zero_predictor_loss(networks.features)
        if progress:
            progress("cells", done + 1, len(cells))

    shares = shares.reshape(len(activations), len(sparsities), len(splits), repeats)
    means, errors = shares.mean(axis=-1), shares.std(axis=-1, ddof=1) / np.sqrt(repeats)
    gap, gap_error = means[..., 0] - means[..., -1], np.hypot(errors[..., 0], errors[..., -1])
    axes = ("activation", "sparsity", "split")
    measures = {
        "activations": Measure(list(activations), "exact", dims=axes[:1]),
        "sparsities": Measure(sparsities, "exact", dims=axes[1:2]),
        "split_inputs": Measure(splits, "exact", dims=axes[2:]),
        "relative_loss": Measure(means, "estimate", errors, axes),
        "temporal_minus_spatial": Measure(gap, "estimate", gap_error, axes[:2]),
        "cheaper": Measure(cheaper_of(gap, gap_error), "estimate", dims=axes[:2]),
    }
    arrays = {"each_relative_loss": LabelledArray(shares, (*axes, "repeat"), "estimate")}
    settings = {"features": total, "hidden": hidden, "length": length, "models": models}
    settings |= {"repeats": repeats, "seed": seed, **asdict(optimiser)}
    return Result("temporal versus spatial", measures, settings, arrays)
