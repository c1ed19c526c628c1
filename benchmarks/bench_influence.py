"""The CPU time that influence adds to `memory` and `factors`, as a share of the rest of the call.

    python benchmarks/bench_influence.py [TEXT]

Each call is timed in this process, after one like it has warmed it up. A command also takes the
time to start, which is measured once. With TEXT, pythia-70m is run on 32,768 tokens of it too.
"""

import os
import subprocess
import sys
import time
from functools import partial
from importlib.resources import files
from tempfile import TemporaryDirectory

import numpy as np
import torch

from glassgauge import explain, explain_factors, explain_memory, from_function
from glassgauge.models import Rnn
from glassgauge.workflows.demo.factors import MODEL_FILE, pydoc_text
from harness import machine, print_table, verdict

RNG = np.random.default_rng(0)


def reservoir(units, gain, activation):
    W_h = gain * RNG.standard_normal((units, units)) / np.sqrt(units)
    W_x, W_y = RNG.standard_normal((2, units))
    return Rnn(W_h, W_x, W_y, activation=activation)


def cases():
    shipped, text = str(files("glassgauge.workflows") / "shipped" / MODEL_FILE), pydoc_text()
    series, trials = RNG.standard_normal(50_000), RNG.standard_normal((400, 100, 1))
    torch.manual_seed(0)
    lstm, gru = torch.nn.LSTM(1, 128, 2), torch.nn.GRU(1, 64, batch_first=True)
    own_code, memory = from_function(lambda x: gru(x)[0]), explain_memory
    return {
        "`memory`, 2 linear units": partial(memory, Rnn([[0.5, -0.5], [0.5, 0.5]], [1, 0])),
        "`memory`, 256 linear units": partial(memory, reservoir(256, 0.8, "linear")),
        "`memory`, 64 tanh units": partial(memory, reservoir(64, 0.9, "tanh")),
        "`memory`, 64 chaotic units, 50,000 steps": partial(
            memory, reservoir(64, 3, "tanh"), data=series
        ),
        "`memory`, an LSTM of 2 × 128, 400 trials": partial(memory, lstm.state_dict(), data=trials),
        "`memory`, a torch function, 50,000 steps": partial(memory, own_code, data=series),
        "`memory`, a torch function, 400 trials": partial(memory, own_code, data=trials),
        "`factors`, 64 units, 2,000 bytes": partial(explain_factors, shipped, data=text[:2_000]),
        "`factors`, 64 units, 40,000 bytes": partial(explain_factors, shipped, data=text[:40_000]),
        "the same with `--order 1 --no-controls`": partial(
            explain_factors, shipped, data=text[:40_000], order=1, controls=False
        ),
        "`explain`, 64 units, 20,000 bytes": partial(explain, shipped, data=text[:20_000]),
    }


def timed(call):
    """The seconds without influence, those that it adds, and its stretches."""
    seconds = []
    for influence in (False, True):
        started = time.process_time()
        result = call(influence=influence, threads=1)
        seconds.append(time.process_time() - started)
    parts = result.parts.values() if "sites" in result.measures else [result]
    return seconds[0], seconds[1] - seconds[0], next(iter(parts)).inputs["influence_stretches"]


def start_up():
    """The CPU time of the smallest command."""
    with TemporaryDirectory() as folder:
        np.savez(path := f"{folder}/one.npz", W_h=[[0.5]], W_x=[1.0])
        command = [sys.executable, "-m", "glassgauge", "memory", path, "--no-influence"]
        before = sum(os.times()[2:4])
        subprocess.run(command, check=True, capture_output=True)
    return sum(os.times()[2:4]) - before


def main(text=None):
    print(machine())
    torch.set_num_threads(1)  # Its idle threads spin, which would count as CPU time.
    start, found = start_up(), {}
    for name, call in cases().items():
        call(influence=False, threads=1)
        found[name] = timed(call)
    if text:
        pythia = partial(explain_memory, "hf:EleutherAI/pythia-70m", data=text, limit=32_768)
        found["`memory`, pythia-70m, 6 layers, 32,768 tokens"] = timed(pythia)
    print(f"A command takes {start:.2f} s to start.\n")
    print_table(
        ["call", "stretches", "without (s)", "added (s)", "of the call", "of the command"],
        [
            [name, f"{count:,}", f"{own:.2f}", f"{more:.2f}"]
            + [f"{more / whole:.2f}" for whole in (own, own + start)]
            for name, (own, more, count) in found.items()
        ],
    )
    worst = max(more / (own + start) for own, more, _ in found.values())
    return verdict("The largest share added to a command", worst, 0.5, at_least=False)


if __name__ == "__main__":
    sys.exit(not main(*sys.argv[1:]))
