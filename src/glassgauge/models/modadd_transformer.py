"""A transformer that reads x, y and perhaps "=", and answers at the last position."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, fields, replace
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from glassgauge.core.checks import one_of, real_number, switch, whole_number
from glassgauge.core.errors import InputError
from glassgauge.core.typing import Array, Floats
from glassgauge.models.layers import (
    NONLINEARITIES,
    Layer,
    Nonlinearity,
    Pullback,
    activate,
    affine,
    attend,
    chain,
    normalise,
)
from glassgauge.models.modadd import (
    MAX_MODULUS,
    ModaddNetwork,
    ModaddTables,
    checked_weights,
    folded,
)
from glassgauge.models.modadd_task import Labels, Training
from glassgauge.models.transformer_shapes import check_shapes, depth_of

Normalisation = Literal["none", "layer", "rms"]


@dataclass(frozen=True, eq=False, repr=False)
class ModaddTransformer(ModaddNetwork):
    """A transformer that reads x, y and perhaps "=", and answers at the last position.

    Args:
        weights: A dict of arrays, with the names and shapes of TransformerLens. A missing bias
            counts as 0.
        modulus: The p of (x + y) mod p.
        attention: `learned`, `uniform`, or the α of Zhong et al., whose pattern is α·softmax + (1 −
            α), so that 0 gives all ones.
        activation: The MLP's. It is `relu`, `gelu`, `gelu-tanh`, `tanh` or `square`.
        normalisation: That of the residual stream, which is `none`, `layer` or `rms`.
        epsilon: What that normalisation adds to the variance.
        causal: Whether a position sees only itself and earlier ones.
        equals_token: The id of the "=" that follows the operands, or None if there is none.
        y_offset: What is added to y to give its token.
        training: Our own trainer's record of the operation and the pairs that it taught.

    Example:
        >>> import numpy as np
        >>> from glassgauge import models
        >>> shapes = {"embed.W_E": (5, 4), "pos_embed.W_pos": (2, 4), "unembed.W_U": (4, 5)}
        >>> shapes |= {"blocks.0.attn.W_V": (1, 4, 4), "blocks.0.attn.W_O": (1, 4, 4)}
        >>> weights = {name: np.ones(shape) for name, shape in shapes.items()}
        >>> models.ModaddTransformer(weights, modulus=5, attention="uniform").obstacles()
        ['it has no MLP']
    """

    weights: Mapping[str, Floats]
    _: KW_ONLY
    modulus: int
    attention: str | float = "learned"
    activation: Nonlinearity = "relu"
    normalisation: Normalisation = "none"
    epsilon: float = 1e-5
    causal: bool = True
    equals_token: int | None = None
    y_offset: int = 0
    training: Training | None = None

    def __post_init__(self) -> None:
        if isinstance(self.attention, str):
            one_of("attention", self.attention, ("learned", "uniform"))
        else:
            real_number("attention", self.attention, least=0, most=1)
        one_of("activation", self.activation, NONLINEARITIES)
        one_of("normalisation", self.normalisation, ("none", "layer", "rms"))
        real_number("epsilon", self.epsilon, above=0)
        switch("causal", self.causal)
        weights = checked_weights(self.weights)
        check_shapes(weights, needs_scores=self._softmax_share > 0)
        tokens, answers = len(weights["embed.W_E"]), weights["unembed.W_U"].shape[1]
        p = whole_number("modulus", self.modulus, 2, min(tokens, answers, MAX_MODULUS))
        last = p + whole_number("y_offset", self.y_offset, 0) - 1
        if self.equals_token is not None:
            last = max(last + 1, whole_number("equals_token", self.equals_token, 0))
        if last >= tokens or len(weights["pos_embed.W_pos"]) < self._positions:
            raise InputError(
                f"Modulus {p} needs {last + 1} tokens and {self._positions} positions here, but "
                f"the model has {tokens} and {len(weights['pos_embed.W_pos'])}. "
                "Check --modulus and the config."
            )
        object.__setattr__(self, "weights", weights)
        object.__setattr__(self, "modulus", p)

    def settings(self) -> dict[str, Any]:
        """All that it takes, beside the weights, to build this model again.

        Returns:
            A dict of plain values, under the names of the constructor's keywords.

        Example:
            >>> from glassgauge import load_result
            >>> network = load_result("runs/modadd").model  # Mod 7, with 2 heads that learn.
            >>> network.settings()["attention"]
            'learned'
        """
        plain = {item.name: getattr(self, item.name) for item in fields(self)[1:-1]}
        return plain | ({"training": self.training.to_record()} if self.training else {})

    @property
    def _positions(self) -> int:
        return 2 if self.equals_token is None else 3

    @property
    def _softmax_share(self) -> float:
        if isinstance(self.attention, str):
            return float(self.attention == "learned")
        return self.attention

    def _fixed_pattern(self) -> tuple[Floats, Floats]:
        """Which keys each query sees, and the part of the pattern that no input changes."""
        visible = np.ones((self._positions, self._positions))
        visible = np.tril(visible) if self.causal else visible
        if self.attention == "uniform":
            return visible, visible / visible.sum(1, keepdims=True)
        return visible, (1 - self._softmax_share) * visible

    def _embedded(self, w: Mapping[str, Floats], x: Array, y: Array) -> Floats:
        tokens = [x, y + self.y_offset]
        if self.equals_token is not None:
            tokens.append(np.full_like(x, self.equals_token))
        stream: Floats = w["embed.W_E"][np.stack(tokens, 1)] + w["pos_embed.W_pos"][: len(tokens)]
        return stream

    def _forward(self, x: Array, y: Array) -> tuple[Floats, Pullback]:
        """The (pairs, 1, p) logits."""
        w = self.weights
        layers: list[Layer] = [
            *self._blocks(),
            *self._norm("ln_final"),
            partial(affine, *self._unembedding(w)),
        ]
        return chain(layers, self._embedded(w, x, y))

    def _blocks(self) -> list[Layer]:
        w, depth = self.weights, depth_of(self.weights)
        layers: list[Layer] = []
        for number in range(depth):
            # Nothing reads the last block's output at any position but the last.
            queries = 1 if number == depth - 1 else self._positions
            layers.append(partial(self._attention, f"blocks.{number}", queries))
            if f"blocks.{number}.mlp.W_in" in w:
                layers.append(partial(self._mlp, f"blocks.{number}"))
        return layers

    def _unembedding(self, w: Mapping[str, Floats]) -> tuple[Floats, Floats]:
        p = self.modulus
        return w["unembed.W_U"][:, :p], w.get("unembed.b_U", np.zeros(p))[:p]

    def _norm(self, name: str) -> list[Layer]:
        if self.normalisation == "none":
            return []
        gain, bias = self.weights.get(f"{name}.w", 1.0), self.weights.get(f"{name}.b", 0.0)
        return [partial(normalise, gain, bias, self.epsilon, self.normalisation == "layer")]

    def _attention(self, block: str, queries: int, stream: Floats) -> tuple[Floats, Pullback]:
        w, name = self.weights, f"{block}.attn"
        normed, through_norm = chain(self._norm(f"{block}.ln1"), stream)
        # Constant attention may come without W_Q and W_K, and gives their scores no weight.
        maps = [w.get(f"{name}.W_{part}", w[f"{name}.W_V"]) for part in "QKV"]
        q, k, v = (
            np.tensordot(normed, matrix, (2, 1)) + w.get(f"{name}.b_{part}", 0.0)
            for part, matrix in zip("QKV", maps, strict=True)
        )  # Each is (pairs, position, head, size).
        visible, constant = (part[-queries:] for part in self._fixed_pattern())
        q, k, v = (part.swapaxes(1, 2) for part in (q[:, -queries:], k, v))
        mixed, through_heads = attend(q, k, v, visible, self._softmax_share, constant)
        added = np.tensordot(mixed, w[f"{name}.W_O"], ((1, 3), (0, 1))) + w.get(f"{name}.b_O", 0.0)

        def back(gradient: Floats) -> Floats:
            parts = through_heads(np.tensordot(gradient, w[f"{name}.W_O"], (2, 2)).swapaxes(1, 2))
            total = np.zeros_like(stream)
            for part, matrix in zip(parts, maps, strict=True):
                total[:, -part.shape[2] :] += np.tensordot(part, matrix, ((1, 3), (0, 2)))
            total = through_norm(total)
            total[:, -queries:] += gradient
            return total

        return stream[:, -queries:] + added, back

    def _mlp(self, block: str, stream: Floats) -> tuple[Floats, Pullback]:
        w, name = self.weights, f"{block}.mlp"
        layers: list[Layer] = [
            *self._norm(f"{block}.ln2"),
            partial(affine, w[f"{name}.W_in"], w.get(f"{name}.b_in", 0.0)),
            partial(activate, self.activation),
            partial(affine, w[f"{name}.W_out"], w.get(f"{name}.b_out", 0.0)),
        ]
        added, back = chain(layers, stream)
        return stream + added, lambda gradient: gradient + back(gradient)

    def logits(self, x: ArrayLike, y: ArrayLike) -> Floats:
        x, y = self._operands(x, y)
        return self._forward(x.ravel(), y.ravel())[0].reshape(*x.shape, self.modulus)

    def neuron_inputs(self, x: Array, y: Array) -> Floats | None:
        w, block = self.weights, f"blocks.{depth_of(self.weights) - 1}"
        if f"{block}.mlp.W_in" not in w:
            return None
        into = partial(affine, w[f"{block}.mlp.W_in"], w.get(f"{block}.mlp.b_in", 0.0))
        layers: list[Layer] = [*self._blocks()[:-1], *self._norm(f"{block}.ln2"), into]
        return chain(layers, self._embedded(w, x, y))[0][:, 0]

    def attention_pattern(self, x: Array, y: Array) -> Floats | None:
        """Where the first layer's last position looks.

        Args:
            x: The first operands, as an integer array (pairs,).
            y: The second operands, likewise.

        Returns:
            An array (pairs, head, position), or None where attention is fixed.

        Example:
            >>> import numpy as np
            >>> from glassgauge import load_result
            >>> network = load_result("runs/modadd").model  # Mod 7, with 2 heads that learn.
            >>> network.attention_pattern(np.array([1]), np.array([2])).shape
            (1, 2, 3)
        """
        if not self._softmax_share:
            return None
        w, name = self.weights, "blocks.0.attn"
        normed, _ = chain(self._norm("blocks.0.ln1"), self._embedded(w, x, y))
        q, k = (
            (np.tensordot(rows, w[f"{name}.W_{part}"], (2, 1)) + w.get(f"{name}.b_{part}", 0.0))
            for part, rows in (("Q", normed[:, -1:]), ("K", normed))
        )
        visible, constant = (part[-1:] for part in self._fixed_pattern())
        # With each position's own indicator as its value, what is mixed is the pattern itself.
        q, k, places = q.swapaxes(1, 2), k.swapaxes(1, 2), np.eye(self._positions)
        return attend(q, k, places, visible, self._softmax_share, constant)[0][:, :, 0]

    def relabelled(self, labels: Labels) -> "ModaddTransformer":
        w, q = dict(self.weights), labels.period
        equals = [] if self.equals_token is None else [self.equals_token]
        w["embed.W_E"] = w["embed.W_E"][[*labels.x, *(labels.y + self.y_offset), *equals]]
        w |= {name: w[name][..., labels.x] for name in w if name.startswith("unembed.")}
        last = 2 * q if equals else None
        return replace(self, weights=w, modulus=q, y_offset=q, equals_token=last, training=None)

    def embedding_gradients(self, x: Array, y: Array, z: Array) -> tuple[Floats, Floats]:
        gradient = self._forward(x, y)[1](1.0 * (z[:, None, None] == np.arange(self.modulus)))
        return gradient[:, 0], gradient[:, 1]

    def embedding_table(self) -> Floats:
        return self.weights["embed.W_E"][: self.modulus]

    def output_table(self) -> Floats:
        w = self.weights
        table = self._unembedding(w)[0]
        if self.normalisation != "none":
            table = table * np.reshape(w.get("ln_final.w", 1.0), (-1, 1))
        if self.normalisation == "layer":
            table = table - table.mean(0)
        out = w.get(f"blocks.{depth_of(w) - 1}.mlp.W_out")
        return table if out is None else out @ table

    def architecture(self) -> dict[str, Any]:
        w = self.weights
        return {
            "network": "transformer",
            "modulus": self.modulus,
            "layers": depth_of(w),
            "width": w["embed.W_E"].shape[1],
            "neurons": len(w.get(f"blocks.{depth_of(w) - 1}.mlp.W_out", ())),
            "attention": self.attention,
            "activation": self.activation,
            "normalisation": self.normalisation,
            "positions": self._positions,
        }

    def obstacles(self) -> list[str]:
        depth, share = depth_of(self.weights), self._softmax_share
        how = "learned" if share == 1 else f"partly learned (α = {share:.3g})"
        found = {
            f"it has {depth} layers": depth > 1,
            "it has no MLP": "blocks.0.mlp.W_in" not in self.weights,
            f"its attention is {how}": share > 0,
            f"its activation is {self.activation}, not ReLU": self.activation != "relu",
            "it normalises its residual stream": self.normalisation != "none",
        }
        return [reason for reason, applies in found.items() if applies]

    def _fold(self) -> ModaddTables:
        operands, weight = np.arange(self.modulus), self._fixed_pattern()[1][-1, 0]

        def fold(w: Mapping[str, Floats]) -> tuple[Floats, ...]:
            block = {name.rpartition(".")[2]: array for name, array in w.items()}
            stream = self._embedded(w, operands, operands)
            values = np.tensordot(stream, block["W_V"], (2, 1)) + block.get("b_V", 0.0)
            # What each position gives to the last one's stream. The last also keeps its own.
            given = weight * np.tensordot(values, block["W_O"], 2)
            given[:, -1] += stream[:, -1]
            shared = given[0, 2:].sum(0) + block.get("b_O", 0.0)
            streams = given[:, 0] + shared / 2, given[:, 1] + shared / 2
            unembed, answer_bias = self._unembedding(w)
            A, B = (part @ block["W_in"] + block.get("b_in", 0.0) / 2 for part in streams)
            skip_x, skip_y = (
                (part + block.get("b_out", 0.0) / 2) @ unembed + answer_bias / 2 for part in streams
            )
            return A, B, block["W_out"] @ unembed, skip_x, skip_y

        return folded(fold, self.weights)
