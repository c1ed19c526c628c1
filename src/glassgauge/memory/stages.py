"""Progress from deep inside the formulas, whose stages are long only for large networks."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from glassgauge.core.typing import Progress

_SECONDS_BETWEEN_REPORTS = 1.0
_listener: ContextVar[Progress | None] = ContextVar("listener", default=None)


def reached(stage: str, done: int, total: int) -> None:
    """Cheap enough for each round of a loop. `total` may be a guess, or the most it can take."""
    if listener := _listener.get():
        listener(stage, min(done, total), total)


@contextmanager
def heard_by(progress: Progress | None) -> Iterator[None]:
    """Pass on what is `reached` inside the block, about once a second. Quick work says nothing."""
    last, shown = time.monotonic(), dict[str, int]()

    def listener(stage: str, done: int, total: int) -> None:
        nonlocal last
        if progress and time.monotonic() - last >= _SECONDS_BETWEEN_REPORTS:
            last, shown[stage] = time.monotonic(), total
            progress(stage, done, total)

    token = _listener.set(listener if progress else None)
    try:
        yield
    finally:
        _listener.reset(token)
    if progress:
        for stage, total in shown.items():
            progress(stage, total, total)
