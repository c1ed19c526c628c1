"""A Hugging Face tokenizer: text to ids, and ids to labels."""

import os
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from glassgauge.core.errors import InputError
from glassgauge.data.tokens import BROKEN, Tokens
from glassgauge.io.checkpoint import source_name
from glassgauge.io.files import blaming
from glassgauge.io.hub import SMALL_FILES, local_folder
from glassgauge.io.language_models import SAFELY, library, loading

_FILES = ("tokenizer.json", "tokenizer_config.json", "tokenizer.model", "vocab.json")
_MANY_UNKNOWN = 0.01


@dataclass(frozen=True, eq=False)
class Tokenizer:
    own: Any
    name: str

    def ids_of(self, texts: list[str]) -> list[list[int]]:
        """A special token that a text spells out is read as text, like the rest."""
        found = self.own(
            texts,
            add_special_tokens=False,
            split_special_tokens=True,
            return_attention_mask=False,
            verbose=False,  # It would warn of a text that is longer than one window.
        )
        return list(found["input_ids"])

    @cached_property
    def opening(self) -> list[int]:
        """What it puts before a text, such as a beginning-of-sequence token."""
        found = self.own("a", return_special_tokens_mask=True)
        added = int(np.argmin([*found["special_tokens_mask"], 0]))
        return list(found["input_ids"][:added])

    def decode(self, ids: list[int]) -> str:
        """As in the middle of a text: some tokenizers drop the space before its first word."""
        anchor, start = self._anchor
        known = [token for token in ids if 0 <= token < self._size]
        text = self.own.decode([*anchor, *known], clean_up_tokenization_spaces=False)
        return str(text).removeprefix(start)

    @cached_property
    def _anchor(self) -> tuple[list[int], str]:
        [ids] = self.ids_of(["a"])
        return ids, self.own.decode(ids, clean_up_tokenization_spaces=False)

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
        # GPT-2's tokenizer calls its end-of-text token unknown.
        unknown = self.own.unk_token_id
        share = 0 if unknown in (None, self.own.eos_token_id) else np.mean(tokens.ids == unknown)
        if share >= _MANY_UNKNOWN:
            warnings.append(
                f"{share:.0%} of the tokens are {self.own.unk_token}: the tokenizer does not "
                "know this text's words or letters."
            )
        return warnings


def has_tokenizer(folder: Path) -> bool:
    """Without its files, `transformers` would make an empty one."""
    return any((folder / name).is_file() for name in _FILES)


def load_tokenizer(folder: Path, name: str) -> Tokenizer:
    if not has_tokenizer(folder):
        raise InputError("It holds no tokenizer. Give hf:NAME, or a folder with a tokenizer.json.")
    with loading("tokenizer") as transformers:
        return Tokenizer(transformers.AutoTokenizer.from_pretrained(folder, **SAFELY), name)


def read_tokenizer(given: object) -> Tokenizer:
    """From `hf:NAME`, from a folder, or a live one."""
    name, transformers = source_name(given), library()
    if isinstance(given, str | os.PathLike):
        with blaming(name):
            return load_tokenizer(local_folder(given, SMALL_FILES), name)
    if not isinstance(given, transformers.PreTrainedTokenizerBase):
        raise InputError(
            f"--tokenizer must be hf:NAME, a folder or a tokenizer of transformers, not {name}."
        )
    # A call sets the padding and truncation of the tokenizer that it is made on.
    return Tokenizer(deepcopy(given), name)
