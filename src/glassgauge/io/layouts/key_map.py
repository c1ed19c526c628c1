"""`--map`: which of a file's entries plays which role in a layout."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from glassgauge.core.errors import InputError, listing, suggestion
from glassgauge.io.checkpoint import Checkpoint

#: From a role, such as W_h, to the file's own name for it.
KeyMap: TypeAlias = Mapping[str, str]
#: In place of a name, this leaves the role empty.
NONE = "none"
_TRANSPOSED = ".T"


def parse_map(given: object) -> KeyMap:
    """The flag's text, or a dict that says the same.

    >>> parse_map("W_h=enc_w_hh, W_x=U.T")
    {'W_h': 'enc_w_hh', 'W_x': 'U.T'}
    """
    if given is None:
        return {}
    if isinstance(given, Mapping):
        pairs = list(given.items())
    else:
        # Commas that no `role=` follows belong to a name.
        parts = re.split(r",(?=[^,]*=)", given.strip(", ")) if isinstance(given, str) else [""]
        pairs = [(part.partition("=")[0], part.partition("=")[2]) for part in parts]
    if not all(isinstance(word, str) and word.strip() for pair in pairs for word in pair):
        raise InputError(f"--map must be pairs such as W_h=enc_w_hh,W_x=enc_w_ih, not {given!r}.")
    roles = [role.strip() for role, _ in pairs]
    if twice := [role for role in roles if roles.count(role) > 1]:
        raise InputError(f"--map names {twice[0]} twice. Give each role once.")
    return {role.strip(): name.strip() for role, name in pairs}


def require_roles(key_map: KeyMap, roles: Collection[str], layout: str) -> None:
    for role in key_map:
        if role not in roles:
            raise InputError(
                f"--map has no role {role!r} for {layout}. Its roles are "
                f"{listing(roles, most=16)}.{suggestion(role, roles)}"
            )


def shared_length(one: Sequence[str], other: Sequence[str]) -> int:
    """How many letters of two names, or parts of two paths, agree from the start."""
    differing = (at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))


def only_prefix(prefixes: list[str], key_map: KeyMap, what: str) -> str:
    """The start of the names of the one network in the file, or of the one that `layers` names."""
    names = [prefix.removesuffix(".") for prefix in prefixes]
    if "layers" in key_map:
        if key_map["layers"] not in names:
            raise InputError(f"--map layers must be one of its {what}: {listing(names)}.")
        return prefixes[names.index(key_map["layers"])]
    if len(prefixes) > 1:
        raise InputError(
            f"It holds several {what} ({listing(names)}). "
            f"Choose one, as with --map layers={max(names[:2], key=bool)}."
        )
    return prefixes[0]


@dataclass(frozen=True)
class Picked:
    """Entries by role, and their names in the file."""

    values: dict[str, Any]
    names: dict[str, str]


def pick(checkpoint: Checkpoint, roles: Collection[str], prefix: str, key_map: KeyMap) -> Picked:
    """Each role's entry: the one that the map names, or else the one called `prefix + role`."""
    # A dict written by hand may give weights as lists or numbers, which count as settings.
    entries: dict[str, Any] = checkpoint.settings | checkpoint.tensors
    claimed = {name.removesuffix(_TRANSPOSED) for name in key_map.values()}
    picked = Picked({}, {})
    for role in roles:
        given = key_map.get(role)
        checkpoint.require_unpickled([(given or prefix + role).removesuffix(_TRANSPOSED)])
        if given is None and prefix + role in entries and prefix + role not in claimed:
            picked.values[role], picked.names[role] = entries[prefix + role], prefix + role
        elif given in entries:
            picked.values[role], picked.names[role] = entries[given], given
        elif given is not None and given != NONE:
            name = given.removesuffix(_TRANSPOSED)
            if name not in checkpoint.tensors:
                raise InputError(
                    f"It has no entry {name!r}, which --map gives for {role}."
                    f"{suggestion(name, entries)} Found: {checkpoint.contents()}."
                )
            picked.values[role], picked.names[role] = np.transpose(entries[name]), name
    return picked
