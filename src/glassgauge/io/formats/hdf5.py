"""HDF5, which Keras and MATLAB both write. Nothing outside the file is ever opened."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import IO, Any

import numpy as np

from glassgauge.core.errors import InputError
from glassgauge.core.typing import Array
from glassgauge.io.formats.sizes import DEEPEST_NESTING, Budget

MAGIC = b"\x89HDF\r\n\x1a\n"


@dataclass(frozen=True)
class Contents:
    """Both are keyed by path, with "" for the root. Every group and dataset has attributes."""

    arrays: dict[str, Array]
    attributes: dict[str, dict[str, Any]]


def read(file: IO[bytes], *, skip: Collection[str] = ()) -> Contents:
    """All that lies outside the top-level groups in `skip`."""
    import h5py  # type: ignore[import-untyped, unused-ignore]

    with h5py.File(file, "r") as root:
        items = dict(_walk(root, (), skip, Budget()))
        attributes = {path: _attributes(item) for path, item in items.items()}
        arrays = {
            path: _values(item, attributes[path])
            for path, item in items.items()
            if isinstance(item, h5py.Dataset)
        }
    return Contents(arrays, attributes)


def _walk(
    item: Any, path: tuple[str, ...], skip: Collection[str], budget: Budget
) -> Iterator[tuple[str, Any]]:
    import h5py

    name = "/".join(path)
    yield name, item
    if isinstance(item, h5py.Dataset):
        # First, because even asking for a virtual dataset's shape can open its sources.
        if item.is_virtual or item.external:
            raise _elsewhere(name, "a virtual dataset" if item.is_virtual else "external storage")
        budget.spend(np.maximum(item.shape or (), item.chunks or 0), item.dtype.itemsize)
    elif isinstance(item, h5py.Group):
        budget.spend(())
        if len(path) > DEEPEST_NESTING:
            raise InputError("Its groups nest without end. Save the weights alone.")
        for key in item:
            if not path and key in skip:
                continue
            link = item.get(key, getlink=True)
            if not isinstance(link, h5py.HardLink):
                # A soft link's path may pass through an external one.
                kind = "a soft link" if isinstance(link, h5py.SoftLink) else "an external link"
                raise _elsewhere("/".join((*path, key)), kind)
            yield from _walk(item[key], (*path, key), skip, budget)


def _elsewhere(name: str, kind: str) -> InputError:
    return InputError(
        f"Its entry {name!r} uses {kind}, and paths named inside a file are never followed. "
        "Save the weights themselves, in one file."
    )


def _attributes(item: Any) -> dict[str, Any]:
    """Text, numbers, and lists of them."""
    found = {}
    for name in item.attrs:
        if _is_plain(item.attrs.get_id(name).dtype):
            value = np.asarray(item.attrs[name]).tolist()
            found[name] = [_text(part) for part in value] if type(value) is list else _text(value)
    return found


def _values(dataset: Any, attributes: dict[str, Any]) -> Array:
    """A dataset's values. One of references or records comes back empty."""
    import h5py

    if dataset.shape is None:
        return np.empty(0)
    if attributes.get("dtype") == "bfloat16":  # Keras stores it as opaque bytes.
        import ml_dtypes  # Here, since it is slow to load.

        return np.asarray(dataset[()].view(ml_dtypes.bfloat16), np.float32)
    if dataset.dtype.names == ("real", "imag"):  # MATLAB's complex numbers.
        pairs = dataset[()]
        return np.asarray(pairs["real"] + 1j * pairs["imag"])
    if not _is_plain(dataset.dtype):
        return np.empty(0)
    values: Array = np.asarray(dataset[()])
    return values.astype(bytes) if h5py.check_string_dtype(dataset.dtype) else values


def _is_plain(dtype: np.dtype[Any]) -> bool:
    import h5py

    return dtype.kind in "biufc" or h5py.check_string_dtype(dtype) is not None


def _text(value: Any) -> Any:
    return value.decode(errors="replace") if isinstance(value, bytes) else value
