"""Running a reader in a process of its own.

On some damaged files the HDF5 library and SciPy's MATLAB reader crash or loop for ever, which no
`except` can catch. One worker serves all reads, so only the first pays for starting it.
"""

import atexit
import faulthandler
import os
import pickle
import subprocess
import sys
import threading
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from glassgauge.core.allowance import MAX_UNPACKED_BYTES, limit_factor, raised_limits
from glassgauge.core.errors import InputError

#: A read may take this long, and a second more for each megabyte.
PATIENCE_SECONDS = 30.0
_READY = b"ready\n"

_lock = threading.Lock()
#: By the process that started it: a forked child must not share its parent's pipes.
_workers: dict[int, "subprocess.Popen[bytes]"] = {}


def isolated(read: Callable[[Path], Any]) -> Callable[[Path], Any]:
    """`read`, run in the worker. It must be a module's own function, and return plain data."""

    def read_in_worker(path: Path) -> Any:
        seconds = PATIENCE_SECONDS * limit_factor() + path.stat().st_size / 1e6
        with _lock:
            failure, answer = _ask((read, path.resolve(), limit_factor(), seconds))
        if failure:
            raise failure(answer)
        return answer

    return read_in_worker


def _ask(request: object) -> Any:
    worker: Any = _worker()
    try:
        pickle.dump(request, worker.stdin)
        worker.stdin.flush()
        # This pickle is written by `serve`, and is no part of the user's file.
        return pickle.load(worker.stdout)
    except BaseException as error:
        _stop()  # Also on an interrupt: its late answer would pass for the next file's.
        if isinstance(error, EOFError | OSError | pickle.UnpicklingError):
            raise RuntimeError("the library that reads it crashed or hung") from error
        raise


def _worker() -> "subprocess.Popen[bytes]":
    running = _workers.get(os.getpid())
    if running is not None and running.poll() is None:
        return running
    _stop()
    settings = {
        "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
        "HDF5_PLUGIN_PRELOAD": "::",  # A file can name a filter, for HDF5 to load as a plug-in.
        "OPENBLAS_NUM_THREADS": "1",
    }
    _workers[os.getpid()] = worker = subprocess.Popen(
        [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | settings,
    )
    if worker.stdout is None or _READY not in worker.stdout:
        _stop()
        raise InputError(
            f"The process that reads such files did not start. Check that {sys.executable} "
            "can import glassgauge."
        )
    return worker


@atexit.register
def _stop() -> None:
    worker = _workers.pop(os.getpid(), None)
    if worker is not None:
        with suppress(OSError), worker:
            worker.kill()


def serve() -> None:
    """The worker's life: answer requests until the parent closes the pipe."""
    warnings.simplefilter("ignore")
    requests, answers = os.fdopen(0, "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # So that nothing a library prints can get among the answers.
    answers.write(b"\n" + _READY)
    answers.flush()
    while requests.peek(1):
        pickle.dump(_answer(*pickle.load(requests)), answers, protocol=5)
        answers.flush()


def _answer(
    read: Callable[[Path], Any], path: Path, factor: float, seconds: float
) -> tuple[type[Exception] | None, Any]:
    _cap_memory(int(min(2 * factor * MAX_UNPACKED_BYTES, 2**62)))
    faulthandler.dump_traceback_later(min(seconds, 1e6), exit=True)
    try:
        with raised_limits(factor):
            return None, read(path)
    except Exception as error:
        failure = InputError if isinstance(error, InputError) else RuntimeError
        return failure, str(error) or type(error).__name__
    finally:
        faulthandler.cancel_dump_traceback_later()


def _cap_memory(size: int) -> None:
    """A last defence against sizes that are declared too deep in a file for us to see first."""
    if sys.platform == "linux":
        import resource

        with suppress(ValueError):  # The system's own cap is lower.
            resource.setrlimit(
                resource.RLIMIT_AS, (size, resource.getrlimit(resource.RLIMIT_AS)[1])
            )
