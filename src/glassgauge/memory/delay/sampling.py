"""The delay loss by running the network: a check on the formulas, and the route without one."""

from collections.abc import Iterator

import numpy as np

from glassgauge.core import Measure, Result
from glassgauge.core.checks import whole_number
from glassgauge.core.limits import MAX_SAMPLES
from glassgauge.core.seeds import generator
from glassgauge.core.typing import Floats
from glassgauge.data.series import Series
from glassgauge.memory.requirements import require_output_per_input
from glassgauge.memory.stages import reached
from glassgauge.models import DelayTask, RecurrentStack, Rnn
from glassgauge.models.delay import importance_weights
from glassgauge.sources.base import OUTPUT, Source
from glassgauge.sources.cells import CellSource, source_of

_CHUNK_ENTRIES = 2**21
# Sequences longer than this are run a block of steps at a time, so that many fit side by side.
_LONG, _LONG_CHUNK_ENTRIES, _BLOCK_ENTRIES = 2**10, 10**7, 2**16
_WANTED_SEQUENCES = 20_000
_WANTED_ACTIVE_INPUTS = 20_000
# About two seconds of multiply-adds, counting each array pass as a few of them.
_WORK_BUDGET = 2e10


@np.errstate(all="ignore")
def sampled_loss(
    model: Rnn | RecurrentStack | Source,
    task: DelayTask,
    *,
    samples: int | None = None,
    seed: int = 0,
) -> Result:
    """A Monte Carlo estimate of the loss, and of the loss at each step, with standard errors."""
    source = source_of(model)
    width = require_output_per_input(source.intake.input_size, source.output_size)
    inputs = task.sparse_inputs
    samples = _default_samples(source, task) if samples is None else samples
    samples = whole_number("samples", samples, 2, MAX_SAMPLES)
    rng = generator(seed, "sampled loss")
    weights = importance_weights(task.importance, width)
    whole = source.network and RecurrentStack.of(source.network).state_size
    widest = max(whole or source.units, width)
    blocked = source if isinstance(source, CellSource) and task.length > _LONG else None
    room = _LONG_CHUNK_ENTRIES // width if blocked else _CHUNK_ENTRIES // widest
    chunk = max(1, room // task.length)
    # A column for each step, and a last one for the sequence's mean.
    sums, squares = np.zeros((2, task.length + 1))
    for start in range(0, samples, chunk):
        x = inputs.sample(rng, (min(chunk, samples - start), task.length, width))
        targets, totals, done = task.targets(x), np.zeros(len(x)), 0
        for outputs in _in_blocks(blocked, x) if blocked else [source.outputs(x)]:
            steps = slice(done, done := done + outputs.shape[1])
            losses = np.einsum("sto,o->st", (outputs - targets[:, steps]) ** 2, weights)
            totals += losses.sum(axis=1)
            sums[steps] += losses.sum(axis=0)
            squares[steps] += (losses**2).sum(axis=0)
            reached("sampling the loss", start * task.length + len(x) * done, samples * task.length)
        sums[-1] += (totals / task.length).sum()
        squares[-1] += ((totals / task.length) ** 2).sum()
    means = sums / samples
    errors = np.sqrt(np.maximum(squares / samples - means**2, 0) / (samples - 1))
    measures = {
        "loss_sampled": Measure(means[-1], "estimate", errors[-1]),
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


def _in_blocks(source: CellSource, x: Floats) -> Iterator[Floats]:
    """The outputs (sequence, step, output), in order of time."""
    dynamics, (sequences, length, width) = source.reaching([OUTPUT]), x.shape
    starts = length * np.arange(sequences)
    data, state = Series(x.reshape(-1, width), starts), np.tile(dynamics.initial_state, (len(x), 1))
    block = max(_BLOCK_ENTRIES // state.size, 1)
    for first in range(0, length, block):
        steps = np.arange(first, min(first + block, length))
        states = dynamics.scan(state, data, starts + steps[:, None])
        outputs, state = source.observe(OUTPUT, states.reshape(-1, state.shape[1])), states[-1]
        yield outputs.reshape(len(steps), sequences, width).swapaxes(0, 1)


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
    return int(max(min(max(wanted, _WANTED_SEQUENCES), affordable), 200))
