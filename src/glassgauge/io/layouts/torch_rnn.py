"""The state dict of a `torch.nn.RNN`, alone or in a module with a linear head."""

import re

from glassgauge.core.errors import InputError, listing
from glassgauge.core.typing import Floats
from glassgauge.io.checkpoint import Checkpoint
from glassgauge.io.layouts.common import Reading, overridden, unused_weights
from glassgauge.models import Rnn
from glassgauge.models.weights import frozen_weights, require_shapes

_RECURRENT_WEIGHT = re.compile(r"(?P<prefix>(.*\.)?)weight_hh(?P<suffix>(_l\d+)?(_reverse)?)")
_GATED_LAYERS = {3: "a GRU", 4: "an LSTM"}
# A layer in front of the RNN can have the very shape of a head, and only its name tells.
_INPUT_LAYER = re.compile(r"(^|[._])(emb[a-z]*|enc[a-z]*|inp[a-z]*|in|wte)([._\d]|$)", re.I)


def matches(checkpoint: Checkpoint) -> bool:
    return any(_RECURRENT_WEIGHT.fullmatch(name) for name in checkpoint.tensors)


def build(checkpoint: Checkpoint, activation: str | None, readout: str | None) -> Reading[Rnn]:
    prefix, suffix = _only_layer(checkpoint)
    layer = _layer_weights(checkpoint, prefix, suffix)
    W_x, W_h, *biases = layer.values()
    head, warnings = _head(checkpoint, len(W_h))
    warnings += unused_weights(checkpoint, [*layer, *head])

    recorded = checkpoint.settings.get(
        f"{prefix}nonlinearity", checkpoint.settings.get("activation")
    )
    warnings += overridden("activation", activation, recorded)
    if activation is None and recorded is None:
        warnings.append(
            "The model does not record its activation; assumed tanh. Set --activation to change it."
        )
    recorded_readout = checkpoint.settings.get("readout")
    warnings += overridden("readout", readout, recorded_readout)
    if head and readout is None and recorded_readout is None:
        warnings.append(
            "The model does not record its readout; assumed linear. Set --readout to change it."
        )
    W_y, b_y, *_ = [*head.values(), None, None]
    model = Rnn(
        W_h,
        W_x,
        W_y,
        sum(biases) if biases else None,
        b_y,
        activation=activation or recorded or "tanh",
        readout=readout or recorded_readout or "linear",
    )
    return Reading(model, warnings)


def _only_layer(checkpoint: Checkpoint) -> tuple[str, str]:
    """The text before and after `weight_hh` in the name of the one recurrent layer."""
    layers = [found for name in checkpoint.tensors if (found := _RECURRENT_WEIGHT.fullmatch(name))]
    for layer in layers:
        shape = checkpoint.tensors[layer.string].shape
        for gates, kind in _GATED_LAYERS.items():
            if len(shape) == 2 and shape[0] == gates * shape[1]:
                raise InputError(
                    f"It holds {kind} ({layer.string} has shape {shape}), and glassgauge reads "
                    "only plain recurrent layers, such as torch.nn.RNN."
                )
    if len(layers) > 1:
        both_ways = any(layer.string.endswith("_reverse") for layer in layers)
        raise InputError(
            f"It holds {'a bidirectional RNN' if both_ways else 'several recurrent layers'} "
            f"({listing(layer.string for layer in layers)}), and glassgauge reads one forward "
            "layer. Save that layer's weights alone."
        )
    return layers[0]["prefix"], layers[0]["suffix"]


def _layer_weights(checkpoint: Checkpoint, prefix: str, suffix: str) -> dict[str, Floats]:
    """The input weights, the recurrent weights and any biases, in that order."""
    names = [prefix + part + suffix for part in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")]
    if names[0] not in checkpoint.tensors:
        raise InputError(f"It has no input weights {names[0]}. Found: {checkpoint.contents()}.")
    layer = {n: frozen_weights(n, checkpoint.tensors[n]) for n in names if n in checkpoint.tensors}
    hidden, inputs = (*layer[names[1]].shape, 1)[0], (1, *layer[names[0]].shape)[-1]
    shapes = [(hidden, inputs), (hidden, hidden), (hidden,), (hidden,)]
    require_shapes(layer, dict(zip(names, shapes, strict=True)), f"{names[1]} has {hidden} rows")
    return layer


def _head(checkpoint: Checkpoint, hidden: int) -> tuple[dict[str, Floats], list[str]]:
    """The weight and any bias of the one linear layer that fits the state, with a warning."""
    tensors = checkpoint.tensors
    later_layers = [
        name
        for name, tensor in tensors.items()
        if name.endswith("weight") and tensor.ndim == 2 and not _INPUT_LAYER.search(name)
    ]
    fitting = [name for name in later_layers if tensors[name].shape[1] == hidden]
    if not fitting:
        return {}, []
    if len(later_layers) > 1:
        return {}, [
            f"There are several linear layers ({listing(later_layers)}), so none was taken as the "
            "read-out. To name one, save the model in the plain layout, with it as W_y."
        ]
    names = [fitting[0], fitting[0].removesuffix("weight") + "bias"]
    head = {name: frozen_weights(name, tensors[name]) for name in names if name in tensors}
    return head, [f"Assumed that {fitting[0]} is the read-out, because it fits the hidden state."]
