"""Keras models: an embedding, a chain of recurrent layers, and a Dense head."""

import re
from typing import Any

from glassgauge.core.errors import InputError, listing
from glassgauge.core.notices import Assumption
from glassgauge.io.checkpoint import Checkpoint
from glassgauge.io.formats.keras import SavedModel
from glassgauge.io.layouts.keras.cells import CellReader
from glassgauge.io.layouts.keras.guess import guessed_layers
from glassgauge.io.layouts.keras.layers import RECURRENT, Layer, recorded_layers
from glassgauge.io.layouts.reading import Reading, unused_weights
from glassgauge.io.layouts.unsupported import SOFTMAX_LEFT_OUT, head_not_run, refusal
from glassgauge.models import RecurrentStack

_OTHER_RECURRENT = re.compile("Bidirectional|LSTM|GRU|RNN|recurrent")


def build(
    checkpoint: Checkpoint, saved: SavedModel, activation: str | None
) -> Reading[RecurrentStack]:
    tensors = checkpoint.tensors
    reader = CellReader(tensors, saved.version, activation)
    layers = (
        recorded_layers(saved, saved.config) if saved.config else guessed_layers(saved, tensors)
    )
    body = _body(layers, checkpoint)
    if any(layer.kind == "Masking" or layer.config.get("mask_zero") for layer in body):
        reader.warnings.append(
            "The model skips masked steps, and here every step is run. Give data without padding."
        )
    body = [layer for layer in body if not layer.is_transparent]
    used = [name for layer in body for name in layer.weights]
    if not saved.config:
        reader.warnings.append(
            Assumption(
                "The file holds weights alone. Assumed that its layers form a chain "
                f"({listing(layer.name for layer in body)}) that runs forwards, without a mask. "
                "--check can confirm it."
            )
        )
    embedding = None
    if body[0].kind == "Embedding":
        if len(body[0].weights) != 1:
            raise refusal(f"a quantised or unbuilt {body[0]}")
        embedding = tensors[body.pop(0).weights[0]]
    cells = tuple(cell for layer in body for cell in reader.cells(layer))
    behind = _layers_after(layers, body[-1])
    head = _dense_head(behind, body[-1], cells[-1].hidden_size, checkpoint, reader)
    if head:
        used += [name for layer in behind for name in layer.weights]
    elif names := [str(layer) for layer in behind if not layer.is_transparent]:
        reader.warnings.append(head_not_run(names))
    warnings = reader.warnings + unused_weights(checkpoint, used, placed=lambda _: True)
    return Reading(RecurrentStack(cells, embedding, **head), warnings)


def _body(layers: list[Layer], checkpoint: Checkpoint) -> list[Layer]:
    """The layers from the input to the top recurrent one."""
    for layer in layers:
        if layer.kind not in RECURRENT and _OTHER_RECURRENT.search(layer.kind):
            raise refusal(f"the {layer}")
    recurrent = [layer for layer in layers if layer.kind in RECURRENT]
    if not recurrent:
        raise InputError(
            f"This Keras model has no SimpleRNN, GRU or LSTM among its own layers: "
            f"{listing(map(str, layers))}. If one is in a nested model, save that alone. "
            f"Its weights: {checkpoint.contents() or 'none'}."
        )
    by_name = {layer.name: layer for layer in layers}
    body = [recurrent[-1]]
    while body[0].sources:
        (name, output), *others = body[0].sources
        if others:
            raise refusal(f"an initial state, a second input or a second call for {body[0]}")
        below = by_name[name]
        if output or below in body:
            raise refusal(f"a state of {below} as the input of {body[0]}")
        is_first_embedding = below.kind == "Embedding" and _is_fed_ids(below, by_name)
        if not (below.kind in RECURRENT or below.is_transparent or is_first_embedding):
            raise refusal(f"the {below} in front of a recurrent layer")
        body.insert(0, below)
    if aside := [str(layer) for layer in recurrent if layer not in body]:
        raise refusal(f"recurrent layers side by side ({listing(aside)} and {body[-1]})")
    return body


def _is_fed_ids(layer: Layer, by_name: dict[str, Layer]) -> bool:
    """Whether no recurrent layer or other embedding stands in front of it."""
    for _ in by_name:
        if not layer.sources:
            return True
        layer = by_name[layer.sources[0][0]]
        if layer.kind in (*RECURRENT, "Embedding"):
            break
    return False


def _layers_after(layers: list[Layer], top: Layer) -> list[Layer]:
    reached = {top.name: top}
    for layer in layers:
        if any(name in reached for name, _ in layer.sources):
            reached[layer.name] = layer
    return list(reached.values())[1:]


def _dense_head(
    behind: list[Layer], top: Layer, units: int, checkpoint: Checkpoint, reader: CellReader
) -> dict[str, Any]:
    """The stack's arguments for one Dense layer and its activation. Empty for any other head."""
    steps = zip([top, *behind], behind, strict=False)
    is_chain = all(layer.sources == [(before.name, 0)] for before, layer in steps)
    working = [layer for layer in behind if not layer.is_transparent]
    if not (is_chain and working and working[0].kind == "Dense"):
        return {}
    dense, *rest = working
    kernel, *bias = (checkpoint.tensors[name] for name in dense.weights)
    is_whole = len(bias) == dense.config.get("use_bias", len(bias)) and kernel.dtype.kind == "f"
    names = [dense.config.get("activation", "linear"), *map(_function_of, rest)]
    name, *further = [name for name in names if name != "linear"] or ["linear"]
    is_softmax = name in ("softmax", "log_softmax")
    readout = "linear" if is_softmax else reader.function(name)
    if further or readout is None or len(kernel) != units or not is_whole:
        return {}
    if is_softmax:
        reader.warnings.append(SOFTMAX_LEFT_OUT)
    if not dense.config:
        reader.warnings.append(
            Assumption(f"Assumed that {dense} is the head, and has no activation.")
        )
    return {"W_y": kernel.T, "b_y": bias[0] if bias else None, "readout": readout}


def _function_of(layer: Layer) -> object:
    if layer.kind == "Activation":
        return layer.config["activation"]
    plain_relu = not any(layer.config.get(key) for key in ("negative_slope", "threshold"))
    if layer.kind == "ReLU" and plain_relu and layer.config.get("max_value") is None:
        return "relu"
    return "softmax" if layer.kind == "Softmax" else f"the layer {layer}"
