"""Networks that only their own code can run: what one takes, and how to call it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from glassgauge.core.errors import InputError
from glassgauge.core.typing import Array, Floats
from glassgauge.data.sequences import Sequences
from glassgauge.sources.base import Intake, SiteNames, Source
from glassgauge.sources.live.probe import Probe, Runner, probe
from glassgauge.sources.live.source import LiveSource
from glassgauge.sources.live.user_code import UnclearCallError

# Sizes that few layers have, so that an axis can be told by its length.
_TRIAL_SEQUENCES, _TRIAL_STEPS = (3, 5, 7, 13), (11, 17, 19, 23)


@dataclass(frozen=True)
class Setting:
    """What is known of a network's use when it is made into a source."""

    site: SiteNames | None = None
    seed: int = 0
    #: Reads the start of the user's data for a network with that intake. None without data.
    example: Callable[[Intake], Sequences] | None = None
    #: What its weights suggest that it takes.
    likely: Intake | None = None


class CannotRunError(InputError):
    """No way of calling a network's code worked."""


class UserNetwork(ABC):
    """What `from_module`, `from_function` and `from_step` return. Nothing is run until needed."""

    name: str
    #: A live model whose weights could be read in its place.
    readable: object = None
    #: Whether the user has said how to run it or what to hook, so that no reading may stand in.
    is_adapted = False
    #: A mere container of weights has none.
    has_forward = True

    @abstractmethod
    def source(self, setting: Setting) -> Source: ...

    def __repr__(self) -> str:
        return f"<network {self.name}>"


_Found: TypeAlias = tuple[Intake, Probe]


class LiveNetwork(UserNetwork):
    """Code that takes whole sequences."""

    kind: str
    #: What the user has said that it takes.
    declared = Intake()
    #: The sites on offer, where the user has narrowed them.
    offered: SiteNames | None = None
    #: The one length of sequence that it takes, if it says.
    steps: int | None = None
    #: The lengths of its weights' axes.
    sizes: Sequence[int] = ()
    weight_count = 0
    rounding = float(np.finfo(np.float32).eps)
    #: How to put right a network that can't be called.
    remedy: str

    @abstractmethod
    def runners(self, intake: Intake) -> Iterable[Runner]:
        """The ways to call it, the likeliest first."""

    @abstractmethod
    def guesses(self, setting: Setting) -> list[Intake]:
        """What it might take, the likeliest first."""

    @abstractmethod
    def usual_site(self, found: Probe) -> tuple[str, bool]:
        """The site that holds its state, and whether that is more than a guess."""

    def tables(self) -> Iterator[tuple[str, Array]]:
        """Its embeddings, by their sites."""
        return iter(())

    def embedding(self, found: Probe) -> Floats | None:
        """The table in which it looked up the tokens of the trial."""
        for site, table in self.tables():
            looked_up = found.values.get(site, np.zeros(0))
            if len(table) > found.inputs.max() and np.array_equal(looked_up, table[found.inputs]):
                return table.astype(np.float64)
        return None

    def untrained(self, run: Runner, rng: np.random.Generator) -> Runner | None:
        return None

    def source(self, setting: Setting) -> LiveSource:
        try:
            intake, found = self._tried(setting)
        except UnclearCallError as error:
            raise InputError(f"{self.name} {error} {self.remedy}") from None
        if intake.needs_tokens and (table := self.embedding(found)) is not None:
            return LiveSource(self, tokens(len(table)), found, setting, table)
        return LiveSource(self, intake, found, setting)

    def _tried(self, setting: Setting) -> _Found:
        try:
            return self._by_guessing(setting)
        except InputError as error:
            if setting.example is None or not self.has_forward:
                raise CannotRunError(str(error)) from error.__cause__
            data = setting.example(self.declared)
            try:
                return self._on_example(data)
            except InputError as second:
                raise CannotRunError(str(second)) from second.__cause__

    def _by_guessing(self, setting: Setting) -> _Found:
        rng, errors = np.random.default_rng(0), []
        guesses = list(dict.fromkeys(self.guesses(setting)))
        for intake in guesses:
            try:
                found = self._best_way(
                    intake, *_trial(_any_inputs(intake, rng), self._shape(), rng)
                )
            except InputError as error:
                errors.append(error)
                continue
            if not intake.needs_tokens and intake not in (self.declared, setting.likely):
                self._require_one_width(intake, found, guesses)
            return intake, found
        unknown = f"It is not known what {self.name} takes. Give data, or its input_size."
        raise errors[0] if errors else InputError(unknown)

    def _require_one_width(self, intake: Intake, found: Probe, guesses: list[Intake]) -> None:
        """Broadcasting lets some networks run on inputs that they were never meant for."""
        widths = {guess.input_size for guess in guesses if not guess.needs_tokens}
        for width in sorted(filter(None, widths - {intake.input_size})):
            try:
                found.run(np.ones((*found.inputs.shape[:2], width)), (), 0)
            except InputError:
                continue
            raise InputError(
                f"{self.name} runs on {intake.input_size} numbers a step and on {width}, so it is "
                "not known which it takes. Give --data, or set its attribute input_size."
            )

    def _on_example(self, data: Sequences) -> _Found:
        rng, size = np.random.default_rng(0), self.declared.input_size
        rows = np.unique(data.values, axis=0)
        if len(rows) < 2:
            raise InputError("The start of the data is constant. Give data that varies.")
        choices = [(numbers(rows.shape[-1]), rows)]
        if data.is_tokens:
            choices = [(tokens(size), rows), *([(numbers(size), np.eye(size))] if size else [])]
        errors = []
        for steps in (None, int(data.lengths[0])):  # It may take no other length than its data's.
            for intake, pool in choices:
                try:
                    return intake, self._best_way(intake, *_trial(pool, self._shape(steps), rng))
                except InputError as error:
                    errors.append(error)
        raise errors[0]

    def _shape(self, steps: int | None = None) -> tuple[int, int]:
        def rare(choices: tuple[int, ...]) -> int:
            return min(choices, key=lambda size: size in (*self.sizes, steps, self.steps))

        return rare(_TRIAL_SEQUENCES), self.steps or steps or rare(_TRIAL_STEPS)

    def _best_way(self, intake: Intake, inputs: Array, others: Array) -> Probe:
        """A way that shows memory wins: a cell will often run on a whole sequence, without any."""
        sound, errors, mixed = [], [], False
        for run in self.runners(intake):
            try:
                found = probe(run, inputs, others)
            except InputError as error:
                errors.append(error)
                continue
            mixed |= found.mixes
            if not found.mixes and found.remembers:
                return found
            # One sequence at a time can't mix, so only memory shows that the axes are right.
            sound += [found] * (not (found.mixes or getattr(run, "one_at_a_time", False)))
        if sound:
            return max(sound, key=lambda found: len(found.layouts))
        if mixed:
            raise InputError(
                f"What {self.name} gives for one sequence depends on the others in its batch. It "
                f"may expect time on the first axis. {self.remedy}"
            )
        raise InputError(f"{errors[0]} {self.remedy}") from errors[0].__cause__


def numbers(size: int) -> Intake:
    return Intake(size, size)


def tokens(size: int | None) -> Intake:
    return Intake(None, size, needs_tokens=True)


def _any_inputs(intake: Intake, rng: np.random.Generator) -> Array:
    if intake.needs_tokens:
        return np.arange(intake.vocabulary_size or 2)
    return rng.random((64, intake.input_size or 1))


def _trial(pool: Array, shape: tuple[int, int], rng: np.random.Generator) -> tuple[Array, Array]:
    """Two batches of rows from the pool, which differ at each place."""
    picks = rng.integers(len(pool), size=shape)
    return pool[picks], pool[(picks + rng.integers(1, max(len(pool), 2), shape)) % len(pool)]
