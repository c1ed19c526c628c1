"""A user's task variables: a table with a row for each trial, or arrays that change within one."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sized
from numbers import Real
from typing import Any

import numpy as np

from glassgauge.core.errors import InputError, listing
from glassgauge.core.limits import MAX_FILE_BYTES, require_within
from glassgauge.core.notices import Assumption, Remark
from glassgauge.core.typing import Array, Floats
from glassgauge.data.padding import within
from glassgauge.data.series import LARGEST_VALUE
from glassgauge.data.variables import Variable
from glassgauge.io.checkpoint import read_checkpoint, source_name
from glassgauge.io.data.arrays import is_npy, is_npz, read_array
from glassgauge.io.files import blaming, readable_file

MOST_VARIABLES = 64
_MOST_COLUMNS = 12  # An array (trials, n) that is any wider was meant to run over the steps.
_INDEX = re.compile(r"trial([ _.]?(id|index|idx|no|nr|num|number))?|index|idx|id|unnamed: 0", re.I)


def read_variables(
    source: object, lengths: Array, *, time_first: bool = False
) -> tuple[list[Variable], list[str]]:
    """The variables of trials of these `lengths`, with a value at each step, and any warnings.

    >>> given = {"cue": ["b", "a"], "size": [[1, 2], [3]]}
    >>> [cue, size], _ = read_variables(given, np.array([2, 1]))
    >>> cue.classes, cue.values.tolist(), size.values.tolist()
    (('a', 'b'), [1.0, 1.0, 0.0], [1.0, 2.0, 3.0])
    """
    with blaming(source_name(source)):
        entries, warnings = _entries(source)
        variables: list[Variable] = []
        for name, entry in entries:
            values, classes = _coded(name, entry, lengths)
            if values.ndim > 1 and time_first and not _is_ragged(entry):
                values = values.swapaxes(0, 1) if values.shape[1] == len(lengths) else values
            if len(entries) > 1 and values.ndim == 1 and _INDEX.fullmatch(name or "index"):
                warnings += _on_index(name, values, classes)
                continue
            found = list(_by_place(name or "variable", values, lengths))
            if values.ndim == 2 and len(found) > 1:
                note = f"The {len(found)} columns of {name!r} were read as variables, not as steps."
                warnings.append(Assumption(note))
            variables += [Variable(label, column, classes) for label, column in found]
            if len(variables) > MOST_VARIABLES:
                raise InputError(
                    f"It holds over {MOST_VARIABLES} variables. Keep those that you want decoded."
                )
        if not variables:
            raise InputError("It holds no variables. Give a column or an array for each.")
        if twice := [name for name, n in Counter(v.name for v in variables).items() if n > 1]:
            raise InputError(
                f"Several variables are named {twice[0]!r:.60}. Give each its own name."
            )
    return variables, warnings


def _entries(source: Any) -> tuple[list[tuple[str, Any]], list[str]]:
    """Each name, with its values as they were given."""
    name = "variable"
    if isinstance(source, str | os.PathLike):
        path = readable_file(source)
        if is_npz(path):
            found = read_checkpoint(path)
            found.require_unpickled(found.pickled)
            return list((found.tensors | found.settings).items()), []
        if not is_npy(path):
            require_within("The table's size in bytes", path.stat().st_size, MAX_FILE_BYTES)
            if path.suffix.lower() in (".xlsx", ".xls", ".ods"):
                raise InputError("It is a spreadsheet. Save the sheet as CSV.")
            from glassgauge.io.data.trial_table import read_trial_table  # It loads pandas.

            return read_trial_table(path.read_bytes())
        source, name = read_array(path), path.stem
    if getattr(source, "ndim", None) == 1 and hasattr(source, "iloc"):  # A pandas Series
        return [(str(source.name or name), source)], []
    if hasattr(source, "items"):
        return [(str(key), entry) for key, entry in source.items()], []
    if fields := getattr(getattr(source, "dtype", None), "names", None):
        return [(field, source[field]) for field in fields], []
    if not (hasattr(source, "__array__") or isinstance(source, list | tuple)):
        raise InputError("--variables must be a file, a dict of arrays or a DataFrame.")
    return [(name, source)], []


def _on_index(name: str, values: Floats, classes: tuple[str, ...]) -> list[str]:
    column = f"The column {name!r}" if name else "The column with no name"
    warnings: list[str] = [Remark(f"{column} was left out, as the trials' numbers.")]
    if not classes and (np.diff(values) < 0).any():
        warnings.append(
            f"{column} does not always rise. Rows were still matched to trials in the order in "
            "which they stand. If that is not the data's order, sort the table."
        )
    return warnings


def _is_ragged(entry: Any) -> bool:
    """Whether it is a list with an array for each trial, which may differ in length."""
    is_list = isinstance(entry, list | tuple) or str(getattr(entry, "dtype", "")) == "object"
    return is_list and np.ndim(next(iter(entry), 0)) > 0 and getattr(entry, "ndim", 1) == 1


def _as_array(entry: Any) -> Array:
    if hasattr(entry, "isna"):  # pandas has several ways to say that a value is missing.
        return np.asarray(np.where(entry.isna(), np.array(None), entry.astype(object)))
    # As objects, or NumPy would spell a NaN among words as "nan".
    return np.array(entry, object) if isinstance(entry, list | tuple) else read_array(entry)


def _coded(name: str, entry: Any, lengths: Array) -> tuple[Floats, tuple[str, ...]]:
    """Numbers with NaN for what is missing, and the classes that they stand for, if any."""
    is_single = isinstance(entry, str | bytes | Mapping) or getattr(entry, "ndim", 1) == 0
    if is_single or not isinstance(entry, Sized):
        raise InputError(f"{name!r:.60} is not a list of values. Give one for each trial.")
    array = _padded(name, entry, lengths) if _is_ragged(entry) else _as_array(entry)
    are_classes = str(getattr(entry, "dtype", "")) == "category"
    if array.dtype.kind == "O":
        cells = [c.item() if getattr(c, "ndim", None) == 0 else c for c in array.ravel()]
        missing = np.array([c is None or (isinstance(c, Real) and c != c) for c in cells], bool)
        given = [cell for cell, gone in zip(cells, missing, strict=True) if not gone]
        if odd := [cell for cell in given if not isinstance(cell, str | bytes | Real)]:
            raise InputError(
                f"{name!r:.60} holds a {type(odd[0]).__name__}. Give numbers, or words for classes."
            )
        if len({isinstance(cell, Real) for cell in given}) > 1 and not are_classes:
            word = next(cell for cell in given if not isinstance(cell, Real))
            raise InputError(
                f"{name!r:.60} holds both numbers and words, such as {word!r:.40}. Put NaN where a "
                "number is missing, or give every class as a word."
            )
        known = np.array(given)
    else:
        missing, known = np.zeros(array.size, bool), array.ravel()
    values = np.full(array.size, np.nan)
    values[~missing], classes = _numbered(name, known, are_classes)
    return values.reshape(array.shape), classes


def _numbered(name: str, known: Array, are_classes: bool) -> tuple[Floats, tuple[str, ...]]:
    if known.dtype.kind == "S":
        known = np.char.decode(known, errors="replace")
    if known.dtype.kind in "Ub" or are_classes:
        labels, codes = np.unique(known, return_inverse=True)
        blank = int(len(labels) > 0 and str(labels[0]) == "")
        return np.where(codes < blank, np.nan, codes - blank), tuple(map(str, labels[blank:]))
    if known.dtype.kind not in "fiu":
        raise InputError(f"{name!r:.60} is of type {known.dtype}. Give real numbers, or words.")
    numbers = known.astype(np.float64)
    if (huge := np.abs(numbers) >= LARGEST_VALUE).any():
        raise InputError(
            f"{name!r:.60} holds {numbers[huge][0]}. Put NaN where a value is missing."
        )
    return numbers, ()


def _padded(name: str, entry: Any, lengths: Array) -> Array:
    trials = [_as_array(trial) for trial in entry]
    _require_rows(name, (len(trials),), lengths)
    if len({trial.shape[1:] for trial in trials}) > 1 or not all(t.ndim for t in trials):
        raise InputError(f"The trials of {name!r:.60} differ in shape, and not only in length.")
    if len({len(trial) for trial in trials}) == 1:
        return np.stack(trials)
    for number, (trial, steps) in enumerate(zip(trials, lengths, strict=True)):
        if len(trial) != steps:
            raise InputError(
                f"Trial {number} has {steps:,} steps, and {len(trial):,} values of {name!r:.60}. "
                "Give a value for each step."
            )
    padded = np.full((len(trials), lengths.max(), *trials[0].shape[1:]), None)
    for row, trial in zip(padded, trials, strict=True):
        row[: len(trial)] = trial
    return padded


def _require_rows(name: str, shape: tuple[int, ...], lengths: Array) -> None:
    trials = len(lengths)
    if shape[0] == trials:
        return
    remedy = "Give a row for each trial, in the data's order."
    if trials == 1:
        remedy = "Save the data as (trials, time, ...), or split a text with --separator."
    elif shape[0] == lengths.sum():
        remedy = "That is one for each step. Save such a variable in a .npz, as (trials, time)."
    elif trials in shape[1:2]:
        remedy = f"Its shape is {shape}: put the trials first, or set --time-first."
    there = "is 1 trial" if trials == 1 else f"are {trials:,} trials"
    raise InputError(f"{name!r:.60} has {shape[0]:,} rows, and there {there}. {remedy}")


def _by_place(name: str, values: Floats, lengths: Array) -> Iterator[tuple[str, Floats]]:
    """One variable, or one for each entry of a last axis."""
    longest = int(lengths.max())
    if len(lengths) == 1 and len(values) == longest > 1:
        values = values[None]
    _require_rows(name, values.shape, lengths)
    if values.ndim == 1:
        values = values[:, None]
    if values.ndim == 2:
        width = values.shape[1]
        are_columns = width == 1 or width <= min(_MOST_COLUMNS, longest // 2)
        values = values[:, None, :] if are_columns else values[..., None]
    steps = values.shape[1]
    # Where trials are padded, so may their variables be, to any length.
    is_padded = steps > longest and (lengths.min() < longest or np.isnan(values[:, longest:]).all())
    if values.ndim > 3 or not (steps in (1, longest) or is_padded):
        raise InputError(
            f"{name!r:.60} has the shape {np.squeeze(values).shape}, and the trials have "
            f"{listing(map(str, np.unique(lengths)), most=3)} steps. Save it as ({len(lengths)},), "
            f"({len(lengths)}, {longest}) or ({len(lengths)}, {longest}, variables)."
        )
    kept = within(lengths, steps)
    for index in range(values.shape[2]):
        column = values[..., index]
        yield (
            name if values.shape[2] == 1 else f"{name}[{index}]",
            np.repeat(column[:, 0], lengths) if steps == 1 else column[kept],
        )
