"""Whatever a user hands over as a model, as flat named tensors."""

import os
import sys
import zipfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from glassgauge.core.errors import InputError, listing
from glassgauge.core.typing import Array
from glassgauge.io.files import readable_file, sha256_of
from glassgauge.io.formats import npz, safetensors, torch

_DEEPEST_NESTING = 16


@dataclass(frozen=True)
class Checkpoint:
    """Tensors and plain settings by name. Nested dicts give dotted names."""

    tensors: dict[str, Array] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    #: The file it came from, and that file's digest. None for a live module or a dict.
    path: Path | None = None
    sha256: str | None = None

    def contents(self) -> str:
        """The tensors' names and shapes, for a message."""
        return listing((f"{name} {t.shape}" for name, t in self.tensors.items()), most=40)

    def unknown_layout(self, expected: str) -> str:
        """The message for a checkpoint that no layout matches."""
        found = self.contents() or listing(self.settings) or "nothing"
        return f"The layout is unknown. Expected {expected}. Found: {found}."


def source_name(source: object) -> str:
    """What to call a model in messages and results."""
    if isinstance(source, str | os.PathLike):
        return os.fspath(source)
    return f"<{type(source).__name__}>"


def read_checkpoint(source: object) -> Checkpoint:
    """Read a path, a live `torch.nn.Module`, or a dict of arrays."""
    if isinstance(source, str | os.PathLike):
        path = readable_file(source)
        return replace(_flattened(_read_file(path)), path=path, sha256=sha256_of(path))
    if _is_torch(source, "nn.Module"):
        return _from_module(source)
    return _flattened(source)


def _read_file(path: Path) -> Any:
    name, read = _format_of(path)
    try:
        return read(path)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # Damage surfaces as almost any exception in these libraries.
        detail = str(error).strip().partition("\n")[0][:160] or type(error).__name__
        raise InputError(
            f"This {name} file is cut off or damaged ({detail}). Save or download it again."
        ) from error


def _format_of(path: Path) -> tuple[str, Callable[[Path], Any]]:
    """Tell the format from the content, since extensions vary (.pt, .pth, .bin, .ckpt)."""
    with path.open("rb") as file:
        start = file.read(64)
    # A safetensors file opens with a 64-bit length, whose low bytes may mimic any other magic.
    if start[4:9] == b"\0\0\0\0{":
        return "safetensors", safetensors.read
    if start.startswith(b"PK"):
        return "zip-based", _read_zip
    if start.startswith(b"\x80"):
        return "PyTorch", torch.read
    if start.startswith(b"\x93NUMPY"):
        raise InputError(
            "It is a .npy file, which holds one unnamed array. "
            "Save the weights by name: np.savez(path, W_h=..., W_x=...)."
        )
    if start.startswith(b"version https://git-lfs"):
        raise InputError("It is a Git LFS pointer, not the weights. Run: git lfs pull")
    raise InputError(
        "It is not a .npz, .safetensors or PyTorch .pt file, or its start is cut off or damaged. "
        "Save the weights in one of those formats."
    )


def _read_zip(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        from_torch = any(name.endswith("data.pkl") for name in archive.namelist())
    return torch.read(path) if from_torch else npz.read(path)


def _from_module(module: Any) -> Checkpoint:
    """A module's state, and the activations that a state dict would leave out."""
    checkpoint = _flattened(module.state_dict())
    for name, part in module.named_modules():
        if _is_torch(part, "nn.RNN") or _is_torch(part, "nn.RNNCell"):
            checkpoint.settings[f"{name}.nonlinearity".lstrip(".")] = part.nonlinearity
    return checkpoint


def _flattened(tree: object) -> Checkpoint:
    if not isinstance(tree, Mapping):
        raise InputError(
            f"Expected named weights, but found a {type(tree).__name__}. Give a path, a "
            "torch.nn.Module, or a dict of arrays such as model.state_dict()."
        )
    checkpoint = Checkpoint()
    _collect(tree, (), checkpoint)
    return checkpoint


def _collect(node: Any, path: tuple[str, ...], into: Checkpoint) -> None:
    name = ".".join(path)
    if isinstance(node, Mapping):
        if len(path) > _DEEPEST_NESTING:
            raise InputError("Its dicts nest without end. Save the state dict alone.")
        for key, child in node.items():
            _collect(child, (*path, str(key)), into)
    elif _is_torch(node, "Tensor"):
        into.tensors[name] = torch.to_array(node)
    elif isinstance(node, np.ndarray | np.generic) and node.dtype.kind in "SU" and node.size == 1:
        text = node.item()
        into.settings[name] = text.decode(errors="replace") if isinstance(text, bytes) else text
    elif hasattr(node, "__array__"):
        into.tensors[name] = np.asarray(node)
    elif node is not None:
        into.settings[name] = node


def _is_torch(value: object, class_name: str) -> bool:
    """`isinstance` without the import: nothing can be of torch's classes until it is loaded."""
    found: Any = sys.modules.get("torch")
    for part in class_name.split("."):
        found = getattr(found, part, None)
    return found is not None and isinstance(value, found)
