"""A live Keras model as a source."""

import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from glassgauge.core.typing import Array, Floats
from glassgauge.models.weights import redrawn
from glassgauge.sources.base import OUTPUT, Intake
from glassgauge.sources.live.network import LiveNetwork, Setting, numbers, tokens
from glassgauge.sources.live.probe import Probe, Runner, Trace
from glassgauge.sources.live.user_code import calling, named_arrays

_OF_A_HEAD = ("Dense", "TimeDistributed", "Activation", "Softmax", "ReLU", "Dropout")
_MOST_WIDTHS = 12


def is_keras_model(model: object) -> bool:
    return isinstance(model, getattr(sys.modules.get("keras"), "Model", ()))


class KerasModel(LiveNetwork):
    """Its sites are its layers, by name."""

    kind = "Keras model"
    remedy = "Wrap its call in a function of the inputs, and give that to glassgauge.from_function."

    def __init__(self, model: Any) -> None:
        self.readable, self.name, self._model = model, type(model).__name__, model
        self._layers = dict(_layers_of(model))
        self.sizes = list(dict.fromkeys(size for w in model.weights for size in w.shape))
        self.weight_count = sum(int(np.prod(w.shape)) for w in model.weights)
        shape = list(getattr(model, "input_shape", None) or ())
        if len(shape) > 1 and isinstance(shape[1], int):
            self.steps = shape[1]
        if len(shape) == 3 and isinstance(shape[2], int):
            self.declared = numbers(shape[2])

    def _embeddings(self) -> dict[str, Any]:
        return {n: layer for n, layer in self._layers.items() if hasattr(layer, "embeddings")}

    def guesses(self, setting: Setting) -> list[Intake]:
        if self.declared.input_size:
            return [self.declared]
        rows = sorted(layer.input_dim for layer in self._embeddings().values())[:1]
        return [*map(tokens, rows), *map(numbers, [*self.sizes[:_MOST_WIDTHS], 1])]

    def runners(self, intake: Intake) -> Iterable[Runner]:
        return [_Run(self._model, self._layers)]

    def usual_site(self, found: Probe) -> tuple[str, bool]:
        """The last layer with any memory that is no part of a head, or else what the head reads."""
        layers = [site for site in found.values if site in self._layers]
        deeper = [site for site in layers if type(self._layers[site]).__name__ not in _OF_A_HEAD]
        recurrent = [site for site in layers if _recurrences(self._layers[site])]
        if own := recurrent or [site for site in deeper if site in found.remembering]:
            return own[-1], True
        if layers and (read := f"{layers[-1]}:input") in found.remembering:
            return read, OUTPUT in found.values
        return list(found.values)[-1], False

    def tables(self) -> Iterator[tuple[str, Array]]:
        return ((name, layer.get_weights()[0]) for name, layer in self._embeddings().items())

    def untrained(self, run: Runner, rng: np.random.Generator) -> Runner | None:
        """Gains keep their values: drawn around 0, they would break it."""
        drawn = [
            (weights, redrawn(np.asarray(weights.numpy(), np.float64), rng))
            for weights in self._model.trainable_weights
            if len(weights.shape) > 1 or "bias" in weights.name
        ]
        return replace(run, weights=drawn) if drawn and isinstance(run, _Run) else None


def _layers_of(model: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for layer in model.layers:
        name = prefix + (f"{OUTPUT}_layer" if layer.name == OUTPUT else layer.name)
        if is_keras_model(layer):
            yield from _layers_of(layer, f"{name}.")
        yield name, layer


@dataclass(frozen=True)
class _Run:
    model: Any
    layers: Mapping[str, Any]
    #: Variables, each with the values that stand in for its own.
    weights: list[tuple[Any, Floats]] = field(default_factory=list)

    def __call__(self, inputs: Array, sites: Collection[str] | None, seed: int) -> Trace:
        """A stateful model takes batches of one size, so the last is filled up."""
        size = next(iter(getattr(self.model, "input_shape", None) or ()), None)
        if not isinstance(size, int):
            return self._traced(inputs, sites)
        filled = np.resize(inputs, (-(-len(inputs) // size), size, *inputs.shape[1:]))
        each = [self._traced(batch, sites) for batch in filled]
        return {
            site: [
                np.concatenate(calls)[: len(inputs)]
                for calls in zip(*(trace[site] for trace in each), strict=True)
            ]
            for site in each[0]
        }

    def _traced(self, inputs: Array, sites: Collection[str] | None) -> Trace:
        trace: dict[str, list[Array]] = {}

        def keep(name: str, value: Any) -> None:
            for site, array in named_arrays(name, value).items():
                if array.dtype.kind == "f" and (sites is None or site in sites):
                    trace.setdefault(site, []).append(array)

        with ExitStack() as changes:
            # A stateful layer would carry its state from one batch into the next.
            stateful = (layer for layer in self.layers.values() if getattr(layer, "stateful", 0))
            for variable in (state for layer in stateful for state in layer.states or ()):
                changes.callback(variable.assign, variable.numpy().copy())
                variable.assign(np.zeros(variable.shape, variable.dtype))
            for variable, values in self.weights:
                changes.callback(variable.assign, variable.numpy().copy())
                variable.assign(values.astype(variable.dtype))
            for name, layer in self.layers.items():
                if sites is None or name in {site.partition(":")[0] for site in sites}:
                    changes.enter_context(_watched(layer, name, keep))
            if torch := sys.modules.get("torch"):
                changes.enter_context(torch.no_grad())
            given = inputs.astype(np.float32 if inputs.dtype.kind == "f" else np.int32)
            with calling(type(self.model).__name__, f"on inputs of shape {inputs.shape}"):
                keep(OUTPUT, self.model(_as_tensor(given), training=False))
        return trace


def _as_tensor(array: Array) -> Any:
    return sys.modules["keras"].ops.convert_to_tensor(array)


def _recurrences(layer: Any) -> list[Any]:
    """A recurrent layer, with the two halves of a bidirectional one. Nothing for any other."""
    parts = (layer, getattr(layer, "forward_layer", None), getattr(layer, "backward_layer", None))
    return [part for part in parts if hasattr(part, "return_sequences")]


@contextmanager
def _watched(layer: Any, name: str, keep: Callable[[str, Any], None]) -> Iterator[None]:
    """Keras has no hooks, so the layer's `call` is wrapped for the time being."""
    own, original = vars(layer).get("call"), layer.call
    last_only = [p for p in _recurrences(layer) if not (p.return_sequences or p.stateful)]

    def call(*arguments: Any, **named: Any) -> Any:
        keep(f"{name}:input", arguments[:1])
        with ExitStack() as changes:  # It goes through every state, and can be asked for them all.
            for part in last_only:
                changes.callback(setattr, part, "return_sequences", False)
                part.return_sequences = True
            keep(name, returned := original(*arguments, **named))
        return original(*arguments, **named) if last_only else returned

    vars(layer)["call"] = call
    try:
        yield
    finally:
        del vars(layer)["call"]
        if own is not None:
            vars(layer)["call"] = own
