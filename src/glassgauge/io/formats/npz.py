"""NumPy's .npz archives."""

import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from glassgauge.core.errors import InputError


def read(path: Path) -> dict[str, Any]:
    """The archive's arrays. Pickled entries are refused, because opening one runs code."""
    with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
        return {name: _entry(archive, name) for name in archive.files}


def _entry(archive: Any, name: str) -> Any:
    try:
        return archive[name]
    except (ValueError, zipfile.BadZipFile) as error:
        if "allow_pickle" not in str(error):
            raise
        raise InputError(
            f"Its entry {name!r} is a pickled Python object, and opening one can run code. "
            "Save plain arrays only: np.savez(path, **weights), with no dict or None among them."
        ) from error
