"""Checking the sizes that a file declares, before anything of that size is allocated."""

import math
import zipfile
from collections.abc import Iterable
from typing import Any

from glassgauge.core.errors import InputError
from glassgauge.core.limits import MAX_UNITS, MAX_UNPACKED_BYTES, require_within
from glassgauge.core.typing import Array

DEEPEST_NESTING = 16
# Shared references let a small file hold a tree with billions of branches.
_MAX_ENTRIES = 200_000


class Budget:
    """A running total of arrays, which stops at the limit."""

    def __init__(self) -> None:
        self._bytes = self._entries = 0

    def spend(self, shape: Iterable[int], item_bytes: int = 8) -> None:
        """Narrow numbers count as float64, which they become."""
        sides = [int(side) for side in shape]
        if len(sides) > 1 and sides[-1] == sides[-2]:  # So large a square is a recurrent matrix.
            require_units(sides[-1])
        self._bytes += abs(math.prod(sides)) * max(item_bytes, 8)
        self._entries += 1
        require_unpacked_size(self._bytes)
        require_within("The number of its entries", self._entries, _MAX_ENTRIES)


def require_unpacked_size(size: int) -> None:
    require_within("Its unpacked size in bytes", size, MAX_UNPACKED_BYTES)


def require_units(units: int) -> None:
    require_within("The number of units in a layer", units, MAX_UNITS)


def require_modest_zip(archive: zipfile.ZipFile) -> None:
    members = archive.infolist()
    # `zipfile` stops at a member's declared size only for these two methods.
    if any(m.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for m in members):
        raise InputError(
            "It is a zip archive that is damaged, or compressed with something other than "
            "deflate. Save it again with the library that wrote it."
        )
    require_unpacked_size(sum(member.file_size for member in members))


def filled_in(sparse: Any) -> Array:
    """A SciPy sparse matrix as an array."""
    Budget().spend(sparse.shape)
    if hasattr(sparse, "check_format"):
        try:
            # Filling in trusts the indices, and would write wherever they point.
            sparse.check_format(full_check=True)
        except ValueError as error:
            raise InputError(f"A sparse matrix is damaged ({error}). Save it again.") from error
    dense: Array = sparse.toarray()
    return dense
