"""The longest wait between two calls of `progress`, and the peak memory, on large inputs.

Each case runs in a process of its own, on one thread, and is timed by the CPU. Name some cases to
run only those. A wait that is too long is shown with the line of ours that was then at work.
"""

import resource
import signal
import subprocess
import sys
import sysconfig
import tempfile
import time
import traceback
from pathlib import Path

import numpy as np

import glassgauge
from glassgauge.modadd import integrator
from glassgauge.models import RecurrentStack, Rnn
from glassgauge.models.cells import LstmCell
from harness import machine, verdict

TARGET = 5
RNG = np.random.default_rng(0)


def drawn(*shape):
    return (RNG.standard_normal(shape) / np.sqrt(shape[-1])).astype(np.float32)


def elman(units, activation, gain=0.9):
    return Rnn(gain * drawn(units, units), drawn(units, 1), drawn(1, units), activation=activation)


def lstm(units, tokens=None):
    inputs, rows = 64 if tokens else 4, 4 * units
    layer = LstmCell(drawn(rows, units), drawn(rows, inputs), drawn(rows))
    if not tokens:
        return RecurrentStack((layer,))
    return RecurrentStack((layer,), 8 * drawn(tokens, inputs), drawn(tokens, units))


def text():
    files = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    return b"".join(path.read_bytes() for path in files)[:1_000_000]


def over_a_long_task(activation, length):
    return "explain_memory", [elman(4, activation)], {"delay": 3, "length": length}


CASES = {
    "memory, linear 1,000": lambda: ("explain_memory", [elman(1_000, "linear")], {}),
    "memory, tanh 1,000": lambda: ("explain_memory", [elman(1_000, "tanh", 1.2)], {}),
    "memory, LSTM 1,024": lambda: ("explain_memory", [lstm(1_024)], {}),
    "memory, linear, length 100,000": lambda: over_a_long_task("linear", 100_000),
    "memory, tanh, length 10,000": lambda: over_a_long_task("tanh", 10_000),
    "factors, LSTM 128": lambda: ("explain_factors", [lstm(128, 256)], {"data": text()}),
    "dynamics, tanh 512": lambda: ("explain_dynamics", [elman(512, "tanh", 1.05)], {}),
    "modadd, p = 1,009": lambda: ("explain_modadd", [integrator(1_009, [3, 15, 17, 40])], {}),
    "train bytes": lambda: ("train_bytes", [], {"data": text()}),
    "train bytes, tracked": lambda: ("train_bytes", [], {"data": text(), "track": 4}),
    "train delay, 10,240": lambda: ("train_delay", [], {"models": 10_240}),
    "reproduce, quick": lambda: ("reproduce", [], {"quick": True}),
}


def run(case):
    name, arguments, options = CASES[case]()
    function, started = getattr(glassgauge, name), time.process_time()
    last, longest, places = started, 0.0, []

    def progress(*_):
        nonlocal last, longest
        longest, last = max(longest, time.process_time() - last), time.process_time()
        signal.setitimer(signal.ITIMER_PROF, 0.8 * TARGET, 0.8 * TARGET)

    def note_place(_, frame):
        ours = [f for f in traceback.extract_stack(frame) if "glassgauge" in f.filename]
        places.append(" < ".join(f"{Path(f.filename).name}:{f.lineno}" for f in ours[:-5:-1]))

    signal.signal(signal.SIGPROF, note_place)
    progress()
    with tempfile.TemporaryDirectory() as folder:
        function(*arguments, **options, threads=1, out=Path(folder, "out"), progress=progress)
    progress()
    signal.setitimer(signal.ITIMER_PROF, 0)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1_024 / 1e9
    print(f"{case}: {last - started:.0f} s in all, {peak:.2f} GB")
    met = verdict("  Longest silence in seconds", longest, TARGET, at_least=False)
    print(*(f"    at {place}\n" for place in places if not met), sep="", end="")
    return met


if __name__ == "__main__":
    if len(sys.argv) == 2:
        sys.exit(not run(sys.argv[1]))
    print(machine(), flush=True)
    ran = [subprocess.run([sys.executable, __file__, case]) for case in sys.argv[1:] or CASES]
    sys.exit(any(each.returncode for each in ran))
