"""The quick way to record LSTMs and GRUs: one kernel, in float32 or float64."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from glassgauge.core import packed_product, simd
from glassgauge.core.exponential import sigmoid, tanh
from glassgauge.core.jit import helper, kernel
from glassgauge.core.typing import Array
from glassgauge.models.cells import Cell, LstmCell

#: Up to so many inputs are multiplied step by step, since their products would outgrow the cache.
_FEW_INPUTS = 32


@helper
def _lstm_gates(total: Array, drive: Array, bias: Array, before: Array, after: Array) -> None:
    size = len(after) // 2
    for row in range(len(bias)):
        total[row] += drive[row] + bias[row]
    i, f, g, o = total[:size], total[size:], total[2 * size :], total[3 * size :]
    c, old_c = after[size:], before[size:]
    for unit in range(size):
        c[unit] = sigmoid(f[unit]) * old_c[unit] + sigmoid(i[unit]) * tanh(g[unit])
    for unit in range(size):
        after[unit] = sigmoid(o[unit]) * tanh(c[unit])


@helper
def _gru_gates(total: Array, drive: Array, bias: Array, before: Array, after: Array) -> None:
    """`bias` is that of r, z and n, and then the one that r scales."""
    size = len(after)
    for row in range(2 * size):
        total[row] = sigmoid(total[row] + drive[row] + bias[row])
    z, carried, given = total[size:], total[2 * size :], drive[2 * size :]
    b_n, b_carried = bias[2 * size :], bias[3 * size :]
    for unit in range(size):
        n = tanh(given[unit] + b_n[unit] + total[unit] * (carried[unit] + b_carried[unit]))
        after[unit] = n + z[unit] * (before[unit] - n)


@cache
def _scan_in(dtype: str) -> Any:
    def scan(
        is_lstm: bool,
        panels: Array,
        bias: Array,
        input_panels: Array,
        inputs: Array,  # (time, sequence, input), or empty where `table` is filled already
        table: Array,  # (row, gates × hidden): W_x·x for some inputs
        rows: Array,  # (time, sequence): the row of `table` that arrives
        state: Array,  # (sequence, state)
        totals: Array,  # (sequence, the panels' columns), to work in
        states: Array,  # (time, sequence, state), to be filled
    ) -> None:
        for t in range(len(rows)):
            packed_product.multiply(state, panels, totals)
            if inputs.size:
                packed_product.multiply(inputs[t], input_panels, table)
            for n in range(len(state)):
                if is_lstm:
                    _lstm_gates(totals[n], table[rows[t, n]], bias, state[n], states[t, n])
                else:
                    _gru_gates(totals[n], table[rows[t, n]], bias, state[n], states[t, n])
            state = states[t]

    return kernel(scan, variant=(dtype, packed_product.VECTOR_BYTES), fastmath={"contract"})


class CompiledLayer:
    """`Cell.scan` for a gated layer with the usual functions, which the tests hold it to."""

    def __init__(self, cell: Cell, dtype: DTypeLike) -> None:
        self.cell, self.W_x, bias = cell, cell.W_x.astype(dtype), cell.b
        if not isinstance(cell, LstmCell):
            b_h = getattr(cell, "b_h", None)
            opening, carried = np.split(0 * bias if b_h is None else b_h, [2 * cell.hidden_size])
            bias = np.append(bias + np.append(opening, 0 * carried), carried)
        self._panels, self._bias = packed_product.packed(cell.W_h.T, dtype), bias.astype(dtype)
        self._input_panels = packed_product.packed(cell.W_x.T[:_FEW_INPUTS], dtype)

    def scan(self, state: Array, inputs: Array) -> Array:
        """States (time, sequence, state) for inputs (time, sequence, input)."""
        steps, count, width = inputs.shape
        if width > _FEW_INPUTS:
            table = np.dot(inputs.reshape(-1, width).astype(self.W_x.dtype), self.W_x.T)
            return self.scan_table(state, table, np.arange(steps * count).reshape(steps, count))
        return self._run(state, inputs, self._room(count), np.tile(np.arange(count), (steps, 1)))

    def scan_table(self, state: Array, table: Array, rows: Array) -> Array:
        """The same, where W_x·x is the table's `rows` (time, sequence)."""
        return self._run(state, np.empty((0, 0, 0)), table, rows)

    def _room(self, sequences: int) -> Array:
        columns = len(self._panels) * self._panels.shape[2]
        return simd.aligned_zeros((sequences, columns), self._bias.dtype)

    def _run(self, state: Array, inputs: Array, table: Array, rows: Array) -> Array:
        dtype, is_lstm = self._bias.dtype, isinstance(self.cell, LstmCell)
        states = np.empty((len(rows), *state.shape), dtype)
        inputs, table, state = (np.require(a, dtype, ["C", "W"]) for a in (inputs, table, state))
        weights, totals = (self._panels, self._bias, self._input_panels), self._room(len(state))
        _scan_in(dtype.name)(is_lstm, *weights, inputs, table, rows, state, totals, states)
        return states
