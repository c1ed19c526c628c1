"""Whatever a user hands over as a model, as flat named tensors."""

import os
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from glassgauge.core.errors import InputError, listing
from glassgauge.core.limits import MAX_FILE_BYTES, require_within
from glassgauge.core.notices import Assumption
from glassgauge.core.typing import Array
from glassgauge.io.files import readable_file, sha256_of_all
from glassgauge.io.formats import keras, npz, reservoirpy, torch
from glassgauge.io.formats.described import Described
from glassgauge.io.formats.shards import read_whole
from glassgauge.io.formats.sizes import DEEPEST_NESTING, Budget, filled_in
from glassgauge.io.formats.stand_ins import settings_of


@dataclass(frozen=True)
class Checkpoint:
    """Tensors and plain settings by name. Nested dicts give dotted names."""

    tensors: dict[str, Array] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    #: The file it came from, and that file's digest. None for a live module or a dict.
    path: Path | None = None
    sha256: str | None = None
    #: How the tensors are wired together, where the source says: a Keras model, an ONNX graph.
    structure: object = None
    #: The entries that were left unread.
    pickled: list[str] = field(default_factory=list)
    #: Warnings about how the tensors were come by.
    notes: list[str] = field(default_factory=list)

    def prefixes(self, first: str, *others: str) -> list[str]:
        """Each prefix under which all the named entries lie."""
        names = self.tensors | self.settings
        found = (name.removesuffix(first) for name in names if f".{name}".endswith(f".{first}"))
        return [prefix for prefix in found if all(prefix + name in names for name in others)]

    def setting(self, prefix: str, name: str) -> Any:
        """The setting of the network at `prefix`, or else that of the whole file."""
        return self.settings.get(prefix + name, self.settings.get(name))

    def dotted(self) -> "Checkpoint":
        """With dots for the slashes with which JAX's libraries join a path."""
        tensors, settings = (
            {name.replace("/", "."): entry for name, entry in entries.items()}
            for entries in (self.tensors, self.settings)
        )
        return replace(self, tensors=tensors, settings=settings)

    def require_unpickled(self, needed: Iterable[str]) -> None:
        if lost := [name for name in needed if name in self.pickled]:
            raise InputError(_pickled(lost))

    def contents(self) -> str:
        """The tensors' names and shapes, for a message."""
        return listing((f"{name} {t.shape}" for name, t in self.tensors.items()), most=40)

    def unknown_layout(self, expected: str) -> str:
        """The message for a checkpoint that no layout matches."""
        found = self.contents() or listing(self.settings) or "nothing"
        cause = f" That may be because of what was left unread. {_pickled(self.pickled)}"
        return f"The layout is unknown. Expected {expected}. Found: {found}." + cause * bool(
            self.pickled
        )


def _pickled(names: list[str]) -> str:
    what = "entry {} is a pickled Python object"
    what = what if len(names) == 1 else "entries {} are pickled Python objects"
    return (
        f"Its {what.format(listing(map(repr, names)))}, and opening one can run code. Save plain "
        "arrays or tensors, as with np.savez(path, **arrays), with no dict, None or ragged list "
        "among them."
    )


def source_name(source: object) -> str:
    """What to call a model in messages and results."""
    if isinstance(source, str | os.PathLike):
        return os.fspath(source)
    return str(getattr(source, "shown_as", f"<{type(source).__name__}>"))


def read_checkpoint(source: object) -> Checkpoint:
    """Read a path, a live torch, Keras or reservoirpy model, or a dict of arrays."""
    if isinstance(source, str | os.PathLike):
        path = readable_file(source)
        require_within("The file's size in bytes", path.stat().st_size, MAX_FILE_BYTES)
        tree, files = read_whole(path)
        digest = sha256_of_all(files)
        return replace(_flattened(tree), path=path, sha256=digest)
    # Keras comes first, since on its torch back end a model is also a torch module.
    if _is_a(source, "keras.Model"):
        return _flattened(keras.describe(source))
    if _is_a(source, "reservoirpy.Node") or _is_a(source, "reservoirpy.Model"):
        return _flattened(reservoirpy.describe(source))
    if _is_a(source, "torch.nn.Module"):
        return _from_module(source)
    return _flattened(source)


def _from_module(module: Any) -> Checkpoint:
    """A module's state, and the activations and leaks that a state dict would leave out."""
    checkpoint = _flattened(module.state_dict())
    for name, part in module.named_modules():
        bare = not part.state_dict() and not list(part.children())
        for key, value in settings_of(type(part).__name__, vars(part), bare=bare).items():
            checkpoint.settings[f"{name}.{key}".lstrip(".")] = value
    return checkpoint


def _flattened(source: object) -> Checkpoint:
    tree, structure = source if isinstance(source, Described) else (source, None)
    if tree is npz.PICKLED:
        raise torch.refusal("It is a pickled Python object, in which no weights were found.")
    if not isinstance(tree, Mapping):
        raise InputError(
            f"Expected named weights, but found a {type(tree).__name__}. Give a path, a "
            "torch.nn.Module, or a dict of arrays such as model.state_dict()."
        )
    entries: dict[str, Any] = {}
    _collect(tree, (), entries, Budget())
    checkpoint = Checkpoint(structure=structure)
    for name, entry in entries.items():
        _store(name, entry, checkpoint)
    return checkpoint


def _collect(node: Any, path: tuple[str, ...], into: dict[str, Any], budget: Budget) -> None:
    """Find every leaf and add up the shapes, before any sparse or broadcast one is filled in."""
    budget.spend(_shape_of(node))
    # One of SciPy's sparse formats is a dict.
    if not isinstance(node, Mapping) or _is_sparse(node):
        into[".".join(path)] = node
        return
    if len(path) > DEEPEST_NESTING:
        raise InputError("Its dicts nest without end. Save the state dict alone.")
    for key, child in node.items():
        _collect(child, (*path, str(key)), into, budget)


def _shape_of(node: Any) -> tuple[int, ...]:
    """Weights may be nested lists, whose first items give their shape."""
    sides: list[int] = []
    while isinstance(node, list | tuple) and node and len(sides) <= DEEPEST_NESTING:
        sides.append(len(node))
        node = node[0]
    shape = getattr(node, "shape", ())
    return (*sides, *(shape if isinstance(shape, tuple) else ()))


def _store(name: str, entry: Any, into: Checkpoint) -> None:
    is_numpy = isinstance(entry, np.ndarray | np.generic)
    if entry is npz.PICKLED:
        into.pickled.append(name)
    elif isinstance(entry, Assumption):
        into.notes.append(entry)
    elif _is_a(entry, "torch.Tensor"):
        into.tensors[name] = torch.to_array(entry)
    elif _is_sparse(entry):
        into.tensors[name] = filled_in(entry)
    elif is_numpy and entry.dtype.kind in "SU" and entry.size == 1:
        text = entry.item()
        into.settings[name] = text.decode(errors="replace") if isinstance(text, bytes) else text
    elif hasattr(entry, "__array__"):
        into.tensors[name] = np.asarray(entry)
    elif entry is not None:
        into.settings[name] = entry


def _is_sparse(value: object) -> bool:
    return "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(value)


def _is_a(value: object, class_path: str) -> bool:
    """`isinstance` without the import: nothing can be of a library's classes until it is loaded."""
    library, *parts = class_path.split(".")
    found: Any = sys.modules.get(library)
    for part in parts:
        found = getattr(found, part, None)
    return found is not None and isinstance(value, found)
