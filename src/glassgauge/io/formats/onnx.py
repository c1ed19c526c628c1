"""ONNX files, as plain data. No node is run here."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from glassgauge.core.errors import InputError
from glassgauge.core.extras import require
from glassgauge.core.typing import Array
from glassgauge.io.formats.described import Described
from glassgauge.io.formats.sizes import Budget, require_unpacked_size

#: A protobuf has no magic. A model opens with its IR version, then another of its fields.
MAGIC = re.compile(rb"\x08[\x01-\x3f][\x12\x1a\x22\x28\x32\x3a\x42]")


@dataclass(frozen=True)
class Node:
    #: With its domain in front, unless that is the standard one.
    op: str
    inputs: list[str]
    outputs: list[str]
    attributes: dict[str, Any]


@dataclass(frozen=True)
class Graph:
    nodes: list[Node]
    #: Shapes. An axis of any length is named, perhaps by an empty string.
    inputs: dict[str, list[int | str]]
    outputs: list[str]
    #: For each operator inside a branch, a loop or a function, the outermost node that holds it.
    nested: dict[str, str]


def read(path: Path) -> Described:
    onnx = require("onnx", extra="onnx", purpose="Reading an ONNX file")
    # From bytes, since `onnx.load` would go and fetch external data.
    model = onnx.load_model_from_string(path.read_bytes())
    graph = model.graph
    if not graph.node or not graph.output:
        raise ValueError("it has no graph")
    reader = _Reader(onnx, path.resolve().parent)
    for tensor in graph.initializer:
        reader.budget.spend(tensor.dims)
    tensors = {tensor.name: reader.array(tensor) for tensor in graph.initializer}
    inputs = {
        item.name: [axis.dim_value or axis.dim_param for axis in item.type.tensor_type.shape.dim]
        for item in graph.input
        if item.name not in tensors
    }
    nodes = [reader.node(node) for node in graph.node]
    nested = {node.op_type: function.name for function in model.functions for node in function.node}
    nested |= {op: node.op_type for node in graph.node for op in _inside(node)}
    return Described(tensors, Graph(nodes, inputs, [item.name for item in graph.output], nested))


def external_files(path: Path) -> list[Path]:
    """The files beside it that hold its weights."""
    onnx = require("onnx", extra="onnx", purpose="Reading an ONNX file")
    graph = onnx.load_model_from_string(path.read_bytes()).graph
    tensors = [*graph.initializer, *(item.t for node in graph.node for item in node.attribute)]
    names = {e.value for tensor in tensors for e in tensor.external_data if e.key == "location"}
    return [path.resolve().with_name(name) for name in sorted(names)]


def _inside(node: Any) -> list[str]:
    parts = (part for item in node.attribute for part in item.g.node)
    return [op for part in parts for op in (part.op_type, *_inside(part))]


class _Reader:
    def __init__(self, onnx: Any, folder: Path) -> None:
        self._onnx, self._folder = onnx, folder
        self.budget = Budget()

    def node(self, node: Any) -> Node:
        op = node.op_type if node.domain in ("", "ai.onnx") else f"{node.domain}.{node.op_type}"
        attributes = {item.name: self._attribute(item) for item in node.attribute}
        return Node(str(op), list(node.input), list(node.output), attributes)

    def array(self, tensor: Any) -> Array:
        if tensor.data_location == tensor.EXTERNAL:
            tensor.raw_data = self._external_bytes(tensor)
            tensor.data_location = tensor.DEFAULT
        array: Array = self._onnx.numpy_helper.to_array(tensor)
        return array.astype(np.float32) if array.dtype.name == "bfloat16" else array

    def _attribute(self, item: Any) -> Any:
        if item.type == item.TENSOR:
            self.budget.spend(item.t.dims)
            return self.array(item.t)
        if item.type == item.STRING:
            return item.s.decode(errors="replace")
        if item.type == item.STRINGS:
            return [text.decode(errors="replace") for text in item.strings]
        numeric = item.type in (item.INT, item.INTS, item.FLOAT, item.FLOATS)
        return self._onnx.helper.get_attribute_value(item) if numeric else None

    def _external_bytes(self, tensor: Any) -> bytes:
        """PyTorch's exporter puts weights in a file beside the model. Nowhere else will do."""
        place = {entry.key: entry.value for entry in tensor.external_data}
        location = place.get("location", "")
        path: Path = self._folder / location
        if Path(location).name != location or path.is_symlink() or location == "..":
            raise InputError(
                f"Its weights are external data at {location!r}, which is a link or lies outside "
                "the model's folder, and such paths are never followed. Export it as one file, "
                "or with its data file beside it."
            )
        if not path.is_file():
            raise InputError(
                f"Its weights are in {location!r}, which is missing. Put it beside it."
            )
        item_bytes = self._onnx.helper.tensor_dtype_to_np_dtype(tensor.data_type).itemsize
        size = int(np.prod(tensor.dims, dtype=object)) * item_bytes
        if size < 0 or int(place.get("length", size)) > size:
            raise ValueError(f"the data of {tensor.name} does not fit its shape")
        require_unpacked_size(size)
        with path.open("rb") as file:
            file.seek(int(place.get("offset", 0)))
            return file.read(int(place.get("length", size)))
