"""The least loss of a two-unit linear network at each trace and determinant, exactly."""

from collections.abc import Callable
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from glassgauge.core import InputError, LabelledArray, Measure, Result
from glassgauge.core.checks import whole_number
from glassgauge.core.docstrings import sharing
from glassgauge.core.parameters import DELAY_TASK, TRACE_AND_DETERMINANT
from glassgauge.core.progress import still_working
from glassgauge.core.result import combined
from glassgauge.core.typing import Array, Floats
from glassgauge.memory.delay.linear_readout import terms_per_step
from glassgauge.memory.requirements import require_room
from glassgauge.memory.two_unit.parameters import radius_and_angle, two_unit_responses
from glassgauge.models import DelayTask
from glassgauge.models.weights import frozen_weights

_LONGEST = 500  # 2.7^T, the growth in the corners of the plane, must stay within float64.
_POLISHED_MINIMA = 6
# A point and its eight neighbours.
_STENCIL = np.array(list(product((0.0, 1.0, -1.0), repeat=2)))
# A minimum is flat, so float64 places it only to about half of its digits.
_CLOSE = 1e-4


@sharing(DELAY_TASK, TRACE_AND_DETERMINANT)
def loss_landscape(
    task: DelayTask,
    *,
    points: int = 161,
    traces: ArrayLike | None = None,
    determinants: ArrayLike | None = None,
) -> Result:
    """The least loss of a two-unit linear network at each trace and determinant of W_h.

    At a given trace and determinant the loss is quadratic in a_0 and a_1, the first two values of
    the impulse response. So its least value takes a linear solve and no training.

    Returns:
        A result with the measures of `linear_optimum`. The array `landscape_loss` has a row for
        each determinant and a column for each trace, and so has one for each of the loss's terms.

    Example:
        >>> from glassgauge import memory, models
        >>> result = memory.loss_landscape(models.DelayTask(delay=2, length=5), points=21)
        >>> result.arrays["landscape_loss"].dims
        ('determinant', 'trace')
    """
    grid = plane_grid(points, traces, determinants)
    require_room(grid[..., 0].size * task.length * 8, "The landscape", "--points")
    terms = mean_terms(_best_responses(grid, task), task)
    arrays = landscape_arrays(grid, terms)
    return combined("loss landscape", linear_optimum(task), Result("", {}, arrays=arrays))


@sharing(DELAY_TASK)
def linear_optimum(task: DelayTask) -> Result:
    """The best two-unit network with a linear read-out and no bias, from a fine grid, polished.

    Returns:
        A result with its `loss` and that loss's terms, and with the `spectral_radius` and
        `theta_degrees` of its W_h. `two_unit_network` builds it from its `trace`, `determinant`,
        `a_0` and `a_1`.

    Example:
        >>> from glassgauge import memory, models
        >>> best = memory.linear_optimum(models.DelayTask(3, 20, models.SparseInput(sparsity=0.9)))
        >>> round(best.value("loss"), 7), round(best.value("theta_degrees"), 2)
        (0.0183917, 30.28)
    """
    from scipy.ndimage import minimum_filter  # Here, since they are slow to load.
    from scipy.optimize import minimize

    def least_loss(plane: Floats) -> Floats:
        still_working()
        return np.nan_to_num(mean_terms(_best_responses(plane, task), task)["loss"], nan=np.inf)

    # Even in ρ and θ, since long delays put the optimum in the triangle's narrow corner.
    radii, angles = np.meshgrid(np.linspace(0, 1.1, 45), np.linspace(0, np.pi, 4 * task.length))
    grid = np.stack([2 * radii * np.cos(angles), radii**2], axis=-1)
    losses = least_loss(grid)
    dips = np.flatnonzero(losses == minimum_filter(losses, size=3))
    starts = grid.reshape(-1, 2)[dips[np.argsort(losses.flat[dips])[:_POLISHED_MINIMA]]]
    options = {"xatol": 1e-8, "fatol": 1e-16}
    fits = [minimize(least_loss, start, method="Nelder-Mead", options=options) for start in starts]
    point = min(fits, key=lambda fit: fit.fun).x
    # The search stops near the minimum. The corners of a box around both give the errors.
    points = point + _reach(least_loss, point) * _STENCIL
    best = _best_responses(points, task)
    radius, theta = radius_and_angle(points)
    values = {
        **mean_terms(best, task),
        **dict(zip(("trace", "determinant", "a_0", "a_1"), (*points.T, *best.T[:2]), strict=True)),
        "spectral_radius": radius,
        "theta_degrees": theta,
        "k_theta_degrees": task.delay * theta,
    }
    measures = {}
    for name, (value, *others) in values.items():
        error = np.abs(others - value).max()
        close = error <= _CLOSE * max(abs(value), 1)
        measures[name] = Measure(value, "exact" if close else "approximation", error)
    measures["loss_zero_predictor"] = Measure(task.zero_predictor_loss(1), "exact")
    return Result("linear optimum", measures, {"delay": task.delay, "length": task.length})


def _reach(loss: Callable[[Floats], Floats], point: Floats) -> float:
    """Well over the distance to the minimum, from Newton's step by differences."""
    spacing = 1e-6
    values = loss(point + spacing * _STENCIL)
    x, y = _STENCIL.T
    fit = np.linalg.lstsq(np.array([1 + 0 * x, x, y, x * x, x * y, y * y]).T, values - values[0])[0]
    step = np.linalg.pinv(np.array([[2 * fit[3], fit[4]], [fit[4], 2 * fit[5]]])) @ fit[1:3]
    return float(np.fmin(4 * spacing * np.abs(step).max() + 1e-9, 1))


def plane_grid(points: int, traces: ArrayLike | None, determinants: ArrayLike | None) -> Floats:
    """(determinant, trace, 2): each point's trace and determinant."""
    default = np.linspace(-2, 2, whole_number("points", points, 2, 10_000))
    axes = [
        frozen_weights(name, default if given is None else given)
        for name, given in {"traces": traces, "determinants": determinants}.items()
    ]
    if any(axis.ndim != 1 or not axis.size for axis in axes):
        raise InputError("traces and determinants must each be a list of numbers.")
    return np.stack(np.meshgrid(*axes), axis=-1)


def landscape_arrays(grid: Floats, terms: dict[str, Floats]) -> dict[str, LabelledArray]:
    arrays = {
        f"landscape_{name}": LabelledArray(values, ("determinant", "trace"), "exact")
        for name, values in terms.items()
    }
    return arrays | {
        "traces": LabelledArray(grid[0, :, 0], ("trace",), "exact"),
        "determinants": LabelledArray(grid[:, 0, 1], ("determinant",), "exact"),
    }


@np.errstate(all="ignore")
def _best_responses(plane: Floats, task: DelayTask) -> Floats:
    """The impulse response (..., lag) with the least loss at each point (..., 2)."""
    lags = np.arange(whole_number("length", task.length, 2, _LONGEST))
    # The loss is (a − target)ᵀ·form·(a − target): two lags meet in the steps that see both.
    products = task.inputs.covariances(len(lags))[np.abs(lags[:, None] - lags)]
    form = (products + task.inputs.mean**2) * (1 - np.maximum(lags[:, None], lags) / len(lags))
    sizes, axes = np.linalg.eigh(form)
    root = axes * np.sqrt(sizes.clip(0))
    basis = _spanning_responses(plane, lags)
    weights = root[task.delay] @ np.linalg.pinv(basis @ root)
    best: Floats = (weights[..., None, :] @ basis)[..., 0, :]
    return best


def _spanning_responses(plane: Floats, lags: Array) -> Floats:
    """Two responses (..., 2, lag) of which all others at each point are mixtures.

    Where one real mode far outgrows the other they are the modes themselves: any mixture would
    lose the smaller one to rounding.
    """
    starts = np.broadcast_to(np.eye(2), (*plane.shape[:-1], 2, 2))
    both = np.concatenate([np.broadcast_to(plane[..., None, :], starts.shape), starts], axis=-1)
    half, determinant = plane[..., :1] / 2, plane[..., 1:]
    larger = half + np.copysign(np.sqrt(half**2 - determinant), half)
    roots = np.concatenate([larger, determinant / larger], axis=-1)[..., None]
    apart = np.abs(roots[..., :1, :]) > np.maximum(np.abs(roots[..., 1:, :]), 1) * 10 ** (
        1 / len(lags)
    )
    basis = np.where(apart, roots**lags, two_unit_responses(both, len(lags)))
    scaled: Floats = np.nan_to_num(basis / np.abs(basis).max(axis=-1, keepdims=True))
    return scaled


def mean_terms(responses: Floats, task: DelayTask) -> dict[str, Floats]:
    """The loss and its terms for responses (..., lag) of networks that have no bias."""
    per_step = terms_per_step(responses[..., None, None], np.zeros((task.length, 1)), task)
    return {name: term.mean(axis=-1) for name, term in per_step.items() if name != "loss_bias"}
