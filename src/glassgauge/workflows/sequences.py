"""A user's data for the memory instrument: numbers or tokens, whichever the network reads."""

import hashlib
from typing import Any

import numpy as np

from glassgauge.core import InputError, Result
from glassgauge.core.allowance import MAX_POSITIONS, require_within
from glassgauge.core.checks import whole_number
from glassgauge.io.arrays import is_array, read_data
from glassgauge.io.checkpoint import source_name
from glassgauge.io.series import Columns, holds_numbers, read_series
from glassgauge.io.text import Separator, read_corpus
from glassgauge.io.vocabulary import read_vocabulary
from glassgauge.memory.drive import affordable_positions
from glassgauge.models import RecurrentStack, Rnn
from glassgauge.models.series import Series
from glassgauge.models.tokens import Tokens

_USUAL_POSITIONS = 2**18
_FEWEST_TOKEN_KINDS = 10  # A model with fewer inputs than this can't be reading a text's bytes.


def read_sequences(
    model: Rnn | RecurrentStack,
    data: object,
    *,
    vocab: object,
    separator: Separator | None,
    limit: int | None,
    columns: Columns | None,
) -> tuple[Series | Tokens, Result]:
    """The sequences, and a result that holds the settings and warnings of reading them."""
    stack = RecurrentStack.of(model)
    if limit is None:
        used = max(min(affordable_positions(stack), _USUAL_POSITIONS), 20 * stack.hidden_size)
    else:
        used = whole_number("limit", limit, 1)
    require_within("The number of positions", used, MAX_POSITIONS)
    # One step more than is used shows whether the data was cut.
    asked = used + (limit is None)
    settings: dict[str, Any] = {"data": source_name(data), "limit": limit}
    sequences: Series | Tokens
    if _is_series(stack, data, vocab is not None or separator is not None, columns is not None):
        series, warnings = read_series(data, inputs=stack.input_size, limit=asked, columns=columns)
        sequences, found = series.first(used), len(series)
        digest = hashlib.sha256(np.ascontiguousarray(sequences.values).data)
        settings["series_sha256"] = digest.hexdigest()
    else:
        vocabulary = None if vocab is None else read_vocabulary(vocab)
        corpus = read_corpus(data, vocabulary=vocabulary, separator=separator, limit=asked)
        sequences, found, warnings = corpus.first(used).tokens, corpus.length, [*corpus.warnings]
        warnings += sequences.vocabulary_warnings(stack.vocabulary_size)
        settings["token_kind"] = sequences.kind
        settings["vocab"] = None if vocab is None else source_name(vocab)
        settings["separator"] = repr(separator) if isinstance(separator, bytes) else separator
    if found > used:
        warnings.append(f"Memory was measured on the first {used:,} steps. Set --limit for more.")
    return sequences, Result("memory", {}, inputs=settings, warnings=warnings)


def _is_series(stack: RecurrentStack, data: object, as_text: bool, as_table: bool) -> bool:
    """The options decide, or else the network, or else the data."""
    numbers, name = holds_numbers(data), source_name(data)
    if as_table and as_text:
        raise InputError("--columns is for numbers, --vocab and --separator for tokens. Drop one.")
    if stack.embedding is not None and (as_table or (numbers and not as_text)):
        raise InputError(
            f"{name}: It was taken for a series of numbers, and the network reads tokens. Give a "
            "text in a .txt file, or integer ids in .npy, without --columns."
        )
    if as_text or stack.embedding is not None:
        return False
    if numbers or as_table or stack.input_size == 1:
        return True
    if not is_array(data):
        return stack.input_size < _FEWEST_TOKEN_KINDS
    # Whole numbers with a column for each input are counts or indicators, and not ids.
    return read_data(data)[0].shape[1:] == (stack.input_size,)
