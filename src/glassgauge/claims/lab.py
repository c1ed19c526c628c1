"""Running each experiment once, at the size asked for, and keeping it across interruptions."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path

from glassgauge.core import InputError, Result
from glassgauge.core.typing import Progress
from glassgauge.workflows.command_result import CommandResult, load_result
from glassgauge.workflows.demo.factors import pydoc_text


class NotRunError(Exception):
    """An experiment can't be run as things are.

    The command that would run it is `prepare`, then `glassgauge reproduce` with `options`.
    """

    def __init__(self, reason: str, *, options: str = "", prepare: str = "") -> None:
        super().__init__(reason)
        self.options, self.prepare = options, prepare


@dataclass(frozen=True)
class Experiment:
    """A measurement that any number of claims can share. Its name is that of its folder."""

    name: str
    run: Callable[["Lab"], Result]


def experiment(run: Callable[["Lab"], Result]) -> Experiment:
    return Experiment(run.__name__, run)


@dataclass(frozen=True)
class Bench:
    """The settings of one run of `reproduce`, and the experiments that it has finished."""

    folder: Path
    quick: bool = False
    data: Path | None = None
    seed: int = 0
    threads: int = 1
    progress: Progress | None = None
    results: dict[str, CommandResult] = field(default_factory=dict)
    #: So that an experiment which broke is not tried again for each claim that needs it.
    failures: dict[str, Exception] = field(default_factory=dict)
    long_text: Path | None = None

    def result(self, wanted: Experiment) -> CommandResult:
        home = self.folder / wanted.name
        if wanted.name in self.failures:
            raise self.failures[wanted.name]
        if wanted.name not in self.results:
            with suppress(InputError):  # It has not been run, or was left damaged.
                self.results[wanted.name] = load_result(home)
        if wanted.name not in self.results:
            for damaged in filter(Path.is_file, list(home.glob("*"))):  # Past telling as ours.
                damaged.unlink()
            self._run(wanted).save(home, force=True)
            # Read back, so that an unbroken run sees just what a resumed one does.
            self.results[wanted.name] = load_result(home)
        return self.results[wanted.name]

    def _run(self, wanted: Experiment) -> CommandResult:
        lab, started = Lab(self, self.folder / wanted.name / "scratch"), time.perf_counter()
        try:
            found = wanted.run(lab)
        except Exception as error:
            if not isinstance(error, NotRunError):
                self.failures[wanted.name] = error
            raise
        model = getattr(found, "model", None)
        seconds = time.perf_counter() - started - lab.seconds_waited
        return CommandResult(
            "experiment",
            found.measures,
            found.inputs | {"experiment": wanted.name, "shortcuts": lab.shortcuts},
            found.arrays,
            found.warnings,
            {"seconds": seconds, "threads": self.threads, "made_model": model is not None},
            model=model,
        )


class Lab:
    """What one experiment is given. A trainer with `out=lab.scratch, force=True` resumes too."""

    def __init__(self, bench: Bench, scratch: Path) -> None:
        self._bench, self.scratch = bench, scratch
        self.quick, self.data, self.seed = bench.quick, bench.data, bench.seed
        self.threads, self.progress = bench.threads, bench.progress
        self.shortcuts: list[str] = []
        self.long_text = bench.long_text
        self.seconds_waited = 0.0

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
        result = self._bench.result(other)
        self.seconds_waited += time.perf_counter() - started
        for how in result.inputs["shortcuts"]:
            self.shortcut(how)
        return result

    def stand_in_text(self) -> bytes:
        """Prose that needs no download, for a run without --data."""
        try:
            return pydoc_text()
        except InputError as error:
            reason = "There is no --data, and this Python lacks the help topics that stand in."
            raise NotRunError(reason, options="--data enwik9") from error

    def require_torch(self) -> None:
        if find_spec("torch") is None:
            raise NotRunError(
                "It trains with torch, which is not installed.", prepare='pip install "torch>=2.10"'
            )

    def require_full_run(self) -> None:
        if self.quick:
            raise NotRunError("A fair test of it takes too long for --quick.")
