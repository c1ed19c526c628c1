"""What `--out` may replace: only files that an earlier result wrote, and only with `--force`."""

import hashlib
import json
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from glassgauge.core import InputError
from glassgauge.io.files import sha256_of
from glassgauge.io.metadata import OPENING
from glassgauge.io.models import model_bytes
from glassgauge.io.results import ARRAYS_FILE, RESULT_FILE

REPORT_FILE = "report.html"
MODEL_FILE = "model.safetensors"
#: How our files start, by their suffix. A cut-off one is still ours.
_OPENINGS = {
    ".json": rb'\s*\{\s*"schema":\s*\d+,\s*"command":',
    ".html": rb"<!doctype html>.*\xc2\xb7 glassgauge</title>",
    ".safetensors": OPENING,
}
_OPENING_BYTES = 2**14


def check_destination(folder: Path, *, force: bool, writes_model: bool) -> None:
    """Refuse a folder that can't be written, or in which anything would be lost."""
    try:
        nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
        if not nearest.is_dir():
            raise InputError(f"{nearest} is not a folder. Give --out another path.")
        if not os.access(nearest, os.W_OK | os.X_OK):
            raise InputError(f"{nearest} can't be written to. Give --out another path.")
        names = (RESULT_FILE, REPORT_FILE, ARRAYS_FILE, *[MODEL_FILE] * writes_model)
        present = [folder / name for name in names if os.path.lexists(folder / name)]
        for path in present:
            if not _is_of_a_result(path):
                raise not_ours(path)
        if present and not force:
            raise InputError(
                f"{folder} already holds a result ({present[0].name}). "
                "Give --out another folder, or add --force to replace it (force=True in Python)."
            )
    except OSError as error:
        raise InputError(f"{folder} can't be used for --out: {error.strerror}.") from error


def not_ours(path: Path) -> InputError:
    if path.is_dir():
        return InputError(f"{path} is a folder. Give --out another path.")
    return InputError(
        f"{path} is not part of an earlier result, so it is never replaced. Move it, or give --out "
        "another folder."
    )


def opens_as_ours(path: Path) -> bool:
    """Whether a result.json, a report or a safetensors file is in our own format."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return re.match(_OPENINGS[path.suffix], file.read(_OPENING_BYTES), re.DOTALL) is not None


def stored_record(folder: Path) -> dict[str, Any]:
    """The content of our result.json, or nothing."""
    with suppress(OSError, ValueError):
        if opens_as_ours(folder / RESULT_FILE):
            return dict(json.loads((folder / RESULT_FILE).read_bytes()))
    return {}


def model_digest(model: object) -> str:
    return hashlib.sha256(model_bytes(model)).hexdigest()


def _is_of_a_result(path: Path) -> bool:
    if path.name == ARRAYS_FILE:
        beside = (path.with_name(name) for name in (RESULT_FILE, REPORT_FILE))
        return path.is_file() and any(map(opens_as_ours, beside))
    if path.name != MODEL_FILE:
        return opens_as_ours(path)
    # `save_model` writes our format too, so only the result can tell whose model this is.
    run = stored_record(path.parent).get("run", {})
    if not (run.get("made_model") and opens_as_ours(path)):
        return False
    return run.get("model_sha256") in (None, sha256_of(path))
