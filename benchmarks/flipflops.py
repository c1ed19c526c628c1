"""Trains 3-bit flip-flops in torch: those of the benchmark, the tests' fixtures and the demo.

python benchmarks/flipflops.py RNN|GRU|LSTM UNITS FILE
"""

import sys

import numpy as np
import torch

import glassgauge
from glassgauge.workflows.demo.flipflop import BITS, flipflop_trials


class FlipFlop(torch.nn.Module):
    def __init__(self, cell, units):
        super().__init__()
        self.rnn = getattr(torch.nn, cell)(BITS, units, batch_first=True)
        self.head = torch.nn.Linear(units, BITS)

    def forward(self, pulses):
        return self.head(self.rnn(pulses)[0])


def train(cell, units, steps=1_500, seed=0):
    """The network, and its mean squared error on the last batch."""
    torch.manual_seed(seed)
    network, rng = FlipFlop(cell, units), np.random.default_rng(seed)
    optimiser = torch.optim.Adam(network.parameters(), lr=min(0.02, 0.5 / units))
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    for _ in range(steps):
        pulses, bits = (torch.tensor(each).float() for each in flipflop_trials(32, 40, rng))
        loss = torch.mean((network(pulses) - bits) ** 2)
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        schedule.step()
    return network.requires_grad_(False), loss.item()


if __name__ == "__main__":
    torch.set_num_threads(1)
    trained, error = train(sys.argv[1], int(sys.argv[2]))
    glassgauge.save_model(glassgauge.load_model(trained), sys.argv[3])
    print(f"mean squared error {error:.2g}")
