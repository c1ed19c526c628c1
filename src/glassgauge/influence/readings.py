"""What is kept of a site's values at each step. A wide head is cut down as its values arrive."""

import math
from dataclasses import dataclass

import numpy as np

from glassgauge.core.typing import Array
from glassgauge.data.sequences import Sequences
from glassgauge.sources.base import Source

#: A head with more outputs is represented by a random sample of so many.
MOST_OUTPUTS = 1_024
_NUMBERS_AT_A_TIME = 2**20


@dataclass(frozen=True, eq=False)
class Reading:
    site: str
    size: int
    #: The units that are kept, where that is not all of the site's `size`.
    sample: Array | None = None
    #: Whether the values score the next token. Its cost in bits is then one more column.
    predicts: bool = False
    #: Whether the user's own code made them, and so may have applied a softmax.
    own_code: bool = False

    @classmethod
    def of_outputs(cls, source: Source, data: Sequences, rng: np.random.Generator) -> "Reading":
        size, site = source.output_size, str(source.output_site)
        sample = None
        if size > MOST_OUTPUTS:
            sample = np.sort(rng.choice(size, MOST_OUTPUTS, replace=False))
        predicts = data.is_tokens and size > 1 and size == source.intake.vocabulary_size
        return cls(site, size, sample, predicts, source.network is None)

    @property
    def units(self) -> int:
        return self.size if self.sample is None else len(self.sample)

    @property
    def columns(self) -> int:
        return self.units + self.predicts

    def store(self, values: Array, rows: Array, following: Array, into: Array, at: Array) -> None:
        """Put these `rows` of the values `at` rows of `into`. `following` has each's next input."""
        step = max(_NUMBERS_AT_A_TIME // self.size, 1)
        for first in range(0, len(rows), step):
            part = slice(first, first + step)
            into[at[part]] = self.of(values[rows[part]], following[part])

    def of(self, values: Array, following: Array) -> Array:
        kept = values if self.sample is None else values[:, self.sample]
        if not self.predicts:
            return kept
        # A shift of all the scores changes no prediction, and can be most of their variance.
        found = np.empty((len(values), self.columns))
        np.subtract(kept, values.mean(axis=1, keepdims=True, dtype=np.float64), out=found[:, :-1])
        found[:, -1] = self._nats(values, following) / math.log(2)
        return found

    def _nats(self, scores: Array, following: Array) -> Array:
        own = scores[np.arange(len(scores)), following].astype(np.float64)
        if self.own_code and scores.min() >= 0 and np.abs(scores.sum(axis=1) - 1).max() < 1e-2:
            return np.asarray(-np.log(own.clip(1e-45)))
        top = scores.max(axis=1, keepdims=True)
        total = np.exp((scores - top).astype(np.float32, copy=False)).sum(axis=1, dtype=np.float64)
        return np.asarray(np.log(total) + top[:, 0] - own)
