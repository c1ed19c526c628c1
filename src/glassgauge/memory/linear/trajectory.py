"""Where an input goes at each lag, and what the read-out sees of it, checked against rounding."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from glassgauge.core.checks import whole_number
from glassgauge.core.limits import MAX_LENGTH
from glassgauge.core.progress import paced
from glassgauge.core.rounding import ACCURACY, SAFETY, with_jitter
from glassgauge.core.typing import Array, Floats
from glassgauge.memory.linear.wide import Arithmetic, doubled_orbit, widely
from glassgauge.memory.requirements import require_linear, require_room
from glassgauge.models import Rnn

_LAGS_BETWEEN_LOOKS = 64


class Trajectory(NamedTuple):
    features: Floats  # (lag, hidden, input)
    response: Floats  # (lag, output, input)
    #: What the biases add to the output, (step, output).
    offsets: Floats


@np.errstate(all="ignore")  # An unstable network may overflow, which its measures then report.
def orbit(matrix: Floats, start: Floats, lags: int) -> Floats:
    """matrix^s·start, for stacks of matrices too: (..., H, N) gives (..., lag, H, N)."""
    points = np.zeros((*start.shape[:-2], lags, *start.shape[-2:]))
    points[..., 0, :, :] = start
    for lag, (before, after) in enumerate(pairwise(np.moveaxis(points, -3, 0)), start=1):
        np.matmul(matrix, before, out=after)
        if lag % _LAGS_BETWEEN_LOOKS == 0:
            paced("following the features", lag, lags, shrink="Lower --length")
            # Subnormal numbers are very slow, and rounding can keep them from ever reaching 0.
            if (np.abs(after) < np.finfo(np.float64).smallest_normal).all():
                break
    return points


@np.errstate(all="ignore")
def trajectories(model: Rnn, lags: int, *, read: bool = True) -> list[Trajectory]:
    """One that is accurate, or failing that the best there is and its repeats, for `hedged`.

    Without `read`, the network is taken to have no outputs.
    """
    require_linear(model, "A feature vector")
    require_room(whole_number("lags", lags, 1, MAX_LENGTH) * model.W_x.size, "Features", "--length")
    W_y, b_y = (model.W_y, model.b_y) if read else (model.W_y[:0], model.b_y[:0])
    inputs, biased = model.input_size, read and model.b_h.any()
    require_room(lags * len(W_y) * inputs, "The response", "--length")
    start = np.column_stack([model.W_x, model.b_h]) if biased else model.W_x

    def packed(states: Floats, seen: Floats) -> Trajectory:
        drift = seen[..., -1].cumsum(axis=0) if biased else np.zeros((lags, 1))
        return Trajectory(states[..., :inputs].copy(), seen[..., :inputs].copy(), b_y + drift)

    def precise(wide: Arithmetic) -> Trajectory:
        states = doubled_orbit(wide(model.W_h), wide(start), lags)[0]
        parts = states.floats(), (wide(W_y) @ states).floats() if W_y.size else W_y @ start
        count = states.shape[1] // start.shape[1]
        by_lag = (part.reshape(len(part), count, start.shape[1]) for part in parts)
        return packed(*(part.swapaxes(0, 1)[:lags] for part in by_lag))

    draws = 2 if model.hidden_size < 100 and lags * start.size < 2**20 else 1
    states = orbit(with_jitter(model.W_h, draws), with_jitter(start, draws), lags)
    seen = W_y @ states
    if agree(states) and agree(seen):
        return [packed(states[0], seen[0])]
    found = widely(precise)
    return [found] if found else [packed(*each) for each in zip(states, seen, strict=True)]


@np.errstate(all="ignore")
def agree(runs: Floats) -> bool:
    """Whether no input's repeats `disagree`. Most pass at the least of their scales."""
    least = np.abs(runs[0]).max(axis=(0, 1), initial=0).min(initial=1)
    if np.abs(runs[1:] - runs[0]).max(initial=0) <= ACCURACY / SAFETY * least:
        return True
    return not disagree(runs).any()


def disagree(runs: Floats) -> Array:
    """Whether repeats (run, ..., lag, row, input) stray from the first run, for each input.

    The scale is the largest entry so far, so that a late growth hides no early error.
    """
    sizes = np.abs(runs[0]).max(axis=-2, initial=0)
    least = np.minimum(sizes.max(axis=-2, keepdims=True), 1)
    scales = np.maximum(np.maximum.accumulate(sizes, axis=-2), least)
    gaps = np.abs(runs[1:] - runs[0]).max(axis=(0, -2), initial=0)
    strays: Array = (gaps > ACCURACY / SAFETY * scales).any(axis=-2)
    return strays
