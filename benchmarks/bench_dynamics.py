"""The search for fixed points beside Adam on |F(h) − h|² in torch, as FixedPointFinder does it.

Both get the same trained 3-bit flip-flop, the same starts and one core. Ours works in float64, to
a motion of 1e-13. Adam works in float32, to FixedPointFinder's ½|F(h) − h|² < 1e-12, with a rate
that falls on a plateau. It is given two favours that no user has: the best of several rates, and
a stop as soon as it has found the last point that it ever finds. Times are CPU seconds.
"""

import sys
import warnings

import numpy as np
import torch
from threadpoolctl import threadpool_limits

import glassgauge
from flipflops import train
from glassgauge.dynamics.search.descent import descend
from glassgauge.dynamics.search.distinct import fixed_sets, spaced
from glassgauge.dynamics.search.held import HeldNetwork
from glassgauge.dynamics.search.rounds import mixtures
from glassgauge.sources.cells import CellSource
from glassgauge.workflows.demo.flipflop import BITS, flipflop_trials
from harness import cpu_time, machine, print_table, product_rate, verdict

STARTS, RATES, MOST_STEPS, TOLERANCE, SAME = 800, (1.0, 0.1, 0.01), 2_000, 1e-12, 1e-2


def ours(network, starts):
    ends = descend(network, starts)
    return np.array([each.point for each in fixed_sets(network, ends.states[ends.fixed])])


def adam(module, starts, rate, steps, watch=None):
    rnn, states = module.rnn, torch.tensor(starts, dtype=torch.float32, requires_grad=True)
    bias, weights = rnn.bias_ih_l0 + rnn.bias_hh_l0, rnn.weight_hh_l0.T
    optimiser = torch.optim.Adam([states], lr=rate, fused=True)
    schedule = torch.optim.lr_scheduler.ReduceLROnPlateau(optimiser, factor=0.95, patience=2)
    for step in range(1, steps + 1):
        speeds = 0.5 * torch.sum((torch.addmm(bias, states, weights).tanh() - states) ** 2, dim=1)
        if watch and step % 10 == 0:
            watch(step, states.detach()[speeds < TOLERANCE].numpy())
        optimiser.zero_grad()
        loss = speeds.sum()
        loss.backward()
        optimiser.step()
        schedule.step(loss.item())


def adam_at_its_best(module, starts):
    """Its points, and the rate and the steps with which it finds the most of them soonest."""
    records = []
    for rate in RATES:

        def watch(step, still, rate=rate):
            records.append((still[spaced(still, SAME)], rate, step))

        adam(module, starts, rate, MOST_STEPS, watch)
    return min(records, key=lambda record: (-len(record[0]), record[2]))


def compare(module):
    model, rng = glassgauge.load_model(module), np.random.default_rng(0)
    visited = model.states(flipflop_trials(64, 48, rng)[0]).reshape(-1, model.hidden_size)
    network = HeldNetwork(CellSource(model).dynamics, np.zeros(BITS), visited)
    starts = mixtures(network, visited[:0], STARTS, rng)
    theirs, rate, steps = adam_at_its_best(module, starts)
    own, own_time = cpu_time(lambda: ours(network, starts), 3)
    their_time = cpu_time(lambda: adam(module, starts, rate, steps), 3)[1]
    missed = sum(np.linalg.norm(own - point, axis=1).min() > SAME for point in theirs)
    times = own_time, own_time * product_rate(np.float64) / (STARTS * model.W_h.size), their_time
    return len(own), len(theirs), missed, rate, steps, *times, their_time / own_time


def main():
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    print(f"{machine()}\n{STARTS} starts, with the input held at 0.\n")
    with threadpool_limits(1):
        found = {units: compare(train("RNN", units)[0]) for units in (16, 256)}
        large = train("RNN", 512)[0]
        seconds = cpu_time(lambda: glassgauge.explain_dynamics(large).to_html())[1]
    header = ["units", "our points", "its points", "of those, we miss", "its rate", "its steps"]
    rows = [[units, *(f"{figure:.4g}" for figure in row)] for units, row in found.items()]
    print_table([*header, "our seconds", "in steps at the limit", "its seconds", "ratio"], rows)
    met = [
        verdict("Adam's time over ours, at least", min(row[-1] for row in found.values()), 5),
        verdict("Our points less Adam's, at least", min(r[0] - r[1] for r in found.values()), 0),
        verdict("Seconds for all of dynamics at 512 units", seconds, 60, at_least=False),
    ]
    return not all(met)


if __name__ == "__main__":
    sys.exit(main())
