"""Completing a docstring with the parameters that its function shares with others."""

import inspect
import re
import textwrap
from collections import ChainMap
from collections.abc import Callable
from typing import TypeVar

Documented = TypeVar("Documented", bound=Callable[..., object])

_ARGS = re.compile(r"^Args:\n((?: .*\n)+)\n", re.M)
_AFTER_ARGS = re.compile(r"^(?=Returns:|Attributes:|Example:)", re.M)
_ENTRY = re.compile(r"^    \**(\w+): .*\n(?:     .*\n)*", re.M)


def sharing(*tables: dict[str, str]) -> Callable[[Documented], Documented]:
    """Describe each parameter that "Args:" leaves out, from the first table that has it.

    The entries end up in the order of the signature.
    """
    shared = ChainMap(*tables)

    def decorate(item: Documented) -> Documented:
        if item.__doc__ is None:  # As under python -OO.
            return item
        text, names = inspect.cleandoc(item.__doc__), inspect.signature(item).parameters
        own = {entry[1]: entry[0] for entry in _ENTRY.finditer("".join(_ARGS.findall(text)))}
        entries = [own.pop(name, "") or _entry(name, shared.get(name)) for name in names]
        section = "".join(["Args:\n", *entries, *own.values(), "\n"])
        item.__doc__ = _AFTER_ARGS.sub(lambda _: section, _ARGS.sub("", text), count=1)
        return item

    return decorate


def _entry(name: str, meaning: str | None) -> str:
    if meaning is None:
        return ""
    lines = textwrap.wrap(f"{name}: {meaning}", 88, break_on_hyphens=False)
    return "    " + "\n        ".join(lines) + "\n"
