"""`--activations`: recorded states, matched row by row to the data that gave them."""

from dataclasses import replace

import numpy as np

from glassgauge.core import InputError
from glassgauge.core.errors import listing
from glassgauge.core.limits import MAX_POSITIONS, require_within
from glassgauge.core.typing import Array
from glassgauge.data.padding import is_ragged, trial_lengths, within
from glassgauge.data.sequences import Sequences
from glassgauge.data.series import Series
from glassgauge.io.checkpoint import source_name
from glassgauge.io.data.arrays import LoadedArray, is_array, read_data
from glassgauge.io.data.series import read_series
from glassgauge.io.files import blaming
from glassgauge.sources.arrays import ArraySource, length_mismatch, require_sequence_first
from glassgauge.sources.base import Intake
from glassgauge.workflows.explain.options import DataOptions, NetworkOptions
from glassgauge.workflows.explain.sequences import Excerpt, GivenData

_ARRAY_NAMES = ("activations", "states", "rates")


def require_one_subject(model: object, activations: object, options: NetworkOptions) -> None:
    if (model is None) == (activations is None):
        raise InputError("Give either a MODEL or --activations, and not both.")
    if activations is not None and (flags := options.given()):
        raise InputError(f"Options on the network need a MODEL. Leave out {listing(flags)}.")


def read_activations(activations: object, data: GivenData) -> tuple[Array, list[str]]:
    """An array, or a table with a row for each step and a column for each unit."""
    if not data.is_given:
        raise InputError("--activations needs --data: the inputs that those states answer to.")
    return _read(activations, data.time_first)


def _read(activations: object, time_first: bool) -> tuple[Array, list[str]]:
    with blaming(source_name(activations)):
        if is_array(activations):
            values, warnings = read_data(activations, _ARRAY_NAMES)
            swapped = time_first and values.ndim == 3 and not is_ragged(activations)
            return values.swapaxes(0, 1) if swapped else values, warnings
    table, warnings = read_series(activations, inputs=None, limit=MAX_POSITIONS, paired=True)
    return table.values, warnings


def without_inputs(activations: object, options: DataOptions) -> tuple[Array, list[str], GivenData]:
    """Recorded trials, with data that has their lengths and says nothing else."""
    name = source_name(activations)
    GivenData(replace(options, washout=None, limit=None))  # It refuses the options on a data file.
    values, warnings = _read(activations, bool(options.time_first))
    if values.ndim != 3:
        raise InputError(
            f"{name}: Its shape is {values.shape}. Without --data, the activations must be "
            "(trials, time, units). With one value a trial and unit, that is (trials, 1, units)."
        )
    with blaming(name):
        lengths = trial_lengths(ArraySource(values).values.reshape(values.shape))
    blank = Series(np.zeros((lengths.sum(), 1)), np.cumsum(lengths) - lengths)
    return values, warnings, GivenData(replace(options, data=blank), shown_as=name)


def _require_same_order(values: Array, sequences: Sequences, data: GivenData) -> None:
    require_sequence_first(values, sequences)
    trials = len(sequences.starts), int(sequences.lengths[0])
    if values.ndim == 3 and values.shape[:2] != trials == values.shape[::2]:
        raise InputError("The activations have time on their last axis. Swap their last two axes.")
    if data.time_first and values.ndim < 3 and min(trials) > 1 and not data.options.separator:
        raise InputError(
            "With --time-first, the order of these rows is not known. Save the activations as "
            "(time, trials, units)."
        )


def beside_tokens(
    values: Array, name: str, data: GivenData, count: int | None
) -> tuple[ArraySource, Excerpt]:
    """Activations may cover the whole text or the part used, with rows for separators or not."""
    whole = data.corpus(None)
    used = whole.first(count)
    with blaming(name):
        _require_same_order(values, whole.tokens, data)
        source = ArraySource(values)
        for covered in (whole, used):
            if len(source.values) in (covered.length, len(covered.tokens)):
                source.rows = used.kept if len(source.values) == covered.length else None
                return _narrowed(source, data.of_corpus(whole, count), data)
        if _is_padded(values, whole.tokens):
            _common_lengths(values, whole.tokens, may_cut=False)
            source.rows = np.flatnonzero(within(whole.tokens.lengths, values.shape[1]))
            return _narrowed(source, data.of_corpus(whole, count), data)
        raise length_mismatch(source.values, whole.tokens, whole.length)


def beside_data(
    values: Array, name: str, data: GivenData, count: int
) -> tuple[ArraySource, Excerpt]:
    """For numbers or tokens. The activations' shape shows what the data's axes mean."""
    rows, given = len(ArraySource(values).values), data.array
    require_within("The number of positions", rows, MAX_POSITIONS)
    # Whole numbers are inputs if they have a row for each step or a sign, and otherwise ids.
    has_columns = given is not None and given.ndim == 2 and len(given) == rows != given.size
    has_signs = (
        given is not None
        and given.dtype.kind == "i"
        and not data.options.separator
        and given.min() < 0
    )
    if not (data.is_series(Intake()) or has_columns or has_signs):
        return beside_tokens(values, name, data, count)
    trials = values.shape[1::-1] if data.time_first else values.shape[:2]
    if given is not None and values.ndim == 3 and given.shape == trials:  # One input a step.
        data.take_as(LoadedArray(given[..., None], [], data.name))
    series, warnings = data.series(None, MAX_POSITIONS, paired=True)
    with blaming(name):
        _require_same_order(values, series, data)
        source = ArraySource(values)
        if _is_padded(values, series):
            series = series.shortened(_common_lengths(values, series, may_cut=True))
            source.rows = np.flatnonzero(within(series.lengths, values.shape[1]))
        elif rows not in (len(series), min(count, len(series))):
            raise length_mismatch(source.values, series, len(series))
        elif values.ndim == 3 and len(values) > 1 and values.shape[1] != series.lengths[0]:
            raise InputError(
                f"The activations have trials of {values.shape[1]:,} steps, and the data of "
                f"{series.lengths[0]:,}. Save the data as (trials, time, inputs)."
            )
        data.take_as(series)  # Whatever reads the data again must find the same trials.
        return _narrowed(source, data.of_series(series, count, warnings), data)


def _is_padded(values: Array, sequences: Sequences) -> bool:
    """Whether both have the same trials, and in either some are shorter than others."""
    if values.ndim != 3 or not len(values) == len(sequences.starts) > 1:
        return False
    return bool(np.ptp(sequences.lengths) or trial_lengths(values).min() < values.shape[1])


def _common_lengths(values: Array, sequences: Sequences, *, may_cut: bool) -> Array:
    """Where only one of the two marks its trials' ends, the other may be padded with anything."""
    recorded, given = trial_lengths(values), sequences.lengths
    if recorded.min() == values.shape[1] >= given.max():
        return given
    if may_cut and given.min() == given.max() == values.shape[1]:
        return recorded
    if (recorded != given).any():
        trial = int(np.argmax(recorded != given))
        raise InputError(
            f"Trial {trial} has {recorded[trial]:,} steps in the activations, and {given[trial]:,} "
            "in the data. Give both for the same steps."
        )
    return given


def _narrowed(
    source: ArraySource, excerpt: Excerpt, data: GivenData
) -> tuple[ArraySource, Excerpt]:
    if data.units is None:
        return source, excerpt
    some = source.narrowed(data.units)
    for _ in some.batches(excerpt.sequences, [some.site], None):
        pass  # Only here is a unit with bad values known by its own number.
    return some, replace(excerpt, inputs=excerpt.inputs | {"unit_numbers": list(data.units)})
