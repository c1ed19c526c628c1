"""The loss landscape as the thesis finds it: by training at each trace and determinant."""

from dataclasses import asdict

import numpy as np
from numpy.typing import ArrayLike

from glassgauge.core import InputError, LabelledArray, Measure, Result
from glassgauge.core.checks import whole_number
from glassgauge.core.docstrings import sharing
from glassgauge.core.parameters import DELAY_TASK, POPULATION, RUNNING, TRACE_AND_DETERMINANT
from glassgauge.core.typing import Progress
from glassgauge.memory.delay.population_loss import responses
from glassgauge.memory.linear.eigenvalues import radii_and_angles
from glassgauge.memory.requirements import require_room
from glassgauge.memory.two_unit.landscape import landscape_arrays, mean_terms, plane_grid
from glassgauge.models import DelayTask
from glassgauge.training import AdamW, DelayNetworks
from glassgauge.training.fixed_spectrum import fixed_spectrum_family, free_weights
from glassgauge.training.lanes.population import train_population


@sharing(DELAY_TASK, TRACE_AND_DETERMINANT, POPULATION, RUNNING)
@np.errstate(all="ignore")
def trained_landscape(
    task: DelayTask,
    *,
    points: int = 101,
    traces: ArrayLike | None = None,
    determinants: ArrayLike | None = None,
    models: int = 1,
    steps: int = 1_000,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Result:
    """Train two-unit linear networks with the trace and the determinant of W_h held on a grid.

    Returns:
        A result with the `loss`, `trace` and `determinant` of the best run of all. It has the
        arrays of `loss_landscape`, for the best run at each point, whose loss can only match or
        exceed that one's. The array `landscape_moving_average` is the moving average of the
        training loss, which is what the thesis draws.

    Example:
        >>> from glassgauge import models
        >>> from glassgauge.workflows import superposition
        >>> result = superposition.trained_landscape(models.DelayTask(2), points=5, steps=50)
        >>> result.arrays["landscape_loss"].values.shape
        (5, 5)
    """
    grid, runs = plane_grid(points, traces, determinants), whole_number("models", models, 1)
    require_room(grid[..., 0].size * runs * task.length * 8, "The landscape", "--points")
    planes = grid.reshape(-1, 2).repeat(runs, axis=0)
    networks, optimiser = DelayNetworks(task, readout="linear"), AdamW(steps)
    population = train_population(
        fixed_spectrum_family(networks, planes),
        optimiser,
        models=len(planes),
        seed=seed,
        threads=threads,
        progress=progress,
    )
    stack = networks.matrices(free_weights(population.weights, planes))
    terms = mean_terms(responses(stack, task.length)[0][..., 0, 0], task)
    losses = np.where(population.diverged, np.inf, np.nan_to_num(terms["loss"], nan=np.inf))
    if np.isinf(losses).all():
        raise InputError("Every run diverged. Put some of the grid inside the stable triangle.")
    kept = losses.reshape(-1, runs).argmin(axis=1) + runs * np.arange(len(planes) // runs)
    kept, best = kept.reshape(grid.shape[:2]), int(losses.argmin())
    arrays = landscape_arrays(grid, {name: term[kept] for name, term in terms.items()})
    arrays["landscape_moving_average"] = LabelledArray(
        population.mean_losses[kept], ("determinant", "trace"), "estimate"
    )
    radius, theta = radii_and_angles(stack["W_h"][best])
    # Exact for the best run, but only an estimate of the optimum.
    values = {
        **{name: term[best] for name, term in terms.items()},
        "trace": planes[best, 0],
        "determinant": planes[best, 1],
        "spectral_radius": radius,
        "theta_degrees": theta,
    }
    measures = {name: Measure(value, "estimate") for name, value in values.items()}
    measures["loss_zero_predictor"] = Measure(task.zero_predictor_loss(1), "exact")
    measures["diverged_runs"] = Measure(np.isinf(losses).sum(), "exact")
    settings = task.to_options() | asdict(optimiser) | {"models": runs, "seed": seed}
    return Result("trained landscape", measures, settings, arrays)
