"""A learned first state: which entries hold one, and how they are shared out among layers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from glassgauge.core.errors import InputError, listing
from glassgauge.core.notices import Assumption
from glassgauge.core.typing import Floats
from glassgauge.io.checkpoint import Checkpoint
from glassgauge.io.layouts.key_map import NONE, KeyMap, pick, shared_length
from glassgauge.models.cells import Cell
from glassgauge.models.weights import frozen_weights


def _names(what: str) -> re.Pattern[str]:
    """Such as h0, rnn_h_init, initial_hiddens_1xd and h0_l1."""
    first = "init|initial|start|first"
    name = rf"({what})_?(0|{first})|({first})_?({what})"
    return re.compile(rf"(^|[._])({name})(_param|_\d+x\w+)?([._]l?\d+)?$", re.I)


#: By role. The letter before the 0 is the part of the state.
NAMES = {
    "h0": _names("h|hx|hid|hiddens?|(hidden_?)?states?"),
    "c0": _names("c|cx|cells?|cell_?states?"),
}


@dataclass
class Started:
    layers: list[Cell]
    used: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def role_of(name: str) -> str | None:
    """The part of a first state that an entry is named as.

    >>> [role_of(name) for name in ("net.h_0", "init_cell_state", "bias_hh_l0")]
    ['h0', 'c0', None]
    """
    # Weights such as W_h0 and b_h_init end as first states do.
    if re.search(r"(^|[._])([wub]|weights?|bias)_[^.]*$", name, re.I):
        return None
    return next((role for role in ("c0", "h0") if NAMES[role].search(name)), None)


def by_name(
    checkpoint: Checkpoint,
    layers: Sequence[Cell],
    key_map: KeyMap,
    prefixes: Sequence[str],
    others: Sequence[str],
) -> Started:
    """The layers at `prefixes`, from what `--map` names, or else what is named as their state.

    `others` are the prefixes of networks that were left out, and may own such entries.
    """
    started = Started(list(layers))
    entries = checkpoint.settings | checkpoint.tensors
    checkpoint.require_unpickled(
        n for n in checkpoint.pickled if role_of(n) not in (None, *key_map)
    )

    def nearness(name: str, places: Sequence[str]) -> int:
        paths = ((name.split(".")[:-1], place.split(".")[:-1]) for place in places)
        return max((shared_length(*pair) for pair in paths), default=-1)

    for role in NAMES:
        if role in key_map:
            names = key_map[role].split("+")
            if set(names) != {NONE}:
                values = [pick(checkpoint, [role], "", {role: n}).values.get(role) for n in names]
                start(started, role, names, values, mapped=True)
            continue
        lead = {
            name: nearness(name, prefixes) - nearness(name, others)
            for name, entry in entries.items()
            if role_of(name) == role and not isinstance(entry, str | int | float)
        }
        names = sorted((name for name in lead if lead[name] >= 0), key=by_number)
        if not names:
            continue
        numbered = len({re.sub(r"\d+", "", name) for name in names}) == 1
        in_order = list(prefixes) == sorted(prefixes, key=by_number)
        if not (numbered and in_order and all(lead[name] for name in names)):
            started.warnings.append(_left_out(role, listing(names), "it is unclear whose it is"))
        elif start(started, role, names, [entries[name] for name in names], mapped=False):
            started.warnings.append(
                Assumption(
                    f"Assumed that {role[0]} starts from {listing(names)}. For a start from 0, "
                    f"set --map {role}=none."
                )
            )
    return started


def start(
    started: Started, role: str, names: Sequence[str], values: Sequence[Any], *, mapped: bool
) -> bool:
    """Give one part of the state its first values, from the bottom up. None stands for zeros.

    What does not fit is an error if it was `mapped`, and otherwise left out with a caution.
    """
    part = role[0]
    owners = [number for number, layer in enumerate(started.layers) if part in layer.parts]
    sizes = [started.layers[number].hidden_size for number in owners]
    arrays = [v if v is None else frozen_weights(n, v) for n, v in zip(names, values, strict=True)]
    rows = _rows(arrays, sizes)
    if rows is None:
        shown = listing(
            f"{n} {a.shape}" for n, a in zip(names, arrays, strict=True) if a is not None
        )
        why = f"it is not one vector for each layer, of {listing(map(str, sizes))} units"
        why = why if owners else "only an LSTM has a cell state"
        if mapped:
            raise InputError(f"{shown} can't be the first state {role}: {why}.")
        started.warnings.append(_left_out(role, shown, why))
        return False
    for number, row in zip(owners, rows, strict=True):
        layer = started.layers[number]
        whole = np.zeros(layer.state_size) if layer.initial_state is None else layer.initial_state
        parts = whole.reshape(len(layer.parts), -1).copy()
        parts[layer.parts.index(part)] = row
        started.layers[number] = replace(
            layer, initial_state=parts.ravel() if parts.any() else None
        )
    started.used += names
    return True


def _rows(arrays: Sequence[Floats | None], sizes: list[int]) -> list[Floats] | None:
    """A vector for each layer. An axis for the batch is dropped where all along it agree."""
    rows: list[Floats] = []
    for array in arrays:
        if len(rows) >= len(sizes):
            return None
        size = sizes[len(rows)]
        if array is None:
            rows.append(np.zeros(size))
            continue
        given = array.T if array.shape == (size, 1) else np.atleast_1d(array)
        if given.ndim > 3 or given.shape[-1] != size or not given.size:
            return None
        has_layers = given.ndim == 3 or (given.ndim == 2 and len(arrays) == 1 < len(sizes))
        batches = given.reshape(len(given) if has_layers else 1, -1, size)
        if (batches != batches[:, :1]).any():
            return None
        rows.extend(batches[:, 0])
    return rows if list(map(len, rows)) == sizes else None


def by_number(name: str) -> list[tuple[int, str]]:
    """A key that sorts names by the numbers in them, so that l2 comes before l10."""
    return [(len(digits), digits) for digits in re.findall(r"\d+", name)]


def _left_out(role: str, shown: str, why: str) -> str:
    return (
        f"{shown} is named like a first state, but {why}, so {role[0]} starts from 0. Name the "
        f"right entry with --map {role}=NAME, and confirm that with --check."
    )
