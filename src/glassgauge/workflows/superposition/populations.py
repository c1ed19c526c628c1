"""Populations of two-unit networks with a ReLU read-out, over sparsities and delays."""

from collections.abc import Sequence
from dataclasses import asdict, replace

import numpy as np

from glassgauge.core import InputError, LabelledArray, Measure, Result
from glassgauge.core.checks import number_list
from glassgauge.core.docstrings import sharing
from glassgauge.core.measure import Kind, stacked
from glassgauge.core.parameters import DELAY_TASK, POPULATION, RUNNING
from glassgauge.core.typing import Progress
from glassgauge.memory.delay.loss import best_known_loss
from glassgauge.memory.delay.sparse_limit import (
    describe_lone_inputs,
    lone_input_features,
)
from glassgauge.memory.features import projected, readout_plane
from glassgauge.models import DelayTask, SparseInput
from glassgauge.training import AdamW, DelayNetworks, train_delay_population
from glassgauge.workflows.train.ranking import rank_runs

_SWEEP = tuple(n / 100 for n in (*range(0, 60, 10), *range(60, 90, 2), 90, 95, 99))
# A feature leaks if it reaches the output with more than this share of the target's strength.
_LEAK = 0.05


@sharing(POPULATION, DELAY_TASK, RUNNING)
def phase_change(
    *,
    delay: int = 7,
    length: int = 25,
    sparsities: Sequence[float] = _SWEEP,
    models: int = 1024,
    steps: int = 10_000,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Result:
    """Train two-unit networks at each sparsity, to see the best ones change their geometry.

    They have a linear recurrence and a ReLU read-out. ρ and θ are the size and the angle of the
    largest eigenvalue of W_h, so kθ is how far an input turns before it is read.

    Returns:
        A result with `top_k_theta_degrees`, `top_spectral_radius` and `top_relative_loss`, which
        are means over the best 1% of the runs. Each has a row for each of `sparsities` and a column
        for each of two `rankings`, by the exact loss and by the thesis's moving average of the
        training loss.

    Example:
        >>> from glassgauge.workflows import superposition
        >>> result = superposition.phase_change(delay=2, sparsities=[0, 0.9], models=4, steps=50)
        >>> result.measures["top_k_theta_degrees"].dims
        ('sparsity', 'ranking')
    """
    sparsities, rankings = number_list("sparsities", sparsities), ("exact", "moving-average")
    optimiser, tops = AdamW(steps), []
    for done, task in enumerate([DelayTask(delay, length, SparseInput(s)) for s in sparsities]):
        networks = DelayNetworks(task)
        population = train_delay_population(
            networks, optimiser, models=models, seed=seed, threads=threads
        )
        exact = rank_runs(networks, population, rank="exact", threads=threads)
        shares = exact.losses / task.zero_predictor_loss(1)
        columns = np.array([delay * exact.angles, exact.radii, shares])
        orders = (exact.order, replace(exact, scores=population.mean_losses).order)
        tops.append([columns[:, order[: exact.top_count]] for order in orders])
        if progress:
            progress("sparsities", done + 1, len(sparsities))

    axes = ("sparsity", "ranking")
    measures = {
        "sparsities": Measure(sparsities, "exact", dims=("sparsity",)),
        "rankings": Measure(rankings, "exact", dims=("ranking",)),
    }
    arrays = {}
    names = ("top_k_theta_degrees", "top_spectral_radius", "top_relative_loss")
    for name, values in zip(names, np.moveaxis(np.array(tops), 2, 0), strict=True):
        count = values.shape[-1]
        error = values.std(axis=-1, ddof=1) / np.sqrt(count) if count > 1 else None
        measures[name] = Measure(values.mean(axis=-1), "estimate", error, axes)
        arrays[f"each_{name}"] = LabelledArray(values, (*axes, "place"), "exact")
    settings = {"delay": delay, "length": length, "models": models, "seed": seed}
    return Result("phase change", measures, settings | asdict(optimiser), arrays)


@sharing(POPULATION, DELAY_TASK, RUNNING)
def solution_grid(
    *,
    delays: Sequence[int] = (2, 3, 5, 7),
    sparsities: Sequence[float] = (0.0, 0.7, 0.9, 0.99),
    activation: str = "linear",
    length: int = 25,
    models: int = 1024,
    steps: int = 10_000,
    rank: str = "auto",
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Result:
    """Train two-unit networks with a ReLU read-out at each delay and sparsity, and keep the best.

    Args:
        delays: The delays to try, in steps.

    Returns:
        A result with the best run's `loss`, `spectral_radius` and `k_theta_degrees`, with a row for
        each delay and a column for each sparsity. `leaking_features` counts the features, other
        than the output one, that reach the read-out with over 5% of full strength. The array
        `lone_input_features` has the features, which for `relu-pre` are those of a lone input.

    Example:
        >>> from glassgauge.workflows import superposition
        >>> result = superposition.solution_grid(delays=[2], sparsities=[0.9], models=4, steps=50)
        >>> result.measures["loss"].dims
        ('delay', 'sparsity')
    """
    sparsities, optimiser = number_list("sparsities", sparsities), AdamW(steps)
    number_list("delays", delays)
    tasks = [DelayTask(delay, length, SparseInput(s)) for delay in delays for s in sparsities]
    cells, planes, vectors, readouts = [], [], [], []
    for done, task in enumerate(tasks):
        networks = DelayNetworks(task, activation=activation)
        population = train_delay_population(
            networks, optimiser, models=models, seed=seed, threads=threads
        )
        ranking = rank_runs(networks, population, rank=rank, seed=seed, threads=threads)
        if not ranking.top.size:
            raise InputError(f"Every run diverged at delay {task.delay}. Raise --models.")
        run = ranking.top[0]
        model = networks.model(population.weights[run])
        features = lone_input_features(model, length)
        leaks = np.delete(projected(model, features).ravel(), task.delay) > _LEAK
        cells.append(
            {
                "loss": best_known_loss(model, task, seed),
                "spectral_radius": Measure(ranking.radii[run], "exact"),
                "k_theta_degrees": Measure(task.delay * ranking.angles[run], "exact"),
                "leaking_features": Measure(leaks.sum(), "exact"),
                **describe_lone_inputs(model, features).measures,
            }
        )
        planes.append(readout_plane(features, model.W_y[0])[0])
        vectors.append(features)
        readouts.append(model.W_y[0])
        if progress:
            progress("cells", done + 1, len(tasks))

    axes, shape = ("delay", "sparsity"), (len(delays), len(sparsities))
    measures = {
        "delays": Measure(list(delays), "exact", dims=("delay",)),
        "sparsities": Measure(sparsities, "exact", dims=("sparsity",)),
        **{name: stacked([cell[name] for cell in cells], shape, axes) for name in cells[0]},
    }
    kind: Kind = "exact" if activation == "linear" else "approximation"
    stacks = {
        "feature_plane": (planes, ("lag", "input", "axis")),
        "lone_input_features": (vectors, ("lag", "unit", "input")),
        "readout_vectors": (readouts, ("unit",)),
    }
    arrays = {
        name: LabelledArray(np.reshape(items, shape + items[0].shape), axes + dims, kind)
        for name, (items, dims) in stacks.items()
    }
    settings = {"activation": activation, "length": length, "models": models, "rank": rank}
    return Result("solution grid", measures, settings | asdict(optimiser) | {"seed": seed}, arrays)
