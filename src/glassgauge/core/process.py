"""A Python process that runs one call at a time, and can die without taking the caller with it.

Pebble and loky are built on `multiprocessing`. Their workers can't start inside another pool's,
outlive a caller that is killed, and import from the working folder, where a download may lie.
Pebble also runs a script again unless it has a main guard, and one death fails all of loky's calls.
"""

import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

_READY = b"ready\n"
_SECONDS_TO_EXIT = 5.0
_SECONDS_BETWEEN_LOOKS = 0.2


class WorkerDiedError(RuntimeError):
    """The process ended without an answer."""


class WorkerStartError(WorkerDiedError):
    """It ended before it could take a call."""


class WorkerProcess:
    """Functions go by name, so each must be a module's own. `quiet` drops whatever they print."""

    def __init__(self, environment: Mapping[str, str], *, quiet: bool = False) -> None:
        # Without the working folder, where a module of the same name could lie beside a download.
        search_path = {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
        self._process: Any = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL if quiet else None,
            env={**os.environ, **search_path, **environment},
            start_new_session=True,  # Ctrl-C is for the caller, which stops its workers.
        )
        self._is_ready = False

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def call(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        """What the function returns or raises in the worker."""
        request = pickle.dumps((function, args, kwargs))
        try:
            self._is_ready = self._is_ready or _READY in self._process.stdout
            pickle.dump(request, self._process.stdin)
            self._process.stdin.flush()
            # This pickle is written by `serve`, and is no part of a user's file.
            succeeded, answer = pickle.load(self._process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            raise self._death() from None
        except BaseException:
            self.stop()  # Its late answer would pass for the next call's.
            raise
        if not succeeded:
            raise answer
        return answer

    def kill(self) -> None:
        """Unlike `stop`, this is safe while another thread waits in `call`."""
        self._process.kill()

    def stop(self) -> None:
        self.kill()
        for pipe in (self._process.stdin, self._process.stdout):
            with suppress(OSError):
                pipe.close()
        self._process.wait()

    def _death(self) -> WorkerDiedError:
        with suppress(subprocess.TimeoutExpired):  # Killing it at once would hide its own status.
            self._process.wait(_SECONDS_TO_EXIT)
        self.stop()
        status = self._process.returncode
        how = f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"
        return (WorkerDiedError if self._is_ready else WorkerStartError)(f"Its process {how}.")


def serve() -> None:
    """A worker's life: calls come in on stdin, and answers go out on stdout."""
    calls, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a call prints must not land among the answers.
    threading.Thread(target=_end_with_parent, args=(os.getppid(),), daemon=True).start()
    answers.write(b"\n" + _READY)  # Whatever was printed as Python started comes before this.
    with suppress(EOFError, OSError, pickle.UnpicklingError):  # The caller is gone.
        while True:
            answers.flush()
            pickle.dump(_answer(pickle.load(calls)), answers, protocol=5)
    os._exit(0)


def _end_with_parent(parent: int) -> None:
    """Nobody would take the answer. Windows gives an orphan no new parent, so its call ends first.

    It does not wait on stdin: on Windows, that can hang another thread that loads a library.
    """
    while os.getppid() == parent:
        time.sleep(_SECONDS_BETWEEN_LOOKS)
    os._exit(0)


def _answer(request: bytes) -> tuple[bool, Any]:
    try:
        function, args, kwargs = pickle.loads(request)
        return True, function(*args, **kwargs)
    except Exception as error:
        return False, error
