"""A user's data, read once: numbers or tokens, whichever the network takes."""

import hashlib
import os
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from glassgauge.core import InputError
from glassgauge.core.checks import one_of, switch, whole_number
from glassgauge.core.limits import MAX_POSITIONS, MAX_UNIT_NUMBER, require_within
from glassgauge.core.notices import Remark
from glassgauge.core.ranges import parse_ranges
from glassgauge.core.typing import Array
from glassgauge.data.padding import is_ragged
from glassgauge.data.sequences import Sequences
from glassgauge.data.series import SCALES, Series
from glassgauge.data.tokens import Tokens
from glassgauge.io.checkpoint import source_name
from glassgauge.io.data.arrays import LoadedArray, is_array, read_data
from glassgauge.io.data.series import holds_numbers, read_series
from glassgauge.io.data.text import Corpus, read_corpus
from glassgauge.io.data.tokenizer import Tokenizer, read_tokenizer
from glassgauge.io.data.vocabulary import read_vocabulary
from glassgauge.io.files import blaming
from glassgauge.memory.input_scale import scale_alarms
from glassgauge.sources.base import Intake, Source
from glassgauge.workflows.explain.options import DataOptions

_FEWEST_TOKEN_KINDS = 10  # A model with fewer inputs than this can't be reading a text's bytes.
_EXAMPLE_POSITIONS = 2**13

_MOST_SPACES_IN_A_PATH = 20


@dataclass(frozen=True)
class Excerpt:
    """The sequences that an instrument uses, with what a result records of them."""

    sequences: Sequences
    inputs: dict[str, Any]
    warnings: list[str] = field(default_factory=list)
    #: Whether the data goes on past them.
    is_cut: bool = False

    def warnings_for(self, source: Source) -> list[str]:
        """Its own warnings, and any signs that it is not what the network was made to read."""
        sequences, vocabulary = self.sequences, source.intake.vocabulary_size
        if isinstance(sequences, Tokens) and vocabulary:
            return self.warnings + sequences.vocabulary_warnings(vocabulary)
        alarms = scale_alarms(source, sequences) if isinstance(sequences, Series) else []
        return [*self.warnings, *alarms]


def _is_prose(given: str) -> bool:
    is_wordy = "\n" in given or given.count(" ") > _MOST_SPACES_IN_A_PATH
    return is_wordy and not os.path.exists(given)  # noqa: PTH110  Path's raises on a long name.


class GivenData:
    """It may be absent, and then no option may describe it."""

    def __init__(self, options: DataOptions, shown_as: str | None = None) -> None:
        if isinstance(text := options.data, str) and _is_prose(text):
            raise InputError(
                "--data is taken for a file's path, and this looks like a text. Give the file, or "
                "in Python the text as bytes: text.encode()."
            )
        self.options, self.name = options, shown_as or source_name(options.data)
        self.is_given = options.data is not None
        if not self.is_given and (stray := set(options.given()) - {"--time-first", "--units"}):
            raise InputError(f"{min(stray)} describes a data file. Add --data.")
        one_of("scale", options.scale, SCALES)
        self.limit = None if options.limit is None else whole_number("limit", options.limit, 1)
        self.time_first = options.time_first is not None and switch(
            "time_first", options.time_first
        )
        self.context = (
            None if options.context is None else whole_number("context", options.context, 2)
        )
        self.units = None
        if options.units is not None:
            self.units = parse_ranges("units", options.units, MAX_UNIT_NUMBER)
            if not self.units:
                raise InputError("--units names no unit. Give some, as 0-255, or leave it out.")
        if len(options.given("vocab", "tokenizer")) > 1:
            raise InputError("--vocab and --tokenizer both say how to read the text. Drop one.")
        self.tokenizer = None if options.tokenizer is None else read_tokenizer(options.tokenizer)
        self._vocabulary = None
        found = None if options.vocab is None else read_vocabulary(options.vocab)
        if isinstance(found, Tokenizer):
            self.tokenizer = found
        else:
            self._vocabulary = found
        #: How many tokens to read where a caller asks for all, if the network is costly to run.
        self.usual_limit: int | None = None

    @property
    def is_text(self) -> bool:
        """Whether it has yet to be turned into ids."""
        return not is_array(self._content)

    @cached_property
    def _content(self) -> object:
        """An array is loaded once, however often it is looked at. Text is read by the stretch."""
        given = self.options.data
        with blaming(self.name):
            if isinstance(given, Sequences) or not is_array(given):
                return given
            return LoadedArray(*read_data(given), shown_as=self.name)

    def take_as(self, content: Sequences | LoadedArray) -> None:
        """Read it so from now on, where something else has shown what its axes or lengths are."""
        vars(self)["_content"] = content

    @property
    def array(self) -> Array | None:
        return self._content.values if isinstance(self._content, LoadedArray) else None

    def _trials_first(self, axes: int) -> object:
        """The data, where an array with so many axes has one for trials."""
        content = self._content
        swapped = self.time_first and not is_ragged(self.options.data)
        if swapped and isinstance(content, LoadedArray) and content.values.ndim == axes:
            return replace(content, values=content.values.swapaxes(0, 1))
        return content

    def follow(self, time_first: bool | None, steps: int) -> list[str]:
        """Take the order of axes in which a check of so many steps has passed."""
        if not (time_first and self.is_given and self.options.time_first is None):
            return []
        if self.array is None or self.array.ndim < (2 if self.array.dtype.kind in "iu" else 3):
            return []
        if self.array.shape[0] != steps == self.array.shape[1]:
            raise InputError(
                f"--check has time first, with {steps} steps, but {self.name} has the shape "
                f"{self.array.shape}. Save both in one order. If time is first, set --time-first."
            )
        self.time_first = True
        return [
            f"--check has time first, so {self.name} was read that way too, as by --time-first."
        ]

    def is_series(self, intake: Intake) -> bool:
        """The options decide, or else the network, or else the data."""
        options, numbers = self.options, holds_numbers(self._content)
        as_table, as_text = (
            options.columns is not None,
            bool(options.given("vocab", "tokenizer", "separator")),
        )
        if as_table and as_text:
            raise InputError(
                "--columns is for numbers, --vocab and --separator for tokens. Drop one."
                if options.tokenizer is None
                else "--columns is for numbers, and --tokenizer for a text. Drop one."
            )
        if intake.needs_tokens and (as_table or (numbers and not as_text)):
            raise InputError(
                f"{self.name}: It was taken for a series of numbers, and the network reads tokens. "
                "Give a text in a .txt file, or integer ids in .npy, without --columns."
            )
        if as_text or intake.needs_tokens:
            return False
        if numbers or as_table or intake.input_size == 1:
            return True
        if intake.input_size is None:
            return False
        if self.array is None:
            return intake.input_size < _FEWEST_TOKEN_KINDS
        # Whole numbers with a column for each input are counts or indicators, and not ids.
        return self.array.shape[1:] == (intake.input_size,)

    def example(self, intake: Intake) -> Sequences:
        """Enough to try a network's code on."""
        return self.first(intake, _EXAMPLE_POSITIONS).sequences

    def first(self, intake: Intake, count: int) -> Excerpt:
        require_within("The number of positions", count, MAX_POSITIONS)
        # One step more than is used shows whether the data was cut.
        asked = count + (self.limit is None)
        if not self.is_series(intake):
            return self.of_corpus(self.corpus(asked), count)
        series, warnings = self.series(intake.input_size, asked)
        return self.of_series(series, count, warnings)

    def series(
        self, inputs: int | None, most: int, *, paired: bool = False
    ) -> tuple[Series, list[str]]:
        options = self.options
        # The scaling was fitted to all the data, and not to the part that there is time for.
        series, warnings = read_series(
            self._trials_first(3),
            inputs=inputs,
            limit=most if options.scale == "none" else MAX_POSITIONS,
            columns=options.columns,
            paired=paired,
        )
        return series.scaled(options.scale).first(most), warnings

    def corpus(self, most: int | None) -> Corpus:
        options = self.options
        if options.given("scale"):
            raise InputError(f"{self.name}: It was read as tokens, and --scale is for numbers.")
        usual = self.usual_limit if most is None else None
        corpus = read_corpus(
            self._trials_first(2),
            vocabulary=self._vocabulary,
            tokenizer=self.tokenizer,
            separator=options.separator,
            limit=usual + 1 if usual else most,
        )
        if not usual or corpus.length <= usual:
            return corpus
        note = Remark(
            f"The model is costly to run, so only the first {usual:,} tokens were read. Set "
            "--limit for more."
        )
        return replace(corpus.first(usual), warnings=[*corpus.warnings, note])

    def of_series(self, series: Series, count: int | None, warnings: list[str]) -> Excerpt:
        used = series.first(count)
        inputs = self._inputs() | {
            "series_sha256": _digest(used.values),
            "scale": self.options.scale,
        }
        return Excerpt(self._in_windows(used), inputs, warnings, len(series) > len(used))

    def of_corpus(self, corpus: Corpus, count: int | None) -> Excerpt:
        used, vocab, separator = corpus.first(count), self.options.vocab, self.options.separator
        inputs = self._inputs() | {
            "tokens_sha256": _digest(used.tokens.ids),
            "token_kind": used.tokens.kind,
            "vocab": None if vocab is None else source_name(vocab),
            "separator": repr(separator) if isinstance(separator, bytes) else separator,
        }
        if self.tokenizer is not None:
            inputs["tokenizer"] = self.tokenizer.name
        tokens = self._in_windows(used.tokens)
        return Excerpt(tokens, inputs, corpus.warnings, corpus.length > used.length)

    def _in_windows(self, sequences: Sequences) -> Sequences:
        return sequences if self.context is None else sequences.in_windows(self.context)

    def _inputs(self) -> dict[str, Any]:
        inputs = {"data": self.name, "limit": self.limit, "time_first": self.time_first}
        return inputs | ({} if self.context is None else {"context": self.context})


def _digest(values: Array) -> str:
    return hashlib.sha256(np.ascontiguousarray(values).data).hexdigest()
