"""A network together with the sequences that drive it, and the states that it goes through."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from glassgauge.core.allowance import MAX_UNPACKED_BYTES, require_within
from glassgauge.core.errors import InputError
from glassgauge.core.typing import Array, Floats
from glassgauge.models import RecurrentStack, Rnn
from glassgauge.models.series import Series
from glassgauge.models.tokens import Tokens

_MOST_STATE_ENTRIES = 2**25
_MULTIPLY_ADDS = 1e11  # For one run: several seconds on one core.
# Long sequences are cut into pieces that run side by side, each from a run-up of its own.
_PIECE, _RUN_UP, _FULL_BATCH = 1_024, 512, 32
_ROUNDING = 1e-14
_FIRST_SETTLING, _LONGEST_SETTLING, _SETTLED = 64, 8_192, 0.05


def affordable_positions(model: Rnn | RecurrentStack) -> int:
    """How many steps to measure on, unless the user says."""
    stack = RecurrentStack.of(model).up_to_studied()
    weights = sum(w.W_h.size + min(w.W_x.size, len(w.W_x) ** 2) for w in stack.layers)
    affordable = min(_MOST_STATE_ENTRIES / stack.hidden_size, _MULTIPLY_ADDS / weights, 2**21)
    return int(max(affordable, 20 * stack.hidden_size))


@dataclass(frozen=True, eq=False)
class Drive:
    """Sequences end to end, as numbers (positions, inputs) or token ids (positions,).

    A place is an index into `values`. The state is 0 before each of `starts`.
    """

    stack: RecurrentStack
    values: Array
    starts: Array

    @classmethod
    def of(cls, model: Rnn | RecurrentStack, data: Series | Tokens) -> "Drive":
        stack = RecurrentStack.of(model).up_to_studied()
        if isinstance(data, Tokens):
            data.require_vocabulary(stack.vocabulary_size)
            return cls(_with_lookup(stack), data.ids, data.starts)
        if data.values.shape[1] != stack.input_size:
            raise InputError(
                f"The model takes {stack.input_size} at each step, and the series has "
                f"{data.values.shape[1]}. Choose with --columns."
            )
        return cls(stack, data.values, data.starts)

    @property
    def is_tokens(self) -> bool:
        return self.values.ndim == 1

    @cached_property
    def lengths(self) -> Array:
        return np.diff(self.starts, append=len(self.values))

    @cached_property
    def depth(self) -> Array:
        """For each place, how many steps of its sequence come before it."""
        return np.asarray(np.arange(len(self.values)) - np.repeat(self.starts, self.lengths))

    def inputs(self, places: Array) -> Floats:
        values: Array = self.values[places]
        return self.stack.embed(values) if self.is_tokens else values

    def mean_input(self) -> Floats:
        if not self.is_tokens:
            return np.asarray(self.values.mean(axis=0))
        counts = np.bincount(self.values.astype(np.intp), minlength=self.stack.vocabulary_size)
        shares = counts / len(self.values)
        return shares if self.stack.embedding is None else shares @ self.stack.embedding

    @np.errstate(all="ignore")
    def states(
        self, *, skip: int = 0, noise: float = 0.0, rng: np.random.Generator | None = None
    ) -> Floats:
        """The studied state (positions, hidden), left at 0 for each sequence's first `skip`."""
        shape = (len(self.values), self.stack.hidden_size)
        written = int(np.maximum(self.lengths - skip, 0).sum())
        require_within("The states' size in bytes", 8 * written * shape[1], MAX_UNPACKED_BYTES)
        states = np.zeros(shape)
        if noise or len(self.starts) >= _FULL_BATCH:
            self._run(None, self.starts, self.lengths, states, skip=skip, noise=noise, rng=rng)
        else:
            self._run_in_pieces(states)
        return states

    @np.errstate(all="ignore")
    def settling_steps(self, spread: Floats) -> int | None:
        """How long the first sequence takes to forget that it started from 0. None if too long.

        It is run again from where it had got to, until the two runs agree to within a small share
        of each unit's `spread`.
        """
        first, steps = np.zeros(1, int), _FIRST_SETTLING
        while steps <= min(self.lengths[0] // 4, _LONGEST_SETTLING):
            runs = np.empty((2, steps, self.stack.hidden_size))
            end = self._run(None, first, first + steps, runs[0])
            self._run(end, first, first + steps, runs[1])
            # A state that drifts for ever has a spread that would excuse any gap.
            allowed = _SETTLED * np.minimum(spread, runs[0].std(axis=0)) + 1e-6 * spread.max()
            apart = (np.abs(runs[0] - runs[1]) > allowed + 1e-12).any(axis=1)
            if not apart[-1]:
                return int(np.flatnonzero(apart).max(initial=-1)) + 1
            steps *= 2
        return None

    def _run_in_pieces(self, states: Floats) -> None:
        """A piece whose run-up missed the true state by more than rounding is run again."""
        begins = np.flatnonzero(self.depth % _PIECE == 0)
        lengths = np.diff(begins, append=len(states))
        run_ups = np.minimum(self.depth[begins], _RUN_UP)
        guesses = self._run(None, begins - run_ups, run_ups, None)
        ends = self._run(guesses, begins, lengths, states)
        for piece in np.flatnonzero(run_ups):
            true, one = ends[piece - 1], slice(piece, piece + 1)
            if not np.abs(guesses[piece] - true).max() <= _ROUNDING * np.abs(true).max():
                ends[one] = self._run(true[None], begins[one], lengths[one], states)

    def _run(
        self,
        initial: Floats | None,
        begins: Array,
        lengths: Array,
        into: Floats | None,
        *,
        skip: int = 0,
        noise: float = 0.0,
        rng: np.random.Generator | None = None,
    ) -> Floats:
        """Run stretches side by side, and return their last whole states."""
        order = np.argsort(-lengths, kind="stable")
        begins, size = begins[order], self.stack.state_size
        state = np.zeros((len(order), size)) if initial is None else initial[order]
        running = np.searchsorted(-lengths[order], -np.arange(lengths.max()))
        for t, count in enumerate(running):
            places = begins[:count] + t
            state[:count] = self.stack.step(state[:count], self.inputs(places))
            if noise and rng is not None:
                state[:count] += noise * rng.standard_normal((count, size))
            if into is not None and t >= skip:
                into[places] = self.stack.observe(state[:count])
        return state[np.argsort(order)]


def _with_lookup(stack: RecurrentStack) -> RecurrentStack:
    """The same network, looking up W_x's columns where one-hot vectors would be too long."""
    first = stack.layers[0]
    if stack.embedding is not None or first.input_size <= len(first.W_x):
        return stack
    layers = (replace(first, W_x=np.eye(len(first.W_x))), *stack.layers[1:])
    return replace(stack, layers=layers, embedding=first.W_x.T)
