"""Following values through an ONNX graph, to learn what feeds what.

Exporters wrap recurrent nodes in transposes, reshapes and slices, in no fixed pattern. So each
number that a stage (an input, a layer, a matrix product) puts out gets a label of its own, and the
operators that only move numbers are run on the labels. The labels that arrive at the next stage
show exactly what it is given.
"""

import math
from dataclasses import dataclass, field
from itertools import permutations
from typing import Any

import numpy as np

from glassgauge.core.errors import InputError
from glassgauge.core.typing import Array
from glassgauge.io.formats.onnx import Graph, Node
from glassgauge.io.formats.sizes import Budget
from glassgauge.io.layouts.onnx.ops import (
    FLOAT_TYPES,
    INTEGER_TYPES,
    RESHAPING,
    SELECTING,
    Operators,
)
from glassgauge.io.layouts.unsupported import refusal

RECURRENT = ("RNN", "GRU", "LSTM")
FUNCTIONS = ("Relu", "Tanh", "Sigmoid", "Softmax", "LogSoftmax")
#: For axes of any length. Distinct primes, so that no reshape can pass for a transpose.
_TRIAL_LENGTHS = (5, 3, 7, 11, 13)


@dataclass(frozen=True, eq=False)
class Stage:
    """Something that makes new numbers. Its labels count up through an array of (..., width)."""

    kind: str
    labels: Array
    below: "Stage | None"
    #: What the layout needs to rebuild it: a node and its inputs, or weights.
    parts: dict[str, Any] = field(default_factory=dict)

    def chain(self) -> list["Stage"]:
        """The stages from a graph input up to this one."""
        return [*(self.below.chain() if self.below else []), self]


@dataclass(frozen=True)
class Signal:
    labels: Array
    #: The last operator that chose among the numbers, if any has.
    selected_by: str | None = None


@dataclass(frozen=True)
class Unknown:
    """A value that passed through operators that we do not run."""

    ops: tuple[str, ...]


class Trace:
    """Every value in a graph, as a constant array, a `Signal` or an `Unknown`."""

    def __init__(self, graph: Graph, tensors: dict[str, Array]) -> None:
        self.stages: list[Stage] = []
        self.values: dict[str, Any] = {"": None, **tensors}
        self._budget, self._labelled = Budget(), 0
        self._operators = Operators(self._budget)
        lengths: dict[str, int] = {}
        for name, axes in graph.inputs.items():
            shape = [_length(axis, n, lengths) for n, axis in enumerate(axes)]
            self.values[name] = self._stage("input", shape, None)
        for node in graph.nodes:
            given = [self.values.get(name, Unknown(("sparse tensor",))) for name in node.inputs]
            results = self._outputs(node, given)
            for number, name in enumerate(node.outputs):
                if name:
                    known = number < len(results)
                    self.values[name] = results[number] if known else self._unknown(node, given)

    def stage_of(self, signal: Signal) -> Stage | None:
        """The one stage that all of a signal comes from."""
        if not signal.labels.size:
            return None
        least, most = signal.labels.min(), signal.labels.max()
        spans = ((stage, stage.labels.flat[0], stage.labels.flat[-1]) for stage in self.stages)
        return next((stage for stage, first, last in spans if first <= least <= most <= last), None)

    def rows_of(self, signal: Signal) -> Stage | None:
        """The stage, if the signal's last axis runs over whole vectors of it."""
        stage = self.stage_of(signal)
        if stage is None or signal.labels.shape[-1:] != stage.labels.shape[-1:]:
            return None
        width = stage.labels.shape[-1]
        offsets = signal.labels - stage.labels.flat[0]
        starts = offsets[..., :1] // width * width
        return stage if np.array_equal(offsets, starts + np.arange(width)) else None

    def _outputs(self, node: Node, given: list[Any]) -> list[Any]:
        if node.op in RECURRENT:
            return self._recurrent(node, given)
        if any(isinstance(value, Unknown) for value in given):
            return []
        try:
            with np.errstate(all="ignore"):
                made = self._run(node, given)
        except InputError:
            raise
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
            return []  # A form of the operator that we do not run.
        return [] if made is None else made if isinstance(made, list) else [made]

    def _run(self, node: Node, given: list[Any]) -> Any:
        options = node.attributes | (
            {"num_outputs": len(node.outputs)} if node.op == "Split" else {}
        )
        plain = [value.labels if isinstance(value, Signal) else value for value in given]
        if node.op == "Shape":
            return np.array(plain[0].shape[options.get("start", 0) : options.get("end")], np.int64)
        signals = [value for value in given if isinstance(value, Signal)]
        operator = self._operators.find(node.op)
        if not signals:
            return operator and operator(*plain, **options)
        moved = given if node.op == "Concat" else given[:1]
        is_move = len(signals) == len(moved) and all(isinstance(v, Signal) for v in moved)
        if operator and is_move and node.op in (*RESHAPING, *SELECTING):
            self._budget.spend(signals[0].labels.shape if node.op == "Reshape" else ())
            selected_by = node.op if node.op in SELECTING else signals[0].selected_by
            made = operator(*plain, **options)
            parts = made if isinstance(made, list) else [made]
            return [Signal(np.asarray(part), selected_by) for part in parts]
        return self._computed(node, given) if len(signals) == 1 else None

    def _computed(self, node: Node, given: list[Any]) -> Signal | None:
        """The output of an embedding or of a part of a head."""
        op, options = node.op, node.attributes
        signal = next(value for value in given if isinstance(value, Signal))
        other, *more = [value for value in given if value is not signal] or [None]
        shape, rows = signal.labels.shape, self.rows_of(signal)
        if op == "Cast" and options["to"] in FLOAT_TYPES:
            return signal
        if op == "Cast" and options["to"] in INTEGER_TYPES and (source := self._whole(signal)):
            return self._stage("Cast", shape, source)
        if op == "Gather" and signal is given[1] and other.ndim == 2 and not options.get("axis"):
            source = self._whole(signal)
            embedded = (*shape, other.shape[1])
            return self._stage(op, embedded, source, table=other) if source else None
        if rows is None:
            return None
        if op in FUNCTIONS:
            return self._stage(op, shape, rows)
        if op == "Add" and other.size == other.shape[-1] == shape[-1] and other.ndim <= len(shape):
            return self._stage(op, shape, rows, b=other.ravel())
        if op in ("MatMul", "Gemm") and signal is given[0] and not options.get("transA"):
            W = options.get("alpha", 1) * (other if options.get("transB") else other.T)
            bias = more[0] if more and more[0] is not None else np.zeros(1)
            b = options.get("beta", 1) * np.broadcast_to(bias, (1, len(W)))[0]
            if W.shape[1:] == shape[-1:]:
                return self._stage(op, (*shape[:-1], len(W)), rows, W=W, b=b)
        return None

    def _whole(self, signal: Signal) -> Stage | None:
        """The stage, if the signal is all of it with at most its axes in another order."""
        stage = self.stage_of(signal)
        if stage is None or signal.selected_by:
            return None
        made, arrived = stage.labels.squeeze(), signal.labels.squeeze()
        orders = permutations(range(made.ndim)) if made.ndim <= 4 else ()
        return stage if any(np.array_equal(made.transpose(o), arrived) for o in orders) else None

    def _recurrent(self, node: Node, given: list[Any]) -> list[Any]:
        x, _, R = given[:3]
        where = f"in front of a recurrent node ({node.op})"
        direction = node.attributes.get("direction", "forward")
        if direction != "forward":
            raise refusal(f"a {direction} {node.op} node")
        if not isinstance(x, Signal):
            raise refusal(
                f"the operator {x.ops[0] if isinstance(x, Unknown) else 'Constant'} {where}"
            )
        if not isinstance(R, np.ndarray) or x.labels.ndim != 3:
            raise refusal(f"a {node.op} node with computed weights, or an input of unknown shape")
        batch_first = bool(node.attributes.get("layout"))
        arrived = x.labels.swapaxes(0, 1) if batch_first else x.labels
        below = self._whole(x)
        if below and below.kind != "input":
            in_step = below.kind not in RECURRENT or np.array_equal(arrived, below.labels)
            below = self.rows_of(x) if in_step else None
        if below is None:
            raise refusal(
                f"a {x.selected_by or 'Reshape or Transpose'} that reorders values {where}"
            )
        shape = (*arrived.shape[:2], R.shape[-1])  # (time, batch, units)
        h = self._stage(node.op, shape, below, node=node, given=given, arrived=arrived.shape).labels
        c = self._stage("cell state", shape[1:], self.stages[-1]).labels
        outputs = [h[:, None], h[-1:], c[None]]
        if batch_first:
            outputs = [h.swapaxes(0, 1)[:, :, None], h[-1][:, None], c[:, None]]
        return [Signal(labels) for labels in outputs]

    def _stage(self, kind: str, shape: Any, below: Stage | None, **parts: Any) -> Signal:
        self._budget.spend(shape)
        if min(shape, default=1) < 1:
            raise InputError(f"Its {kind} has the shape {tuple(shape)}. Export the model again.")
        first, self._labelled = self._labelled, self._labelled + math.prod(shape)
        self.stages.append(
            Stage(kind, np.arange(first, self._labelled).reshape(shape), below, parts)
        )
        return Signal(self.stages[-1].labels)

    def _unknown(self, node: Node, given: list[Any]) -> Unknown:
        earlier = [op for value in given if isinstance(value, Unknown) for op in value.ops]
        return Unknown(tuple(dict.fromkeys([*earlier, node.op])))


def _length(axis: int | str, position: int, lengths: dict[str, int]) -> int:
    if isinstance(axis, int) and axis > 0:
        return axis
    key = axis if isinstance(axis, str) and axis else f"axis {position}"
    return lengths.setdefault(key, _TRIAL_LENGTHS[len(lengths) % len(_TRIAL_LENGTHS)])
