"""Recorded states, of a network or of a brain, as a source."""

from collections.abc import Iterator, Sequence

import numpy as np

from glassgauge.core.errors import InputError
from glassgauge.core.typing import Array
from glassgauge.data.sequences import Sequences
from glassgauge.data.series import LARGEST_VALUE
from glassgauge.sources.base import Batch, Intake, Noise, Source
from glassgauge.sources.units import unit_columns

_NUMBERS_IN_A_BATCH = 2**22


class ArraySource(Source):
    """Position i has row `rows[i]`, or else row i."""

    kind = "recording"
    site = "states"
    intake = Intake()
    reruns = False

    def __init__(self, activations: Array, rows: Array | None = None) -> None:
        self.values, self.rows = as_matrix(activations), rows
        self.sites = {self.site: self.values.shape[1]}
        self._numbers: Sequence[int] = range(self.units)

    def narrowed(self, numbers: Sequence[int]) -> "ArraySource":
        """Those units alone. The others are never read, so they may hold anything."""
        columns = unit_columns(numbers, self.units, "the activations")
        some = ArraySource(self.values[:, columns], self.rows)
        some._numbers = numbers
        return some

    def batches(
        self, data: Sequences, sites: Sequence[str], noise: Noise | None
    ) -> Iterator[Batch]:
        step = max(_NUMBERS_IN_A_BATCH // self.units, 1)
        for start in range(0, len(data), step):
            places = np.arange(start, min(start + step, len(data)))
            rows = places if self.rows is None else self.rows[places]
            values = self.values[rows]
            if not (usable := np.abs(values) < np.float64(LARGEST_VALUE)).all():
                row, unit = np.argwhere(~usable)[0]
                number = self._numbers[unit]
                raise InputError(
                    f"The activations hold NaN, infinite or huge values (unit {number} at row "
                    f"{rows[row]:,}). Fill them in, or leave out that unit or trial."
                )
            yield places, {self.site: values}


def as_matrix(activations: Array) -> Array:
    """(positions, units), from that, (positions,) or (sequences, positions, units)."""
    if (
        activations.dtype.kind not in "fiub"
        or not 1 <= activations.ndim <= 3
        or not activations.size
    ):
        raise InputError(
            "The activations must be real numbers of shape (positions, units), but these are "
            f"{activations.dtype} of shape {activations.shape}. Save one layer, as floats."
        )
    return activations.reshape(-1, 1 if activations.ndim == 1 else activations.shape[-1])


def require_sequence_first(activations: Array, data: Sequences) -> None:
    """Time-major activations have the right number of rows, but in the wrong order."""
    sequences, length = len(data.starts), int(data.lengths[0])
    swapped = activations.ndim == 3 and activations.shape[:2] == (length, sequences)
    if swapped and sequences != length and min(sequences, length) > 1:
        raise InputError(
            f"The activations have shape {activations.shape}, but the data has {sequences:,} "
            f"sequences of {length:,} {_noun(data)}. Swap their first two axes."
        )


def length_mismatch(activations: Array, data: Sequences, length: int) -> InputError:
    """`length` is the data's, with any separators."""
    (rows, units), noun = activations.shape, _noun(data)
    remedy = "Transpose them." if units == length else f"Save one row for each {noun[:-1]}."
    return InputError(
        f"The activations and the data differ in length: {rows:,} rows for {length:,} {noun}. "
        + remedy
    )


def _noun(data: Sequences) -> str:
    return "tokens" if data.is_tokens else "steps"
