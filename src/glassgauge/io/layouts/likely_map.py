"""Guessing the `--map` for a file in no known layout. The guess is only ever printed.

Shapes alone fit too much, so every role needs a name that suggests it too.
"""

import re
import shlex
from collections.abc import Iterable

from glassgauge.core.errors import listing
from glassgauge.io.checkpoint import Checkpoint
from glassgauge.io.layouts import first_state
from glassgauge.io.layouts.key_map import shared_length
from glassgauge.io.layouts.reading import BOOKKEEPING

_START, _END = "(?:^|[^a-z])", "(?:[^a-z]|$)"
_HINTS = {
    "W_h": rf"hh|h2h|rec(ur|{_END})|res(ervoir|{_END})|lambda|{_START}(w_?h|[uajw])(\.weight)?$",
    "W_x": (
        rf"[ix]2?h{_END}|hx|input|{_START}(w|weights?)?in(p?{_END})"
        rf"|{_START}(w_?[xiu]|[uw]|(?-i:B))(\.weight)?$"
    ),
    "b_h": r"",
    "b_x": rf"[ix]2?h|input|in{_END}|x$",
    "embedding": r"emb|lookup|wte",
    "W_y": rf"out|hy|yh|h2o|fc|head|read|{_START}(w_?[yo]|[cv])$",
    "b_y": r"out|h2o|fc|head|read|[yo]$",
    "leak": r"(^|\.)(leak(ing)?(_?rate)?|alpha)$",
    "h0": r"",
    "c0": r"",
}
_BIAS = re.compile(rf"(?i:bias)|(^|[._])b(_?(?i:[hxiyo]{{1,2}}|in|out|rec))?{_END}")
_CURRENT_AT_START = re.compile(r"(^|[._])(x_?(0|init)|init_x)$", re.I)
_OF_RATES = re.compile(r"rec([^a-z]|$)|h2h|(^|[._])(j|dt|tau|alpha|x_?0)$", re.I)
_GATES = (1, 3, 4)


def advice(checkpoint: Checkpoint) -> str:
    """Sentences that offer a likely map, or nothing where no weights look like an RNN's."""
    shapes = {
        name: tensor.shape
        for name, tensor in checkpoint.tensors.items()
        if tensor.size and not BOOKKEEPING.search(name) and not re.search("mask|connectiv", name)
    }
    square = [
        name
        for name, shape in shapes.items()
        if (len(shape) == 2 and max(shape) / min(shape) in _GATES)
        or (len(shape) == 1 and checkpoint.tensors[name].dtype.kind == "c")
    ]
    hinted = _hinted("W_h", square)
    hinted.sort(key=lambda name: shapes[name][0] != shapes[name][-1])
    for recurrent in hinted[:8]:
        # U and W stand for either role, so an input matrix may be among the hinted.
        inputs = _around(recurrent, shapes, with_head=False).get("W_x", "").removesuffix(".T")
        others = [name for name in hinted if name not in (recurrent, inputs)]
        swappable = _hinted("W_x", [recurrent]) and shapes.get(inputs) == shapes[recurrent]
        if inputs and not (swappable and inputs in hinted):
            # With two recurrences, there is no telling whose the head is.
            roles = _around(recurrent, shapes, with_head=not others)
            more = f" Other recurrent weights: {listing(others)}." * bool(others)
            return _offer(roles, shapes[recurrent], checkpoint) + more
    return ""


def _offer(roles: dict[str, str], shape: tuple[int, ...], checkpoint: Checkpoint) -> str:
    pairs = shlex.quote(",".join(f"{role}={name}" for role, name in roles.items()))
    is_elman = len(shape) == 2 and shape[0] == shape[1]
    functions = "linear" if len(shape) == 1 else "(usually tanh)"
    if is_elman:
        functions = "(tanh, relu, sigmoid or linear; tanh-pre or relu-pre for W_h·f(h))"
    text = (
        f" If it is an RNN, try --map {pairs} together with its --activation {functions}, and "
        "confirm that with --check."
    )
    names = checkpoint.tensors | checkpoint.settings
    if is_elman and "leak" not in roles and any(map(_OF_RATES.search, names)):
        text += " It looks like a rate network, which also needs its dt/τ as --leak."
    if is_elman and roles["W_h"].endswith(".T"):
        text += " The .T on W_h only follows the input weights: check it both ways."
    return text


def _hinted(role: str, names: Iterable[str]) -> list[str]:
    """The names that suggest the role. A first state or a bias can be nothing else."""

    def kind(name: str) -> str:
        first = first_state.role_of(name) or ("h0" if _CURRENT_AT_START.search(name) else None)
        return first or ("bias" if _BIAS.search(name) else "")

    wanted = role if role in first_state.NAMES else "bias" * role.startswith("b_")
    return [n for n in names if kind(n) == wanted and re.search(_HINTS[role], n, re.I)]


def _around(recurrent: str, shapes: dict[str, tuple[int, ...]], with_head: bool) -> dict[str, str]:
    """The entries whose shapes go with these recurrent weights, the most alike in name first."""
    rows, hidden = max(shapes[recurrent]), min(shapes[recurrent])
    free = sorted(shapes, key=lambda name: -shared_length(name, recurrent))
    free.remove(recurrent)
    roles = {"W_h": recurrent}

    def take(role: str, fitting: list[str]) -> tuple[int, ...]:
        for name in _hinted(role, fitting):
            roles[role] = name
            free.remove(name)
            return shapes[name]
        return ()

    def vectors(size: int) -> list[str]:
        return [n for n in free if [side for side in shapes[n] if side > 1] == [size] * (size > 1)]

    W_x = take("W_x", [n for n in free if rows in shapes[n] and len(shapes[n]) < 3])
    if not W_x:
        return {}
    # A square W_h doesn't show which way round it is, but input weights stored for x·W do.
    flipped = W_x[0] != rows or shapes[recurrent][0] != rows
    transposed = {"W_h": flipped, "W_x": flipped}
    take("embedding", [n for n in free if shapes[n][1:] == (W_x[0 if flipped else -1],)])
    take("leak", [n for n in free if shapes[n] in ((), (1,), (hidden,))])
    readers = [n for n in free if hidden in shapes[n] and len(shapes[n]) < 3]
    if W_y := take("W_y", readers if with_head else []):
        transposed["W_y"] = flipped if W_y[0] == W_y[-1] else W_y[-1] != hidden
        take("b_y", vectors(1 if len(W_y) == 1 else W_y[-1 if transposed["W_y"] else 0]))
    take("b_x", vectors(rows))
    take("b_h", [n for n in vectors(rows) if not re.search("out|head|read|fc|y$", n, re.I)])
    if len(shapes[recurrent]) == 2:
        take("h0", vectors(hidden))
        take("c0", vectors(hidden) if rows == 4 * hidden else [])
    return {
        role: name + ".T" * (transposed.get(role, False) and len(shapes[name]) == 2)
        for role, name in roles.items()
    }
