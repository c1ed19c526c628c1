"""Scoring a trained population, and putting its runs in order."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from glassgauge.core import InputError, Measure
from glassgauge.core.checks import one_of
from glassgauge.core.measure import Kind
from glassgauge.core.typing import Array, Floats, Progress
from glassgauge.memory.delay.population_loss import exact_losses, has_exact_loss
from glassgauge.memory.linear.eigenvalues import radii_and_angles
from glassgauge.models.delay import DEAD_SHARE
from glassgauge.training import DelayNetworks
from glassgauge.training.lanes.population import Population, held_out_losses

RANKINGS = ("auto", "exact", "heldout", "moving-average")
_HELD_OUT_SAMPLES = (4_096, 1_000_000)
_HELD_OUT_ACTIVE_INPUTS = 10_000
# Only this many weights are held in float64 at a time.
_WEIGHTS_PER_SLICE = 2**21


@dataclass(frozen=True, eq=False)
class Ranking:
    """A value for each run. Diverged runs have NaN, and come last in `order`."""

    losses: Floats
    kind: Kind
    #: What the runs are ranked by: `losses`, or the moving average.
    scores: Array
    dead: Array
    diverged: Array
    radii: Floats
    angles: Floats

    @cached_property
    def order(self) -> Array:
        return np.argsort(np.where(self.diverged, np.inf, self.scores), kind="stable")

    @property
    def top_count(self) -> int:
        return max(1, round(len(self.scores) / 100))

    @property
    def top(self) -> Array:
        """The best 1% of the runs, and at least one unless all diverged."""
        best = self.order[: self.top_count]
        top: Array = best[~self.diverged[best]]
        return top

    def mean_of_top(self, values: Floats) -> Measure:
        chosen = values[self.top]
        error = chosen.std(ddof=1) / np.sqrt(len(chosen)) if len(chosen) > 1 else None
        return Measure(chosen.mean() if chosen.size else None, "estimate", error)


def held_out_samples(active_inputs_each: float) -> int:
    """Enough samples to hold many non-zero inputs, however rare those are."""
    return int(np.clip(_HELD_OUT_ACTIVE_INPUTS / active_inputs_each, *_HELD_OUT_SAMPLES))


def ranking_method(rank: str, networks: DelayNetworks) -> str:
    """The method that `rank` asks for, with `auto` settled."""
    exact = has_exact_loss(networks.activation, networks.readout, networks.task, networks.features)
    if one_of("rank", rank, RANKINGS) == "auto":
        return "exact" if exact else "heldout"
    if rank == "exact" and not exact:
        raise InputError("These networks have no exact loss on these inputs. Use --rank heldout.")
    return rank


def rank_runs(
    networks: DelayNetworks,
    population: Population,
    *,
    rank: str = "auto",
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Ranking:
    """Rank by `rank`. Losses and deaths never rest on the moving average, which is mostly luck."""
    method = ranking_method(rank, networks)
    exact = method != "heldout" and ranking_method("auto", networks) == "exact"
    task, weights = networks.task, population.weights
    zero_loss = task.zero_predictor_loss(networks.features)
    losses, radii, angles = np.empty((3, len(weights)))
    size = max(1, min(_WEIGHTS_PER_SLICE // weights.shape[1], 8_192))
    for start in range(0, len(weights), size):
        part = slice(start, start + size)
        stack = networks.matrices(weights[part])
        radii[part], angles[part] = radii_and_angles(stack["W_h"])
        if exact:
            losses[part] = exact_losses(stack, networks.readout, task, threads=threads)
            if progress:
                progress("scoring", min(start + size, len(weights)), len(weights))
    if not exact:
        family = networks.family
        samples = held_out_samples(task.length * task.sparse_inputs.density)
        losses = held_out_losses(
            family, weights, samples, seed=seed, threads=threads, progress=progress
        )
        # On the same sequences, or sampling noise would decide which runs count as dead.
        zero_loss = held_out_losses(family, np.zeros_like(weights[:1]), samples, seed=seed)[0]

    diverged = population.diverged | ~np.isfinite(losses)
    losses[diverged] = radii[diverged] = angles[diverged] = np.nan
    scores = population.mean_losses if method == "moving-average" else losses
    dead = losses >= DEAD_SHARE * zero_loss
    return Ranking(losses, "exact" if exact else "estimate", scores, dead, diverged, radii, angles)
