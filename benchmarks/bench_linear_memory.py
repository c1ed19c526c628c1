"""The whole `memory` command on large linear reservoirs, beside one Schur decomposition.

python benchmarks/bench_linear_memory.py

Each command is a new process on one thread, timed by its CPU time, start-up included. The limit is
the time that its arithmetic would take at the rate of a float64 matrix product. Linux only.
"""

import json
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import scipy.linalg
from threadpoolctl import threadpool_limits

from glassgauge import memory
from glassgauge.models import DelayTask, Rnn
from harness import cpu_time, machine, print_table, verdict

DENSE = {1_000: (0.9, 0.99, 0.999), 2_000: (0.9, 0.999)}
SPARSE, LINKS, RADIUS = (250, 300), 3, 0.9
LENGTH = 100_000
# Operations over units³: 27 for the eigenvectors, and the rest for their repeat and the checks.
CUBES = 50


def reservoir(units, links=None):
    """With a spectral radius of 1."""
    rng = np.random.default_rng(units)
    W_h = rng.standard_normal((units, units))
    if links:
        W_h *= rng.random(W_h.shape) < links / units
    return W_h / np.abs(np.linalg.eigvals(W_h)).max(), rng.standard_normal(units)


def command(W_h, W_x, *, report=False):
    """Its CPU seconds, its peak in GB, and its result, which must have lost no `exact`."""
    with tempfile.TemporaryDirectory() as folder:
        np.savez(path := Path(folder, "reservoir.npz"), W_h=W_h, W_x=W_x)
        words = [sys.executable, "-m", "glassgauge", "memory", path, "--json"]
        words += ["--out", Path(folder, "report")] * report
        threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
        with subprocess.Popen(words, stdout=subprocess.PIPE, env=os.environ | threads) as child:
            printed, usage = child.stdout.read(), os.wait4(child.pid, 0)[2]
    result = json.loads(printed)
    for name in ("spectral_radius", "memory_window", "capacity_per_lag", "influence_per_lag_exact"):
        assert result["measures"][name]["kind"] == "exact", name
    return usage.ru_utime + usage.ru_stime, 1024e-9 * usage.ru_maxrss, result


def operations(units, result):
    """Influence turns two runs of each stretch from modes into units, at every lag."""
    states = 2 * result["inputs"]["influence_stretches"]
    states *= len(result["measures"]["influence_per_lag"]["value"])
    return CUBES * units**3 + 2 * states * units**2


def dense():
    rows, met = [], []
    for units, radii in DENSE.items():
        W_h, W_x = reservoir(units)
        for radius, report in [*((radius, False) for radius in radii), (radii[-1], True)]:
            schur = cpu_time(partial(scipy.linalg.schur, radius * W_h))[1]
            rate = 2 * units**3 / cpu_time(partial(np.matmul, W_h, W_h), 3)[1]
            seconds, peak, result = command(radius * W_h, W_x, report=report)
            limit = operations(units, result) / rate
            name = f"{units:,} units, ρ = {radius}" + ", with --out" * report
            figures = seconds, schur, seconds / schur, peak, rate / 1e9, seconds / limit
            rows.append([name, *(f"{figure:.3g}" for figure in figures)])
            if not report:
                met.append(verdict(f"{name}, over Schur", seconds / schur, 10, at_least=False))
            met.append(verdict(f"{name}, peak GB", peak, 2, at_least=False))
    header = ["seconds", "Schur", "over Schur", "peak GB", "product GFLOP/s", "over the limit"]
    print_table(["reservoir", *header], rows)
    return met


def sparse():
    rows, met = [], []
    for units in SPARSE:
        pairs = reservoir(units, LINKS), reservoir(units)
        (thin, _, result), (full, _, _) = (command(RADIUS * W_h, W_x) for W_h, W_x in pairs)
        rank = result["measures"]["controllable_rank"]["value"]
        rows.append([units, rank, *(f"{figure:.3g}" for figure in (thin, full, thin / full))])
        met.append(verdict(f"{units} units, sparse over dense", thin / full, 5, at_least=False))
    print_table(["units", "sparse rank", "sparse seconds", "dense seconds", "ratio"], rows)
    return met


def long_sequences():
    """The limit is drawing the inputs, at two random numbers a step."""
    W_h, W_x = reservoir(2)
    model, task = Rnn(RADIUS * W_h, W_x, W_x), DelayTask(3, LENGTH)
    found, seconds = cpu_time(lambda: memory.sampled_loss(model, task))
    samples, rng = found.inputs["samples"], np.random.default_rng(0)
    _, drawing = cpu_time(lambda: [rng.random(2 * LENGTH).size for _ in range(samples)])
    print(f"{samples} sequences of {LENGTH:,} steps. Their random numbers take {drawing:.2g} s.")
    return [verdict("sampled_loss, seconds", seconds, 2, at_least=False)]


def main():
    with threadpool_limits(1):
        W_h, W_x = reservoir(2)
        command(RADIUS * W_h, W_x, report=True)  # To compile what it imports.
        start = command(RADIUS * W_h, W_x)[0]
        print(f"{machine()}\nThe command takes {start:.2g} s on two units.\n")
        return not all([*sparse(), *dense(), *long_sequences()])


if __name__ == "__main__":
    sys.exit(main())
