"""The driver: it splits a population over threads, and gathers what they train."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_EXCEPTION, wait
from dataclasses import dataclass

import numpy as np

from glassgauge.core.checks import whole_number
from glassgauge.core.errors import InputError
from glassgauge.core.limits import MAX_ARRAY_SIZE, MAX_POPULATION
from glassgauge.core.progress import still_working
from glassgauge.core.threads import thread_count, thread_pool
from glassgauge.core.typing import Array, Floats, Progress
from glassgauge.training.lanes import generator
from glassgauge.training.lanes.adamw import AdamW
from glassgauge.training.lanes.blocks import Blocks
from glassgauge.training.lanes.family import Family
from glassgauge.training.lanes.vector import WIDTH

# Only the chunks being trained hold optimiser state, so memory hardly grows with the population.
_MOST_WEIGHTS_PER_CHUNK = 2**16
# Of one thread's even share. Smaller chunks would cost more to set up than they save in waiting.
_SMALLEST_CHUNK = 1 / 16
# Multiply-adds in one kernel call: some tens of milliseconds, so that Ctrl-C is prompt.
_WORK_PER_CALL = 2**31
_SECONDS_BETWEEN_REPORTS = 0.1
# Losses are summed in float32 within one call.
_LARGEST_HELD_OUT_BATCH = 512


@dataclass(frozen=True, eq=False)
class Population:
    """Trained models, a row for each, as `train_delay_population` returns them.

    Args:
        weights: Each run's flat weights, (model, weight). `DelayNetworks.model` makes a network of
            one row.
        mean_losses: The moving average of each run's training loss, (model,).
        diverged: For each run, whether a weight, a moment or the loss stopped being finite.
        history: The weights after each of `recorded_steps`, (model, record, weight).
        recorded_steps: The steps that were recorded, where 0 is the start.
        seconds: The wall time of the training, without compilation.

    Example:
        >>> from glassgauge import models, training
        >>> networks = training.DelayNetworks(models.DelayTask(delay=1))
        >>> optimizer = training.AdamW(steps=100)
        >>> population = training.train_delay_population(networks, optimizer, models=3)
        >>> isinstance(population, training.Population), population.weights.shape
        (True, (3, 8))
    """

    weights: Array  # (model, weight)
    mean_losses: Array  # (model,)
    diverged: Array  # (model,)
    history: Array  # (model, record, weight)
    recorded_steps: Array
    seconds: float


def train_population(
    family: Family,
    optimiser: AdamW,
    *,
    models: int,
    first: int = 0,
    record_every: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Population:
    """Train the models numbered from `first`. Each depends on the seed and its number alone."""
    models = whole_number("models", models, 1, MAX_POPULATION)
    first = whole_number("first", first, 0, MAX_POPULATION)
    size, steps = family.weight_count, optimiser.steps
    recorded_steps = steps_to_record(steps, record_every, models * size)
    weights = np.empty((models, size), np.float32)
    history = np.empty((models, len(recorded_steps), size), np.float32)
    mean_losses, diverged = np.empty(models, np.float32), np.empty(models, bool)

    def train(chunk: slice) -> Iterator[int]:
        start, count = first + chunk.start, chunk.stop - chunk.start
        blocks = Blocks(
            family,
            start,
            generator.starting_uniforms(seed, start, count, size) * family.initial_bounds,
            generator.starting_states(seed, "training", start, count),
        )
        stride = max(1, _WORK_PER_CALL // (max(count, WIDTH) * family.cost * optimiser.batch))
        done = 0
        for record, stop in enumerate(recorded_steps.tolist() or [steps]):
            while done < stop:
                reached = min(done + stride, stop)
                blocks.advance(optimiser.rates(), optimiser.batch, done, reached)
                yield count * (reached - done)
                done = reached
            if recorded_steps.size:
                history[chunk, record] = blocks.weights
        weights[chunk], mean_losses[chunk] = blocks.weights, blocks.mean_losses
        finite = np.isfinite(weights[chunk]).all(1) & np.isfinite(blocks.moments).all((1, 2))
        diverged[chunk] = ~(finite & np.isfinite(mean_losses[chunk]))

    _compile(family)
    started = time.perf_counter()
    _run_in_chunks(train, models, size, threads, progress, "training", models * steps)
    seconds = time.perf_counter() - started
    return Population(weights, mean_losses, diverged, history, recorded_steps, seconds)


def held_out_losses(
    family: Family,
    weights: Array,
    samples: int,
    *,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Floats:
    """The mean loss of each row of `weights`, all on the same samples so that luck cancels."""
    stream = generator.starting_states(seed, "held out", 0, 1)
    totals = np.zeros(len(weights))

    def score(chunk: slice) -> Iterator[int]:
        blocks = Blocks(family, chunk.start, weights[chunk], stream)
        for done in range(0, samples, _LARGEST_HELD_OUT_BATCH):
            batch = min(_LARGEST_HELD_OUT_BATCH, samples - done)
            totals[chunk] += batch * blocks.losses_on_next(batch)
            yield batch * (chunk.stop - chunk.start)

    models, size = weights.shape
    _run_in_chunks(score, models, size, threads, progress, "scoring", models * samples)
    return totals / samples


def steps_to_record(steps: int, record_every: int | None, weights: int) -> Array:
    """Every so many steps from 0, and the last."""
    every = None if record_every is None else whole_number("record_every", record_every, 1)
    records = 0 if every is None else steps // every + 2
    if weights * (1 + records) > MAX_ARRAY_SIZE:
        remedy = "Raise --record-every" if records else "Lower --models"
        raise InputError(
            f"That would keep {weights * (1 + records):,} weights, and the limit is "
            f"{MAX_ARRAY_SIZE:,}. {remedy}."
        )
    return np.empty(0, int) if every is None else np.append(np.arange(0, steps, every), steps)


def _compile(family: Family) -> None:
    """Compile the kernel, or load it from disk, before the clock starts."""
    blocks = Blocks(family, 0, np.zeros((1, family.weight_count)), np.zeros((1, 4), np.uint32))
    blocks.advance((0.0, 0.0, 0.0), 1, 0, 0)


def _chunks(models: int, weights_each: int, threads: int) -> Iterator[slice]:
    """Ever smaller, so that the threads end together even where one core is the slower."""
    start, least = 0, models / threads * _SMALLEST_CHUNK
    while start < models:
        wanted = models if threads == 1 else max((models - start) / (2 * threads), least)
        blocks = min(math.ceil(wanted / WIDTH), _MOST_WEIGHTS_PER_CHUNK // (WIDTH * weights_each))
        stop = min(start + WIDTH * max(blocks, 1), models)
        yield slice(start, stop)
        start = stop


def _run_in_chunks(
    work: Callable[[slice], Iterator[int]],
    models: int,
    weights_each: int,
    threads: int | None,
    progress: Progress | None,
    stage: str,
    total: int,
) -> None:
    """Run `work` on each chunk of models. It yields what it has just done, and can end there."""
    chunks = list(_chunks(models, weights_each, thread_count(threads)))
    done, stop = [0] * len(chunks), threading.Event()

    def run(index: int) -> None:
        for amount in work(chunks[index]):
            done[index] += amount
            if stop.is_set():
                return

    with thread_pool(threads) as pool:
        try:
            pending = {pool.submit(run, index) for index in range(len(chunks))}
            while pending:
                finished, pending = wait(pending, _SECONDS_BETWEEN_REPORTS, FIRST_EXCEPTION)
                for future in finished:
                    future.result()
                if progress:
                    progress(stage, sum(done), total)
                still_working()
        finally:
            stop.set()
