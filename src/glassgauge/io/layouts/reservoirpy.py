"""reservoirpy's reservoirs, alone or in a chain, with a linear read-out behind."""

from typing import Any

import numpy as np

from glassgauge.core.errors import InputError, listing
from glassgauge.core.notices import Assumption, Remark
from glassgauge.io.checkpoint import Checkpoint
from glassgauge.io.formats.reservoirpy import Network, Node
from glassgauge.io.layouts.reading import Reading, overridden
from glassgauge.io.layouts.unsupported import head_not_run, refusal
from glassgauge.models import ElmanCell, RecurrentStack

_READOUTS = ("Ridge", "RLS", "LMS")
_WIRES = ("Input", "Output", "Identity")


def build(
    checkpoint: Checkpoint, network: Network, activation: str | None
) -> Reading[RecurrentStack]:
    chain = _chain(network)
    warnings = [w for node in chain for w in overridden("activation", activation, node.activation)]
    if not all(node.at_rest for node in chain):
        warnings.append(Assumption("The reservoir's present state was left out: it starts from 0."))
    layers = tuple(_layer(checkpoint, node, activation) for node in chain)
    rest = [node for node in network.nodes if node not in chain and node.kind not in _WIRES]
    head: dict[str, Any] = {}
    if len(rest) == 1 and rest[0].kind in _READOUTS and _senders(network, rest[0]) == chain[-1:]:
        W_out, bias = (checkpoint.tensors.get(f"{rest[0].name}.{key}") for key in ("Wout", "bias"))
        if W_out is None:
            warnings.append(Remark(f"Its {rest[0].kind} read-out is not fitted, and was left out."))
        else:
            head = {"W_y": W_out.T, "b_y": _each(bias, W_out.shape[1])}
    elif rest:
        warnings.append(head_not_run(node.kind for node in rest))
    return Reading(RecurrentStack(layers, **head), warnings)


def _chain(network: Network) -> list[Node]:
    """The reservoirs, from the input up."""
    if any(delay for _, delay, _ in network.edges):
        raise refusal("a feedback or delayed connection")
    reservoirs = [node for node in network.nodes if node.kind == "Reservoir"]
    if not reservoirs:
        raise InputError(
            f"It has no plain Reservoir node, only {listing(n.kind for n in network.nodes)}, whose "
            "equations are not supported. Give a reservoirpy.nodes.Reservoir."
        )
    below = {node: _senders(network, node) for node in reservoirs}
    for senders in below.values():
        if len(senders) > 1:
            raise refusal("a reservoir that is fed by several nodes")
        if senders and senders[0].kind not in ("Reservoir", *_WIRES):
            raise refusal(f"a {senders[0].kind} node in front of a reservoir")
    chain = [node for node in reservoirs if not set(below[node]) & set(reservoirs)][:1]
    while chain and (above := [node for node in reservoirs if below[node] == chain[-1:]]):
        chain.append(above[0])
    if len(chain) != len(reservoirs):
        raise refusal("reservoirs side by side")
    return chain


def _senders(network: Network, node: Node) -> list[Node]:
    """What feeds a node, looking through those that only pass values on."""
    direct = [sender for sender, _, receiver in network.edges if receiver == node]
    return [
        source
        for sender in direct
        for source in (sender.kind in _WIRES and _senders(network, sender)) or [sender]
    ]


def _layer(checkpoint: Checkpoint, node: Node, activation: str | None) -> ElmanCell:
    W, W_in, bias, leak = (
        checkpoint.tensors.get(f"{node.name}.{key}", checkpoint.settings.get(f"{node.name}.{key}"))
        for key in ("W", "Win", "bias", "lr")
    )
    if W is None or W_in is None or bias is None:
        raise InputError(
            "The reservoir has not drawn its weights yet. Run it once, or call "
            "reservoir.initialize(x) with a sample of its input."
        )
    function = activation or node.activation
    if function is None:
        raise InputError(
            "The reservoir's activation is not reservoirpy's tanh, sigmoid, relu or identity. "
            "If it computes one of those, name it with --activation."
        )
    leaks = _each(leak, len(W))
    return ElmanCell(W, W_in, _each(bias, len(W)), function, None if all(leaks == 1) else leaks)


def _each(value: Any, count: int) -> Any:
    """One number may stand for all."""
    flat = np.ravel(0.0 if value is None else value)
    return np.repeat(flat, count) if flat.size == 1 else flat
