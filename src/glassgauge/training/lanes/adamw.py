"""AdamW, as PyTorch defines it, on vectors of models."""

from dataclasses import dataclass

import numpy as np

from glassgauge.core.checks import real_number, switch, whole_number
from glassgauge.core.jit import helper
from glassgauge.core.limits import MAX_BATCH, MAX_STEPS
from glassgauge.core.typing import Array
from glassgauge.training.lanes import vector
from glassgauge.training.lanes.vector import Rows

BETA_1, BETA_2, EPSILON = 0.9, 0.999, 1e-8
#: Of the moving average of the training loss.
LOSS_DECAY = 0.99
# By this step every correction for starting at zero is 1 in float32.
_SETTLED = 20_000


@dataclass(frozen=True)
class AdamW:
    """How long and how fast to train. With `anneal`, the rate falls in a straight line to 0."""

    steps: int = 10_000
    batch: int = 1
    lr: float = 5e-3
    weight_decay: float = 0.01
    anneal: bool = False

    def __post_init__(self) -> None:
        checked = {
            "steps": whole_number("steps", self.steps, 0, MAX_STEPS),
            "batch": whole_number("batch", self.batch, 1, MAX_BATCH),
            "lr": real_number("lr", self.lr, above=0),
            "weight_decay": real_number("weight_decay", self.weight_decay, least=0),
            "anneal": switch("anneal", self.anneal),
        }
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    def rates(self) -> tuple[float, float, float]:
        """The first step's rate, how much it falls each step, and the weight decay."""
        return self.lr, self.lr / max(self.steps, 1) * self.anneal, self.weight_decay


def _corrections() -> Array:
    done = np.arange(1, _SETTLED + 1)
    columns = (
        1 / (1 - BETA_1**done),
        1 / np.sqrt(1 - BETA_2**done),
        (1 - LOSS_DECAY) / (1 - LOSS_DECAY**done),
    )
    return np.stack(columns, axis=1).astype(np.float32)


#: For each step, what makes up for starting the two moments and the mean loss at zero.
CORRECTIONS = _corrections()


@helper
def update(
    weights: Rows,
    gradients: Rows,
    moments: Rows,
    count: int,
    shrink: float,
    step_size: float,
    spread_correction: float,
) -> None:
    """One step for `count` weights."""
    for index in range(count):
        gradient = gradients[index]
        mean = vector.fma(gradient - moments[2 * index], 1 - BETA_1, moments[2 * index])
        square = vector.fma(gradient * (1 - BETA_2), gradient, moments[2 * index + 1] * BETA_2)
        moments[2 * index], moments[2 * index + 1] = mean, square
        spread = vector.fma(vector.sqrt(square), spread_correction, EPSILON)
        weights[index] = vector.fma(mean / spread, -step_size, weights[index] * shrink)
