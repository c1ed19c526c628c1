"""Networks that read tokens. `TokenNetwork` is all that an instrument may ask of one."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from glassgauge.core.typing import Array, Floats
from glassgauge.models.cells import FUNCTIONS, Cell, ElmanCell
from glassgauge.models.rnn import Rnn
from glassgauge.models.stack import RecurrentStack
from glassgauge.models.tokens import Tokens

_NUMBERS_IN_A_STRETCH = 2**20


@dataclass(frozen=True, eq=False)
class Stretch:
    """What a network does at consecutive positions, from `first` on."""

    first: int
    states: Floats  # (time, units)
    #: Scores for the next token (time, vocabulary), if asked for and the network has them.
    logits: Floats | None = None
    #: The pre-activations (time, units), and the part of them that the layer's input gives.
    drive: Floats | None = None
    input_drive: Floats | None = None


class TokenNetwork(Protocol):
    """A network with one of its layers singled out for study."""

    @property
    def vocabulary_size(self) -> int: ...

    @property
    def units(self) -> int: ...

    @property
    def tanh_layer(self) -> Rnn | None:
        """The studied layer, if it is a tanh Elman layer. Its stretches then have `drive`."""

    def run(self, tokens: Tokens, *, logits: bool = False) -> Iterator[Stretch]:
        """The whole text in order, with the state reset at the start of each sequence."""

    def untrained(self, rng: np.random.Generator) -> "TokenNetwork":
        """A network of the same shape and weight scale that has learnt nothing."""


@dataclass(frozen=True, eq=False)
class StackOnTokens:
    """A stack on embedded or one-hot tokens, run by compiled loops.

    >>> line = RecurrentStack.of(Rnn(W_h=[[0, 0], [1, 0]], W_x=[[3, 4], [0, 0]]))
    >>> next(StackOnTokens(line).run(Tokens.of([0, 1]))).states.tolist()
    [[3.0, 0.0], [4.0, 3.0]]
    """

    stack: RecurrentStack

    @property
    def vocabulary_size(self) -> int:
        return self.stack.vocabulary_size

    @property
    def units(self) -> int:
        return self.stack.hidden_size

    @property
    def tanh_layer(self) -> Rnn | None:
        layer = self.stack.layer
        if not isinstance(layer, ElmanCell) or layer.activation != "tanh":
            return None
        leaky = layer.leak is not None and (layer.leak != 1).any()
        return None if leaky else Rnn(layer.W_h, layer.W_x, b_h=layer.b, activation="tanh")

    def run(self, tokens: Tokens, *, logits: bool = False) -> Iterator[Stretch]:
        from glassgauge.models.cell_kernels import runner_of

        logits = logits and self.stack.output_size == self.vocabulary_size
        stack = self.stack if logits else self.stack.up_to_studied()
        widest = max(stack.output_size, *(len(layer.b) for layer in stack.layers))
        length = max(_NUMBERS_IN_A_STRETCH // widest, 64)
        runners = [runner_of(layer) for layer in stack.layers]
        resets = np.zeros(len(tokens), np.bool_)
        resets[tokens.starts] = True
        for first in range(0, len(tokens), length):
            span = slice(first, first + length)
            below: Array = tokens.ids[span]
            traces = []
            with np.errstate(all="ignore"):  # An unstable network is for the caller to report.
                for index, layer in enumerate(stack.layers):
                    given = below @ layer.W_x.T if index else self._token_drive(below)
                    drive = np.ascontiguousarray(given + layer.b)
                    states = runners[index](drive, resets[span])
                    below = states[:, : layer.hidden_size]
                    shown = states[:, layer.hidden_size :] if stack.state == "c" else below
                    drives = (drive, given) if isinstance(layer, ElmanCell) else ()
                    traces.append(Stretch(first, shown, None, *drives))
                scores = None
                if stack.W_y is not None:
                    bias = 0 if stack.b_y is None else stack.b_y
                    scores = FUNCTIONS[stack.readout](below @ stack.W_y.T + bias)
            yield replace(traces[stack.studied], logits=scores)

    def _token_drive(self, ids: Array) -> Floats:
        W_x, embedding = self.stack.layers[0].W_x, self.stack.embedding
        seen, places = np.unique(ids, return_inverse=True)
        table: Floats = W_x.T[seen] if embedding is None else embedding[seen] @ W_x.T
        return table[places]

    def untrained(self, rng: np.random.Generator) -> "StackOnTokens":
        def redrawn(weights: Floats, gates: int = 1) -> Floats:
            """Each gate keeps its own scale."""
            blocks = np.split(weights, gates)
            drawn = np.concatenate([rng.normal(0, np.sqrt(np.mean(w**2)), w.shape) for w in blocks])
            # Gated layers run faster on weights that float32 holds, as a real checkpoint's are.
            return drawn if gates == 1 else drawn.astype(np.float32).astype(np.float64)

        def twin(layer: Cell) -> Cell:
            weights = {name: getattr(layer, name, None) for name in ("W_h", "W_x", "b", "b_h")}
            drawn = {name: redrawn(w, layer.gates) for name, w in weights.items() if w is not None}
            return replace(layer, **drawn)

        layers, embedding = tuple(map(twin, self.stack.layers)), self.stack.embedding
        embedding = None if embedding is None else redrawn(embedding)
        return StackOnTokens(
            replace(self.stack, layers=layers, embedding=embedding, W_y=None, b_y=None)
        )
