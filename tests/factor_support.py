"""Plain, slow routes to what the factor kernels compute, and texts with known answers."""

import itertools

import numpy as np

from glassgauge.models import Rnn


def past(ids, offset, starts=(0,)):
    """The token `offset` steps back, or −1 where that is before the start of its sequence."""
    parts = np.split(np.asarray(ids), starts[1:])
    return np.concatenate([np.r_[np.full(offset, -1), part][: len(part)] for part in parts])


def folds_of(size):
    return np.repeat(np.arange(5), np.diff(size * np.arange(6) // 5))


def backed_off(columns, values, fitted):
    """Every position's prediction from the `fitted` positions, by dictionaries."""
    predicted = np.tile(values[fitted].mean(axis=0), (len(values), 1))
    for depth in range(1, len(columns) + 1):
        members = {}
        for position, key in enumerate(zip(*columns[:depth], strict=True)):
            members.setdefault(key, []).append(position)
        for cell in map(np.array, members.values()):
            seen = cell[fitted[cell]]
            predicted[cell] = (values[seen].sum(axis=0) + 2 * predicted[cell[0]]) / (len(seen) + 2)
    return predicted


def in_sample_r2(columns, values):
    _, cell = np.unique(np.stack(columns, axis=1), axis=0, return_inverse=True)
    means = np.bincount(cell, values) / np.bincount(cell)
    return 1 - np.var(values - means[cell]) / np.var(values), cell.max() + 1


def nested_r2(columns, values, order):
    """One unit's nested held-out R² and final offsets. `columns` maps offsets to tokens."""
    folds, values = folds_of(len(values)), values[:, None]

    def error(offsets, tested, *unseen):
        fitted = ~np.isin(folds, [tested, *unseen])
        predicted = backed_off([columns[offset] for offset in offsets], values, fitted)
        return ((values - predicted)[folds == tested] ** 2).sum()

    def choose(*unseen):
        def total(offsets):
            return sum(error(offsets, j, *unseen) for j in range(5) if j not in unseen)

        best = min(itertools.combinations(columns, min(order, 2)), key=total)
        while len(best) < order:
            best = min((tuple(sorted({*best, d})) for d in columns if d not in best), key=total)
        return best

    squares = sum(error(choose(k), k) for k in range(5))
    return 1 - squares / (len(values) * values.var()), list(choose())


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
