"""ONNX graphs: a Gather embedding, a chain of recurrent nodes, and a linear head."""

from dataclasses import replace
from typing import Any

import numpy as np

from glassgauge.core.errors import InputError, listing
from glassgauge.core.notices import Assumption, Remark
from glassgauge.io.checkpoint import Checkpoint
from glassgauge.io.formats.onnx import Graph
from glassgauge.io.layouts.onnx import cells as onnx_cells
from glassgauge.io.layouts.onnx.trace import FUNCTIONS, RECURRENT, Signal, Stage, Trace, Unknown
from glassgauge.io.layouts.reading import Reading, overridden, unused_weights
from glassgauge.io.layouts.unsupported import SOFTMAX_LEFT_OUT, head_not_run, refusal
from glassgauge.models import RecurrentStack
from glassgauge.models.cells import Cell


def build(checkpoint: Checkpoint, graph: Graph, activation: str | None) -> Reading[RecurrentStack]:
    trace = Trace(graph, checkpoint.tensors)
    recurrent = [stage for stage in trace.stages if stage.kind in RECURRENT]
    if not recurrent:
        if op := next((op for op in graph.nested if op in RECURRENT), None):
            raise InputError(
                f"Its {op} node lies inside its {graph.nested[op]} node, and branches, loops and "
                "functions are not followed. Export it by tracing one path, or give its state dict."
            )
        raise InputError(
            "This ONNX graph has no RNN, GRU or LSTM node, only "
            f"{listing(dict.fromkeys(node.op for node in graph.nodes))}. An exporter may unroll a "
            "layer or write it as a loop: give the file that its own framework saves."
        )
    source, *body = recurrent[-1].chain()
    embedding = None
    if [stage.kind for stage in body[:2]] == ["Cast", "Gather"]:
        del body[0]
    if body[0].kind == "Gather":
        embedding = body.pop(0).parts["table"]
    for stage in body:
        if stage.kind not in RECURRENT:
            raise refusal(f"the operator {stage.kind} in front of a recurrent node")
    if body != recurrent:
        raise refusal("recurrent nodes side by side")
    warnings: list[str] = []
    cells = [_cell(stage, trace, source, warnings) for stage in body]
    if activation is not None:
        layers: list[Any] = cells
        warnings += [w for c in layers for w in overridden("activation", activation, c.activation)]
        cells = [replace(cell, activation=activation) for cell in layers]
    head, outputs = _traced_head(graph, trace, body[-1], warnings)
    ends = [name for stage in body for name in stage.parts["node"].inputs] + outputs
    used = _ingredients(graph, ends) | _indices(checkpoint)
    warnings += unused_weights(checkpoint, used, placed=lambda _: True)
    return Reading(RecurrentStack(tuple(cells), embedding, **head), warnings)


def _cell(stage: Stage, trace: Trace, source: Stage, warnings: list[str]) -> Cell:
    node, (steps, _, width) = stage.parts["node"], stage.parts["arrived"]
    given: list[Any] = stage.parts["given"] + 5 * [None]  # Trailing inputs may be left out.
    _, W, R, B, lengths, h, c, peepholes = given[:8]
    if not all(isinstance(array, np.ndarray) for array in (W, R, R if B is None else B)):
        raise refusal(f"a {node.op} node with computed weights")
    if not _is_constant(peepholes, 0):
        raise refusal("an LSTM node with peepholes")
    for start in (h, c):
        if _is_other_input(start, trace, source):
            warnings.append(Assumption("The graph takes its initial state as an input; assumed 0."))
        elif not _is_constant(start, 0):
            how = "non-zero" if isinstance(start, np.ndarray) else "computed"
            raise refusal(f"a {how} initial state for its {node.op} node")
    if _is_other_input(lengths, trace, source):
        warnings.append(
            Assumption("The graph takes sequence lengths; assumed that no sequence is padded.")
        )
    elif not _is_constant(lengths, steps):
        raise refusal(f"sequence_lens that may stop its {node.op} node early")
    if W.shape[-1] != width:
        raise InputError(
            f"The shapes disagree. Its {node.op} node takes {W.shape[-1]} inputs, but is not given "
            "that many. Export the model with a fixed number of features."
        )
    return onnx_cells.cell(node, W, R, B)


def _is_constant(value: Any, expected: int) -> bool:
    return value is None or (isinstance(value, np.ndarray) and bool((value == expected).all()))


def _is_other_input(value: Any, trace: Trace, source: Stage) -> bool:
    stage = trace.stage_of(value) if isinstance(value, Signal) else None
    chain = stage.chain() if stage else [source]
    return chain[0] is not source and all(step.kind in ("input", "Cast") for step in chain)


def _traced_head(
    graph: Graph, trace: Trace, top: Stage, warnings: list[str]
) -> tuple[dict[str, Any], list[str]]:
    """The stack's arguments for the one linear head, and the output that it makes."""
    heads: dict[str, list[Stage]] = {}
    others: list[str] = []
    for name in graph.outputs:
        value = trace.values[name]
        stage = trace.stage_of(value) if isinstance(value, Signal) else None
        chain = stage.chain() if stage else []
        steps = [step for step in chain if step.kind not in ("input", "Cast", "Gather", *RECURRENT)]
        if isinstance(value, Unknown):
            others += value.ops
        elif steps and steps[0].below is top and trace.rows_of(value) and _is_linear(steps):
            heads[name] = steps
        elif steps and steps[-1].kind != "cell state":
            others += [step.kind for step in steps]
    if len(heads) > 1:
        others += [f"the output {name}" for name in heads]
    if len(heads) != 1:
        warnings += [head_not_run(others)] if others else []
        return {}, []
    if others:
        warnings.append(
            Remark(f"Its other outputs, from {listing(dict.fromkeys(others))}, were not run.")
        )
    (steps,) = heads.values()
    readout = steps[-1].kind.lower() if steps[-1].kind in FUNCTIONS else "linear"
    if "softmax" in readout:
        warnings.append(SOFTMAX_LEFT_OUT)
        readout = "linear"
    b_y = sum(step.parts.get("b", 0) for step in steps)
    return {"W_y": steps[0].parts["W"], "b_y": b_y, "readout": readout}, list(heads)


def _is_linear(steps: list[Stage]) -> bool:
    """A matrix product, any biases, and perhaps one function."""
    first, *rest = (step.kind for step in steps)
    biases = rest[:-1] if rest and rest[-1] in FUNCTIONS else rest
    return first in ("MatMul", "Gemm") and set(biases) <= {"Add"}


def _ingredients(graph: Graph, names: list[str]) -> set[str]:
    """The values that those named are made from."""
    needed = set(names) - {""}
    for node in reversed(graph.nodes):
        if needed.intersection(node.outputs):
            needed.update(filter(None, node.inputs))
    return needed


def _indices(checkpoint: Checkpoint) -> set[str]:
    """Shapes and axes are stored as tensors too, but are not weights."""
    return {name for name, tensor in checkpoint.tensors.items() if tensor.dtype == np.int64}
