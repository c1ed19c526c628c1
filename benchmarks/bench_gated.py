"""Gated networks, by CPU time on one core: recording beside torch, and the whole `memory` command.

Our recording starts from the loaded network, includes the trial of whether float32 will do, and
ends in float64, as the instruments get it. The command's peer is the first release, taken from git.
"""

import io
import json
import os
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file
from threadpoolctl import threadpool_limits

import glassgauge
from glassgauge.data.series import Series
from glassgauge.sources.cells import CellSource
from harness import best_times, machine, print_table, product_rate, verdict

INPUTS, SEQUENCES = 8, 64
STEPS = {50: 2_048, 256: 1_024, 1_024: 768}
ROOT, FIRST_RELEASE = Path(__file__).parents[1], "a6d77bb"


def compare(kind, units):
    torch.manual_seed(0)
    layer = kind(INPUTS, units, batch_first=True).requires_grad_(False)
    inputs = torch.randn(SEQUENCES, STEPS[units], INPUTS)
    source, data = CellSource(glassgauge.load_model(layer)), Series.of(inputs.numpy())
    jobs = {
        "ours": lambda: source.record(data, [source.site])[source.site].states,
        "torch": lambda: layer(inputs)[0].numpy().reshape(-1, units),
    }
    gap = np.abs(jobs["ours"]() - jobs["torch"]()).max()
    assert gap < 1e-5, gap
    times = best_times(jobs, rounds=3, clock=time.process_time)
    least = len(data) * layer.weight_hh_l0.numel() / product_rate(np.float32)
    return times["ours"], times["torch"], times["ours"] / times["torch"], times["ours"] / least


def memory_command(code, model):
    """Its CPU seconds, and the capacity that it finds. Bytecode is cached, as when installed."""
    settings = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
    settings |= {"PYTHONPATH": str(code), "PYTHONDONTWRITEBYTECODE": ""}
    words, before = [sys.executable, "-m", "glassgauge", "memory", model, "--json"], os.times()
    ran = subprocess.run(words, env=os.environ | settings, capture_output=True, check=True)
    seconds = sum(os.times()[2:4]) - sum(before[2:4])
    return seconds, json.loads(ran.stdout)["measures"]["capacity_total"]["value"]


def against_first_release():
    archive = subprocess.run(
        ["git", "archive", FIRST_RELEASE, "src"], cwd=ROOT, capture_output=True
    )
    if archive.returncode:
        print("The command was not timed, since that needs the project's git history.")
        return []
    rows, met = [], []
    with tempfile.TemporaryDirectory() as folder:
        with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
            files.extractall(folder, filter="data")
        for inputs in (1, INPUTS):
            torch.manual_seed(0)
            model = Path(folder, "lstm.safetensors")
            save_file(torch.nn.LSTM(inputs, 256).state_dict(), model)
            codes = Path(folder, "src"), ROOT / "src"
            then, now = (min(memory_command(code, model) for _ in range(2)) for code in codes)
            figures = then[0], now[0], then[0] / now[0], then[1], now[1]
            rows.append([inputs, *(f"{figure:.2f}" for figure in figures)])
            met.append(verdict(f"memory, {inputs} in, times as fast", figures[2], 1.5))
    header = ["inputs", "first release (s)", "now (s)", "times as fast", "its capacity", "ours"]
    print_table(header, rows)
    return met


def main():
    torch.set_num_threads(1)
    print(f"{machine()}\n{SEQUENCES} sequences.\n")
    with threadpool_limits(1):
        kinds = (torch.nn.LSTM, torch.nn.GRU)
        found = {(k.__name__, units): compare(k, units) for k in kinds for units in STEPS}
    header = ["layer", "units", "ours (s)", "torch (s)", "ours ÷ torch", "ours ÷ the limit"]
    print_table(header, [[*case, *(f"{x:.2f}" for x in row)] for case, row in found.items()])
    worst = max(row[2] for row in found.values())
    met = verdict("Our time over torch's, at worst", worst, 1, at_least=False)
    return all([met, *against_first_release()])


if __name__ == "__main__":
    sys.exit(not main())
