"""The loss on the delay task by the best route there is, with the other routes beside it."""

import numpy as np

from glassgauge.core import Measure, Result
from glassgauge.core.notices import Remark
from glassgauge.core.result import combined
from glassgauge.core.rounding import hedged
from glassgauge.memory.delay.linear_readout import linear_loss, output_offsets
from glassgauge.memory.delay.relu_readout import relu_loss, why_not_exact
from glassgauge.memory.delay.sampling import sampled_loss
from glassgauge.memory.delay.sparse_limit import (
    has_sparse_limit,
    lone_input_features,
    sparse_loss_per_step,
    sparse_validity,
)
from glassgauge.memory.features import projected
from glassgauge.memory.linear.trajectory import trajectories
from glassgauge.memory.overlap import split_interference
from glassgauge.models import DelayTask, RecurrentStack, Rnn, SparseInput
from glassgauge.sources.base import Source
from glassgauge.sources.cells import source_of

# Standard errors between the exact and the sampled loss at which we stop trusting both.
_DISAGREEMENT = 5


def delay_loss(
    model: Rnn | RecurrentStack | Source,
    task: DelayTask,
    *,
    samples: int | None = None,
    seed: int = 0,
) -> Result:
    """`loss`, exact if it can be, with a sampled loss as a check and any approximation."""
    source = source_of(model)
    network = source.network
    exact = _exact_loss(network, task)
    parts = [exact]
    if "loss" not in exact.measures or isinstance(task.inputs, SparseInput):
        sampled = sampled_loss(source, task, samples=samples, seed=seed)
        parts.append(_checked(exact, sampled, task))
    zero = Measure(task.zero_predictor_loss(source.output_size), "exact")
    result = combined("memory", *parts, Result("memory", {"loss_zero_predictor": zero}))
    if not isinstance(network, Rnn):
        return result
    extras = []
    if network.readout == "relu" and _approximation_applies(network, task):
        extras.append(_approximated(network, task, result))
    if network.input_size > 1 and network.activation == "linear":
        runs, relu = trajectories(network, task.length), network.readout == "relu"
        extras.append(hedged([split_interference(run.response, task, relu=relu) for run in runs]))
    return combined("memory", result, *extras)


def best_known_loss(model: Rnn, task: DelayTask, seed: int) -> Measure:
    """The loss alone: exact if it can be, and otherwise sampled."""
    exact = _exact_loss(model, task).measures
    return exact.get("loss") or sampled_loss(model, task, seed=seed).measures["loss_sampled"]


def _exact_loss(model: Rnn | RecurrentStack | None, task: DelayTask) -> Result:
    """It has no measures where there is no formula."""
    if not isinstance(model, Rnn) or model.activation != "linear":
        return Result("memory", {})
    if model.readout == "linear":
        return linear_loss(model, task)
    if obstacle := why_not_exact(task, model.input_size):
        warning = f"The loss is an estimate. A ReLU read-out has no exact one here: {obstacle}."
        return Result("memory", {}, warnings=[Remark(warning)])
    return relu_loss(model, task)


def _checked(exact: Result, sampled: Result, task: DelayTask) -> Result:
    """The sampled loss, standing in for `loss` or else held against it."""
    check, loss = sampled.measures["loss_sampled"], exact.value("loss")
    if "loss" not in exact.measures:
        stand_in = {"loss": check, "loss_per_step": sampled.measures["loss_sampled_per_step"]}
        return combined("memory", Result("memory", stand_in), sampled)
    if None in (loss, check.value, check.error):
        return sampled
    rounding = 1e-6 * loss + 1e-12 * task.inputs.mean_square
    if abs(loss - check.value) <= _DISAGREEMENT * check.error + rounding:
        return sampled
    warning = (
        f"The sampled loss, {check.value:.4g} ± {check.error:.2g}, disagrees with the exact "
        f"{loss:.4g}. Rare inputs can cause that: raise --samples to check."
    )
    return combined("memory", sampled, Result("memory", {}, warnings=[warning]))


def _approximation_applies(model: Rnn, task: DelayTask) -> bool:
    """Inputs must come alone, and a ReLU recurrence scales with positive ones only."""
    inputs = task.sparse_inputs
    scales = model.activation == "linear" or inputs.distribution != "gaussian"
    return inputs.independent and scales and has_sparse_limit(model)


@np.errstate(all="ignore")
def _approximated(model: Rnn, task: DelayTask, best: Result) -> Result:
    response = projected(model, lone_input_features(model, task.length))
    offsets = output_offsets(model.W_h, model.W_y, model.b_h, model.b_y, task.length)
    per_step = sparse_loss_per_step(response, offsets, task)
    mean, name = per_step.mean(), "loss_sparse_approximation"
    distances = np.abs(per_step - best.measures["loss_per_step"].array)
    measures = {
        name: Measure(mean, "approximation", abs(mean - best.measures["loss"].array)),
        f"{name}_per_step": Measure(per_step, "approximation", distances, ("step",)),
    }
    if model.activation == "linear":
        measures |= sparse_validity(model, task).measures
    return Result("memory", measures)
