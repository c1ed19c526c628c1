"""The terms of a linear network's loss as t → ∞. Sums over all lags are Gramians and resolvents."""

import math
from typing import NamedTuple

import numpy as np

from glassgauge.core.rounding import with_jitter
from glassgauge.core.typing import Floats
from glassgauge.dynamics.eigenbasis import eigenbases
from glassgauge.memory.linear.gramian import gramian, wide_gramian, wide_sum
from glassgauge.memory.linear.trajectory import orbit
from glassgauge.memory.linear.wide import Arithmetic, Wide, doubled_orbit, fading_squares, widely
from glassgauge.models import DelayTask, Rnn, StationaryInput
from glassgauge.models.delay import importance_weights

# Where the sum over later lags comes from the eigenvectors, so many are summed one by one.
_EARLY_LAGS = 128


class Sums(NamedTuple):
    """Over all lags, for each output (..., output). γ is the inputs' autocovariance."""

    total: Floats  # Σ a_s
    drift: Floats  # What the hidden bias adds to the output.
    late_squares: Floats  # Σ a_s² over s > k
    pairs: Floats  # Σ γ(r − s)·a_r·a_s over r ≠ s
    late_with_target: Floats  # Σ γ(s − k)·a_s over s > k, for the output's own input


def repeated_sums(model: Rnn, task: DelayTask) -> Sums:
    """In float64, on the weights and then on jittered copies of them: (run, output)."""
    inputs, draws = task.inputs, 2 if model.hidden_size < 100 else 1
    W_h, W_x, W_y = (with_jitter(weights, draws) for weights in (model.W_h, model.W_x, model.W_y))
    due, late = orbit(W_h, W_x, task.delay + 2).swapaxes(0, 1)[-2:]
    try:
        settled = np.linalg.solve((np.eye(model.hidden_size) - W_h).mT, W_y.mT).mT
    except np.linalg.LinAlgError:
        settled = np.full_like(W_y, np.nan)

    def read_twice(matrix: Floats) -> Floats:
        return np.asarray(np.sum((W_y @ matrix) * W_y, axis=-1))

    pairs = with_target = np.zeros(W_y.shape[:2])
    if not inputs.independent:
        try:
            series = np.array([inputs.covariance_series(each) for each in W_h])
        except np.linalg.LinAlgError:
            series = np.full_like(W_h, np.nan)
        pairs = 2 * read_twice(series @ gramian(W_h, W_x))
        with_target = np.diagonal(W_y @ series @ due, axis1=1, axis2=2)
    if bases := eigenbases(model.W_h):
        squares = np.sum((W_y[:, None] @ orbit(W_h, late, _EARLY_LAGS)) ** 2, axis=(1, 3))
        for run, basis in enumerate(bases):
            squares[run] += basis.later_squares(W_y[run] @ basis.right, late[run], _EARLY_LAGS)
    else:
        squares = np.maximum(read_twice(gramian(W_h, late)), 0)
    return Sums((settled @ W_x).sum(axis=-1), settled @ model.b_h, squares, pairs, with_target)


def precise_sums(model: Rnn, task: DelayTask) -> Sums | None:
    """In numbers as long as it takes. None if that costs too much."""
    inputs, outputs = task.inputs, model.output_size

    def compute(wide: Arithmetic) -> Sums:
        W_h, W_x, W_y = wide(model.W_h), wide(model.W_x), wide(model.W_y)
        squares, due, power = fading_squares(W_h), W_x, W_h
        for bit in range(task.delay.bit_length()):
            due, power = power @ due if task.delay >> bit & 1 else due, power @ power
        settled = (W_y @ wide_sum(squares, W_x.beside(wide(model.b_h[:, None])))).floats(1)
        late = np.diagonal((W_y @ wide_gramian(squares, W_h @ due) @ W_y.T).floats(1))
        pairs = with_target = np.zeros(outputs)
        if not inputs.independent:
            lags = min(_correlated_lags(task), 2 ** len(squares))

            def correlated(start: Wide) -> Floats:
                wide.foresee(model.hidden_size, model.hidden_size, lags * outputs)
                seen = (W_y @ doubled_orbit(W_h, start, lags)[0]).floats(1)
                own = np.einsum("isi->si", seen.reshape(outputs, -1, outputs))
                return np.asarray(inputs.covariances(lags)[1:] @ own[1:lags])

            pairs = 2 * correlated(wide_gramian(squares, W_x) @ W_y.T)
            with_target = correlated(due)
        return Sums(settled[:, :-1].sum(axis=1), settled[:, -1], late, pairs, with_target)

    return widely(compute)


def _correlated_lags(task: DelayTask) -> int:
    if isinstance(task.inputs, StationaryInput):
        return len(task.inputs.autocovariance)
    return 2 + int(math.log(1e-30) / math.log(abs(task.inputs.persistence)))


def limit_terms(
    sums: Sums, head: Floats, b_y: Floats, task: DelayTask
) -> tuple[dict[str, Floats], Floats]:
    """The terms (...) and the best bias (..., output). `head` is the response up to lag k."""
    inputs, delay, features = task.inputs, task.delay, len(b_y)
    on_target, offset = np.diagonal(head[delay]), b_y + sums.drift
    stray = head.copy()
    np.fill_diagonal(stray[delay], 0)
    stray_squares = np.sum(stray**2, axis=(0, 2)) + sums.late_squares
    with_target = sums.late_with_target
    if not inputs.independent:
        earlier = np.einsum("s,sii->i", inputs.covariances(delay + 1)[:0:-1], head[:delay])
        with_target = earlier + with_target
    mean, mean_miss, total = inputs.mean, inputs.mean * (sums.total - 1), sums.total
    terms = {
        "loss": inputs.variance * ((on_target - 1) ** 2 + stray_squares)
        + (sums.pairs - 2 * with_target)
        + (mean_miss + offset) ** 2,
        "loss_task": inputs.mean_square * (on_target - 1) ** 2 + np.zeros_like(total),
        "loss_projection": inputs.mean_square * stray_squares,
        "loss_mean_correction": -2 * (mean**2 * (total - on_target) + with_target),
        "loss_composition": mean**2 * (total**2 - on_target**2 - stray_squares) + sums.pairs,
        "loss_bias": offset * (offset + 2 * mean_miss),
    }
    weights = importance_weights(task.importance, features)
    limits = {name: values @ weights + 0.0 for name, values in terms.items()}
    return limits, b_y - (mean_miss + offset)
