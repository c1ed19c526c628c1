"""An ONNX RNN, GRU or LSTM node, as one of our cells."""

import math

import numpy as np

from glassgauge.core.errors import InputError
from glassgauge.core.typing import Array
from glassgauge.io.formats.onnx import Node
from glassgauge.io.layouts.gated import regated
from glassgauge.io.layouts.unsupported import refusal
from glassgauge.models.cells import Cell, ElmanCell, GruCell, LstmCell

#: ONNX stacks a GRU's gates as z, r, n, and an LSTM's as i, o, f, g.
_GATE_ORDERS = {"RNN": (0,), "GRU": (1, 0, 2), "LSTM": (0, 2, 3, 1)}
_DEFAULTS = {"RNN": ["Tanh"], "GRU": ["Sigmoid", "Tanh"], "LSTM": ["Sigmoid", "Tanh", "Tanh"]}
#: Default α and β, and our name for each pair that we can run.
_PARAMETRISED = {
    "hardsigmoid": ((0.2, 0.5), {(1 / 5, 0.5): "hard-sigmoid-5", (1 / 6, 0.5): "hard-sigmoid-6"}),
    "affine": ((1.0, 0.0), {(1.0, 0.0): "linear"}),
}


def cell(node: Node, W: Array, R: Array, B: Array | None) -> Cell:
    if "clip" in node.attributes:
        raise refusal(f"a clip on its {node.op} node")
    if node.attributes.get("input_forget"):
        raise refusal("an LSTM node with coupled gates (input_forget)")
    order, units = _GATE_ORDERS[node.op], node.attributes.get("hidden_size") or R.shape[-1]
    rows = len(order) * units
    biases_fit = B is None or B.shape == (1, 2 * rows)
    if (W.shape[:-1], R.shape) != ((1, rows), (1, rows, units)) or not biases_fit:
        raise InputError(
            f"The shapes disagree. Its {node.op} node of {units} units has W {W.shape}, R "
            f"{R.shape} and B {None if B is None else B.shape}. Export the model again."
        )
    biases = np.zeros((2, rows)) if B is None else B.reshape(2, rows).astype(np.float64)
    W_x, W_h, b_x, b_h = (regated(array, order) for array in (W[0], R[0], *biases))
    first, *rest = _functions(node)
    if node.op == "RNN":
        return ElmanCell(W_h, W_x, b_x + b_h, first)
    if node.op == "GRU":
        reset_after = bool(node.attributes.get("linear_before_reset"))
        return GruCell(W_h, W_x, b_x, b_h, reset_after, rest[0], first)
    if rest[0] != rest[1]:
        raise refusal(f"an LSTM node with different activations for g and h ({', '.join(rest)})")
    return LstmCell(W_h, W_x, b_x + b_h, rest[0], first)


def _functions(node: Node) -> list[str]:
    """Only the activations that have an α and a β take one from the lists."""
    alphas, betas = (iter(node.attributes.get(f"activation_{n}", [])) for n in ("alpha", "beta"))
    functions = []
    for name in node.attributes.get("activations", _DEFAULTS[node.op])[: len(_DEFAULTS[node.op])]:
        function = name.lower() if name.lower() in ("tanh", "sigmoid", "relu") else None
        if name.lower() in _PARAMETRISED:
            (alpha, beta), known = _PARAMETRISED[name.lower()]
            alpha, beta = next(alphas, alpha), next(betas, beta)
            for (slope, offset), ours in known.items():
                if math.isclose(alpha, slope, rel_tol=1e-6) and beta == offset:
                    function = ours
            name = f"{name}({alpha:g}, {beta:g})"
        if function is None:
            raise refusal(f"the activation {name} in its {node.op} node")
        functions.append(function)
    return functions
