"""An MLP on the embeddings of two operands."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from itertools import count, takewhile
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from glassgauge.core.checks import one_of, whole_number
from glassgauge.core.errors import InputError
from glassgauge.core.typing import Array, Floats
from glassgauge.models.layers import (
    NONLINEARITIES,
    Layer,
    Nonlinearity,
    Pullback,
    activate,
    affine,
    chain,
)
from glassgauge.models.modadd import (
    MAX_MODULUS,
    ModaddNetwork,
    ModaddTables,
    checked_weights,
    folded,
    shape_of,
)
from glassgauge.models.modadd_task import Labels
from glassgauge.models.weights import require_shapes


@dataclass(frozen=True, eq=False, repr=False)
class ModaddMlp(ModaddNetwork):
    """An MLP on the embeddings of two operands, under the names of Zhong et al.

    The operands share `embed.weight`, or have `embed1.weight` and `embed2.weight`. Their embeddings
    are concatenated where `l1` is twice as wide as one, and added otherwise.

    Args:
        weights: A dict of arrays, in the shapes of a PyTorch state dict. Layers `l1`, `l2`, … lie
            between `embed` and `unembed`. A missing bias counts as 0.
        modulus: The p of (x + y) mod p.
        activation: The function after each layer. It is `relu`, `gelu`, `gelu-tanh`, `tanh` or
            `square`.

    Example:
        >>> import numpy as np
        >>> from glassgauge import models
        >>> shapes = {"embed.weight": (5, 4), "l1.weight": (8, 4), "unembed.weight": (5, 8)}
        >>> models.ModaddMlp({name: np.ones(shape) for name, shape in shapes.items()}, modulus=5)
        <ModaddMlp: network mlp, modulus 5, layers 1, neurons 8, activation relu>
    """

    weights: Mapping[str, Floats]
    _: KW_ONLY
    modulus: int
    activation: Nonlinearity = "relu"

    def __post_init__(self) -> None:
        weights = checked_weights(self.weights)
        tokens, width = shape_of(weights, self._embeddings[0], "tokens", "width")
        shape_of(weights, self._embeddings[1], "tokens", "width")
        answers, _ = shape_of(weights, "unembed.weight", "answers", "neurons")
        _, inputs = shape_of(weights, "l1.weight", "neurons", "inputs")
        shapes: dict[str, tuple[int, ...]] = dict.fromkeys(self._embeddings, (tokens, width))
        size = inputs if inputs == 2 * width else width
        for layer in self._layers:
            neurons, _ = shape_of(weights, f"{layer}.weight", "neurons", "inputs")
            shapes |= {f"{layer}.weight": (neurons, size), f"{layer}.bias": (neurons,)}
            size = neurons
        shapes |= {"unembed.weight": (answers, size), "unembed.bias": (answers,)}
        if unknown := sorted(set(weights) - set(shapes)):
            raise InputError(f"An MLP has no place for {unknown[0]}. Save the whole state dict.")
        require_shapes(weights, shapes, f"The embedding has width {width}")
        modulus = whole_number("modulus", self.modulus, 2, min(tokens, answers, MAX_MODULUS))
        one_of("activation", self.activation, NONLINEARITIES)
        object.__setattr__(self, "weights", weights)
        object.__setattr__(self, "modulus", modulus)

    @property
    def _embeddings(self) -> tuple[str, str]:
        shared = "embed1.weight" not in self.weights
        return ("embed.weight", "embed.weight") if shared else ("embed1.weight", "embed2.weight")

    @property
    def _layers(self) -> list[str]:
        names = (f"l{number}" for number in count(1))
        return list(takewhile(lambda name: f"{name}.weight" in self.weights, names))

    def _first_layer(self, weights: Mapping[str, Floats]) -> tuple[Floats, Floats]:
        """The (width, neurons) maps that the embeddings of x and of y go through."""
        matrix, width = weights["l1.weight"].T, weights[self._embeddings[0]].shape[1]
        return matrix[:width], matrix[-width:]

    def _forward(self, x: Array, y: Array, stop: int | None = None) -> tuple[Floats, Pullback]:
        w = self.weights
        from_x, from_y = self._first_layer(w)
        first = w[self._embeddings[0]][x] @ from_x + w[self._embeddings[1]][y] @ from_y
        layers: list[Layer] = [partial(activate, self.activation)]
        for name in self._layers[1:]:
            layers.append(partial(affine, w[f"{name}.weight"].T, w.get(f"{name}.bias", 0.0)))
            layers.append(partial(activate, self.activation))
        layers.append(partial(affine, self.output_table(), self._answer_bias(w)))
        return chain(layers[:stop], first + w.get("l1.bias", 0.0))

    def _answer_bias(self, weights: Mapping[str, Floats]) -> Floats:
        return weights.get("unembed.bias", np.zeros(self.modulus))[: self.modulus]

    def logits(self, x: ArrayLike, y: ArrayLike) -> Floats:
        return self._forward(*self._operands(x, y))[0]

    def neuron_inputs(self, x: Array, y: Array) -> Floats:
        return self._forward(x, y, stop=-2)[0]

    def relabelled(self, labels: Labels) -> "ModaddMlp":
        w, (of_x, of_y) = self.weights, self._embeddings
        moved = {"embed1.weight": w[of_x][labels.x], "embed2.weight": w[of_y][labels.y]}
        moved |= {name: w[name][labels.x] for name in w if name.startswith("unembed.")}
        kept = {name: array for name, array in w.items() if name != "embed.weight"}
        return replace(self, weights=kept | moved, modulus=labels.period)

    def embedding_gradients(self, x: Array, y: Array, z: Array) -> tuple[Floats, Floats]:
        gradient = self._forward(x, y)[1](1.0 * (z[:, None] == np.arange(self.modulus)))
        from_x, from_y = self._first_layer(self.weights)
        return gradient @ from_x.T, gradient @ from_y.T

    def embedding_table(self) -> Floats:
        return self.weights[self._embeddings[0]][: self.modulus]

    def output_table(self) -> Floats:
        return self.weights["unembed.weight"][: self.modulus].T

    def architecture(self) -> dict[str, Any]:
        return {
            "network": "mlp",
            "modulus": self.modulus,
            "layers": len(self._layers),
            "neurons": len(self.output_table()),
            "activation": self.activation,
        }

    def obstacles(self) -> list[str]:
        found = {
            f"it has {len(self._layers)} hidden layers": len(self._layers) > 1,
            f"its activation is {self.activation}, not ReLU": self.activation != "relu",
        }
        return [reason for reason, applies in found.items() if applies]

    def _fold(self) -> ModaddTables:
        p = self.modulus

        def fold(w: Mapping[str, Floats]) -> tuple[Floats, ...]:
            half_bias = w.get("l1.bias", 0.0) / 2
            A, B = (
                w[name][:p] @ matrix + half_bias
                for name, matrix in zip(self._embeddings, self._first_layer(w), strict=True)
            )
            skip = np.broadcast_to(self._answer_bias(w) / 2, (p, p))
            return A, B, w["unembed.weight"][:p].T, skip, skip

        return folded(fold, self.weights)
