"""Keeping a command from falling silent, and saying early that it will be long or large."""

import logging
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from typing import TypeVar

from glassgauge.core.typing import Array, Progress

Solved = TypeVar("Solved")

LONGEST_SILENCE = 1.0  # Seconds.
LONG_SECONDS, LARGE_BYTES = 600, 8e9
#: Multiply-adds in a second of matrix products, on one core of an ordinary laptop.
USUAL_RATE = 1.5e10
#: A stage's pace is taken over so many seconds.
_PACED_OVER = 3.0
_LARGE_MATRIX = 700


class Pulse:
    """Passes on each report, and repeats the last during work that has no count of its own.

    `shrink` says what makes the job smaller, as in "Lower --epochs".
    """

    def __init__(self, progress: Progress | None, command: str, shrink: str) -> None:
        self._progress, self._shrink, self._said = progress, shrink, set[str]()
        self._last, self._when = (command, 0, 1), time.monotonic()
        self._paced_from: dict[str, tuple[float, int]] = {}
        self._counted: dict[str, tuple[int, int]] = {}

    def __call__(self, stage: str, done: int, total: int) -> None:
        self._last = stage, done, total
        self._pass_on()
        self.watch_pace(stage, done, total)

    def repeat(self, news: tuple[str, int, int] | None = None) -> None:
        if time.monotonic() - self._when >= LONGEST_SILENCE:
            self._last = news or self._last
            self._pass_on()

    def forecast(self, seconds: float, size: float, shrink: str | None) -> None:
        """Each of the two is said once."""
        excesses = {
            "time": f"take about {_in_words(seconds)}" if seconds > LONG_SECONDS else "",
            "room": f"need about {size / 1e9:,.0f} GB of memory" if size > LARGE_BYTES else "",
        }
        news = {key: words for key, words in excesses.items() if words and key not in self._said}
        if news:
            self._said.update(news)
            logging.getLogger("glassgauge").warning(
                "note: This will %s. %s.", " and ".join(news.values()), shrink or self._shrink
            )

    def _pass_on(self) -> None:
        self._when = time.monotonic()
        if self._progress:
            self._progress(*self._last)

    def watch_pace(self, stage: str, done: int, total: int, shrink: str | None = None) -> None:
        """From the first step that is done, since that may have had to compile or to resume."""
        (began, first), now = self._paced_from.get(stage, (0.0, 0)), time.monotonic()
        last, last_total = self._counted.get(stage, (0, 0))
        self._counted[stage] = done, total
        if not first or done < last or total != last_total:  # The stage is new, or came again.
            self._paced_from[stage] = now, done
        elif done > first and now - began >= _PACED_OVER:
            self.forecast((now - began) * (total - done) / (done - first), 0, shrink)


_current: ContextVar[Pulse | None] = ContextVar("pulse", default=None)


@contextmanager
def pulsing(progress: Progress | None, command: str, shrink: str) -> Iterator[Progress]:
    """Gives what the command reports to. One that runs quietly inside another keeps that alive."""
    if outer := _current.get():
        yield progress or (lambda *_: outer.repeat())
        return
    token = _current.set(pulse := Pulse(progress, command, shrink))
    try:
        yield pulse
    finally:
        _current.reset(token)


def still_working() -> None:
    """For any loop that may be long. It does nothing outside the thread that runs a command."""
    if pulse := _current.get():
        pulse.repeat()


def reached(stage: str, done: int, total: int) -> None:
    """The same, for a loop that knows how far it is. `total` may be the most that it can take."""
    if pulse := _current.get():
        pulse.repeat((stage, min(done, total), total))


def paced(stage: str, done: int, total: int, *, shrink: str | None = None) -> None:
    """For a loop of like steps, whose start shows how long it will take. No stage is shown."""
    if pulse := _current.get():
        pulse.repeat()
        pulse.watch_pace(stage, done, total, shrink)


def result_of(work: Future[Solved]) -> Solved:
    """Wait for another thread, and keep reporting meanwhile."""
    still_working()  # Many short waits add up, too.
    while not wait([work], timeout=0.25).done:
        still_working()
    return work.result()


def waited_for(solve: Callable[[Array], Solved], matrices: Array) -> Solved:
    """One call of LAPACK or a kernel, which can't report. Another thread makes a large one."""
    if matrices.size < _LARGE_MATRIX**2 or _current.get() is None:
        return solve(matrices)
    pool = ThreadPoolExecutor(1)
    answer = pool.submit(copy_context().run, solve, matrices)
    pool.shutdown(wait=False)
    return result_of(answer)


def forecast(*, seconds: float = 0, size: float = 0, shrink: str | None = None) -> None:
    """Tell the user before work that sizes show to be long or large. `size` is in bytes."""
    if pulse := _current.get():
        pulse.forecast(seconds, size, shrink)


def _in_words(seconds: float) -> str:
    """
    >>> _in_words(700), _in_words(9_000), _in_words(1e6)
    ('12 minutes', '2 hours', '12 days')
    """
    units = ((86_400, "days"), (3_600, "hours"), (60, "minutes"))
    length, name = next((unit for unit in units if seconds >= 2 * unit[0]), units[-1])
    return f"{seconds / length:,.0f} {name}"
