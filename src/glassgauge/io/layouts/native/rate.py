"""The rate networks of neuroscience, under the names that their authors' code gives the weights.

The rate form is h ← (1 − α)h + α·f(W·h + B·u + b), and the current form is
x ← (1 − α)x + α(W·f(x) + B·u + b). The names tell which, but seldom α.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from glassgauge.core.errors import InputError, listing
from glassgauge.core.notices import Alarm, Assumption
from glassgauge.core.typing import Floats
from glassgauge.io.checkpoint import Checkpoint
from glassgauge.io.formats.sizes import require_units
from glassgauge.io.layouts import first_state
from glassgauge.io.layouts.head_reads import with_head_reads
from glassgauge.io.layouts.key_map import KeyMap, only_prefix, pick, require_roles
from glassgauge.io.layouts.leak import (
    leak_overridden,
    leaks_in,
    recorded_activation,
    recorded_leak,
    with_leak,
)
from glassgauge.io.layouts.reading import BOOKKEEPING, Asked, Reading, overridden, unused_weights
from glassgauge.io.layouts.torch import rnn as torch_rnn
from glassgauge.models import ElmanCell, RecurrentStack
from glassgauge.models.cells import APPLIED_BEFORE
from glassgauge.models.weights import frozen_weights, require_shapes

EXPECTED = "a rate network from PsychRNN, neurogym or Valente et al."

_PSYCHRNN = ("W_rec", "W_in", "W_out", "b_rec", "b_out", "init_state")
_MASKS = {"W_rec": "rec_connectivity", "W_in": "input_connectivity", "W_out": "output_connectivity"}
_VALENTE = ("wi", "si", "wo", "so", "m", "n", "wrec")
#: What later versions of Valente's code add, each with the value at which it does nothing.
_IDLE = {"b": 0, "rec_noise": 0, "wi_mask": 1, "wrec_mask": 1, "wo_mask": 1}
_AS_TORCH = {
    "input2h.weight": "weight_ih",
    "input2h.bias": "bias_ih",
    "h2h.weight": "weight_hh",
    "h2h.bias": "bias_hh",
}


@dataclass(frozen=True)
class _Found:
    """One network in a file, and how it is to be read."""

    checkpoint: Checkpoint
    prefix: str
    #: The prefixes of the others.
    others: list[str]
    activation: str
    readout: str | None
    key_map: KeyMap

    def weights(self, *roles: str) -> dict[str, Floats]:
        picked = pick(self.checkpoint, roles, self.prefix, {})
        return {role: frozen_weights(picked.names[role], w) for role, w in picked.values.items()}


@dataclass(frozen=True)
class _Layout:
    name: str
    #: It is recognised by having all of these.
    marks: tuple[str, ...]
    activation: str
    equations: str
    read: Callable[[_Found], Reading[RecurrentStack]]


def matches(checkpoint: Checkpoint) -> bool:
    return any(checkpoint.prefixes(*layout.marks) for layout in _LAYOUTS)


def build(checkpoint: Checkpoint, asked: Asked, key_map: KeyMap) -> Reading[RecurrentStack]:
    layouts = {p: layout for layout in _LAYOUTS for p in checkpoint.prefixes(*layout.marks)}
    prefix = only_prefix(list(layouts), key_map, "rate networks")
    layout, others = layouts[prefix], [other for other in layouts if other != prefix]
    activation, of_form = _activation(layout, asked, recorded_activation(checkpoint, prefix))
    read = layout.read(_Found(checkpoint, prefix, others, activation, asked.readout, key_map))
    if asked.leak is None:
        alpha = recorded_leak(checkpoint, prefix, layout.name)
    else:
        recorded = next(iter(leaks_in(checkpoint, prefix).values()), None)
        alpha = Reading(asked.leak, leak_overridden(asked.leak, recorded))
    leaky = with_leak(read.model, alpha.model, whole=False)
    reads = checkpoint.setting(prefix, "head_reads")
    headed = with_head_reads(leaky.model, asked.head_reads, reads or "rate")
    warnings = [*of_form, *alpha.warnings, *read.warnings, *headed.warnings]
    return Reading(headed.model, _unplaced(checkpoint, prefix, headed.model, key_map) + warnings)


def _unplaced(
    checkpoint: Checkpoint, prefix: str, stack: RecurrentStack, key_map: KeyMap
) -> list[str]:
    """An alarm for weights of the layer itself, such as a mask, that its equations don't have."""
    known = {*_PSYCHRNN, *_MASKS.values(), *_IDLE, *_VALENTE, "Dale_rec", "Dale_out"}
    known |= {"alpha", "leak", "tau", "wi_full", "wo_full"}
    names = [
        name
        for name, values in checkpoint.tensors.items()
        if name.startswith(prefix) and (own := name.removeprefix(prefix)).isidentifier()
        if stack.layers[0].hidden_size in values.shape and own not in known
        if not (first_state.role_of(name) or BOOKKEEPING.search(name) or name in key_map.values())
    ]
    alarm = Alarm(
        f"This may be another network than yours: {listing(names)} has no place in the equations "
        "that were assumed. Confirm them with --check, or run your own with --code."
    )
    return [alarm] * bool(names)


def _activation(layout: _Layout, asked: Asked, recorded: object) -> tuple[str, list[str]]:
    is_current = layout.activation in APPLIED_BEFORE
    # Such a file names the function, and leaves the form to its layout.
    if is_current and f"{recorded}-pre" in APPLIED_BEFORE:
        recorded = f"{recorded}-pre"
    elif is_current and recorded == "sigmoid" and asked.activation is None:
        raise InputError("It is in the current form with a sigmoid, which is not supported.")
    activation = asked.activation or str(recorded or layout.activation)
    warnings = overridden("activation", asked.activation, recorded)
    if activation != "linear" and (activation in APPLIED_BEFORE) != is_current:
        usual, used = ("current", "rate") if is_current else ("rate", "current")
        same_form = "tanh-pre or relu-pre" if is_current else "tanh, relu or sigmoid"
        return activation, [
            *warnings,
            f"The layout of {layout.name} is in the {usual} form, but {activation} runs it in the "
            f"{used} form. To change the function alone, set --activation to {same_form}.",
        ]
    note = Assumption(
        f"Assumed from its names the equations of {layout.name}, without noise: "
        f"{layout.equations}, with f = {APPLIED_BEFORE.get(activation, activation)}. Confirm "
        "that with --check."
    )
    return activation, [note, *warnings]


def _psychrnn(found: _Found) -> Reading[RecurrentStack]:
    tensors = found.checkpoint.tensors
    # Its LSTM inherits all of the basic network's variables, and never uses them.
    if gated := [n for n in tensors if re.match(r".*lstm|init_cell", n.removeprefix(found.prefix))]:
        raise InputError(f"It is PsychRNN's LSTM ({listing(gated, 3)}), which is not supported.")
    weights = found.weights(*_PSYCHRNN[:5], *_MASKS.values(), "Dale_rec", "Dale_out")
    units, inputs = _side(weights["W_rec"], 0), _side(weights["W_in"], -1)
    outputs = _side(weights["W_out"], 0)
    shapes = {"W_rec": (units, units), "W_in": (units, inputs), "W_out": (outputs, units)}
    every = shapes | {_MASKS[role]: shape for role, shape in shapes.items()}
    every |= dict.fromkeys(("Dale_rec", "Dale_out"), (units, units))
    require_shapes(
        weights, every | {"b_rec": (units,), "b_out": (outputs,)}, f"W_rec has {units} rows"
    )
    ratio = found.checkpoint.setting(found.prefix, "dale_ratio")
    obeying = _constrained(weights, bool(np.any(tensors.get(found.prefix + "dale_ratio", ratio))))
    warnings = []
    if raw := [role for role in shapes if not np.array_equal(obeying[role], weights[role])]:
        warnings.append(
            f"PsychRNN saves weights with their masks and Dale's law applied, and {listing(raw)} "
            "did not obey those. They were applied here: confirm that with --check."
        )
    cell = ElmanCell(obeying["W_rec"], obeying["W_in"], weights["b_rec"], found.activation)
    slots = [name.removeprefix(found.prefix) for name in tensors if "/" in name]
    known = [*weights, "dale_ratio", *(s for s in slots if s.partition("/")[0] in _PSYCHRNN)]
    whole = _assembled(found, cell, obeying["W_out"], weights["b_out"], known)
    return Reading(whole.model, warnings + whole.warnings)


def _constrained(weights: dict[str, Floats], has_ratio: bool) -> dict[str, Floats]:
    """The weights with masked entries at 0, and Dale's signs. Those of its `save` don't change."""
    kept = {role: weights[role] * (weights.get(mask, 1) != 0) for role, mask in _MASKS.items()}
    if {"Dale_rec", "Dale_out"} <= weights.keys() and (
        has_ratio or (weights["Dale_rec"] < 0).any()
    ):
        signs = {"W_rec": np.diag(weights["Dale_rec"]), "W_out": np.diag(weights["Dale_out"])}
        return {role: np.abs(w) * np.sign(signs.get(role, 1)) for role, w in kept.items()}
    return kept


def _valente(found: _Found) -> Reading[RecurrentStack]:
    idle = found.weights(*_IDLE)
    if active := [name for name, values in idle.items() if (values != _IDLE[name]).any()]:
        raise InputError(
            f"It has the names of Valente et al., and also {listing(active)}, whose place in the "
            "equations the weights don't show."
        )
    weights = found.weights(*_VALENTE)
    if "wrec" in weights and weights.keys() & {"m", "n"}:
        raise InputError("It has wrec beside m or n, and the weights don't show how they combine.")
    first = "wrec" if "wrec" in weights else "m"
    units, rank = _side(weights[first], 0), _side(weights[first], -1)
    inputs, outputs = _side(weights["wi"], 0), _side(weights["wo"], -1)
    require_units(units)  # Before m·nᵀ is formed.
    shapes = {"wi": (inputs, units), "si": (inputs,), "wo": (units, outputs), "so": (outputs,)}
    shapes |= {"m": (units, rank), "n": (units, rank), "wrec": (units, units)}
    require_shapes(weights, shapes, f"{first} has {units} rows")
    with np.errstate(all="ignore"):  # What overflows is refused as not finite.
        W_x, W_y = weights["wi"].T * weights.get("si", 1), (weights["wo"] * weights.get("so", 1)).T
        if "wrec" in weights:
            W_h = weights["wrec"]
        else:
            W_h, W_y = weights["m"] @ weights["n"].T / units, W_y / units
    cell = ElmanCell(W_h, W_x, np.zeros(units), found.activation)
    return _assembled(found, cell, W_y, None, [*weights, *idle])


def _assembled(
    found: _Found, cell: ElmanCell, W_y: Floats, b_y: Floats | None, known: list[str]
) -> Reading[RecurrentStack]:
    """The layer with its first state and its head. `known` is all else that is accounted for."""
    checkpoint = found.checkpoint
    require_roles(found.key_map, ("layers", "h0", "W_h"), "this rate network")
    started = first_state.by_name(checkpoint, [cell], found.key_map, [found.prefix], found.others)
    used = [*(found.prefix + name for name in known), *started.used, *_of_alpha(found)]
    stack = RecurrentStack(tuple(started.layers), None, W_y, b_y, found.readout or "linear")
    return Reading(stack, started.warnings + unused_weights(checkpoint, used))


def _ctrnn(found: _Found) -> Reading[RecurrentStack]:
    """It is an `RNNCell` under other names, so what lies around it is placed as for one."""
    checkpoint, prefix = found.checkpoint, found.prefix
    weights = found.weights(*_AS_TORCH)
    units, inputs = _side(weights["h2h.weight"], -1), _side(weights["input2h.weight"], -1)
    shapes = {"h2h.weight": (units, units), "input2h.weight": (units, inputs)}
    require_shapes(weights, dict.fromkeys(weights, (units,)) | shapes, f"h2h takes {units} units")
    inside = [n for n in checkpoint.tensors if n.startswith((prefix + "h2h.", prefix + "input2h."))]
    if extra := [name for name in inside if name.removeprefix(prefix) not in _AS_TORCH]:
        raise InputError(f"Its CTRNN has more than linear layers ({listing(extra, 4)}).")
    names = {p + own: p + new for p in (prefix, *found.others) for own, new in _AS_TORCH.items()}
    of_alpha = _of_alpha(found)
    tensors = {names.get(n, n): t for n, t in checkpoint.tensors.items() if n not in of_alpha}
    tensors |= {names[prefix + role]: values for role, values in weights.items()}
    settings = checkpoint.settings | {f"{prefix}nonlinearity": found.activation}
    key_map = {**found.key_map, "layers": prefix.removesuffix(".")}
    renamed = replace(checkpoint, tensors=tensors, settings=settings)
    reading = torch_rnn.build(renamed, None, found.readout, key_map)
    # nn-brain's network with Dale's law has the same names, and reads its excitatory units alone.
    excitatory = (int(0.8 * units),)
    narrow = [n for n, t in tensors.items() if t.shape[1:] == excitatory and n.endswith(".weight")]
    if narrow and reading.model.W_y is None and "head" not in found.key_map:
        raise InputError(
            f"{narrow[0]} reads four fifths of its units, as in an excitatory-inhibitory network, "
            "whose signs the weights don't hold. If it is a plain CTRNN, set --map head=none."
        )
    return reading


def _of_alpha(found: _Found) -> list[str]:
    """The entries that give α."""
    return [name for ratio in leaks_in(found.checkpoint, found.prefix) for name in ratio.split("/")]


def _side(weights: Floats, axis: int) -> int:
    return int(np.atleast_1d(weights).shape[axis])


_LAYOUTS = (
    _Layout(
        "PsychRNN",
        _PSYCHRNN,
        "relu-pre",
        "x ← (1 − α)x + α(W_rec·f(x) + W_in·u + b_rec) and y = W_out·f(x) + b_out",
        _psychrnn,
    ),
    _Layout(
        "Valente et al. (low rank)",
        ("wi", "wo", "m", "n"),
        "tanh-pre",
        "x ← (1 − α)x + α(m·nᵀ·f(x)/N + wiᵀ·(si·u)) and y = so·(woᵀ·f(x))/N",
        _valente,
    ),
    _Layout(
        "Valente et al. (full rank)",
        ("wi", "wo", "wrec"),
        "tanh-pre",
        "x ← (1 − α)x + α(wrec·f(x) + wiᵀ·(si·u)) and y = so·(woᵀ·f(x)), neither divided by N",
        _valente,
    ),
    _Layout(
        "neurogym's CTRNN",
        ("input2h.weight", "h2h.weight"),
        "relu",
        "h ← (1 − α)h + α·f(input2h(u) + h2h(h))",
        _ctrnn,
    ),
)
