"""Timing and printing that the benchmarks share."""

import os
import platform
import time
from pathlib import Path

import numpy as np


def best_times(jobs, rounds=5, clock=time.perf_counter):
    """The least time of each named job, after one call to warm it up.

    Jobs take turns, so that a busy spell on the machine slows them all alike.
    """
    for job in jobs.values():
        job()
    times = dict.fromkeys(jobs, float("inf"))
    for _ in range(rounds):
        for name, job in jobs.items():
            started = clock()
            job()
            times[name] = min(times[name], clock() - started)
    return times


def cpu_time(job, rounds=1):
    """What the job returns, and its least CPU time, which other work changes little."""
    times = []
    for _ in range(rounds):
        started = time.process_time()
        found = job()
        times.append(time.process_time() - started)
    return found, min(times)


def product_rate(dtype):
    """Multiply-adds in a CPU second of a large matrix product: about the core's limit."""
    size = 1_024
    square = np.ones((size, size), dtype)
    return size**3 / best_times({"": lambda: square @ square.copy()}, clock=time.process_time)[""]


def use_cores(count):
    """Hold this thread, and those it starts from now on, to so many cores. Linux only."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, _CORES[:count])


_CORES = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []


def machine():
    cpuinfo = Path("/proc/cpuinfo")
    text = cpuinfo.read_text() if cpuinfo.exists() else ""
    names = [line.partition(":")[2].strip() for line in text.splitlines() if "model name" in line]
    vectors = next((name for name in ("avx512f", "avx2", "asimd") if name in text), "unknown")
    return f"{(names or [platform.machine()])[0]}, {os.cpu_count()} cores, vector unit {vectors}"


def print_table(header, rows):
    """A Markdown table, ready for the docs."""
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)


def verdict(claim, value, target, *, at_least=True):
    """Print a figure beside its target, and return whether it meets it."""
    met = value >= target if at_least else value <= target
    side = "at least" if at_least else "at most"
    print(f"{claim}: {value:.3g} (target {side} {target:g}): {'met' if met else 'MISSED'}")
    return met
