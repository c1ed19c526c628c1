"""The state dict of PyTorch's RNN, GRU and LSTM layers or cells, with what lies around them."""

import re
from dataclasses import replace
from functools import partial
from itertools import pairwise, permutations

from glassgauge.core.errors import InputError, listing, suggestion
from glassgauge.core.notices import Assumption
from glassgauge.core.typing import Floats
from glassgauge.io.checkpoint import Checkpoint
from glassgauge.io.formats.stand_ins import UNSEEN
from glassgauge.io.layouts import first_state
from glassgauge.io.layouts.activation import settled_activation
from glassgauge.io.layouts.gated import kind_of, layer_from
from glassgauge.io.layouts.key_map import KeyMap, require_roles
from glassgauge.io.layouts.reading import OPTIONS, Reading, settled, unused_weights
from glassgauge.io.layouts.torch.rewritten import require_plain
from glassgauge.io.layouts.torch.wiring import Core, wiring_of
from glassgauge.models import ElmanCell, RecurrentStack
from glassgauge.models.cells import Cell
from glassgauge.models.weights import frozen_weights, require_shapes

_RECURRENT_WEIGHT = re.compile(r"(?P<prefix>(.*\.)?)weight_hh(?P<suffix>(_l\d+)?(_reverse)?)")
_OPTIMISER_STATE = re.compile(r"(^|\.)state\.\d+\.\w+$")
_SIDE_BY_SIDE = re.compile(r"enc|dec|fwd|bwd|forw|backw|rev|(^|[._])[fb]w?([._]|$)", re.I)
_OF_MODULE = re.compile(r"(^|\.)(weight|bias)(_[ih]h\w*)?$")
_PARTS = ("weight_hh", "weight_ih", "bias_hh", "bias_ih")
_MOST_TO_ORDER = 6


def matches(checkpoint: Checkpoint) -> bool:
    return bool(modules_in(checkpoint))


def modules_in(checkpoint: Checkpoint) -> dict[str, list[str]]:
    """Each recurrent module's prefix, with the suffixes of its layers."""
    suffixes: dict[str, list[str]] = {}
    for found in filter(None, map(_RECURRENT_WEIGHT.fullmatch, checkpoint.tensors)):
        suffixes.setdefault(found["prefix"], []).append(found["suffix"])
    return suffixes


def build(
    checkpoint: Checkpoint, activation: str | None, readout: str | None, key_map: KeyMap
) -> Reading[RecurrentStack]:
    roles = ("layers", "embedding", "input", "head", *first_state.NAMES, "W_h")
    require_roles(key_map, roles, "a PyTorch model")
    checkpoint.require_unpickled(filter(_OF_MODULE.search, checkpoint.pickled))
    tensors = {n: t for n, t in checkpoint.tensors.items() if not _OPTIMISER_STATE.search(n)}
    checkpoint = replace(checkpoint, tensors=tensors)
    require_plain(checkpoint)
    suffixes = modules_in(checkpoint)
    chosen = _named(key_map["layers"], list(suffixes)) if "layers" in key_map else list(suffixes)
    read = {prefix: _module(checkpoint, prefix, suffixes[prefix], activation) for prefix in chosen}
    modules = {prefix: reading.model for prefix, reading in read.items()}
    warnings = [warning for reading in read.values() for warning in reading.warnings]
    if "layers" not in key_map and len(chosen) > 1:
        chosen = _in_a_row(modules)
        warnings.append(
            Assumption(
                f"Assumed that {' → '.join(prefix[:-1] for prefix in chosen)} run in a row, "
                "with nothing between or around them. Confirm it with --check, or set "
                "--map layers=…"
            )
        )
    layers = [layer for prefix in chosen for layer in modules[prefix]]
    if activation is not None and not any(isinstance(layer, ElmanCell) for layer in layers):
        raise InputError(f"PyTorch's {layers[0].kind} has fixed activations. Drop --activation.")
    core = Core(chosen, [prefix for prefix in suffixes if prefix not in chosen], layers)
    wiring = wiring_of(tensors, core, key_map)
    started = first_state.by_name(checkpoint, layers, key_map, chosen, core.others)
    layers, warnings = started.layers, warnings + started.warnings
    if core.others and not started.used:
        warnings.append(
            Assumption("The chosen layers start from a state of 0, whatever the others pass on.")
        )
    if wiring.input is not None:
        layers[0] = _with_input_map(layers[0], *_linear(checkpoint, wiring.input))
    W_y, b_y = (None, None) if wiring.head is None else _linear(checkpoint, wiring.head)
    readout, of_readout = settled("readout", readout, checkpoint.settings.get("readout"), "linear")
    embedding = None if wiring.embedding is None else _linear(checkpoint, wiring.embedding)[0]
    around = [prefix for prefix in (wiring.embedding, wiring.input, wiring.head) if prefix]
    used = [prefix + part + end for prefix in chosen for end in suffixes[prefix] for part in _PARTS]
    used += [prefix + part for prefix in around for part in ("weight", "bias")]
    if loose := [name for name in used if name in checkpoint.settings]:
        raise InputError(f"Its {listing(loose)} must be saved as an array of numbers.")
    unused = unused_weights(checkpoint, used + started.used, partial(_is_placed, checkpoint))
    warnings += wiring.warnings + unused + of_readout * bool(wiring.head)
    unseen = [
        f"{name.removesuffix(UNSEEN)[:-1]} ({kind})"
        for name, kind in checkpoint.settings.items()
        if name.endswith(UNSEEN) and not OPTIONS.match(name)
    ]
    if unseen:
        warnings.append(
            f"These modules change values in ways that weights don't show, and were not run: "
            f"{listing(unseen)}. Confirm the reading with --check."
        )
    return Reading(RecurrentStack(tuple(layers), embedding, W_y, b_y, readout), warnings)


def _is_placed(checkpoint: Checkpoint, name: str) -> bool:
    """Whether the wiring has accounted for it. A norm or a bare parameter may act in the step."""
    weight = checkpoint.tensors.get(re.sub(r"bias$", "weight", name))
    is_norm = name.endswith(("weight", "bias")) and (weight is None or weight.ndim < 2)
    return bool(_OF_MODULE.search(name)) and not is_norm


def _named(text: str, prefixes: list[str]) -> list[str]:
    names = [prefix.removesuffix(".") for prefix in prefixes]
    for name in text.split("+"):
        if name not in names:
            raise InputError(
                f"It has no recurrent module {name!r}, which --map gives for layers. "
                f"It has {listing(names)}.{suggestion(name, names)}"
            )
    return [prefixes[names.index(name)] for name in text.split("+")]


def _module(
    checkpoint: Checkpoint, prefix: str, suffixes: list[str], activation: str | None
) -> Reading[list[Cell]]:
    """The layers of one module, from the bottom up."""
    if backward := [end for end in suffixes if end.endswith("_reverse")]:
        raise InputError(
            f"It holds a bidirectional layer ({prefix}weight_hh{backward[0]}), whose state depends "
            "on the future, and glassgauge reads only forward layers. For the first forward layer "
            f"alone, set --map {_plain_map(checkpoint, prefix, '_l0')}"
        )
    if f"{prefix}weight_hr_l0" in checkpoint.tensors:
        raise InputError(
            f"It holds a projected LSTM ({prefix}weight_hr_l0, from proj_size), which can't be "
            "run from its weights."
        )
    ordered = [f"_l{number}" for number in range(len(suffixes))] if suffixes != [""] else [""]
    if missing := [end for end in ordered if end not in suffixes]:
        raise InputError(f"It lacks the layer {prefix}weight_hh{missing[0]}. Save the whole model.")
    if f"{prefix}weight_ih_l{len(ordered)}" in checkpoint.tensors:
        raise InputError(f"It lacks {prefix}weight_hh_l{len(ordered)}. Save the whole model.")
    layers: list[Cell] = []
    warnings: list[str] = []
    for end in ordered:
        names, function = [prefix + part + end for part in _PARTS], "tanh"
        if names[1] not in checkpoint.tensors:
            raise InputError(f"It has no input weights {names[1]}. Found: {checkpoint.contents()}.")
        if kind_of(names[0], checkpoint.tensors[names[0]].shape) is ElmanCell:
            own = checkpoint.settings.get(f"{prefix}nonlinearity")
            function, warnings = (
                settled("activation", activation, str(own).lower(), "tanh")
                if own
                else settled_activation(checkpoint, prefix, activation, "tanh", ("tanh", "relu"))
            )
        present = [name for name in names if name in checkpoint.tensors]
        weights = {name: frozen_weights(name, checkpoint.tensors[name]) for name in present}
        layers.append(layer_from(weights, names, function))
    return Reading(layers, warnings)


def _plain_map(checkpoint: Checkpoint, prefix: str, end: str) -> str:
    names = zip(("W_h", "W_x", "b_h", "b_x"), (prefix + p + end for p in _PARTS), strict=True)
    return ",".join(f"{role}={name}" for role, name in names if name in checkpoint.tensors)


def _in_a_row(modules: dict[str, list[Cell]]) -> list[str]:
    """The order of separate modules, where their numbers or else their sizes settle it."""

    def fits(order: tuple[str, ...] | list[str]) -> bool:
        return all(
            modules[a][-1].hidden_size == modules[b][0].input_size for a, b in pairwise(order)
        )

    by_number = sorted(modules, key=first_state.by_number)
    if len({re.sub(r"_?\d+", "", prefix) for prefix in modules}) == 1 and fits(by_number):
        return by_number
    parents, _, names = zip(*(prefix[:-1].rpartition(".") for prefix in modules), strict=True)
    siblings = len(set(parents)) == 1 and not any(map(_SIDE_BY_SIDE.search, names))
    if siblings and len(modules) <= _MOST_TO_ORDER:
        orders = [order for order in permutations(modules) if fits(order)]
        if len(orders) == 1:
            return list(orders[0])
    first, second, *_ = (prefix[:-1] for prefix in modules)
    raise InputError(
        f"It holds several recurrent modules ({listing(prefix[:-1] for prefix in modules)}), and "
        f"weights don't show how they are wired. Choose one, as with --map layers={first}, or "
        f"several that run in a row, as with --map layers={first}+{second}"
    )


def _linear(checkpoint: Checkpoint, prefix: str) -> tuple[Floats, Floats | None]:
    names = [name for name in (prefix + "weight", prefix + "bias") if name in checkpoint.tensors]
    weights = {name: frozen_weights(name, checkpoint.tensors[name]) for name in names}
    weight = weights[prefix + "weight"]
    shapes = {prefix + "weight": weight.shape, prefix + "bias": weight.shape[:1]}
    require_shapes(weights, shapes, f"{prefix}weight has {len(weight)} rows")
    return weight, weights.get(prefix + "bias")


def _with_input_map(layer: Cell, weight: Floats, bias: Floats | None) -> Cell:
    """The layer with a linear map in front of it folded in."""
    b = layer.b if bias is None else layer.b + layer.W_x @ bias
    return replace(layer, W_x=layer.W_x @ weight, b=b)
