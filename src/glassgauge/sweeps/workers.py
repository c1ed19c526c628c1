"""Where cells run: on this machine's cores, on Dask, or on the caller's executor."""

import hashlib
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from typing import Any

from glassgauge.core import InputError
from glassgauge.core.extras import require
from glassgauge.sweeps.local import LocalExecutor

_PACKAGE = "glassgauge"


@dataclass(frozen=True)
class Workers:
    executor: Executor
    #: How many cells can run at once just now. A cluster may grow or shrink.
    slots: Callable[[], int]
    #: Gives what to pass to `submit` in place of data that many cells read.
    share: Callable[[bytes], Any] = lambda content: content


def check_choice(executor: object, scheduler: object) -> None:
    if executor is not None and scheduler is not None:
        raise InputError("Give an executor or a scheduler, and not both.")
    if executor is not None and not callable(getattr(executor, "submit", None)):
        raise InputError(f"executor must be a concurrent.futures.Executor, not {executor!r}.")
    if executor is not None and callable(getattr(executor, "get_executor", None)):
        raise InputError("executor is a Dask client. Give client.get_executor() instead.")
    if scheduler is not None and not (isinstance(scheduler, str) and scheduler.strip()):
        raise InputError(f"--scheduler must be an address, as tcp://HOST:8786, not {scheduler!r}.")


@contextmanager
def workers_for(
    executor: Executor | None, scheduler: str | None, threads: int
) -> Iterator[Workers]:
    """The caller's executor is left running. Whatever is started here is stopped at once."""
    if executor is not None:
        yield Workers(executor, lambda: getattr(executor, "_max_workers", None) or threads)
    elif scheduler is not None:
        with _dask_workers(scheduler) as workers:
            yield workers
    else:
        local = LocalExecutor(threads)
        try:
            yield Workers(local, lambda: threads)
        finally:
            local.shutdown(wait=False)


@contextmanager
def _dask_workers(address: str) -> Iterator[Workers]:
    distributed = require("distributed", extra="dask", purpose="--scheduler")
    try:
        client = distributed.Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"--scheduler {address} can't be reached ({error}). "
            "Start one with `dask scheduler`, and give the address that it prints."
        ) from error

    @cache
    def share(content: bytes) -> Any:
        # A task, since scattered data would be lost with the worker that held it.
        return client.submit(bytes, content, key=f"data-{hashlib.sha256(content).hexdigest()}")

    checked: set[str] = set()

    def slots() -> int:
        """Workers may join at any time, so each is checked when it is first seen."""
        threads = client.nthreads()
        if new := sorted(threads.keys() - checked):
            answers = client.run(find_spec, _PACKAGE, workers=new, on_error="ignore")
            for worker, found in answers.items():
                _require_installed(f"worker {worker}", found)
            checked.update(new)
        return sum(threads.values())

    try:
        _require_installed(f"scheduler {address}", client.run_on_scheduler(find_spec, _PACKAGE))
        # Closing the client withdraws its tasks, so the executor needs no shutdown of its own.
        executor = client.get_executor(pure=False)
        yield Workers(executor, slots, share)
    finally:
        client.close()


def _require_installed(where: str, found: object) -> None:
    if found is None:
        raise InputError(
            f"The Dask {where} can't import glassgauge. Install the same release for the scheduler "
            "and every worker, start them again, and run the sweep again. Stored cells are kept."
        )
