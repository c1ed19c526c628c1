"""Running sequences side by side through a network's step: the engine of every stepped source."""

from abc import abstractmethod
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from glassgauge.core.progress import still_working
from glassgauge.core.typing import Array, Floats
from glassgauge.data.sequences import Sequences
from glassgauge.sources.base import Batch, Noise, Source
from glassgauge.sources.dynamics import Dynamics

# Long sequences are cut into pieces that run side by side, each from a run-up of its own.
_PIECE, _RUN_UP, _FULL_BATCH = 1_024, 512, 32
_ROUNDINGS = 45  # How far a run-up may end from the true state.
_MOST_SWEEPS = 4
_NUMBERS_IN_A_STEP, _NUMBERS_IN_A_BLOCK = 2**20, 2**18

#: Yields places with their whole states, and returns the last state of each stretch.
_Run: TypeAlias = Generator[tuple[Array, Floats], None, Floats]


class SteppedSource(Source):
    """A source whose sites are functions of a whole state that `dynamics` moves."""

    dynamics: Dynamics

    @abstractmethod
    def observe(self, site: str, states: Floats) -> Array:
        """The site's values (places, units) for whole states (places, state)."""

    def reaching(self, sites: Sequence[str]) -> Dynamics:
        """As much of the network as those sites depend on."""
        return self.dynamics

    def batches(
        self, data: Sequences, sites: Sequence[str], noise: Noise | None
    ) -> Iterator[Batch]:
        stepper = _Stepper(self.reaching(sites).for_recording(data), data, noise)
        # A head over a large vocabulary is far wider than the state.
        most = max(4 * _NUMBERS_IN_A_STEP // max(self.sites[site] for site in sites), 1)
        for places, states in stepper.everywhere(whole=bool(noise) or not self.deterministic):
            for start in range(0, len(places), most):
                part = slice(start, start + most)
                with np.errstate(all="ignore"):
                    values = {site: self.observe(site, states[part]) for site in sites}
                yield places[part], values

    def states_before(
        self, data: Sequences, sites: Sequence[str], places: Array, *, patient: bool = True
    ) -> Floats | None:
        """The whole state of `reaching(sites)` just before each place's input arrives.

        Unless `patient`, None where most of a long sequence would have to be run step by step.
        """
        dynamics = self.reaching(sites).for_recording(data)
        stepper = _Stepper(dynamics, data, None, patient)
        wanted, back = np.unique(places - 1, return_inverse=True)
        saved = np.empty((len(wanted), dynamics.state_size))
        try:
            for reached, states in stepper.everywhere(whole=not self.deterministic):
                rows = np.searchsorted(wanted, reached).clip(max=len(wanted) - 1)
                hits = wanted[rows] == reached
                saved[rows[hits]] = states[hits]
        except _TooSlowError:
            return None
        saved[np.isin(wanted + 1, data.starts)] = dynamics.initial_state
        return saved[back]


class _TooSlowError(Exception):
    """The steps would have to be taken one by one."""


@dataclass(frozen=True)
class _Stepper:
    dynamics: Dynamics
    data: Sequences
    noise: Noise | None
    patient: bool = True

    def everywhere(self, *, whole: bool) -> Iterator[tuple[Array, Floats]]:
        """With `whole`, no sequence is cut: under noise, no run-up ends on the true state."""
        lengths = self.data.lengths
        longest = lengths.max()
        in_one_go = longest <= _PIECE + _RUN_UP or len(self.data) >= _FULL_BATCH * longest
        if in_one_go or (whole and self.patient):
            yield from self._stretches(None, self.data.starts, lengths)
        elif whole:
            raise _TooSlowError
        else:
            yield from self._in_pieces()

    def _in_pieces(self) -> Iterator[tuple[Array, Floats]]:
        """A piece whose run-up missed the true state by more than rounding is run again."""
        counts = -(-self.data.lengths // _PIECE)
        rank = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
        begins = np.repeat(self.data.starts, counts) + _PIECE * rank
        lengths, run_ups = np.diff(begins, append=len(self.data)), _RUN_UP * (rank > 0)
        guesses = _last_states(self._stretches(None, begins - run_ups, run_ups))
        ends = yield from self._stretches(guesses, begins, lengths)

        @np.errstate(all="ignore")
        def missed(pieces: Array) -> tuple[Array, Floats]:
            true = ends[pieces - 1]
            gaps = np.abs(guesses[pieces] - true).max(axis=1)
            wrong = ~(gaps <= _ROUNDINGS * self.dynamics.rounding * np.abs(true).max(axis=1))
            return pieces[wrong], gaps[wrong]

        def rerun(pieces: Array) -> Iterator[tuple[Array, Floats]]:
            guesses[pieces] = ends[pieces - 1]
            ends[pieces] = yield from self._stretches(
                guesses[pieces], begins[pieces], lengths[pieces]
            )

        # Running all again at once lengthens each run-up, which is enough for a slow network.
        last_gap = np.inf
        for _ in range(_MOST_SWEEPS):
            pieces, gaps = missed(np.flatnonzero(rank))
            if len(pieces) < 2 * _MOST_SWEEPS or not np.median(gaps) < last_gap / 10:
                break
            last_gap = float(np.median(gaps))
            yield from rerun(pieces)
        # One that never forgets must take them in turn.
        if not self.patient and 4 * len(set(rank[missed(np.flatnonzero(rank))[0]])) > counts.max():
            raise _TooSlowError
        for turn in range(1, counts.max()):
            yield from rerun(missed(np.flatnonzero(rank == turn))[0])

    def _stretches(self, initial: Floats | None, begins: Array, lengths: Array) -> _Run:
        """Run stretches of the data side by side, from their own states or the network's first."""
        size, order = self.dynamics.state_size, np.argsort(-lengths, kind="stable")
        start = self.dynamics.initial_state
        ends = np.tile(start, (len(begins), 1)) if initial is None else initial.copy()
        together = max(_NUMBERS_IN_A_STEP // max(size, self.dynamics.input_size), _FULL_BATCH)
        for first in range(0, len(order), together):
            running, t = order[first : first + together], 0
            while len(running := running[lengths[running] > t]):
                steps = 1 if self.noise else max(_NUMBERS_IN_A_BLOCK // (len(running) * size), 1)
                until = min(t + steps, lengths[running[-1]])
                places = begins[running] + np.arange(t, until)[:, None]
                with np.errstate(all="ignore"):
                    states = self.dynamics.scan(ends[running], self.data, places)
                if self.noise:
                    states += self.noise.size * self.noise.rng.standard_normal(states.shape)
                still_working()
                ends[running], t = states[-1], until
                yield places.ravel(), states.reshape(-1, size)
        return ends


def _last_states(run: _Run) -> Floats:
    while True:
        try:
            next(run)
        except StopIteration as end:
            return np.asarray(end.value)
