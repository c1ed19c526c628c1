"""What a comparison costs beyond its analyses, in time and in memory.

python benchmarks/bench_compare.py [time [CHECKPOINTS] | memory]
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import glassgauge
from bench_sweep import Replaying, peak_mebibytes
from glassgauge.models import Rnn
from harness import machine, print_table, verdict

STEPS, UNITS = 3_000, 6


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


if __name__ == "__main__":
    part, *numbers = sys.argv[1:] or ["all"]
    if part == "drive":
        sys.exit(drive(int(numbers[0])))
    print(machine(), "\n")
    # Memory goes first: on Linux a child's peak starts from its parent's size.
    parts = {"memory": memory, "time": cost}
    met = [run(*map(int, numbers)) for name, run in parts.items() if part in (name, "all")]
    sys.exit(not all(met))
