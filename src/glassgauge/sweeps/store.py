"""A sweep's folder: a JSON record for each cell, and the cell's model beside it."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from filelock import FileLock, Timeout

from glassgauge.core import InputError
from glassgauge.core.atomic import remove_leftovers, replacing, write_files
from glassgauge.sweeps.grid import Cell
from glassgauge.sweeps.outcome import Outcome

#: Raise it only together with a way to read the folders that earlier releases wrote.
FORMAT = 1
MARKER = "sweep.json"
_CELLS, _MODELS = "cells", "models"
_OF_OUTCOME = ("measures", "warnings", "seconds", "error", "version")


class Store:
    """Files are named by their cell's key, so those of other settings are never picked up."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def exists(self) -> bool:
        """Whether the folder holds a sweep. One in a later format is refused."""
        try:
            found = json.loads((self.folder / MARKER).read_bytes())["sweep_format"]
        except (OSError, ValueError, KeyError, TypeError):
            return False
        self._require_readable(found)
        return True

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other sweeps out. The system frees the lock however this process ends."""
        folders = (self.folder, self.folder / _CELLS, self.folder / _MODELS)
        for folder in folders:
            if folder.exists() and not folder.is_dir():
                raise InputError(f"{folder} is not a folder. Give --out another path.")
            folder.mkdir(parents=True, exist_ok=True)
        try:
            held = FileLock(self.folder / ".sweep.lock").acquire(timeout=0)
        except Timeout:
            raise InputError(
                f"Another sweep is running in {self.folder}. "
                "Wait for it to end, or give --out another folder."
            ) from None
        with held:
            for folder in folders:
                remove_leftovers(folder)
            if not self.exists():
                marker = json.dumps({"sweep_format": FORMAT})
                write_files({self.folder / MARKER: marker.encode()})
            yield

    def save(self, cell: Cell, outcome: Outcome) -> None:
        record = {name: getattr(outcome, name) for name in _OF_OUTCOME} | {
            "format": FORMAT,
            "key": cell.key,
            "settings": dict(cell.settings),
            "seed": cell.seed,
            "model": None if outcome.model is None else _digest(outcome.model),
        }
        record |= {"details": outcome.details} if outcome.details else {}
        record["checksum"] = _checksum(record)
        model = {} if outcome.model is None else {self.folder / model_name(cell.key): outcome.model}
        with self.writing("A finished cell"):
            write_files(model | {self._record(cell.key): json.dumps(record).encode()})

    def load(self, key: str) -> Outcome | None:
        """The cell's outcome, or None if any of it is missing, cut off or altered."""
        try:
            record = json.loads(self._record(key).read_bytes())
            if record.pop("checksum") != _checksum(record) or record["key"] != key:
                return None
            self._require_readable(record["format"])
            model = record["model"] and (self.folder / model_name(key)).read_bytes()
            if model is not None and _digest(model) != record["model"]:
                return None
            own = {name: record[name] for name in _OF_OUTCOME}
            return Outcome(model=model, details=record.get("details", {}), **own)
        except InputError:
            raise
        except (FileNotFoundError, ValueError, KeyError, TypeError, AttributeError):
            return None

    def has_record(self, key: str) -> bool:
        return self._record(key).exists()

    def replacing(self, name: str) -> AbstractContextManager[BinaryIO]:
        return replacing(self.folder / name)

    @contextmanager
    def writing(self, what: str) -> Iterator[None]:
        """Say what failed to be written, and that the sweep can be taken up again."""
        try:
            yield
        except OSError as error:
            raise OSError(
                error.errno,
                f"{what} can't be written to {self.folder}: {error.strerror or error}. "
                "Stored cells are kept: put that right, and run the sweep again.",
            ) from error

    def _require_readable(self, found: object) -> None:
        """A later release's work must not pass for damage, and be done again over it."""
        if found not in range(1, FORMAT + 1):
            raise InputError(
                f"{self.folder} holds a sweep in format {found}, and this release reads up to "
                f"{FORMAT}. Upgrade glassgauge, or give --out another folder."
            )

    def _record(self, key: str) -> Path:
        return self.folder / _CELLS / f"{key}.json"


def model_name(key: str) -> str:
    """Where a cell's model is, from the sweep's folder."""
    return f"{_MODELS}/{key}.safetensors"


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _checksum(record: dict[str, Any]) -> str:
    return _digest(json.dumps(record).encode())
