"""Whether the errors of measured memory cover: the share of runs within two of the mean over seeds.

    python benchmarks/bench_calibration_memory.py [--text FILE] [--seeds 200] [--only WORD]

One network of 6 tanh units runs on fresh data for each seed, and on disjoint stretches of a text.
A measure with several entries, such as one for each lag, is scored on those that are there to be
measured: whose mean over seeds is two typical errors from 0. The rest are mostly cut off at 0 and
nearly always cover, which would hide misses among the others. So the worst entry is also listed.
"""

import argparse
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.signal import lfilter
from threadpoolctl import threadpool_limits

from glassgauge import memory
from glassgauge.data.series import Series
from glassgauge.data.tokens import Tokens
from glassgauge.dynamics.lyapunov import follow_perturbations
from glassgauge.memory.delay.sampling import sampled_loss
from glassgauge.memory.measured.on_random import random_data
from glassgauge.models import DelayTask, RecurrentStack, Rnn, SparseInput
from glassgauge.models.cells import ElmanCell
from glassgauge.sources.cells import CellSource
from glassgauge.workflows.demo.factors import pydoc_text
from harness import machine, print_table, verdict

UNITS, STEPS, LAGS, LOW, HIGH = 6, 4_000, 8, 90, 98
MEASURES = (
    "capacity_total capacity_per_lag capacity_per_input baseline_per_lag baseline_share "
    "capacity_beyond_baseline clock_share clock_share_of_inputs feature_norms impulse_response "
    "state_explained_linearly feature_interference lyapunov_exponent"
)
ROWS = [*MEASURES.split(), "degree 1", "degree 2", "degree 3", "loss_sampled"]


def network(inputs, seed):
    rng = np.random.default_rng([seed, inputs])
    W_h = rng.standard_normal((UNITS, UNITS))
    W_h *= 0.9 / np.abs(np.linalg.eigvals(W_h)).max()
    W_x, W_y = rng.standard_normal((UNITS, inputs)) / 2, rng.standard_normal((inputs, UNITS))
    return Rnn(W_h, W_x, W_y, b_h=rng.standard_normal(UNITS) / 4, activation="tanh")


def reader(seed):
    """The same network, on bytes that are embedded in 3 numbers."""
    model, table = network(3, seed), np.random.default_rng(seed).standard_normal((256, 3))
    return RecurrentStack((ElmanCell(model.W_h, model.W_x, model.b_h, "tanh"),), table)


def smooth(rng, correlation, *shape):
    """AR(1) at unit variance along the last axis but one, from its stationary law."""
    shocks = rng.standard_normal(shape)
    shocks[..., 1:, :] *= np.sqrt(1 - correlation**2)
    return lfilter([1], [1, -correlation], shocks, axis=-2)


def trials(rng, count, steps):
    """A wave that all trials share, under each one's own fluctuations."""
    wave = np.sin(np.arange(steps)[:, None] / [3, 5])
    return wave + smooth(rng, 0.5, count, steps, 2)


def lines(stretch):
    kept = [line for line in stretch.split(b"\n") if line]
    starts = np.cumsum([0, *map(len, kept[:-1])])
    return Tokens(np.frombuffer(b"".join(kept), np.uint8), starts, "bytes")


def exponent(source, data, seed):
    return follow_perturbations(source.dynamics, data, np.random.default_rng(seed))[0].measures


def on_data(model, draw, nudged=True):
    source = CellSource(model)

    def run(seed):
        data = draw(seed, np.random.default_rng(seed))
        data = data if isinstance(data, Tokens) else Series.of(data)
        found = memory.memory_on_data(model, data, length=LAGS, max_lag=LAGS - 1)
        return found.measures | (exponent(source, data, seed) if nudged else {})

    return run


def on_random_inputs(model, steps):
    # Wide inputs bend the units enough to give them capacity of degree 3.
    source, inputs = CellSource(replace(model, W_x=2 * model.W_x)), SparseInput(0, "gaussian")
    source.multiply_adds = int(1e11 / steps)  # A network that costs so much gets so many steps.

    def run(seed):
        found = memory.measured_memory(
            source, inputs, degrees=True, length=LAGS, max_lag=LAGS - 1, seed=seed
        )
        data = random_data(source.intake, inputs, (16, 900), np.random.default_rng(seed))
        loss = sampled_loss(model, DelayTask(2), samples=500, seed=seed)
        return found.measures | loss.measures | exponent(source, data, seed)

    return run


def settings(text, seeds, weights, random_steps):
    one, two, size = network(1, weights), network(2, weights), min(len(text) // seeds, STEPS)

    def stretch(seed):
        return text[seed * size : (seed + 1) * size]

    return {
        "random inputs": on_random_inputs(one, random_steps),
        "independent": on_data(two, lambda _, rng: smooth(rng, 0, STEPS, 2)),
        "AR 0.95": on_data(two, lambda _, rng: smooth(rng, 0.95, STEPS, 2)),
        "AR 0.99": on_data(two, lambda _, rng: smooth(rng, 0.99, STEPS, 2)),
        "AR 0.99, one input": on_data(
            one, lambda _, rng: smooth(rng, 0.99, STEPS, 1), nudged=False
        ),
        "200 trials": on_data(two, lambda _, rng: trials(rng, 200, STEPS // 200)),
        "2 trials": on_data(two, lambda _, rng: trials(rng, 2, STEPS // 2), nudged=False),
        "text": on_data(reader(weights), lambda seed, _: Tokens.of(stretch(seed))),
        "lines of text": on_data(
            reader(weights), lambda seed, _: lines(stretch(seed)), nudged=False
        ),
    }


def entries(runs, row):
    """Values and errors (run, entry), from the runs that have the measure."""
    name, _, degree = row.replace("degree", "capacity_per_degree").partition(" ")
    found = [run[name] for run in runs if name in run and run[name].value is not None]
    pairs = np.array([(np.ravel(each.value), np.ravel(each.error)) for each in found])
    return (pairs[..., [int(degree) - 1]] if degree else pairs).swapaxes(0, 1) if found else None


def coverage(values, errors):
    """Percentages: over the entries that are there (None if none is), and of the worst of all."""
    mean = values.mean(axis=0)
    covered = 100 * np.mean(np.abs(values - mean) <= 2 * errors + 1e-12, axis=0)
    there = np.abs(mean) > 2 * np.median(errors, axis=0)
    there |= len(mean) == 1  # A single number is always scored.
    return (covered[there].mean() if there.any() else None), covered.min()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--text", type=Path, help="by default, the topics of Python's help()")
    parser.add_argument("--seeds", type=int, default=200)
    parser.add_argument("--weights", type=int, default=0, help="the seed of the network")
    parser.add_argument("--random-steps", type=int, default=8_192)
    parser.add_argument("--only", default="", help="the settings with this in their names")
    options, started = parser.parse_args(), time.process_time()
    text = options.text.read_bytes() if options.text else pydoc_text()
    cells = {}
    chosen = settings(text, options.seeds, options.weights, options.random_steps)
    chosen = {name: run for name, run in chosen.items() if options.only in name}
    for name, run in chosen.items():
        with threadpool_limits(1):
            runs = [run(seed) for seed in range(options.seeds)]
        for row in ROWS:
            if (found := entries(runs, row)) is not None:
                cells[row, name] = coverage(*found)

    scored = {cell: share for cell, (share, _) in cells.items() if share is not None}
    shown = {
        cell: f"{share:.1f}" if LOW <= round(share, 1) <= HIGH else f"**{share:.1f}**"
        for cell, share in scored.items()
    }
    print(f"{machine()}\nPercent of {options.seeds} runs within two errors of their mean.\n")
    table = [[row, *(shown.get((row, name), "") for name in chosen)] for row in ROWS]
    print_table(["measure", *chosen], [row for row in table if any(row[1:])])
    low = sum(round(share, 1) < LOW for share in scored.values())
    high = sum(round(share, 1) > HIGH for share in scored.values())
    print(f"Of {len(scored)} cells, {low} are under {LOW}% and {high} are over {HIGH}%.")
    for (row, name), (share, worst) in cells.items():
        if worst < LOW and worst != share:
            print(f"The worst entry of {row}, on {name}, covers {worst:.1f}%.")
    print(f"{time.process_time() - started:.0f} s of process time.")
    # A text's stretches are not draws from one process, so only the other settings can fail.
    least = LOW - 2 * np.sqrt(LOW * (100 - LOW) / options.seeds)
    drawn = [share for (_, name), share in scored.items() if "text" not in name]
    return bool(drawn) and not verdict("The least cell, apart from text", min(drawn), round(least))


if __name__ == "__main__":
    sys.exit(main())
