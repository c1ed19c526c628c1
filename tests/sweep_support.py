"""Specs and executors that the tests of sweeps share."""

import os
import signal
import time
from concurrent.futures import Executor, Future
from pathlib import Path

import xarray

import glassgauge
from glassgauge.sweeps.outcome import Outcome

TEXT = b"the quick brown fox jumps over the lazy dog. " * 60


def toy_spec(**grid):
    return {"run": "toy", "fixed": {"models": 4, "steps": 60}, "grid": grid}


def bytes_spec(data, **grid):
    return {"run": "bytes", "fixed": {"data": data, "hidden": 4}, "grid": grid}


def toy_toml(folder, grid, steps=60):
    path = folder / "spec.toml"
    path.write_text(f'run = "toy"\n[fixed]\nmodels = 4\nsteps = {steps}\n[grid]\n{grid}\n')
    return path


class Inline(Executor):
    """Runs each call as it is submitted, or what `instead` makes of its cell."""

    def __init__(self, instead=None):
        self.instead, self.cells = instead, []

    def submit(self, fn, /, cell, *rest):
        future = Future()
        self.cells.append(cell)
        try:
            future.set_result((self.instead and self.instead(cell)) or fn(cell, *rest))
        except Exception as error:
            future.set_exception(error)
        return future


def sweep_inline(spec, instead=None, **options):
    return glassgauge.sweep(spec, executor=Inline(instead), **options)


def canned(cell):
    """An outcome that costs nothing, and tells cells apart."""
    loss = {"value": cell.seed / 2**48, "kind": "exact", "error": None}
    return Outcome({"loss": loss}, model=cell.key.encode())


def canned_unless_fatal(cell):
    print("Whatever a cell prints must not disturb its worker.")
    if cell.settings["number"] == 2:
        os.kill(os.getpid(), signal.SIGKILL)
    if cell.settings["number"] == 4:
        raise ZeroDivisionError("four")
    return canned(cell)


def counts(result):
    return [result.value(f"cells{part}") for part in ("", "_computed", "_reused", "_failed")]


def table(folder):
    return xarray.load_dataset(Path(folder) / "sweep.nc")


def wait_until(condition):
    """The limit only turns a hang into a failure."""
    for _ in range(6_000):
        if found := condition():
            return found
        time.sleep(0.02)
    raise TimeoutError("It never happened.")
