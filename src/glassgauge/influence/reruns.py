"""Running stretches of the data again: from saved states, or else in windows of their own."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from glassgauge.core.typing import Array, Floats
from glassgauge.influence.readings import Reading
from glassgauge.influence.stretches import Ground, like, spans
from glassgauge.sources.base import Source
from glassgauge.sources.stepping import SteppedSource

#: For some numbers of steps into each stretch, the places whose inputs go there.
Changes = Mapping[int, Array]

#: Sequences up to this length are always run from their start.
SHORT = 256
_LONGEST_RUN_UP, _SHORTEST_RUN_UP = 2_048, 32
_CHECKED_STRETCHES = 8
_SETTLED = 1e-3  # Of the units' variance.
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

    def run(
        self, part: slice, changes: Changes, readings: Sequence[Reading], steps: int
    ) -> list[Floats]:
        data, places = self.ground.data, self.places[part]
        ahead = np.minimum(places[:, None] + np.arange(steps + 1), len(data) - 1)
        taken = ahead[:, :-1].copy()
        for step, donors in changes.items():
            taken[:, step] = donors
        states = self.source.reaching(self.sites).scan(self.states[part], data, taken.T)
        states = states.swapaxes(0, 1).reshape(taken.size, -1)
        following, found = ahead[:, 1:].ravel(), []
        for reading in readings:
            values = np.empty((len(states), reading.columns))
            most = max(_NUMBERS_AT_A_TIME // reading.size, 1)
            for rows in (slice(at, at + most) for at in range(0, len(states), most)):
                seen = self.source.observe(reading.site, states[rows])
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


def needed_run_up(
    source: Source, ground: Ground, readings: Sequence[Reading], rng: np.random.Generator
) -> tuple[int, bool]:
    """The steps that a window needs before its stretch, and whether those were seen to be enough.

    A few stretches are run after a long run-up, and then after short ones until they agree.
    """
    longest = int(ground.lengths.max())
    if longest <= SHORT:
        return longest, True
    places = ground.spread(_CHECKED_STRETCHES, rng)
    scored = ground.scored(places)
    foresees = any(reading.site in source.foreseeing for reading in readings)

    def values(run_up: int) -> Floats:
        windows = Windows(source, ground, places, run_up, run_up * foresees)
        return np.hstack([v[scored] for v in windows.run(slice(None), {}, readings, ground.lags)])

    furthest = min(longest, _LONGEST_RUN_UP)
    true = values(furthest)
    allowed = _SETTLED * true.var(axis=0) + 1e-10 * np.mean(true**2, axis=0)
    if not source.deterministic:
        allowed += 2 * np.mean((values(furthest) - true) ** 2, axis=0)
    run_up = _SHORTEST_RUN_UP
    while 2 * run_up <= furthest:
        gaps = np.mean((values(run_up) - true) ** 2, axis=0)
        if np.mean(gaps / np.maximum(allowed, np.finfo(float).tiny)) <= 1:
            return run_up, True
        run_up *= 2
    return furthest, furthest == longest
