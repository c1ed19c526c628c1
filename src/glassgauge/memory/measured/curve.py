"""The measures of a measured memory, whether random inputs or a user's data drove the network."""

from dataclasses import replace

import numpy as np

from glassgauge.core import LabelledArray, Measure, Result
from glassgauge.core.notices import Remark
from glassgauge.core.pairing import of_folds, pulls_of, with_pulls
from glassgauge.core.progress import USUAL_RATE, forecast
from glassgauge.core.result import combined
from glassgauge.core.typing import Floats
from glassgauge.data.folds import mean_and_error, widened
from glassgauge.memory.features import describe_features, projected
from glassgauge.memory.measured.clock import BLOCK
from glassgauge.memory.measured.lagged import LaggedStates
from glassgauge.memory.measured.regression import MOST_COLUMNS, Fit, describe_interference
from glassgauge.memory.measured.selection import (
    STANDS_OUT,
    counted_lags,
    estimate_from_draws,
    redrawn,
)
from glassgauge.memory.measured.signals import Signals
from glassgauge.models import Rnn
from glassgauge.sources.base import Source

#: Memory counts as faded if it ends within this share of the lags measured.
FADED = 0.8
#: How the warning starts where it does not.
NOT_FADED = "Memory had not faded by lag"
FEWER_UNITS = "Set --units to study fewer units"
_MOST_STATES = 2**25
_MULTIPLY_ADDS = 1e11  # For one run: several seconds on one core.


def affordable_positions(source: Source) -> int:
    """How many steps to measure on, unless the user says."""
    affordable = source.usual_positions or min(
        _MOST_STATES / source.units, _MULTIPLY_ADDS / source.multiply_adds, 2**21
    )
    return int(max(affordable, 20 * source.units))


def forecast_read_outs(units: int, positions: int, folds: int) -> None:
    """Whitening and the Gram matrices take about four products of the states with a square."""
    work = 4 * positions * units**2 + (10 + folds) * units**3
    size = 8 * units * (3 * (folds + 1) * units + 3 * BLOCK)
    forecast(seconds=work / USUAL_RATE, size=size, shrink=FEWER_UNITS)


def lag_range(hidden: int, width: int, at_least: int) -> tuple[int, int]:
    """The number of lags to try first, and the most to double it to."""
    most = max(MOST_COLUMNS // width, at_least)
    return max(at_least, min(2 * hidden // width + 16, most)), most


def share_estimate(by_fold: Floats, dims: tuple[str, ...] = (), most: float = 1) -> Measure:
    """For a held-out share of a variance, which falls a little below 0 where there is nothing.

    What is left unexplained is a variance, and so errs by a factor. Two errors reach the further
    end of the interval that its logarithm has, as long as that is within a factor of e².
    """
    mean, error = mean_and_error(by_fold)
    factor = np.clip(2 * error / np.maximum(most - mean, 1e-100), 1e-9, 2)
    share = Measure(np.maximum(mean, 0), "estimate", error * np.expm1(factor) / factor, dims)
    return with_pulls(share, of_folds(by_fold))


def total_curve(scores: Floats) -> Measure:
    """Scores (fold, lag, signal) summed over the signals.

    A held-out score is below 0 where there is nothing to find, which must not hide what there is.
    """
    counted = counted_lags(*mean_and_error(scores))
    summed = counted | ~counted.any(axis=1, keepdims=True)
    return share_estimate((scores * summed).sum(axis=2), ("lag",), most=scores.shape[2])


def describe_curve(scores: Floats, shown: int) -> Result:
    """For scores (fold, lag, signal): totals over the lags that count, and curves over `shown`."""
    means, errors = redrawn(scores)
    totals, arrays = np.sum(means * counted_lags(means, errors), axis=1), {}
    # An input for which no lag stands out gets 0, but may hold what the lags hint at.
    doubts = np.where(totals[0] > 0, 0, means[0].clip(0).sum(axis=0) / 2)
    measures = {
        "capacity_total": estimate_from_draws(totals.sum(axis=1), np.hypot.reduce(doubts)),
        "capacity_per_lag": first_lags(total_curve(scores), shown),
    }
    if scores.shape[2] > 1:
        measures["capacity_per_input"] = estimate_from_draws(totals, doubts, ("input",))
        dims = ("capacity_lag", "input")
        arrays["capacity_curves"] = LabelledArray(means[0, :shown].clip(0), dims, "estimate")
        arrays["capacity_curves_error"] = LabelledArray(errors[0, :shown], dims, "estimate")
    return Result("memory", measures, arrays=arrays)


def first_lags(curve: Measure, lags: int) -> Measure:
    cut, pulls = replace(curve, value=curve.value[:lags], error=curve.error[:lags]), pulls_of(curve)
    return with_pulls(cut, pulls and replace(pulls, values=pulls.values[:, :lags]))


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
    features, widening = fit.features[:, :length], float(lagged.jackknife_widening.max())
    reader = _reader(source, signals)
    response_error = mean_and_error(np.array([projected(reader, fold) for fold in features]))[1]
    response_error *= lagged.jackknife_widening
    geometry = describe_features(
        reader, features.mean(axis=0), "estimate", delay=delay, response_error=response_error
    )
    norms = _norms(features, widening)
    measures = {
        "feature_norms": norms,
        "state_explained_linearly": share_estimate(widened(fit.explained, lagged.widening.max())),
    }
    interference = describe_interference(features, lagged.variations.std(axis=0), widening)
    warnings: list[str] = []
    settings = {}
    if not np.any(norms.array > STANDS_OUT * np.array(norms.error)):
        # Directions that are all noise would crowd each other like any others.
        measures["feature_interference"] = Measure(None, "estimate")
        warnings.append(
            "No feature vector stands out from its noise, so feature_interference is null, and "
            "the features' directions mean nothing."
        )
    if signals.share is not None:
        settings["input_components"] = lagged.width
    if signals.share is not None and signals.share < 1:
        note = (
            f"Memory was measured for the {lagged.width} leading components of the input, which "
            f"hold {signals.share:.0%} of the variance that the network receives. capacity_total "
            "and state_explained_linearly leave out the rest."
        )
        warnings.append(Remark(note))
    return combined(
        "memory",
        geometry,
        interference,
        Result("memory", measures, inputs=settings, warnings=warnings),
        replacing=["feature_norms", "feature_interference"],
    )


def _norms(features: Floats, widening: float) -> Measure:
    """Lengths of features (fold, lag, hidden, signal), less what their noise adds."""
    mean, noise = mean_and_error(features)
    squares = np.sum(mean**2 - noise**2, axis=(1, 2)).clip(0)
    margin = 2 * widening * mean_and_error(2 * np.einsum("flhs,lhs->fl", features, mean))[1]
    # Two errors reach both ends of the square's interval, which a root makes lopsided.
    low, norms, high = np.sqrt([(squares - margin).clip(0), squares, squares + margin])
    return Measure(norms, "estimate", np.maximum(high - norms, norms - low) / 2, ("lag",))


def _reader(source: Source, signals: Signals) -> Rnn:
    """A stand-in with the head, if that reads the studied state and the inputs are plain."""
    W_x = np.zeros((source.units, signals.values.shape[1]))
    head = source.head if signals.share is None else None
    return Rnn(np.zeros((source.units, source.units)), W_x, head)
