"""Everything that applies to one network, by formula where there is one and else by measuring."""

from glassgauge.core import Result
from glassgauge.core.result import combined
from glassgauge.memory.capacity import memory_capacity
from glassgauge.memory.delay_loss import delay_loss
from glassgauge.memory.eigenvalues import spectrum
from glassgauge.memory.features import describe_features, feature_vectors
from glassgauge.memory.measured import measured_memory
from glassgauge.memory.requirements import require_output_per_input
from glassgauge.memory.sparse_limit import (
    describe_lone_inputs,
    has_sparse_limit,
    lone_input_features,
)
from glassgauge.memory.window import memory_window
from glassgauge.models import DelayTask, Rnn, SparseInput
from glassgauge.models.delay import DEFAULT_LENGTH


def analyse(
    model: Rnn,
    task: DelayTask | None = None,
    *,
    inputs: SparseInput | None = None,
    length: int = DEFAULT_LENGTH,
    noise: float = 0.0,
    max_lag: int | None = None,
    samples: int | None = None,
    seed: int = 0,
) -> Result:
    """A network's geometry and capacity, and its loss if there is a `task` and a read-out.

    Without a task, `length` is the number of feature vectors, and `inputs` drive a network whose
    memory has to be measured.
    """
    delay = task.delay if task else None
    length = task.length if task else length
    if task and model.output_size:
        require_output_per_input(model)
    parts = [spectrum(model, delay=delay)]
    notes = []
    if model.activation == "linear":
        parts += [
            describe_features(model, feature_vectors(model, length), "exact", delay=delay),
            memory_window(model),
            memory_capacity(model, noise=noise, max_lag=max_lag),
        ]
    else:
        drive = task.sparse_inputs if task else inputs
        parts.append(
            measured_memory(
                model, drive, noise=noise, max_lag=max_lag, length=length, delay=delay, seed=seed
            )
        )
        notes.append(
            f"The linear formulas do not apply to a {model.activation} network. Its memory and "
            "features are measured, and depend on the inputs; the eigenvalues describe W_h alone."
        )
    if has_sparse_limit(model) and (model.activation != "linear" or model.readout == "relu"):
        parts.append(describe_lone_inputs(model, lone_input_features(model, length)))
    if task and model.output_size:
        parts.append(delay_loss(model, task, samples=samples, seed=seed))
        if noise:
            notes.append("--noise applies to the capacity. The loss is that without noise.")
    elif task:
        notes.append("The model has no read-out, so there is no loss to report.")
    settings = model.to_options() | {"delay": delay}
    return combined("memory", Result("memory", {}, warnings=notes), *parts, inputs=settings)
