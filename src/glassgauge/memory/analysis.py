"""Everything that applies to one network, by formula where there is one and else by measuring."""

from glassgauge.core import Measure, Result
from glassgauge.core.result import combined
from glassgauge.memory.capacity import memory_capacity
from glassgauge.memory.features import describe_features, feature_vectors
from glassgauge.memory.linear_loss import linear_loss
from glassgauge.memory.measured import measured_memory
from glassgauge.memory.requirements import require_output_per_input
from glassgauge.memory.sampled_loss import sampled_loss
from glassgauge.memory.spectrum import spectrum
from glassgauge.memory.window import memory_window
from glassgauge.models import DelayTask, Rnn, SparseInput
from glassgauge.models.delay import DEFAULT_LENGTH

# Standard errors between the exact and the sampled loss at which we stop trusting both.
_DISAGREEMENT = 5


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
    if task and model.output_size:
        parts.append(delay_loss(model, task, samples=samples, seed=seed))
        if noise:
            notes.append("--noise applies to the capacity. The loss is that without noise.")
    elif task:
        notes.append("The model has no read-out, so there is no loss to report.")
    network = {
        "hidden": model.hidden_size,
        "features": model.input_size,
        "outputs": model.output_size,
        "activation": model.activation,
        "readout": model.readout,
        "delay": delay,
    }
    return combined("memory", Result("memory", {}, warnings=notes), *parts, inputs=network)


def delay_loss(model: Rnn, task: DelayTask, *, samples: int | None = None, seed: int = 0) -> Result:
    """The loss by the best route there is, with a sampled one beside it as a check."""
    zero = Measure(task.zero_predictor_loss(model.input_size), "exact")
    baseline = Result("memory", {"loss_zero_predictor": zero})
    exact = linear_loss(model, task) if model.activation == model.readout == "linear" else None
    if exact and not isinstance(task.inputs, SparseInput):
        return combined("memory", exact, baseline)
    sampled = sampled_loss(model, task, samples=samples, seed=seed)
    check = sampled.measures["loss_sampled"]
    if exact is None:
        stand_in = {"loss": check, "loss_per_step": sampled.measures["loss_sampled_per_step"]}
        return combined("memory", Result("memory", stand_in), sampled, baseline)
    loss = exact.value("loss")
    if None not in (loss, check.value, check.error):
        rounding = 1e-7 * (loss + zero.value)
        if abs(loss - check.value) > _DISAGREEMENT * check.error + rounding:
            baseline.warnings.append(
                f"The sampled loss, {check.value:.4g} ± {check.error:.2g}, disagrees with the "
                f"exact {loss:.4g}. Rare inputs can cause that: raise --samples to check."
            )
    return combined("memory", exact, sampled, baseline)
