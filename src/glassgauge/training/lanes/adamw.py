"""AdamW, as PyTorch defines it, on vectors of models."""

from dataclasses import dataclass

import numpy as np

from glassgauge.core.checks import real_number, switch, whole_number
from glassgauge.core.docstrings import sharing
from glassgauge.core.jit import helper
from glassgauge.core.limits import MAX_BATCH, MAX_STEPS
from glassgauge.core.parameters import POPULATION
from glassgauge.core.typing import Array
from glassgauge.training.lanes import vector
from glassgauge.training.lanes.vector import Rows

BETA_1, BETA_2, EPSILON = 0.9, 0.999, 1e-8
#: Of the moving average of the training loss.
LOSS_DECAY = 0.99
# By this step every correction for starting at zero is 1 in float32.
_SETTLED = 20_000


@sharing(POPULATION)
@dataclass(frozen=True)
class AdamW:
    """How long and how fast to train a population.

    Args:
        anneal: Whether the rate falls in a straight line to 0.

    Example:
        >>> from glassgauge import training
        >>> training.AdamW(steps=500, anneal=True)
        AdamW(steps=500, batch=1, lr=0.005, weight_decay=0.01, anneal=True)
    """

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
        """The schedule, as the trainer takes it.

        Returns:
            The first step's rate, how much it falls each step, and the weight decay.

        Example:
            >>> from glassgauge import training
            >>> training.AdamW(steps=4, lr=1.0, anneal=True).rates()
            (1.0, 0.25, 0.01)
        """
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
