"""Feature vectors from the state regressed on past inputs, and how they interfere."""

from dataclasses import dataclass

import numpy as np

from glassgauge.core import LabelledArray, Measure, Result
from glassgauge.core.pairing import of_folds, with_pulls
from glassgauge.core.typing import Floats
from glassgauge.data.folds import mean_and_error, shares_by_fold
from glassgauge.memory.measured.lagged import LaggedStates
from glassgauge.memory.overlap import dimensionality

#: Lags times inputs, in a regression that forms their Gram matrix.
USUAL_COLUMNS, MOST_COLUMNS = 1_024, 2_048
_MULTIPLY_ADDS = 5e10
_RIDGE = 1e-8
_MOST_OVERLAP_LAGS = 64


@dataclass(frozen=True, eq=False)
class Fit:
    """Values by fold, whose mean is the estimate and whose spread gives its error."""

    features: Floats  # (fold, lag, hidden, signal)
    explained: Floats  # (fold,): the share of the state's variance


def joint_fit(lagged: LaggedStates, lags: int) -> Fit:
    """All lags in one regression, so that none is credited with a correlated neighbour's effect."""
    columns, hidden = lags * lagged.width, lagged.states.shape[1]
    lagged = lagged.thinned(max(_MULTIPLY_ADDS / columns / (columns + hidden), 20 * columns))
    states = lagged.clock.removed(lagged.states.__getitem__)
    grams, crosses, powers = lagged.clock.products(lambda at: lagged.history(at, lags), states)
    gram, cross, grams, crosses = grams[-1], crosses[-1], grams[:-1], crosses[:-1]
    gram += np.diag(np.where(gram.diagonal() > 0, _RIDGE * gram.diagonal(), 1))
    folds = len(grams)
    fits = np.array([np.linalg.solve(gram - grams[f], cross - crosses[f]) for f in range(folds)])
    gains = np.sum(fits * (2 * crosses - grams @ fits), axis=(1, 2))
    jackknifed = fits.sum(axis=0) - (folds - 1) * fits
    features = jackknifed.reshape(folds, lags, lagged.width, hidden)
    return Fit(features.swapaxes(2, 3), shares_by_fold(gains, powers[:-1].sum(axis=1)))


def swept_fit(lagged: LaggedStates, lags: int) -> Fit:
    """The same for independent inputs, without the (lags × inputs)² matrix.

    The lagged inputs are then nearly orthogonal, so a few sweeps of correlating them with the
    residual solve the regression.
    """
    folds, centred = len(lagged.folds), lagged.clock.removed(lagged.states.__getitem__)
    variances = np.maximum(lagged.signals.var(axis=0), np.finfo(float).tiny)
    power = np.tile(variances, lags)[:, None] * lagged.positions / folds
    fits = np.zeros((folds, lags * lagged.width, lagged.states.shape[1]))
    for _ in range(3):
        # Each fold starts from the others' mean, so its residual is all but held out.
        starts = (fits.sum(axis=0) - fits) / (folds - 1)
        fits, gains, totals = starts.copy(), np.zeros(folds), np.zeros(folds)
        for fold, places in lagged.blocks():
            history, states = lagged.history(places, lags), centred(places)
            residual = states - history @ starts[fold]
            fits[fold] += history.T @ residual / power
            gains[fold] += np.sum(states**2 - residual**2)
            totals[fold] += np.sum(states**2)
    features = fits.reshape(folds, lags, lagged.width, -1).swapaxes(2, 3)
    return Fit(features, shares_by_fold(gains, totals))


def describe_interference(features: Floats, spreads: Floats, widening: float) -> Result:
    """For features (fold, lag, hidden, signal), each weighed by its signal's spread."""
    scaled = features.swapaxes(2, 3) * spreads[:, None]
    folds, lags, width, hidden = scaled.shape
    mean = scaled.mean(axis=0)
    left_out = np.array([_crowded_share(mean + (mean - fold) / (folds - 1)) for fold in scaled])
    error = float(widening * (folds - 1) * mean_and_error(left_out)[1])
    shown = max(min(lags, _MOST_OVERLAP_LAGS, MOST_COLUMNS // width), 1)
    vectors = mean[:shown].reshape(-1, hidden)
    vectors = vectors / (np.abs(vectors).max() or 1.0)
    products = np.sum((vectors @ vectors.T).reshape(shown, width, shown, width) ** 2, axis=(1, 3))
    own = np.sqrt(products.diagonal())
    overlaps = products / np.maximum(np.outer(own, own), np.finfo(float).tiny)
    share = Measure(_crowded_share(mean), "estimate", error)
    return Result(
        "memory",
        {"feature_interference": with_pulls(share, of_folds((1 - folds) * left_out))},
        arrays={"lag_overlaps": LabelledArray(overlaps, ("one_lag", "other_lag"), "estimate")},
    )


def _crowded_share(features: Floats) -> float:
    """The share of the variance along a feature that others put there. Long ones count more."""
    vectors = features.reshape(-1, features.shape[-1]) / (np.abs(features).max() or 1.0)
    squares = np.sum(vectors**2, axis=1)
    return float(squares @ (1 - dimensionality(vectors)) / (squares.sum() or 1.0))
