"""How features that share a space get in each other's way."""

import numpy as np
from numpy.typing import ArrayLike

from glassgauge.core import InputError, LabelledArray, Measure, Result
from glassgauge.core.checks import whole_number
from glassgauge.core.measure import Kind
from glassgauge.core.rounding import ACCURACY, ROUNDING, SAFETY, with_jitter
from glassgauge.core.typing import Floats
from glassgauge.models import DelayTask, SparseInput
from glassgauge.models.delay import importance_weights
from glassgauge.models.weights import frozen_weights

# Two features are an antipodal pair if they point apart to within about 8°.
_ANTIPODAL_COSINE = -0.99


def interference(
    features: ArrayLike,
    readout: ArrayLike | None = None,
    *,
    target: int | None = None,
    inputs: SparseInput | None = None,
) -> Result:
    """How much feature vectors that share a space get in each other's way.

    With a `readout` the features are temporal: they share it, and only feature `target` should
    reach it. Without one they are spatial: each has its own, w/‖w‖², and the results are means over
    those. The antipodal pair of the example has no mean, yet its composition term is not 0.

    Args:
        features: The vectors, (feature, hidden).
        readout: The read-out vector that they share, (hidden,).
        target: The number of the feature that should reach that read-out, if any should.
        inputs: The `SparseInput` by which each feature is active, independently of the others. By
            default it is dense and uniform.

    Returns:
        A result with `projection_interference`, the loss from single features that leak into a
        read-out, and `composition_interference`, from features that are active together. It also
        has `feature_dimensionality`, the `antipodal_pairs`, and `impersonation`, which is how
        nearly the others can pose as each feature.

    Example:
        >>> from glassgauge import memory
        >>> pair = memory.interference([[0, 1], [0, -1]], readout=[0, 1], target=0)
        >>> pair.value("mean_state_norm"), pair.value("composition_interference")
        (0.0, -0.5)
    """
    from scipy.optimize import nnls  # Here, since it is slow to load.

    vectors, inputs = frozen_weights("features", features), inputs or SparseInput()
    if vectors.ndim != 2 or not vectors.any():
        raise InputError("features must have shape (feature, hidden), and not all be 0.")
    norms = np.linalg.norm(vectors, axis=1)
    units = vectors / np.where(norms > 0, norms, 1)[:, None]
    if readout is None:
        readouts, wanted = units[norms > 0] / norms[norms > 0, None], np.eye(len(norms))[norms > 0]
    else:
        readouts = frozen_weights("readout", readout).reshape(1, -1)
        if readouts.size != vectors.shape[1]:
            raise InputError(f"readout must have {vectors.shape[1]} entries, like each feature.")
        chosen = -1 if target is None else whole_number("target", target, 0, len(vectors) - 1)
        wanted = np.arange(len(vectors))[None] == chosen
    a = readouts @ vectors.T
    leaks = np.where(wanted, 0, a)
    # How nearly the other features, active together, can pose as each one.
    others = (np.delete(units, index, axis=0).T for index in range(len(units)))
    misses = [
        nnls(rest, unit)[1] if rest.size else 1.0 for rest, unit in zip(others, units, strict=True)
    ]
    values = {
        "projection_interference": inputs.mean_square * np.sum(leaks**2, axis=1),
        "projection_interference_relu": inputs.mean_square * np.sum(leaks.clip(0) ** 2, axis=1),
        "composition_interference": inputs.mean**2 * (a.sum(axis=1) ** 2 - np.sum(a**2, axis=1)),
        "mean_state_norm": inputs.mean * np.linalg.norm(vectors.sum(axis=0)),
    }
    measures = {name: Measure(np.mean(value), "exact") for name, value in values.items()}
    shares = dimensionality(vectors)
    doubt = dimensionality_error(vectors, shares)
    kind: Kind = "exact" if doubt is None else "approximation"
    pairs = np.argwhere(np.triu(units @ units.T < _ANTIPODAL_COSINE))
    measures |= {
        "antipodal_pairs": Measure(pairs, "exact", dims=("pair", "member")),
        "impersonation": Measure((1 - np.square(misses)) * (norms > 0), "exact", dims=("feature",)),
        "feature_dimensionality": Measure(shares, kind, doubt, ("feature",)),
    }
    arrays = {
        "vectors": LabelledArray(vectors, ("feature", "unit"), "exact"),
        "readout_vectors": LabelledArray(readouts, ("output", "unit"), "exact"),
    }
    settings = {"target": target, "shared_readout": readout is not None}
    return Result("interference", measures, settings, arrays)


@np.errstate(all="ignore")
def dimensionality(vectors: Floats) -> Floats:
    """Each feature's share of a dimension, ‖w‖²/Σ(ŵ·w′)², for (..., feature, hidden).

    >>> dimensionality(np.array([[1.0, 0], [0, 1], [0, -1], [0, 0]])).tolist()
    [1.0, 0.5, 0.5, 0.0]
    """
    largest = np.abs(vectors).max(axis=(-2, -1), keepdims=True)
    vectors = np.ldexp(vectors, -np.frexp(largest)[1])  # So that fourth powers stay in range.
    squares = np.sum(vectors**2, axis=-1)
    crowding = np.sum((vectors @ (vectors.swapaxes(-1, -2) @ vectors)) * vectors, axis=-1)
    # That sum cancels for a feature in a direction that the others hardly use.
    whole = squares * squares.sum(axis=-1, keepdims=True)
    if (crowding < 1e-5 * whole).any() and np.isfinite(vectors).all():
        root = np.asarray(np.linalg.qr(vectors, mode="r"))
        crowding = np.sum((vectors @ root.swapaxes(-1, -2)) ** 2, axis=-1)
    return np.where(crowding == 0, 0.0, squares**2 / crowding)


@np.errstate(all="ignore")
def dimensionality_error(vectors: Floats, shares: Floats) -> Floats | None:
    """The error of the shares of features (feature, hidden), or None where it is negligible.

    A very short feature's share turns on its exact angle to the long ones.
    """
    squares = np.sum(vectors**2, axis=-1)
    at_most = shares**1.5 * np.sqrt(squares.sum() / squares) * 32 * ROUNDING
    if not (SAFETY * at_most > ACCURACY).any():
        return None
    gaps = np.abs(dimensionality(with_jitter(vectors, 2)[1:]) - shares).max(axis=0)
    return np.minimum(SAFETY * gaps, 1) if (SAFETY * gaps > ACCURACY).any() else None


@np.errstate(all="ignore")
def split_interference(response: Floats, task: DelayTask, *, relu: bool) -> Result:
    """Projection interference by its source, for a response (lag, output, input).

    Temporal is the output's own input at other lags, spatial is other inputs at the target's
    lag, and mixed is other inputs at other lags. With a linear read-out they sum to
    `loss_projection`. A ReLU hides the negative part, but only as far as inputs are rare.
    """
    lags, features = np.arange(task.length), response.shape[-1]
    steps_seen = (task.length - lags)[:, None, None] / task.length
    leaks = task.inputs.mean_square * steps_seen * (response.clip(0) if relu else response) ** 2
    leaks = leaks * importance_weights(task.importance, features)[:, None]
    on_time, own = (lags == task.delay)[:, None, None], np.eye(features, dtype=bool)
    sources = {"temporal": ~on_time & own, "spatial": on_time & ~own, "mixed": ~on_time & ~own}
    kind: Kind = "approximation" if relu else "exact"
    return Result(
        "memory",
        {
            f"interference_{name}": Measure(leaks[where].sum(), kind)
            for name, where in sources.items()
        },
    )
