"""A proof for five tables that uses the integral's own idea, in O(pnK + p²K²).

With the tokens in the order of k·y mod p, a neuron of frequency k has one rise and one fall. So for
each x it is on along one arc of y, and the other way about, and a sum over neurons for every pair
is a few difference arrays and prefix sums.

The gates come from Ã ≥ A and B̃ ≥ B, which have exactly that shape, and the values from the real
A and B. That falls short of the true ReLU by 0 to (Ã − A)[x] + (B̃ − B)[y], which is allowed for.
"""

from dataclasses import dataclass

import numpy as np

from glassgauge.core.seeds import generator
from glassgauge.core.typing import Array, Floats
from glassgauge.modadd.certificate.proof import TINY, Attempt, Proof
from glassgauge.modadd.fourier import key_frequencies, mean_square, spectrum, wave_basis
from glassgauge.models import ModaddTables
from glassgauge.models.modadd import EPSILON

# The work for a pair grows as the square of this.
_MOST_FREQUENCIES = 12
_SKETCH_ROWS = 8
# A neuron is summed directly if its wrong gates could cost this many average neurons' whole swing.
_MISSHAPEN = 0.05
_TOKENS_IN_A_TILE = 16
_VALUES_IN_A_BLOCK = 2**25


@dataclass(frozen=True, eq=False)
class _Neurons:
    """The live neurons, sorted by frequency. The axes are named in `arcs_kernel`."""

    values: Floats  # (side, any neuron, token)
    live: Array  # (neuron,)
    channels: Floats  # (neuron, channel)
    orders: Array  # (frequency, place)
    bounds: Array  # (frequency + 1,)
    arcs: Array  # (side, neuron, token, 2)
    direct: Array  # (neuron,)
    slack: Floats  # (side, token)


def prove_by_arcs(tables: ModaddTables) -> Attempt | None:
    """The proof from the key frequencies, or None where most neurons are not on along arcs."""
    p, n = tables.A.shape
    values = np.stack([tables.A.T, tables.B.T], out=np.empty((2, n, p)))
    ends = np.stack([values.argmin(2), values.argmax(2)], 2)
    extremes = np.take_along_axis(values, ends, 2)  # (side, neuron, lowest and highest)
    live = np.flatnonzero(fires := extremes[0, :, 1] > -extremes[1, :, 1])
    frequencies = _strongest(tables.O, fires)
    if not 0 < (count := len(frequencies)) <= _MOST_FREQUENCIES:
        return None
    basis, rows = wave_basis(frequencies, p), (tables.O, tables.skip_x, tables.skip_y)
    channels, *skips = (_channels(table, frequencies, basis) for table in rows)
    neurons, shaping = _shaped(values, live, ends, extremes, channels[live], frequencies)
    if 2 * neurons.direct.sum() > len(live):
        return None
    # |row[z]| ≤ |row[0]| + the residual's range + twice the coefficients.
    of_neurons, of_x, of_y = (
        np.abs(table[:, 0]) + 3 * np.abs(found).sum(1)
        for table, found in zip(rows, (channels, *skips), strict=True)
    )
    hidden = np.maximum(-extremes[:, :, 0], extremes[:, :, 1]).sum(0)
    largest = hidden @ of_neurons + of_x.max() + of_y.max()
    terms = np.array(skips)
    terms[:, :, -1] += neurons.slack + _allowance(tables, count, largest) / 2
    margins, summing = _margins(neurons, terms, basis)
    searching = 5 * n * p + 2 * n + _SKETCH_ROWS * p * (p + 5)
    peeling = (n + 2 * p) * (p * (4 * count + 2) + 4 * count + 12) + 8 * count * p
    cost = (searching + peeling + shaping + summing) / (p**3 * n)
    return Attempt([Proof("arcs", count, float(np.mean(margins > 0)), cost)], margins, frequencies)


def _strongest(table: Floats, fires: Array) -> Array:
    """The key frequencies of a few signed sums of live rows, since each row's would cost p²n."""
    signs = generator(0, "modadd sketch").choice([-1.0, 1.0], len(table)) * fires
    every = _SKETCH_ROWS
    shares = spectrum(np.array([signs[at::every] @ table[at::every] for at in range(every)]))
    key = key_frequencies(shares)
    return key[np.argsort(-shares[key - 1], kind="stable")]


def _channels(table: Floats, frequencies: Array, basis: Floats) -> Floats:
    """Each row's cosine and sine coefficients, and then the range of what they leave."""
    from glassgauge.modadd.certificate.pairs_kernel import peel_kernel

    p, terms = table.shape[1], np.empty((len(table), len(basis), 3))
    peel_kernel(table, basis, p * mean_square(frequencies, p), len(basis) - 1, terms)
    return np.column_stack([terms[:, :, :2].reshape(len(table), -1), terms[:, -1, 2]])


def _shaped(
    values: Floats, live: Array, ends: Array, extremes: Floats, channels: Floats, frequencies: Array
) -> tuple[_Neurons, int]:
    """The neurons with their arcs, and the operations that those took."""
    from glassgauge.modadd.certificate.arcs_kernel import find_arcs

    p, count = values.shape[2], len(frequencies)
    amplitudes = np.hypot(channels[:, :-1:2], channels[:, 1::2])
    by_group = np.argsort(groups := amplitudes.argmax(1), kind="stable")
    groups, channels, live = groups[by_group], channels[by_group], live[by_group]
    # The most that a unit of a neuron's value can move a margin.
    reaches = 2 * amplitudes[by_group].sum(1) + channels[:, -1]
    swing = np.mean(reaches * (extremes[:, live, 1] - extremes[:, live, 0]).sum(0))
    with np.errstate(over="ignore"):
        tolerances = _MISSHAPEN * p * swing / (reaches + TINY)
    orders = np.argsort(np.outer(frequencies, np.arange(p)) % p, kind="stable")
    places = np.ascontiguousarray(np.argsort(orders)[groups[:, None], ends[:, live]])
    arcs, slack = np.zeros((2, len(live), p, 2), np.int16), np.zeros((2, p))
    direct = np.zeros(len(live), bool)
    operations = find_arcs(
        values, live, orders, groups, places, reaches, tolerances, arcs, slack, direct
    )
    bounds = np.searchsorted(groups, np.arange(count + 1))
    sorting = (len(live) + 2 * count * p) * max(p, len(live)).bit_length()
    neurons = _Neurons(values, live, channels, orders, bounds, arcs, direct, slack)
    return neurons, operations + sorting + len(live) * (5 * count + 8)


def _margins(neurons: _Neurons, skips: Floats, basis: Floats) -> tuple[Floats, int]:
    """Each pair's bound, and the operations that they took."""
    from glassgauge.modadd.certificate.arcs_kernel import judge, sum_arcs, turn

    _, p, width = skips.shape
    margins, operations = np.empty((p, p)), 0
    steps, of_x = np.zeros((2, p + 1, _TOKENS_IN_A_TILE * width))
    waves = np.ascontiguousarray(basis[:, :, 1 : p // 2 + 1])
    waves[:, 0] = 1 - waves[:, 0]

    def add(side: int, tokens: tuple[int, int], corner: tuple[int, int], sums: Floats) -> int:
        own = neurons.values[side], neurons.live, neurons.arcs[side], neurons.channels
        return sum_arcs(*own, neurons.orders, neurons.bounds, tokens, corner, steps, sums)

    for first, last in _spans(0, p, max(1, _VALUES_IN_A_BLOCK // (p * width))):
        sums = np.zeros((last - first, p, width))
        boxes = np.tile([np.inf, -np.inf], (p, width, 1))
        if neurons.direct.any():
            A, B = neurons.values[:, neurons.live[neurons.direct]]
            channels = neurons.channels[neurons.direct]
            for x in range(first, last):
                sums[x - first] = np.maximum(A[:, x] + B.T, 0) @ channels
            operations += len(sums) * B.size * (width + 2)
        for ys in _spans(0, p, _TOKENS_IN_A_TILE):
            operations += add(1, ys, (first, 0), sums.reshape(len(sums), -1))
        for xs in _spans(first, last, _TOKENS_IN_A_TILE):
            of_x[:] = 0
            operations += add(0, xs, (0, xs[0]), of_x[:p])
            operations += turn(of_x, skips, basis, xs, first, sums, boxes)
        operations += judge(sums, boxes, waves, first, margins)
    return margins, operations


def _spans(start: int, stop: int, size: int) -> list[tuple[int, int]]:
    return [(at, min(at + size, stop)) for at in range(start, stop, size)]


def _allowance(tables: ModaddTables, count: int, largest: float) -> float:
    """More than rounding can move any pair's bound.

    `largest` bounds the sizes of the terms of one logit. A prefix sum takes each up to 3 times, in
    a chain of at most 3n + p sums, and a gap weighs a coefficient by at most 5. The stored cosines
    obey the rule for a sum of angles to within 64ε. A further factor 2 is spare.
    """
    p, n = tables.A.shape
    steps = 3 * n + p + 16 * count + 128
    return float(32 * steps * EPSILON * largest + 2 * tables.rounding + TINY)
