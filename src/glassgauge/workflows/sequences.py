"""A user's data for the memory instrument: numbers or tokens, whichever the network reads."""

from glassgauge.core import InputError, Result
from glassgauge.core.allowance import MAX_POSITIONS, require_within
from glassgauge.io.arrays import is_array, read_data
from glassgauge.io.series import holds_numbers, read_series
from glassgauge.memory.drive import affordable_positions
from glassgauge.models import RecurrentStack, Rnn
from glassgauge.models.series import Series
from glassgauge.models.tokens import Tokens
from glassgauge.workflows.sources import DataSource

_USUAL_POSITIONS = 2**18
_FEWEST_TOKEN_KINDS = 10  # A model with fewer inputs than this can't be reading a text's bytes.


def read_sequences(
    model: Rnn | RecurrentStack, source: DataSource
) -> tuple[Series | Tokens, Result]:
    """The sequences, and a result that holds the settings and warnings of reading them."""
    stack = RecurrentStack.of(model)
    usual = max(min(affordable_positions(stack), _USUAL_POSITIONS), 20 * stack.hidden_size)
    used = source.limit or usual
    require_within("The number of positions", used, MAX_POSITIONS)
    # One step more than is used shows whether the data was cut.
    asked = used + (source.limit is None)
    sequences: Series | Tokens
    if _is_series(stack, source):
        series, warnings = read_series(
            source.data, inputs=stack.input_size, limit=asked, columns=source.columns
        )
        sequences, found = series.first(used), len(series)
        settings = source.series_inputs(sequences.values)
    else:
        corpus = source.corpus(asked)
        sequences, found = corpus.first(used).tokens, corpus.length
        warnings = [*corpus.warnings, *sequences.vocabulary_warnings(stack.vocabulary_size)]
        settings = source.token_inputs(sequences)
    if found > used:
        warnings.append(f"Memory was measured on the first {used:,} steps. Set --limit for more.")
    return sequences, Result("memory", {}, inputs=settings, warnings=warnings)


def _is_series(stack: RecurrentStack, source: DataSource) -> bool:
    """The options decide, or else the network, or else the data."""
    data, name, as_table = source.data, source.name, source.columns is not None
    numbers, as_text = holds_numbers(data), source.vocab is not None or source.separator is not None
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
