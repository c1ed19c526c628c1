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
from glassgauge.core.errors import InputError
from glassgauge.core.typing import Floats
from glassgauge.memory.features import feature_vectors, impulse_response, orbit
from glassgauge.memory.linear.eigenvalues import Spectrum
from glassgauge.memory.linear.gramian import gramian
from glassgauge.memory.requirements import require_linear, require_output_per_input
from glassgauge.models import DelayTask, Rnn, StationaryInput
from glassgauge.models.delay import importance_weights


@np.errstate(all="ignore")
def linear_loss(model: Rnn, task: DelayTask) -> Result:
    """The loss and its terms: at each step, as a mean over steps, and for long sequences.

    >>> line = Rnn(W_h=[[0, 0], [1, 0]], W_x=[1, 0], W_y=[0, 1])
    >>> linear_loss(line, DelayTask(delay=1)).value("loss")
    0.0
    """
    require_linear(model, "The loss")
    require_output_per_input(model.input_size, model.output_size)
    if model.readout != "linear":
        raise InputError("The loss has these terms only for a linear read-out. Use relu_loss.")
    response = impulse_response(model, task.length)
    offsets = output_offsets(model.W_h, model.W_y, model.b_h, model.b_y, task.length)
    per_step = terms_per_step(response, offsets, task)
    shift = bias_shortfall(response, offsets, task)
    measures = {name: Measure(values.mean(), "exact") for name, values in per_step.items()}
    measures["optimal_bias"] = _per_output(model.b_y + shift)
    best = terms_per_step(response, offsets + shift, task)["loss"].mean()
    measures["loss_at_optimal_bias"] = Measure(best, "exact")
    for name, values in per_step.items():
        measures[f"{name}_per_step"] = Measure(values, "exact", dims=("step",))

    obstacle = _why_no_limit(model, task)
    if obstacle:
        measures["loss_limit"] = Measure(None, "exact")
        return Result("memory", measures, warnings=[f"loss_limit is null, because {obstacle}."])
    limits, limit_shift = _limits(model, task)
    measures |= {f"{name}_limit": Measure(value, "exact") for name, value in limits.items()}
    measures["optimal_bias_limit"] = _per_output(model.b_y + limit_shift)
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


def _why_no_limit(model: Rnn, task: DelayTask) -> str | None:
    if not Spectrum.of(model.W_h).stable:
        return "the network is unstable"
    if isinstance(task.inputs, StationaryInput) and not task.inputs.complete:
        return "the autocovariance is not known at long lags"
    return None


def _limits(model: Rnn, task: DelayTask) -> tuple[dict[str, float], Floats]:
    """The terms as t → ∞, and b* − b_y there. Sums over all lags are Gramians and resolvents."""
    W_h, W_y, inputs, delay = model.W_h, model.W_y, task.inputs, task.delay
    features = feature_vectors(model, delay + 2)
    head = W_y @ features[:-1]  # Lags up to k, which are summed directly.
    wanted = wanted_response(delay, delay + 1, model.input_size)
    on_target = np.diagonal(head[delay])
    settled = np.linalg.solve((np.eye(len(W_h)) - W_h).T, W_y.T).T  # W_y·(I − W_h)⁻¹
    total = (settled @ model.W_x).sum(axis=1)
    offset = model.b_y + settled @ model.b_h

    def read_twice(matrix: Floats) -> Floats:
        return np.diagonal(W_y @ matrix @ W_y.T)

    stray_squares = np.sum((head * (1 - wanted)) ** 2, axis=(0, 2))
    stray_squares += np.maximum(read_twice(gramian(W_h, features[-1])), 0)
    pairs = with_target = np.zeros(model.input_size)
    if not inputs.independent:
        series = inputs.covariance_series(W_h)
        pairs = 2 * read_twice(series @ gramian(W_h, model.W_x))
        earlier = np.einsum("s,sii->i", inputs.covariances(delay + 1)[:0:-1], head[:delay])
        with_target = earlier + np.diagonal(W_y @ series @ features[delay])
    mean, mean_miss = inputs.mean, inputs.mean * (total - 1)
    terms = {
        "loss": inputs.variance * ((on_target - 1) ** 2 + stray_squares)
        + (pairs - 2 * with_target)
        + (mean_miss + offset) ** 2,
        "loss_task": inputs.mean_square * (on_target - 1) ** 2,
        "loss_projection": inputs.mean_square * stray_squares,
        "loss_mean_correction": -2 * (mean**2 * (total - on_target) + with_target),
        "loss_composition": mean**2 * (total**2 - on_target**2 - stray_squares) + pairs,
        "loss_bias": offset * (offset + 2 * mean_miss),
    }
    weights = importance_weights(task.importance, model.input_size)
    limits = {name: float(values @ weights) + 0.0 for name, values in terms.items()}
    return limits, -(mean_miss + offset)


def _per_output(values: Floats) -> Measure:
    if len(values) == 1:
        return Measure(values[0], "exact")
    return Measure(values, "exact", dims=("output",))
