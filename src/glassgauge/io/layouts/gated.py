"""Weights that are stacked gate by gate, in PyTorch's convention, which is also ours."""

from collections.abc import Sequence

import numpy as np

from glassgauge.core.errors import InputError
from glassgauge.core.typing import Array, Floats
from glassgauge.io.formats.sizes import require_units
from glassgauge.models.cells import Cell, ElmanCell, GruCell, LstmCell
from glassgauge.models.weights import require_shapes

_BY_GATES: dict[float, type[Cell]] = {1: ElmanCell, 3: GruCell, 4: LstmCell}


def kind_of(name: str, shape: tuple[int, ...]) -> type[Cell]:
    """The kind of layer whose recurrent weights have this shape, if it is within the limits."""
    if len(shape) == 2 and all(shape) and shape[0] / shape[1] in _BY_GATES:
        require_units(shape[1])
        return _BY_GATES[shape[0] / shape[1]]
    transposed = len(shape) == 2 and all(shape) and shape[1] / shape[0] in _BY_GATES
    raise InputError(
        f"The shapes disagree. {name} must be a square matrix, or (3H, H) for a GRU or (4H, H) "
        f"for an LSTM, but has shape {shape}."
        + " If it is transposed, add .T to its name in --map."
        * transposed
    )


def layer_from(weights: dict[str, Floats], names: list[str], activation: str) -> Cell:
    """`names` are those of W_h, W_x and the biases added to each. The biases may be absent."""
    W_h, W_x = weights[names[0]], weights[names[1]]
    kind, rows = kind_of(names[0], W_h.shape), len(W_h)
    inputs = W_x.shape[0] if W_x.shape[1:] == (rows,) != W_x.shape[:1] else (1, *W_x.shape)[-1]
    shapes = dict(zip(names, [W_h.shape, (rows, inputs), (rows,), (rows,)], strict=True))
    given = {name: weights[name] for name in names if name in weights}
    require_shapes(given, shapes, f"{names[0]} has {rows} rows")
    b_h, b_x = (weights.get(name, np.zeros(rows)) for name in names[2:])
    if kind is GruCell:
        return GruCell(W_h, W_x, b_x, b_h, activation=activation)
    return (LstmCell if kind is LstmCell else ElmanCell)(W_h, W_x, b_x + b_h, activation)


def regated(rows: Array, order: Sequence[int]) -> Array:
    """Rows that are stacked gate by gate, with the gates in another order."""
    gates = np.split(rows, len(order))
    return np.concatenate([gates[number] for number in order])
