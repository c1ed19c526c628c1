"""Any recurrent network: an embedding, layers one above another, and a linear head."""

from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

import numpy as np

from glassgauge.core.checks import one_of, whole_number
from glassgauge.core.errors import InputError
from glassgauge.core.typing import Array, Floats
from glassgauge.models.cells import APPLIED_BEFORE, FUNCTIONS, Cell, ElmanCell
from glassgauge.models.rnn import ACTIVATIONS, Rnn
from glassgauge.models.weights import frozen_weights, require_shapes

HEAD_READS = ("state", "rate")


@dataclass(frozen=True, eq=False, repr=False)
class RecurrentStack:
    """Any recurrent network: an embedding, layers one above another, and a linear head.

    Its whole state is that of all its layers, end to end, and starts where they do. Instruments
    study one part of it. Inputs are always numbers, and `embed` turns tokens into them.

    Args:
        layers: The layers from the bottom up, each an `ElmanCell`, a `GruCell` or an `LstmCell`.
        embedding: A row for each token, (vocabulary, inputs). Without it, tokens are one-hot.
        W_y: The head's weights, (outputs, top layer's units). Without them there are no outputs.
        b_y: The head's bias, (outputs,).
        readout: The function on the outputs, such as `linear`, `relu`, `tanh` or `sigmoid`.
        studied: The layer to study, from 0 or back from −1.
        state: `h` to study that layer's output, or `c` for an LSTM's cell state.
        head_reads: The top layer's `state`, or with `relu-pre` and `tanh-pre` perhaps its `rate`.

    Example:
        >>> from glassgauge import models
        >>> cell = models.ElmanCell(W_h=[[0.5]], W_x=[[1.0]], b=[0.0], activation="linear")
        >>> models.RecurrentStack((cell, cell), W_y=[[1.0]])
        <RecurrentStack: 1 in, Elman 1, Elman 1, 1 out>
    """

    layers: tuple[Cell, ...]
    embedding: Floats | None = None  # (vocabulary, inputs)
    W_y: Floats | None = None  # (outputs, top layer's units)
    b_y: Floats | None = None
    readout: str = "linear"
    studied: int = -1
    state: str = "h"
    head_reads: str = "state"

    def __post_init__(self) -> None:
        depth = len(self.layers)
        for number, (below, above) in enumerate(pairwise(self.layers), 1):
            if above.input_size != below.hidden_size:
                raise InputError(
                    f"The shapes disagree. Layer {number} takes {above.input_size} inputs, "
                    f"but the layer below has {below.hidden_size} units."
                )
        given = {name: getattr(self, name) for name in ("embedding", "W_y", "b_y")}
        weights = {name: frozen_weights(name, w) for name, w in given.items() if w is not None}
        rows = {name: (*array.shape, 0)[0] for name, array in weights.items()}
        shapes = {
            "embedding": (rows.get("embedding", 0), self.input_size),
            "W_y": (rows.get("W_y", 0), self.layers[-1].hidden_size),
            "b_y": (rows.get("W_y", 0),),
        }
        require_shapes(weights, shapes, f"The layers are {self.layers}")
        studied = whole_number("layer", self.studied, -depth, depth - 1) % depth
        for name, value in {**weights, "studied": studied}.items():
            object.__setattr__(self, name, value)
        one_of("readout", self.readout, list(FUNCTIONS))
        one_of("head_reads", self.head_reads, HEAD_READS)
        if one_of("state", self.state, ("h", "c")) not in self.layer.parts:
            raise InputError(f"--state c needs an LSTM, and this is a {self.layer.kind} layer.")

    @classmethod
    def of(cls, model: "Rnn | RecurrentStack") -> "RecurrentStack":
        """The same network as a stack.

        Args:
            model: An `Rnn`, or a stack, which is returned as it is.

        Returns:
            A stack. It does not keep the task that an `Rnn` records.

        Example:
            >>> from glassgauge import models
            >>> models.RecurrentStack.of(models.Rnn(W_h=[[0.5]], W_x=[1]))
            <RecurrentStack: 1 in, Elman 1, 0 out>
        """
        if isinstance(model, RecurrentStack):
            return model
        W_y, b_y = (model.W_y, model.b_y) if model.output_size else (None, None)
        return cls((model._cell,), None, W_y, b_y, model.readout)

    def simplest(self) -> "Rnn | RecurrentStack":
        """The same network as an `Rnn` if it is one, so that it gets what is exact for those.

        Returns:
            An `Rnn`, or else this stack.

        Example:
            >>> from glassgauge import models
            >>> stack = models.RecurrentStack.of(models.Rnn(W_h=[[0.5]], W_x=[1], W_y=[2]))
            >>> stack.simplest()
            <Rnn: 1 in, 1 linear units, 1 linear out>
        """
        layer = self.layer
        alone = len(self.layers) == 1 and self.embedding is None
        plain_head = self.readout in ("linear", "relu") and not self._reads_rate
        if not (alone and plain_head and type(layer) is ElmanCell) or self.initial_state.any():
            return self
        leak = np.ones(layer.hidden_size) if layer.leak is None else layer.leak
        if layer.activation not in (ACTIVATIONS if (leak == 1).all() else ("linear",)):
            return self
        W_h, W_x = leak[:, None] * layer.W_h + np.diag(1 - leak), leak[:, None] * layer.W_x
        functions = {"activation": layer.activation, "readout": self.readout}
        return Rnn(W_h, W_x, self.W_y, leak * layer.b, self.b_y, task=None, **functions)

    def up_to_studied(self) -> "RecurrentStack":
        """Without the head and the layers above the studied one, which can't affect it.

        Returns:
            A stack whose top layer is the studied one.

        Example:
            >>> from glassgauge import models
            >>> cell = models.ElmanCell(W_h=[[0.5]], W_x=[[1.0]], b=[0.0], activation="linear")
            >>> stack = models.RecurrentStack((cell, cell), studied=0)
            >>> stack.up_to_studied()
            <RecurrentStack: 1 in, Elman 1, 0 out>
        """
        return replace(self, layers=self.layers[: self.studied + 1], W_y=None, b_y=None)

    @property
    def layer(self) -> Cell:
        """The studied layer."""
        return self.layers[self.studied]

    @property
    def input_size(self) -> int:
        """The number of inputs to the first layer."""
        return self.layers[0].input_size

    @property
    def vocabulary_size(self) -> int:
        """The number of kinds of token. Without an embedding they are one-hot."""
        return self.input_size if self.embedding is None else len(self.embedding)

    @property
    def hidden_size(self) -> int:
        """The size of the studied part."""
        return self.layer.hidden_size

    @property
    def state_size(self) -> int:
        """The length of the whole state."""
        return sum(layer.state_size for layer in self.layers)

    @property
    def initial_state(self) -> Floats:
        """The whole state (state,) before the first input."""
        return np.concatenate(
            [
                np.zeros(layer.state_size) if layer.initial_state is None else layer.initial_state
                for layer in self.layers
            ]
        )

    @property
    def output_size(self) -> int:
        """The number of outputs, which is 0 without a head."""
        return 0 if self.W_y is None else len(self.W_y)

    def embed(self, ids: Array) -> Floats:
        """Turn tokens into inputs.

        Args:
            ids: An integer array of any shape.

        Returns:
            Their rows of the embedding, or else one-hot vectors, (..., inputs).

        Example:
            >>> import numpy as np
            >>> from glassgauge import models
            >>> stack = models.RecurrentStack.of(models.Rnn(W_h=[[0.5]], W_x=[[1, 2, 3]]))
            >>> stack.embed(np.array([2])).tolist()
            [[0.0, 0.0, 1.0]]
        """
        if self.embedding is None:
            one_hot: Floats = (ids[..., None] == np.arange(self.input_size)).astype(np.float64)
            return one_hot
        return self.embedding[ids]

    def step(self, state: Array, inputs: Array) -> Array:
        """Take one step of every layer.

        Args:
            state: The whole states (..., state).
            inputs: The inputs (..., inputs).

        Returns:
            The next whole states (..., state).

        Example:
            >>> import numpy as np
            >>> from glassgauge import models
            >>> stack = models.RecurrentStack.of(models.Rnn(W_h=[[0.5]], W_x=[1], W_y=[2]))
            >>> stack.step(np.array([2.0]), np.array([3.0])).tolist()
            [4.0]
        """
        parts = []
        for layer, start in zip(self.layers, self._starts, strict=True):
            parts.append(layer.step(state[..., start : start + layer.state_size], inputs))
            inputs = parts[-1][..., : layer.hidden_size]
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=-1)

    def tangent(self, state: Floats, inputs: Floats, directions: Floats) -> Floats:
        """The Jacobian of `step` in the state, applied to each row of `directions`.

        Args:
            state: The whole states (..., state).
            inputs: The inputs (..., inputs).
            directions: Small changes in the state, (..., state).

        Returns:
            The changes (..., state) in the next whole state.

        Example:
            >>> import numpy as np
            >>> from glassgauge import models
            >>> stack = models.RecurrentStack.of(models.Rnn(W_h=[[0.5]], W_x=[1], W_y=[2]))
            >>> stack.tangent(np.zeros(1), np.zeros(1), np.ones((1, 1))).tolist()
            [[0.5]]
        """
        parts: list[Array] = []
        d_inputs = None
        for layer, start in zip(self.layers, self._starts, strict=True):
            own = slice(start, start + layer.state_size)
            parts.append(layer.tangent(state[..., own], inputs, directions[..., own], d_inputs))
            if len(parts) < len(self.layers):
                inputs = layer.step(state[..., own], inputs)[..., : layer.hidden_size]
                d_inputs = parts[-1][..., : layer.hidden_size]
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=-1)

    def observe(self, state: Floats) -> Floats:
        """Take the studied part out of whole states.

        Args:
            state: The whole states (..., state).

        Returns:
            An array (..., hidden).

        Example:
            >>> import numpy as np
            >>> from glassgauge import models
            >>> cell = models.ElmanCell(W_h=[[0.5]], W_x=[[1.0]], b=[0.0], activation="linear")
            >>> stack = models.RecurrentStack((cell, cell), studied=0)
            >>> stack.observe(np.array([3.0, 4.0])).tolist()
            [3.0]
        """
        start = self._starts[self.studied] + self.hidden_size * self.layer.parts.index(self.state)
        return state[..., start : start + self.hidden_size]

    def read(self, state: Floats) -> Floats:
        """Apply the head.

        Args:
            state: The whole states (..., state).

        Returns:
            The outputs (..., outputs).

        Example:
            >>> import numpy as np
            >>> from glassgauge import models
            >>> stack = models.RecurrentStack.of(models.Rnn(W_h=[[0.5]], W_x=[1], W_y=[2]))
            >>> stack.read(np.array([3.0])).tolist()
            [6.0]
        """
        if self.W_y is None:
            return state[..., :0]
        top = state[..., self._starts[-1] : self._starts[-1] + self.layers[-1].hidden_size]
        if self._reads_rate:
            top = self.layers[-1]._rate(top)
        return FUNCTIONS[self.readout](top @ self.W_y.T + (0 if self.b_y is None else self.b_y))

    def whole_states(self, inputs: Floats) -> Floats:
        """Run the network, and keep the state of every layer.

        Args:
            inputs: An array (sequences, time, inputs).

        Returns:
            An array (sequences, time, state).

        Example:
            >>> import numpy as np
            >>> from glassgauge import models
            >>> cell = models.ElmanCell(W_h=[[0.5]], W_x=[[1.0]], b=[0.0], activation="linear")
            >>> stack = models.RecurrentStack((cell, cell), studied=0)
            >>> stack.whole_states(np.ones((1, 2, 1))).tolist()
            [[[1.0, 1.0], [1.5, 2.0]]]
        """
        states = np.empty((*inputs.shape[:2], self.state_size))
        state: Floats = np.tile(self.initial_state, (len(inputs), 1))
        for t in range(inputs.shape[1]):
            states[:, t] = state = self.step(state, inputs[:, t])
        return states

    def states(self, inputs: Floats) -> Floats:
        """Run the network, and keep the studied part of its state.

        Args:
            inputs: An array (sequences, time, inputs).

        Returns:
            An array (sequences, time, hidden).

        Example:
            >>> import numpy as np
            >>> from glassgauge import models
            >>> stack = models.RecurrentStack.of(models.Rnn(W_h=[[0.5]], W_x=[1], W_y=[2]))
            >>> stack.states(np.ones((1, 3, 1))).ravel().tolist()
            [1.0, 1.5, 1.75]
        """
        return self.observe(self.whole_states(inputs))

    def outputs(self, inputs: Floats) -> Floats:
        """Run the network, and keep its outputs.

        Args:
            inputs: An array (sequences, time, inputs).

        Returns:
            An array (sequences, time, outputs).

        Example:
            >>> import numpy as np
            >>> from glassgauge import models
            >>> stack = models.RecurrentStack.of(models.Rnn(W_h=[[0.5]], W_x=[1], W_y=[2]))
            >>> stack.outputs(np.ones((1, 3, 1))).ravel().tolist()
            [2.0, 3.0, 3.5]
        """
        return self.read(self.whole_states(inputs))

    @property
    def _reads_rate(self) -> bool:
        """Whether there is a head, and it sees something other than the state."""
        has_rate = getattr(self.layers[-1], "activation", None) in APPLIED_BEFORE
        return has_rate and self.head_reads == "rate" and self.W_y is not None

    @property
    def _starts(self) -> list[int]:
        return list(accumulate((layer.state_size for layer in self.layers[:-1]), initial=0))

    def __repr__(self) -> str:
        layers = ", ".join(f"{layer.kind} {layer.hidden_size}" for layer in self.layers)
        return f"<RecurrentStack: {self.input_size} in, {layers}, {self.output_size} out>"
