"""The layers of a Keras model, worked out from a file that holds its weights alone."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice

from glassgauge.core.errors import InputError, listing
from glassgauge.core.typing import Array
from glassgauge.io.formats.keras import SavedModel
from glassgauge.io.layouts.keras.layers import RECURRENT, TRANSPARENT, Layer, class_and_count

_SAVE_WHOLE = 'Save the whole model, which records its layers: model.save("model.keras")'
_BY_GATES = {1: "SimpleRNN", 3: "GRU", 4: "LSTM"}
_CLASSES = {
    kind.lower(): kind for kind in (*_BY_GATES.values(), *TRANSPARENT, "Embedding", "Dense")
}
_CHANGES_VALUES = re.compile(
    r"lambda|rescal|normali[sz]|activation|re_?lu|permute|reshape|crop|pad"
)
_MOST_ORDERED_LAYERS = 16

Tensors = Mapping[str, Array]


def guessed_layers(saved: SavedModel, tensors: Tensors) -> list[Layer]:
    """A chain of layers, each of which feeds the next."""
    layers = _from_classes(saved, tensors) if saved.by_class else _from_names(saved, tensors)
    inputs = [name for name in saved.weights if re.fullmatch(r"input(_layer)?(_\d+)?", name)]
    if len(inputs) > 1 or sum(layer.kind == "InputLayer" for layer in layers) > 1:
        raise InputError(
            f"It holds weights alone, and does not say where its several inputs go. {_SAVE_WHOLE}"
        )
    return [
        replace(layer, sources=[(layers[number - 1].name, 0)] if number else [])
        for number, layer in enumerate(layers)
    ]


def _from_names(saved: SavedModel, tensors: Tensors) -> list[Layer]:
    """The older format keeps the layers' order, and the names of their weights."""
    layers: list[Layer] = []
    for name, weights in saved.weights.items():
        roles = [re.sub(r"(_\d+)?(:\d+)?$", "", weight.rpartition("/")[2]) for weight in weights]
        kind = "layer"
        if roles in (["kernel", "recurrent_kernel"], ["kernel", "recurrent_kernel", "bias"]):
            kind = _recurrent_kind(tensors[weights[1]])
        elif "recurrent_kernel" in roles:
            both_ways = any("backward" in weight for weight in weights)
            kind = "Bidirectional" if both_ways else "nested recurrent layer"
        elif roles == ["embeddings"]:
            kind = "Embedding"
        elif roles in (["kernel"], ["kernel", "bias"]) and tensors[weights[0]].ndim == 2:
            kind = "Dense"
        elif not roles and not _CHANGES_VALUES.search(name):
            if not layers or "input" in name:
                kind = "InputLayer"
            elif re.search("drop|noise|masking", name):
                kind = "Masking" if "masking" in name else "Dropout"
        layers.append(Layer(name, kind, weights))
    return layers


def _recurrent_kind(recurrent_kernel: Array) -> str:
    if recurrent_kernel.ndim != 2:
        return "convolutional recurrent layer"
    units, columns = recurrent_kernel.shape
    return _BY_GATES.get(columns // max(units, 1), "custom recurrent layer")


def _from_classes(saved: SavedModel, tensors: Tensors) -> list[Layer]:
    """The newer format keeps order only within a class, so shapes must settle the rest."""
    if not saved.weights:
        raise InputError(
            "It holds the weights of a subclassed Keras model, whose wiring is in its code. Put "
            "its layers in a keras.Sequential, and save that."
        )
    groups: dict[str, list[Layer]] = {}
    for name in sorted(saved.weights, key=class_and_count):
        weights, label = saved.weights[name], class_and_count(name)[0]
        is_dense = len(weights) == 2 and tensors[weights[0]].ndim == 2
        kind = "Dense" if label == "timedistributed" and is_dense else _CLASSES.get(label)
        if label == "bidirectional":
            return [Layer(name, "Bidirectional", weights)]
        if kind is None:
            raise InputError(
                f"It holds weights alone, and so does not say where its layer {name!r} stands, "
                f"or what it does. {_SAVE_WHOLE}"
            )
        groups.setdefault(kind, []).append(Layer(name, kind, weights))
    recurrent = _only_order([groups[kind] for kind in RECURRENT if kind in groups], tensors)
    dense = groups.get("Dense", [])
    if recurrent:
        _require_behind(dense, recurrent, tensors)
    return [*groups.get("Masking", []), *groups.get("Embedding", []), *recurrent, *dense]


def _only_order(queues: list[list[Layer]], tensors: Tensors) -> list[Layer]:
    if len(queues) < 2:
        return queues[0] if queues else []
    few = sum(map(len, queues)) <= _MOST_ORDERED_LAYERS
    orders = list(islice(_orders(queues, None, tensors), 2)) if few else []
    if len(orders) != 1:
        names = listing(layer.name for queue in queues for layer in queue)
        raise InputError(
            f"It holds weights alone, and their shapes do not settle the order of {names}. "
            + _SAVE_WHOLE
        )
    return orders[0]


def _orders(
    queues: list[list[Layer]], width: int | None, tensors: Tensors
) -> Iterator[list[Layer]]:
    """Each way to interleave the queues in which every layer fits the one before."""
    if not any(queues):
        yield []
    for queue in queues:
        if queue and width in (None, len(tensors[queue[0].weights[0]])):
            rest = [other[1:] if other is queue else other for other in queues]
            for order in _orders(rest, len(tensors[queue[0].weights[1]]), tensors):
                yield [queue[0], *order]


def _require_behind(dense: list[Layer], recurrent: list[Layer], tensors: Tensors) -> None:
    """Refuse a Dense layer that may feed a recurrent one, unless it alone could be the head."""
    intakes = [len(tensors[layer.weights[0]]) for layer in recurrent]
    width = len(tensors[recurrent[-1].weights[1]])
    for layer in dense:
        takes, gives = tensors[layer.weights[0]].shape
        may_be_inside = gives in intakes and (takes != width or layer is not dense[-1])
        if may_be_inside or (takes == gives and gives in intakes):
            raise InputError(
                f"It holds weights alone, and its {layer} may stand in front of a recurrent "
                f"layer. {_SAVE_WHOLE}"
            )
        width = gives
