"""The whole states that a network goes through: on data, or on pulses of our own."""

from dataclasses import dataclass

import numpy as np

from glassgauge.core.typing import Array, Floats
from glassgauge.data.sequences import Sequences
from glassgauge.data.series import Series
from glassgauge.data.tokens import Tokens
from glassgauge.dynamics.search.held import pace_of
from glassgauge.sources.dynamics import Dynamics
from glassgauge.sources.stepping import SteppedSource

_TRIALS, _SLOTS, _SLOT = 64, 8, 12
_MOST_NUMBERS, _MOST_POSITIONS = 2**23, 2**16
#: A state this many times as large as one step from the start has run away.
_RUNAWAY = 1e6


@dataclass(frozen=True, eq=False)
class Visits:
    """States in the order in which they were visited."""

    states: Floats  # (visit, state)
    #: The sequence of each, and its place in the data.
    sequences: Array
    places: Array
    #: Whether some were left out, for being too large.
    ran_away: bool
    #: The steps from each to the next.
    every: int


def usual_positions(dynamics: Dynamics) -> int:
    return min(_MOST_NUMBERS // dynamics.state_size, _MOST_POSITIONS)


def whole_dynamics(source: SteppedSource) -> Dynamics:
    return source.reaching(list(source.sites))


@np.errstate(all="ignore")
def visits_on(
    source: SteppedSource, data: Sequences, *, washout: int = 0, every: int = 1
) -> Visits:
    """The state after each input, or after every so many."""
    dynamics = whole_dynamics(source)
    places = np.flatnonzero((data.depth >= washout) & (data.depth % every == 0))
    before = source.states_before(data, list(source.sites), places)
    assert before is not None
    inputs = dynamics.inputs_at(data, places[:: max(len(places) // 256, 1)])
    first = dynamics.step(np.tile(dynamics.initial_state, (len(inputs), 1)), inputs)
    blocks = np.array_split(np.arange(len(places)), len(places) // 1024 + 1)
    after = [dynamics.step(before[rows], dynamics.inputs_at(data, places[rows])) for rows in blocks]
    sequences = data.sequence_of(places)
    return _bounded(np.vstack(after), sequences, places, first, every)


@np.errstate(all="ignore")
def free_visits(dynamics: Dynamics, pace: int, rng: np.random.Generator) -> Visits:
    """Runs from random states, for a network that no input moves."""
    state = first = scattered(dynamics, _TRIALS, rng)
    steps = min(_SLOTS * _SLOT, max(usual_positions(dynamics) // _TRIALS, 8))
    runs = np.empty((_TRIALS, steps, dynamics.state_size))
    for t in range(steps * pace):
        runs[:, t // pace] = state = dynamics.step(state, np.zeros(dynamics.input_size))
    places = np.arange(_TRIALS * steps)
    return _bounded(runs.reshape(len(places), -1), places // steps, places, first, pace)


def scattered(
    dynamics: Dynamics, count: int, rng: np.random.Generator, span: tuple[float, float] = (0.05, 2)
) -> Floats:
    """States around the network's first, near and far."""
    sizes = np.geomspace(*span, count)[:, None]
    return dynamics.initial_state + sizes * rng.standard_normal((count, dynamics.state_size))


def own_pace(dynamics: Dynamics, rng: np.random.Generator) -> int:
    return pace_of(dynamics, np.zeros(dynamics.input_size), scattered(dynamics, 8, rng))


@np.errstate(all="ignore")
def is_deaf(dynamics: Dynamics, rng: np.random.Generator) -> bool:
    """Whether it has no input, or one that changes nothing."""
    states = scattered(dynamics, 32, rng)
    states[1::2] = dynamics.initial_state  # Random states may all saturate it.
    inputs = np.geomspace(0.1, 1e4, 32)[:, None] * rng.standard_normal((32, dynamics.input_size))
    moved, unmoved = (dynamics.step(states, given) for given in (inputs, 0 * inputs))
    return np.array_equal(moved, unmoved, equal_nan=True)


def pulses(dynamics: Dynamics, pace: int, rng: np.random.Generator) -> Series:
    """Trials of brief pulses of either sign, with rests between in which the state can settle."""
    inputs, steps = dynamics.input_size, _SLOT * pace
    trials = int(np.clip(_MOST_NUMBERS // (_SLOTS * steps * inputs), 4, _TRIALS))
    shape = (trials, _SLOTS, 1, inputs)
    are_on = rng.random(shape) < 0.25
    are_on |= np.arange(inputs) == rng.integers(inputs, size=(*shape[:3], 1))
    heights = rng.choice([0.5, 1, 1, 2], (trials, 1, 1, 1)) * rng.choice([-1, 1], shape)
    lasting = np.arange(steps)[:, None] < pace * rng.choice([1, 1, 2, 4], (*shape[:3], 1))
    return Series.of((are_on * heights * lasting).reshape(trials, -1, inputs))


def random_tokens(kinds: int, rng: np.random.Generator) -> Tokens:
    """Sequences in which a token often repeats, so that the state goes where each one leads."""
    ids = rng.integers(kinds, size=(_TRIALS, _SLOTS * _SLOT))
    runs = np.cumsum(rng.random(ids.shape) < 0.4, axis=1) % ids.shape[1]
    return Tokens.of(np.take_along_axis(ids, runs, axis=1))


def _bounded(states: Floats, sequences: Array, places: Array, first: Floats, every: int) -> Visits:
    limit = _RUNAWAY * max(float(np.abs(np.nan_to_num(first, posinf=0, neginf=0)).max()), 1)
    kept = np.abs(states).max(axis=1) < limit
    if not kept.any():
        return Visits(
            np.nan_to_num(first[:1], posinf=0, neginf=0), sequences[:1], places[:1], True, every
        )
    return Visits(states[kept], sequences[kept], places[kept], not kept.all(), every)
