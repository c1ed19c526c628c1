"""A series of numbers, in one sequence or many."""

from dataclasses import dataclass, field, replace
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from glassgauge.core.errors import InputError
from glassgauge.core.typing import Array, Floats
from glassgauge.data.padding import is_ragged, padded, trial_lengths, within
from glassgauge.data.sequences import Sequences

SCALES = ("none", "standard", "minmax")
LARGEST_VALUE = 1e100  # Sums of squares must not overflow.


@dataclass(frozen=True, eq=False)
class Series(Sequences):
    """`names` are those of the inputs, where the data gives any."""

    values: Floats  # (positions, features)
    starts: Array = field(default_factory=lambda: np.zeros(1, np.int64))
    names: tuple[str, ...] = ()
    washout: int | None = None

    @classmethod
    def of(cls, source: "Series | ArrayLike") -> "Series":
        """Numbers of shape (time,), (time, features) or (trials, time, features).

        Trials that differ in length come as a list, or with NaN after their ends.

        >>> Series.of(np.zeros((2, 5, 3))).starts.tolist()
        [0, 5]
        """
        if isinstance(source, Series):
            return source
        if is_ragged(source):
            source = padded(list(map(np.asarray, cast(Any, source))))
        trials = np.ascontiguousarray(as_trials(np.asarray(source)), np.float64)
        lengths = trial_lengths(trials)
        kept = within(lengths, trials.shape[1])
        usable = (np.abs(trials) < LARGEST_VALUE) | ~kept[..., None]
        if not usable.all():
            trial, row, column = np.unravel_index(np.argmin(usable), usable.shape)
            where = f"trial {trial}, " * (len(trials) > 1) + f"row {row}, column {column}"
            raise InputError(
                f"It holds {trials[trial, row, column]} at {where}, counting from 0. "
                "Fill in or remove the values that are missing or out of range."
            )
        values = trials.reshape(-1, trials.shape[2]) if kept.all() else trials[kept]
        return cls(values, np.cumsum(lengths) - lengths)

    def shortened(self, lengths: Array) -> "Series":
        """With each sequence cut to its own length."""
        kept = self.depth < np.repeat(lengths, self.lengths)
        return replace(self, values=self.values[kept], starts=np.cumsum(lengths) - lengths)

    def first(self, count: int | None) -> "Series":
        if count is None or count >= len(self):
            return self
        return replace(self, values=self.values[:count], starts=self.starts[self.starts < count])

    def scaled(self, how: str) -> "Series":
        """Each input at mean 0 and variance 1 (`standard`), or from 0 to 1 (`minmax`).

        >>> Series.of([[10, 7], [30, 7]]).scaled("standard").values.tolist()
        [[-1.0, 0.0], [1.0, 0.0]]
        """
        if how == "none":
            return self
        values = self.values - self.values.min(axis=0)  # First, so that a constant comes out as 0.
        if how == "standard":
            values -= values.mean(axis=0)
        size = values.std(axis=0) if how == "standard" else values.max(axis=0)
        return replace(self, values=values / np.where(size > 0, size, 1))


def as_trials(array: Array) -> Array:
    """A view of shape (trials, time, features)."""
    if array.dtype.kind not in "fiub" or array.ndim not in (1, 2, 3) or not array.size:
        raise InputError(
            "A series must be real numbers, of shape (time,), (time, features) or (trials, time, "
            f"features), but this is {array.dtype} of shape {array.shape}."
        )
    return array[None, :, None] if array.ndim == 1 else array[None] if array.ndim == 2 else array
