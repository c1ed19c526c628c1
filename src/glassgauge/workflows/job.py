"""What every command does around its own work."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from glassgauge.core import Result
from glassgauge.core.checks import switch, whole_number
from glassgauge.core.limits import MAX_SEED, raised_limits
from glassgauge.core.progress import pulsing
from glassgauge.core.threads import thread_count
from glassgauge.core.typing import PathLike, Progress
from glassgauge.workflows.command_result import CommandResult
from glassgauge.workflows.destination import check_destination, model_digest

_LESS_DATA = "Set --limit to read less data, or --units to study fewer units"
#: What a user is told when a command turns out to be long.
_SHRINKING = {
    "compare": "Give fewer models, or choose one --instrument",
    "dynamics": "Give --hold one input, or set --limit to read less data",
    "modadd": "Without --exhaustive, a large modulus is sampled",
    "reproduce": "Name some claims, or add --quick",
    "sweep": "Make the grid smaller, or give --scheduler a cluster",
    "train bytes": "Lower --bytes, --epochs or --hidden",
    "train delay": "Lower --models or --steps",
    "train modadd": "Lower --epochs or --modulus",
    "train toy": "Lower --models or --steps",
}


@dataclass(frozen=True)
class Job:
    command: str
    seed: int
    threads: int
    out: Path | None
    force: bool
    started: float
    progress: Progress = lambda *_: None

    def finish(
        self,
        result: Result,
        *,
        inputs: dict[str, Any] | None = None,
        warnings: Iterable[str] = (),
        model: object = None,
        parts: dict[str, CommandResult] | None = None,
    ) -> CommandResult:
        """Stamp the result with the command's settings and timing, and write it if asked to."""
        run = {"seconds": time.perf_counter() - self.started, "threads": self.threads}
        # These tell which of the files beside result.json belong to it.
        stored = {
            "made_model": model is not None,
            "model_sha256": None if model is None else model_digest(model),
            "parts": list(parts or {}),
        }
        finished = CommandResult.of(
            result,
            command=self.command,
            inputs=(inputs or {}) | result.inputs | {"seed": self.seed},
            warnings=[*warnings, *result.warnings],
            run=result.run | run | {name: value for name, value in stored.items() if value},
            model=model,
            parts=parts or {},
        )
        if self.out is not None:
            finished.save(self.out, force=self.force)
        return finished


@contextmanager
def running(
    command: str,
    *,
    seed: int,
    threads: int | None,
    out: PathLike | None,
    force: bool,
    progress: Progress | None = None,
    raise_limits: float = 1.0,
    writes_model: bool = False,
) -> Iterator[Job]:
    """Check the common options before any work is spent, and hold BLAS to the thread count."""
    with pulsing(progress, command, _SHRINKING.get(command, _LESS_DATA)) as reports:
        job = Job(
            command,
            whole_number("seed", seed, 0, MAX_SEED),
            thread_count(threads),
            None if out is None else Path(out).expanduser(),
            switch("force", force),
            time.perf_counter(),
            reports,
        )
        if job.out is not None:
            check_destination(job.out, force=job.force, writes_model=writes_model)
        # Unless asked, BLAS keeps its own count: all cores, or what OMP_NUM_THREADS says.
        blas_threads = None if threads is None else min(job.threads, thread_count(None))
        with raised_limits(raise_limits), threadpool_limits(blas_threads, user_api="blas"):
            yield job
