"""Plain, slow routes to what the factor kernels compute, and texts with known answers."""

import itertools
from functools import cache

import numpy as np

from glassgauge.models import Rnn

SHRINKAGES = [np.inf, *2.0 ** np.array([12, 10, 8, 6, 5, 4, 3, 2, 1, 0, -1, -2, -3, -5, -8])]


def past(ids, offset, starts=(0,)):
    """The token `offset` steps back, or −1 where that is before the start of its sequence."""
    parts = np.split(np.asarray(ids), starts[1:])
    return np.concatenate([np.r_[np.full(offset, -1), part][: len(part)] for part in parts])


def folds_of(size):
    return np.repeat(np.arange(5), np.diff(size * np.arange(6) // 5))


def same_cell(columns, size):
    """Whether two positions (size, size) have the same tokens in every column."""
    return np.all([np.ones((size, size), bool), *(c == c[:, None] for c in columns)], axis=0)


def shrunk(same, left, fitted, shrinkage):
    """Every position's effect: what is `left` at its cell's `fitted` positions, shrunk."""
    members = 1.0 * (same & fitted)
    return members @ left / (members.sum(axis=1, keepdims=True) + shrinkage)


def added_by_farthest(columns, values, shrinkages):
    """Each search's gain (6, units) from the last column, over the plain mean of the others."""
    folds, real = folds_of(len(values)), columns[-1] >= 0
    parent, child = (same_cell(some, len(values)) for some in (columns[:-1], columns))
    gains = np.zeros((len(shrinkages), 5, 5, values.shape[1]))
    for k, j in np.ndindex(5, 5):
        fitted = real & (folds != k) & (folds != j)
        left = values - shrunk(parent, values, fitted, 1e-300)
        for index, shrinkage in enumerate(shrinkages):
            after = left - shrunk(child, left, fitted, shrinkage)
            gains[index, k, j] = (left**2 - after**2)[real & (folds == j)].sum(axis=0)
    tested = gains[:, range(5), range(5)]
    best = np.hstack([gains.sum(axis=2) - tested, tested.sum(axis=1, keepdims=True)]).max(axis=0)
    return np.where(best < 1e-4 * len(values), 0, best)


def tuned(same, left, kept, held):
    """The λ that does best within the other folds, its gain, and its effects without each fold."""
    folds = folds_of(len(kept))
    fitted = [kept & (folds != held) & (folds != j) for j in range(5)]
    effects = np.array(
        [[shrunk(same, left[j], fitted[j], s) for j in range(5)] for s in SHRINKAGES]
    )
    inner = kept & (folds != held) & (folds == np.arange(5)[:, None])
    gains = (left**2 - (left - effects) ** 2)[:, inner].sum(axis=(1, 2))
    index = np.argmax(gains >= gains.max() - 1e-5 * kept.sum())
    return SHRINKAGES[index], gains.max(), effects[index]


def centred(values, kept, held):
    """The values (5, size, 1) less their mean outside fold `held` and each other fold."""
    folds = folds_of(len(kept))
    return np.array(
        [values - values[kept & (folds != held) & (folds != j)].mean() for j in range(5)]
    )


def table_gain(columns, values, held):
    """One standardised unit's gain within the other folds and on fold `held`, level by level."""
    folds, size = folds_of(len(values)), len(values)
    gain = values**2 - centred(values, np.ones(size, bool), held) ** 2
    for length in range(1, len(columns) + 1):
        kept = columns[length - 1] >= 0
        left = centred(values, kept, held)
        for depth in range(1, length + 1):
            before, left = left, left - tuned(same_cell(columns[:depth], size), left, kept, held)[2]
        gain += (before**2 - left**2) * kept[:, None]
    tested = gain[folds, np.arange(size)]
    return tested[folds != held].sum(), tested[folds == held].sum()


def in_sample_r2(columns, values):
    _, cell = np.unique(np.stack(columns, axis=1), axis=0, return_inverse=True)
    means = np.bincount(cell, values) / np.bincount(cell)
    return 1 - np.var(values - means[cell]) / np.var(values), cell.max() + 1


def nested_r2(columns, values, order):
    """One unit's nested held-out R², and its final offsets of each order."""
    values = (values[:, None] - values.mean()) / values.std()

    @cache
    def merit(offsets):
        grid = SHRINKAGES[2::2] if len(offsets) == 1 else (16, 1)
        own = added_by_farthest([columns[offset] for offset in offsets], values, grid)[:, 0]
        return own + (merit(offsets[:-1]) if offsets[1:] else 0)

    def choices(search):
        found = []
        for size in range(1, order + 1):
            sets = itertools.combinations(columns, size)
            allowed = [each for each in sets if size < 3 or set(found[-1]) < set(each)]
            found.append(max(allowed, key=lambda each: round(merit(each)[search], 8)))
        return found

    gain = 0
    for k in range(5):
        fits = [table_gain([columns[o] for o in each], values, k) for each in choices(k)]
        gain += max(fits, key=lambda fit: fit[0])[1]
    return gain / len(values), [list(each) for each in choices(5)]


def planted(rng, ids, offsets, r2, *, with_pair=False):
    """A unit that is a random table of the tokens at `offsets`, plus noise."""
    size, columns = ids.max() + 1, tuple(np.roll(ids, offset) for offset in offsets)
    signal = rng.standard_normal((size,) * len(offsets))[columns]
    if with_pair:
        signal += rng.standard_normal((size, size))[columns[:2]]
    return np.sqrt(r2) * signal / signal.std() + np.sqrt(1 - r2) * rng.standard_normal(len(ids))


def words(seed, size):
    """Bytes with the short-range structure of a language: random words from a small lexicon."""
    rng = np.random.default_rng(seed)
    lexicon = [bytes(rng.integers(97, 109, rng.integers(2, 7)).tolist()) for _ in range(40)]
    return b" ".join(lexicon[index] for index in rng.integers(0, 40, size))[:size]


def zipfian(rng, size, *, bursty=False):
    """Tokens from a vocabulary of 50,000. In a bursty text a third repeat one of the last 30."""
    odds = 1 / np.arange(1, 50_001) ** 1.1
    ids = rng.permutation(50_000)[rng.choice(50_000, size, p=odds / odds.sum())]
    for place in np.flatnonzero(rng.random(size) < bursty / 3):
        ids[place] = ids[max(place - rng.integers(1, 31), 0)]
    return ids


def token_rnn(seed, hidden=6, vocabulary=256, std=0.2, activation="tanh"):
    rng = np.random.default_rng(seed)
    return Rnn(
        std * rng.standard_normal((hidden, hidden)),
        rng.standard_normal((hidden, vocabulary)),
        rng.standard_normal((vocabulary, hidden)),
        0.2 * rng.standard_normal(hidden),
        rng.standard_normal(vocabulary),
        activation=activation,
    )
