"""What comes back from one cell."""

from dataclasses import dataclass, field
from typing import Any

from glassgauge.core import InputError
from glassgauge.core.version import __version__

_LONGEST_ERROR = 1_000  # Characters.


@dataclass(frozen=True)
class Outcome:
    """`measures` are as in `result.json`, and `model` is the content of a safetensors file."""

    measures: dict[str, dict[str, Any]] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    model: bytes | None = None
    seconds: float = 0.0
    error: str | None = None
    version: str = __version__
    #: Whatever else a kind of cell keeps, in the types of JSON.
    details: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def failure(cls, error: BaseException) -> "Outcome":
        text = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        # NetCDF holds neither a null character nor half of a surrogate pair.
        text = text.replace("\0", " ").encode(errors="backslashreplace").decode()
        return cls(error=text[:_LONGEST_ERROR])
