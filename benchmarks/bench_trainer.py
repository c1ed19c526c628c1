"""The population trainer beside torch and JAX, on one core; then two threads, and memory.

Every peer is first checked to reach the same weights as glassgauge from the same inputs.
"""

import subprocess
import sys
from functools import partial

from harness import best_times, machine, print_table, use_cores, verdict

use_cores(1)  # Before JAX and torch size their thread pools.

import jax  # noqa: E402
import numba  # noqa: E402
import numpy as np  # noqa: E402
import torch  # noqa: E402

import peers_jax  # noqa: E402
import peers_torch  # noqa: E402
from glassgauge.models import DelayTask, SparseInput  # noqa: E402
from glassgauge.training import AdamW, DelayNetworks, train_delay_population  # noqa: E402
from glassgauge.training.lanes import generator, vector  # noqa: E402
from setting import DELAY, DENSITY, LENGTH, MODELS  # noqa: E402

OURS = "glassgauge"
# Steps to time at two units, sized so that each way takes about a tenth of a second.
STEPS = {
    OURS: 10_000,
    "JAX, models on the last axis": 1_000,
    "JAX, vmap": 100,
    "torch, batched": 100,
    "torch, one model": 100,
}
CHECKED_STEPS = 5


def networks_of(hidden):
    return DelayNetworks(DelayTask(DELAY, LENGTH, SparseInput(1 - DENSITY)), hidden)


def ours(hidden, steps, threads=1):
    networks = networks_of(hidden)
    population = train_delay_population(networks, AdamW(steps), models=MODELS, threads=threads)
    return networks, population


def weights_after(hidden, steps):
    networks, population = ours(hidden, steps)
    stack = networks.matrices(population.weights)
    return [w.astype(np.float32) for w in (stack["W_h"], stack["W_x"][..., 0], stack["W_y"][:, 0])]


def checked_peers(hidden):
    """Each peer as a function of the number of steps."""
    start, streams = weights_after(hidden, 0), generator.starting_states(0, "training", 0, MODELS)

    def in_jax(train, **options):
        return lambda steps: jax.block_until_ready(train(*start, streams, steps=steps, **options))

    # Unpacked weights win at two units, and take minutes to compile at sixteen.
    layouts = [in_jax(peers_jax.train_last_axis, unpack=False)]
    layouts += [in_jax(peers_jax.train_last_axis, unpack=True)] * (hidden <= 4)
    trial = best_times({layout: partial(layout, 20) for layout in layouts}, rounds=3)
    peers = {
        "JAX, models on the last axis": min(trial, key=trial.get),
        "JAX, vmap": in_jax(peers_jax.train_vmap),
        "torch, batched": partial(peers_torch.train_batched, *start),
        "torch, one model": partial(peers_torch.train_one, *start),
    }
    expected = weights_after(hidden, CHECKED_STEPS)
    for name, peer in peers.items():
        options = {"draw": replayed_inputs(streams)} if name.startswith("torch") else {}
        for got, wanted in zip(peer(CHECKED_STEPS, **options), expected, strict=True):
            # A quantile, since rounding flips the odd ReLU, and Adam then steps the other way.
            gap = np.quantile(np.abs(np.asarray(got) - wanted[: len(got)]), 0.99)
            assert gap < 1e-4, f"{name} trains something else: weights differ by {gap}"
    return peers


def replayed_inputs(streams):
    """glassgauge's inputs, for checking torch. Timed runs use torch's own generator."""
    stream = tuple(streams.T)

    def draw(models):
        nonlocal stream
        rows = []
        for _ in range(LENGTH):
            stream, inputs = peers_jax.draw(stream)
            rows.append(np.asarray(inputs[:models]))
        return torch.tensor(np.array(rows))

    return draw


@numba.njit
def multiply_adds(array, rounds):
    """Twelve independent chains, which keep the multiply-add units full."""
    rows, sums = vector.rows_of(array), vector.local_rows(12)
    for i in range(12):
        sums[i] = rows[i]
    factor = rows[12]
    for _ in range(rounds):
        for i in range(12):
            sums[i] = vector.fma(sums[i], factor, factor)
    for i in range(12):
        rows[i] = sums[i]


def nanoseconds(hidden):
    """Time for one step of one model, by each way and at the multiply-add limit."""
    ways = {OURS: partial(ours, hidden), **checked_peers(hidden)}
    steps = {name: max(4, STEPS[name] * 4 // hidden**2) for name in ways}
    jobs = {name: partial(way, steps[name]) for name, way in ways.items()}
    jobs["limit"] = partial(multiply_adds, vector.aligned_zeros((13,)), 10**7)
    times = best_times(jobs, rounds=9)
    costs = {
        name: 1e9 * times[name] / steps[name] / (1 if name == "torch, one model" else MODELS)
        for name in ways
    }
    # A step of time takes 3H² for W_h (forward, backward, gradient), 2H for W_x and 3H for W_y.
    needed = LENGTH * (3 * hidden**2 + 5 * hidden)
    return costs | {"multiply-add limit": needed * 1e9 * times["limit"] / (12e7 * vector.WIDTH)}


def peak_megabytes(hidden):
    """Of the whole command, with ranking, in a process of its own."""
    program = (
        "import glassgauge, re\n"
        f"glassgauge.train_delay(models=100_000, hidden={hidden}, steps=20, readout='linear')\n"
        "print(re.search(r'VmHWM:\\s*(\\d+)', open('/proc/self/status').read())[1])"
    )
    return int(subprocess.check_output([sys.executable, "-c", program])) / 1024


def main():
    torch.set_num_threads(1)
    print(
        f"{machine()}; numba {numba.__version__}, jax {jax.__version__}, torch {torch.__version__}"
    )
    print(f"ns for one step of one model, of {MODELS} at T = {LENGTH}, on one core\n")
    costs = {hidden: nanoseconds(hidden) for hidden in (2, 4, 16)}
    ratios = {
        hidden: min(cost for name, cost in column.items() if "JAX" in name) / column[OURS]
        for hidden, column in costs.items()
    }
    print_table(
        ["way", *(f"{hidden} units" for hidden in costs)],
        [[name, *(f"{column[name]:,.1f}" for column in costs.values())] for name in costs[2]]
        + [["faster JAX ÷ glassgauge", *(f"{ratio:.1f}" for ratio in ratios.values())]],
    )
    use_cores(2)
    times = best_times({count: partial(ours, 2, STEPS[OURS], count) for count in (1, 2)}, rounds=15)
    met = [
        verdict("Two units, against the faster JAX", ratios[2], 7),
        verdict("Two threads against one", times[1] / times[2], 1.7),
    ]
    if sys.platform == "linux":
        for hidden in (2, 16):
            claim = f"MB at peak for 100,000 models of {hidden} units"
            met.append(verdict(claim, peak_megabytes(hidden), 1000, at_least=False))
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
