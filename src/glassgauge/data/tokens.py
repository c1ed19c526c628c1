"""A text as token ids, in one sequence or many."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from glassgauge.core.errors import InputError
from glassgauge.core.typing import Array
from glassgauge.data.sequences import Sequences

TokenKind = Literal["bytes", "characters", "ids", "tokenizer"]
#: What a decoder gives for part of a character.
BROKEN = "\ufffd"
_MOST_TOKENS_JOINED = 16


def commonest(ids: Array, most: int) -> Array:
    """So many ids, the commonest first, and the lower of two that tie."""
    seen, counts = np.unique(ids, return_counts=True)
    return np.asarray(seen[np.argsort(-counts, kind="stable")[:most]])


@dataclass(frozen=True, eq=False)
class Tokens(Sequences):
    """`names` spell the tokens, where there is a vocabulary.

    `decode` gives the text of several, for those that are only part of a character.
    """

    ids: Array
    starts: Array = field(default_factory=lambda: np.zeros(1, np.int64))
    kind: TokenKind = "ids"
    names: Mapping[int, str] = field(default_factory=dict)
    washout: int | None = None
    decode: Callable[[list[int]], str] | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "values", self.ids)

    @classmethod
    def of(cls, source: "Tokens | bytes | ArrayLike") -> "Tokens":
        """Bytes, or whole numbers of shape (positions,) or (sequences, positions).

        >>> Tokens.of([[5, 6, 7], [8, 9, 5]]).starts.tolist()
        [0, 3]
        """
        if isinstance(source, Tokens):
            return source
        if isinstance(source, bytes | bytearray):
            return cls(np.frombuffer(source, np.uint8), kind="bytes")
        try:
            ids = np.asarray(source)
        except ValueError:
            raise InputError(
                "The sequences differ in length. Join them with a spare id between, and give that "
                "id as --separator."
            ) from None
        if ids.dtype.kind not in "iu" or ids.ndim not in (1, 2) or not ids.size:
            raise InputError(
                "Token ids must be integers, of shape (positions,) or (sequences, positions), but "
                f"these are {ids.dtype} of shape {ids.shape}. Save them with an integer type."
            )
        return cls(ids.reshape(-1), np.arange(0, ids.size, ids.shape[-1]))

    def first(self, count: int | None) -> "Tokens":
        if count is None or count >= len(self):
            return self
        return replace(self, ids=self.ids[:count], starts=self.starts[self.starts < count])

    def vocabulary_warnings(self, size: int) -> list[str]:
        """A warning where a model that reads `size` kinds of token was made for other ones."""
        expected = {"bytes": 256, "characters": max(self.names, default=0) + 1}.get(self.kind)
        if expected in (None, size):
            return []
        return [
            f"The model reads {size:,} kinds of token, and these {self.kind} come in "
            f"{expected:,}. Check that --vocab is the model's own."
        ]

    def require_vocabulary(self, size: int | None) -> None:
        """Refuse ids below 0, or from `size` up where there is a size."""
        if self.ids.min() >= 0 and (size is None or self.ids.max() < size):
            return
        outside = self.ids < 0 if size is None else (self.ids < 0) | (self.ids >= size)
        at = int(np.argmax(outside))
        span = "ids start at 0" if size is None else f"its ids run from 0 to {size - 1:,}"
        remedy = {
            "bytes": "The file was read as bytes. For a character model, give --vocab.",
            "characters": "Give the --vocab that the model was trained with.",
            "ids": "Use the model's own tokeniser, and remove any padding.",
            "tokenizer": "Give the --tokenizer that the model was trained with.",
        }
        raise InputError(
            f"Token {self.ids[at]} at position {at:,} is outside the vocabulary: {span} "
            f"({np.count_nonzero(outside):,} of {len(self):,} are outside). {remedy[self.kind]}"
        )

    def label(self, token: int) -> str:
        r"""The token as text, with control characters other than the newline spelled out.

        >>> [Tokens.of(b"").label(byte) for byte in b"a\0\xe9"]
        ['a', '\\x00', '\\xe9']
        """
        if self.kind == "bytes" and token > 127:
            return f"\\x{token:02x}"
        text = chr(token) if self.kind == "bytes" else self.names.get(token, f"[{token}]")
        return _printable(text)

    def labels(self, start: int, stop: int) -> list[str]:
        """A label for each of those places. A character of several tokens goes to the last."""
        ids = self.ids[start:stop].tolist()
        known = {token: self.label(token) for token in set(ids)}
        labels, first = [known[token] for token in ids], 0
        while self.decode and first < len(ids):
            end = first + 1
            if ids[first] not in self.names:
                # A token may end one character and begin the next.
                for last in range(end + 1, min(first + _MOST_TOKENS_JOINED, len(ids)) + 1):
                    if ids[last - 1] in self.names:
                        break
                    if (text := self.decode(ids[first:last])) and BROKEN not in text:
                        labels[first:last] = [""] * (last - first - 1) + [_printable(text)]
                        end = last
                        break
            first = end
        return labels


def _printable(text: str) -> str:
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)
