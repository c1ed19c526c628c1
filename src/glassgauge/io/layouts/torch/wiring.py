"""Where a PyTorch model's other modules lie: in front of its recurrent layers, or behind them.

A state dict has no forward pass, so this goes by shapes, names and the order of registration.
Doubt about what lies in front is an error, as it changes the states. Doubt about the head is not.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import pairwise

from glassgauge.core.errors import InputError, listing, suggestion
from glassgauge.core.notices import Assumption, Remark
from glassgauge.core.typing import Array
from glassgauge.io.layouts.key_map import NONE, KeyMap, shared_length
from glassgauge.models.cells import Cell


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(^|[._])({pattern})([._\d]|$)", re.I)


_EMBEDDING = re.compile(r"emb|lookup|(^|[._])(wte|lut)([._]|$)", re.I)
_FRONT = _words(r"enc[a-z]*|inp[a-z]*|in|pre|front|stem|i2h|x2h")
_HEAD = _words(r"head|out[a-z]*|dec[a-z]*|read_?out|classif[a-z]*|logits?|h2o|hidden2[a-z]+|post")
_OFTEN_HEAD = _words(r"fc|linear|dense")


@dataclass(frozen=True)
class Core:
    """The prefixes of the recurrent modules that are read and left out, and the former's layers."""

    chosen: list[str]
    others: list[str]
    layers: list[Cell]


@dataclass
class Wiring:
    """The prefix of the module in each place."""

    embedding: str | None = None
    input: str | None = None
    head: str | None = None
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Module:
    prefix: str
    shape: tuple[int, ...]
    biased: bool
    #: Its path, less the part that it shares with the recurrent layers'.
    name: str
    #: Whether it was registered before the first recurrent module, or after the last. Both are
    #: false where the file has lost the order.
    before: bool
    after: bool
    #: Above 0 if it sits nearer to the chosen layers than to any left out, and below 0 if further.
    nearness: int

    def embeds(self, inputs: int) -> bool:
        return self.shape[1:] == (inputs,) and not self.biased

    def __str__(self) -> str:
        return f"{self.prefix}weight {self.shape}"


def wiring_of(tensors: Mapping[str, Array], core: Core, key_map: KeyMap) -> Wiring:
    modules = _modules(tensors, core)
    inputs, hidden = core.layers[0].input_size, core.layers[-1].hidden_size
    given = {
        role: _named(role, key_map[role], modules)
        for role in ("input", "embedding", "head")
        if key_map.get(role, NONE) != NONE
    }
    if (front := given.get("input")) is not None:
        _require(front, "input", front.shape[0] == inputs, f"{inputs} rows")
        inputs = front.shape[1]
    if (table := given.get("embedding")) is not None:
        _require(table, "embedding", table.embeds(inputs), f"{inputs} columns and no bias")
    if (head := given.get("head")) is not None:
        _require(head, "head", head.shape[1] == hidden, f"{hidden} columns")
    wiring = Wiring(**{role: module.prefix for role, module in given.items()}, warnings=[])
    free = [module for module in modules if module not in given.values() and module.nearness >= 0]
    if "layers" not in key_map and len(core.chosen) > 1:
        _require_nothing_between(free, core)
    places = {module: _place(module, inputs, hidden, free) for module in free}
    tables, in_front, behind = (
        [module for module in free if places[module] == place]
        for place in ("embedding", "front", "behind")
    )
    if in_front and "input" not in key_map:
        raise InputError(_unclear_front(in_front, inputs, hidden))
    if in_front:
        wiring.warnings.append(
            f"As --map asks, {listing(map(str, in_front))} was not run in front of the recurrent "
            "layers."
        )
    elif tables and "embedding" not in key_map:
        if len(tables) > 1 or not tables[0].nearness:
            raise InputError(
                f"It is unclear how tokens enter the recurrent layers ({listing(map(str, tables))})"
                f". Name the embedding, as with --map embedding={tables[0].prefix[:-1]}, or set "
                "embedding=none."
            )
        wiring.embedding = tables[0].prefix
        wiring.warnings.append(
            Assumption(f"Assumed that {tables[0].prefix}weight embeds the tokens.")
        )
    if behind and "head" not in key_map:
        # What was left out as perhaps in front may as well be the rest of a deep head.
        widths = {module.shape[0] for module in behind} | {hidden}
        behind += [m for m in in_front if not m.before and m.shape[-1] in widths]
        _choose_head(wiring, behind, inputs, hidden)
    return wiring


def _modules(tensors: Mapping[str, Array], core: Core) -> list[_Module]:
    position = {name: index for index, name in enumerate(tensors)}
    recurrent = [
        name
        for name in tensors
        if name.startswith(tuple(f"{p}weight_{w}" for p in core.chosen for w in ("ih", "hh")))
    ]
    # PyTorch registers weight_ih first. A file with weight_hh first has been sorted by name.
    ordered = "weight_ih" in recurrent[0]

    def shared(prefix: str, prefixes: list[str]) -> int:
        paths = ([prefix.split(".")[:-2], other.split(".")[:-1]] for other in prefixes)
        return max((shared_length(*pair) for pair in paths), default=-1)

    return [
        _Module(
            prefix,
            tensor.shape,
            biased=prefix + "bias" in tensors,
            name=".".join(prefix.split(".")[shared(prefix, core.chosen) : -1]),
            before=ordered and position[name] < position[recurrent[0]],
            after=ordered and position[name] > position[recurrent[-1]],
            nearness=shared(prefix, core.chosen) - shared(prefix, core.others),
        )
        for name, tensor in tensors.items()
        if name.endswith(".weight") and tensor.ndim and (prefix := name.removesuffix("weight"))
    ]


def _named(role: str, name: str, modules: list[_Module]) -> _Module:
    matrices = {module.prefix[:-1]: module for module in modules if len(module.shape) == 2}
    if (found := matrices.get(name, matrices.get(name.removesuffix(".weight")))) is None:
        raise InputError(
            f"It has no Linear or Embedding module {name!r}, which --map gives for {role}. "
            f"It has {listing(matrices) or 'none'}.{suggestion(name, matrices)}"
        )
    return found


def _require(module: _Module, role: str, fits: bool, needs: str) -> None:
    if not fits:
        raise InputError(f"{module} can't be the {role} in --map, which needs {needs}.")


def _require_nothing_between(modules: list[_Module], core: Core) -> None:
    widths = {below.hidden_size for below, _ in pairwise(core.layers)}
    between = [
        module
        for module in modules
        if len(set(module.shape)) == 1
        and module.shape[0] in widths
        and not any(words.search(module.name) for words in (_EMBEDDING, _FRONT, _HEAD))
        and not (module.after and _OFTEN_HEAD.search(module.name))
    ]
    if between:
        names = [prefix[:-1] for prefix in core.chosen]
        raise InputError(
            f"{listing(map(str, between))} may lie between its recurrent modules, where glassgauge "
            f"can't run it. Study the first with --map layers={names[0]}, or if nothing lies "
            f"between them, set --map layers={'+'.join(names)}"
        )


def _place(module: _Module, inputs: int, hidden: int, modules: list[_Module]) -> str:
    """Whether it is the embedding, may lie in front, or lies behind."""
    embeds, feeds = module.embeds(inputs), module.shape[0] == inputs
    reads = module.shape[min(len(module.shape) - 1, 1)] == hidden
    if _EMBEDDING.search(module.name) and "unemb" not in module.name.lower():
        return "embedding" if embeds else "front"
    if _FRONT.search(module.name):
        return "embedding" if embeds and not feeds else "front"
    readers = [m for m in modules if m is not module and m.shape[1:] == (hidden,) and not m.before]
    # A deep head that ends as wide as the input has the shapes of a layer in front and a plain
    # head. Only their order and names tell the two apart.
    sources = [m for m in readers if m.shape[0] == module.shape[-1] and not module.before]
    if _HEAD.search(module.name) and (reads or sources or not feeds):
        return "behind"
    usual = bool(_OFTEN_HEAD.search(module.name))
    if feeds and inputs == hidden:  # Here shapes tell nothing.
        return "behind" if usual and module.after and reads and not readers else "front"
    if feeds:
        continues = any(
            modules.index(source) < modules.index(module) and _stem(source) == _stem(module)
            for source in sources
        )
        alone = reads and not readers and not module.before and (usual or module.after)
        return "behind" if continues or alone else "front"
    if embeds and not (reads and (module.after or usual)):
        return "embedding" if module.before or not (reads or sources) else "front"
    return "behind"


def _stem(module: _Module) -> str:
    return re.sub(r"\d+", "", module.name)


def _unclear_front(in_front: list[_Module], inputs: int, hidden: int) -> str:
    choices = []
    for module in in_front:
        name, is_matrix = module.prefix[:-1], len(module.shape) == 2
        if is_matrix and module.shape[0] == inputs:
            choices.append(f"--map input={name} if it feeds them with no activation between")
        if module.embeds(inputs):
            choices.append(f"--map embedding={name} if it embeds tokens")
        if module.shape[1:] == (hidden,):
            choices.append(f"--map head={name} if it is the read-out")
    choices.append("--map input=none to study the recurrent layers on their own inputs")
    return (
        f"{listing(map(str, in_front))} may lie in front of the recurrent layers, and weights "
        f"don't show how it is wired. Set {'; or '.join(choices[-7:])}."
    )


def _choose_head(wiring: Wiring, behind: list[_Module], inputs: int, hidden: int) -> None:
    head, *rest = behind
    if not rest and head.shape[1:] == (hidden,) and head.nearness:
        wiring.head = head.prefix
        wiring.warnings.append(
            Assumption(
                f"Assumed that {head.prefix}weight is the read-out, because it fits the hidden "
                "state."
                + f" If it lies in front instead, set --map input={head.prefix[:-1]}."
                * (head.shape[0] == inputs and not _HEAD.search(head.name))
            )
        )
    else:
        wiring.warnings.append(
            Remark(
                f"The head ({listing(map(str, behind))}) was not run, as it is not clearly one "
                "linear layer on the top state. The recurrent layers are analysed without it. If "
                "one of these alone is the read-out, name it with --map head=NAME."
            )
        )
