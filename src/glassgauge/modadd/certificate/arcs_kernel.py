"""The inner loops of the proof by arcs. Each returns the number of operations that it took.

A side is 0 for x and A, and 1 for y and B. A place is a token's rank in the order of k·token mod p.
A channel is one of the 2K wave coefficients, or last the range of the residual.
"""

from typing import Any

import numpy as np
from llvmlite.ir import DoubleType, VectorType
from numba import float64, intp, void
from numba.extending import intrinsic

from glassgauge.core.jit import helper, kernel
from glassgauge.core.simd import splat
from glassgauge.core.typing import Array, Floats

# A class of pairs with more rivals than this is left to the proof by pairs.
_MOST_RIVALS = 32
_LANES = 4
# An unsigned index is not checked for counting from the end, and unlike a view costs no reference.
_at = np.uintp


@helper
def _raise_run(row: Floats, tokens: Array, shape: Floats, lifts: Floats) -> tuple[float, int]:
    """The running maximum along the tokens, and by how much that lifts each of them."""
    top, total, lifted = -np.inf, 0.0, 0
    for j in range(len(tokens)):
        value = row[tokens[j]]
        if value < top:
            lifts[tokens[j]] = top - value
            total, lifted = total + (top - value), lifted + 1
        else:
            top = value
        shape[j] = top
    return total, lifted


@helper
def _merge(first: Floats, second: Floats, off_second: Array, off_first: Array) -> int:
    """For each entry of two rising runs, how many of the other's leave the sum at 0 or below."""
    i, j = 0, len(second) - 1
    while i < len(first) and j >= 0:
        off_second[i], off_first[j] = j + 1, i
        on = int(first[i] > -second[j])
        i, j = i + 1 - on, j - on
    off_second[i:] = 0
    off_first[: j + 1] = len(first)
    return i + len(second) - 1 - j


def _find_arcs(
    values: Floats,
    neurons: Array,
    orders: Array,
    groups: Array,
    ends: Array,
    reaches: Floats,
    tolerances: Floats,
    arcs: Array,
    slack: Floats,
    direct: Array,
) -> int:
    """Set arcs[side, neuron, token] to the places (start, stop) of the other side where it is on.

    `values` is (side, any neuron, token), of which `neurons` picks those that the other arrays
    have. `ends` (side, neuron, 2) holds the places of the lowest
    and the highest. The gates are those of rows lifted to one rise and one fall. `slack` (side,
    token) gains each lift times the neuron's reach. A neuron whose lifts add up to more than its
    tolerance is marked `direct` instead, and keeps its empty arcs.
    """
    p, operations = values.shape[2], 0
    # A side's tokens run from the lowest to the highest both ways round, one run after the other.
    tokens, shapes, lifts = np.empty((2, p), np.intp), np.empty((2, p)), np.empty((2, p))
    cuts, off = np.zeros((2, 3), np.intp), np.empty((2, 2, p), np.intp)
    for i, neuron in enumerate(neurons):
        order, total, lifted = orders[groups[i]], 0.0, 0
        lifts[:] = 0.0
        for side in range(2):
            low = ends[side, i, 0]
            rise = (ends[side, i, 1] - low) % p + 1
            cuts[side, 1], cuts[side, 2] = rise, p
            for j in range(p):
                place = low + (j if j < rise else p - 1 + rise - j)
                tokens[side, j] = order[place - p if place >= p else place]
            for run in range(2):
                part = slice(cuts[side, run], cuts[side, run + 1])
                more, count = _raise_run(
                    values[side, neuron], tokens[side][part], shapes[side][part], lifts[side]
                )
                total, lifted = total + more, lifted + count
        operations += 2 * p + 2 * lifted + 5
        if total > tolerances[i]:
            direct[i] = True
            continue
        for run in range(2):
            for other in range(2):
                a, b = (
                    slice(cuts[0, run], cuts[0, run + 1]),
                    slice(cuts[1, other], cuts[1, other + 1]),
                )
                operations += _merge(shapes[0][a], shapes[1][b], off[0, other][a], off[1, run][b])
        for side in range(2):
            low = ends[1 - side, i, 0]
            for j in range(p):
                token, start, stop = (
                    tokens[side, j],
                    low + off[side, 0, j],
                    low + p - off[side, 1, j],
                )
                if stop - start == p:
                    start, stop = 0, p
                elif start >= p:
                    start, stop = start - p, stop - p
                arcs[side, i, token, 0], arcs[side, i, token, 1] = start, stop
                if lifts[side, token] != 0:
                    slack[side, token] += lifts[side, token] * reaches[i]
        operations += 2 * p + lifted
    return operations


def _lanes(context: Any, sums: Any, at: Any, value: Any, weights: Any, start: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = VectorType(DoubleType(), _LANES)

        def address(array: int) -> Any:
            held = context.make_array(signature.args[array])(context, builder, arguments[array])
            first = builder.gep(held.data, [arguments[array + 1]])
            return builder.bitcast(first, vector.as_pointer())

        fused = ("contract",)
        scale, target = splat(builder, arguments[2], vector), address(0)
        product = builder.fmul(scale, builder.load(address(3), align=8), flags=fused)
        total = builder.fadd(builder.load(target, align=8), product, flags=fused)
        builder.store(total, target, align=8)

    return void(sums, intp, float64, weights, intp), generate


# LLVM does not vectorise a loop as short as one over the channels.
_add_lanes = intrinsic(_lanes)


@helper
def _add(sums: Floats, at: int, value: float, weights: Floats, start: int, width: int) -> None:
    """sums[at : at + width] += value·weights[start : start + width]"""
    whole = width - width % _LANES
    for c in range(0, whole, _LANES):
        _add_lanes(sums, at + c, value, weights, start + c)
    for c in range(whole, width):
        sums[_at(at + c)] += value * weights[_at(start + c)]


def _sum_arcs(
    values: Floats,
    neurons: Array,
    arcs: Array,
    channels: Floats,
    orders: Array,
    bounds: Array,
    tokens: tuple[int, int],
    corner: tuple[int, int],
    steps: Floats,
    sums: Floats,
) -> int:
    """Add Σ gate·value·channel over the neurons, for these tokens of one side and all of the other.

    Neurons bounds[k] to bounds[k + 1] share orders[k]. `sums` is (other token, token·channel), and
    starts at the two tokens in `corner`. `steps` is a difference array of p + 1 rows, of which
    those that are read are 0 before and after.
    """
    p, width, updates, operations = orders.shape[1], channels.shape[1], 0, 0
    size, offset = (tokens[1] - tokens[0]) * width, (tokens[0] - corner[1]) * width
    running, stride = np.empty(size), steps.shape[1]
    flat, weights = steps.reshape(-1), channels.reshape(-1)
    for k in range(len(orders)):
        if bounds[k] == bounds[k + 1]:
            continue
        for i in range(bounds[k], bounds[k + 1]):
            own, neuron = i * width, _at(neurons[i])
            for token in range(tokens[0], tokens[1]):
                start, stop = arcs[_at(i), _at(token), 0], arcs[_at(i), _at(token), 1]
                if start == stop:
                    continue
                # An arc that goes round the end starts again at place 0.
                round_end = stop > p
                value, at = values[neuron, _at(token)], (token - tokens[0]) * width
                up, down = start * stride + at, (stop - p * round_end) * stride + at
                _add(flat, up, value, weights, own, width)
                _add(flat, down, -value, weights, own, width)
                if round_end:
                    _add(flat, at, value, weights, own, width)
                updates += 2 + round_end
        running[:] = 0.0
        for place in range(p):
            step, other = _at(place * stride), orders[k, place] - corner[0]
            for j in range(_at(size)):
                running[j] += flat[step + j]
                flat[step + j] = 0.0
            if 0 <= other < len(sums):
                for j in range(_at(size)):
                    sums[_at(other), _at(offset) + j] += running[j]
        operations += (p + len(sums)) * size
    return int(operations + updates * width)


def _turn(
    of_x: Floats,
    skips: Floats,
    basis: Floats,
    tokens: tuple[int, int],
    first: int,
    sums: Floats,
    boxes: Floats,
) -> int:
    """Finish `sums` (x − first, y, channel) for these x, and turn each wave by the pair's angle.

    `of_x` (y, x·channel) and `skips` (side, token, channel) are the parts still to add. `boxes`
    (y − x, channel, 2) widens to hold the least and the greatest of each channel.
    """
    p, count, width = basis.shape[2], len(basis), sums.shape[2]
    for x in range(tokens[0], tokens[1]):
        pairs, of_first, at = sums[x - first], skips[0, x], _at((x - tokens[0]) * width)
        for token in range(p):
            y, answer = _at(token), _at(x + token - p * (x + token >= p))
            apart = _at(token - x + p * (token < x))
            for k in range(count):
                c, s = _at(2 * k), _at(2 * k + 1)
                a = pairs[y, c] + of_x[y, at + c] + of_first[c] + skips[1, y, c]
                b = pairs[y, s] + of_x[y, at + s] + of_first[s] + skips[1, y, s]
                cos, sin = basis[_at(k), 0, answer], basis[_at(k), 1, answer]
                u, v = a * cos + b * sin, b * cos - a * sin
                pairs[y, c], pairs[y, s] = u, v
                boxes[apart, c, 0] = min(boxes[apart, c, 0], u)
                boxes[apart, s, 0] = min(boxes[apart, s, 0], v)
                boxes[apart, s, 1] = max(boxes[apart, s, 1], v)
            c = _at(width - 1)
            pairs[y, c] += of_x[y, at + c] + of_first[c] + skips[1, y, c]
            boxes[apart, c, 1] = max(boxes[apart, c, 1], pairs[y, c])
    return int((tokens[1] - tokens[0]) * p * (13 * count + 4))


def _judge(sums: Floats, boxes: Floats, waves: Floats, first: int, margins: Floats) -> int:
    """Set margins[x, y] to the least gap on the waves, less the last channel.

    `waves` (frequency, 2, d) holds 1 − cos and sin at d = 1 … p // 2. The gap to the answers ±d
    away is Σ u·(1 − cos) ∓ Σ v·sin. A box rules out most d for all pairs with one y − x.
    """
    p, count, half = len(boxes), len(waves), waves.shape[2]
    even, odd, floors = np.empty(half), np.empty(half), np.empty(p)
    rivals, counts = np.empty((p, _MOST_RIVALS + 1), np.intp), np.empty(p, np.intp)
    operations = p * (count * (3 * half + 3) + 3 * half + len(sums))
    for apart in range(p):
        box = boxes[apart]
        even[:], odd[:] = 0.0, 0.0
        for k in range(count):
            u, low, high = box[2 * k, 0], box[2 * k + 1, 0], box[2 * k + 1, 1]
            middle, dip, sin = (low + high) / 2, waves[k, 0], waves[k, 1]
            radius = high - middle
            for d in range(half):
                even[d] += u * dip[d] - radius * abs(sin[d])
                odd[d] += middle * sin[d]
        least, weakest, left, slack = np.inf, np.inf, 0, box[-1, 1]
        for d in range(half):
            gap = even[d] - abs(odd[d])
            if gap > slack:
                least = min(least, gap)
            else:
                rivals[apart, min(left, _MOST_RIVALS)], weakest, left = (
                    d,
                    min(weakest, gap),
                    left + 1,
                )
        floors[apart], counts[apart] = (least, left) if left <= _MOST_RIVALS else (weakest, 0)
        operations += len(sums) * counts[apart] * (2 * count + 2)
    for x in range(first, first + len(sums)):
        pairs, row = sums[x - first], margins[x]
        for token in range(p):
            y, key = _at(token), _at(token - x + p * (token < x))
            least = floors[key]
            for rival in range(counts[key]):
                away, level, skew = _at(rivals[key, rival]), 0.0, 0.0
                for k in range(count):
                    level += pairs[y, 2 * k] * waves[k, 0, away]
                    skew += pairs[y, 2 * k + 1] * waves[k, 1, away]
                least = min(least, level - abs(skew))
            row[y] = least - pairs[y, 2 * count]
    return int(operations)


# The gates need exact comparisons, so nothing here is reordered.
find_arcs = kernel(_find_arcs)
sum_arcs = kernel(_sum_arcs, fastmath={"contract"})
turn = kernel(_turn, fastmath={"contract"})
judge = kernel(_judge, fastmath={"contract"})
