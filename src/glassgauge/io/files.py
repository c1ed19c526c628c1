"""Opening a user's file, with a clear error for each way in which that fails."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from glassgauge.core.errors import InputError, OwnCodeError, suggestion
from glassgauge.core.typing import PathLike


@contextmanager
def blaming(name: object) -> Iterator[None]:
    """Put the name of a file in front of any `InputError` raised while working on it."""
    try:
        yield
    except OwnCodeError:
        raise
    except InputError as error:
        error.args = (f"{name}: {error}",)
        raise


def readable_file(given: PathLike) -> Path:
    """The path of a regular file that exists, can be read, and is not empty."""
    path = Path(given).expanduser()
    try:
        if not path.exists():
            siblings = [item.name for item in path.parent.glob("*")]
            raise InputError(f"No such file. Check the path.{suggestion(path.name, siblings)}")
        if (path / "model.safetensors").is_file():
            raise InputError(f"It is a folder. Its model is {path / 'model.safetensors'}.")
        if not path.is_file():
            what = "a folder" if path.is_dir() else "not a regular file"
            raise InputError(f"It is {what}. Give the path of a file.")
        with path.open("rb") as file:
            if not file.read(1):
                raise InputError("The file is empty. Save or download it again.")
    except OSError as error:
        raise InputError(f"It can't be read: {error.strerror}.") from error
    return path


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def sha256_of_all(paths: Iterable[Path]) -> str:
    """The digest of a lone file, or else that of the files' digests."""
    digests = [sha256_of(path) for path in paths]
    joined = "".join(digests)
    return joined if len(digests) == 1 else hashlib.sha256(joined.encode()).hexdigest()
