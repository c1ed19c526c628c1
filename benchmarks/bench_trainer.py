"""The population trainer beside torch and JAX, on one core: held to AVX2, and then not.

After that come two threads, and memory.
Every peer is first checked to reach the same weights as glassgauge from the same inputs.
"""

import argparse
import hashlib
import os
import platform
import subprocess
import sys
import time
from functools import partial

from harness import best_times, machine, print_table, use_cores, verdict

use_cores(1)  # Before JAX and torch size their thread pools.

import jax  # noqa: E402
import numba  # noqa: E402
import numpy as np  # noqa: E402
import torch  # noqa: E402

import peers_jax  # noqa: E402
import peers_torch  # noqa: E402
from glassgauge.core.simd import has_avx512  # noqa: E402
from glassgauge.models import DelayTask, SparseInput  # noqa: E402
from glassgauge.training import AdamW, DelayNetworks, train_delay_population  # noqa: E402
from glassgauge.training.lanes import generator, vector  # noqa: E402
from peak import multiply_adds_job  # noqa: E402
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
AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "",  # Or numba would add those of this CPU.
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
    "ATEN_CPU_CAPABILITY": "avx2",
}
AVX2_TARGET = 5.5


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
    trial = best_times(
        {layout: partial(layout, 20) for layout in layouts}, rounds=3, clock=time.process_time
    )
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


def nanoseconds(hidden):
    """Time for one step of one model, by each way and at the multiply-add limit."""
    ways = {OURS: partial(ours, hidden), **checked_peers(hidden)}
    steps = {name: max(4, STEPS[name] * 4 // hidden**2) for name in ways}
    jobs = {name: partial(way, steps[name]) for name, way in ways.items()}
    jobs["limit"], multiply_adds = multiply_adds_job()
    times = best_times(jobs, rounds=9, clock=time.process_time)
    costs = {
        name: 1e9 * times[name] / steps[name] / (1 if name == "torch, one model" else MODELS)
        for name in ways
    }
    # A step of time takes 3H² for W_h (forward, backward, gradient), 2H for W_x and 3H for W_y.
    needed = LENGTH * (3 * hidden**2 + 5 * hidden)
    return costs | {"multiply-add limit": needed * 1e9 * times["limit"] / multiply_adds}


def peak_megabytes(hidden):
    """Of the whole command, with ranking, in a process of its own."""
    program = (
        "import glassgauge, re\n"
        f"glassgauge.train_delay(models=100_000, hidden={hidden}, steps=20, readout='linear')\n"
        "print(re.search(r'VmHWM:\\s*(\\d+)', open('/proc/self/status').read())[1])"
    )
    return int(subprocess.check_output([sys.executable, "-c", program])) / 1024


def digest():
    return hashlib.sha256(ours(2, 1_000)[1].weights.tobytes()).hexdigest()[:16]


def against_jax(sizes, target):
    """Print the table, and return whether the lead at two units meets the target."""
    costs = {hidden: nanoseconds(hidden) for hidden in sizes}
    ratios = {
        hidden: min(cost for name, cost in column.items() if "JAX" in name) / column[OURS]
        for hidden, column in costs.items()
    }
    print(f"CPU ns for one step of one model, of {MODELS} at T = {LENGTH}, on one core\n")
    print_table(
        ["way", *(f"{hidden} units" for hidden in costs)],
        [[name, *(f"{column[name]:,.1f}" for column in costs.values())] for name in costs[2]]
        + [["faster JAX ÷ glassgauge", *(f"{ratio:.1f}" for ratio in ratios.values())]],
    )
    return verdict(
        f"Two units in blocks of {vector.WIDTH}, against the faster JAX", ratios[2], target
    )


def held_to_avx2():
    """Each library reads its limit as it loads, so this takes a process of its own."""
    if platform.machine().lower() not in ("x86_64", "amd64"):
        print("This CPU has no AVX2, so that figure is left out.")
        return True
    print("With every side held to AVX2:", flush=True)
    command = [sys.executable, __file__, "--held-to-avx2", digest()]
    return subprocess.run(command, env=os.environ | AVX2, check=False).returncode == 0


def two_threads():
    """The gain is the number of cores kept busy, divided by the growth in CPU time."""
    use_cores(2)
    runs = {1: [], 2: []}
    for threads in [1, 2] * 15:
        wall, cpu = time.perf_counter(), time.process_time()
        ours(2, STEPS[OURS], threads)
        runs[threads].append((time.perf_counter() - wall, time.process_time() - cpu))
    (wall_1, cpu_1), (wall_2, cpu_2) = (min(times) for times in runs.values())
    print(
        f"One thread kept {cpu_1 / wall_1:.2f} cores busy, and two {cpu_2 / wall_2:.2f}. "
        f"Two took {cpu_2 / cpu_1:.2f} times the CPU time of one."
    )
    return verdict("Two threads against one", wall_1 / wall_2, 1.7)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--avx2", action="store_true", help="only the figure for AVX2")
    parser.add_argument("--held-to-avx2", metavar="DIGEST", help=argparse.SUPPRESS)
    options = parser.parse_args()
    torch.set_num_threads(1)
    if options.held_to_avx2:
        assert digest() == options.held_to_avx2, "AVX2 trains to other bits"
        sys.exit(not against_jax([2], AVX2_TARGET))
    print(
        f"{machine()}; numba {numba.__version__}, jax {jax.__version__}, torch {torch.__version__}"
    )
    met = [held_to_avx2()]
    if not options.avx2:
        print("\nWith all that the CPU has:")
        met += [against_jax([2, 4, 16], 7 if has_avx512() else AVX2_TARGET), two_threads()]
        for hidden in (2, 16) if sys.platform == "linux" else ():
            claim = f"MB at peak for 100,000 models of {hidden} units"
            met.append(verdict(claim, peak_megabytes(hidden), 1000, at_least=False))
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
