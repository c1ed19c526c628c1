"""Which scores count towards a total, and an error that allows for that choice."""

import numpy as np

from glassgauge.core import Measure
from glassgauge.core.pairing import Pulls, with_pulls
from glassgauge.core.seeds import generator
from glassgauge.core.typing import Array, Floats
from glassgauge.data.folds import mean_and_error

#: So many errors above 0. A held-out score of nothing is below 0, so chance all but never does it.
STANDS_OUT = 3
_FAINTEST = 1e-4
_DRAWS, _FEWEST_FOLDS = 200, 10


def counted_lags(means: Floats, errors: Floats) -> Array:
    """Which scores (..., lag, signal) are memory.

    A signal's lags count up to the last that stands out, and on to where its curve meets 0. The
    sum hardly depends on where that is, whereas a cut at the last to stand out moves with the
    noise. A signal with no such lag has none that count.
    """
    lags = np.arange(means.shape[-2])[:, None]
    stands_out = (means > STANDS_OUT * errors) & (means > _FAINTEST)
    last = np.where(stands_out, lags, -1).max(axis=-2, keepdims=True)
    ended = np.logical_or.accumulate((lags > last) & (means <= 0), axis=-2)
    return np.asarray((means > 0) & ~ended & (last >= 0))


def reach_of(scores: Floats) -> int:
    """How many lags it takes to include all but the faintest of those that count."""
    means, errors = mean_and_error(scores)
    curve = np.sum(means * counted_lags(means, errors), axis=1)
    return int(np.flatnonzero(curve > _FAINTEST).max(initial=0)) + 1


def redrawn(by_fold: Floats) -> tuple[Floats, Floats]:
    """Means and their errors (draw, ...): of the folds, and then of bootstrap samples of them.

    The draws are the same at each call, so those of two sets of scores are paired.
    """
    folds, mean = len(by_fold), by_fold.mean(axis=0)
    picks = generator(0, "redrawn folds").multinomial(folds, np.full(folds, 1 / folds), _DRAWS)
    weights = np.vstack([np.ones(folds), picks]) / folds
    moves, squares = (np.tensordot(weights, (by_fold - mean) ** power, 1) for power in (1, 2))
    errors = np.sqrt((squares - moves**2).clip(0) / (folds - 1))
    return mean + moves * np.sqrt(folds / (folds - 1)), errors  # The bootstrap spreads too little.


def estimate_from_draws(
    draws: Floats, doubt: Floats | float = 0.0, dims: tuple[str, ...] = ()
) -> Measure:
    """For a statistic of `redrawn` scores. `doubt` is a further error."""
    found = Measure(draws[0], "estimate", np.hypot(draws[1:].std(axis=0, ddof=1), doubt), dims)
    moves = (draws[1:] - draws[1:].mean(axis=0)) / np.sqrt(_DRAWS - 1)
    return with_pulls(found, Pulls(moves, _FEWEST_FOLDS - 1, doubt))
