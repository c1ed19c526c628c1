"""The delay loss by running the network: a check on the formulas, and the route without one."""

import numpy as np

from glassgauge.core import Measure, Result
from glassgauge.core.checks import whole_number
from glassgauge.core.limits import MAX_SAMPLES
from glassgauge.core.pairing import PARTS, of_sums, shared_seed, with_pulls
from glassgauge.core.seeds import generator
from glassgauge.memory.requirements import require_output_per_input
from glassgauge.models import DelayTask, RecurrentStack, Rnn
from glassgauge.models.delay import importance_weights
from glassgauge.sources.base import Source
from glassgauge.sources.cells import source_of

_CHUNK_ENTRIES, _SHARED_CHUNK = 2**21, 200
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
    chunk = max(1, _CHUNK_ENTRIES // (task.length * widest))
    if shared_seed() is not None:  # Then networks of all usual sizes draw the same sequences.
        chunk = min(chunk, _SHARED_CHUNK)
    by_part = np.zeros(PARTS)
    # A column for each step, and a last one for the sequence's mean.
    sums, squares = np.zeros((2, task.length + 1))
    for start in range(0, samples, chunk):
        x = inputs.sample(rng, (min(chunk, samples - start), task.length, width))
        losses = (source.outputs(x) - task.targets(x)) ** 2 @ weights
        losses = np.column_stack([losses, losses.mean(axis=1)])
        sums += losses.sum(axis=0)
        by_part += np.bincount((start + np.arange(len(x))) % PARTS, losses[:, -1], PARTS)
        squares += (losses**2).sum(axis=0)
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
