"""Recording an LSTM or a GRU beside torch's own layer, in float32 and by CPU time on one core.

Ours starts from the loaded network, and ends with a float64 recording, as the instruments get it.
"""

import sys
import time

import numpy as np
import torch
from threadpoolctl import threadpool_limits

import glassgauge
from glassgauge.data.series import Series
from glassgauge.sources.cells import CellSource
from harness import best_times, machine, print_table, product_rate, verdict

INPUTS, SEQUENCES = 8, 64
STEPS = {50: 2_048, 256: 1_024, 1_024: 768}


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


def main():
    torch.set_num_threads(1)
    print(f"{machine()}\n{SEQUENCES} sequences.\n")
    with threadpool_limits(1):
        kinds = (torch.nn.LSTM, torch.nn.GRU)
        found = {(k.__name__, units): compare(k, units) for k in kinds for units in STEPS}
    header = ["layer", "units", "ours (s)", "torch (s)", "ours ÷ torch", "ours ÷ the limit"]
    print_table(header, [[*case, *(f"{x:.2f}" for x in row)] for case, row in found.items()])
    worst = max(row[2] for row in found.values())
    return verdict("Our time over torch's, at worst", worst, 1, at_least=False)


if __name__ == "__main__":
    sys.exit(not main())
