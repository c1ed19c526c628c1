"""Diagonal linear recurrences (LRU, S4D), as the real `Rnn` that computes the same.

h ← λ·h + B·x + b and y = Re(C·h) + D·x. The units are Re h, then Im h, then a copy of x for D.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.linalg import block_diag

from glassgauge.core.errors import InputError, listing
from glassgauge.core.limits import MAX_UNITS, require_within
from glassgauge.core.notices import Assumption, Remark
from glassgauge.core.typing import Array, Floats
from glassgauge.io.checkpoint import Checkpoint
from glassgauge.io.layouts.key_map import KeyMap, Picked, only_prefix, pick, require_roles
from glassgauge.io.layouts.reading import Asked, Reading, unused_weights
from glassgauge.models import Rnn
from glassgauge.models.weights import frozen_weights, require_shapes

_LRU = ("nu_log", "theta_log", "gamma_log", "B", "B_re", "B_im", "C", "C_re", "C_im", "D")
_S4D = ("log_A_real", "A_imag", "log_dt", "C", "D")
#: The names by which each is recognised.
MARKS = (_LRU[0], _S4D[0])


def matches(checkpoint: Checkpoint) -> bool:
    return any(name.rpartition(".")[2] in MARKS for name in checkpoint.tensors)


def build(checkpoint: Checkpoint, asked: Asked, key_map: KeyMap) -> Reading[Rnn]:
    """An LRU or an S4D layer, under the names that their authors' code gives the parameters."""
    require_applicable(asked)
    mapped = [key_map[mark] for mark in MARKS if mark in key_map]
    marked = mapped or [name for name in checkpoint.tensors if name.rpartition(".")[2] in MARKS]
    prefixes = ["".join(name.rpartition(".")[:2]) for name in marked]
    prefix = only_prefix(prefixes, key_map, "diagonal layers")
    is_lru = "nu_log" in key_map or (not mapped and prefix + "nu_log" in checkpoint.tensors)
    kind, roles = ("an LRU", _LRU) if is_lru else ("an S4D layer", _S4D)
    require_roles(key_map, [*roles, "layers"], kind)
    # S4D keeps D beside the module that holds the rest.
    if (beside := prefix.removesuffix("kernel.") + "D") in checkpoint.tensors:
        key_map = {"D": beside, **key_map}
    picked = pick(checkpoint, roles, prefix, key_map)
    with np.errstate(all="ignore"):  # What overflows is refused as not finite.
        weights, assumed = _lru(picked) if is_lru else _s4d(picked)
    if "D" in picked.values:
        weights["D"] = picked.values["D"]
    linear = from_plain(weights, asked.activation, asked.readout or "linear")
    unused = unused_weights(checkpoint, picked.names.values())
    alone = [Assumption("The layer is analysed alone, on its own inputs.")] * bool(unused)
    return Reading(linear.model, [Assumption(assumed), *linear.warnings, *unused, *alone])


def require_applicable(asked: Asked) -> None:
    if asked.leak is not None or asked.head_reads is not None:
        raise InputError(
            "A diagonal or complex recurrence has its time scales in λ, and no rate apart from "
            "its state. Leave out --leak and --head-reads."
        )


def is_plain_diagonal(weights: Mapping[str, Any]) -> bool:
    """Whether weights in the plain layout have a vector for W_h, or are complex."""
    try:
        W_h, W_x = np.asarray(weights["W_h"]), np.asarray(weights["W_x"])
    except ValueError:  # Ragged lists get their message from the real reader.
        return False
    return (W_h.ndim == 1 and W_h.size > 1) or np.iscomplexobj(W_h) or np.iscomplexobj(W_x)


def from_plain(weights: Mapping[str, Any], activation: str | None, readout: str) -> Reading[Rnn]:
    if activation not in (None, "linear"):
        raise InputError(
            f"A diagonal or complex recurrence must be linear, not {activation}. "
            "Set --activation linear."
        )
    if extra := weights.keys() - {"W_h", "W_x", "W_y", "b_h", "b_y", "D"}:
        raise InputError(
            f"A diagonal or complex recurrence can't have {listing(sorted(extra))}. "
            "Fold that into W_h, W_x and b_h."
        )
    require_within("The number of real units", 2 * (*np.shape(weights["W_h"]), 1)[0], MAX_UNITS)
    given = {name: _complex(name, w) for name, w in weights.items() if name not in ("b_y", "D")}
    A = np.diag(np.atleast_1d(given["W_h"])) if given["W_h"].ndim < 2 else given["W_h"]
    modes = len(A)
    B = given["W_x"].reshape(-1, 1) if given["W_x"].ndim < 2 else given["W_x"]
    C = np.atleast_2d(given.get("W_y", np.zeros((0, modes))))
    b = np.atleast_1d(given.get("b_h", np.zeros(modes)))
    require_shapes(
        {"W_h": A, "W_x": B, "W_y": C, "b_h": b},
        {
            "W_h": (modes, modes),
            "W_x": (modes, B.shape[1]),
            "W_y": (len(C), modes),
            "b_h": (modes,),
        },
        f"The recurrence has {modes} modes",
    )
    warnings: list[str] = [
        Assumption("W_h is a vector, so it was read as the diagonal of a linear recurrence.")
    ]
    if any(part.imag.any() for part in (A, B, b)):
        A, C = np.block([[A.real, -A.imag], [A.imag, A.real]]), np.hstack([C.real, -C.imag])
        B, b = np.vstack([B.real, B.imag]), np.hstack([b.real, b.imag])
        warnings = [
            Remark(
                f"The {modes} complex modes became {2 * modes} real units: their real parts, then "
                "their imaginary parts. The output is the real part of the read-out."
            )
        ]
    elif given["W_h"].ndim == 2:
        warnings = []
    A, B, C, b = A.real, B.real, C.real, b.real
    inputs = B.shape[1]
    if "D" in weights and (D := _skip(weights["D"], len(C), inputs)).any():
        require_within("The number of real units", len(A) + inputs, MAX_UNITS)
        A, B = block_diag(A, np.zeros((inputs, inputs))), np.vstack([B, np.eye(inputs)])
        C, b = np.hstack([C, D]), np.pad(b, (0, inputs))
        warnings.append(
            f"To carry the skip term D, the last {inputs} of the {len(A)} units hold the current "
            "input, and they count as memory. For the recurrence alone, set --map D=none."
        )
    return Reading(Rnn(A, B, C, b, weights.get("b_y"), readout=readout), warnings)


def _skip(given: Any, outputs: int, inputs: int) -> Floats:
    """D as a matrix. A vector scales each input into its own output."""
    D = frozen_weights("D", given)
    if not outputs:
        raise InputError("There is a skip term D but no read-out. Add one, or set --map D=none.")
    if D.ndim < 2 and outputs == inputs and D.size in (1, inputs):
        return np.eye(inputs) * D
    if D.ndim < 2 and D.size == outputs * inputs and 1 in (outputs, inputs):
        return D.reshape(outputs, inputs)
    require_shapes({"D": D}, {"D": (outputs, inputs)}, f"It has {inputs} in and {outputs} out")
    return D


def _complex(name: str, values: Any) -> Array:
    try:
        real, imaginary = (
            (np.real(values), np.imag(values)) if np.iscomplexobj(values) else (values, 0)
        )
    except ValueError:
        real, imaginary = values, 0
    return np.asarray(frozen_weights(name, real) + 1j * frozen_weights(name, imaginary))


def _needed(picked: Picked, *roles: str) -> dict[str, Floats]:
    if missing := [role for role in roles if role not in picked.values]:
        raise InputError(
            f"It has {listing(picked.names.values())} but no {listing(missing)}. "
            f"Name what is missing, as with --map {missing[0]}=NAME."
        )
    return {role: frozen_weights(picked.names[role], picked.values[role]) for role in roles}


def _matrix(picked: Picked, role: str) -> Array:
    """A complex matrix, stored as such, as two matrices, or with a last axis of (real, imag)."""
    if role in picked.values:
        whole = _complex(picked.names[role], picked.values[role])
        return whole[..., 0] + 1j * whole[..., 1] if whole.shape[2:] == (2,) else whole
    parts = _needed(picked, f"{role}_re", f"{role}_im")
    real, imaginary = parts.values()
    require_shapes(parts, dict.fromkeys(parts, real.shape), f"{role}_re has shape {real.shape}")
    return real + 1j * imaginary


def _lru(picked: Picked) -> tuple[dict[str, Any], str]:
    scaled = "gamma_log" in picked.values
    logs = _needed(picked, "nu_log", "theta_log", *["gamma_log"] * scaled)
    modes, B = logs["nu_log"].size, _matrix(picked, "B")
    shapes = dict.fromkeys(logs, (modes,)) | {"B": (modes, (1, *B.shape)[-1])}
    require_shapes(logs | {"B": B}, shapes, f"The LRU has {modes} modes")
    weights = {
        "W_h": np.exp(-np.exp(logs["nu_log"]) + 1j * np.exp(logs["theta_log"])),
        "W_x": np.exp(logs["gamma_log"])[:, None] * B if scaled else B,
    }
    if picked.values.keys() & {"C", "C_re", "C_im"}:
        weights["W_y"] = _matrix(picked, "C")
    return weights, (
        "Assumed an LRU: λ = exp(−exp(nu_log) + i·exp(theta_log)), with B "
        + ("scaled by exp(gamma_log)." if scaled else "not scaled, as there is no gamma_log.")
    )


def _s4d(picked: Picked) -> tuple[dict[str, Any], str]:
    """Each channel has modes of its own, and each mode stands for a conjugate pair."""
    parts = _needed(picked, "log_A_real", "A_imag", "log_dt")
    channels, modes = (*parts["log_A_real"].shape, 1, 1)[:2]
    if "C" not in picked.values:
        _needed(picked, "C")
    C = _matrix(picked, "C")
    shapes = dict.fromkeys([*parts, "C"], (channels, modes)) | {"log_dt": (channels,)}
    require_shapes(parts | {"C": C}, shapes, f"The layer has {channels} channels of {modes} modes")
    require_within("The number of real units", 2 * C.size, MAX_UNITS)
    A = -np.exp(parts["log_A_real"]) + 1j * parts["A_imag"]
    step = np.exp(parts["log_dt"])[:, None] * A
    weights = {
        "W_h": np.exp(step).ravel(),
        "W_x": block_diag(*(np.expm1(step) / A)).T,
        "W_y": block_diag(*(2 * C)),
    }
    return weights, (
        "Assumed S4D with a zero-order hold and B = 1, whose output is 2·Re(C·h) + D·x, before "
        "any activation."
    )
