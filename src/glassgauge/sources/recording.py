"""States beside the data that gave them, and the filling of that from batches."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike

from glassgauge.core.scratch import scratch_array
from glassgauge.core.typing import Array, Floats
from glassgauge.data.folds import folds_of
from glassgauge.data.sequences import Sequences


@dataclass(frozen=True, eq=False)
class Recording:
    """One site's values at each place of `data`."""

    states: Array  # (positions, units); may be memory-mapped
    data: Sequences
    #: What the network makes of each token, or of one unit of each input, where that is known.
    received: Floats | None = None  # (tokens or inputs, size)

    def folds(self, count: int, *, gap: int, washout: int) -> list[Array]:
        return folds_of(self.data.depth, count, gap=gap, washout=washout)


class Recorder:
    """Keeps one site's values while a source runs. Several can share one run.

    `data` may be only the start of what is run, and each sequence's first `skip` steps stay at 0.
    `summary` takes places and their values, and gives the (places, columns) to keep in their stead.
    It is one `among` so many of its size, which share the room in memory.
    """

    def __init__(
        self,
        data: Sequences,
        site: str,
        dtype: DTypeLike = np.float64,
        *,
        skip: int = 0,
        summary: Callable[[Array, Array], Array] | None = None,
        among: int = 1,
    ) -> None:
        self.data, self.site, self._among = data, site, among
        self._dtype, self._skip, self._summary = dtype, skip, summary
        self._states: Array | None = None
        self.keeps_every_digit = np.dtype(dtype) == np.float64 and summary is None

    @np.errstate(all="ignore")  # An unstable network is for the instrument to report.
    def take(self, places: Array, values: Array) -> None:
        """A place may come again, and then its later values stand."""
        kept = places < len(self.data)
        if self._skip:
            kept[kept] = self.data.depth[places[kept]] >= self._skip
        if not kept.all():
            places, values = places[kept], values[kept]
        if self._summary:
            values = self._summary(places, values)
        if self._states is None:
            written = np.maximum(self.data.lengths - self._skip, 0).sum() / len(self.data)
            shape = (len(self.data), values.shape[1])
            self._states = scratch_array(shape, self._dtype, written=written * self._among)
        self._states[places] = values

    def finish(self, received: Floats | None = None) -> Recording:
        """Hand the states over, so that their memory goes when the recording does."""
        if self._states is None:
            raise RuntimeError(f"Nothing was recorded at {self.site}.")
        states, self._states = self._states, None
        return Recording(states, self.data, received)
