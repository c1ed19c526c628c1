"""The measures of a measured memory, whether random inputs or a user's data drove the network."""

import numpy as np

from glassgauge.core import LabelledArray, Measure, Result
from glassgauge.core.result import combined
from glassgauge.core.typing import Floats
from glassgauge.data.folds import mean_and_error
from glassgauge.memory.features import describe_features, projected
from glassgauge.memory.measured.lagged import LaggedStates
from glassgauge.memory.measured.regression import MOST_COLUMNS, Fit, describe_interference
from glassgauge.memory.measured.signals import Signals
from glassgauge.models import Rnn
from glassgauge.sources.base import Source

#: Memory counts as faded if it ends within this share of the lags measured.
FADED = 0.8
_MOST_STATES = 2**25
_MULTIPLY_ADDS = 1e11  # For one run: several seconds on one core.


def affordable_positions(source: Source) -> int:
    """How many steps to measure on, unless the user says."""
    affordable = min(_MOST_STATES / source.units, _MULTIPLY_ADDS / source.multiply_adds, 2**21)
    return int(max(affordable, 20 * source.units))


def lag_range(hidden: int, width: int, at_least: int) -> tuple[int, int]:
    """The number of lags to try first, and the most to double it to."""
    most = max(MOST_COLUMNS // width, at_least)
    return max(at_least, min(2 * hidden // width + 16, most)), most


def estimate(by_fold: Floats, dims: tuple[str, ...] = (), least: float = -np.inf) -> Measure:
    mean, error = mean_and_error(by_fold)
    return Measure(np.maximum(mean, least), "estimate", error, dims)


def above_chance(scores: Floats, reach: int) -> Floats:
    """Scores (fold, lag, signal) up to `reach`, without the lags at which the read-out failed."""
    return np.asarray(scores[:, :reach] * (scores[:, :reach].mean(axis=0).sum(axis=1) > 0)[:, None])


def describe_curve(scores: Floats, reach: int, shown: int) -> Result:
    """For scores (fold, lag, signal): totals over `reach` lags, and curves over `shown`."""
    counted, arrays = above_chance(scores, reach), {}
    measures = {
        "capacity_total": estimate(counted.sum(axis=(1, 2))),
        # A held-out score falls a little below 0 where there is nothing to find.
        "capacity_per_lag": estimate(scores[:, :shown].sum(axis=2), ("lag",), least=0),
    }
    if scores.shape[2] > 1:
        measures["capacity_per_input"] = estimate(counted.sum(axis=1), ("input",))
        curves, errors = mean_and_error(scores[:, :shown])
        dims = ("capacity_lag", "input")
        arrays["capacity_curves"] = LabelledArray(np.maximum(curves, 0), dims, "estimate")
        arrays["capacity_curves_error"] = LabelledArray(errors, dims, "estimate")
    return Result("memory", measures, arrays=arrays)


def describe_fit(
    source: Source,
    lagged: LaggedStates,
    signals: Signals,
    fit: Fit,
    *,
    length: int,
    delay: int | None = None,
) -> Result:
    """The geometry of the first `length` features, and what they leave unexplained."""
    features = fit.features[:, :length]
    reader = _reader(source, signals)
    response_error = mean_and_error(np.array([projected(reader, fold) for fold in features]))[1]
    mean = features.mean(axis=0)
    geometry = describe_features(
        reader, mean, "estimate", delay=delay, response_error=response_error
    )
    norms = geometry.measures["feature_norms"].array.clip(np.finfo(float).tiny)
    measures = {
        "feature_norms": estimate(np.einsum("flhs,lhs->fl", features, mean) / norms, ("lag",)),
        "state_explained_linearly": estimate(fit.explained),
    }
    warnings, settings = [], {}
    if signals.share is not None:
        settings["input_components"] = lagged.width
    if signals.share is not None and signals.share < 1:
        warnings.append(
            f"Memory was measured for the {lagged.width} leading components of the input, which "
            f"hold {signals.share:.0%} of the variance that the network receives. capacity_total "
            "and state_explained_linearly leave out the rest."
        )
    return combined(
        "memory",
        geometry,
        describe_interference(features, lagged.signals.std(axis=0)),
        Result("memory", measures, inputs=settings, warnings=warnings),
        replacing=["feature_norms"],  # By the same with errors, and without the bias of noise.
    )


def _reader(source: Source, signals: Signals) -> Rnn:
    """A stand-in with the head, if that reads the studied state and the inputs are plain."""
    W_x = np.zeros((source.units, signals.values.shape[1]))
    head = source.head if signals.share is None else None
    return Rnn(np.zeros((source.units, source.units)), W_x, head)


def exploded() -> Result:
    measures = {
        "capacity_total": Measure(None, "estimate"),
        "capacity_per_lag": Measure(None, "estimate", dims=("lag",)),
    }
    warning = (
        "capacity_total and capacity_per_lag are null, and no features were measured, because "
        "the network is unstable: its state grows without bound on these inputs."
    )
    return Result("memory", measures, warnings=[warning])
