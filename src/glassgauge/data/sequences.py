"""What a series of numbers and a text of tokens have in common."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from glassgauge.core.typing import Array


class Sequences(ABC):
    """Sequences end to end. Each begins at one of `starts`, the first at 0.

    `values` are numbers (positions, inputs) or token ids (positions,). A place is an index into
    them.
    """

    values: Array
    starts: Array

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

    @classmethod
    @abstractmethod
    def of(cls, source: ArrayLike) -> "Sequences":
        """One sequence, or several of one length."""

    @abstractmethod
    def first(self, count: int | None) -> Self:
        """The first so many positions, or all of them."""
