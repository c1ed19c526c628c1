"""Writes that either happen whole or leave the old files as they were."""

import os
import secrets
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

_NAME_BYTES = 8


def write_files(contents: Mapping[Path, bytes]) -> None:
    """Write all the files under temporary names, and only then move each into place, in order.

    A full disk therefore replaces nothing. Put last the file that marks the set as complete.
    """
    with ExitStack() as stack:
        staged = {path: stack.enter_context(_temporary_beside(path)) for path in contents}
        for path, temporary in staged.items():
            with _synced(temporary) as file:
                file.write(contents[path])
        for path, temporary in staged.items():
            temporary.replace(path)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """The same for one file that is too large to build in memory first."""
    with _temporary_beside(path) as temporary:
        with _synced(temporary) as file:
            yield file
        temporary.replace(path)


def remove_leftovers(folder: Path) -> None:
    """Delete the temporary files of a process that was killed. Nothing else may be writing."""
    for path in folder.glob(f".{'??' * _NAME_BYTES}.partial"):
        path.unlink()


@contextmanager
def _temporary_beside(path: Path) -> Iterator[Path]:
    temporary = path.with_name(f".{secrets.token_hex(_NAME_BYTES)}.partial")
    try:
        yield temporary
    finally:
        temporary.unlink(missing_ok=True)


@contextmanager
def _synced(path: Path) -> Iterator[BinaryIO]:
    with path.open("x+b") as file:
        yield file
        file.flush()
        os.fsync(file.fileno())
