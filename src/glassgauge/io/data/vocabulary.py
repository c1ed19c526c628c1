"""A vocabulary: which id each token has."""

import json
import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from glassgauge.core.errors import InputError
from glassgauge.io.checkpoint import source_name
from glassgauge.io.data.decoding import decoded, unescaped
from glassgauge.io.data.tokenizer import Tokenizer, tokenizer_from_json
from glassgauge.io.files import blaming, readable_file

_LARGEST_FILE = 2**28
_LARGEST_ID = 2**31 - 1
_FORMS = (
    'Give JSON that maps tokens to ids ({"a": 0}), a JSON list of tokens in the order of their '
    "ids, or a text file with one token a line."
)


def read_vocabulary(source: object) -> dict[str, int] | Tokenizer:
    """Each token's id, from a file, a dict, or a list of tokens in order.

    A tokenizer.json that does more than look up characters is given back as a tokenizer.
    """
    with blaming(source_name(source)):
        if not isinstance(source, str | os.PathLike):
            return _from_json(source, source_name(source))
        path = readable_file(source)
        if path.stat().st_size > _LARGEST_FILE:
            raise InputError(f"It is too large to be a vocabulary. {_FORMS}")
        text = decoded(path.read_bytes())
        # A list of tokens may open with a bracket too: "[", or "[PAD]".
        if path.suffix.lower() == ".json" or re.match(r'\s*[{\[]\s*"[^\r\n]', text):
            try:
                found = json.loads(text, object_pairs_hook=_without_repeats)
            except (json.JSONDecodeError, RecursionError) as error:
                raise InputError(f"It is not valid JSON ({error}). {_FORMS}") from error
            return _from_json(found, source_name(source))
        return _from_collection(_lines(text))


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    _require_distinct([key for key, _ in pairs])
    return dict(pairs)


def _require_distinct(tokens: Sequence[str]) -> None:
    for token, times in Counter(tokens).most_common(1):
        if times > 1:
            raise InputError(f"It lists {token!r} {times} times. Give each token once.")


def _lines(text: str) -> list[str] | str:
    lines = re.split(r"\r\n|\n|\r", text.rstrip("\r\n"))
    if len(lines) == 1:
        return unescaped(lines[0])
    if all(line.endswith(" ") for line in lines):  # Padding, since a space is a token too.
        lines = [line.rstrip(" ") or " " for line in lines]
    if "" in lines:
        raise InputError(
            f"Line {lines.index('') + 1} is empty, which leaves the ids after it in doubt. "
            r"Remove it, or write \n if it stands for the newline."
        )
    if all(re.search(r".[\t,; ]\s*\d+$", line) for line in lines[1:]) and len(lines) > 2:
        raise InputError(f"It looks like a table, whose numbers may be ids or counts. {_FORMS}")
    return [unescaped(line) if len(line) == 2 else line for line in lines]


def _from_json(found: Any, name: str) -> dict[str, int] | Tokenizer:
    if not (isinstance(found, Mapping) and isinstance(found.get("model"), Mapping)):
        return _from_collection(found)
    try:
        tokens = found["model"]["vocab"]
        if isinstance(tokens, list):  # A unigram model, with a score for each token.
            tokens = {entry[0]: index for index, entry in enumerate(tokens)}
        special = {entry["content"]: entry["id"] for entry in found.get("added_tokens", ())}
        vocabulary = _from_collection(tokens | special)
    except (LookupError, TypeError):
        return _from_collection(None)
    if "pre_tokenizer" not in found:  # Not the library's file, but only its list of tokens.
        return vocabulary
    tokenizer = tokenizer_from_json(json.dumps(found), name)
    letters = [token for token in tokens if not (token in special or token == tokenizer.unknown())]
    splitter, text = tokenizer.own.pre_tokenizer, " ".join(letters)
    if any(len(token) > 1 for token in letters) or tokenizer.own.normalizer:
        return tokenizer
    pieces = [piece for piece, _ in splitter.pre_tokenize_str(text)] if splitter else [text]
    return vocabulary if "".join(pieces) == text else tokenizer


def _from_collection(found: Any) -> dict[str, int]:
    if isinstance(found, Sequence) and all(isinstance(token, str) for token in found):
        _require_distinct(found)
        found = {token: index for index, token in enumerate(found)}
    if not isinstance(found, Mapping) or not found:
        raise InputError(f"It is not a vocabulary. {_FORMS}")
    if all(isinstance(t, str) and re.fullmatch("[0-9]{1,10}", str(i)) for i, t in found.items()):
        _require_distinct(list(found.values()))
        found = {token: int(index) for index, token in found.items()}
    for token, index in found.items():
        is_id = hasattr(index, "__index__") and not isinstance(index, bool)
        if not (isinstance(token, str) and is_id and 0 <= index <= _LARGEST_ID):
            raise InputError(
                f"It maps {token!r:.40} to {index!r:.40}, which is not a token and an id. {_FORMS}"
            )
    return {token: int(index) for token, index in found.items()}
