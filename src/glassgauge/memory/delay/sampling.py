"""The delay loss by running the network: a check on the formulas, and the route without one."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from glassgauge.core import Measure, Result
from glassgauge.core.checks import whole_number
from glassgauge.core.docstrings import sharing
from glassgauge.core.limits import MAX_SAMPLES
from glassgauge.core.pairing import PARTS, of_sums, shared_seed, with_pulls
from glassgauge.core.parameters import DELAY_TASK, MEMORY, RUNNING
from glassgauge.core.progress import paced, reached
from glassgauge.core.seeds import generator
from glassgauge.core.typing import Floats
from glassgauge.data.series import Series
from glassgauge.memory.requirements import require_output_per_input
from glassgauge.models import DelayTask, RecurrentStack, Rnn
from glassgauge.models.delay import importance_weights
from glassgauge.sources.base import OUTPUT, Source
from glassgauge.sources.cells import CellSource, source_of

_CHUNK_ENTRIES, _SHARED_CHUNK, _SHARED_BLOCK = 2**21, 200, 16
# Sequences longer than this are drawn and run a block of steps at a time, many side by side.
_LONG, _STEP_ENTRIES, _BLOCK_ENTRIES, _DELAYED_ENTRIES = 2**10, 2**14, 2**15, 2**24
_FEWEST_SEQUENCES, _WANTED_SEQUENCES = 200, 20_000
_WANTED_ACTIVE_INPUTS = 20_000
# About two seconds of multiply-adds, counting each array pass as a few of them.
_WORK_BUDGET = 2e10


@sharing(DELAY_TASK, MEMORY, RUNNING)
@np.errstate(all="ignore")
def sampled_loss(
    model: Rnn | RecurrentStack | Source,
    task: DelayTask,
    *,
    samples: int | None = None,
    seed: int = 0,
) -> Result:
    """Estimate any network's loss on the delay task, by running it on random sequences.

    Args:
        model: An `Rnn` or a `RecurrentStack`, with an output for each input.

    Returns:
        A result with the mean `loss_sampled` and `loss_sampled_per_step`, each with its standard
        error.

    Example:
        >>> from glassgauge import memory, models
        >>> line = models.Rnn(W_h=[[0, 0], [1, 0]], W_x=[1, 0], W_y=[0, 1])
        >>> memory.sampled_loss(line, models.DelayTask(delay=1), samples=200).value("loss_sampled")
        0.0
    """
    source = source_of(model)
    width = require_output_per_input(source.intake.input_size, source.output_size)
    inputs = task.sparse_inputs
    samples = _default_samples(source, task) if samples is None else samples
    samples = whole_number("samples", samples, 2, MAX_SAMPLES)
    rng = generator(seed, "sampled loss")
    weights = importance_weights(task.importance, width)
    whole = source.network and RecurrentStack.of(source.network).state_size
    widest = max(whole or source.units, width)
    chunk, run = max(1, _CHUNK_ENTRIES // (task.length * widest)), partial(_errors, source)
    if isinstance(source, CellSource) and task.length > _LONG:
        waiting = _DELAYED_ENTRIES // ((task.delay + 1) * width)
        chunk = max(1, min(max(_STEP_ENTRIES // widest, _FEWEST_SEQUENCES), waiting))
        run = partial(_errors_in_blocks, source)
    if shared_seed() is not None:  # Then networks of all usual sizes draw the same sequences.
        chunk = min(chunk, _SHARED_CHUNK)
    by_part = np.zeros(PARTS)
    # A column for each step, and a last one for the sequence's mean.
    sums, squares = np.zeros((2, task.length + 1))
    for start in range(0, samples, chunk):
        count = min(chunk, samples - start)
        totals, done = np.zeros(count), 0
        for misses in run(task, (count, task.length, width), rng):
            steps = slice(done, done := done + misses.shape[1])
            losses = np.einsum("sto,o->st", misses**2, weights)
            totals += losses.sum(axis=1)
            sums[steps] += losses.sum(axis=0)
            squares[steps] += (losses**2).sum(axis=0)
            news = "sampling the loss", start * task.length + count * done, samples * task.length
            reached(*news)
            paced(*news, shrink="Lower --samples or --length")
        by_part += np.bincount((start + np.arange(count)) % PARTS, totals / task.length, PARTS)
        sums[-1] += (totals / task.length).sum()
        squares[-1] += ((totals / task.length) ** 2).sum()
    means = sums / samples
    errors = np.sqrt(np.maximum(squares / samples - means**2, 0) / (samples - 1))
    pulls = of_sums(by_part, np.ceil((samples - np.arange(PARTS)) / PARTS))
    measures = {
        "loss_sampled": with_pulls(Measure(means[-1], "estimate", errors[-1]), pulls),
        "loss_sampled_per_step": Measure(means[:-1], "estimate", errors[:-1], ("step",)),
    }
    warnings = []
    active = samples * task.length * inputs.density
    if active < 100:
        warnings.append(
            f"The sampled sequences hold only about {active:.2g} non-zero inputs, too few to "
            "trust loss_sampled or its standard error. Raise --samples."
        )
    return Result("memory", measures, inputs={"samples": samples}, warnings=warnings)


def _errors(
    source: Source, task: DelayTask, shape: tuple[int, int, int], rng: np.random.Generator
) -> Iterator[Floats]:
    """Output less target, (sequence, step, output), on new inputs of this shape."""
    x = task.sparse_inputs.sample(rng, shape)
    yield source.outputs(x) - task.targets(x)


def _errors_in_blocks(
    source: CellSource, task: DelayTask, shape: tuple[int, int, int], rng: np.random.Generator
) -> Iterator[Floats]:
    """The same in order of time, holding no more of the past than the targets need."""
    dynamics, (count, length, width) = source.reaching([OUTPUT]), shape
    state, last = np.tile(dynamics.initial_state, (count, 1)), None
    # Compared networks draw their inputs in the same blocks, whatever their sizes.
    block = max(_BLOCK_ENTRIES // state.size, 1) if shared_seed() is None else _SHARED_BLOCK
    waiting = np.zeros((task.delay + block, count, width))  # A ring, by step.
    for first in range(0, length, block):
        steps = np.arange(first, min(first + block, length))
        x = task.sparse_inputs._sample_after(last, rng, (count, len(steps), width))
        x = np.ascontiguousarray(x.swapaxes(0, 1))
        places = np.arange(len(steps) * count).reshape(-1, count)
        states = dynamics.scan(state, Series(x.reshape(-1, width)), places)
        outputs = source.observe(OUTPUT, states.reshape(places.size, -1)).reshape(x.shape)
        waiting[steps % len(waiting)], state, last = x, states[-1], x[-1]
        yield (outputs - waiting[(steps - task.delay) % len(waiting)]).swapaxes(0, 1)


def _default_samples(source: Source, task: DelayTask) -> int:
    """Enough sequences to hold many non-zero inputs, as far as a couple of seconds allow."""
    wanted = _WANTED_ACTIVE_INPUTS / (task.length * task.sparse_inputs.density)
    step_cost = source.multiply_adds + 100 * source.units
    if source.network:
        step_cost = sum(
            layer.W_h.size + 2 * layer.W_x.size + 100 * (len(layer.b) + layer.input_size)
            for layer in RecurrentStack.of(source.network).layers
        )
    affordable = _WORK_BUDGET / (task.length * step_cost)
    return int(max(min(max(wanted, _WANTED_SEQUENCES), affordable), _FEWEST_SEQUENCES))
