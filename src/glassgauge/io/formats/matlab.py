"""MATLAB's .mat files: versions 5 to 7 through SciPy, and 7.3, which is HDF5."""

import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np

from glassgauge.core.errors import InputError
from glassgauge.core.typing import Array
from glassgauge.io.formats import hdf5
from glassgauge.io.formats.sizes import Budget, filled_in, require_unpacked_size

MAGIC = b"MATLAB "
_HEADER_BYTES = 128
_HDF5_VERSION = (b"\0\2IM", b"\2\0MI")  # In either byte order.
_COMPRESSED = 15
_WORDS = ("activation", "readout")


def read(path: Path) -> dict[str, Any]:
    """Arrays and text by name, with dotted names for a struct's fields."""
    with path.open("rb") as file:
        is_hdf5 = file.read(_HEADER_BYTES).endswith(_HDF5_VERSION)
        entries = dict(_read_hdf5(file) if is_hdf5 else _read_classic(file))
    for name, value in entries.items():
        if name.rpartition(".")[2] in _WORDS and np.size(value) == 0:
            raise InputError(
                f"Its {name} is an object that only MATLAB can read. Save it as characters, in "
                f"single quotes: {name} = 'tanh'"
            )
    return {name: _without_spare_axis(name, entries) for name in entries}


def _without_spare_axis(name: str, entries: dict[str, Any]) -> Any:
    """MATLAB has no vectors or scalars, only matrices with a side of 1."""
    value, (group, dot, field) = entries[name], name.rpartition(".")
    if isinstance(value, str) or value.ndim != 2 or 1 not in value.shape:
        return value
    one_unit = np.size(entries.get(f"{group}{dot}W_h", ())) == 1
    return value if one_unit and field in ("W_h", "W_x", "W_y") else value.ravel()


def _read_classic(file: IO[bytes]) -> Iterator[tuple[str, Any]]:
    import scipy.io

    require_unpacked_size(_declared_bytes(file))
    budget = Budget()
    try:
        variables = scipy.io.whosmat(file)
    except TypeError:  # It can't list a file that holds an object, though it can load one.
        variables = []
    for _, shape, _ in variables:
        Budget().spend(shape)
    for name, value in scipy.io.loadmat(file).items():
        if not name.startswith("__"):
            yield from _leaves(name, value, budget)


def _declared_bytes(file: IO[bytes]) -> int:
    """What the variables take once decompressed, from the tag at the start of each."""
    file.seek(_HEADER_BYTES - 2)
    tag_format = "<II" if file.read(2) == b"IM" else ">II"
    total = 0
    while tag := file.read(8):
        kind, size = struct.unpack(tag_format, tag)
        following = file.tell() + size
        if kind == _COMPRESSED:
            size = struct.unpack(tag_format, zlib.decompressobj().decompress(file.read(4096), 8))[1]
        total += size
        file.seek(following)
    return total


def _leaves(name: str, value: Any, budget: Budget) -> Iterator[tuple[str, Any]]:
    """What is neither numbers nor text comes back empty, to be named as unused."""
    import scipy.io
    import scipy.sparse

    budget.spend(value.shape)
    if scipy.sparse.issparse(value):
        yield name, filled_in(value)
    elif isinstance(value, scipy.io.matlab.MatlabOpaque):
        # SciPy files a top-level object under "None", with its name in the first field.
        yield value[0][0].decode() if name == "None" else name, np.empty(0)
    elif value.dtype.names and value.size == 1:
        for field in value.dtype.names:
            yield from _leaves(f"{name}.{field}", value[field].item(), budget)
    elif value.dtype.kind == "U" and value.size == 1:
        yield name, value.item()
    else:
        yield name, np.asarray(value) if value.dtype.kind in "biufc" else np.empty(0)


def _read_hdf5(file: IO[bytes]) -> Iterator[tuple[str, Any]]:
    """MATLAB stores arrays by column, so HDF5 shows them transposed."""
    contents, budget = hdf5.read(file, skip=("#refs#", "#subsystem#")), Budget()
    for path, attributes in contents.attributes.items():
        name, array = path.replace("/", "."), contents.arrays.get(path)
        if "MATLAB_sparse" in attributes:
            yield name, _sparse(contents, path, budget)
        elif array is None or "MATLAB_sparse" in contents.attributes[path.rpartition("/")[0]]:
            continue
        elif attributes.get("MATLAB_empty") or "MATLAB_object_decode" in attributes:
            yield name, np.empty(0)
        elif attributes.get("MATLAB_class") == "char":
            yield name, array.T.astype("<u2").tobytes().decode("utf-16-le")
        else:
            yield name, array.T


def _sparse(contents: hdf5.Contents, path: str, budget: Budget) -> Array:
    import scipy.sparse

    starts = contents.arrays[f"{path}/jc"].astype(np.int64)
    rows = contents.arrays.get(f"{path}/ir", np.empty(0)).astype(np.int64)
    values = contents.arrays.get(f"{path}/data", np.empty(0))
    shape = (int(contents.attributes[path]["MATLAB_sparse"]), len(starts) - 1)
    budget.spend(shape)
    return filled_in(scipy.sparse.csc_array((values, rows, starts), shape=shape))
