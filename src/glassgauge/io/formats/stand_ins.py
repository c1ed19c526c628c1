"""Inert stand-ins for the classes and functions that a PyTorch checkpoint names.

torch's safe reader calls one in place of the real thing, which is never imported. It only keeps
what it is given, and `as_tree` picks the weights and settings out of that.
"""

import re
from collections import Counter
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from glassgauge.core.notices import Assumption
from glassgauge.io.formats.npz import PICKLED

#: The setting of a module that acts without weights. It holds the module's class.
UNSEEN = "module without weights"
_SETTINGS = {"nonlinearity", "leak", "alpha", "dt", "tau"}
_KEYS = (str, bytes, int, float, tuple)
_HARMLESS = re.compile("Dropout|Identity|Flatten|Softmax|Loss|HookPoint")


class _StandIn:
    def __new__(cls, *args: Any) -> Any:
        if cls.__name__ == "collections.deque":
            return []  # torch appends to nothing else.
        # Only the pickle's next steps show a dict from an object, and torch lets a Counter take
        # both items and a state. What is made from values may be a key, so needs a hash.
        is_value = args and cls.__name__ != "collections.defaultdict"
        made = super().__new__(cls) if is_value else Counter[Any]()
        keep = partial(setattr, made, "state")
        vars(made).update(stands_for=cls.__name__, args=args, state=None, __setstate__=keep)
        return made


def stand_in(name: str) -> type:
    return type(name, (_StandIn,), {})


def as_tree(node: Any, done: dict[int, tuple[Any, Any]]) -> Any:
    """What was loaded, with plain values and dicts in place of the stand-ins."""
    if id(node) not in done:
        # The node is kept so that its id is not reused. A reference back to an owner finds None.
        done[id(node)] = node, None
        plain = _plain(node)
        if isinstance(plain, Mapping):
            pairs = ((as_tree(key, done), child) for key, child in plain.items())
            # An optimiser files its state under the weights themselves.
            plain = {k: as_tree(v, done) for k, v in pairs if isinstance(k, _KEYS)}
        done[id(node)] = node, plain
    return done[id(node)][1]


def _plain(node: Any) -> Any:
    if isinstance(node, type) and issubclass(node, _StandIn):
        return node.__name__.rpartition(".")[2]  # As in nonlinearity=torch.nn.functional.relu.
    if not hasattr(node, "stands_for"):
        return node
    library, kind = node.stands_for.partition(".")[0], node.stands_for.rpartition(".")[2]
    state = node.state if isinstance(node.state, dict) else {}
    if library == "numpy" and kind in ("scalar", "_reconstruct"):
        return _from_numpy(node)
    if library == "pathlib":
        return None
    if kind == "getattr":  # How torch.relu and the members of an enum are saved.
        return node.args[-1]
    if library == "omegaconf":
        return state.get("_content", state.get("_val"))
    if "_modules" in state:
        return _from_module(library, kind, state)
    if node.state is None and [type(arg) for arg in node.args] == [str]:
        return node.args[0]  # A member of an enum, or a subclass of str, by its value.
    items = dict(node) if isinstance(node, Counter) else {}
    return state | items or (PICKLED if node.args or node.state else {})


def _from_numpy(node: Any) -> Any:
    is_scalar = node.state is None
    shape, dtype, by_columns, data = (
        ((), node.args[0], False, node.args[-1]) if is_scalar else node.state[1:]
    )
    data = data or b""  # Empty bytes are pickled as a call.
    if not (isinstance(data, bytes) and re.fullmatch(r"[biufcU][1-9]\d*", dtype.args[0])):
        return PICKLED
    flat = np.frombuffer(data, dtype.state[1] + dtype.args[0])
    return flat.item() if is_scalar else flat.reshape(shape, order="F" if by_columns else "C")


def _from_module(library: str, kind: str, state: dict[str, Any]) -> dict[str, Any]:
    """What its state dict would hold, and what a live module shows beside that."""
    # A fixed matrix is often kept as a plain attribute, which no state dict has.
    loose = {n: v for n, v in state.items() if hasattr(v, "shape") and not n.startswith("_")}
    parts = {**loose, **state["_parameters"], **state["_buffers"], **state["_modules"]}
    own = {name: _plain(state[name]) for name in _SETTINGS & state.keys()}
    tree = settings_of(kind, state | own, bare=not parts) | parts
    if library != "torch":
        tree["forward()"] = Assumption(
            "It is a pickled whole module. Its weights were read, and its own forward was not "
            "run. Confirm the reading with --check, or run it with --code."
        )
    return tree | {"cfg": state["cfg"]} if "cfg" in state else tree


def settings_of(kind: str, attributes: Mapping[str, Any], *, bare: bool) -> dict[str, Any]:
    """What a module's state dict leaves out. A `bare` one has no weights and no parts."""
    # The alpha of one of torch's own activations is no leak.
    found = {} if bare else {name: attributes.get(name) for name in sorted(_SETTINGS)}
    settings = {name: item for name, item in found.items() if isinstance(item, str | int | float)}
    if (bare and not _HARMLESS.search(kind)) or attributes.get("max_norm") is not None:
        settings[UNSEEN] = kind
    return settings
