"""Peak memory of a factor map of 10^7 positions, whose activations are too large to stay in it.

python benchmarks/bench_factors_memory.py

A 32-unit network gives 1.28 GB of activations, which go to a temporary file. Offsets add time but
no memory, so there are only four. Linux only.
"""

import re
import threading
import time
from pathlib import Path

import numpy as np

import glassgauge
from glassgauge.training.byte_recipe import ByteRecipe
from glassgauge.workflows.demo.factors import pydoc_text
from harness import machine, verdict

POSITIONS, UNITS = 10**7, 32


def gigabytes(field):
    return 1024e-9 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def main():
    text = np.resize(np.frombuffer(pydoc_text(), np.uint8), POSITIONS)
    model = ByteRecipe(hidden=UNITS, input_std=1.0).initial_model(0)
    model = glassgauge.models.Rnn(model.W_h, model.W_x, activation="tanh")
    readings, finished = [], threading.Event()

    def watch():
        while not finished.wait(0.02):
            readings.append(gigabytes("RssAnon"))

    threading.Thread(target=watch, daemon=True).start()
    started = time.perf_counter()
    glassgauge.explain_factors(model, data=text, offsets="0-3")
    finished.set()
    activations = POSITIONS * UNITS * 4e-9
    print(f"{machine()}\n{time.perf_counter() - started:.0f} s with both controls.")
    beyond = gigabytes("VmHWM") - activations
    verdict(f"Peak GB beyond the activations' {activations:.2f}", beyond, 1, at_least=False)
    verdict(
        "Peak GB that the system can't page out to their file", max(readings), 1, at_least=False
    )


if __name__ == "__main__":
    main()
