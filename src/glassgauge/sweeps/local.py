"""Worker processes on this machine.

`ProcessPoolExecutor` falls short in three ways: one death fails every call in flight, a running
call can't be stopped, and each worker runs the user's script again unless it has a main guard.
"""

import os
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import Any

from glassgauge.core.process import WorkerDiedError, WorkerProcess

_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


class LocalExecutor(Executor):
    """A process for each of `workers` threads, started on demand and replaced if it dies."""

    def __init__(self, workers: int) -> None:
        self._threads = ThreadPoolExecutor(workers)
        self._processes: dict[int, WorkerProcess] = {}
        self._starting, self._stopped = threading.Lock(), False

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        return self._threads.submit(self._call, fn, *args, **kwargs)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Without `wait`, running calls are killed."""
        self._threads.shutdown(wait, cancel_futures=cancel_futures or not wait)
        with self._starting:
            self._stopped = True
            for process in self._processes.values():
                process.kill()
        self._threads.shutdown()
        for process in self._processes.values():
            process.stop()

    def _call(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        process = self._own_process()
        try:
            return process.call(function, *args, **kwargs)
        except WorkerDiedError as error:
            raise WorkerDiedError(f"{error} If memory ran out, lower --threads.") from None

    def _own_process(self) -> WorkerProcess:
        thread = threading.get_ident()
        with self._starting:
            if self._stopped:
                raise WorkerDiedError("The sweep was stopped.")
            if thread in self._processes and not self._processes[thread].is_alive:
                self._processes.pop(thread).stop()
            if thread not in self._processes:
                imports_as_here = {"PYTHONPATH": os.pathsep.join(sys.path)}
                one_thread = dict.fromkeys(_THREAD_VARIABLES, "1")
                self._processes[thread] = WorkerProcess(imports_as_here | one_thread)
            return self._processes[thread]
