"""Running a reader in a process of its own.

On some damaged files the HDF5 library and SciPy's MATLAB reader crash or loop for ever, which no
`except` can catch. One worker serves all reads, so only the first pays for starting it.
"""

import atexit
import faulthandler
import os
import sys
import threading
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from glassgauge.core.errors import InputError
from glassgauge.core.limits import MAX_UNPACKED_BYTES, limit_factor, raised_limits
from glassgauge.core.process import WorkerDiedError, WorkerProcess, WorkerStartError

#: A read may take this long, and a second more for each megabyte.
PATIENCE_SECONDS = 30.0
_ENVIRONMENT = {
    "HDF5_PLUGIN_PRELOAD": "::",  # A file can name a filter, for HDF5 to load as a plug-in.
    "OPENBLAS_NUM_THREADS": "1",
}

_lock = threading.Lock()
#: By the process that started it: a forked child must not share its parent's pipes.
_workers: dict[int, WorkerProcess] = {}


def isolated(read: Callable[[Path], Any]) -> Callable[[Path], Any]:
    """`read`, run in the worker. It must be a module's own function, and return plain data."""

    def read_in_worker(path: Path) -> Any:
        seconds = PATIENCE_SECONDS * limit_factor() + path.stat().st_size / 1e6
        try:
            with _lock:
                return _worker().call(_guarded, read, path.resolve(), limit_factor(), seconds)
        except WorkerStartError as error:
            raise InputError(
                f"The process that reads such files did not start. Check that {sys.executable} "
                "can import glassgauge."
            ) from error
        except WorkerDiedError as error:
            raise RuntimeError("the library that reads it crashed or hung") from error

    return read_in_worker


def _worker() -> WorkerProcess:
    running = _workers.get(os.getpid())
    if running is None or not running.is_alive:
        _stop()
        running = _workers[os.getpid()] = WorkerProcess(_ENVIRONMENT, quiet=True)
    return running


@atexit.register
def _stop() -> None:
    if worker := _workers.pop(os.getpid(), None):
        worker.stop()


def _guarded(read: Callable[[Path], Any], path: Path, factor: float, seconds: float) -> Any:
    """Runs in the worker. Of a library's own exception, only the text comes back."""
    warnings.simplefilter("ignore")
    _cap_memory(int(min(2 * factor * MAX_UNPACKED_BYTES, 2**62)))
    faulthandler.dump_traceback_later(min(seconds, 1e6), exit=True)
    try:
        with raised_limits(factor):
            return read(path)
    except Exception as error:
        failure = InputError if isinstance(error, InputError) else RuntimeError
        raise failure(str(error) or type(error).__name__) from None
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
