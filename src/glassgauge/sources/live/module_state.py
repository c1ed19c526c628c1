"""The state that a torch module keeps between calls, which no sequence should inherit."""

import re
import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any

_STATE_NAME = re.compile(r"_?([hcxrv]x?[1-9]?|(h|c)_(?!0)\w|\w*(hidden|state)s?(_cell)?)")
_FIRST_STATE_NAME = re.compile("init|first|start")


def holders(module: Any) -> Iterator[dict[str, Any]]:
    """The attributes of its parts, and of the plain objects in which those keep things."""
    for part in module.modules():
        yield vars(part)
        for value in vars(part).values():
            is_plain = not (callable(value) or isinstance(value, ModuleType) or _is_tensors(value))
            if is_plain and isinstance(own := getattr(value, "__dict__", None), dict):
                yield own


def kept_states(module: Any) -> list[tuple[dict[str, Any], str]]:
    """Where it has tensors that are named like a running state."""
    buffers = [part._buffers for part in module.modules() if isinstance(part._buffers, dict)]
    return [
        (holder, name)
        for holder in (*holders(module), *buffers)
        for name, value in holder.items()
        if _STATE_NAME.fullmatch(name) and not _FIRST_STATE_NAME.search(name)
        if _is_tensors(value)
    ]


def afresh(as_zeros: bool, module: Any, x: Any) -> Any:
    """Run it with None, or zeros, for each state that its forward pass replaces."""
    kept = [(holder, name, holder[name]) for holder, name in kept_states(module)]
    while kept:
        blanks = [_zeros_like(value) if as_zeros else None for *_, value in kept]
        for (holder, name, _), blank in zip(kept, blanks, strict=True):
            holder[name] = blank
        returned = module(x)
        replaced = [
            one for one, blank in zip(kept, blanks, strict=True) if one[0][one[1]] is not blank
        ]
        if len(replaced) == len(kept):
            return returned
        # What it only reads is a fixed first state, or a weight.
        for holder, name, value in kept:
            holder[name] = value
        kept = replaced
    return module(x)


def _is_tensors(value: Any) -> bool:
    if isinstance(value, tuple | list):
        return bool(value) and all(map(_is_tensors, value))
    return bool(sys.modules["torch"].is_tensor(value))


def _zeros_like(value: Any) -> Any:
    if isinstance(value, tuple | list):
        return (list if isinstance(value, list) else tuple)(map(_zeros_like, value))
    return value.new_zeros(value.shape)
