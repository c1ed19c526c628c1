"""Networks that read tokens. `TokenNetwork` is all that an instrument may ask of one."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from glassgauge.core.typing import Array, Floats
from glassgauge.models.rnn import Rnn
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
class ElmanStack:
    """Elman layers on one-hot or embedded tokens. The last layer's read-out is the head.

    >>> line = ElmanStack((Rnn(W_h=[[0, 0], [1, 0]], W_x=[[3, 4], [0, 0]]),))
    >>> next(line.run(Tokens.of([0, 1]))).states.tolist()
    [[3.0, 0.0], [4.0, 3.0]]
    """

    layers: tuple[Rnn, ...]
    embedding: Floats | None = None  # (vocabulary, inputs)
    studied: int = -1

    @property
    def vocabulary_size(self) -> int:
        return self.layers[0].input_size if self.embedding is None else len(self.embedding)

    @property
    def units(self) -> int:
        return self.layers[self.studied].hidden_size

    @property
    def tanh_layer(self) -> Rnn | None:
        layer = self.layers[self.studied]
        return layer if layer.activation == "tanh" else None

    def run(self, tokens: Tokens, *, logits: bool = False) -> Iterator[Stretch]:
        from glassgauge.models.elman_kernel import run_layer

        top, studied = self.layers[-1], self.studied % len(self.layers)
        logits = logits and top.output_size == self.vocabulary_size
        layers = self.layers if logits else self.layers[: studied + 1]
        widest = max(*(layer.hidden_size for layer in layers), top.output_size * logits)
        length = max(_NUMBERS_IN_A_STRETCH // widest, 64)
        carried = [np.zeros(layer.hidden_size) for layer in layers]
        recurrent = [layer.W_h.T.copy() for layer in layers]
        resets = np.zeros(len(tokens), np.bool_)
        resets[tokens.starts] = True
        for first in range(0, len(tokens), length):
            span = slice(first, first + length)
            below: Array = tokens.ids[span]
            traces = []
            with np.errstate(all="ignore"):  # An unstable network is for the caller to report.
                for index, layer in enumerate(layers):
                    given = below @ layer.W_x.T if index else self._token_drive(below)
                    drive = np.ascontiguousarray(given + layer.b_h)
                    below, name = np.empty_like(drive), layer.activation
                    kind = (name == "tanh", name == "relu", name == "relu-pre")
                    run_layer(drive, recurrent[index], resets[span], carried[index], kind, below)
                    traces.append(Stretch(first, below, None, drive, given))
                scores = top.read(below) if logits else None
            yield replace(traces[studied], logits=scores)

    def _token_drive(self, ids: Array) -> Floats:
        W_x = self.layers[0].W_x
        drive: Floats = W_x.T[ids] if self.embedding is None else self.embedding[ids] @ W_x.T
        return drive

    def untrained(self, rng: np.random.Generator) -> "ElmanStack":
        def redrawn(weights: Floats) -> Floats:
            return rng.normal(0, np.sqrt(np.mean(weights**2)), weights.shape)

        layers = tuple(
            Rnn(redrawn(old.W_h), redrawn(old.W_x), b_h=redrawn(old.b_h), activation=old.activation)
            for old in self.layers
        )
        embedding = None if self.embedding is None else redrawn(self.embedding)
        return ElmanStack(layers, embedding, self.studied)
