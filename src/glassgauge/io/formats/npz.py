"""NumPy's .npz archives."""

import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy

from glassgauge.io.formats.sizes import Budget, require_modest_zip

#: What stands for an entry that holds Python objects.
PICKLED = object()


def read(path: Path) -> dict[str, Any]:
    """The archive's arrays. Pickled entries are left unread, because opening one runs code."""
    with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
        _require_declared_sizes(archive.zip)
        return {name: _entry(archive, name) for name in archive.files}


def _require_declared_sizes(archive: zipfile.ZipFile) -> None:
    """NumPy allocates whatever shape a header declares, before it finds the data missing."""
    require_modest_zip(archive)
    budget = Budget()
    for member in archive.infolist():
        with archive.open(member) as entry:
            magic = entry.read(npy.MAGIC_LEN)
            if magic.startswith(npy.MAGIC_PREFIX):
                first_version = magic[-2] == 1
                header = npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0
                shape, _, dtype = header(entry)
                budget.spend(shape, dtype.itemsize)


def _entry(archive: Any, name: str) -> Any:
    try:
        return archive[name]
    except (ValueError, zipfile.BadZipFile) as error:
        if "allow_pickle" not in str(error):
            raise
        return PICKLED
