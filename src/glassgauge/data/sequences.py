"""What a series of numbers and a text of tokens have in common."""

from abc import ABC, abstractmethod
from dataclasses import replace
from functools import cached_property
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike

from glassgauge.core.typing import Array

_LONGEST_WASHOUT = 32


class Sequences(ABC):
    """Sequences end to end. Each begins at one of `starts`, the first at 0.

    `values` are numbers (positions, inputs) or token ids (positions,). A place is an index into
    them.
    """

    values: Array
    starts: Array
    #: The steps at the start of each that instruments leave out, unless the user says otherwise.
    washout: int | None

    def __len__(self) -> int:
        return len(self.values)

    @property
    def is_tokens(self) -> bool:
        return self.values.ndim == 1

    @property
    def lengths(self) -> Array:
        return np.diff(self.starts, append=len(self))

    @cached_property
    def depth(self) -> Array:
        """For each place, how many steps of its sequence come before it."""
        return np.asarray(np.arange(len(self)) - np.repeat(self.starts, self.lengths))

    def sequence_of(self, places: ArrayLike) -> Array:
        return np.asarray(np.searchsorted(self.starts, places, side="right") - 1)

    def in_windows(self, context: int) -> Self:
        """With each sequence cut into windows, which have a quarter of their steps for a washout.

        A window starts with none of its past, and a transformer's first position is like no other.

        >>> from glassgauge.data.tokens import Tokens
        >>> windows = Tokens.of(b"a line of twenty-six bytes").in_windows(12)
        >>> windows.starts.tolist(), windows.washout
        ([0, 12, 24], 3)
        """
        starts = np.flatnonzero(self.depth % context == 0)
        lengths = np.diff(starts, append=len(self))
        usual = int(np.median(np.repeat(lengths, lengths)))
        washout = min(max(usual // 4, 1), _LONGEST_WASHOUT, usual - 1)
        return cast(Self, replace(cast(Any, self), starts=starts, washout=washout))

    @classmethod
    @abstractmethod
    def of(cls, source: ArrayLike) -> "Sequences":
        """One sequence, or several of one length."""

    @abstractmethod
    def first(self, count: int | None) -> Self:
        """The first so many positions, or all of them."""
