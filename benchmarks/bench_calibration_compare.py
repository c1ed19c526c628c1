"""How well a comparison's paired errors cover, and how often it tells equals apart.

python benchmarks/bench_calibration_compare.py [DRAWS]
"""

import sys
from collections import defaultdict
from concurrent.futures import Executor, Future

import numpy as np
from scipy.signal import lfilter

import glassgauge
from bench_compare import STEPS, rnn
from harness import print_table, verdict

SYMBOLS = 4


def on_numbers(persistence):
    """Two like channels, so that a network scores the same at any angle between them."""

    def draw(rng):
        noise = rng.standard_normal((STEPS + 200, 2)) * np.sqrt(1 - persistence**2)
        return lfilter([1], [1, -persistence], noise, axis=0)[200:]

    return draw, [np.array([[np.cos(angle), np.sin(angle)]]) for angle in (0, 0.15, 1.5)]


def on_tokens():
    """A chain that treats all symbols alike, so that a network scores the same on any naming."""

    def draw(rng):
        return np.cumsum(rng.integers(SYMBOLS, size=STEPS) * (rng.random(STEPS) < 0.6)) % SYMBOLS

    return draw, [np.eye(SYMBOLS)[order] for order in ([0, 1, 2, 3], [1, 0, 2, 3], [1, 2, 3, 0])]


class Remembering(Executor):
    """Runs each call at once, and a model that it has seen only once."""

    def __init__(self):
        self.futures = {}

    def submit(self, fn, /, cell, *rest):
        if cell.key not in self.futures:
            self.futures[cell.key] = Future()
            self.futures[cell.key].set_result(fn(cell, *rest))
        return self.futures[cell.key]


def calibration(name, draw, mixtures, draws):
    """Equals must not be told apart, and two errors of a true change must cover its mean."""
    equals = [rnn(0.8, mixture) for mixture in mixtures]
    rivals = [equals[0], rnn(0.78, mixtures[0])]
    alarms, found, narrowing, seen = [], 0, [], defaultdict(list)
    for seed in range(1_000, 1_000 + draws):
        data = draw(np.random.default_rng(seed))
        options = {"data": data, "seed": seed, "executor": Remembering()}
        same, other = (glassgauge.compare(models, **options) for models in (equals, rivals))
        columns = (same.value(f"compared{part}") for part in ("", "_basis", "_verdict"))
        judged = {n: said for n, basis, said in zip(*columns, strict=True) if "paired" in basis}
        if data.ndim == 2:  # A feature that is split over two channels does interfere with itself.
            del judged["feature_interference"]
        alarms.append([measure for measure, said in judged.items() if said == "changed"])
        found += "capacity_total" in other.value("changed") or "mean_r2" in other.value("changed")
        for measure in judged:
            for case, result in {"equals": same, "rivals": other}.items():
                pair = (result.arrays[f"{measure}_change{end}"].values for end in ("", "_error"))
                seen[measure, case].append([each[1:, ..., None][:, :6] for each in pair])
        own, change = (other.arrays[f"capacity_total{x}_error"].values[1] for x in ("", "_change"))
        narrowing.append(np.sqrt(2) * own / change)
    covered = defaultdict(dict)
    for (measure, case), each in seen.items():
        changes, errors = np.array(each).swapaxes(0, 1)
        misses = np.abs(changes - (changes.mean(axis=0) if case == "rivals" else 0))
        covered[measure][case] = np.mean(misses <= 2 * errors + 1e-6)
    print(f"{name}: {draws} draws. Paired errors are {np.median(narrowing):.0f} times smaller.")
    rows = [[measure, *(f"{x:.0%}" for x in own.values())] for measure, own in covered.items()]
    print_table(["two errors cover", "no change", "a true change"], rows)
    print(f"A gain of 0.78 is told from 0.8 in {found} draws.")
    print("False alarms:", [each for each in alarms if each])
    least = min(min(own.values()) for own in covered.values())
    # Each target allows two standard errors of so few draws.
    slack = 2 * np.sqrt(0.05 * 0.95 / draws)
    return [
        verdict(
            "Reports with a false alarm",
            np.mean(list(map(bool, alarms))),
            0.05 + slack,
            at_least=False,
        ),
        verdict("Least coverage", least, 0.95 - 1.5 * slack),
    ]


def errors(draws=100):
    cases = {"Independent numbers": on_numbers(0), "AR(1) at 0.95": on_numbers(0.95)}
    cases["Markov tokens"] = on_tokens()
    met = [calibration(name, *case, draws) for name, case in cases.items()]
    return all(map(all, met))


if __name__ == "__main__":
    sys.exit(not errors(*map(int, sys.argv[1:])))
