"""The model and the data that a user names, and what a result records of them."""

import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from glassgauge.core import InputError
from glassgauge.core.checks import flag, whole_number
from glassgauge.core.typing import Array
from glassgauge.io.checkpoint import Checkpoint, source_name
from glassgauge.io.files import blaming
from glassgauge.io.models import as_checkpoint
from glassgauge.io.series import Columns
from glassgauge.io.text import Corpus, Separator, read_corpus
from glassgauge.io.vocabulary import read_vocabulary
from glassgauge.models.tokens import Tokens


@dataclass(frozen=True)
class ModelSource:
    """A model's tensors, and what to call it."""

    checkpoint: Checkpoint
    name: str

    @classmethod
    def of(cls, model: object) -> "ModelSource":
        name = source_name(model)
        with blaming(name):
            return cls(as_checkpoint(model), name)

    def to_inputs(self) -> dict[str, Any]:
        return {"model": self.name, "sha256": self.checkpoint.sha256}


@dataclass(frozen=True, eq=False)
class DataSource:
    """A file, bytes or an array, and how to read it. The fields are the flags."""

    data: object
    columns: Columns | None = None
    vocab: object = None
    separator: Separator | None = None
    limit: int | None = None
    washout: int | None = None

    @classmethod
    def of(cls, data: object, **options: Any) -> "DataSource | None":
        """None where there is no data, and then no option may describe it."""
        if data is not None:
            return cls(data, **options)
        for name, value in options.items():
            if value is not None:
                raise InputError(f"{flag(name)} describes a data file. Add --data.")
        return None

    def __post_init__(self) -> None:
        if self.limit is not None:
            object.__setattr__(self, "limit", whole_number("limit", self.limit, 1))

    @property
    def name(self) -> str:
        return source_name(self.data)

    def corpus(self, most: int | None) -> Corpus:
        vocabulary = None if self.vocab is None else read_vocabulary(self.vocab)
        return read_corpus(self.data, vocabulary=vocabulary, separator=self.separator, limit=most)

    def token_inputs(self, tokens: Tokens) -> dict[str, Any]:
        """What a result records, once these tokens have been read."""
        separator = self.separator
        return {
            "data": self.name,
            "tokens_sha256": _digest(tokens.ids),
            "token_kind": tokens.kind,
            "vocab": None if self.vocab is None else source_name(self.vocab),
            "separator": repr(separator) if isinstance(separator, bytes) else separator,
            "limit": self.limit,
        }

    def series_inputs(self, values: Array) -> dict[str, Any]:
        """What a result records, once these numbers have been read."""
        return {"data": self.name, "series_sha256": _digest(values), "limit": self.limit}


def _digest(values: Array) -> str:
    return hashlib.sha256(np.ascontiguousarray(values).data).hexdigest()
