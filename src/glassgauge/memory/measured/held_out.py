"""How well a linear read-out recovers past inputs, on folds that it was not fitted to."""

import numpy as np
from scipy.linalg.lapack import dgeqrt

from glassgauge.core.progress import still_working
from glassgauge.core.typing import Floats
from glassgauge.data.folds import shares_by_fold, widened
from glassgauge.memory.measured.clock import Columns
from glassgauge.memory.measured.lagged import LaggedStates

#: A read-out keeps only as many of its leading directions as have so many positions each.
POSITIONS_PER_DIRECTION = 10
# It costs 1e-6 of R², and stops a unit that fires in only one fold from wrecking that fold's score.
_RIDGE = 1e-3
_FAINTEST = 1e-11  # Directions any fainter than this, beside the strongest, are rounding.
_QR_BLOCK = 32


def whitened(lagged: LaggedStates, source: Columns) -> Columns:
    """The source's uncorrelated directions at unit variance, once the clock is out."""
    varying = lagged.clock.removed(source) if lagged.clock.means > 1 else source
    origin = varying(lagged.folds[0][-1:])  # So that a constant is exactly 0.
    # By QR: forming the covariance first would halve the digits in faint directions. With the
    # constant in front, the rest of the triangle is that of the centred source.
    triangle = np.zeros((0, origin.size + 1))
    for _, places in lagged.blocks():
        block = np.hstack([np.ones((len(places), 1)), varying(places) - origin])
        triangle = _triangle_of(np.vstack([triangle, block]))
    mean = origin + triangle[0, 1:] / triangle[0, 0]
    _, spreads, axes = np.linalg.svd(triangle[1:, 1:], full_matrices=False)
    real = np.flatnonzero(spreads > _FAINTEST * spreads[0])
    real = real[: lagged.free_positions // POSITIONS_PER_DIRECTION]
    whiten = axes[real].T * (np.sqrt(lagged.positions) / spreads[real])
    return lambda at: (varying(at) - mean) @ whiten


def _triangle_of(rows: Floats) -> Floats:
    """R of a QR factorisation, by LAPACK's recursive route, which suits a tall matrix."""
    return np.asarray(np.triu(dgeqrt(min(_QR_BLOCK, *rows.shape), rows)[0][: rows.shape[1]]))


def lag_scores(lagged: LaggedStates, white: Columns) -> Floats:
    """R² (fold, lag, signal), spread widely enough that their standard error covers.

    Each lag is fitted and scored where its sequence reaches that far.
    """
    lags, width, clock = lagged.lags, lagged.width, lagged.clock
    grams, crosses, powers = clock.products(white, lambda at: lagged.history(at, lags))
    shared, ridge = min(lagged.shallowest + 1, lags), _RIDGE * lagged.positions
    gains = [_gains(grams, crosses[..., : shared * width], ridge)]
    for step, lag in enumerate(range(shared, lags)):
        clock.drop_step(grams, white, step)
        gains.append(_gains(grams, crosses[..., lag * width : (lag + 1) * width], ridge))
    scores = shares_by_fold(np.hstack(gains), powers[:-1])
    return widened(scores.reshape(-1, lags, width), lagged.widening)


def target_scores(lagged: LaggedStates, white: Columns, targets: Columns) -> Floats:
    """R² (fold, target) for targets that every place has, with the folds' own spread."""
    grams, crosses, powers = lagged.clock.products(white, targets)
    return shares_by_fold(_gains(grams, crosses, _RIDGE * lagged.positions), powers[:-1])


def _gains(grams: Floats, crosses: Floats, ridge: float) -> Floats:
    """The squared error (fold, target) that the other folds' read-out removes."""
    ridged = grams[-1] + ridge * np.eye(grams.shape[1])
    gains = np.empty((len(grams) - 1, crosses.shape[2]))
    for fold, (gram, cross) in enumerate(zip(grams[:-1], crosses[:-1], strict=True)):
        still_working()
        others, wanted = ridged - gram, crosses[-1] - cross
        # Whitened and ridged, it is safe to invert, and one product serves many targets fastest.
        many = wanted.shape[1] > len(others)
        readout = np.linalg.inv(others) @ wanted if many else np.linalg.solve(others, wanted)
        gains[fold] = np.sum(readout * (2 * cross - gram @ readout), axis=0)
    return gains
