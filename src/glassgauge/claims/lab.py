"""Running each experiment once, at the size asked for, and keeping it across interruptions."""

import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.resources import as_file
from importlib.util import find_spec
from pathlib import Path

from glassgauge.core import InputError, Result
from glassgauge.core.progress import still_working
from glassgauge.core.typing import Progress
from glassgauge.io.models import load_model
from glassgauge.models import ModaddNetwork
from glassgauge.workflows.command_result import CommandResult, load_result
from glassgauge.workflows.demo.factors import pydoc_text
from glassgauge.workflows.demo.modadd import SHIPPED_MODEL


class NotRunError(Exception):
    """An experiment can't be run as things are.

    The command that would run it is `prepare`, then `glassgauge reproduce` with `options`.
    """

    def __init__(self, reason: str, *, options: str = "", prepare: str = "") -> None:
        super().__init__(reason)
        self.options, self.prepare = options, prepare


@dataclass(frozen=True)
class Experiment:
    """A measurement that any number of claims can share. Its name is that of its folder.

    Seeds share it too, unless it reads `lab.seed` or builds on an experiment that does.
    """

    name: str
    run: Callable[["Lab"], Result]
    #: Roughly what a full run takes on one core, where that is worth a user's notice.
    minutes: Callable[["Lab"], float] = lambda _: 0


def depends_on_seed(result: Result) -> bool:
    return result.inputs.get("ledger_seed") is not None


def experiment(run: Callable[["Lab"], Result]) -> Experiment:
    return Experiment(run.__name__, run)


def slow_experiment(minutes: float) -> Callable[[Callable[["Lab"], Result]], Experiment]:
    return lambda run: Experiment(run.__name__, run, lambda _: minutes)


@dataclass(frozen=True)
class Bench:
    """The settings of one run of `reproduce`, and the experiments that it has finished."""

    folder: Path
    quick: bool = False
    data: Path | None = None
    seed: int = 0
    threads: int = 1
    progress: Progress | None = None
    #: How many seeds, counted up from `seed`, judge a claim that rests on training.
    seed_count: int = 1
    long_text: Path | None = None
    #: By the names of their folders.
    results: dict[str, CommandResult] = field(default_factory=dict)
    #: So that an experiment which broke is not tried again for each claim that needs it.
    failures: dict[str, Exception] = field(default_factory=dict)

    @property
    def seeds(self) -> range:
        return range(self.seed, self.seed + self.seed_count)

    def name_at(self, wanted: Experiment, seed: int) -> str:
        """The folder of an experiment's result. Only its first run tells whether seeds share it."""
        is_shared = seed != self.seed and not depends_on_seed(self.result(wanted))
        return wanted.name if is_shared else self._own_name(wanted, seed)

    def result(self, wanted: Experiment, seed: int | None = None) -> CommandResult:
        seed = self.seed if seed is None else seed
        name = self.name_at(wanted, seed)
        if name in self.failures:
            raise self.failures[name]
        self._take_up(name)
        if name not in self.results:
            home = self.folder / name
            for damaged in filter(Path.is_file, list(home.glob("*"))):  # Past telling as ours.
                damaged.unlink()
            self._run(wanted, name, seed).save(home, force=True)
            # Read back, so that an unbroken run sees just what a resumed one does.
            self.results[name] = load_result(home)
        return self.results[name]

    def minutes_left(self, wanted: Experiment, seeds: Iterable[int]) -> float:
        """For those of the seeds at which an interrupted run did not finish it."""
        if self.quick:
            return 0
        homes = {seed: self.folder / self._own_name(wanted, seed) for seed in seeds}
        return sum(
            wanted.minutes(Lab(self, home, seed))
            for seed, home in homes.items()
            if not (home / "result.json").exists()
        )

    def _own_name(self, wanted: Experiment, seed: int) -> str:
        return wanted.name if seed == self.seed else f"{wanted.name}_seed_{seed}"

    def _take_up(self, name: str) -> None:
        """Load what an interrupted run finished, with all that it built on."""
        if name not in self.results and name.isidentifier():
            with suppress(InputError):  # It has not been run, or was left damaged.
                self.results[name] = load_result(self.folder / name)
                for other in self.results[name].run.get("built_on", ()):
                    self._take_up(other)

    def _run(self, wanted: Experiment, name: str, seed: int) -> CommandResult:
        lab, started = Lab(self, self.folder / name / "scratch", seed), time.perf_counter()
        still_working()
        try:
            found = wanted.run(lab)
        except Exception as error:
            if not isinstance(error, NotRunError):
                self.failures[name] = error
            raise
        model = getattr(found, "model", None)
        own = {
            "experiment": name,
            "shortcuts": lab.shortcuts,
            "ledger_seed": seed if lab.seed_matters else None,
        }
        run = {
            "seconds": time.perf_counter() - started - lab.seconds_waited,
            "threads": self.threads,
            "made_model": model is not None,
            "built_on": lab.built_on,
        }
        inputs = found.inputs | own
        return CommandResult(
            "experiment", found.measures, inputs, found.arrays, found.warnings, run, model=model
        )


class Lab:
    """What one experiment is given. A trainer with `out=lab.scratch, force=True` resumes too."""

    def __init__(self, bench: Bench, scratch: Path, seed: int | None = None) -> None:
        self._bench, self.scratch = bench, scratch
        self._seed, self.seed_matters = bench.seed if seed is None else seed, False
        self.quick, self.data = bench.quick, bench.data
        self.threads, self.progress = bench.threads, bench.progress
        #: Those of the whole run, for work that is quicker done for all of them at once.
        self.all_seeds = bench.seeds
        self.shortcuts: list[str] = []
        self.long_text = bench.long_text
        self.built_on: list[str] = []
        self.seconds_waited = 0.0

    @property
    def seed(self) -> int:
        self.seed_matters = True
        return self._seed

    def shortcut(self, how: str) -> None:
        """Say, in a sentence, how this run is smaller than the paper's or stands in for it."""
        if how not in self.shortcuts:
            self.shortcuts.append(how)

    def size(self, what: str, *, full: int, quick: int) -> int:
        """The number of `what` to use, noting a shortcut where it is not the full one."""
        chosen = quick if self.quick else full
        if chosen != full:
            self.shortcut(f"{chosen:,} {what}, in place of {full:,}.")
        return chosen

    def result(self, other: Experiment) -> CommandResult:
        """Another experiment's result, with any `model`. Its shortcuts become this one's too."""
        started = time.perf_counter()
        result = self._bench.result(other, self._seed)
        self.seconds_waited += time.perf_counter() - started
        self.seed_matters |= depends_on_seed(result)
        if (name := self._bench.name_at(other, self._seed)) not in self.built_on:
            self.built_on.append(name)
        for how in result.inputs["shortcuts"]:
            self.shortcut(how)
        return result

    def scratch_of(self, shared: Experiment) -> Path:
        """Where to do the work of an experiment that all seeds share, ahead of its turn."""
        return self._bench.folder / shared.name / "scratch"

    def stand_in_text(self) -> bytes:
        """Prose that needs no download, for a run without --data."""
        try:
            return pydoc_text()
        except InputError as error:
            reason = "There is no --data, and this Python lacks the help topics that stand in."
            raise NotRunError(reason, options="--data enwik9") from error

    def shipped_network(self) -> ModaddNetwork:
        """The modular-addition network that comes with the package."""
        with as_file(SHIPPED_MODEL) as path:
            model = load_model(path)
        assert isinstance(model, ModaddNetwork)
        return model

    def require_torch(self) -> None:
        if find_spec("torch") is None:
            raise NotRunError(
                "It trains with torch, which is not installed.", prepare='pip install "torch>=2.10"'
            )

    def require_full_run(self) -> None:
        if self.quick:
            raise NotRunError("A fair test of it takes too long for --quick.")
