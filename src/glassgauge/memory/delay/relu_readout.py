"""The exact expected loss of a linear recurrence with a ReLU read-out, at any sparsity."""

import numpy as np

from glassgauge.core import Measure, Result
from glassgauge.core.docstrings import sharing
from glassgauge.core.errors import InputError
from glassgauge.core.parameters import DELAY_TASK
from glassgauge.core.rounding import hedged
from glassgauge.core.typing import Array, Floats
from glassgauge.memory.delay import relu_enumeration
from glassgauge.memory.linear.trajectory import Trajectory, trajectories
from glassgauge.memory.requirements import require_linear, require_output_per_input
from glassgauge.models import DelayTask, Rnn, SparseInput
from glassgauge.models.delay import importance_weights

#: The series runs until its proved error is this share of the loss. The true error is far less.
RELATIVE_TOLERANCE = 8e-7


@sharing(DELAY_TASK)
def relu_loss(model: Rnn, task: DelayTask) -> Result:
    """The exact loss on the delay task of a network whose outputs are ReLU(W_y·h + b_y).

    The task's inputs must be independent in time. For others there is `sampled_loss`.

    Args:
        model: An `Rnn` with a linear recurrence, a ReLU read-out and an output for each input.

    Returns:
        A result with the mean `loss` and `loss_per_step`. The error of each is a bound.

    Example:
        >>> from glassgauge import memory, models
        >>> model = models.Rnn(W_h=[[0, 0], [1, 0]], W_x=[1, 0], W_y=[-1, 1], readout="relu")
        >>> result = memory.relu_loss(model, models.DelayTask(delay=1, length=2))
        >>> round(result.value("loss"), 6)  # E[min(X, Y)²]/2
        0.083333
    """
    require_linear(model, "The loss")
    require_output_per_input(model.input_size, model.output_size)
    if model.readout != "relu":
        raise InputError("This network's read-out is linear. Use linear_loss.")
    return hedged([_loss_along(run, task) for run in trajectories(model, task.length)])


def _loss_along(run: Trajectory, task: DelayTask) -> Result:
    losses, errors = relu_loss_per_step(run.response, run.offsets, task)
    loss, error = losses.mean(), errors.mean()
    measures = {
        "loss": Measure(loss, "exact", error),
        "loss_per_step": Measure(losses, "exact", errors, ("step",)),
    }
    warnings = []
    if error > 1e-6 * loss + 1e-13 * task.inputs.mean_square:
        warnings.append(f"The exact loss could be found only to within {error:.2g}.")
    return Result("memory", measures, warnings=warnings)


def why_not_exact(task: DelayTask, features: int) -> str | None:
    """What keeps a ReLU read-out from having an exact loss on this task, if anything."""
    if not isinstance(task.inputs, SparseInput) or not task.inputs.independent:
        return "the inputs are correlated in time"
    most = relu_enumeration.MOST_FACTORS
    if task.inputs.distribution == "constant" and task.length * features > most:
        return f"constant inputs are enumerated only up to {most} of them in a sequence"
    return None


@np.errstate(all="ignore")
def relu_loss_per_step(
    response: Floats, offsets: Floats, task: DelayTask, relative: float = RELATIVE_TOLERANCE
) -> tuple[Floats, Floats]:
    """The loss (..., step) and its error bound, for responses (..., lag, output, input)."""
    *stack, length, _, features = response.shape
    if obstacle := why_not_exact(task, features):
        raise InputError(f"A ReLU read-out has no exact loss here: {obstacle}. Use sampled_loss.")
    inputs = task.sparse_inputs
    # One case for each output of each network, with a factor for each lag and input.
    cases = np.array(response.swapaxes(-3, -2), order="C").reshape(-1, length * features)
    case_offsets = np.array(offsets.swapaxes(-2, -1), order="C").reshape(-1, length)
    targets = task.delay * features + np.arange(len(cases)) % features
    if inputs.distribution == "constant":
        each = zip(cases, case_offsets, targets.tolist(), strict=True)
        losses = np.array(
            [relu_enumeration.enumerated_losses(*one, inputs.density) for one in each]
        )
        errors = 1e-13 * (losses + inputs.density)
    else:
        losses, errors = _series_losses(cases, case_offsets, targets, inputs, relative)
    weights, shape = importance_weights(task.importance, features), (*stack, features, length)
    return weights @ losses.reshape(shape), weights @ errors.reshape(shape)


def _series_losses(
    a: Floats, offsets: Floats, targets: Array, inputs: SparseInput, relative: float
) -> tuple[Floats, Floats]:
    """Losses and errors (case, step) for coefficients (case, factor). NaN where those overflow.

    As ReLU(S) = S + ReLU(−S), the loss is also the linear loss less what lies below 0. So only
    the side of 0 on which S has less room is computed, and a factor that can push S across all of
    that room counts only while it does not. That removes both the largest sizes and their
    cancellation.
    """
    from glassgauge.memory.delay.relu_series import ROUNDING, positive_parts  # It loads numba.

    finite = np.abs(a).sum(1) + np.abs(offsets).sum(1) < 1e100
    a, offsets = np.where(finite[:, None], a, 0.0), np.where(finite[:, None], offsets, 0.0)
    room_above = np.maximum(a, 0).sum(1, keepdims=True) + offsets.max(1, keepdims=True)
    room_below = np.maximum(-a, 0).sum(1, keepdims=True) - offsets.min(1, keepdims=True)
    below, side = room_below < room_above, np.where(room_below < room_above, -1.0, 1.0)
    # The loss of answering S, or of answering 0.
    wanted = np.arange(a.shape[1]) == targets[:, None]
    miss = (below * a - wanted).reshape(*offsets.shape, -1)
    base = inputs.variance * (miss**2).sum(2).cumsum(1)
    base += (inputs.mean * miss.sum(2).cumsum(1) + below * offsets) ** 2

    # The tolerance is relative to the answer. Guess that from lone inputs, and retry if need be.
    gaussian = inputs.distribution == "gaussian"
    lone_misses = (np.abs(a) if gaussian else np.maximum(a, 0)) - wanted
    guesses = inputs.mean_square * ((lone_misses**2).sum(1) + inputs.density) / 2
    guesses += np.maximum(offsets, 0).mean(1) ** 2
    room = np.inf if gaussian else np.maximum(np.minimum(room_above, room_below), 0)
    spans = np.where(side * a < -room, room / np.abs(a), 1.0)
    a, offsets = side * a * spans, side * offsets
    chances, off = inputs.density * spans, 1 - inputs.density
    rounding = ROUNDING * inputs.density * np.abs(a).max(1) ** 2 + 1e-300
    parts, todo = np.empty((len(a), 3, offsets.shape[1])), np.arange(len(a))
    for _ in range(6):
        found, tolerances = np.zeros_like(parts[todo]), (relative * guesses + rounding)[todo]
        factors = (a[todo], chances[todo], spans[todo], off, targets[todo], gaussian)
        positive_parts(*factors, offsets[todo], tolerances, found)
        parts[todo] = found
        losses = np.maximum(base + side * parts[:, 0] - 2 * parts[:, 1], 0)
        errors = parts[:, 2] + ROUNDING * (base + parts[:, 0])
        means = losses.mean(1)
        todo = np.flatnonzero((means < guesses) & (errors.mean(1) > relative * means))
        if not todo.size:
            break
        guesses[todo] = np.maximum(means[todo] / 2, guesses[todo] / 1e3)
    losses[~finite] = errors[~finite] = np.nan
    return losses, errors
