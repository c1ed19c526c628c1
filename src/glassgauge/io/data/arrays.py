"""A user's array: in memory, in a .npy file, which is not loaded whole, or in a .npz."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import numpy as np

from glassgauge.core.errors import InputError, listing
from glassgauge.core.notices import Assumption, Remark
from glassgauge.core.typing import Array
from glassgauge.data.padding import is_ragged, padded
from glassgauge.io.checkpoint import read_checkpoint
from glassgauge.io.files import readable_file

_DATA_NAMES = ("inputs", "x", "X", "series", "data")


@dataclass(frozen=True, eq=False)
class LoadedArray:
    """What `read_data` gave. It can stand in for its file, which is then not read again."""

    values: Array
    warnings: list[str]
    shown_as: str


def is_npy(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(6) == b"\x93NUMPY"


def is_npz(path: Path) -> bool:
    """By the name of a zip archive's first member, which even a cut-off file still has."""
    with path.open("rb") as file:
        header = file.read(30)
        name = file.read(int.from_bytes(header[26:28], "little"))
    return header.startswith(b"PK\x03\x04") and name.endswith(b".npy")


def is_array(source: object) -> bool:
    """Whether `read_data` reads it. If not, it is text: bytes, or any other file."""
    if isinstance(source, str | os.PathLike):
        return is_npy(path := readable_file(source)) or is_npz(path)
    return not isinstance(source, bytes | bytearray)


def read_data(source: object, names: Sequence[str] = _DATA_NAMES) -> tuple[Array, list[str]]:
    """As `read_array`, but also from a list of trials, or a .npz, which may take a choice."""
    if isinstance(source, LoadedArray):
        return source.values, source.warnings
    if isinstance(source, str | os.PathLike) and is_npz(path := readable_file(source)):
        return read_archived(path, names)
    if is_ragged(source):
        return padded(list(map(read_array, cast(Any, source)))), []
    return read_array(source), []


def read_archived(path: Path, usual: Sequence[str] = _DATA_NAMES) -> tuple[Array, list[str]]:
    """An archive's only array, or the one that is named as data."""
    found = read_checkpoint(path)
    # A pickled entry counts: ragged trials are saved as one, and the array beside it is not they.
    every = [*found.tensors, *found.pickled]
    names = every if len(every) == 1 else [n for n in usual if n in every]
    found.require_unpickled(names[:1] or found.pickled)
    if not names:
        raise InputError(
            f"It holds several arrays ({listing(every)}). Save the data as {usual[0]}=."
        )
    chosen = Assumption(f"Of the arrays in {path.name}, {names[0]!r} was taken as the data.")
    skipped = Remark(f"Pickled entries of {path.name} were left unread: {listing(found.pickled)}.")
    warnings: list[str] = [chosen] * (len(every) > 1)
    return np.asarray(found.tensors[names[0]]), warnings + [skipped] * bool(found.pickled)


def read_array(source: object) -> Array:
    """A memory-mapped .npy file, or an array or tensor that is already in memory."""
    if not isinstance(source, str | os.PathLike):
        if hasattr(source, "detach"):
            tensor = source.detach().cpu()
            source = tensor.float() if "bfloat16" in str(tensor.dtype) else tensor
        try:
            return np.asarray(source)
        except ValueError:
            raise InputError("Its rows differ in length. Join them into one array.") from None
    path = readable_file(source)
    if not is_npy(path):
        raise InputError("It is not a .npy file. Save one array with np.save(path, array).")
    try:
        return np.asarray(np.load(path, mmap_mode="r", allow_pickle=False))
    except Exception as error:  # A damaged header surfaces as almost any exception.
        if "Python objects" in str(error):
            raise InputError(
                "It holds pickled Python objects, and opening those can run code. "
                "Save one array of numbers."
            ) from error
        raise InputError(
            f"This .npy file is cut off or damaged ({error}). Save it again."
        ) from error
