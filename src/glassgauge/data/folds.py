"""Cutting sequences into folds, and reading an error from the spread between them."""

from itertools import pairwise

import numpy as np

from glassgauge.core.pairing import shared_seed
from glassgauge.core.typing import Array, Floats

_POINTS_IN_A_FOLD = 64  # A series is averaged down to so many, to find its correlations.
_FEWEST_INDEPENDENT = 3.0


def folds_of(depth: Array, count: int, *, gap: int, washout: int) -> list[Array]:
    """The places in each of so many blocks in time, without each sequence's first `washout`.

    A cut moves to the start of a sequence if there is one within half a block. Where it stays
    inside a sequence, the `gap` places after it are left out.

    >>> [fold.tolist() for fold in folds_of(np.arange(7), 2, gap=1, washout=1)]
    [[1, 2, 3], [5, 6]]
    """
    if washout and shared_seed() is not None and 2 * count * washout < len(depth) == depth[-1] + 1:
        # In one sequence the washout follows the network, and must not move the cuts.
        first, *others = folds_of(depth, count, gap=gap, washout=0)
        return [first[washout:], *others]
    places = np.flatnonzero(depth >= washout)
    starts, size = np.flatnonzero(depth[places] == washout), len(places) / count
    cuts = np.ceil(np.arange(1, count) * size).astype(int)
    nearest = starts[np.abs(starts[:, None] - cuts).argmin(axis=0)]
    blocks = np.split(places, np.where(np.abs(nearest - cuts) < size / 2 - 1, nearest, cuts))
    apart = [
        block[block - np.minimum(depth[block], gap) > before[-1]]
        for before, block in pairwise(blocks)
    ]
    return [blocks[0], *apart]


def mean_and_error(by_fold: Floats) -> tuple[Floats, Floats]:
    return by_fold.mean(axis=0), by_fold.std(axis=0, ddof=1) / np.sqrt(len(by_fold))


def shares_by_fold(parts: Floats, wholes: Floats) -> Floats:
    """Values whose mean is Σparts/Σwholes over the folds, and whose spread is its jackknife's.

    A mean of each fold's own ratio would be swamped by any fold in which little happens.
    """
    whole = np.maximum(wholes.sum(axis=0), np.finfo(float).tiny)
    share = parts.sum(axis=0) / whole
    # What each fold adds to the share that the others give.
    added = (parts - share * wholes) / np.maximum(whole - wholes, 1e-3 * whole)
    return np.asarray(share + (len(parts) - 1) * (added - added.mean(axis=0)))


def persistence(series: Floats, folds: int) -> tuple[Floats, Floats]:
    """For each column: its integrated correlation time, and what its folds count for.

    The second is the variance of a fold's mean over that of the whole mean, which is the number
    of folds if they are independent. Correlations count up to the first that is not positive.

    >>> slow = np.repeat(np.random.default_rng(0).standard_normal(200), 50)[:, None]
    >>> 40 < float(persistence(slow, 10)[0][0]) < 80
    True
    """
    step = max(len(series) // (folds * _POINTS_IN_A_FOLD), 1)
    points = len(series) // step
    coarse = series[: points * step].reshape(points, step, -1).mean(axis=1)
    spectrum = np.abs(np.fft.rfft(coarse - coarse.mean(axis=0), 2 * points, axis=0)) ** 2
    covariances = np.fft.irfft(spectrum, axis=0)[:points] / points
    covariances *= np.logical_and.accumulate(covariances > 0)
    covariances[1:] *= 2  # For the lags of either sign.
    varies, lags = covariances[0] > 0, np.arange(points)
    of_fold = np.maximum(1 - lags * folds / points, 0) @ covariances
    of_whole = np.where(varies, (1 - lags / points) @ covariances, 1)
    times = step * covariances.sum(axis=0) / np.where(varies, series.var(axis=0), 1).clip(1e-300)
    return times, np.where(varies, folds * of_fold / of_whole, folds)


def long_range_folds(series: Floats, folds: int) -> float:
    """What folds count for if correlations fade as a power of the distance, as they do in text.

    The variance of a mean then falls as a power of its length. That power is read from the folds
    and their halves, quarters and eighths, and carried on to the whole.
    """
    spreads = series.std(axis=0)
    counts = folds * 2 ** np.arange(4)
    if len(series) < counts[-1] or not spreads.any():
        return folds
    size = len(series) // counts[-1]
    finest = series[: size * counts[-1]].reshape(counts[-1], size, -1).mean(axis=1)
    finest = finest[:, spreads > 0] / spreads[spreads > 0]
    means = (finest.reshape(count, -1, finest.shape[1]).mean(axis=1) for count in counts)
    variances = np.array([each.var(axis=0, ddof=1).mean() for each in means])
    if not variances.all():
        return folds
    return float(folds ** min(np.polyfit(np.log(counts), np.log(variances), 1)[0], 1))


def widening(folds: int, independent: Floats) -> Floats:
    """What the error from so many folds must be multiplied by, for two errors to cover 95%.

    Folds that count for fewer `independent` ones spread too little. And an error from few of them
    is itself uncertain, which Student's t allows for.

    >>> widening(10, np.array([10, 5])).round(2).tolist()
    [1.16, 2.15]
    """
    free = np.clip(independent, min(_FEWEST_INDEPENDENT, folds), folds) - 1
    # Fisher's series for the t that matches a normal deviate of 2, halved. scipy is slow to load.
    student = 1 + 5 / (4 * free) + 49 / (32 * free**2) + 188 / (128 * free**3) + 0.87 / free**4
    return np.asarray(student * np.sqrt((folds - 1) / free))


def widened(by_fold: Floats, factor: Floats | float) -> Floats:
    """The same mean, with so many times the spread."""
    mean = by_fold.mean(axis=0)
    return np.asarray(mean + factor * (by_fold - mean))
