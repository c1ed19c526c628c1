"""One exact ReLU loss beside sampling 10,000 sequences, at T = 25; and the phase diagram's time."""

import sys
import time
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from glassgauge import memory
from glassgauge.models import DelayTask, Rnn, SparseInput
from harness import best_times, machine, print_table, verdict

DELAY, LENGTH, SEQUENCES = 7, 25, 10_000


def sampled(model, task, rng):
    """The cheapest fair estimate: one draw for each input, and one matrix product, in float32."""
    response = memory.impulse_response(model, LENGTH).ravel().astype(np.float32)
    gaps = np.arange(LENGTH)[:, None] - np.arange(LENGTH)
    x = rng.random((LENGTH, SEQUENCES), dtype=np.float32)
    x *= np.float32(1 / task.inputs.density)
    x *= x < 1
    errors = np.tril(response[gaps]) @ x
    errors += np.float32(model.b_y[0])
    np.maximum(errors, 0, out=errors)
    errors[DELAY:] -= x[:-DELAY]
    return np.vdot(errors, errors) / errors.size


def networks():
    rng = np.random.default_rng(0)
    spread = rng.choice([-1, 1], LENGTH) * rng.permutation(np.geomspace(0.05, 50, LENGTH))
    spiral = memory.two_unit_network(1.38, 0.765, 0.01, -0.47, readout="relu")
    line = (np.eye(LENGTH, k=-1), np.eye(LENGTH)[0])
    return {
        "trained spiral": spiral,
        "with a bias": Rnn(spiral.W_h, spiral.W_x, spiral.W_y, b_y=[0.05], readout="relu"),
        "spanning 1,000 to 1": Rnn(*line, spread, readout="relu"),
    }


def main():
    print(f"{machine()}; one core\n")
    rng, rows, ratios = np.random.default_rng(0), [], []
    for name, model in networks().items():
        for density in (1, 0.1, 1e-4):
            task = DelayTask(DELAY, LENGTH, SparseInput(1 - density))
            jobs = {
                "exact": partial(memory.relu_loss, model, task),
                "sampled": partial(sampled, model, task, rng),
            }
            times, loss = best_times(jobs, rounds=40), jobs["exact"]().measures["loss"]
            draws = np.array([jobs["sampled"]() for _ in range(100)])
            assert abs(draws.mean() - loss.value) < 0.5 * draws.std(), "The two disagree."
            ratios.append(times["sampled"] / times["exact"])
            rows.append(
                [name, f"{density:g}", *(f"{1e3 * seconds:.2f}" for seconds in times.values())]
                + [f"{error / loss.value:.0e}" for error in (loss.error, draws.std())]
            )
    print_table(["network", "p", "exact, ms", "sampled, ms", "error bound", "sampling error"], rows)
    started = time.perf_counter()
    memory.phase_diagram(delay=DELAY, length=LENGTH)
    seconds = time.perf_counter() - started
    met = [
        verdict("Sampling's time over the exact loss's, at worst", min(ratios), 1),
        verdict("Seconds for the phase diagram at k = 7", seconds, 60, at_least=False),
    ]
    sys.exit(not all(met))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
