"""The exact expected loss of a linear network on the delay task, term by term.

With m = E[X], pν = E[X²] and independent inputs, the loss at a step t > k is the sum of

    task              pν·(a_k − 1)²
    projection        pν·Σ_{s≠k} a_s²
    mean correction   −2m²·Σ_{s≠k} a_s
    composition       m²·[(Σ a_s)² − Σ a_s²]
    bias              c² + 2cm·(Σ a_s − 1), where the biases add c to the output

with sums over s < t. For t ≤ k the target is 0, which removes the task term, the mean correction
and the −1. Correlated inputs add their autocovariance to each m².
"""

import numpy as np

from glassgauge.core import Measure, Result
from glassgauge.core.docstrings import sharing
from glassgauge.core.errors import InputError
from glassgauge.core.measure import Kind
from glassgauge.core.parameters import DELAY_TASK
from glassgauge.core.result import combined
from glassgauge.core.rounding import ACCURACY, SAFETY, hedged
from glassgauge.core.typing import Floats
from glassgauge.memory.delay.limits import limit_terms, precise_sums, repeated_sums
from glassgauge.memory.linear.eigenvalues import why_not_stable
from glassgauge.memory.linear.trajectory import Trajectory, orbit, trajectories
from glassgauge.memory.requirements import require_linear, require_output_per_input
from glassgauge.models import DelayTask, Rnn, StationaryInput
from glassgauge.models.delay import importance_weights


@sharing(DELAY_TASK)
@np.errstate(all="ignore")
def linear_loss(model: Rnn, task: DelayTask) -> Result:
    """The exact loss of a linear network on the delay task, and the terms that it is the sum of.

    Args:
        model: An `Rnn` with a linear recurrence, a linear read-out and an output for each input.

    Returns:
        A result with the mean `loss` and its terms. `loss_task` is from missing the target,
        `loss_projection` from other lags that leak in, `loss_mean_correction` from their standing
        in for the input's mean, `loss_composition` from their being active together, and
        `loss_bias` from the biases. Each also comes as `NAME_per_step`, and for a stable network on
        long sequences as `NAME_limit`. `optimal_bias` is the best output bias.

    Example:
        >>> from glassgauge import memory, models
        >>> line = models.Rnn(W_h=[[0, 0], [1, 0]], W_x=[1, 0], W_y=[0, 1])
        >>> memory.linear_loss(line, models.DelayTask(delay=1)).value("loss")
        0.0
    """
    require_linear(model, "The loss")
    require_output_per_input(model.input_size, model.output_size)
    if model.readout != "linear":
        raise InputError("The loss has these terms only for a linear read-out. Use relu_loss.")
    runs = trajectories(model, task.length)
    finite = hedged([_over_the_sequence(model, run, task) for run in runs])
    return combined("memory", finite, _limits(model, runs, task))


def _over_the_sequence(model: Rnn, run: Trajectory, task: DelayTask) -> Result:
    _, response, offsets = run
    per_step = terms_per_step(response, offsets, task)
    shift = bias_shortfall(response, offsets, task)
    measures = {name: Measure(values.mean(), "exact") for name, values in per_step.items()}
    measures["optimal_bias"] = _per_output(model.b_y + shift)
    best = terms_per_step(response, offsets + shift, task)["loss"].mean()
    measures["loss_at_optimal_bias"] = Measure(best, "exact")
    for name, values in per_step.items():
        measures[f"{name}_per_step"] = Measure(values, "exact", dims=("step",))
    return Result("memory", measures)


@np.errstate(all="ignore")
def output_offsets(W_h: Floats, W_y: Floats, b_h: Floats, b_y: Floats, length: int) -> Floats:
    """What the biases add to the output at each step, (..., step, output). Stacks work too."""
    offsets = np.repeat(b_y[..., None, :], length, axis=-2)
    if b_h.any():
        drift = orbit(W_h, b_h[..., None], length)[..., 0].cumsum(axis=-2)
        offsets += drift @ W_y.swapaxes(-1, -2)
    return offsets


@np.errstate(all="ignore")
def terms_per_step(response: Floats, offsets: Floats, task: DelayTask) -> dict[str, Floats]:
    """The loss and its terms (..., step) for responses (..., lag, output, input).

    Step t sees the lags below t, so each sum over lags is one cumulative sum for all steps.
    """
    length, features = response.shape[-3], response.shape[-1]
    inputs, wanted = task.inputs, wanted_response(task.delay, length, features)
    mean, covariances = inputs.mean, inputs.covariances(max(length, task.delay + 1))

    def up_to_step(values: Floats) -> Floats:
        return np.cumsum(values.sum(axis=-1), axis=-2, dtype=np.float64)

    unwanted, miss = response * (1 - wanted), response - wanted
    has_target = up_to_step(wanted)
    # E[X_{t−k}·X_{t−s}]. Different inputs are independent, so they share only their mean.
    lag_gaps = np.abs(np.arange(length) - task.delay)
    with_target = mean**2 + covariances[lag_gaps, None, None] * np.eye(features)
    mean_miss = mean * up_to_step(miss)
    terms = {
        # Variance plus squared mean error: the terms' sum, without their cancellation.
        "loss": inputs.variance * up_to_step(miss**2)
        + up_to_step(_correlated_pairs(miss, covariances))
        + (mean_miss + offsets) ** 2,
        "loss_task": inputs.mean_square * up_to_step((miss * wanted) ** 2),
        "loss_projection": inputs.mean_square * up_to_step(unwanted**2),
        "loss_mean_correction": -2 * has_target * up_to_step(unwanted * with_target),
        "loss_composition": mean**2 * (up_to_step(response) ** 2 - up_to_step(response**2))
        + up_to_step(_correlated_pairs(response, covariances)),
        "loss_bias": offsets * (offsets + 2 * mean_miss),
    }
    weights = importance_weights(task.importance, features)
    return {name: values @ weights + 0.0 for name, values in terms.items()}  # + 0.0 mends −0.0


def wanted_response(delay: int, length: int, features: int) -> Floats:
    """The impulse response of a perfect network, (lag, output, input)."""
    wanted: Floats = (np.arange(length) == delay)[:, None, None] * np.eye(features)
    return wanted


def bias_shortfall(response: Floats, offsets: Floats, task: DelayTask) -> Floats:
    """b* − b_y, (..., output): the best bias makes the mean error over the sequence 0."""
    miss = response - wanted_response(task.delay, response.shape[-3], response.shape[-1])
    mean_errors = task.inputs.mean * miss.sum(axis=-1).cumsum(axis=-2) + offsets
    shortfall: Floats = -mean_errors.mean(axis=-2)
    return shortfall


def _correlated_pairs(response: Floats, covariances: Floats) -> Floats:
    """2·a_s·Σ_{r<s} γ(s − r)·a_r: what lag s adds by its correlation with the lags below it."""
    earlier = np.zeros_like(response)
    sizes = np.abs(covariances[: response.shape[-3]])
    for gap in np.flatnonzero(sizes > 1e-20 * sizes[0])[1:]:
        earlier[..., gap:, :, :] += covariances[gap] * response[..., :-gap, :, :]
    return 2 * response * earlier


def _limits(model: Rnn, runs: list[Trajectory], task: DelayTask) -> Result:
    """In float64 where repeats agree, and else in longer numbers."""
    if obstacle := why_not_stable(model.W_h):
        return _no_limit(*obstacle)
    if isinstance(task.inputs, StationaryInput) and not task.inputs.complete:
        return _no_limit("the autocovariance is not known at long lags", "exact")
    heads = [run.response[: task.delay + 1] for run in runs]
    terms, biases = limit_terms(repeated_sums(model, task), heads[0], model.b_y, task)
    table = np.array(list(terms.values()))  # (term, run)
    scale = max(np.abs(table[:, 0]).max(), 1e-3 * task.inputs.mean_square)
    shifts = np.ptp(biases, axis=0) / np.maximum(np.abs(biases[0]), 1)
    moved = SAFETY * np.maximum(np.ptp(table, axis=1).max() / scale, shifts.max())
    found = [({name: values[0] for name, values in terms.items()}, biases[0])]
    if not moved <= ACCURACY or len(runs) > 1:
        if sums := precise_sums(model, task):
            found = [limit_terms(sums, head, model.b_y, task) for head in heads]
        elif moved < 1 and len(runs) == 1:
            found = [({n: t[run] for n, t in terms.items()}, b) for run, b in enumerate(biases)]
        else:
            lost = "rounding swamps the sum over all lags, and longer numbers would take too long"
            return _no_limit(lost, "approximation")
    return hedged([_described_limits(*each) for each in found])


def _described_limits(terms: dict[str, Floats], bias: Floats) -> Result:
    measures = {f"{name}_limit": Measure(value, "exact") for name, value in terms.items()}
    return Result("memory", measures | {"optimal_bias_limit": _per_output(bias)})


def _no_limit(why: str, kind: Kind) -> Result:
    warning = f"loss_limit is null, because {why}."
    return Result("memory", {"loss_limit": Measure(None, kind)}, warnings=[warning])


def _per_output(values: Floats) -> Measure:
    if len(values) == 1:
        return Measure(values[0], "exact")
    return Measure(values, "exact", dims=("output",))
