"""The state dict of a `torch.nn.RNN`, alone or in a module with a linear head."""

import re
from dataclasses import replace
from itertools import pairwise

from glassgauge.core.errors import InputError, listing
from glassgauge.core.typing import Floats
from glassgauge.io.checkpoint import Checkpoint
from glassgauge.io.layouts.common import Reading, overridden, unused_weights
from glassgauge.models import Rnn
from glassgauge.models.token_network import ElmanStack
from glassgauge.models.weights import frozen_weights, require_shapes

_RECURRENT_WEIGHT = re.compile(r"(?P<prefix>(.*\.)?)weight_hh(?P<suffix>(_l\d+)?(_reverse)?)")
_GATED_LAYERS = {3: "a GRU", 4: "an LSTM"}
# A layer in front of the RNN can have the very shape of a head, and only its name tells.
_INPUT_LAYER = re.compile(r"(^|[._])(emb[a-z]*|enc[a-z]*|inp[a-z]*|in|wte)([._\d]|$)", re.I)


def matches(checkpoint: Checkpoint) -> bool:
    return any(_RECURRENT_WEIGHT.fullmatch(name) for name in checkpoint.tensors)


def build(checkpoint: Checkpoint, activation: str | None, readout: str | None) -> Reading[Rnn]:
    return _layer_with_head(checkpoint, *_only_layer(checkpoint), activation, readout)


def build_stack(checkpoint: Checkpoint, activation: str | None) -> Reading[ElmanStack]:
    """All the layers of one `torch.nn.RNN`, behind the token embedding if there is one."""
    found = _plain_layers(checkpoint)
    prefix, suffixes = found[0]["prefix"], [f"_l{number}" for number in range(len(found))]
    if {layer.string for layer in found} != {f"{prefix}weight_hh{end}" for end in suffixes}:
        prefix, suffixes[0] = _only_layer(checkpoint)
    weights = [_layer_weights(checkpoint, prefix, suffix) for suffix in suffixes]
    embedding = _embedding(checkpoint, next(iter(weights[0].values())).shape[1])
    taken = {*embedding, *(name for layer in weights[:-1] for name in layer)}
    rest = {name: tensor for name, tensor in checkpoint.tensors.items() if name not in taken}
    top = _layer_with_head(
        replace(checkpoint, tensors=rest), prefix, suffixes[-1], activation, None
    )
    layers = [
        Rnn(W_h, W_x, b_h=sum(biases) if biases else None, activation=top.model.activation)
        for W_x, W_h, *biases in (layer.values() for layer in weights[:-1])
    ] + [top.model]
    for number, (below, above) in enumerate(pairwise(layers), 1):
        if above.input_size != below.hidden_size:
            raise InputError(
                f"The shapes disagree. Layer {number} takes {above.input_size} inputs, "
                f"but the layer below has {below.hidden_size} units."
            )
    warnings = [f"Assumed that {name} embeds the tokens." for name in embedding] + top.warnings
    return Reading(ElmanStack(tuple(layers), next(iter(embedding.values()), None)), warnings)


def _embedding(checkpoint: Checkpoint, inputs: int) -> dict[str, Floats]:
    """The table (tokens, inputs) in front of the RNN. Without one, its inputs are one-hot."""
    tensors = checkpoint.tensors
    tables = [name for name, t in tensors.items() if name.endswith("weight") and t.ndim == 2]
    in_front = [name for name in tables if _INPUT_LAYER.search(name)]
    fitting = [
        name
        for name in in_front or tables
        if tensors[name].shape[1] == inputs and name.removesuffix("weight") + "bias" not in tensors
    ]
    if not in_front and len(tables) == 1 and tensors[tables[0]].shape == (inputs, inputs):
        return {}  # A head for one-hot inputs.
    if len(fitting) > 1 or len(in_front) > len(fitting):
        raise InputError(
            f"It is unclear how tokens enter the RNN ({listing(in_front or fitting)}). Expected "
            "one-hot inputs or one embedding. Save the states, and give them as --activations."
        )
    return {name: frozen_weights(name, tensors[name]) for name in fitting}


def _layer_with_head(
    checkpoint: Checkpoint, prefix: str, suffix: str, activation: str | None, readout: str | None
) -> Reading[Rnn]:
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


def _plain_layers(checkpoint: Checkpoint) -> list[re.Match[str]]:
    layers = [found for name in checkpoint.tensors if (found := _RECURRENT_WEIGHT.fullmatch(name))]
    for layer in layers:
        shape = checkpoint.tensors[layer.string].shape
        for gates, kind in _GATED_LAYERS.items():
            if len(shape) == 2 and shape[0] == gates * shape[1]:
                raise InputError(
                    f"It holds {kind} ({layer.string} has shape {shape}), and glassgauge reads "
                    "only plain recurrent layers, such as torch.nn.RNN."
                )
    return layers


def _only_layer(checkpoint: Checkpoint) -> tuple[str, str]:
    """The text before and after `weight_hh` in the name of the one recurrent layer."""
    layers = _plain_layers(checkpoint)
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
