"""Where to change the data, what to put there, and which of the steps that follow count."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import numpy as np

from glassgauge.core.typing import Array, Floats
from glassgauge.data.sequences import Sequences
from glassgauge.data.series import Series
from glassgauge.data.tokens import Tokens

#: Errors come from the spread between so many consecutive parts of the data.
GROUPS = 32
_TRIAL_DRAWS, _SHARED_DRAWS = 2**12, 2**15
_MOST_NUMBERS_DRAWN = 2**22
_RARE = 0.3  # With fewer changes than this among the draws, those that change nothing are thinned.


def like(data: Sequences, values: Array, starts: Array | None = None) -> Sequences:
    """Other values as the same kind of data, by default in one sequence."""
    starts = np.zeros(1, np.int64) if starts is None else starts
    if isinstance(data, Tokens):
        return replace(data, ids=values, starts=starts)
    return replace(cast(Series, data), values=values, starts=starts)


def spans(begins: Array, lengths: Array) -> tuple[Array, Array]:
    """The places of some spans end to end, and where each span starts among them.

    >>> [part.tolist() for part in spans(np.array([7, 2]), np.array([2, 3]))]
    [[7, 8, 2, 3, 4], [0, 2]]
    """
    starts = np.cumsum(lengths) - lengths
    return np.arange(lengths.sum()) + np.repeat(begins - starts, lengths), starts


@dataclass(frozen=True, eq=False)
class Ground:
    """The data, of which the steps from `washout` on are scored, at lags below `lags`."""

    data: Sequences
    lags: int
    washout: int

    @cached_property
    def lengths(self) -> Array:
        return self.data.lengths

    def around(self, places: Array) -> tuple[Array, Array]:
        """How many steps of its sequence come before each place, and how many after."""
        sequence = self.data.sequence_of(places)
        before = places - self.data.starts[sequence]
        return before, self.lengths[sequence] - 1 - before

    def scored(self, places: Array, spare: int = 0) -> Array:
        """(places, lags): whether the step so long after is scored, and has `spare` ones left."""
        before, after = self.around(places)
        lags = np.arange(self.lags)
        return np.asarray(
            (lags >= self.washout - before[:, None]) & (lags <= after[:, None] - spare)
        )

    def positions(self, spare: int = 0) -> Array:
        """(lags,): the scored steps that have an input so far back in their own sequence."""
        lengths, counts = np.unique(self.lengths - spare, return_counts=True)
        first = np.maximum(np.arange(self.lags), self.washout)
        return np.asarray(np.maximum(lengths - first[:, None], 0) @ counts)

    @cached_property
    def shared_steps(self) -> int:
        """The steps that at least two sequences reach."""
        return int(np.sort(self.lengths)[-2]) if len(self.lengths) > 1 else 0

    def donors(self, places: Array, rng: np.random.Generator) -> Array:
        """For each place another: the same step of another sequence if there is one, or any."""
        anywhere = (places + rng.integers(1, len(self.data), len(places))) % len(self.data)
        if not self.shared_steps:
            return np.asarray(anywhere)
        longest_first, rank = self._by_length
        sequence = self.data.sequence_of(places)
        step = places - self.data.starts[sequence]
        reaching = np.searchsorted(-self.lengths[longest_first], -step)
        other = (rank[sequence] + rng.integers(1, np.maximum(reaching, 2))) % reaching
        return np.where(reaching > 1, self.data.starts[longest_first[other]] + step, anywhere)

    @cached_property
    def _by_length(self) -> tuple[Array, Array]:
        order = np.argsort(-self.lengths, kind="stable")
        return order, np.argsort(order)

    def spread(self, count: int, rng: np.random.Generator) -> Array:
        """Places in order, one from each of `count` equal parts of those that bear on a score."""
        skipped = max(self.washout - self.lags + 1, 0)
        room = np.where(self.lengths > self.washout, self.lengths - skipped, 0)
        ends = np.cumsum(room)
        picks = ((np.arange(count) + rng.random(count)) * ends[-1] / count).astype(np.int64)
        picks = np.minimum(picks, ends[-1] - 1)
        sequence = np.searchsorted(ends, picks, side="right")
        return np.asarray(self.data.starts[sequence] + skipped + picks - (ends - room)[sequence])

    def portion(self, positions: int, rng: np.random.Generator) -> "Ground":
        """About so many steps: whole sequences drawn at random, or else the starts of a few."""
        if positions >= len(self.data):
            return self
        usable = rng.permutation(np.flatnonzero(self.lengths > self.washout))
        kept = np.sort(usable[: max(len(usable) * positions // len(self.data), GROUPS)])
        lengths = self.lengths[kept]
        if len(kept) <= GROUPS:
            lengths = np.minimum(lengths, -(-lengths.max() * positions // lengths.sum()))
        places, starts = spans(self.data.starts[kept], lengths)
        data = like(self.data, self.data.values[places], starts)
        return Ground(data, self.lags, self.washout)

    def differ(self, places: Array, others: Array) -> Array:
        unequal = self.data.values[places] != self.data.values[others]
        return np.asarray(unequal.reshape(len(places), -1).any(axis=1))


@dataclass(frozen=True, eq=False)
class Stretches:
    """Each begins with the input at its place replaced by its donor's. They are in no order."""

    places: Array
    donors: Array
    groups: Array
    #: How many draws each stands for.
    weights: Floats

    @classmethod
    def drawn(cls, ground: Ground, count: int, rng: np.random.Generator) -> "Stretches":
        """Sparse inputs are mostly replaced by their like, so most such draws are dropped."""
        trial = ground.spread(_TRIAL_DRAWS, rng)
        share = float(ground.differ(trial, ground.donors(trial, rng)).mean())
        most = max(_MOST_NUMBERS_DRAWN // ground.data.values[0].size, count)
        wanted = 0.6 * count / max(share, 0.5 / _TRIAL_DRAWS)
        draws = count if share > _RARE else int(np.clip(wanted, count, most))
        places = ground.spread(draws, rng)
        donors, weights = ground.donors(places, rng), np.ones(draws)
        kept = np.arange(draws)
        if draws > count:
            differ = ground.differ(places, donors)
            changed, idle = np.flatnonzero(differ), np.flatnonzero(~differ)
            some = _thinned(changed, 3 * count // 4, rng)
            rest = _thinned(idle, count - len(some), rng)
            weights = np.where(differ, len(changed) / max(len(some), 1), len(idle) / len(rest))
            kept = np.concatenate([some, rest])
        kept = rng.permutation(kept)
        return cls(places[kept], donors[kept], kept * GROUPS // draws, weights[kept])

    @classmethod
    def shared(cls, ground: Ground, count: int, rng: np.random.Generator) -> "Stretches":
        """The first that bear on a score, of a list that depends on the data alone."""
        listed = cls.drawn(Ground(ground.data, 1, 0), _SHARED_DRAWS, rng)
        before, after = ground.around(listed.places)
        bears = before + np.minimum(after, ground.lags - 1) >= ground.washout
        if bears.sum() < min(count, _TRIAL_DRAWS // 4):  # Nearly all of the data is washout.
            return cls.drawn(ground, count, rng)
        return listed[np.flatnonzero(bears)[:count]]

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, part: slice | Array) -> "Stretches":
        return Stretches(
            self.places[part], self.donors[part], self.groups[part], self.weights[part]
        )

    @cached_property
    def by_group(self) -> Floats:
        """(group, stretch): the matrix that sums a value of each stretch within its group."""
        return np.asarray((self.groups == np.arange(GROUPS)[:, None]) * self.weights)


def _thinned(items: Array, count: int, rng: np.random.Generator) -> Array:
    return items if len(items) <= count else rng.choice(items, count, replace=False)
