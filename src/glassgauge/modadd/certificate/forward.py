"""A network as logits = features·table, with the rounding of its forward pass bounded."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

import numpy as np

from glassgauge.core.typing import Array, Floats
from glassgauge.modadd.certificate.balls import Affine, Arithmetic, Ball, exactly
from glassgauge.modadd.certificate.proof import NoProofError
from glassgauge.models import ModaddMlp, ModaddNetwork, ModaddTables, ModaddTransformer
from glassgauge.models.transformer_shapes import depth_of


class Forward(ABC):
    """A network's last neurons, and whatever else reaches its logits, are its features."""

    #: (feature, answer)
    table: Ball
    #: The most by which rounding has moved any logit before this pass starts.
    rounding: float = 0.0
    #: The operations that it takes to enumerate one pair's logits from its features.
    finishing: int

    def __init__(self, modulus: int) -> None:
        self.modulus, self.setup = modulus, Arithmetic()
        self._layers: dict[str, Affine] = {}

    @abstractmethod
    def features(self, x: Array, y: Array, maths: Arithmetic) -> Ball:
        """(pair, feature)"""

    @property
    def preparation(self) -> int:
        """The operations that are done once for all pairs."""
        norms = sum(layer.preparation for layer in self._layers.values())
        return norms + self.setup.on_centres + self.setup.on_radii

    def _layer(self, name: str, matrix: Floats, bias: Floats | None = None) -> Affine:
        if name not in self._layers:
            bias = np.zeros(matrix.shape[1]) if bias is None else bias.ravel()
            self._layers[name] = Affine(matrix, bias)
        return self._layers[name]


def forward_of(model: ModaddNetwork) -> Forward:
    if not model.obstacles():
        return _Tables(model.tables())
    if isinstance(model, ModaddTransformer):
        return _Transformer(model)
    if isinstance(model, ModaddMlp):
        return _Mlp(model)
    raise NoProofError("There is no certificate, since the network's weights were not read.")


def _ones(count: int) -> Ball:
    return exactly(np.ones((count, 1)))


class _Tables(Forward):
    def __init__(self, tables: ModaddTables) -> None:
        super().__init__(tables.modulus)
        self._tables, self.rounding = tables, tables.rounding
        self._skips = bool(tables.skip_x.any() or tables.skip_y.any())
        skips = [tables.skip_x, tables.skip_y] if self._skips else []
        self.table, self.finishing = exactly(np.vstack([tables.O, *skips])), tables.O.size

    def features(self, x: Array, y: Array, maths: Arithmetic) -> Ball:
        inner = maths.add(exactly(self._tables.A[x]), exactly(self._tables.B[y]))
        tokens = np.arange(self.modulus if self._skips else 0)
        one_hot = [exactly(1.0 * (operand[:, None] == tokens)) for operand in (x, y)]
        return maths.joined([maths.activate(inner, "relu"), *one_hot])


class _Mlp(Forward):
    def __init__(self, model: ModaddMlp) -> None:
        super().__init__(p := model.modulus)
        self._model, w = model, model.weights
        bias = w.get("unembed.bias", np.zeros(p))[:p]
        self.table = exactly(np.vstack([model.output_table(), bias]))
        self.finishing = self.table.centre.size
        names = ("embed1", "embed2") if "embed1.weight" in w else ("embed", "embed")
        first, second = (exactly(w[f"{name}.weight"][:p]) for name in names)
        matrix, width = w["l1.weight"].T, first.centre.shape[1]
        # The first layer meets each token once, here and in enumeration.
        self._of_x = self.setup.affine(first, self._layer("x", matrix[:width], w.get("l1.bias")))
        self._of_y = self.setup.affine(second, self._layer("y", matrix[-width:]))

    def features(self, x: Array, y: Array, maths: Arithmetic) -> Ball:
        w, activation = self._model.weights, self._model.activation
        hidden = maths.activate(maths.add(self._of_x[x], self._of_y[y]), activation)
        for number in range(2, self._model.architecture()["layers"] + 1):
            layer = self._layer(f"l{number}", w[f"l{number}.weight"].T, w.get(f"l{number}.bias"))
            hidden = maths.activate(maths.affine(hidden, layer), activation)
        return maths.joined([hidden, _ones(len(x))])


class _Transformer(Forward):
    """The features are the stream before the last MLP, that MLP's neurons, and 1 for its bias.

    A last normalisation divides them all by the size of the final stream. Another 1 follows.
    """

    def __init__(self, model: ModaddTransformer) -> None:
        super().__init__(p := model.modulus)
        self._model, self._depth = model, depth_of(model.weights)
        self._w: Mapping[str, Floats] = model.weights
        w, maths, width = self._w, self.setup, model.weights["embed.W_E"].shape[1]
        rows, last = [np.eye(width)], f"blocks.{self._depth - 1}.mlp"
        if f"{last}.W_in" in w:
            rows += [w[f"{last}.W_out"], w.get(f"{last}.b_out", np.zeros(width))[None]]
        written, constant = exactly(np.vstack(rows)), np.zeros(width)
        if model.normalisation != "none":
            gain, constant = self._gain_and_bias("ln_final")
            written = maths.scale(self._centred(written, maths), gain, np.zeros(width))
        unembed, bias = w["unembed.W_U"][:, :p], w.get("unembed.b_U", np.zeros(p))[:p]
        parts = (
            maths.affine(written, self._layer("unembed", unembed)),
            maths.affine(exactly(constant[None]), self._layer("bias", unembed, bias)),
        )
        centres, radii = [part.centre for part in parts], [part.radius for part in parts]
        self.table = Ball(np.vstack(centres), np.concatenate(radii))
        # Enumeration takes the shorter way: through the table, or through the final stream.
        to_stream = 0 if model.normalisation != "none" else (len(written.centre) - width) * width
        self.finishing = min(self.table.centre.size, to_stream + unembed.size)
        tokens = [np.arange(p), np.arange(p) + model.y_offset]
        tokens += [] if model.equals_token is None else [np.full(p, model.equals_token)]
        places = exactly(w["pos_embed.W_pos"][: len(tokens)])
        # (token, position, width). The first block's projections also meet each token only once.
        self._embedded = maths.add(exactly(w["embed.W_E"][np.stack(tokens, 1)]), places)
        self._first = self._projected("blocks.0", self._embedded, maths)

    def features(self, x: Array, y: Array, maths: Arithmetic) -> Ball:
        w, positions = self._w, self._embedded.centre.shape[1]
        index = np.stack([x, y, x][:positions], 1), np.arange(positions)
        stream, parts = self._embedded[index], []
        projected = [part[index] for part in self._first]
        for number in range(self._depth):
            block, last = f"blocks.{number}", number == self._depth - 1
            # Nothing reads the last block's output at any position but the last.
            read = slice(-1 if last else 0, None)
            if number:
                projected = self._projected(block, stream, maths, read)
            stream = maths.add(stream[:, read], self._attended(block, projected, read, maths))
            parts = [stream[:, -1]]
            if f"{block}.mlp.W_in" not in w:
                continue
            inner = maths.affine(self._norm(f"{block}.ln2", stream, maths), self._mlp(block, "in"))
            hidden = maths.activate(inner, self._model.activation)
            parts += [hidden[:, -1], _ones(len(x))]
            if not last or self._model.normalisation != "none":
                stream = maths.add(stream, maths.affine(hidden, self._mlp(block, "out")))
        features = maths.joined(parts)
        if self._model.normalisation != "none":
            final = self._centred(stream[:, -1], maths)
            features = maths.divided(features, final, self._model.epsilon)
        return maths.joined([features, _ones(len(x))])

    def _mlp(self, block: str, way: str) -> Affine:
        name = f"{block}.mlp.W_{way}"
        return self._layer(name, self._w[name], self._w.get(f"{block}.mlp.b_{way}"))

    def _gain_and_bias(self, name: str) -> tuple[Floats, Floats]:
        ones = np.ones(self._w["embed.W_E"].shape[1])
        return self._w.get(f"{name}.w", ones), self._w.get(f"{name}.b", 0 * ones)

    def _centred(self, stream: Ball, maths: Arithmetic) -> Ball:
        return maths.centred(stream) if self._model.normalisation == "layer" else stream

    def _norm(self, name: str, stream: Ball, maths: Arithmetic) -> Ball:
        if self._model.normalisation == "none":
            return stream
        stream = self._centred(stream, maths)
        unit = maths.divided(stream, stream, self._model.epsilon)
        return maths.scale(unit, *self._gain_and_bias(name))

    @property
    def _share(self) -> float:
        attention = self._model.attention
        return float(attention == "learned" if isinstance(attention, str) else attention)

    def _projected(
        self, block: str, stream: Ball, maths: Arithmetic, read: slice = slice(None)
    ) -> list[Ball]:
        """The values, and then the keys and the queries if they count."""
        normed, found = self._norm(f"{block}.ln1", stream, maths), []
        for part in "VKQ" if self._share else "V":
            name = f"{block}.attn.W_{part}"
            matrix = np.hstack(list(self._w[name]))
            layer = self._layer(name, matrix, self._w.get(f"{block}.attn.b_{part}"))
            found.append(maths.affine(normed[:, read] if part == "Q" else normed, layer))
        return found

    def _attended(self, block: str, projected: list[Ball], read: slice, maths: Arithmetic) -> Ball:
        values, out = projected[0], self._w[f"{block}.attn.W_O"]
        visible = np.ones((values.centre.shape[1],) * 2)
        visible = (np.tril(visible) if self._model.causal else visible)[read]
        uniform = self._model.attention == "uniform"
        fixed = visible / visible.sum(1, keepdims=True) if uniform else (1 - self._share) * visible
        pattern, doubt = fixed[None, None], np.zeros_like(fixed)
        if self._share:
            _, keys, queries = projected
            learned, doubt = maths.softmax_pattern(queries[:, read], keys, len(out), visible)
            pattern, doubt = self._share * learned + fixed, self._share * doubt
        layer = self._layer(f"{block}.O", np.vstack(list(out)), self._w.get(f"{block}.attn.b_O"))
        return maths.affine(maths.mixed(values, len(out), pattern, doubt), layer)
