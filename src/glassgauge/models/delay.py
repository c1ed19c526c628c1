"""The k-delay task: repeat the input k steps later."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from glassgauge.core.checks import real_number, whole_number
from glassgauge.core.docstrings import sharing
from glassgauge.core.errors import InputError
from glassgauge.core.limits import MAX_LENGTH
from glassgauge.core.parameters import DELAY_TASK
from glassgauge.core.typing import Floats
from glassgauge.models.inputs import SparseInput, StationaryInput

DEFAULT_LENGTH = 25
#: A network is dead if it does not beat this share of the loss of always answering 0.
DEAD_SHARE = 0.999

#: A weight for each feature, or one number r that stands for 1, r, r² and so on.
Importance = float | Sequence[float]


@sharing(DELAY_TASK)
@dataclass(frozen=True)
class DelayTask:
    """The task of repeating the input k steps later.

    The target is 0 for the first k steps. The loss is the squared error, summed over features by
    `importance` and averaged over steps.

    Args:
        inputs: The random inputs, as a `SparseInput` or a `StationaryInput`. By default they are
            dense, independent and uniform.

    Example:
        >>> from glassgauge import models
        >>> models.DelayTask(delay=7, inputs=models.SparseInput(sparsity=0.9)).length
        25
    """

    delay: int
    length: int = DEFAULT_LENGTH
    inputs: SparseInput | StationaryInput = field(default_factory=SparseInput)
    importance: Importance = 1.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "delay", whole_number("delay", self.delay, 0))
        object.__setattr__(self, "length", whole_number("length", self.length, 1, MAX_LENGTH))
        object.__setattr__(self, "importance", checked_importance(self.importance))
        if self.delay >= self.length:
            raise InputError(
                f"--delay {self.delay} needs a --length above it, not {self.length}: "
                "every target would be 0."
            )

    @property
    def sparse_inputs(self) -> SparseInput:
        """The inputs, for work that needs their whole distribution."""
        if not isinstance(self.inputs, SparseInput):
            raise InputError(
                "A mean and an autocovariance give the loss of a linear network with a linear "
                "read-out, and nothing else. Use a SparseInput here."
            )
        return self.inputs

    def targets(self, inputs: Floats) -> Floats:
        """The right outputs for some inputs.

        Args:
            inputs: An array (sequences, time, features).

        Returns:
            An array of the same shape.

        Example:
            >>> import numpy as np
            >>> from glassgauge import models
            >>> models.DelayTask(delay=1).targets(np.array([[[3.0], [4.0]]])).ravel().tolist()
            [0.0, 3.0]
        """
        targets = np.zeros_like(inputs)
        targets[:, self.delay :] = inputs[:, : max(inputs.shape[1] - self.delay, 0)]
        return targets

    def zero_predictor_loss(self, features: int) -> float:
        """The loss of a network that always answers 0.

        Args:
            features: The number of inputs.

        Returns:
            The expected loss.

        Example:
            >>> from glassgauge import models
            >>> models.DelayTask(delay=1, length=4).zero_predictor_loss(features=1)
            0.25
        """
        weight = float(importance_weights(self.importance, features).sum())
        return weight * self.inputs.mean_square * (self.length - self.delay) / self.length

    def to_options(self) -> dict[str, Any]:
        """The task as the options of a command.

        Returns:
            A dict of the keywords of `from_options`, which `explain_memory` takes too.

        Example:
            >>> from glassgauge import models
            >>> models.DelayTask(delay=3).to_options()["distribution"]
            'uniform'
        """
        inputs = self.sparse_inputs
        return {
            "delay": self.delay,
            "length": self.length,
            "sparsity": inputs.sparsity,
            "distribution": inputs.distribution,
            "persistence": inputs.persistence,
            "importance": self.importance,
        }

    @classmethod
    @sharing(DELAY_TASK)
    def from_options(
        cls,
        *,
        delay: int,
        length: int = DEFAULT_LENGTH,
        sparsity: float = 0.0,
        distribution: str = "uniform",
        persistence: float = 0.0,
        importance: Importance = 1.0,
    ) -> "DelayTask":
        """Make a task from plain values. It is the inverse of `to_options`.

        Returns:
            A task whose inputs are a `SparseInput`.

        Example:
            >>> from glassgauge import models
            >>> models.DelayTask.from_options(delay=3, sparsity=0.5).inputs
            SparseInput(sparsity=0.5, distribution='uniform', persistence=0.0)
        """
        return cls(delay, length, SparseInput(sparsity, distribution, persistence), importance)


def checked_importance(importance: object) -> Importance:
    """An importance as a float or a tuple of floats."""
    if isinstance(importance, list | tuple | np.ndarray):
        weights = tuple(real_number("importance", weight, least=0) for weight in importance)
        if not any(weights):
            raise InputError("--importance must give at least one feature a weight above 0.")
        return weights
    return real_number("importance", importance, least=0)


def importance_weights(importance: Importance, features: int) -> Floats:
    """Each feature's weight in the loss.

    >>> importance_weights(0.5, 3).tolist()
    [1.0, 0.5, 0.25]
    """
    if not isinstance(importance, Sequence):
        return importance ** np.arange(features, dtype=np.float64)
    if len(importance) != features:
        raise InputError(
            f"--importance lists {len(importance)} weights for {features} features. "
            "Give one for each, or a single ratio between neighbours."
        )
    return np.array(importance, dtype=np.float64)
