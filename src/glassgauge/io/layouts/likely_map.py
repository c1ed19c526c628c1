"""Guessing the `--map` for a file in no known layout. The guess is only ever printed."""

import re
import shlex
from collections.abc import Iterable

from glassgauge.core.errors import listing
from glassgauge.io.checkpoint import Checkpoint
from glassgauge.io.layouts.key_map import shared_length

_HINTS = {
    "W_h": r"hh|h2h|rec|res|lambda|(^|[^a-z])(w_?h|[uaj])$",
    "W_x": r"ih|xh|hx|i2h|in|(^|[^a-z])(w_?x|b)$",
    "b_h": r"hh|h2h|rec|h$",
    "b_x": r"ih|xh|i2h|in|x$",
    "embedding": r"emb|lookup|wte",
    "W_y": r"out|hy|yh|h2o|fc|head|read|(^|[^a-z])(w_?y|c)$",
    "b_y": r"out|h2o|fc|head|read|y$",
    "leak": r"leak|alpha",
}
_GATES = (1, 3, 4)


def advice(checkpoint: Checkpoint) -> str:
    """Sentences that offer a likely map, or nothing where no weights could be an RNN's."""
    shapes = {name: tensor.shape for name, tensor in checkpoint.tensors.items() if tensor.size}
    square = [
        name
        for name, shape in shapes.items()
        if (len(shape) == 2 and max(shape) / min(shape) in _GATES)
        or (len(shape) == 1 and checkpoint.tensors[name].dtype.kind == "c")
    ]
    hinted = _hinted("W_h", square)
    candidates = hinted or sorted(square, key=lambda name: shapes[name][0] != shapes[name][-1])
    for recurrent in candidates[:8]:
        # With two recurrences, there is no telling whose the head is.
        if roles := _around(recurrent, shapes, with_head=len(hinted) < 2):
            pairs = shlex.quote(",".join(f"{role}={name}" for role, name in roles.items()))
            others = [name for name in hinted if name != recurrent]
            return f" If it is an RNN, try --map {pairs} and confirm that with --check." + (
                f" Other recurrent weights: {listing(others)}." if others else ""
            )
    return ""


def _hinted(role: str, names: Iterable[str]) -> list[str]:
    return [name for name in names if re.search(_HINTS[role], name.lower())]


def _around(recurrent: str, shapes: dict[str, tuple[int, ...]], with_head: bool) -> dict[str, str]:
    """The entries whose shapes go with these recurrent weights, the most alike in name first."""
    rows, hidden = max(shapes[recurrent]), min(shapes[recurrent])
    free = sorted(shapes, key=lambda name: -shared_length(name, recurrent))
    free.remove(recurrent)
    roles = {"W_h": recurrent}

    def take(role: str, fitting: list[str], *, unnamed: bool = False) -> tuple[int, ...]:
        for name in _hinted(role, fitting) or (fitting if unnamed else []):
            roles[role] = name
            free.remove(name)
            return shapes[name]
        return ()

    W_x = take("W_x", [n for n in free if rows in shapes[n] and len(shapes[n]) < 3], unnamed=True)
    if not W_x:
        return {}
    # A square W_h doesn't show which way round it is, but input weights stored for x·W do.
    flipped = W_x[0] != rows or shapes[recurrent][0] != rows
    inputs = W_x[0 if flipped else -1]
    take("embedding", [n for n in free if shapes[n][1:] == (inputs,)])
    take("leak", [n for n in free if shapes[n] in ((), (1,), (hidden,))])
    readers = [n for n in free if shapes[n][:1] == (hidden,) or shapes[n][1:] == (hidden,)]
    W_y = take("W_y", readers if with_head else [])
    if W_y:
        outputs = 1 if len(W_y) == 1 else W_y[-1 if flipped else 0]
        take("b_y", [n for n in free if shapes[n] == (outputs,)])
    take("b_x", [n for n in free if shapes[n] == (rows,)])
    take("b_h", [n for n in free if shapes[n] == (rows,)], unnamed="b_x" not in roles)
    return {
        role: name + ".T" * (flipped and role.startswith("W") and len(shapes[name]) == 2)
        for role, name in roles.items()
    }
