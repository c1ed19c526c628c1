"""Populations of small RNNs on the delay task."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from glassgauge.core.checks import one_of, switch, whole_number
from glassgauge.core.docstrings import sharing
from glassgauge.core.errors import InputError
from glassgauge.core.limits import MAX_LANE_FEATURES, MAX_LANE_HIDDEN, MAX_LANE_SCRATCH
from glassgauge.core.parameters import DELAY_TASK, POPULATION, RUNNING
from glassgauge.core.typing import Array, Floats, Progress
from glassgauge.models import DelayTask, Rnn
from glassgauge.models.delay import importance_weights
from glassgauge.models.rnn import READOUTS
from glassgauge.training import delay_kernel
from glassgauge.training.lanes import generator
from glassgauge.training.lanes.adamw import AdamW
from glassgauge.training.lanes.family import Family
from glassgauge.training.lanes.population import Population, train_population

TRAINABLE_ACTIVATIONS = ("linear", "relu-pre")


@sharing(POPULATION, DELAY_TASK)
@dataclass(frozen=True)
class DelayNetworks:
    """The task and the architecture that all runs of a population share.

    Weights start uniform in ±1/√hidden, as in PyTorch. The task's inputs must be uniform.

    Example:
        >>> from glassgauge import models, training
        >>> networks = training.DelayNetworks(models.DelayTask(delay=1))
        >>> networks.hidden, networks.readout
        (2, 'relu')
    """

    task: DelayTask
    hidden: int = 2
    features: int = 1
    activation: str = "linear"
    readout: str = "relu"
    bias: bool = False

    def __post_init__(self) -> None:
        checked = {
            "hidden": whole_number("hidden", self.hidden, 1, MAX_LANE_HIDDEN),
            "features": whole_number("features", self.features, 1, MAX_LANE_FEATURES),
            "activation": one_of("activation", self.activation, TRAINABLE_ACTIVATIONS),
            "readout": one_of("readout", self.readout, READOUTS),
            "bias": switch("bias", self.bias),
        }
        for name, value in checked.items():
            object.__setattr__(self, name, value)
        importance_weights(self.task.importance, self.features)
        if self.task.length * (2 * self.features + self.hidden) > MAX_LANE_SCRATCH:
            raise InputError(
                "Sequences this long, at this size, won't fit in memory. Lower --length."
            )
        inputs = self.task.sparse_inputs
        if inputs.distribution != "uniform":
            raise InputError(f"The trainer draws uniform inputs, not {inputs.distribution} ones.")
        generator.require_drawable(inputs.density)

    @cached_property
    def family(self) -> Family:
        """These networks as the population trainer's kernel takes them."""
        hidden, features, task = self.hidden, self.features, self.task
        inputs = task.sparse_inputs
        importance = importance_weights(task.importance, features)
        densities = np.array([inputs.density, *inputs.on_probabilities])
        count = delay_kernel.weight_count(hidden, features, self.bias)
        return Family(
            delay_kernel.make_gradient,
            shape=(
                hidden,
                features,
                self.activation == "relu-pre",
                self.readout == "relu",
                self.bias,
                not inputs.independent,
                bool(np.any(importance != 1)),
            ),
            sizes=(task.length, task.delay),
            settings=np.concatenate([generator.scale_for(densities), importance]),
            initial_bounds=np.full(count, hidden**-0.5),
            scratch_rows=delay_kernel.scratch_rows(hidden, features, task.length, task.delay),
            cost=task.length * (3 * count + 20 * features),
        )

    def matrices(self, weights: Array) -> dict[str, Floats]:
        """Unpack the flat weights of any number of runs.

        Args:
            weights: An array (..., weight), such as the `weights` or the `history` of a
                `Population`.

        Returns:
            A dict of `W_h`, `W_x`, `W_y`, `b_h` and `b_y`, each with the same leading axes.

        Example:
            >>> import numpy as np
            >>> from glassgauge import models, training
            >>> networks = training.DelayNetworks(models.DelayTask(delay=1))
            >>> networks.matrices(np.zeros((5, 8)))["W_h"].shape
            (5, 2, 2)
        """
        H, N, stack = self.hidden, self.features, weights.shape[:-1]
        ends = np.cumsum([H * H, H * N, H * N])
        W_h, W_x, W_y, b_y = np.split(weights.astype(np.float64), ends, axis=-1)
        return {
            "W_h": W_h.reshape(*stack, H, H).swapaxes(-1, -2),
            "W_x": W_x.reshape(*stack, H, N),
            "W_y": W_y.reshape(*stack, N, H),
            "b_h": np.zeros((*stack, H)),
            "b_y": b_y if self.bias else np.zeros((*stack, N)),
        }

    def model(self, weights: Array) -> Rnn:
        """One run's flat weights as a network that knows its task.

        Args:
            weights: One row (weight,) of the `weights` of a `Population`.

        Returns:
            An `Rnn`.

        Example:
            >>> import numpy as np
            >>> from glassgauge import models, training
            >>> networks = training.DelayNetworks(models.DelayTask(delay=1))
            >>> networks.model(np.zeros(8))
            <Rnn: 1 in, 2 linear units, 1 relu out>
        """
        return Rnn(
            **self.matrices(weights),
            activation=self.activation,
            readout=self.readout,
            task=self.task,
        )


@sharing(RUNNING)
def train_delay_population(
    networks: DelayNetworks,
    optimizer: AdamW | None = None,
    *,
    models: int = 1024,
    first: int = 0,
    record_every: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Population:
    """Train many networks on the delay task, each on its own fresh sequences, and keep them all.

    A run depends on the seed and its number alone, so any one can be replayed with `record_every`.

    Args:
        networks: The task and the architecture, as `DelayNetworks`.
        optimizer: An `AdamW`. By default it has its own defaults.
        models: The number of runs.
        first: The number of the first run.
        record_every: Keep every run's weights every so many steps, in the `history`.

    Returns:
        A `Population`, with a row for each run. The runs are not ranked.

    Example:
        >>> from glassgauge import models, training
        >>> networks = training.DelayNetworks(models.DelayTask(delay=1))
        >>> optimizer = training.AdamW(steps=100)
        >>> population = training.train_delay_population(networks, optimizer, models=3)
        >>> networks.model(population.weights[0])
        <Rnn: 1 in, 2 linear units, 1 relu out>
    """
    return train_population(
        networks.family,
        optimizer or AdamW(),
        models=models,
        first=first,
        record_every=record_every,
        seed=seed,
        threads=threads,
        progress=progress,
    )
