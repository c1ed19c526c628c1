"""The state of an unfinished training run, kept in its output folder."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from glassgauge.core import InputError
from glassgauge.core.atomic import write_files
from glassgauge.core.errors import listing
from glassgauge.core.measure import plain
from glassgauge.core.typing import Array
from glassgauge.io.checkpoint import read_checkpoint
from glassgauge.io.formats import safetensors
from glassgauge.io.metadata import read_record, write_record
from glassgauge.workflows.destination import not_ours, opens_as_ours
from glassgauge.workflows.job import Job

RESUME_FILE = "resume.safetensors"


class ResumeStore:
    """Lets the same command pick up where it was interrupted. Without --out it keeps nothing.

    `settings` are all that the run's numbers depend on. State from other settings is never used.
    `added` are those that an earlier release did not store, each at the value that it ran with.
    """

    def __init__(
        self, job: Job, settings: Mapping[str, Any], added: Mapping[str, Any] | None = None
    ) -> None:
        self._path: Path | None = None if job.out is None else job.out / RESUME_FILE
        self._force, self._added = job.force, dict(added or {})
        own = {"command": job.command, "seed": job.seed, **settings}
        self._settings = json.loads(json.dumps(plain(own)))
        if self._path and os.path.lexists(self._path) and not opens_as_ours(self._path):
            raise not_ours(self._path)

    def load(self) -> dict[str, Array] | None:
        """The last state saved. --force starts afresh where that state can't be used."""
        if self._path is None or not self._path.exists():
            return None
        try:
            checkpoint = read_checkpoint(self._path)
            stored = self._added | read_record(checkpoint).get("settings", {})
            differing = [
                f"{name} was {stored.get(name)}"
                for name, value in self._settings.items()
                if stored.get(name) != value
            ]
            if differing:
                raise InputError(f"It is from a run with other settings ({listing(differing)}).")
        except InputError as error:
            if self._force:
                return None
            raise InputError(f"{self._path}: {error} Add --force to start afresh.") from error
        return checkpoint.tensors

    def can_resume(self) -> bool:
        try:
            return self.load() is not None
        except InputError:
            return False

    def save(self, state: Mapping[str, Array]) -> None:
        if self._path is not None:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            record = write_record("unfinished run", settings=self._settings)
            write_files({self._path: safetensors.to_bytes(state, record)})

    def clear(self) -> None:
        """Call this once the finished result is safely written."""
        if self._path is not None:
            self._path.unlink(missing_ok=True)
