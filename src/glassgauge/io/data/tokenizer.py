"""A Hugging Face tokenizer: text to ids, and ids to labels."""

import json
import os
from abc import ABC, abstractmethod
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from glassgauge.core.errors import InputError, listing
from glassgauge.data.tokens import BROKEN, Tokens
from glassgauge.io.checkpoint import source_name
from glassgauge.io.data.decoding import decoded
from glassgauge.io.files import blaming, readable_file
from glassgauge.io.hub import SMALL_FILES, local_folder
from glassgauge.io.language_models import SAFELY, library, loading

_FILES = ("tokenizer.json", "tokenizer_config.json", "tokenizer.model", "vocab.json")
_MANY_UNKNOWN = 0.01


@dataclass(frozen=True, eq=False)
class Tokenizer(ABC):
    """`own` is the library's object."""

    own: Any
    name: str

    @abstractmethod
    def ids_of(self, texts: list[str]) -> list[list[int]]:
        """A special token that a text spells out is read as text, like the rest."""

    @abstractmethod
    def _with_special_tokens(self, text: str) -> tuple[list[int], list[int]]:
        """The ids, and which of them were added."""

    @abstractmethod
    def _text_of(self, ids: list[int]) -> str: ...

    @abstractmethod
    def unknown(self) -> str | None:
        """The token for what it does not know."""

    @cached_property
    def opening(self) -> list[int]:
        """What it puts before a text, such as a beginning-of-sequence token."""
        ids, are_special = self._with_special_tokens("a")
        return ids[: int(np.argmin([*are_special, 0]))]

    def decode(self, ids: list[int]) -> str:
        """As in the middle of a text: some tokenizers drop the space before its first word."""
        anchor, start = self._anchor
        known = [token for token in ids if 0 <= token < self._size]
        return self._text_of([*anchor, *known]).removeprefix(start)

    @cached_property
    def _anchor(self) -> tuple[list[int], str]:
        with suppress(InputError):  # An alphabet need not have this letter.
            [ids] = self.ids_of(["a"])
            return ids, self._text_of(ids)
        return [], ""

    @cached_property
    def _size(self) -> int:
        return int(max(self.own.get_vocab().values())) + 1

    def naming(self, tokens: Tokens) -> Tokens:
        """With a name for each of its tokens that is whole characters."""
        texts = {token: self.decode([token]) for token in np.unique(tokens.ids).tolist()}
        names = {token: text for token, text in texts.items() if text and BROKEN not in text}
        return replace(tokens, names=names, decode=self.decode)

    def warnings_on(self, tokens: Tokens) -> list[str]:
        warnings = []
        if beyond := np.count_nonzero(tokens.ids >= self._size):
            warnings.append(
                f"Some ids lie past the tokenizer's last, {self._size - 1:,} ({beyond:,} of "
                f"{len(tokens):,}). A model's rows for those are only padding. Check that the ids "
                "come from this tokenizer."
            )
        unknown = self.unknown()
        share = 0 if unknown is None else np.mean(tokens.ids == self.own.get_vocab().get(unknown))
        if share >= _MANY_UNKNOWN:
            warnings.append(
                f"{share:.0%} of the tokens are {unknown}: the tokenizer does not "
                "know this text's words or letters."
            )
        return warnings


class _OfTransformers(Tokenizer):
    def ids_of(self, texts: list[str]) -> list[list[int]]:
        found = self.own(
            texts,
            add_special_tokens=False,
            split_special_tokens=True,
            return_attention_mask=False,
            verbose=False,  # It would warn of a text that is longer than one window.
        )
        return list(found["input_ids"])

    def _with_special_tokens(self, text: str) -> tuple[list[int], list[int]]:
        found = self.own(text, return_special_tokens_mask=True)
        return list(found["input_ids"]), found["special_tokens_mask"]

    def _text_of(self, ids: list[int]) -> str:
        return str(self.own.decode(ids, clean_up_tokenization_spaces=False))

    def unknown(self) -> str | None:
        # GPT-2's tokenizer calls its end-of-text token unknown.
        return None if self.own.unk_token == self.own.eos_token else self.own.unk_token


class _OfJson(Tokenizer):
    """A tokenizer.json by itself, which needs no `transformers`."""

    def ids_of(self, texts: list[str]) -> list[list[int]]:
        # With no token for the unknown, a model drops what it does not know, in silence.
        letters = sorted(set().union(*texts)) if self.unknown() is None else []
        tidied = self.own.normalizer.normalize_str if self.own.normalizer else str
        if lost := [repr(c) for c in letters if tidied(c).strip() and not self._encoded(c).ids]:
            raise InputError(
                f"These characters are outside the vocabulary: {listing(lost)}. Remove them, or "
                "give the model's own tokenizer."
            )
        return [self._encoded(text).ids for text in texts]

    def _encoded(self, text: str, *, special: bool = False) -> Any:
        try:
            return self.own.encode(text, add_special_tokens=special)
        except Exception as error:  # The library has no exception of its own.
            raise InputError(f"The tokenizer can't read this text ({error}).") from error

    def _with_special_tokens(self, text: str) -> tuple[list[int], list[int]]:
        found = self._encoded(text, special=True)
        return found.ids, found.special_tokens_mask

    def _text_of(self, ids: list[int]) -> str:
        return str(self.own.decode(ids, skip_special_tokens=False))

    def unknown(self) -> str | None:
        return getattr(self.own.model, "unk_token", "<unk>")  # A unigram model does not say.


def tokenizer_from_json(text: str, name: str) -> Tokenizer:
    import tokenizers

    try:
        own = tokenizers.Tokenizer.from_str(text)
    except Exception as error:
        raise InputError(f"It is not a tokenizer.json that can be run ({error}).") from error
    own.no_truncation()
    own.no_padding()
    own.encode_special_tokens = True
    if getattr(own.model, "dropout", None):
        own.model.dropout = None
    if own.decoder is None:  # It would put a space between tokens, and leave bytes spelt out.
        in_bytes = "ByteLevel" in str(json.loads(text).get("pre_tokenizer"))
        own.decoder = tokenizers.decoders.ByteLevel() if in_bytes else tokenizers.decoders.Fuse()
    return _OfJson(own, name)


def has_tokenizer(folder: Path) -> bool:
    """Without its files, `transformers` would make an empty one."""
    return any((folder / name).is_file() for name in _FILES)


def load_tokenizer(folder: Path, name: str) -> Tokenizer:
    if not has_tokenizer(folder):
        raise InputError("It holds no tokenizer. Give hf:NAME, or a folder with a tokenizer.json.")
    with loading("tokenizer") as transformers:
        return _OfTransformers(transformers.AutoTokenizer.from_pretrained(folder, **SAFELY), name)


def read_tokenizer(given: object) -> Tokenizer:
    """From `hf:NAME`, from a folder, from a tokenizer.json, or a live one."""
    name = source_name(given)
    if isinstance(given, str | os.PathLike) and Path(given).suffix.lower() == ".json":
        with blaming(name):
            return tokenizer_from_json(decoded(readable_file(given).read_bytes()), name)
    transformers = library()
    if isinstance(given, str | os.PathLike):
        with blaming(name):
            return load_tokenizer(local_folder(given, SMALL_FILES), name)
    if not isinstance(given, transformers.PreTrainedTokenizerBase):
        raise InputError(
            f"--tokenizer must be hf:NAME, a folder or a tokenizer of transformers, not {name}."
        )
    # A call sets the padding and truncation of the tokenizer that it is made on.
    return _OfTransformers(deepcopy(given), name)
