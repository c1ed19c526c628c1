"""How well a linear read-out recovers past inputs, on folds that it was not fitted to."""

from collections.abc import Callable

import numpy as np

from glassgauge.core.typing import Array, Floats
from glassgauge.data.folds import mean_and_error, shares_by_fold
from glassgauge.memory.measured.lagged import LaggedStates

#: Gives (places, columns) for some places.
Columns = Callable[[Array], Floats]

#: A read-out keeps only as many of its leading directions as have so many positions each.
POSITIONS_PER_DIRECTION = 10
# It costs 1e-6 of R², and stops a unit that fires in only one fold from wrecking that fold's score.
_RIDGE = 1e-3
_FAINTEST = 1e-11  # Directions any fainter than this, beside the strongest, are rounding.


def whitened(lagged: LaggedStates, source: Columns) -> Columns:
    """The source's uncorrelated directions at unit variance, with a constant 1 after them."""
    origin = source(np.concatenate(lagged.folds)[:1])  # So that a constant is exactly 0.
    # By QR: forming the covariance first would halve the digits in faint directions. With the
    # constant in front, the rest of the triangle is that of the centred source.
    triangle = np.zeros((0, origin.size + 1))
    for _, places in lagged.blocks():
        block = np.hstack([np.ones((len(places), 1)), source(places) - origin])
        triangle = np.asarray(np.linalg.qr(np.vstack([triangle, block]), mode="r"))
    mean = origin + triangle[0, 1:] / triangle[0, 0]
    _, spreads, axes = np.linalg.svd(triangle[1:, 1:], full_matrices=False)
    real = np.flatnonzero(spreads > _FAINTEST * spreads[0])
    real = real[: lagged.positions // POSITIONS_PER_DIRECTION]
    whiten = axes[real].T * (np.sqrt(lagged.positions) / spreads[real])
    return lambda at: np.hstack([(source(at) - mean) @ whiten, np.ones((len(at), 1))])


def lag_scores(lagged: LaggedStates, white: Columns) -> Floats:
    """R² (fold, lag, signal). Each lag is fitted and scored where its sequence reaches that far."""
    lags, width = lagged.lags, lagged.width
    grams, crosses, powers = _moments(lagged, white, lambda at: lagged.history(at, lags))
    shared = min(lagged.shallowest + 1, lags)
    scores = [_scores(grams, crosses[..., : shared * width], powers[:, : shared * width])]
    for lag in range(shared, lags):
        for fold, places in enumerate(lagged.folds):
            too_early = white(places[lagged.depth[places] == lag - 1])
            grams[fold] -= too_early.T @ too_early
        own = slice(lag * width, (lag + 1) * width)
        scores.append(_scores(grams, crosses[..., own], powers[:, own]))
    return np.hstack(scores).reshape(len(grams), lags, width)


def target_scores(lagged: LaggedStates, white: Columns, targets: Columns) -> Floats:
    """R² (fold, target) for targets that every place has."""
    return _scores(*_moments(lagged, white, targets))


def reach_of(scores: Floats) -> int:
    """How many lags it takes to include the last one at which memory stands out from chance."""
    mean, error = mean_and_error(scores.sum(axis=2))
    return int(np.flatnonzero((mean > 3 * error) & (mean > 1e-4)).max(initial=0)) + 1


def _moments(
    lagged: LaggedStates, white: Columns, targets: Columns
) -> tuple[Floats, Floats, Floats]:
    folds, one = len(lagged.folds), np.concatenate(lagged.folds)[:1]
    rank, columns = white(one).size, targets(one).size
    grams, crosses = np.zeros((folds, rank, rank)), np.zeros((folds, rank, columns))
    powers = np.zeros((folds, columns))
    for fold, places in lagged.blocks():
        given, wanted = white(places), targets(places)
        grams[fold] += given.T @ given
        crosses[fold] += given.T @ wanted
        powers[fold] += np.einsum("tc,tc->c", wanted, wanted)
    return grams, crosses, powers


def _scores(grams: Floats, crosses: Floats, powers: Floats) -> Floats:
    """The share of the error of the other folds' mean that their read-out removes."""
    if grams.shape[1] == 1:
        return np.zeros_like(powers)
    counts, sums = grams[:, -1, -1:], crosses[:, -1]
    means = (sums.sum(axis=0) - sums) / np.maximum(counts.sum() - counts, 1)
    by_mean = means * (2 * sums - counts * means)
    ridge = np.append(np.full(grams.shape[1] - 1, _RIDGE * counts.sum()), 1e-9)
    ridged, crossed = grams.sum(axis=0) + np.diag(ridge), crosses.sum(axis=0)
    gains = np.empty_like(powers)
    for fold, (gram, cross) in enumerate(zip(grams, crosses, strict=True)):
        readout = np.linalg.solve(ridged - gram, crossed - cross)
        gains[fold] = np.sum(readout * (2 * cross - gram @ readout), axis=0)
    varies = (powers - by_mean).sum(axis=0) > 1e-9 * powers.sum(axis=0)
    return shares_by_fold(varies * (gains - by_mean), np.where(varies, powers - by_mean, 1))
