"""The feed-forward toy models of Elhage et al., "Toy Models of Superposition" (2022)."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from glassgauge.core.checks import one_of, real_number, whole_number
from glassgauge.core.docstrings import sharing
from glassgauge.core.errors import InputError
from glassgauge.core.parameters import TOY_TASK
from glassgauge.core.typing import Floats
from glassgauge.models.delay import Importance, checked_importance, importance_weights
from glassgauge.models.weights import frozen_weights, require_shapes

Goal = Literal["autoencoder", "absolute"]
Correlation = Literal["none", "correlated", "anticorrelated"]
GOALS: tuple[Goal, ...] = get_args(Goal)
CORRELATIONS: tuple[Correlation, ...] = get_args(Correlation)


@sharing(TOY_TASK)
@dataclass(frozen=True)
class ToyTask:
    """Give back sparse features (`autoencoder`), or their `absolute` values.

    A feature that is on is uniform on [0, 1), or on [−1, 1) for `absolute`. The loss is the squared
    error, summed over features by `importance`.

    Example:
        >>> from glassgauge import models
        >>> models.ToyTask(features=3, importance=0.5).weights.tolist()
        [1.0, 0.5, 0.25]
    """

    task: str = "autoencoder"
    features: int = 5
    sparsity: float = 0.9
    importance: Importance = 1.0
    correlation: str = "none"
    group_size: int = 2

    def __post_init__(self) -> None:
        checked = {
            "task": one_of("task", self.task, GOALS),
            "features": whole_number("features", self.features, 1),
            "sparsity": real_number("sparsity", self.sparsity, least=0, below=1),
            "importance": checked_importance(self.importance),
            "correlation": one_of("correlation", self.correlation, CORRELATIONS),
            "group_size": whole_number("group_size", self.group_size, 1),
        }
        for name, value in checked.items():
            object.__setattr__(self, name, value)
        if isinstance(self.importance, tuple):
            importance_weights(self.importance, self.features)
        if self.features % self.group:
            raise InputError(
                f"--features {self.features} does not split into groups of --group-size "
                f"{self.group_size}."
            )

    @property
    def group(self) -> int:
        """How many features share one on/off switch."""
        return 1 if self.correlation == "none" else self.group_size

    @property
    def weights(self) -> Floats:
        """Each feature's weight in the loss, (features,)."""
        return importance_weights(self.importance, self.features)

    @property
    def zero_predictor_loss(self) -> float:
        """The loss of a model that always answers 0."""
        share_on = 1 / self.group if self.correlation == "anticorrelated" else 1
        return float(self.weights.sum()) * (1 - self.sparsity) * share_on / 3

    def sample(self, rng: np.random.Generator, count: int) -> Floats:
        """Draw inputs. The targets are their absolute values.

        Args:
            rng: The NumPy generator that draws them.
            count: The number of examples.

        Returns:
            An array (count, features).

        Example:
            >>> import numpy as np
            >>> from glassgauge import models
            >>> models.ToyTask(features=5).sample(np.random.default_rng(0), 3).shape
            (3, 5)
        """
        groups = (count, self.features // self.group, 1)
        values = rng.uniform(-1 if self.task == "absolute" else 0, 1, (*groups[:2], self.group))
        on = rng.random(groups) >= self.sparsity
        if self.correlation == "anticorrelated":
            on = on & (rng.integers(self.group, size=groups) == np.arange(self.group))
        return np.where(on, values, 0.0).reshape(count, self.features)


@dataclass(frozen=True, init=False, eq=False, repr=False)
class ToyModel:
    """A feed-forward model that squeezes features into fewer units, and takes them out again.

    It is y = ReLU(WᵀW·x + b) for the autoencoder, and y = ReLU(W_out·ReLU(W·x) + b) for `absolute`.

    Args:
        task: Its `ToyTask`.
        W: A column for each feature, (hidden, features).
        b: The output bias, (features,).
        W_out: The output weights, (features, hidden), for `absolute` only.

    Example:
        >>> from glassgauge import models
        >>> models.ToyModel(models.ToyTask(features=2), W=[[1, -1]], b=[0, 0])
        <ToyModel: autoencoder, 2 features in 1 units>
    """

    task: ToyTask
    W: Floats  # (hidden, features)
    W_out: Floats  # (features, hidden)
    b: Floats  # (features,)

    def __init__(
        self, task: ToyTask, W: ArrayLike, b: ArrayLike, W_out: ArrayLike | None = None
    ) -> None:
        if (W_out is None) != (task.task == "autoencoder"):
            raise InputError("A toy model has W_out exactly when its task is absolute.")
        weights = {"W": frozen_weights("W", W), "b": frozen_weights("b", b)}
        weights["W_out"] = weights["W"].T if W_out is None else frozen_weights("W_out", W_out)
        hidden, features = max((*weights["W"].shape, 1)[0], 1), task.features
        shapes = {"W": (hidden, features), "b": (features,), "W_out": (features, hidden)}
        require_shapes(weights, shapes, f"The task has {features} features")
        for name, value in {"task": task, **weights}.items():
            object.__setattr__(self, name, value)

    def outputs(self, inputs: Floats) -> Floats:
        """Run the model.

        Args:
            inputs: An array (count, features).

        Returns:
            An array of the same shape.

        Example:
            >>> import numpy as np
            >>> from glassgauge import models
            >>> pair = models.ToyModel(models.ToyTask(features=2), W=[[1, -1]], b=[0, 0])
            >>> pair.outputs(np.array([[0.0, 0.5]])).tolist()
            [[0.0, 0.5]]
        """
        hidden = inputs @ self.W.T
        if self.task.task == "absolute":
            hidden = np.maximum(hidden, 0)
        return np.maximum(hidden @ self.W_out.T + self.b, 0)

    def __repr__(self) -> str:
        return f"<ToyModel: {self.task.task}, {self.task.features} features in {len(self.W)} units>"
