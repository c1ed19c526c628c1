"""Worker processes on this machine.

`ProcessPoolExecutor` falls short in three ways: one death fails every call in flight, a running
call can't be stopped, and each worker runs the user's script again unless it has a main guard.
"""

import os
import pickle
import queue
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


class WorkerDiedError(RuntimeError):
    """The process that ran a call ended without an answer."""


class LocalExecutor(Executor):
    """A process for each of `workers` threads, started on demand and replaced if it dies."""

    def __init__(self, workers: int) -> None:
        self._threads = ThreadPoolExecutor(workers)
        self._processes: dict[int, subprocess.Popen[bytes]] = {}
        self._starting, self._stopped = threading.Lock(), False

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        return self._threads.submit(self._call, (fn, args, kwargs))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Without `wait`, running calls are killed."""
        self._threads.shutdown(wait, cancel_futures=cancel_futures or not wait)
        with self._starting:
            self._stopped = True
            for process in self._processes.values():
                process.kill()
        self._threads.shutdown()
        for process in self._processes.values():
            _reap(process)

    def _call(self, call: object) -> Any:
        process = self._own_process()
        assert process.stdin is not None
        assert process.stdout is not None
        try:
            pickle.dump(pickle.dumps(call), process.stdin)
            process.stdin.flush()
            succeeded, answer = pickle.load(process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            status = _reap(process)
            how = f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"
            raise WorkerDiedError(
                f"Its process {how}. If memory ran out, lower --threads."
            ) from None
        if not succeeded:
            raise answer
        return answer

    def _own_process(self) -> "subprocess.Popen[bytes]":
        thread = threading.get_ident()
        with self._starting:
            if self._stopped:
                raise WorkerDiedError("The sweep was stopped.")
            if thread in self._processes and self._processes[thread].poll() is not None:
                _reap(self._processes.pop(thread))
            if thread not in self._processes:
                self._processes[thread] = subprocess.Popen(
                    [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    env=os.environ
                    | dict.fromkeys(_THREAD_VARIABLES, "1")
                    | {"PYTHONPATH": os.pathsep.join(sys.path)},
                    start_new_session=True,  # Ctrl-C is for the driver, which stops its workers.
                )
            return self._processes[thread]


def _reap(process: "subprocess.Popen[bytes]") -> int:
    for pipe in (process.stdin, process.stdout):
        assert pipe is not None
        with suppress(OSError):
            pipe.close()
    return process.wait()


def serve() -> None:
    """A worker's life: calls come in on stdin, and answers go out on stdout."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a call prints must not land among the answers.
    calls: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def listen() -> None:
        try:
            with os.fdopen(os.dup(0), "rb") as driver:
                while True:
                    calls.put(pickle.load(driver))
        finally:
            os._exit(0)  # The driver is gone, perhaps killed, and nobody would store the result.

    threading.Thread(target=listen, daemon=True).start()
    while True:
        try:
            function, args, kwargs = pickle.loads(calls.get())
            answer = pickle.dumps((True, function(*args, **kwargs)))
        except Exception as error:
            answer = pickle.dumps((False, error))
        answers.write(answer)
        answers.flush()
