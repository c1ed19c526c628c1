"""The step-by-step part of each layer, compiled, because texts run to millions of steps.

A kernel takes `drive` = W_x·x + b (time, gates × hidden) and fills `states` (time, state). It
starts from `state`, and leaves the last one there for the next stretch. Reading the weights is most
of a step, so gated layers narrow theirs. Sums stay in float64.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from glassgauge.core.jit import helper, kernel
from glassgauge.core.typing import Array, Floats
from glassgauge.models.cells import Cell, ElmanCell, GruCell, LstmCell
from glassgauge.models.weights import narrowed

_LINEAR, _TANH, _RELU, _SIGMOID, _RAMP_5, _RAMP_6, _RELU_PRE = range(7)
_CODES = {
    "linear": _LINEAR,
    "tanh": _TANH,
    "relu": _RELU,
    "sigmoid": _SIGMOID,
    "hard-sigmoid-5": _RAMP_5,
    "hard-sigmoid-6": _RAMP_6,
    "relu-pre": _RELU_PRE,
}


def runner_of(layer: Cell) -> Callable[[Floats, Array], Floats]:
    """From a stretch's drive and resets to its states. It carries the state between calls.

    An Elman layer also turns the drive into its pre-activations.
    """
    hidden, state = layer.hidden_size, np.zeros(layer.state_size)
    loop: Callable[..., None]
    settings: tuple[Any, ...]
    if isinstance(layer, ElmanCell):
        leak = np.ones(hidden) if layer.leak is None else layer.leak.copy()
        loop, settings = _run_elman, (layer.W_h.T.copy(), leak, _CODES[layer.activation])
    elif isinstance(layer, GruCell):
        b_h = np.zeros(3 * hidden) if layer.b_h is None else layer.b_h.copy()
        weights = [part.copy() for part in np.split(narrowed(layer.W_h.T), [2 * hidden], axis=1)]
        codes = _CODES[layer.activation], _CODES[layer.gate_activation]
        loop, settings = _run_gru, (*weights, b_h, bool(layer.reset_after), *codes)
    elif isinstance(layer, LstmCell):
        codes = _CODES[layer.activation], _CODES[layer.gate_activation]
        loop, settings = _run_lstm, (narrowed(layer.W_h.T), *codes)
    else:
        raise TypeError(f"There is no kernel for {layer!r}.")

    def run(drive: Floats, resets: Array) -> Floats:
        states = np.empty((len(drive), len(state)))
        loop(drive, resets, state, states, *settings)
        return states

    return run


@helper
def _add_product(total: Floats, values: Floats, weights: Array) -> None:
    """total += values · weights, four rows at a time to spare the loads and stores of `total`."""
    rows = len(weights)
    for row in range(0, rows - 3, 4):
        a, b, c, d = values[row], values[row + 1], values[row + 2], values[row + 3]
        A, B, C, D = weights[row], weights[row + 1], weights[row + 2], weights[row + 3]
        for j in range(len(total)):
            total[j] = total[j] + A[j] * a + B[j] * b + C[j] * c + D[j] * d
    for row in range(rows - rows % 4, rows):
        a = values[row]
        for j in range(len(total)):
            total[j] += weights[row, j] * a


@helper
def _apply(code: int, z: float) -> float:
    if code == _SIGMOID:
        return 1 / (1 + math.exp(-z)) if z > -700 else 0.0 if z < 0 else z
    if code == _TANH:
        return math.tanh(z)
    if code == _RELU:
        return 0.0 if z < 0 else z
    if code in (_RAMP_5, _RAMP_6):
        line = z / (5 if code == _RAMP_5 else 6) + 0.5
        return 0.0 if line < 0 else 1.0 if line > 1 else line
    return z


@kernel
def _run_elman(
    drive: Floats, resets: Array, state: Floats, states: Floats, W: Floats, leak: Floats, code: int
) -> None:
    carried = np.empty_like(state)
    for t in range(len(drive)):
        if resets[t]:
            state[:] = 0
        for unit in range(len(state)):
            carried[unit] = 0.0 if code == _RELU_PRE and state[unit] < 0 else state[unit]
        _add_product(drive[t], carried, W)
        for unit in range(len(state)):
            fresh = _apply(code, drive[t, unit])
            if leak[unit] != 1:
                fresh = state[unit] + leak[unit] * (fresh - state[unit])
            states[t, unit] = state[unit] = fresh


@kernel
def _run_gru(
    drive: Floats,
    resets: Array,
    state: Floats,
    states: Floats,
    W_gates: Array,
    W_candidate: Array,
    b_h: Floats,
    reset_after: bool,
    code: int,
    gate_code: int,
) -> None:
    hidden = len(state)
    gates, carried, read = np.empty(2 * hidden), np.empty(hidden), np.empty(hidden)
    for t in range(len(drive)):
        if resets[t]:
            state[:] = 0
        for row in range(2 * hidden):
            gates[row] = drive[t, row] + b_h[row]
        _add_product(gates, state, W_gates)
        for row in range(2 * hidden):
            gates[row] = _apply(gate_code, gates[row])
        for unit in range(hidden):
            carried[unit] = b_h[2 * hidden + unit]
            read[unit] = state[unit] if reset_after else gates[unit] * state[unit]
        _add_product(carried, read, W_candidate)
        for unit in range(hidden):
            past = gates[unit] * carried[unit] if reset_after else carried[unit]
            n = _apply(code, drive[t, 2 * hidden + unit] + past)
            states[t, unit] = state[unit] = n + gates[hidden + unit] * (state[unit] - n)


@kernel
def _run_lstm(
    drive: Floats, resets: Array, state: Floats, states: Floats, W: Array, code: int, gate_code: int
) -> None:
    hidden = len(state) // 2
    for t in range(len(drive)):
        if resets[t]:
            state[:] = 0
        total = drive[t]
        _add_product(total, state, W)
        for unit in range(hidden):
            i, f = _apply(gate_code, total[unit]), _apply(gate_code, total[hidden + unit])
            g, o = (
                _apply(code, total[2 * hidden + unit]),
                _apply(gate_code, total[3 * hidden + unit]),
            )
            c = f * state[hidden + unit] + i * g
            states[t, unit] = state[unit] = o * _apply(code, c)
            states[t, hidden + unit] = state[hidden + unit] = c
