"""Progress on stderr. A thread draws it, so it moves even while one long call is at work."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from rich.console import Console
from rich.progress import Progress as ProgressBars
from rich.progress import TaskID, TimeElapsedColumn

from glassgauge.core.typing import Progress

SECONDS_BETWEEN_LOG_LINES = 4.0
_STARTING = "starting"


def shown_progress() -> AbstractContextManager[Progress]:
    console = Console(stderr=True)
    return _bars(console) if console.is_terminal else _log_lines()


@contextmanager
def _bars(console: Console) -> Iterator[Progress]:
    columns = (*ProgressBars.get_default_columns(), TimeElapsedColumn())
    with ProgressBars(*columns, console=console, transient=True) as bars:
        bars.add_task("working", total=None)  # Its clock runs on between the stages.
        tasks: dict[str, TaskID] = {}

        def show(stage: str, done: int, total: int) -> None:
            if stage not in tasks:
                tasks[stage] = bars.add_task(stage)
            bars.update(tasks[stage], completed=done, total=total)

        yield show


@contextmanager
def _log_lines() -> Iterator[Progress]:
    latest, started, finished = _STARTING, time.monotonic(), threading.Event()

    def note(stage: str, done: int, total: int) -> None:
        nonlocal latest
        latest = f"{stage}: {done / max(total, 1):.0%}"

    def write() -> None:
        while not finished.wait(SECONDS_BETWEEN_LOG_LINES):
            print(f"{latest} ({time.monotonic() - started:.0f} s)", file=sys.stderr)

    writer = threading.Thread(target=write, daemon=True)
    writer.start()
    try:
        yield note
    finally:
        finished.set()
        writer.join()
