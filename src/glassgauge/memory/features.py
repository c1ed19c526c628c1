"""Feature vectors: the direction in the state that each past input takes."""

import numpy as np

from glassgauge.core import LabelledArray, Measure, Result
from glassgauge.core.measure import Kind
from glassgauge.core.notices import Remark
from glassgauge.core.progress import still_working
from glassgauge.core.rounding import hedged
from glassgauge.core.typing import Floats
from glassgauge.memory.linear.trajectory import trajectories
from glassgauge.memory.overlap import dimensionality, dimensionality_error
from glassgauge.memory.requirements import require_room
from glassgauge.models import Rnn

# Past this many numbers the impulse response goes to the arrays alone.
_LARGEST_RESPONSE_IN_JSON = 100_000


def feature_vectors(model: Rnn, lags: int) -> Floats:
    """The direction in the state that an input takes after each number of steps.

    These are w_s = W_h^s·W_x, and the state is the sum of each w_s times the input of s steps ago.

    Args:
        model: An `Rnn` with a linear recurrence.
        lags: The number of lags s, from 0.

    Returns:
        An array (lag, hidden, input).

    Example:
        >>> from glassgauge import memory, models
        >>> memory.feature_vectors(models.Rnn(W_h=[[0.5]], W_x=[2.0]), 3).ravel().tolist()
        [2.0, 1.0, 0.5]
    """
    return trajectories(model, lags, read=False)[0].features


def impulse_response(model: Rnn, lags: int) -> Floats:
    """How strongly an input reaches the outputs after each number of steps: a_s = W_y·w_s.

    Args:
        model: An `Rnn` with a linear recurrence.
        lags: The number of lags s, from 0.

    Returns:
        An array (lag, output, input), from before any ReLU on the outputs.

    Example:
        >>> from glassgauge import memory, models
        >>> line = models.Rnn(W_h=[[0, 0], [1, 0]], W_x=[1, 0], W_y=[0, 1])
        >>> memory.impulse_response(line, 3).ravel().tolist()
        [0.0, 1.0, 0.0]
    """
    return trajectories(model, lags)[0].response


@np.errstate(all="ignore")
def projected(model: Rnn, features: Floats) -> Floats:
    """Features (lag, hidden, input) as the read-out sees them: (lag, output, input)."""
    require_room(len(features) * model.output_size * model.input_size, "The response", "--length")
    return model.W_y @ features


def feature_roles(delay: int, lags: int) -> list[str]:
    """Each lag's part in the delay task: waiting its turn, due now, or of no more use.

    >>> feature_roles(1, 3)
    ['intermediate', 'output', 'historical']
    """
    return (["intermediate"] * delay + ["output"] + ["historical"] * lags)[:lags]


def readout_plane(features: Floats, readout: Floats | None) -> tuple[Floats, float]:
    """Features (lag, hidden, input) as points (lag, input, 2), and the share of Σ‖w‖² kept.

    Up is the read-out vector, scaled so that a point's height is a_s. Across is the direction at
    right angles to it in which the features reach farthest, at the same scale, so that two units
    are shown without distortion. With no read-out, the plane is the two leading directions.
    """
    vectors = features.transpose(0, 2, 1).reshape(-1, features.shape[1])
    finite = np.nan_to_num(vectors, nan=0.0, posinf=0.0, neginf=0.0)
    finite /= np.abs(finite).max() or 1.0
    scale = 0.0 if readout is None else float(np.linalg.norm(readout))
    if readout is not None and scale:
        up = readout / scale
        across = _leading_direction(finite, apart_from=up)
    else:
        across = _leading_direction(finite, apart_from=np.zeros(finite.shape[1]))
        up = _leading_direction(finite, apart_from=across)
    basis = np.stack([across if finite[0] @ across >= 0 else -across, up], axis=1)
    kept = np.sum((finite @ basis) ** 2) / np.sum(finite**2) if finite.any() else 1.0
    points = (scale or 1.0) * vectors @ basis
    return points.reshape(len(features), -1, 2), min(float(kept), 1.0)


def _leading_direction(vectors: Floats, apart_from: Floats) -> Floats:
    """The first principal axis at right angles to a unit vector, or 0 where there is none."""
    rest = vectors - np.outer(vectors @ apart_from, apart_from)
    if 4 * len(rest) < rest.shape[1]:  # Far fewer features than units.
        _, lengths, rows = np.linalg.svd(rest, full_matrices=False)
        variance, axis = lengths[0] ** 2, rows[0]
    else:
        variances, axes = np.linalg.eigh(rest.T @ rest)
        variance, axis = variances[-1], axes[:, -1]
    direction: Floats = axis * (variance > 1e-24 * np.sum(vectors**2))
    return direction


def describe_features(
    model: Rnn,
    features: Floats,
    kind: Kind,
    *,
    delay: int | None,
    response_error: Floats | None = None,
) -> Result:
    """The geometry of features (lag, hidden, input), whether computed or measured.

    Exact ones are the model's own. That label is checked here, by running the model again.
    """
    if kind == "exact":
        runs = trajectories(model, len(features))
        return hedged([_geometry(model, *run[:2], kind, delay, None) for run in runs])
    return _geometry(model, features, projected(model, features), kind, delay, response_error)


@np.errstate(all="ignore")
def _geometry(
    model: Rnn,
    features: Floats,
    response: Floats,
    kind: Kind,
    delay: int | None,
    response_error: Floats | None,
) -> Result:
    still_working()
    points, kept = readout_plane(features, model.W_y[0] if model.output_size else None)
    measures = {
        "feature_norms": Measure(np.sqrt(np.sum(features**2, axis=(1, 2))), kind, dims=("lag",)),
        "feature_plane_share": Measure(kept, kind),
    }
    lags, hidden, inputs = features.shape
    vectors = features.swapaxes(1, 2).reshape(-1, hidden)
    still_working()
    shares = dimensionality(vectors).reshape(lags, inputs)
    still_working()
    doubt = dimensionality_error(vectors, shares.ravel()) if kind == "exact" else None
    sure: Kind = kind if doubt is None else "approximation"
    shape, axes = ((lags,), ("lag",)) if inputs == 1 else ((lags, inputs), ("lag", "input"))
    doubt = None if doubt is None else doubt.reshape(shape)
    measures["feature_dimensionality"] = Measure(shares.reshape(shape), sure, doubt, axes)
    if inputs > 1:
        summed = None if doubt is None else doubt.sum(axis=0)
        measures["dimensionality_per_input"] = Measure(shares.sum(axis=0), sure, summed, ("input",))
    arrays = {
        "feature_vectors": LabelledArray(features, ("lag", "unit", "input"), kind),
        "feature_plane": LabelledArray(points, ("lag", "input", "axis"), kind),
    }
    warnings: list[str] = []
    if delay is not None:
        roles = feature_roles(delay, len(features))
        measures["feature_roles"] = Measure(roles, "exact", dims=("lag",))
    if model.output_size:
        dims: tuple[str, ...] = ("lag", "output", "input")
        arrays["impulse_response"] = LabelledArray(response, dims, kind)
        if response[0].size == 1:
            response, dims = response.ravel(), ("lag",)
        if response.size <= _LARGEST_RESPONSE_IN_JSON:
            error = None if response_error is None else response_error.reshape(response.shape)
            measures["impulse_response"] = Measure(response, kind, error, dims)
        else:
            note = "impulse_response is too large for result.json; it is in arrays.nc."
            warnings.append(Remark(note))
    return Result("memory", measures, arrays=arrays, warnings=warnings)
