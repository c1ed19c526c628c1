"""A one-layer recurrent network."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from glassgauge.core.checks import one_of
from glassgauge.core.errors import InputError
from glassgauge.core.typing import Floats
from glassgauge.models.cells import ElmanCell
from glassgauge.models.delay import DelayTask
from glassgauge.models.weights import frozen_weights, require_shapes

Activation = Literal["linear", "tanh", "relu", "relu-pre"]
Readout = Literal["linear", "relu"]
ACTIVATIONS: tuple[Activation, ...] = get_args(Activation)
READOUTS: tuple[Readout, ...] = get_args(Readout)


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Rnn:
    """A one-layer recurrent network: h ← f(W_x·x + W_h·h + b_h) and y = g(W_y·h + b_y).

    Its state starts at 0. Its weights are kept as read-only arrays of float64.

    Args:
        W_h: The recurrent weights, (hidden, hidden).
        W_x: The input weights, (hidden, inputs), or (hidden,) for one input.
        W_y: The read-out, (outputs, hidden), or (hidden,) for one output. Without it there are no
            outputs.
        b_h: The hidden bias, (hidden,). By default it is 0.
        b_y: The output bias, (outputs,). By default it is 0.
        activation: The function f, which is `linear`, `tanh` or `relu`. `relu-pre` keeps the state
            from before its ReLU, so that h ← W_x·x + W_h·ReLU(h) + b_h.
        readout: The function g, which is `linear` or `relu`.
        task: The `DelayTask` that it was trained on, where that is known.

    Example:
        >>> import numpy as np
        >>> from glassgauge import models
        >>> line = models.Rnn(W_h=[[0, 0], [1, 0]], W_x=[1, 0], W_y=[0, 1])
        >>> line.outputs(np.array([[[3.0], [4.0], [5.0]]])).ravel().tolist()
        [0.0, 3.0, 4.0]
    """

    W_h: Floats  # (hidden, hidden)
    W_x: Floats  # (hidden, inputs)
    W_y: Floats  # (outputs, hidden), with no rows where there is no read-out
    b_h: Floats  # (hidden,)
    b_y: Floats  # (outputs,)
    activation: Activation
    readout: Readout
    task: DelayTask | None

    def __init__(
        self,
        W_h: ArrayLike,
        W_x: ArrayLike,
        W_y: ArrayLike | None = None,
        b_h: ArrayLike | None = None,
        b_y: ArrayLike | None = None,
        *,
        activation: str = "linear",
        readout: str = "linear",
        task: DelayTask | None = None,
    ) -> None:
        given = {"W_h": W_h, "W_x": W_x, "W_y": W_y, "b_h": b_h, "b_y": b_y}
        weights = {name: frozen_weights(name, w) for name, w in given.items() if w is not None}
        for name, array in _in_standard_shapes(weights).items():
            array.flags.writeable = False
            object.__setattr__(self, name, array)
        object.__setattr__(self, "activation", one_of("activation", activation, ACTIVATIONS))
        object.__setattr__(self, "readout", one_of("readout", readout, READOUTS))
        object.__setattr__(self, "task", task)

    @property
    def hidden_size(self) -> int:
        """The number of units."""
        return len(self.W_h)

    @property
    def input_size(self) -> int:
        """The number of inputs."""
        return int(self.W_x.shape[1])

    @property
    def output_size(self) -> int:
        """The number of outputs, which is 0 without a read-out."""
        return len(self.W_y)

    def to_options(self) -> dict[str, int | str]:
        """The architecture, under the names that commands use for it.

        Returns:
            A dict of `hidden`, `features`, `outputs`, `activation` and `readout`.

        Example:
            >>> from glassgauge import models
            >>> models.Rnn(W_h=[[0.5]], W_x=[[1, 2, 3]]).to_options()["features"]
            3
        """
        return {
            "hidden": self.hidden_size,
            "features": self.input_size,
            "outputs": self.output_size,
            "activation": self.activation,
            "readout": self.readout,
        }

    def step(self, state: Floats, inputs: Floats) -> Floats:
        """Take one step.

        Args:
            state: The states (..., hidden).
            inputs: The inputs (..., inputs).

        Returns:
            The next states (..., hidden).

        Example:
            >>> import numpy as np
            >>> from glassgauge import models
            >>> leaky = models.Rnn(W_h=[[0.5]], W_x=[1.0], W_y=[2.0])
            >>> leaky.step(np.array([2.0]), np.array([3.0])).tolist()
            [4.0]
        """
        return self._cell.step(state, inputs)

    @cached_property
    def _cell(self) -> ElmanCell:
        return ElmanCell(self.W_h, self.W_x, self.b_h, self.activation)

    def read(self, states: Floats) -> Floats:
        """Apply the read-out.

        Args:
            states: The states (..., hidden).

        Returns:
            The outputs (..., outputs).

        Example:
            >>> import numpy as np
            >>> from glassgauge import models
            >>> leaky = models.Rnn(W_h=[[0.5]], W_x=[1.0], W_y=[2.0])
            >>> leaky.read(np.array([3.0])).tolist()
            [6.0]
        """
        drive: Floats = states @ self.W_y.T + self.b_y
        return np.maximum(drive, 0) if self.readout == "relu" else drive

    def states(self, inputs: Floats) -> Floats:
        """Run the network from a state of 0, and keep its states.

        Args:
            inputs: An array (sequences, time, inputs).

        Returns:
            An array (sequences, time, hidden).

        Example:
            >>> import numpy as np
            >>> from glassgauge import models
            >>> leaky = models.Rnn(W_h=[[0.5]], W_x=[1.0], W_y=[2.0])
            >>> leaky.states(np.ones((1, 3, 1))).ravel().tolist()
            [1.0, 1.5, 1.75]
        """
        sequences, length, _ = inputs.shape
        states = np.empty((sequences, length, self.hidden_size))
        state = np.zeros((sequences, self.hidden_size))
        for t in range(length):
            states[:, t] = state = self.step(state, inputs[:, t])
        return states

    def outputs(self, inputs: Floats) -> Floats:
        """Run the network from a state of 0, and keep its outputs.

        Args:
            inputs: An array (sequences, time, inputs).

        Returns:
            An array (sequences, time, outputs).

        Example:
            >>> import numpy as np
            >>> from glassgauge import models
            >>> leaky = models.Rnn(W_h=[[0.5]], W_x=[1.0], W_y=[2.0])
            >>> leaky.outputs(np.ones((1, 3, 1))).ravel().tolist()
            [2.0, 3.0, 3.5]
        """
        return self.read(self.states(inputs))

    def __repr__(self) -> str:
        return (
            f"<Rnn: {self.input_size} in, {self.hidden_size} {self.activation} units, "
            f"{self.output_size} {self.readout} out>"
        )


def _in_standard_shapes(weights: dict[str, Floats]) -> dict[str, Floats]:
    """All five weights, with vectors made matrices and absent ones filled in."""
    recurrent = weights["W_h"].reshape(1, 1) if weights["W_h"].size == 1 else weights["W_h"]
    if recurrent.ndim != 2 or recurrent.shape[0] != recurrent.shape[1] or not recurrent.size:
        raise InputError(
            f"The shapes disagree. W_h must be a square matrix, but has shape {recurrent.shape}."
        )
    hidden = len(recurrent)
    W_x = np.atleast_1d(weights["W_x"])
    W_y = np.atleast_1d(weights.get("W_y", np.zeros((0, hidden))))
    inputs = 1 if W_x.ndim == 1 else max(_other_axis(W_x, hidden, usual=1), 1)
    outputs = 1 if W_y.ndim == 1 else _other_axis(W_y, hidden, usual=0)
    if not outputs and np.size(weights.get("b_y", ())):
        raise InputError("There is an output bias b_y but no read-out W_y. Add W_y, or drop b_y.")
    rest = {
        "W_x": W_x,
        "W_y": W_y,
        "b_h": np.atleast_1d(weights.get("b_h", np.zeros(hidden))),
        "b_y": np.atleast_1d(weights.get("b_y", np.zeros(outputs))),
    }
    expected = {
        "W_x": (hidden,) if W_x.ndim == 1 else (hidden, inputs),
        "W_y": (hidden,) if W_y.ndim == 1 else (outputs, hidden),
        "b_h": (hidden,),
        "b_y": (outputs,),
    }
    require_shapes(rest, expected, f"W_h has shape {recurrent.shape}")
    return rest | {
        "W_h": recurrent,
        "W_x": W_x.reshape(hidden, inputs),
        "W_y": W_y.reshape(outputs, hidden),
    }


def _other_axis(matrix: Floats, hidden: int, usual: int) -> int:
    """The size of the axis that is not the hidden one, even if the matrix is transposed."""
    transposed = matrix.shape[1 - usual] != hidden and matrix.shape[usual] == hidden
    return int(matrix.shape[1 - usual if transposed else usual])
