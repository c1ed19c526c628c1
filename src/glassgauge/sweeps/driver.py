"""Keeping workers fed with cells, and storing each result as it comes."""

import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, suppress
from itertools import chain

from glassgauge.core import InputError
from glassgauge.sweeps.grid import Cell
from glassgauge.sweeps.outcome import Outcome
from glassgauge.sweeps.store import Store
from glassgauge.sweeps.workers import Workers, workers_for

#: Hands a cell to the workers.
Submit = Callable[[Workers, Cell], Future[Outcome]]
# One to run and one to follow it, so that no worker waits for the driver.
_IN_FLIGHT_PER_SLOT = 2
_SECONDS_BETWEEN_LOOKS = 1.0


def run_cells(
    cells: Iterable[Cell],
    submit: Submit,
    workers: Workers,
    store: Store,
    report: Callable[[int, int], None],
) -> list[str]:
    """Run and store every cell, and return any warnings. A cell that raises is stored as failed.

    `report` is told how many cells are stored, and how many slots the workers have.
    """
    driver = _Driver(iter(cells), submit, store, report)
    with suppress(BrokenProcessPool):
        driver.run(workers)
        return []
    # The pool can't say which cell killed it. Our own workers die one at a time, and so can.
    with workers_for(None, None, workers.slots()) as local:
        driver.run(local)
    return ["A process of the executor died, which broke it. Local workers ran the other cells."]


class _Driver:
    def __init__(
        self,
        cells: Iterator[Cell],
        submit: Submit,
        store: Store,
        report: Callable[[int, int], None],
    ) -> None:
        self._cells, self._submit, self._store, self._report = cells, submit, store, report
        self._in_flight: dict[Future[Outcome], Cell] = {}
        self._next: Cell | None = next(cells, None)
        self._stored = 0

    def run(self, workers: Workers) -> None:
        slots, looked = 0, -float("inf")
        try:
            while self._next is not None or self._in_flight:
                with _executor_errors():
                    if time.monotonic() - looked >= _SECONDS_BETWEEN_LOOKS:
                        slots, looked = workers.slots(), time.monotonic()
                    self._fill(workers, _IN_FLIGHT_PER_SLOT * max(slots, 1))
                self._report(self._stored, slots)
                for future in wait(self._in_flight, _SECONDS_BETWEEN_LOOKS, FIRST_COMPLETED).done:
                    self._collect(future)
            self._report(self._stored, slots)
        finally:
            self._wind_up()

    def _fill(self, workers: Workers, most: int) -> None:
        while self._next is not None and len(self._in_flight) < most:
            self._in_flight[self._submit(workers, self._next)] = self._next
            self._next = next(self._cells, None)

    def _collect(self, future: Future[Outcome]) -> None:
        if future.cancelled():
            raise _stopped("it cancelled a cell")
        error = future.exception()
        if isinstance(error, BrokenProcessPool | KeyboardInterrupt):
            raise error
        outcome = future.result() if error is None else Outcome.failure(error)
        self._store.save(self._in_flight[future], outcome)
        del self._in_flight[future]
        self._stored += 1

    def _wind_up(self) -> None:
        """After Ctrl-C or an error: store what has finished, and put the rest back in line."""
        for future in self._in_flight:
            future.cancel()
        for future in list(self._in_flight):
            if future.done() and not future.cancelled() and future.exception() is None:
                with suppress(OSError):
                    self._collect(future)
        unfinished = [*self._in_flight.values(), *filter(None, [self._next])]
        self._in_flight.clear()
        self._cells = chain(unfinished, self._cells)
        self._next = next(self._cells, None)


@contextmanager
def _executor_errors() -> Iterator[None]:
    try:
        yield
    except (BrokenProcessPool, InputError, MemoryError):
        raise
    except Exception as error:  # Each kind of executor has its own way to say that it is gone.
        raise _stopped(f"{type(error).__name__}: {error}") from error


def _stopped(cause: str) -> OSError:
    return OSError(
        f"The executor or scheduler stopped taking work ({cause}). "
        "Stored cells are kept: run the sweep again to do the rest."
    )
