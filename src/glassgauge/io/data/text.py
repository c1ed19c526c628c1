"""A user's text, as bytes, as characters with a vocabulary, through a tokenizer, or as ids."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import chain
from numbers import Integral

import numpy as np

from glassgauge.core.errors import InputError, listing
from glassgauge.core.notices import Remark
from glassgauge.core.typing import Array
from glassgauge.data.tokens import Tokens
from glassgauge.io.checkpoint import source_name
from glassgauge.io.data.arrays import is_array, read_data
from glassgauge.io.data.decoding import decoded, start_of, unescaped
from glassgauge.io.data.tokenizer import Tokenizer
from glassgauge.io.files import blaming, readable_file

Separator = str | bytes | int

_ARCHIVES = {b"PK\x03\x04": "zip", b"\x1f\x8b\x08": "gzip", b"BZh9": "bzip2", b"\xfd7zXZ": "xz"}
_SPECIAL_TOKEN = re.compile(r"<.*>|\[.*\]")
_BYTES_IN_A_CHARACTER = 4
#: A first guess. And where a text is cut, so many of its last tokens may differ from the whole's.
_BYTES_IN_A_TOKEN, _TOKENS_NEAR_A_CUT = 5, 256


@dataclass(frozen=True, eq=False)
class Corpus:
    """`tokens` omit the separators. `length` counts them, and `kept` has the tokens' places."""

    tokens: Tokens
    length: int
    kept: Array | None = None
    warnings: list[str] = field(default_factory=list)

    def first(self, limit: int | None) -> "Corpus":
        if limit is None or limit >= self.length:
            return self
        kept = None if self.kept is None else self.kept[self.kept < limit]
        tokens = self.tokens.first(limit if kept is None else len(kept))
        return replace(self, tokens=_not_empty(tokens), length=limit, kept=kept)


def read_bytes(source: object) -> Array:
    """A file's bytes, memory-mapped so that its size does not matter, or the given bytes."""
    if isinstance(source, bytes | bytearray):
        return np.frombuffer(source, np.uint8)
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"Expected a path or bytes, not a {type(source).__name__}.")
    content = np.asarray(np.memmap(readable_file(source), np.uint8, "r"))
    for magic, name in _ARCHIVES.items():
        if content[: len(magic)].tobytes() == magic:
            raise InputError(f"It is a {name} archive. Unpack it, and give a text or a .npy file.")
    if content[:6].tobytes() == b"\x93NUMPY":
        raise InputError("It is a .npy file, and this needs plain bytes. Give the text itself.")
    return content


def read_corpus(
    source: object,
    *,
    vocabulary: Mapping[str, int] | None = None,
    tokenizer: Tokenizer | None = None,
    separator: Separator | None = None,
    limit: int | None = None,
) -> Corpus:
    """The first `limit` tokens of a file, of bytes, or of an array of ids."""
    with blaming(source_name(source)):
        names = {index: token for token, index in (vocabulary or {}).items()}
        if is_array(source):
            ids, warnings = read_data(source)
            tokens = replace(Tokens.of(ids), names=names).first(limit)
            corpus = _split(tokens, _id_spans(tokens.ids, separator), separator)
            corpus.tokens.require_vocabulary(max(names) + 1 if names else None)
            if tokenizer is not None:
                corpus = replace(corpus, tokens=tokenizer.naming(corpus.tokens))
                warnings = [*warnings, *tokenizer.warnings_on(corpus.tokens)]
            return replace(corpus, warnings=[*warnings, *corpus.warnings])
        content = read_bytes(source)
        if tokenizer is not None:
            return _tokenized(content, tokenizer, separator, limit)
        if vocabulary is not None:
            return _characters(content, vocabulary, names, separator, limit)
        tokens = _not_empty(Tokens(content[:limit], kind="bytes"))
        pattern = _pattern(separator)
        if isinstance(pattern, str):
            pattern = pattern.encode(errors="surrogateescape")
        return _split(tokens, _spans(pattern, tokens.ids.data), separator)


def _tokenized(
    content: Array, tokenizer: Tokenizer, separator: Separator | None, limit: int | None
) -> Corpus:
    """Only as much is read as the limit needs. Separators are not counted, as they have no ids."""
    pattern = _text_pattern(separator)
    wanted = len(content) if limit is None else limit + _TOKENS_NEAR_A_CUT
    size = _BYTES_IN_A_TOKEN * wanted
    while True:
        text = decoded(start_of(content.data, size))
        pieces = [
            ids for ids in tokenizer.ids_of(text.split(pattern) if pattern else [text]) if ids
        ]
        edges = np.cumsum([0, *map(len, pieces)])
        if size >= len(content) or edges[-1] >= wanted:
            break
        size *= 2
    ids = np.fromiter(chain.from_iterable(pieces), np.int64, edges[-1])
    tokens = tokenizer.naming(_not_empty(Tokens(ids, edges[:-1], "tokenizer")).first(limit))
    warnings = [_absent(separator)] if pattern and pattern not in text else []
    return Corpus(tokens, len(tokens), warnings=warnings + tokenizer.warnings_on(tokens))


def _characters(
    content: Array,
    vocabulary: Mapping[str, int],
    names: Mapping[int, str],
    separator: Separator | None,
    limit: int | None,
) -> Corpus:
    size = len(content) if limit is None else _BYTES_IN_A_CHARACTER * (limit + 1)
    text = decoded(start_of(content.data, size))
    warnings: list[str] = []
    pattern = _text_pattern(separator)
    if "\r" in text and "\r" not in vocabulary and "\r" not in (pattern or ""):
        text = text.replace("\r\n", "\n").replace("\r", "\n")
        warnings.append(
            Remark("The vocabulary has no carriage return, so line ends were read as \\n.")
        )
    text = text[:limit]
    if {"Ġ", "Ċ"} <= vocabulary.keys() and " " not in vocabulary and not text.isascii():
        raise InputError(
            "The vocabulary spells bytes, as GPT-2's does, and not characters. Give the model's "
            "tokenizer.json as --vocab."
        )
    codes = np.frombuffer(text.encode("utf-32-le"), np.uint32)
    corpus = _split(Tokens(codes, kind="characters", names=names), _spans(pattern, text), separator)
    table = np.full(0x110000, -1, np.int32)
    for token, index in vocabulary.items():
        if len(token) == 1:
            table[ord(token)] = index
    ids = table[corpus.tokens.ids]
    if (ids < 0).any():
        first = int(np.argmax(ids < 0))
        line = text.count("\n", 0, first if corpus.kept is None else corpus.kept[first]) + 1
        missing = (repr(chr(code)) for code in np.unique(corpus.tokens.ids[ids < 0]))
        raise InputError(
            f"These characters are outside the vocabulary: {listing(missing)} (first on line "
            f"{line:,}). Remove them, split on one with --separator, or give the model's own "
            "--vocab."
        )
    if longer := [repr(t) for t in vocabulary if len(t) > 1 and not _SPECIAL_TOKEN.fullmatch(t)]:
        warnings.append(
            "Text is read a character at a time, so these entries of the vocabulary took up ids "
            f"and matched nothing: {listing(longer, most=5)}. For longer tokens, give ids in .npy."
        )
    tokens = replace(corpus.tokens, ids=ids)
    return replace(corpus, tokens=tokens, warnings=[*warnings, *corpus.warnings])


def _pattern(separator: Separator | None) -> str | bytes | None:
    if separator is None or (isinstance(separator, str | bytes) and separator):
        return unescaped(separator) if isinstance(separator, str) else separator
    raise InputError(f"--separator must be some text, such as ' ' or '\\n', not {separator!r}.")


def _text_pattern(separator: Separator | None) -> str | None:
    pattern = _pattern(separator)
    return pattern.decode(errors="replace") if isinstance(pattern, bytes) else pattern


def _spans(pattern: str | bytes | None, text: str | memoryview) -> Array:
    """Where each separator starts and ends, as (separators, 2)."""
    found = () if pattern is None else re.finditer(re.escape(pattern), text)  # type: ignore[arg-type]
    return np.fromiter((match.span() for match in found), np.dtype((np.int64, 2)))


def _id_spans(ids: Array, separator: Separator | None) -> Array:
    if separator is None:
        return np.empty((0, 2), np.int64)
    if not (isinstance(separator, Integral) or re.fullmatch(r"-?[0-9]{1,18}", str(separator))):
        raise InputError(f"It holds token ids, so --separator must be an id, not {separator!r}.")
    return np.flatnonzero(ids == int(separator))[:, None] + np.arange(2)


def _split(tokens: Tokens, spans: Array, separator: Separator | None) -> Corpus:
    if not len(spans):
        warnings = [] if separator is None else [_absent(separator)]
        return Corpus(_not_empty(tokens), len(tokens), warnings=warnings)
    is_kept = np.ones(len(tokens), np.bool_)
    for step in range(spans[0, 1] - spans[0, 0]):
        is_kept[spans[:, 0] + step] = False
    kept = np.flatnonzero(is_kept)
    starts = np.unique(np.searchsorted(kept, np.concatenate([tokens.starts, spans[:, 1]])))
    parts = replace(tokens, ids=tokens.ids[kept], starts=starts[starts < len(kept)])
    return Corpus(_not_empty(parts), len(tokens), kept)


def _absent(separator: Separator | None) -> str:
    return f"The separator {separator!r} is not in the text, so it split nothing."


def _not_empty(tokens: Tokens) -> Tokens:
    if not len(tokens):
        raise InputError("It holds no tokens, separators aside. Give more text.")
    return tokens
