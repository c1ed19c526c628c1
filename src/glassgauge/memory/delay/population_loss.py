"""The exact loss of many networks at once, for ranking a population or following a run."""

from collections.abc import Mapping

import numpy as np

from glassgauge.core.progress import still_working
from glassgauge.core.rounding import jittered
from glassgauge.core.threads import thread_map
from glassgauge.core.typing import Floats
from glassgauge.memory.delay.linear_readout import output_offsets, terms_per_step
from glassgauge.memory.delay.relu_readout import relu_loss_per_step, why_not_exact
from glassgauge.memory.linear.trajectory import disagree, orbit, trajectories
from glassgauge.models import DelayTask, Rnn

_CHUNK_ENTRIES = 2**18
_HARMLESS_GAIN = 1e6


def has_exact_loss(activation: str, readout: str, task: DelayTask, features: int) -> bool:
    return activation == "linear" and (readout == "linear" or not why_not_exact(task, features))


@np.errstate(all="ignore")
def responses(stack: Mapping[str, Floats], length: int) -> tuple[Floats, Floats]:
    """The impulse responses and the biases' offsets of a stack of linear networks' weights."""
    W_h, W_x, W_y, b_h, b_y = (stack[name] for name in ("W_h", "W_x", "W_y", "b_h", "b_y"))
    response = W_y[:, None] @ orbit(W_h, W_x, length)
    offsets = output_offsets(W_h, W_y, b_h, b_y, length)
    # Rounding grows by at most the largest power's norm, twice: into a state and on from it.
    gain = length * np.linalg.norm(W_y, axis=(1, 2)) * np.linalg.norm(W_x, axis=(1, 2))
    power = W_h
    for _ in range((length - 1).bit_length()):
        gain *= np.maximum(np.einsum("mij,mij->m", power, power), 1)
        power = power @ power
    (suspects,) = np.nonzero(gain > _HARMLESS_GAIN)
    if not suspects.size:
        return response, offsets
    repeat = W_y[suspects, None] @ orbit(jittered(W_h[suspects]), W_x[suspects], length)
    for index in suspects[disagree(np.array([response[suspects], repeat])).any(axis=-1)]:
        still_working()
        model = Rnn(W_h[index], W_x[index], W_y[index], b_h[index], b_y[index])
        _, response[index], offsets[index] = trajectories(model, length)[0]
    return response, offsets


def exact_losses(
    stack: Mapping[str, Floats], readout: str, task: DelayTask, *, threads: int | None = None
) -> Floats:
    """The loss of each linear network in a stack of W_h, W_x, W_y, b_h and b_y."""
    models, hidden, features = stack["W_x"].shape
    chunk = max(1, min(_CHUNK_ENTRIES // (task.length * features * max(hidden, features)), 256))

    def score(start: int) -> Floats:
        part = {name: weights[start : start + chunk] for name, weights in stack.items()}
        response, offsets = responses(part, task.length)
        if readout == "relu":
            per_step = relu_loss_per_step(response, offsets, task)[0]
        else:
            per_step = terms_per_step(response, offsets, task)["loss"]
        with np.errstate(all="ignore"):
            losses: Floats = per_step.mean(axis=-1)
        return losses

    return np.concatenate(thread_map(score, range(0, models, chunk), threads))
