"""The measured memory curve beside reservoirpy's, for error against the exact curve and for time.

Both get the same linear reservoir, the same series, the same lags and one core. Errors are means
over several series, since one draw is noisy. reservoirpy gets whichever ridge gives it the least
error, and the search for that is not timed. Our time includes the feature vectors and the
baseline, which it does not compute.
"""

import sys
import warnings
from functools import partial

import numpy as np
from reservoirpy.nodes import Reservoir, Ridge
from reservoirpy.observables import memory_capacity as peer_capacity
from threadpoolctl import threadpool_limits

from glassgauge import memory
from glassgauge.models import Rnn
from harness import best_times, machine, print_table, product_rate, verdict

STEPS, DRAWS, RADIUS = 20_000, 6, 0.9
CASES = (("Gaussian", 20), ("Gaussian", 100), ("orthogonal", 50))
RIDGES = (1e-6, 1e-9, 1e-11, 1e-13, 0.0)


def reservoir(kind, units, rng):
    W_h = rng.standard_normal((units, units))
    W_h = np.linalg.qr(W_h)[0] if kind == "orthogonal" else W_h
    W_h *= RADIUS / np.abs(np.linalg.eigvals(W_h)).max()
    return Rnn(W_h, rng.standard_normal((units, 1)))


def ours(model, series, last):
    result = memory.memory_on_data(model, series, max_lag=last)
    return result.measures["capacity_per_lag"].array[1:]


def theirs(model, series, last, ridge):
    """Its curve starts at lag 1."""
    node = Reservoir(W=model.W_h.copy(), Win=model.W_x.copy(), bias=0.0, activation="identity")
    return peer_capacity(node >> Ridge(ridge=ridge), k_max=last, as_list=True, series=series)


def compare(kind, units):
    rng = np.random.default_rng(units)
    model, last = reservoir(kind, units, rng), 2 * units
    draws = rng.uniform(-0.8, 0.8, (DRAWS, STEPS, 1))
    exact = memory.memory_capacity(model, max_lag=last).measures["capacity_per_lag"].array[1:]

    def error_of(method, *settings):
        return np.mean([np.abs(method(model, x, last, *settings) - exact).sum() for x in draws])

    errors = {}
    for ridge in RIDGES:
        try:
            errors[ridge] = error_of(theirs, ridge)
        except np.linalg.LinAlgError:
            continue
    ridge = min(errors, key=errors.get)
    jobs = {
        "ours": partial(ours, model, draws[0], last),
        "theirs": partial(theirs, model, draws[0], last, ridge),
    }
    times = best_times(jobs, rounds=3)
    # The least that a regression needs: the run, a Gram matrix, and the products with each lag.
    least = STEPS * units * (1.5 * units + last) / product_rate(np.float64)
    speed = times["ours"], times["theirs"], times["ours"] / least
    return exact.sum(), error_of(ours), errors[ridge], ridge, *speed


def main():
    warnings.filterwarnings("ignore", message=".*ill-conditioned.*")
    print(f"{machine()}\n{STEPS:,} steps. The error is summed over lags 1 to twice the units.\n")
    with threadpool_limits(1):
        found = {f"{kind}, {units} units": compare(kind, units) for kind, units in CASES}
    header = ["exact sum", "our error", "its error", "its ridge", "our seconds", "its seconds"]
    rows = [[name, *(f"{figure:.3g}" for figure in row)] for name, row in found.items()]
    print_table(["reservoir", *header, "ours ÷ the limit"], rows)
    met = [
        verdict("Its error over ours, at least", min(r[2] / r[1] for r in found.values()), 1),
        verdict("Its time over ours, at least", min(r[5] / r[4] for r in found.values()), 1),
    ]
    return not all(met)


if __name__ == "__main__":
    sys.exit(main())
