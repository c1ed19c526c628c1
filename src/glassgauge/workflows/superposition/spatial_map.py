"""Where lags are cheaper to hold than inputs: over size, bias and sparsity."""

import math
from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import product

import numpy as np

from glassgauge.core import InputError, Measure, Result
from glassgauge.core.checks import number_list, switch, whole_number
from glassgauge.core.docstrings import sharing
from glassgauge.core.parameters import RUNNING
from glassgauge.core.seeds import generator
from glassgauge.core.typing import Floats, Progress
from glassgauge.models import DelayTask, SparseInput, ToyTask
from glassgauge.training import AdamW, DelayNetworks
from glassgauge.training.lanes.family import Family
from glassgauge.training.lanes.population import held_out_losses, train_population
from glassgauge.training.toy import ToyNetworks
from glassgauge.workflows.superposition.spatial import cheaper_of

_CODES = ("temporal", "tied", "untied")
_SIZES = ((2, 3), (2, 5), (2, 8), (4, 6), (4, 10), (8, 12), (8, 20))
# A sequence is this much longer than its features, so that five have the thesis's 25 steps.
_EXTRA_STEPS = 20
# The non-zero inputs on which the best run is chosen, and those in each of the sets that score it.
_INPUTS_TO_CHOOSE, _INPUTS_IN_A_SET, _SETS = 5_000, 2_000, 10


@sharing(RUNNING)
def temporal_spatial_map(
    *,
    sizes: Sequence[tuple[int, int]] = _SIZES,
    biases: Sequence[bool] = (False, True),
    sparsities: Sequence[float] = (0.5, 0.9, 0.99, 0.999),
    activation: str = "relu-pre",
    models: int = 48,
    steps: int = 5_000,
    batch: int = 8,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Result:
    """What N features cost as the lags of one input, and as N inputs of a feed-forward model.

    Three codes are trained alike, each with a ReLU read-out. `temporal` is an RNN at a delay of
    N − 1. `tied` is the autoencoder of Elhage et al., which reads a feature along its own vector
    and always has its bias. `untied` has free read-outs.

    Args:
        sizes: Pairs of a number of units and a number of features.
        biases: Whether the temporal and the untied code have an output bias, for each setting.
        sparsities: The chances that an input is 0.
        activation: The temporal code's recurrence, "linear" or "relu-pre".
        models: The runs of each code at each setting. The best is kept.
        steps: The length of training.
        batch: Sequences in a step. A feed-forward code gets a sample for each of their time steps.

    Returns:
        `relative_loss` (size, bias, sparsity, code) is the best run's loss on fresh samples, as a
        share of that of always answering 0. Its error covers those samples, and not the luck of
        training. `cheaper_than_tied` and `cheaper_than_untied` say whether "temporal" or "spatial"
        wins by three standard errors, or else "neither".

    Example:
        One unit can't hold two dense features, and it loses more of them as lags.

        >>> from glassgauge.workflows import superposition
        >>> result = superposition.temporal_spatial_map(
        ...     sizes=[(1, 2)], biases=[True], sparsities=[0], activation="linear",
        ...     models=16, steps=500,
        ... )
        >>> result.value("cheaper_than_tied")
        [[['spatial']]]
    """
    sizes, sparsities = _checked_sizes(sizes), number_list("sparsities", sparsities)
    if not isinstance(biases, Sequence) or not biases:
        raise InputError(f"biases must be a list of True and False, not {biases!r}.")
    biases, models = [switch("biases", bias) for bias in biases], whole_number("models", models, 1)
    optimiser = AdamW(steps, batch, lr=1e-2, anneal=True)
    # All are built first, so that a bad setting is refused before any training.
    cells = [
        [
            DelayNetworks(
                DelayTask(features - 1, features + _EXTRA_STEPS, SparseInput(sparsity)),
                hidden,
                activation=activation,
                bias=bias,
            )
            for bias in biases
        ]
        for (hidden, features), sparsity in product(sizes, sparsities)
    ]
    shares = []
    for done, temporal in enumerate(cells):
        shares.append(_three_codes(temporal, optimiser, models, seed, threads))
        if progress:
            progress("settings", done + 1, len(cells))

    by_set = np.reshape(shares, (len(sizes), len(sparsities), len(biases), len(_CODES), _SETS))
    by_set = by_set.swapaxes(1, 2)
    means, errors = by_set.mean(axis=-1), by_set.std(axis=-1, ddof=1) / np.sqrt(_SETS)
    axes = ("size", "bias", "sparsity", "code")
    measures = {
        "units": Measure([hidden for hidden, _ in sizes], "exact", dims=axes[:1]),
        "features": Measure([features for _, features in sizes], "exact", dims=axes[:1]),
        "biases": Measure(biases, "exact", dims=axes[1:2]),
        "sparsities": Measure(sparsities, "exact", dims=axes[2:3]),
        "codes": Measure(_CODES, "exact", dims=axes[3:]),
        "relative_loss": Measure(means, "estimate", errors, axes),
    }
    for place, code in enumerate(_CODES[1:], start=1):
        gap, error = means[..., 0] - means[..., place], np.hypot(errors[..., 0], errors[..., place])
        measures[f"cheaper_than_{code}"] = Measure(
            cheaper_of(gap, error), "estimate", dims=axes[:3]
        )
    settings = {"activation": activation, "models": models, "seed": seed, **asdict(optimiser)}
    return Result("temporal and spatial map", measures, settings)


def _checked_sizes(sizes: object) -> list[tuple[int, int]]:
    pairs = np.array(sizes, dtype=object)
    if pairs.ndim != 2 or pairs.shape[1] != 2 or not pairs.size:
        raise InputError(f"sizes must be a list of (units, features) pairs, not {sizes!r}.")
    return [(whole_number("sizes", units, 1), whole_number("sizes", n, 2)) for units, n in pairs]


def _three_codes(
    temporal: Sequence[DelayNetworks], optimiser: AdamW, models: int, seed: int, threads: int | None
) -> list[list[Floats]]:
    """(bias, code, set), for temporal networks that differ in their bias alone."""
    task, hidden = temporal[0].task, temporal[0].hidden
    features, inputs = task.delay + 1, task.sparse_inputs
    at_once = replace(optimiser, batch=optimiser.batch * task.length)

    def best_run(family: Family, training: AdamW, inputs_each: int) -> Floats:
        population = train_population(family, training, models=models, seed=seed, threads=threads)
        return _scored(family, population.weights, inputs_each * inputs.density, seed, threads)

    toy = ToyNetworks([ToyTask(features=features, sparsity=inputs.sparsity)], hidden, models)
    tied, rows = best_run(toy.family, at_once, features), []
    for lags in temporal:
        # With no delay and a single step, the recurrence is never used.
        untied = DelayNetworks(DelayTask(0, 1, inputs), hidden, features, bias=lags.bias)
        rows.append(
            [
                best_run(lags.family, optimiser, task.length),
                tied,
                best_run(untied.family, at_once, features),
            ]
        )
    return rows


def _scored(
    family: Family, weights: Floats, active_each: float, seed: int, threads: int | None
) -> Floats:
    """The best run's relative loss on each fresh set. A sample holds `active_each` inputs."""
    samples = math.ceil(_INPUTS_TO_CHOOSE / active_each)
    losses = held_out_losses(family, weights, samples, seed=seed, threads=threads)
    if not np.isfinite(losses).any():
        raise InputError("Every run diverged at one of the settings. Raise --models.")
    best = weights[np.nanargmin(losses)]
    # Weights of 0 answer 0, and on the same samples the luck of the draw cancels.
    pair, samples = np.array([best, 0 * best]), math.ceil(_INPUTS_IN_A_SET / active_each)
    seeds = generator(seed, "fresh sets").integers(2**31, size=_SETS).tolist()
    sets = np.array([held_out_losses(family, pair, samples, seed=s, threads=1) for s in seeds])
    return np.asarray(sets[:, 0] / sets[:, 1])
