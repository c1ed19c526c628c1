"""LSTMs and GRUs in float32, as they were trained: the quick way to record them."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from glassgauge.core import packed_product, simd
from glassgauge.core.exponential import exp, tanh
from glassgauge.core.jit import helper, kernel
from glassgauge.core.typing import Array
from glassgauge.models.cells import Cell, LstmCell

_ONE = np.float32(1)


@helper
def _sigmoid(z: np.float32) -> np.float32:
    return np.float32(_ONE / (_ONE + exp(-z)))


@helper
def _lstm_gates(total: Array, drive: Array, bias: Array, before: Array, after: Array) -> None:
    size = len(after) // 2
    for row in range(len(drive)):
        total[row] += drive[row] + bias[row]
    i, f, g, o = total[:size], total[size:], total[2 * size :], total[3 * size :]
    c, old_c = after[size:], before[size:]
    for unit in range(size):
        c[unit] = _sigmoid(f[unit]) * old_c[unit] + _sigmoid(i[unit]) * tanh(g[unit])
    for unit in range(size):
        after[unit] = _sigmoid(o[unit]) * tanh(c[unit])


@helper
def _gru_gates(total: Array, drive: Array, bias: Array, before: Array, after: Array) -> None:
    """`bias` is that of r, z and n, and then the one that r scales."""
    size = len(after)
    for row in range(2 * size):
        total[row] = _sigmoid(total[row] + drive[row] + bias[row])
    z, carried, given = total[size:], total[2 * size :], drive[2 * size :]
    b_n, b_carried = bias[2 * size :], bias[3 * size :]
    for unit in range(size):
        n = tanh(given[unit] + b_n[unit] + total[unit] * (carried[unit] + b_carried[unit]))
        after[unit] = n + z[unit] * (before[unit] - n)


def _scan(
    is_lstm: bool,
    panels: Array,
    bias: Array,
    table: Array,  # (row, gates × hidden): W_x·x for some inputs
    rows: Array,  # (time, sequence): the row of `table` that arrives
    state: Array,  # (sequence, state)
    totals: Array,  # (sequence, the panels' columns), to work in
    states: Array,  # (time, sequence, state), to be filled
) -> None:
    for t in range(len(rows)):
        packed_product.multiply(state, panels, totals)
        for n in range(len(state)):
            if is_lstm:
                _lstm_gates(totals[n], table[rows[t, n]], bias, state[n], states[t, n])
            else:
                _gru_gates(totals[n], table[rows[t, n]], bias, state[n], states[t, n])
        state = states[t]


_scan = kernel(_scan, variant=packed_product.LANES, fastmath={"contract"})


class Float32Layer:
    """`Cell.scan` for a layer with the usual functions, which the tests hold it to."""

    def __init__(self, cell: Cell) -> None:
        self.cell, self.W_x = cell, cell.W_x.astype(np.float32)

    @cached_property
    def _weights(self) -> Sequence[Array]:
        cell, bias = self.cell, self.cell.b
        if not isinstance(cell, LstmCell):
            b_h = getattr(cell, "b_h", None)
            opening, carried = np.split(0 * bias if b_h is None else b_h, [2 * cell.hidden_size])
            bias = np.append(bias + np.append(opening, 0 * carried), carried)
        return packed_product.packed(cell.W_h.T), bias.astype(np.float32)

    def scan(self, state: Array, table: Array, rows: Array) -> Array:
        """States (time, sequence, state), where W_x·x is the table's `rows` (time, sequence)."""
        panels, bias = self._weights
        totals = simd.aligned_zeros((len(state), len(panels) * packed_product.COLUMNS), np.float32)
        states = np.empty((len(rows), *state.shape), np.float32)
        table, state = (np.ascontiguousarray(each, np.float32) for each in (table, state))
        _scan(isinstance(self.cell, LstmCell), panels, bias, table, rows, state, totals, states)
        return states
