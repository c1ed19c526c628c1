"""Live reservoirpy nodes and models, as plain data."""

import sys
from dataclasses import dataclass
from typing import Any

import numpy as np

from glassgauge.core.errors import InputError
from glassgauge.io.formats.described import Described

_WEIGHTS = ("W", "Win", "Wout", "bias", "lr")
_FUNCTIONS = {"tanh": "tanh", "sigmoid": "sigmoid", "relu": "relu", "identity": "linear"}


@dataclass(frozen=True)
class Node:
    #: Its tensors are called `name.W` and so on.
    name: str
    #: The class's name, in full unless it is one of `reservoirpy.nodes`.
    kind: str
    at_rest: bool
    #: Our name for the function. None where it has none, or is not one that we know.
    activation: str | None


@dataclass(frozen=True)
class Network:
    nodes: list[Node]
    #: Sender, delay and receiver.
    edges: list[tuple[Node, int, Node]]


def describe(model: Any) -> Described:
    library = sys.modules["reservoirpy"]
    if library.__version__.startswith(("0.1.", "0.2.", "0.3.")):
        raise InputError(
            f"It is from reservoirpy {library.__version__}, and only 0.4 and later are read. "
            'Upgrade it, or give a dict: {"W_h": reservoir.W, "W_x": reservoir.Win, ...}'
        )
    live = getattr(model, "nodes", [model])
    nodes = {id(node): _node(node, number) for number, node in enumerate(live)}
    tensors = {
        f"{nodes[id(node)].name}.{name}": np.asarray(value) if np.isscalar(value) else value
        for node in live
        for name in _WEIGHTS
        if (value := getattr(node, name, None)) is not None and not callable(value)
    }
    edges = [(nodes[id(a)], delay, nodes[id(b)]) for a, delay, b in getattr(model, "edges", [])]
    return Described(tensors, Network(list(nodes.values()), edges))


def _node(node: Any, number: int) -> Node:
    kind = type(node)
    is_built_in = kind.__module__.startswith("reservoirpy.nodes.")
    functions = sys.modules["reservoirpy.activationsfunc"]
    known = [(getattr(functions, name), ours) for name, ours in _FUNCTIONS.items()]
    given = getattr(node, "activation", None)
    return Node(
        name=f"{kind.__name__}{number}",
        kind=kind.__name__ if is_built_in else f"{kind.__module__}.{kind.__name__}",
        at_rest=not np.any(getattr(node, "state", {}).get("out", 0)),
        activation=next((ours for f, ours in [*known, (np.tanh, "tanh")] if f is given), None),
    )
