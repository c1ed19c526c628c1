"""A Python process that runs one call at a time, and can die without taking the caller with it."""

import os
import pickle
import queue
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

_READY = b"ready\n"
_SECONDS_TO_EXIT = 5.0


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
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a call prints must not land among the answers.
    calls: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def listen() -> None:
        try:
            with os.fdopen(os.dup(0), "rb") as caller:
                while True:
                    calls.put(pickle.load(caller))
        finally:
            os._exit(0)  # The caller is gone, perhaps killed, and nobody would take the answer.

    threading.Thread(target=listen, daemon=True).start()
    answers.write(b"\n" + _READY)  # Whatever was printed as Python started comes before this.
    while True:
        answers.flush()
        pickle.dump(_answer(calls.get()), answers, protocol=5)


def _answer(request: bytes) -> tuple[bool, Any]:
    try:
        function, args, kwargs = pickle.loads(request)
        return True, function(*args, **kwargs)
    except Exception as error:
        return False, error
