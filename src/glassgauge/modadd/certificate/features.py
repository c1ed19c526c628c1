"""A proof for any network that ends in logits = features·table, where features may be signed.

Each row of the table is split into a few waves and a residual R, and the waves must carry the
answer. The features are split too, into tables over x, y, x + y and x − y, and a rest e. Those four
meet R once for all pairs. By Cauchy–Schwarz the rest moves the gap between answers z and z′ by at
most ‖e·w‖·‖(R[:, z] − R[:, z′])/w‖, for any positive weights w. Neither split need be exact, since
R and e are whatever they leave.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from glassgauge.core.typing import Array, Floats
from glassgauge.modadd.certificate.balls import Arithmetic, length
from glassgauge.modadd.certificate.forward import Forward
from glassgauge.modadd.certificate.proof import (
    TINY,
    Attempt,
    Method,
    NoProofError,
    Proof,
    sharpened,
)
from glassgauge.modadd.fourier import power, wave_basis, waves
from glassgauge.models.modadd import EPSILON

#: The most features that are kept between proofs. Beyond it, the network is run again.
MOST_KEPT = 2**24
_VALUES_IN_A_BLOCK = 2**18
_PROOFS_IN_A_PASS = 4
_OWN_SIZES = (1, 2, 3, 4, 6, 8)
# Every number of shared frequencies is tried up to here, and then each is a quarter more.
_EVERY_SIZE = 12
# No feature's weight is further than the root of this from the others'.
_FLOOR = 1e-8


@dataclass(frozen=True, eq=False)
class _Block:
    """Some pairs, in whole rows of x."""

    #: (4, pair): x, y, x + y and x − y.
    keys: Array
    features: Floats
    #: The squares of what the four tables leave of the features.
    squares: Floats
    #: (pair,): more than rounding in the forward pass moves a logit.
    rounding: Floats
    #: (pair,): at least the length of the features' sizes plus those of their four tables.
    sizes: Floats


@dataclass(frozen=True, eq=False)
class _Split:
    """The table as coefficients·basis + R, with all that a bound needs of R."""

    coefficients: Floats | csr_array
    basis: Floats
    #: (4, p, p): the four tables of features, times R.
    tabulated: Floats
    weights: Floats
    #: (p, p): at least ‖(R[:, z] − R[:, z′])/weights‖.
    distances: Floats
    #: More than the proof's own rounding moves a gap, for each unit of a block's `sizes`.
    allowance: float

    def margins(self, block: _Block) -> Floats:
        answers = block.keys[2]
        right = np.arange(len(answers))[:, None], answers[:, None]
        carried = (block.features @ self.coefficients) @ self.basis
        moved = np.zeros_like(carried)
        for table, key in zip(self.tabulated, block.keys, strict=True):
            moved += table[key]
        rest = np.sqrt(block.squares @ self.weights**2) * (1 + (len(self.weights) + 8) * EPSILON)
        # The residual may cost a pair its proof, but gets no credit where it helps.
        lost = (
            np.maximum(moved - moved[right], 0) + (rest[:, None] + TINY) * self.distances[answers]
        )
        gaps = carried[right] - carried - lost
        gaps[right] = np.inf
        margins: Floats = gaps.min(1) - self.allowance * block.sizes - 2 * block.rounding - TINY
        return margins


class Features:
    """Every pair's features, and the proofs that they allow."""

    def __init__(self, forward: Forward) -> None:
        self._forward, self._table = forward, forward.table.centre
        self._count, self._p = m, p = self._table.shape
        self._kept = p * p * m <= MOST_KEPT
        maths, sums, squares, runs = Arithmetic(), np.zeros((4, p, m)), np.zeros(m), []
        for run in self._runs(maths):
            keys, features, _ = run
            for key, total in zip(keys, sums, strict=True):
                pairs = np.arange(len(key))
                total += csr_array((np.ones(len(key)), (key, pairs)), (p, len(key))) @ features
            squares += np.einsum("ij,ij->j", features, features)
            runs += [run] if self._kept else []
        self._means = _without_overlap(sums / p)
        left = squares / p**2 - np.mean(self._means**2, 1).sum(0)
        self._spreads = np.sqrt(np.maximum(left, 0))
        self._lengths = length(self._means)
        self._blocks = [self._block(*run) for run in runs]
        self._power, self._waves = power(self._table), waves(self._table)[:, 1:]
        # A frequency is as strong as its power in the rows, weighed by their features'.
        self._order = np.argsort(-(squares @ self._power), kind="stable")
        passes = 1 if self._kept else 2
        self._enumeration = forward.setup.on_centres + maths.on_centres + p * p * forward.finishing
        self._shared_work = (
            forward.preparation
            + passes * (maths.on_centres + maths.on_radii + p * p * (m + 8))
            + p * p * (11 * m + 8)  # The four tables, and what they leave.
            + m * p * (p + 24)  # The rows' spectra, as plain transforms.
        )

    def shared(self, *, worth_trying: int | None = None) -> Attempt:
        """Proofs that keep the same frequencies for every feature.

        Beyond `worth_trying` frequencies, none is tried that costs as much as enumeration.
        """
        half, sizes = self._p // 2, [1]
        while (size := sizes[-1]) < half:
            step = (1 if size < _EVERY_SIZE else size // 4) if self._kept else size
            sizes.append(min(half, size + step))
        if worth_trying is not None:
            sizes = [k for k in sizes if k <= worth_trying or self._cost(k, k) < 1]
        order = np.broadcast_to(self._order, self._power.shape)
        return self._attempt("shared frequencies", order, sizes)

    def own(self) -> Attempt:
        """Proofs that keep each feature's own strongest frequencies, but never all of them."""
        sizes = [size for size in _OWN_SIZES if size < max(2, self._p // 2)]
        order = np.argsort(-self._power, axis=1, kind="stable")
        return self._attempt("own frequencies", order, sizes)

    def _attempt(self, method: Method, order: Array, sizes: list[int]) -> Attempt:
        proofs, best = [], np.full((self._p, self._p), -np.inf)
        for size, margins in self._margins(order, sizes):
            # One proof more than it takes, since the first to prove every pair does so narrowly.
            finished, more = best.min() > 0, np.sum(margins > 0) > np.sum(best > 0)
            best = sharpened(margins, best) if more else sharpened(best, margins)
            cost = self._cost(size, len(np.unique(order[:, :size])))
            proofs.append(Proof(method, size, float(np.mean(margins > 0)), cost))
            if finished or (best.min() > 0 and not self._kept):
                break
        return Attempt(proofs, best, self._order[: proofs[-1].size] + 1)

    def _margins(self, order: Array, sizes: list[int]) -> Iterator[tuple[int, Floats]]:
        """Each size with its (p, p) bounds. Where the network runs again, they share a pass."""
        step = 1 if self._kept else _PROOFS_IN_A_PASS
        for batch in (sizes[at : at + step] for at in range(0, len(sizes), step)):
            splits = [self._split(order[:, :size]) for size in batch]
            bounds = np.hstack([[s.margins(block) for s in splits] for block in self._all_blocks()])
            if not np.isfinite(bounds).all():
                raise NoProofError("There is no certificate, since its bounds overflow.")
            yield from zip(batch, bounds.reshape(-1, self._p, self._p), strict=True)

    def _cost(self, size: int, distinct: int) -> float:
        m, p = self._count, self._p
        residual = m * p * (2 * distinct + 5 * p + 6) + 8 * p * p
        pair = m * (2 * size + 1) + p * (2 * distinct + 10) + 8
        return float((self._shared_work + residual + p * p * pair) / self._enumeration)

    def _split(self, kept: Array) -> _Split:
        """The table with these frequencies, less 1, kept of each feature's row."""
        p, m, rows = self._p, self._count, np.arange(self._count)[:, None]
        distinct, columns = np.unique(kept, return_inverse=True)
        amplitudes = np.zeros((m, len(distinct)), complex)
        amplitudes[rows, columns.reshape(kept.shape)] = self._waves[rows, kept].conj()
        coefficients = amplitudes.view(float)
        basis = wave_basis(distinct + 1, p).reshape(-1, p)
        residual = self._table - coefficients @ basis
        tabulated = self._means @ residual
        weights = np.sqrt(_floored(residual.std(1)) / _floored(self._spreads))
        distances = _distances(residual / weights[:, None])
        # A sum of N terms is off by at most N·ε times their sizes, which these two lengths bound.
        # A gap joins 3 such sums for each of 2 answers, and more than a factor 2 is spare.
        reach = length(np.abs(self._table).max(1) + np.abs(coefficients).sum(1))
        allowance = 16 * (m + 2 * p + 16) * EPSILON * reach
        sparse = csr_array(coefficients) if len(distinct) > kept.shape[1] else coefficients
        return _Split(sparse, basis, tabulated, weights, distances, float(allowance))

    def _runs(self, maths: Arithmetic) -> Iterator[tuple[Array, Floats, Floats]]:
        """The keys, the features and the rounding of each block."""
        p, table = self._p, self._forward.table
        rows = max(1, _VALUES_IN_A_BLOCK // (p * self._count))
        column, doubt = length(table.centre.T).max(), length(table.radius)
        for first in range(0, p, rows):
            x, y = np.divmod(np.arange(first * p, min(first + rows, p) * p), p)
            ball = self._forward.features(x, y, maths)
            rounding = ball.radius * (column + doubt) + length(ball.centre) * doubt
            keys = np.stack([x, y, (x + y) % p, (x - y) % p])
            yield keys, ball.centre, rounding + self._forward.rounding

    def _block(self, keys: Array, features: Floats, rounding: Floats) -> _Block:
        rest, sizes = features.copy(), length(features)
        for means, lengths, key in zip(self._means, self._lengths, keys, strict=True):
            rest -= means[key]
            sizes += lengths[key]
        return _Block(keys, features, np.square(rest, out=rest), rounding, sizes)

    def _all_blocks(self) -> Iterable[_Block]:
        return self._blocks or (self._block(*run) for run in self._runs(Arithmetic()))


def _without_overlap(means: Floats) -> Floats:
    """All four means hold the overall one. For even p the last two also share their parity."""
    means[1:] -= means[0].mean(0)
    if (p := means.shape[1]) % 2 == 0:
        parity = (-1.0) ** np.arange(p)
        means[3] -= np.outer(parity, parity @ means[3] / p)
    return means


def _floored(sizes: Floats) -> Floats:
    floored: Floats = sizes / (sizes.max() + TINY) + _FLOOR
    return floored


def _distances(table: Floats) -> Floats:
    """(p, p): at least the distance between each two columns."""
    gram = table.T @ table
    both = np.add.outer(np.diag(gram), np.diag(gram))
    distances: Floats = np.sqrt(both - 2 * gram + 8 * (len(table) + 8) * EPSILON * both + TINY**2)
    return distances
