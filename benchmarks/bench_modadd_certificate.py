"""The certificate beside BLAS enumeration, on hand-built networks with 512 neurons.

All are in float64 on one core, and all give a margin for every pair. `certify` proves these
networks by arcs. The proof by pairs, which it falls back on, is timed beside it.
"""

import resource
import sys

import numpy as np
from threadpoolctl import threadpool_limits

from glassgauge.modadd import certify, integrator
from glassgauge.modadd.certificate.pairs import prove_by_pairs
from glassgauge.models import ModaddTables
from harness import cpu_time, machine, print_table, product_rate, use_cores, verdict

MODULI = (59, 113, 251, 503, 1009)
NEURONS, NOISE = 512, 1e-4


def network(p):
    """An integrator on four random frequencies, with noise so that there are residuals to bound."""
    rng = np.random.default_rng(p)
    ideal = integrator(p, rng.choice(p // 2, 4, replace=False) + 1, NEURONS // 4)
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
    tables, rounds = network(p), 30 if p < 200 else 3
    certificate, by_arcs = cpu_time(lambda: certify(tables, threads=1), max(rounds, 5))
    pairs, by_pairs = cpu_time(lambda: prove_by_pairs(tables, 1), rounds)
    margins, enumerating = cpu_time(lambda: enumerated_margins(tables), rounds if p < 500 else 1)
    assert (certificate.margins <= margins).all()
    assert certificate.accuracy == pairs.best.accuracy == 1
    return certificate.best, pairs.best, by_arcs, by_pairs, enumerating


def growth(values):
    """The power of p that the values follow, between the last two moduli."""
    return np.log(values[-1] / values[-2]) / np.log(MODULI[-1] / MODULI[-2])


def main():
    print(machine(), end="\n\n")
    use_cores(1)
    with threadpool_limits(1):
        arcs, pairs, *times = zip(*map(compare, MODULI), strict=True)
        least = NEURONS * np.power(MODULI, 3) / product_rate(np.float64)  # For enumeration.
    by_arcs, by_pairs, enumerating = times = np.array(times)
    costs = np.array([[proof.cost for proof in proofs] for proofs in (arcs, pairs)])
    header = ["p", "method", "cost", "cost by pairs", "time (ms)", "by pairs (ms)"]
    rows = [
        [
            p,
            arcs[at].method,
            *(f"1/{1 / cost:.0f}" for cost in costs[:, at]),
            *(f"{seconds * 1e3:,.1f}" for seconds in times[:, at]),
            f"{enumerating[at] / by_arcs[at]:.1f}",
            f"{by_arcs[at] / (costs[0, at] * least[at]):.0f}",
            f"{enumerating[at] / least[at]:.1f}",
        ]
        for at, p in enumerate(MODULI)
    ]
    limits = ["arcs ÷ its limit", "enumeration ÷ its limit"]
    print_table([*header, "enumeration (ms)", "speed-up", *limits], rows)
    counts = np.vstack([costs, np.ones(len(MODULI))]) * np.power(MODULI, 3)
    for name, count, seconds in zip(("Arcs", "Pairs", "Enumeration"), counts, times, strict=True):
        print(f"{name}: operations grow as p^{growth(count):.1f}, time as p^{growth(seconds):.1f}")
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9
    met = [
        verdict(
            f"Speed-up over the proof by pairs at p = {MODULI[0]}", by_pairs[0] / by_arcs[0], 1
        ),
        verdict(f"Speed-up at p = {MODULI[-1]}", enumerating[-1] / by_arcs[-1], 100),
        verdict("Peak memory of this whole process, in GB", peak, 2, at_least=False),
    ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
