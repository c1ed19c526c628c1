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
    """h_t = f(W_x x_t + W_h h_{t−1} + b_h) and y_t = g(W_y h_t + b_y), from h_0 = 0.

    f is the `activation` and g the `readout`. The activation `relu-pre` keeps the state from
    before its ReLU: h_t = W_x x_t + W_h ReLU(h_{t−1}) + b_h. `task` is what the network was
    trained on, where that is known.

    >>> line = Rnn(W_h=[[0, 0], [1, 0]], W_x=[1, 0], W_y=[0, 1])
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
        return len(self.W_h)

    @property
    def input_size(self) -> int:
        return int(self.W_x.shape[1])

    @property
    def output_size(self) -> int:
        return len(self.W_y)

    def to_options(self) -> dict[str, int | str]:
        """The architecture, under the names that commands use for it."""
        return {
            "hidden": self.hidden_size,
            "features": self.input_size,
            "outputs": self.output_size,
            "activation": self.activation,
            "readout": self.readout,
        }

    def step(self, state: Floats, inputs: Floats) -> Floats:
        """The next states (..., hidden) from states (..., hidden) and inputs (..., inputs)."""
        return self._cell.step(state, inputs)

    @cached_property
    def _cell(self) -> ElmanCell:
        return ElmanCell(self.W_h, self.W_x, self.b_h, self.activation)

    def read(self, states: Floats) -> Floats:
        """The outputs (..., outputs) for states (..., hidden)."""
        drive: Floats = states @ self.W_y.T + self.b_y
        return np.maximum(drive, 0) if self.readout == "relu" else drive

    def states(self, inputs: Floats) -> Floats:
        """The states (sequences, time, hidden) for inputs (sequences, time, inputs)."""
        sequences, length, _ = inputs.shape
        states = np.empty((sequences, length, self.hidden_size))
        state = np.zeros((sequences, self.hidden_size))
        for t in range(length):
            states[:, t] = state = self.step(state, inputs[:, t])
        return states

    def outputs(self, inputs: Floats) -> Floats:
        """The outputs (sequences, time, outputs) for inputs (sequences, time, inputs)."""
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
