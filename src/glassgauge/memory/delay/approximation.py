"""How far the sparse approximation is from the exact loss, over random networks."""

from collections.abc import Sequence

import numpy as np

from glassgauge.core import LabelledArray, Measure, Result
from glassgauge.core.checks import number_list, whole_number
from glassgauge.core.docstrings import sharing
from glassgauge.core.parameters import DELAY_TASK, POPULATION, RUNNING
from glassgauge.core.seeds import generator
from glassgauge.core.threads import thread_map
from glassgauge.core.typing import Floats
from glassgauge.memory.delay.relu_readout import relu_loss_per_step
from glassgauge.memory.delay.sparse_limit import sparse_loss_per_step
from glassgauge.memory.linear.eigenvalues import radii_and_angles
from glassgauge.memory.linear.trajectory import orbit
from glassgauge.models import DelayTask, SparseInput


@sharing(POPULATION, DELAY_TASK, RUNNING)
def approximation_error(
    *,
    delay: int = 5,
    length: int = 25,
    radii: Sequence[float] = (0.5, 0.75, 0.9, 0.95, 0.99),
    sparsities: Sequence[float] = (0.0, 0.5, 0.9, 0.99, 0.999),
    hidden: int = 2,
    models: int = 500,
    seed: int = 0,
    threads: int | None = None,
) -> Result:
    """How far the sparse approximation is from the exact loss, in random networks.

    The approximation gives the loss of a ReLU read-out as if inputs always came alone. Weights are
    uniform in ±1/√hidden, with W_h then scaled to each spectral radius. Only the steps after the
    delay count, since before it the exact loss can be 0.

    Args:
        radii: The spectral radii to try.
        models: The number of random networks, at least 2.

    Returns:
        A result with the mean `relative_error`, with a row for each of `sparsities` and a column
        for each of `radii`. The array `relative_error_per_step` has it at each step.

    Example:
        >>> from glassgauge import memory
        >>> result = memory.approximation_error(
        ...     delay=1, length=4, radii=[0.5], sparsities=[0.5, 0.99], models=4
        ... )
        >>> dense, sparse = result.value("relative_error")
        >>> sparse < dense
        True
    """
    radii = number_list("radii", radii, above=0)
    sparsities = number_list("sparsities", sparsities)
    tasks = [DelayTask(delay, length, SparseInput(s)) for s in sparsities]
    count, hidden = whole_number("models", models, 2), whole_number("hidden", hidden, 1)
    rng = generator(seed, "approximation error")
    shapes = ((count, hidden, hidden), (count, hidden, 1), (count, 1, 1, hidden))
    W_h, W_x, W_y = (rng.uniform(-1, 1, shape) / np.sqrt(hidden) for shape in shapes)
    W_h /= radii_and_angles(W_h)[0][:, None, None]
    responses = np.array([W_y @ orbit(radius * W_h, W_x, length) for radius in radii])
    offsets = np.zeros(responses.shape[:-1])

    def relative_errors(task: DelayTask) -> Floats:
        exact = relu_loss_per_step(responses, offsets, task, relative=1e-5)[0][..., delay:]
        return np.abs(sparse_loss_per_step(responses, offsets, task)[..., delay:] / exact - 1)

    errors = np.array(thread_map(relative_errors, tasks, threads))  # (sparsity, ρ, network, step)
    by_network = errors.mean(axis=-1)
    spread = by_network.std(axis=-1, ddof=1) / np.sqrt(count)
    axes = ("sparsity", "radius")
    measures = {
        "sparsities": Measure(sparsities, "exact", dims=("sparsity",)),
        "radii": Measure(radii, "exact", dims=("radius",)),
        "relative_error": Measure(by_network.mean(axis=-1), "estimate", spread, axes),
    }
    arrays = {"relative_error_per_step": LabelledArray(errors.mean(2), (*axes, "step"), "estimate")}
    settings = {"delay": delay, "length": length, "hidden": hidden, "models": count, "seed": seed}
    return Result("approximation error", measures, settings, arrays)
