"""The certificate beside BLAS enumeration, on hand-built networks with 512 neurons.

Both are in float64 on one core, and both give a margin for every pair.
"""

import resource
import sys
import time

import numpy as np
from threadpoolctl import threadpool_limits

from glassgauge.modadd import certify, integrator
from glassgauge.models import ModaddTables
from harness import best_times, machine, print_table, use_cores, verdict

MODULI = (59, 113, 251, 503, 1009)
NOISE = 1e-4


def network(p):
    """An integrator on four random frequencies, with noise so that there are residuals to bound."""
    rng = np.random.default_rng(p)
    ideal = integrator(p, rng.choice(p // 2, 4, replace=False) + 1, 128)
    tables = ideal.A, ideal.B, ideal.O
    noisy = (table + NOISE * table.std() * rng.standard_normal(table.shape) for table in tables)
    return ModaddTables(*noisy, *NOISE * rng.standard_normal((2, p, p)))


def enumerated_margins(tables):
    """The peer: one matrix product for each x, into buffers that are reused."""
    p, y = tables.modulus, np.arange(tables.modulus)
    hidden, logits, margins = np.empty_like(tables.B), np.empty((p, p)), np.empty((p, p))
    for x in range(p):
        np.maximum(np.add(tables.B, tables.A[x], out=hidden), 0, out=hidden)
        np.matmul(hidden, tables.O, out=logits)
        logits += tables.skip_y
        logits += tables.skip_x[x]
        answers = (x + y) % p
        margins[x] = logits[y, answers]
        logits[y, answers] = -np.inf
        margins[x] -= logits.max(1)
    return margins


def compare(p):
    tables, found = network(p), {}
    jobs = {
        "certificate": lambda: found.update(certificate=certify(tables, threads=1)),
        "enumeration": lambda: found.update(margins=enumerated_margins(tables)),
    }
    if p < 500:
        times = best_times(jobs, rounds=20 if p < 200 else 3)
    else:  # Long enough to need neither warming up nor a second try.
        started = time.perf_counter()
        jobs.pop("enumeration")()
        times = {"enumeration": time.perf_counter() - started} | best_times(jobs, rounds=3)
    certificate, margins = found["certificate"], found["margins"]
    assert (certificate.margins <= margins).all()
    speed_up = times["enumeration"] / times["certificate"]
    return speed_up, [
        p,
        len(certificate.frequencies),
        f"{certificate.accuracy:.2%}",
        f"{(margins > 0).mean():.2%}",
        f"{times['certificate'] * 1e3:,.1f}",
        f"{times['enumeration'] * 1e3:,.1f}",
        f"{speed_up:.1f}",
    ]


def main():
    print(machine(), end="\n\n")
    use_cores(1)
    with threadpool_limits(1):
        speed_ups, rows = zip(*map(compare, MODULI), strict=True)
    print_table(
        ["p", "K", "certified", "true", "certificate (ms)", "enumeration (ms)", "speed-up"], rows
    )
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9
    met = [
        verdict(f"Speed-up at p = {MODULI[0]}", speed_ups[0], 1),
        verdict(f"Speed-up at p = {MODULI[-1]}", speed_ups[-1], 10),
        verdict("Peak memory of this whole process, in GB", peak, 2, at_least=False),
    ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
