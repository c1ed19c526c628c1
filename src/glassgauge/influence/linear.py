"""The influence that a linear recurrence has, in closed form.

Replacing x by x′ moves the state d steps later by w_d·(x′ − x), with w_d = W_h^d·W_x.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from glassgauge.core import LabelledArray, Measure, Result
from glassgauge.core.notices import Remark
from glassgauge.core.rounding import ROUNDING, hedged, jittered
from glassgauge.core.typing import Array, Floats
from glassgauge.influence.curves import DIMS
from glassgauge.influence.stretches import Ground
from glassgauge.models import Rnn
from glassgauge.sources.base import Source

_MOST_DOUBLINGS = 60
_MOST_STATES = 2**25
_ROUNDINGS = 128
_ROWS_AT_A_TIME = 2**12


def exact_on_independent(model: Rnn, lags: int, later: Sequence[Floats] = ()) -> Result:
    """For a stable network in its steady state, on independent inputs that are all alike.

    `later` has each unit's Σ w_d² from `lags` on, and its repeat, where those are already known.
    """
    known = iter(later)

    def influence(W_h: Floats, W_x: Floats) -> Floats:
        squares = np.array([np.sum(w**2, axis=1) for w in _features(W_h, W_x, lags)])
        if later:
            return np.asarray(squares / (squares.sum(axis=0) + next(known)))
        covariance, power = W_x @ W_x.T, W_h
        for _ in range(_MOST_DOUBLINGS):  # Each doubles the lags in Σ w_d·w_dᵀ.
            covariance = covariance + power @ covariance @ power.T
            power = power @ power
            if not np.abs(power).max() > ROUNDING:
                break
        return np.asarray(squares / np.diag(covariance))

    return _described(model, influence)


def exact_on_data(model: Rnn, source: Source, site: str, ground: Ground) -> Result:
    """The mean over every place of the data and every donor. `site` is the network's state.

    Inputs may be correlated in time and with each other.
    """
    if len(ground.data) * model.hidden_size > _MOST_STATES:
        note = "influence_per_lag_exact was left out, for its cost on so much data. Set --limit."
        return Result("", {}, warnings=[Remark(note)])
    scatters, variance = _Scatters(model, ground), _variance(source, site, ground)

    def influence(W_h: Floats, W_x: Floats) -> Floats:
        features = _features(W_h, np.eye(len(W_h)) if scatters.is_mapped else W_x, ground.lags)
        squares = [np.sum(w @ each * w, axis=1) for w, each in zip(features, scatters, strict=True)]
        return np.asarray(np.maximum(squares, 0) / (2 * ground.positions()[0] * variance))

    return _described(model, influence)


@np.errstate(all="ignore")
def _variance(source: Source, site: str, ground: Ground) -> Floats:
    """Of each unit over the scored steps, and NaN where it is lost in the unit's rounding."""
    states = source.record(ground.data, [site])[site].states
    scored = np.flatnonzero(ground.data.depth >= ground.washout)
    blocks = np.array_split(scored, -(-len(scored) // _ROWS_AT_A_TIME))
    mean = sum(states[block].sum(axis=0) for block in blocks) / len(scored)
    variance = sum(np.sum((states[block] - mean) ** 2, axis=0) for block in blocks) / len(scored)
    return np.where(variance > (_ROUNDINGS * ROUNDING * mean) ** 2, variance, np.nan)


def _features(W_h: Floats, first: Floats, lags: int) -> Iterator[Floats]:
    for _ in range(lags):
        yield first
        first = W_h @ first


@np.errstate(all="ignore")
def _described(model: Rnn, influence: Callable[[Floats, Floats], Floats]) -> Result:
    found = [influence(model.W_h, model.W_x), influence(jittered(model.W_h), jittered(model.W_x))]
    live = np.isfinite(found[0]).all(axis=0)
    if not live.any():
        return Result("", {})
    results = [
        Result(
            "",
            {"influence_per_lag_exact": Measure(each[:, live].mean(1), "exact", dims=("lag",))},
            arrays={"unit_influence_exact": LabelledArray(each.T.copy(), DIMS, "exact")},
        )
        for each in found
    ]
    return hedged(results)


class _Scatters:
    """For each lag in turn, Σ E[(x′ − x)(x′ − x)ᵀ] over the places whose effect is then scored.

    A place draws x′ from the n − 1 others of its pool. About the pool's mean, that gives
    (n·x·xᵀ + Σ y·yᵀ) / (n − 1), where y runs over the pool.
    """

    def __init__(self, model: Rnn, ground: Ground) -> None:
        data = ground.data
        #: With more inputs than units, W_x·x is the shorter of the two.
        self.is_mapped = model.W_x.shape[1] > len(model.W_x)
        table = model.W_x.T if self.is_mapped else np.eye(model.W_x.shape[1])
        self._inputs = table[data.values] if data.is_tokens else data.values @ table
        self._lags, shared = ground.lags, ground.shared_steps
        before, after = ground.around(np.arange(len(data)))
        self._first, self._last = np.maximum(ground.washout - before, 0), after
        # The last pool is the whole of the data.
        self._pools = np.minimum(before, shared)
        self._sizes = np.append(np.bincount(self._pools, minlength=shared)[:shared], len(data))
        self._inputs = self._inputs - self._inputs.mean(axis=0)
        self._whole = self._inputs.T @ self._inputs
        means = np.zeros((shared + 1, self._inputs.shape[1]))
        if shared:
            np.add.at(means, self._pools, self._inputs)
            means[shared] = 0
        self._inputs -= (means / self._sizes[:, None])[self._pools]

    def __iter__(self) -> Iterator[Floats]:
        """Only places near the ends of a sequence come or go from one lag to the next."""
        counted = self._first <= self._last
        late, early = (
            np.flatnonzero(counted & at) for at in (self._first > 0, self._last < self._lags)
        )
        total = self._of(np.flatnonzero(counted & (self._first == 0)))
        for lag in range(1, self._lags + 1):
            yield total
            total = total + self._of(late[self._first[late] == lag])
            total -= self._of(early[self._last[early] == lag - 1])

    def _of(self, places: Array) -> Floats:
        sizes, pools = self._sizes, self._pools[places]
        drawing = np.bincount(pools, minlength=len(sizes)) / (sizes - 1)
        total = self._scatter(places, (sizes / (sizes - 1))[pools]) + drawing[-1] * self._whole
        drawing[-1] = 0
        if drawing.any():
            donors = np.flatnonzero(drawing[self._pools])
            total += self._scatter(donors, drawing[self._pools[donors]])
        return np.asarray(total)

    def _scatter(self, places: Array, weights: Floats) -> Floats:
        rows = self._inputs[places]
        return np.asarray((rows.T * weights) @ rows)
