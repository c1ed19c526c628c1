"""The exact loss of many networks at once, for ranking a population or following a run."""

from collections.abc import Mapping

import numpy as np

from glassgauge.core.threads import thread_map
from glassgauge.core.typing import Floats
from glassgauge.memory.delay.linear_readout import output_offsets, terms_per_step
from glassgauge.memory.delay.relu_readout import relu_loss_per_step, why_not_exact
from glassgauge.memory.features import orbit
from glassgauge.models import DelayTask

_CHUNK_ENTRIES = 2**18


def has_exact_loss(activation: str, readout: str, task: DelayTask, features: int) -> bool:
    return activation == "linear" and (readout == "linear" or not why_not_exact(task, features))


@np.errstate(all="ignore")
def responses(stack: Mapping[str, Floats], length: int) -> tuple[Floats, Floats]:
    """The impulse responses and the biases' offsets of a stack of linear networks' weights."""
    response = stack["W_y"][:, None] @ orbit(stack["W_h"], stack["W_x"], length)
    return response, output_offsets(stack["W_h"], stack["W_y"], stack["b_h"], stack["b_y"], length)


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
