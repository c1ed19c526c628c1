"""What a sweep costs beyond its cells, in time and in the driver's memory.

python benchmarks/bench_sweep.py [time [CELLS] | memory]
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import Executor, Future
from pathlib import Path

from glassgauge import sweep
from glassgauge.workflows.sweep.cell import compute
from glassgauge.workflows.sweep.spec import read_spec
from harness import machine, print_table, verdict

WORKERS = 2


def spec_of(cells, steps):
    grid = {"sparsity": [0.1, 0.5, 0.7, 0.9], "seed": list(range(cells // 4))}
    return {"run": "delay", "fixed": {"models": 256, "steps": steps}, "grid": grid}


def cpu_seconds(steps):
    """Of one cell, averaged over the sparsities."""
    spec, started = read_spec(spec_of(4, steps), 0), time.process_time()
    for point in range(4):
        compute(spec.cell(point))
    return (time.process_time() - started) / 4


def overhead(cells=100):
    """The whole command, from Python's start to the report, against the cells' own clocks.

    Both sides come from one run, so a busy spell on the machine slows them alike. Each worker's
    first cell also loads the kernels. That counts as overhead, so a typical cell stands in for it.
    """
    steps = 8_000
    for _ in range(4):  # Until a cell takes a second. The first try also loads the kernels.
        steps = round(steps / cpu_seconds(steps))
    with tempfile.TemporaryDirectory() as folder:
        call = f"sweep({spec_of(cells, steps)}, threads={WORKERS}, out={folder!r})"
        started = time.perf_counter()
        subprocess.run([sys.executable, "-c", f"from glassgauge import sweep; {call}"], check=True)
        wall = time.perf_counter() - started
        records = sorted(Path(folder).glob("cells/*.json"), key=lambda path: path.stat().st_mtime)
        seconds = [json.loads(path.read_bytes())["seconds"] for path in records]
        span = records[-1].stat().st_mtime - records[WORKERS - 1].stat().st_mtime
    each = sum(seconds[WORKERS:]) / (cells - WORKERS)
    alone, between = each * cells / WORKERS, span - each * (cells - WORKERS) / WORKERS
    times = (f"{value:.2f} s" for value in (each, alone, wall, between, wall - alone - between))
    header = ["cells", "each", "cells alone", "sweep", "lost between cells", "start and report"]
    print_table(header, [[cells, *times]])
    return verdict("Overhead, %", 100 * (wall / alone - 1), 10, at_least=False)


class Replaying(Executor):
    """Answers every cell with one real cell's outcome, so that only the driver is at work."""

    outcome = None

    def submit(self, fn, /, *args):
        self.outcome, future = self.outcome or fn(*args), Future()
        future.set_result(self.outcome)
        return future


def peak_mebibytes():
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (2**20 if sys.platform == "darwin" else 2**10)


def drive(cells):
    """Print the peak memory when the last cell is stored, and when all is written."""
    running = []

    def note(_, done, total):
        if done == total:
            running.append(peak_mebibytes())

    with tempfile.TemporaryDirectory() as folder:
        sweep(spec_of(cells, 200), executor=Replaying(), out=folder, progress=note)
    print(running[-1], peak_mebibytes())


def memory():
    peaks = {}
    for cells in (100, 10_000):
        printed = subprocess.check_output([sys.executable, __file__, "drive", str(cells)])
        peaks[cells] = [float(word) for word in printed.split()]
    rows = [[f"{n:,}", *(f"{peak:.0f} MiB" for peak in pair)] for n, pair in peaks.items()]
    print_table(["cells", "peak while running", "peak with tables and report"], rows)
    growth = 100 * (peaks[10_000][1] / peaks[100][1] - 1)
    return verdict("Growth in memory from 100 to 10,000 cells, %", growth, 10, at_least=False)


if __name__ == "__main__":
    part, *numbers = sys.argv[1:] or ["all"]
    if part == "drive":
        sys.exit(drive(int(numbers[0])))
    print(machine(), "\n")
    # Memory goes first: on Linux a child's peak starts from its parent's size.
    met = [memory()] if part != "time" else []
    met += [overhead(*map(int, numbers))] if part != "memory" else []
    sys.exit(not all(met))
