"""A proof of accuracy for the real weights, from a few frequencies.

Each row of the output and skip tables is split into K waves and a residual. A pair's true hidden
vector h ≥ 0 then gives 2K coefficients, and those give its margin on the waves alone. The
residuals can move that margin by at most Σ h·range(residual row). None of the network's
logits is ever formed.
"""

from dataclasses import dataclass

import numpy as np

from glassgauge.core import LabelledArray, Measure, Result
from glassgauge.core.threads import thread_count, thread_map
from glassgauge.core.typing import Array, Floats
from glassgauge.modadd.fourier import key_frequencies, mean_square, spectrum, wave_basis
from glassgauge.models import ModaddNetwork, ModaddTables
from glassgauge.models.modadd import EPSILON

_PAIRS_IN_A_JOB = 8_192
# The fewest frequencies added in a round, so that one useless frequency does not end the search.
_LEAST_GROWTH = 4
# The search ends once a round leaves the nearest unproved pair this much of its way to a proof.
_STALLED = 0.9
# Rounds after the first may together cost this share of enumeration, or this many multiply-adds.
_GROWTH_BUDGET = 0.05
_ALWAYS_AFFORDABLE = 4e9
# Beyond this many frequencies, a proof that costs as much as enumeration is not attempted.
_ALWAYS_ALLOWED = 8
# Covers underflow, where errors are absolute and not relative.
_TINY = float(np.finfo(np.float64).tiny) ** 0.5


@dataclass(frozen=True, eq=False)
class Certificate:
    #: (p, p): for each pair, a lower bound on its right logit less its largest wrong one.
    margins: Floats
    #: The frequencies in the order in which they were added.
    frequencies: Array
    #: The share of pairs proved right by at most 1, 2, … frequencies.
    curve: Floats
    #: The multiply-adds of a proof from 1, 2, … frequencies, over those of enumeration.
    costs: Floats

    @property
    def accuracy(self) -> float:
        return float(self.curve[-1])

    @property
    def margin(self) -> float:
        return float(self.margins.min())


def certify(model: ModaddNetwork, *, threads: int | None = None) -> Certificate:
    """Prove as many pairs right as a few frequencies can. The model must have `tables()`.

    It starts with the key frequencies. While pairs remain it adds more, strongest first, until a
    round brings none of them much nearer to a proof, or the search has used its budget.

    >>> from glassgauge.modadd import integrator
    >>> certify(integrator(13, [1, 3, 4])).accuracy
    1.0
    """
    tables = model.tables()
    p, n = tables.A.shape
    shares = spectrum(tables.output_table())
    order = np.argsort(-shares, kind="stable") + 1
    counts = np.arange(1, len(order) + 1)
    costs = (n * (2 * counts + 1) + p * 2 * counts) / (n * p)
    most = max(_ALWAYS_ALLOWED, int(np.sum(costs < 1)))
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
    return Certificate(margins.reshape(p, p), order[:count], curve, costs[:count])


def _prove(
    tables: ModaddTables, frequencies: Array, pairs: Array, threads: int | None
) -> tuple[Floats, Array]:
    """Each pair's best bound from any number of these frequencies, and the first that proves it."""
    from glassgauge.modadd.certificate_kernel import margins_kernel, peel_kernel

    p, count = tables.modulus, len(frequencies)
    basis = wave_basis(frequencies, p)
    rows = tables.O, tables.skip_x, tables.skip_y
    terms = [np.empty((len(table), count, 3)) for table in rows]
    for table, found in zip(rows, terms, strict=True):
        peel_kernel(table, basis, p * mean_square(frequencies, p), found)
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
    return float(8 * steps * EPSILON * largest + 2 * tables.rounding + _TINY)


def describe_certificate(certificate: Certificate) -> Result:
    used, dims = int(np.argmax(certificate.curve)), ("frequencies_used_from_1",)
    measures = {
        "certified_accuracy": Measure(certificate.accuracy, "bound"),
        "certified_margin": Measure(certificate.margin, "bound"),
        "certificate_size": Measure(used + 1, "exact"),
        "certificate_cost": Measure(certificate.costs[used], "exact"),
        "certificate_frequencies": Measure(certificate.frequencies, "exact", dims=dims),
        "certified_accuracy_curve": Measure(certificate.curve, "bound", dims=dims),
        "certificate_cost_curve": Measure(certificate.costs, "exact", dims=dims),
    }
    arrays = {"pair_certified_margin": LabelledArray(certificate.margins, ("x", "y"), "bound")}
    return Result("modadd", measures, arrays=arrays)
