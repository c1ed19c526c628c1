"""The plain layout of an RNN: W_h and W_x, and optionally a read-out, biases, a leak and more."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import count, takewhile
from typing import Any

import numpy as np

from glassgauge.core.errors import InputError
from glassgauge.core.notices import Assumption
from glassgauge.core.typing import Array, Floats
from glassgauge.io.checkpoint import Checkpoint
from glassgauge.io.layouts import first_state
from glassgauge.io.layouts.activation import settled_activation
from glassgauge.io.layouts.gated import kind_of, layer_from
from glassgauge.io.layouts.head_reads import with_head_reads
from glassgauge.io.layouts.key_map import NONE, KeyMap, Picked, only_prefix, pick, require_roles
from glassgauge.io.layouts.leak import unused_leak, with_leak
from glassgauge.io.layouts.native import diagonal
from glassgauge.io.layouts.reading import Asked, Reading, settled, unused_weights
from glassgauge.io.metadata import read_record, write_record
from glassgauge.models import DelayTask, ElmanCell, GruCell, RecurrentStack, Rnn
from glassgauge.models.cells import ELMAN_ACTIVATIONS, Cell
from glassgauge.models.weights import frozen_weights

_OF_RNN = ("W_h", "W_x", "W_y", "b_h", "b_y")
_OF_LAYER = ("W_h", "W_x", "b_h", "b_x", "leak")
_GATE_ORDER = {"GRU": "r, z, n, with r applied after W_h", "LSTM": "i, f, g, o"}


def matches(checkpoint: Checkpoint) -> bool:
    return bool(checkpoint.prefixes("W_h"))


def build(checkpoint: Checkpoint, asked: Asked, key_map: KeyMap) -> Reading[Rnn | RecurrentStack]:
    if "W_h" in key_map:
        prefix = "".join(key_map["W_h"].removesuffix(".T").rpartition(".")[:2])
    else:
        prefix = only_prefix(checkpoint.prefixes("W_h"), key_map, "networks")
    present = {
        *key_map,
        *(n.removeprefix(prefix) for n in checkpoint.tensors | checkpoint.settings),
    }
    suffixes = ["", *takewhile(lambda end: f"W_h{end}" in present, (f"_l{n}" for n in count(1)))]
    roles = [role + end for end in suffixes for role in _OF_LAYER]
    roles += ["W_y", "b_y", "embedding", "D"]
    of_start = [role + end for end in suffixes for role in first_state.NAMES]
    require_roles(key_map, [*roles, *of_start, "layers"], "the plain layout")
    picked = pick(checkpoint, roles, prefix, key_map)
    weights = picked.values
    for role in (role + end for end in suffixes for role in ("W_h", "W_x")):
        if role not in weights:
            raise InputError(
                f"It has no {'input' if 'x' in role else 'recurrent'} weights {role}. Add them, "
                f"or name them with --map {role}=NAME. Found: {checkpoint.contents()}."
            )
    record = read_record(checkpoint)
    recorded = {
        name: record.get(name, checkpoint.setting(prefix, name))
        for name in ("activation", "readout", "head_reads")
    }
    if record.get("activation") == "relu-pre":  # That of an `Rnn`, which has no choice.
        recorded["head_reads"] = "state"
    readout, of_readout = settled("readout", asked.readout, recorded["readout"], "linear")
    warnings = of_readout * ("W_y" in weights)
    if diagonal.is_plain_diagonal(weights):
        diagonal.require_applicable(asked)
        mapped = pick(checkpoint, key_map.keys() & of_start, prefix, key_map).values
        activation = asked.activation or recorded["activation"]
        linear = diagonal.from_plain(weights | mapped, activation, readout)
        unused = unused_weights(checkpoint, picked.names.values())
        return Reading(linear.model, [*unused, *linear.warnings, *warnings])
    if "D" in key_map and "D" in weights:
        raise InputError("The skip term D is read only with a diagonal W_h. Take it out of --map.")
    used = [name for role, name in picked.names.items() if role != "D"]
    arrays = {role: _standard(role, value) for role, value in weights.items() if role != "D"}
    unrecorded = partial(settled_activation, checkpoint, prefix, possible=ELMAN_ACTIVATIONS)
    layers = [
        _layer(arrays, end, asked.activation, recorded["activation"], unrecorded)
        for end in suffixes
    ]
    starts = pick(checkpoint, of_start, prefix, key_map)
    started = _started([layer.model for layer in layers], starts, suffixes, key_map)
    stack = RecurrentStack(
        tuple(started.layers),
        arrays.get("embedding"),
        *_readout_weights(arrays, layers[-1].model.hidden_size),
        readout,
    )
    of_layers = [warning for layer in layers for warning in layer.warnings]
    # Before a linear layer's own leak is folded into its weights.
    leaky = with_leak(stack, asked.leak, whole=bool(record))
    headed = with_head_reads(leaky.model, asked.head_reads, recorded["head_reads"])
    warnings = [
        *_first_states_as_biases(picked),
        *unused_weights(checkpoint, used + started.used),
        *of_layers,
        *started.warnings,
        *(unused_leak(checkpoint, prefix, stack) if asked.leak is None else []),
        *leaky.warnings,
        *warnings,
        *headed.warnings,
    ]
    model = headed.model.simplest()
    return Reading(
        replace(model, task=_task(record)) if isinstance(model, Rnn) else model, warnings
    )


def export(model: Rnn) -> tuple[dict[str, Array], dict[str, str]]:
    """The tensors and metadata of our own file for this model."""
    tensors = {name: getattr(model, name) for name in _OF_RNN if getattr(model, name).size}
    task = model.task.to_options() if model.task else None
    return tensors, write_record(
        "rnn", activation=model.activation, readout=model.readout, task=task
    )


def _started(
    layers: list[Cell], picked: Picked, suffixes: list[str], key_map: KeyMap
) -> first_state.Started:
    started = first_state.Started(layers)
    for role in first_state.NAMES:
        # A c0 on a layer that has no c is kept, so that it is not passed over in silence.
        own = [
            role + end
            for end, layer in zip(suffixes, layers, strict=True)
            if role[0] in layer.parts or role + end in picked.values
        ]
        given = [name for name in own if name in picked.values]
        # One array may hold every layer's, as PyTorch has it.
        if given == [role] and getattr(picked.values[role], "ndim", 0) == 3:
            own = given
        if given:
            names = [picked.names.get(name, NONE) for name in own]
            values = [picked.values.get(name) for name in own]
            first_state.start(started, role, names, values, mapped=bool(key_map.keys() & given))
    return started


def _first_states_as_biases(picked: Picked) -> list[str]:
    return [
        f"--map makes a bias of {name}, which is named like a first state. If it is one, set "
        f"{first_state.role_of(name)}={name} instead."
        for role, name in picked.names.items()
        if role.startswith("b_") and first_state.role_of(name)
    ]


def _standard(role: str, value: Any) -> Floats:
    """A number or a vector where a matrix is meant, or a column where a vector is, put right."""
    if role.startswith("W_h") and isinstance(value, np.ndarray) and value.size > 1:
        kind_of(role, value.shape)  # The limit on units comes before the copy.
    weights = frozen_weights(role, value)
    if role.startswith("W_h") and weights.size == 1:
        return weights.reshape(1, 1)
    if role.startswith("W_x") and weights.ndim < 2:
        return weights.reshape(-1, 1)
    if role == "W_y" and weights.ndim < 2:
        return weights.reshape(1, -1)
    is_vector = role.startswith(("b_", "leak")) and weights.size == max(weights.shape, default=1)
    return weights.reshape(-1) if is_vector else weights


def _layer(
    arrays: dict[str, Floats],
    end: str,
    given: str | None,
    recorded: Any,
    unrecorded: Callable[[str | None, str], tuple[str, list[str]]],
) -> Reading[Cell]:
    names = [role + end for role in _OF_LAYER[:4]]
    kind = kind_of(names[0], arrays[names[0]].shape)
    if kind is ElmanCell and recorded is None:
        activation, warnings = unrecorded(given, "linear")
    elif kind is ElmanCell:
        activation, warnings = settled("activation", given, recorded, "linear")
    else:
        activation, warnings = settled("activation", given, recorded or given or "tanh", "tanh")
        warnings.append(
            Assumption(
                f"Assumed from its shape that {names[0]} is PyTorch's {kind.kind}, whose gates are "
                f"{_GATE_ORDER[kind.kind]}. Other libraries differ: confirm it with --check."
            )
        )
    if kind is GruCell and names[2] in arrays and names[3] not in arrays:
        warnings.append(
            f"The GRU's only bias is {names[2]}, which the reset gate scales. If it belongs with "
            f"the input weights, call it {names[3]}."
        )
    layer, leak = layer_from(arrays, names, activation), arrays.get("leak" + end)
    if leak is None:
        return Reading(layer, warnings)
    if not isinstance(layer, ElmanCell):
        raise InputError(f"Its {layer.kind} layer can't have a leak. Set --map leak{end}=none.")
    if leak.shape not in ((1,), (layer.hidden_size,)) or leak.min() < 0 or leak.max() > 1:
        raise InputError(
            f"leak{end} must be one number or one for each of the {layer.hidden_size} units, from "
            "0 to 1, in h ← (1 − leak)·h + leak·f(…). For a time constant τ, give dt/τ."
        )
    return Reading(replace(layer, leak=np.broadcast_to(leak, layer.hidden_size)), warnings)


def _readout_weights(arrays: dict[str, Floats], hidden: int) -> tuple[Floats | None, Floats | None]:
    W_y, b_y = arrays.get("W_y"), arrays.get("b_y")
    if W_y is None and b_y is not None and b_y.size:
        raise InputError("There is an output bias b_y but no read-out W_y. Add W_y, or drop b_y.")
    if W_y is not None and W_y.shape[1:] != (hidden,) and len(W_y) == hidden:
        raise InputError(
            f"The shapes disagree. There are {hidden} units: W_y has shape {W_y.shape} but should "
            f"have {(W_y.shape[-1], hidden)} (is it transposed?)."
        )
    return (W_y, b_y) if W_y is not None and W_y.size else (None, None)


def _task(record: dict[str, Any]) -> DelayTask | None:
    if record.get("task") is None:
        return None
    try:
        return DelayTask.from_options(**record["task"])
    except (TypeError, InputError) as error:
        raise InputError(f"The task in its metadata is damaged: {error}") from error
