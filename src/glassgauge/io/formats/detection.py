"""Telling a file's format, and handing it to that format's reader."""

import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from glassgauge.core.errors import InputError, listing
from glassgauge.io.formats import hdf5, json, keras, matlab, npz, onnx, safetensors, torch
from glassgauge.io.formats.isolation import isolated
from glassgauge.io.formats.sizes import require_modest_zip


def read_file(path: Path) -> Any:
    """Named tensors, perhaps nested or `Described`."""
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
    if start.startswith(hdf5.MAGIC):
        return "HDF5", isolated(keras.read_hdf5)
    if start.startswith(matlab.MAGIC):
        return "MATLAB", isolated(matlab.read)
    if onnx.MAGIC.match(start):
        return "ONNX", onnx.read
    if json.MAGIC.match(start):
        return "JSON", json.read
    if start.startswith(b"\x93NUMPY"):
        raise InputError(
            "It is a .npy file, which holds one unnamed array. "
            "Save the weights by name: np.savez(path, W_h=..., W_x=...)."
        )
    if start.startswith(b"version https://git-lfs"):
        raise InputError("It is a Git LFS pointer, not the weights. Run: git lfs pull")
    raise InputError(
        "It is not a .npz, .safetensors, PyTorch, Keras, HDF5, ONNX, JSON or MATLAB (version 5 or "
        "later) file, or its start is cut off or damaged. Save the weights in one of those formats."
    )


def _read_zip(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        require_modest_zip(archive)
        names = archive.namelist()
    members = {name.rpartition("/")[2] for name in names}
    if "constants.pkl" in members:
        raise torch.refusal("It is a TorchScript program.", "torch.jit.load(path).state_dict()")
    if members & {"archive_format", "serialized_exported_program.json"}:
        raise torch.refusal("It is a torch.export program.", "torch.export.load(path).state_dict")
    if "data.pkl" in members:
        return torch.read(path)
    if keras.CONFIG in names and "metadata.json" in names:
        return isolated(keras.read_archive)(path)
    if names and not any(name.endswith(".npy") for name in names):
        raise InputError(
            f"It is a zip archive of other files ({listing(names, 4)}). Unpack it, and give the "
            "one with the weights."
        )
    return npz.read(path)
