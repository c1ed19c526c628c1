"""What a comparison costs beyond its analyses, and how well its errors cover.

python benchmarks/bench_compare.py [time [CHECKPOINTS] | memory | errors [DRAWS]]
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import Executor, Future
from pathlib import Path

import numpy as np
from scipy.signal import lfilter

import glassgauge
from bench_sweep import Replaying, peak_mebibytes
from glassgauge.models import Rnn
from harness import machine, print_table, verdict

STEPS, UNITS, SYMBOLS = 3_000, 6, 4


def rnn(gain, mixture):
    """One tanh network, which reads its inputs through `mixture`."""
    rng = np.random.default_rng(1)
    W_h = gain * np.linalg.qr(rng.standard_normal((UNITS, UNITS)))[0]
    W_x = 0.7 * rng.standard_normal((UNITS, len(mixture))) @ mixture
    return Rnn(W_h, W_x, rng.standard_normal((1, UNITS)), activation="tanh")


def save_run(folder, count):
    """Checkpoints of a small network whose memory grows."""
    folder.mkdir()
    for step, gain in enumerate(np.linspace(0.3, 0.95, count)):
        glassgauge.save_model(rnn(gain, np.eye(1)), folder / f"step_{100 * step}.safetensors")
    np.save(folder / "data.npy", np.random.default_rng(0).standard_normal(STEPS))
    return folder


def cost(count=250):
    """CPU time of the whole command, with its workers and report, against a warm loop."""
    with tempfile.TemporaryDirectory() as scratch:
        run = save_run(Path(scratch, "run"), count)
        data, paths = run / "data.npy", sorted(run.glob("step_*"))
        glassgauge.explain(paths[0], data=data, threads=1)
        started = time.process_time()
        for path in paths:
            glassgauge.explain(path, data=data, threads=1)
        alone = time.process_time() - started
        command = ["compare", run, "--data", data, "--out", Path(scratch, "out"), "--json"]
        whole, again = cpu_seconds(command, count), cpu_seconds(command, 0)
    header = ["checkpoints", "analyses alone", "compare", "compare again"]
    print_table(header, [[count, *(f"{seconds:.1f} s" for seconds in (alone, whole, again))]])
    return verdict("Cost ÷ that of the analyses", whole / alone, 1.5, at_least=False)


def cpu_seconds(command, expected):
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    printed = subprocess.check_output([sys.executable, "-m", "glassgauge", *command])
    assert json.loads(printed)["measures"]["models_computed"]["value"] == expected
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def drive(count):
    """Print the driver's peak memory, where one real analysis stands in for all."""
    with tempfile.TemporaryDirectory() as scratch:
        run = save_run(Path(scratch, "run"), count)
        out = Path(scratch, "out")
        glassgauge.compare(run, data=run / "data.npy", executor=Replaying(), out=out)
    print(peak_mebibytes())


def memory():
    runs = ([sys.executable, __file__, "drive", str(count)] for count in (25, 1_000))
    few, many = (float(subprocess.check_output(run)) for run in runs)
    print_table(["checkpoints", "peak"], [[25, f"{few:.0f} MiB"], ["1,000", f"{many:.0f} MiB"]])
    return verdict("Growth in memory, %", 100 * (many / few - 1), 25, at_least=False)


def on_numbers(persistence):
    """Two like channels, so that a network scores the same at any angle between them."""

    def draw(rng):
        noise = rng.standard_normal((STEPS + 200, 2)) * np.sqrt(1 - persistence**2)
        return lfilter([1], [1, -persistence], noise, axis=0)[200:]

    return draw, [np.array([[np.cos(angle), np.sin(angle)]]) for angle in (0, 0.15, 1.5)]


def on_tokens():
    """A chain that treats all symbols alike, so that a network scores the same on any naming."""

    def draw(rng):
        return np.cumsum(rng.integers(SYMBOLS, size=STEPS) * (rng.random(STEPS) < 0.6)) % SYMBOLS

    return draw, [np.eye(SYMBOLS)[order] for order in ([0, 1, 2, 3], [1, 0, 2, 3], [1, 2, 3, 0])]


class Remembering(Executor):
    """Runs each call at once, and a model that it has seen only once."""

    def __init__(self):
        self.futures = {}

    def submit(self, fn, /, cell, *rest):
        if cell.key not in self.futures:
            self.futures[cell.key] = Future()
            self.futures[cell.key].set_result(fn(cell, *rest))
        return self.futures[cell.key]


def calibration(name, draw, mixtures, draws):
    """Equals must not be told apart, and two errors of a true change must cover its mean."""
    equals = [rnn(0.8, mixture) for mixture in mixtures]
    rivals = [equals[0], rnn(0.78, mixtures[0])]
    alarms, found, narrowing, seen = [], 0, [], defaultdict(list)
    for seed in range(1_000, 1_000 + draws):
        data = draw(np.random.default_rng(seed))
        options = {"data": data, "seed": seed, "executor": Remembering()}
        same, other = (glassgauge.compare(models, **options) for models in (equals, rivals))
        columns = (same.value(f"compared{part}") for part in ("", "_basis", "_verdict"))
        judged = {n: said for n, basis, said in zip(*columns, strict=True) if "paired" in basis}
        if data.ndim == 2:  # A feature that is split over two channels does interfere with itself.
            del judged["feature_interference"]
        alarms.append([measure for measure, said in judged.items() if said == "changed"])
        found += "capacity_total" in other.value("changed") or "mean_r2" in other.value("changed")
        for measure in judged:
            for case, result in {"equals": same, "rivals": other}.items():
                pair = (result.arrays[f"{measure}_change{end}"].values for end in ("", "_error"))
                seen[measure, case].append([each[1:, ..., None][:, :6] for each in pair])
        own, change = (other.arrays[f"capacity_total{x}_error"].values[1] for x in ("", "_change"))
        narrowing.append(np.sqrt(2) * own / change)
    covered = defaultdict(dict)
    for (measure, case), each in seen.items():
        changes, errors = np.array(each).swapaxes(0, 1)
        misses = np.abs(changes - (changes.mean(axis=0) if case == "rivals" else 0))
        covered[measure][case] = np.mean(misses <= 2 * errors + 1e-6)
    print(f"{name}: {draws} draws. Paired errors are {np.median(narrowing):.0f} times smaller.")
    rows = [[measure, *(f"{x:.0%}" for x in own.values())] for measure, own in covered.items()]
    print_table(["two errors cover", "no change", "a true change"], rows)
    print(f"A gain of 0.78 is told from 0.8 in {found} draws.")
    print("False alarms:", [each for each in alarms if each])
    least = min(min(own.values()) for own in covered.values())
    # Each target allows two standard errors of so few draws.
    slack = 2 * np.sqrt(0.05 * 0.95 / draws)
    return [
        verdict(
            "Reports with a false alarm",
            np.mean(list(map(bool, alarms))),
            0.05 + slack,
            at_least=False,
        ),
        verdict("Least coverage", least, 0.95 - 1.5 * slack),
    ]


def errors(draws=100):
    cases = {"Independent numbers": on_numbers(0), "AR(1) at 0.95": on_numbers(0.95)}
    cases["Markov tokens"] = on_tokens()
    met = [calibration(name, *case, draws) for name, case in cases.items()]
    return all(map(all, met))


if __name__ == "__main__":
    part, *numbers = sys.argv[1:] or ["all"]
    if part == "drive":
        sys.exit(drive(int(numbers[0])))
    print(machine(), "\n")
    # Memory goes first: on Linux a child's peak starts from its parent's size.
    parts = {"memory": memory, "time": cost, "errors": errors}
    met = [run(*map(int, numbers)) for name, run in parts.items() if part in (name, "all")]
    sys.exit(not all(met))
