"""A proof for five tables that visits every neuron for every pair, in O(p²nK + p³K).

Each row of the output and skip tables is split into K waves and a residual. A pair's true hidden
vector h ≥ 0 then gives 2K coefficients, and those give its margin on the waves alone. The
residuals can move that margin by at most Σ h·range(residual row). None of the network's
logits is ever formed.
"""

import numpy as np

from glassgauge.core.threads import thread_count, thread_map
from glassgauge.core.typing import Array, Floats
from glassgauge.modadd.certificate.proof import TINY, Attempt, Proof
from glassgauge.modadd.fourier import key_frequencies, mean_square, spectrum, wave_basis
from glassgauge.models import ModaddTables
from glassgauge.models.modadd import EPSILON

_PAIRS_IN_A_JOB = 8_192
# The fewest frequencies added in a round, so that one useless frequency does not end the search.
_LEAST_GROWTH = 4
# The search ends once a round leaves the nearest unproved pair this much of its way to a proof.
_STALLED = 0.9
# Rounds after the first may together cost this share of enumeration, or this many multiply-adds.
_GROWTH_BUDGET = 0.05
_ALWAYS_AFFORDABLE = 4e9
#: Beyond this many frequencies, a proof that costs as much as enumeration is not attempted.
ALWAYS_ALLOWED = 8


def prove_by_pairs(tables: ModaddTables, threads: int | None) -> Attempt:
    """Start with the key frequencies, and add more, strongest first, while pairs remain.

    It ends when a round brings none of them much nearer to a proof, or has used its budget.
    """
    p, n = tables.A.shape
    shares = spectrum(tables.output_table())
    order = np.argsort(-shares, kind="stable") + 1
    counts = np.arange(1, len(order) + 1)
    # The matrix products for one pair, which are what the search's time goes on.
    costs = (n * (2 * counts + 1) + p * 2 * counts) / (n * p)
    most = max(ALWAYS_ALLOWED, int(np.sum(costs < 1)))
    count = first = min(most, max(1, len(key_frequencies(shares))))
    every = np.arange(p * p)
    margins, needed = _prove(tables, order[:count], every, threads)
    budget = max(_ALWAYS_AFFORDABLE / (n * p), _GROWTH_BUDGET * p * p)  # In enumerated pairs.
    while (left := np.flatnonzero(margins <= 0)).size:
        affordable = int(np.sum(costs * len(left) <= budget))
        if (grown := min(most, affordable, max(2 * count, count + _LEAST_GROWTH))) <= count:
            break
        count, before = grown, margins[left].max()
        budget -= costs[count - 1] * len(left)
        margins[left], needed[left] = _prove(tables, order[:count], left, threads)
        if margins[left].max() <= _STALLED * before:
            break
    if count > first and margins.min() > 0 and costs[count - 1] * p * p <= budget:
        # Pairs that were proved early, and narrowly, would otherwise set the least margin.
        margins = np.maximum(margins, _prove(tables, order[:count], every, threads)[0])
    curve = np.cumsum(np.bincount(needed[margins > 0], minlength=count)) / (p * p)
    proofs = [Proof("pairs", k, float(share), _cost(p, n, k)) for k, share in enumerate(curve, 1)]
    return Attempt(proofs, margins.reshape(p, p), order[:count])


def _cost(p: int, n: int, count: int) -> float:
    """Of the bounds from 1 to `count` frequencies on every pair. A transform counts as plain."""
    spectra = n * p * (p + 5)
    peeling = (n + 2 * p) * (p * (6 * count + 2) + 7 * count + 4) + 4 * n * p + 8 * count * p
    pair = 2 * n + count * (3 * n + 3 * p + 13)
    return (spectra + peeling + p * p * pair) / (p**3 * n)


def _prove(
    tables: ModaddTables, frequencies: Array, pairs: Array, threads: int | None
) -> tuple[Floats, Array]:
    """Each pair's best bound from any number of these frequencies, and the first that proves it."""
    from glassgauge.modadd.certificate.pairs_kernel import margins_kernel, peel_kernel

    p, count = tables.modulus, len(frequencies)
    basis = wave_basis(frequencies, p)
    rows = tables.O, tables.skip_x, tables.skip_y
    terms = [np.empty((len(table), count, 3)) for table in rows]
    for table, found in zip(rows, terms, strict=True):
        peel_kernel(table, basis, p * mean_square(frequencies, p), 0, found)
    allowance = _allowance(tables, terms)
    neuron_terms = np.ascontiguousarray(terms[0].transpose(1, 2, 0))
    best, needed = np.empty(len(pairs)), np.empty(len(pairs), np.int16)

    def work(part: slice) -> None:
        bounds = np.empty((len(pairs[part]), count))
        margins_kernel(
            pairs[part], tables.A, tables.B, neuron_terms, terms[1], terms[2], basis, bounds
        )
        bounds = np.ascontiguousarray(bounds.T) - allowance
        best[part], needed[part] = bounds.max(0), (bounds > 0).argmax(0)

    parts = [slice(at, at + _PAIRS_IN_A_JOB) for at in range(0, len(pairs), _PAIRS_IN_A_JOB)]
    thread_map(work, parts, min(thread_count(threads), len(parts)))
    return best, needed


def _allowance(tables: ModaddTables, terms: list[Floats]) -> float:
    """More than rounding can move any pair's bound.

    The stored basis and coefficients need not be exact, as the residual is whatever they leave.
    A sum of N terms in any order is off by at most N·ε times the sum of their sizes. `largest`
    bounds those sizes for one logit, a bound joins four such sums, and a further factor 2 is spare.
    """
    of_neurons, of_x, of_y = (
        np.maximum(table.max(1), -table.min(1)) + np.abs(found[:, :, :2]).sum((1, 2))
        for table, found in zip((tables.O, tables.skip_x, tables.skip_y), terms, strict=True)
    )
    hidden = np.abs(tables.A).max(0) + np.abs(tables.B).max(0)
    largest = hidden @ of_neurons + of_x.max() + of_y.max()
    steps = len(hidden) + 8 * terms[0].shape[1] + 16
    return float(8 * steps * EPSILON * largest + 2 * tables.rounding + TINY)
