"""Effects of groups of positions, shrunk by as much as cross-validation says each unit needs.

A group's effect is (sum of its residuals)/(count + λ). A unit that is a clean function of a token
wants λ near 0, even for a token seen once. A unit that ignores the token wants ∞.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from glassgauge.core.jit import kernel
from glassgauge.core.typing import Array, Floats
from glassgauge.factors.sample import FOLDS

#: The values of λ on offer, beside ∞.
SHRINKAGES = 2.0 ** np.array([12, 10, 8, 6, 5, 4, 3, 2, 1, 0, -1, -2, -3, -5, -8])
#: The largest λ is taken that loses less than this share of the variance against the best.
_TOLERANCE = 1e-5


@dataclass(frozen=True, eq=False)
class Tally:
    """An entry for each cell in each fold that it occurs in, in the order of the folds."""

    symbols: Array  # (cells, offsets), in rising order
    cells: Array  # (entries,)
    edges: Array  # Where each fold's entries begin, and where the last one's end.
    counts: Floats  # (entries,)
    sums: Floats  # (entries, units)

    def span(self, fold: int) -> slice:
        return slice(*self.edges[fold : fold + 2])

    def only(self, kept: Array) -> "Tally":
        """The tally without the positions of the cells that are not `kept`."""
        if kept.all():
            return self
        weights = kept[self.cells]
        return replace(self, counts=self.counts * weights, sums=self.sums * weights[:, None])

    def means(self, held: int) -> Floats:
        """Predictions (entries, j, units) by the mean of all but folds `held` and j."""
        folds, spans = np.arange(FOLDS), [self.span(fold) for fold in range(FOLDS)]
        kept = 1.0 * ((folds != held) & (folds != folds[:, None]))
        sums = np.einsum("jf,fu->ju", kept, [self.sums[span].sum(axis=0) for span in spans])
        counts = kept @ [self.counts[span].sum() for span in spans]
        return np.tile(sums / np.maximum(counts, 1)[:, None], (len(self.cells), 1, 1))


class Level(NamedTuple):
    """One level of a table, or one term of a sum."""

    groups: Array  # Each entry's group, or −1 for none.
    effects: Floats  # (groups, j, units), fitted without the held-out fold and fold j

    @classmethod
    def of(cls, groups: Array, units: int) -> "Level":
        return cls(groups.astype(np.int32), np.zeros((groups.max() + 1, FOLDS, units)))

    def refit(self, tally: Tally, held: int, predicted: Floats) -> tuple[Floats, Floats]:
        """Replace this level's effects, here and in `predicted`. Gives each unit's λ and gain."""
        counts, residuals = np.zeros((len(self.effects), FOLDS)), np.zeros((2, *self.effects.shape))
        _sum_residuals(
            self, tally.edges, tally.counts, tally.sums, held, predicted, counts, residuals
        )
        fitted = counts.sum(axis=1, keepdims=True) - counts[:, [held]]
        fitted = fitted - counts * (np.arange(FOLDS) != held)
        gains = np.zeros((len(SHRINKAGES) + 1, predicted.shape[2]))
        _try_shrinkages(SHRINKAGES, held, fitted, counts, residuals, gains[1:])
        best = gains.max(axis=0)
        enough = gains >= best - _TOLERANCE * tally.counts.sum()
        chosen = np.r_[np.inf, SHRINKAGES][enough.argmax(axis=0)]
        np.divide(residuals[0], fitted[..., None] + chosen, out=self.effects)
        _add_effects(self, predicted)
        return chosen, best


def table(tally: Tally, length: int, held: int) -> Floats:
    """Predictions (entries, j, units) of the table of the first `length` offsets.

    Each level adds one offset, and is shrunk towards the level before.
    """
    predicted, begins = tally.means(held), np.arange(len(tally.symbols)) == 0
    for column in tally.symbols.T[:length]:
        begins[1:] |= column[1:] != column[:-1]
        groups = (np.cumsum(begins) - 1)[tally.cells]
        # A group with one entry is never tested where it was fitted, and most are such.
        recurs = np.bincount(groups) > 1
        groups = np.where(recurs, np.cumsum(recurs) - 1, -1)[groups]
        Level.of(groups, predicted.shape[2]).refit(tally, held, predicted)
    return predicted


@kernel
def _sum_residuals(
    level: Level,
    edges: Array,
    counts: Floats,
    sums: Floats,
    held: int,
    predicted: Floats,
    group_counts: Floats,
    residuals: Floats,
) -> None:
    """Take the level out of `predicted`. Sum what is left where it is fitted (0) and tested (1)."""
    groups, effects = level
    for fold in range(FOLDS):
        for entry in range(edges[fold], edges[fold + 1]):
            if groups[entry] < 0:
                continue
            group, row, count = np.uint64(groups[entry]), np.uint64(entry), counts[entry]
            group_counts[group, fold] += count
            for j in range(FOLDS):
                for unit in range(sums.shape[1]):
                    predicted[row, j, unit] -= effects[group, j, unit]
                if fold != held:
                    side = np.uint64(j == fold)
                    for unit in range(sums.shape[1]):
                        left = sums[row, unit] - count * predicted[row, j, unit]
                        residuals[side, group, j, unit] += left


@kernel
def _try_shrinkages(
    shrinkages: Floats, held: int, fitted: Floats, tested: Floats, residuals: Floats, gains: Floats
) -> None:
    for group in range(len(fitted)):
        for j in range(FOLDS):
            count = tested[group, j]
            if j == held or not count or not fitted[group, j]:
                continue
            for index in range(len(shrinkages)):
                weight = 1 / (fitted[group, j] + shrinkages[index])
                for unit in range(gains.shape[1]):
                    effect = weight * residuals[0, group, j, unit]
                    gains[index, unit] += effect * (
                        2 * residuals[1, group, j, unit] - count * effect
                    )


@kernel
def _add_effects(level: Level, predicted: Floats) -> None:
    groups, effects = level
    for entry in range(len(groups)):
        if groups[entry] >= 0:
            group = np.uint64(groups[entry])
            for j in range(FOLDS):
                for unit in range(predicted.shape[2]):
                    predicted[entry, j, unit] += effects[group, j, unit]
