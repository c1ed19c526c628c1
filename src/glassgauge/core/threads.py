"""A thread pool for serial kernels that release the GIL."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from glassgauge.core.checks import whole_number
from glassgauge.core.limits import MAX_THREADS
from glassgauge.core.progress import result_of

Item = TypeVar("Item")
Output = TypeVar("Output")


def thread_count(threads: int | None) -> int:
    """The number asked for, or else all the cores that this process may use."""
    if threads is not None:
        return whole_number("threads", threads, 1, MAX_THREADS)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@contextmanager
def thread_pool(threads: int | None) -> Iterator[ThreadPoolExecutor]:
    """A pool that drops its queued work on an error or Ctrl-C, where the standard one runs it."""
    pool = ThreadPoolExecutor(thread_count(threads))
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


def thread_map(
    function: Callable[[Item], Output], items: Sequence[Item], threads: int | None
) -> list[Output]:
    """`function` of each item, in order."""
    with thread_pool(threads) as pool:
        return [result_of(job) for job in [pool.submit(function, item) for item in items]]
