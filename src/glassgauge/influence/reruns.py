"""Running stretches of the data again: from saved states, or else in windows of their own."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from glassgauge.core.typing import Array, Floats
from glassgauge.influence.readings import Reading
from glassgauge.influence.stretches import Ground, like, spans
from glassgauge.sources.base import Source
from glassgauge.sources.dynamics import Dynamics
from glassgauge.sources.stepping import SteppedSource

#: For some numbers of steps into each stretch, the places whose inputs go there.
Changes = Mapping[int, Array]

_LENGTHS_APART = 16  # A source may run only windows of one length together.
_NUMBERS_AT_A_TIME = 2**20


class Reruns(ABC):
    @abstractmethod
    def run(
        self, part: slice, changes: Changes, readings: Sequence[Reading], steps: int
    ) -> list[Floats]:
        """Each reading (stretch, step, column) of some stretches. Past an end it means nothing."""


@dataclass(frozen=True, eq=False)
class Restarts(Reruns):
    """Each stretch starts from the state that the network had there."""

    source: SteppedSource
    sites: Sequence[str]
    ground: Ground
    places: Array
    states: Floats
    #: The units that are read, of a site that has more than its reading.
    units: Array

    @cached_property
    def _dynamics(self) -> Dynamics:
        return self.source.reaching(self.sites).for_recording(self.ground.data)

    def run(
        self, part: slice, changes: Changes, readings: Sequence[Reading], steps: int
    ) -> list[Floats]:
        data, places = self.ground.data, self.places[part]
        ahead = np.minimum(places[:, None] + np.arange(steps + 1), len(data) - 1)
        taken = ahead[:, :-1].copy()
        for step, donors in changes.items():
            taken[:, step] = donors
        states = self._dynamics.scan(self.states[part], data, taken.T)
        states = states.swapaxes(0, 1).reshape(taken.size, -1)
        following, found = ahead[:, 1:].ravel(), []
        for reading in readings:
            values = np.empty((len(states), reading.columns))
            most = max(_NUMBERS_AT_A_TIME // reading.size, 1)
            for rows in (slice(at, at + most) for at in range(0, len(states), most)):
                seen = self.source.observe(reading.site, states[rows])
                seen = seen if seen.shape[1] == reading.size else seen[:, self.units]
                values[rows] = reading.of(seen, data.values[following[rows]])
            found.append(values.reshape(len(places), steps, -1))
        return found


@dataclass(frozen=True, eq=False)
class Windows(Reruns):
    """Each stretch is a sequence of its own, with so many steps before it and after it.

    All runs of a stretch have the same shape, so that they round alike, and draw the same noise
    where that is seeded.
    """

    source: Source
    ground: Ground
    places: Array
    run_up: int
    run_on: int

    def bounds(self, places: Array) -> tuple[Array, Array]:
        """The steps that come before each place in its window, and the window's length."""
        before, after = self.ground.around(places)
        before = np.minimum(before, self.run_up)
        wanted = -(-(before + self.ground.lags + self.run_on) // _LENGTHS_APART) * _LENGTHS_APART
        return before, np.minimum(wanted, before + 1 + after)

    def run(
        self, part: slice, changes: Changes, readings: Sequence[Reading], steps: int
    ) -> list[Floats]:
        data, places = self.ground.data, self.places[part]
        before, lengths = self.bounds(places)
        origins, starts = spans(places - before, lengths)
        taken = origins.copy()
        for step, donors in changes.items():
            inside = before + step < lengths
            taken[(starts + before + step)[inside]] = donors[inside]
        lag = origins - np.repeat(places, lengths)
        slots = np.repeat(np.arange(len(places)) * steps, lengths) + lag
        found = [np.zeros((len(places) * steps, reading.columns)) for reading in readings]
        sites = list(dict.fromkeys(reading.site for reading in readings))
        for at, values in self.source.batches(like(data, data.values[taken], starts), sites, None):
            rows = np.flatnonzero((lag[at] >= 0) & (lag[at] < steps))
            following = data.values[np.minimum(origins[at[rows]] + 1, len(data) - 1)]
            for reading, into in zip(readings, found, strict=True):
                reading.store(values[reading.site], rows, following, into, slots[at[rows]])
            del values  # A batch of logits must be gone before the next is made.
        return [values.reshape(len(places), steps, -1) for values in found]
