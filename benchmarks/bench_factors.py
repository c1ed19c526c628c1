"""The whole held-out factor map, against SciPy sparse products for the in-sample figure alone.

python benchmarks/bench_factors.py [TEXT]

128 units, 496 pairs of offsets and 10^6 positions, on one core each. The text is Python's help
topics, repeated, unless a file is given. SciPy is timed on every 31st pair, and scaled up.
"""

import itertools
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from glassgauge.core.threads import thread_count
from glassgauge.data.tokens import Tokens
from glassgauge.factors import factor_map
from glassgauge.sources.cells import CellSource
from glassgauge.sources.recording import Recorder
from glassgauge.training.byte_recipe import ByteRecipe
from glassgauge.workflows.demo.factors import pydoc_text
from harness import cpu_time, machine, print_table, product_rate, use_cores, verdict

POSITIONS, WASHOUT = 10**6, 31
PAIRS = list(itertools.combinations(range(32), 2))
SAMPLED = PAIRS[::31]


def scipy_r2(ids, centred, squares, pairs, layout):
    """In-sample R² (pairs, units). Centring and the total sums of squares are not timed."""
    ones, starts = np.ones(len(centred), centred.dtype), np.arange(len(centred) + 1, dtype=np.int32)
    found = []
    for near, far in pairs:
        keys = 256 * ids[WASHOUT - near : len(ids) - near] + ids[WASHOUT - far : len(ids) - far]
        counts = np.bincount(keys)
        cells = (np.cumsum(counts > 0, dtype=np.int32) - 1)[keys]
        sums = sparse.csc_array((ones, cells, starts)).asformat(layout) @ centred
        found.append(np.einsum("cu,cu,c->u", sums, sums, 1 / counts[counts > 0]) / squares)
    return np.array(found)


def main():
    text = Path(sys.argv[1]).read_bytes() if sys.argv[1:] else pydoc_text()
    ids = np.resize(np.frombuffer(text, np.uint8), POSITIONS).astype(np.int32)
    source = CellSource(ByteRecipe(input_std=1.0).initial_model(0))
    recorder = Recorder(Tokens(ids), source.site, np.float32)
    source.run(Tokens(ids), [recorder])
    states = recorder.finish().states
    print(f"{machine()}; {len(np.unique(ids))} distinct bytes\n")

    def mapping(size, threads):
        return partial(factor_map, states[:size], ids[:size], controls=False, threads=threads)

    cores = thread_count(None)
    mapping(5000, 1)()  # This compiles the kernels.
    started = time.perf_counter()
    mapping(POSITIONS, cores)()
    on_all = time.perf_counter() - started
    use_cores(1)
    # The better of two runs, as for each peer below.
    result, ours = cpu_time(mapping(POSITIONS, 1), 2)
    _, on_quarter = cpu_time(mapping(POSITIONS // 4, 1))

    centred = states[WASHOUT:] - states[WASHOUT:].mean(axis=0, dtype=np.float64)
    squares = np.einsum("tu,tu->u", centred, centred)
    unit, pair = next((u, p) for u, p in enumerate(result.value("needed_offsets")) if len(p) == 2)
    check = scipy_r2(ids, centred, squares, [pair], "csc")[0, unit]
    np.testing.assert_allclose(result.value("r2_in_sample")[unit], check, atol=1e-9)
    forms = {
        "CSR, float64": (centred, "csr"),
        "CSC, float64": (centred, "csc"),
        "CSC, float32 sums": (centred.astype(np.float32), "csc"),
    }
    jobs = {
        name: partial(scipy_r2, ids, values, squares, SAMPLED, layout)
        for name, (values, layout) in forms.items()
    }
    scale = len(PAIRS) / len(SAMPLED)
    peers = {name: scale * cpu_time(job, 2)[1] for name, job in jobs.items()}
    times = {"glassgauge, held out": ours} | {f"SciPy {name}": t for name, t in peers.items()}
    times["the limit, of one sum a value"] = states.size * len(PAIRS) / product_rate(np.float64)
    print_table(
        ["one core", "CPU seconds", "ns a position and pair", "÷ glassgauge"],
        [
            [name, f"{t:.1f}", f"{1e9 * t / POSITIONS / len(PAIRS):.0f}", f"{t / ours:.2g}"]
            for name, t in times.items()
        ],
    )
    print(f"On {cores} cores: {on_all:.1f} s. A quarter of the text, one core: {on_quarter:.1f} s.")
    for name in ("CSR, float64", "CSC, float64"):
        verdict(f"Speed-up over SciPy {name}", peers[name] / ours, 3)
    verdict("Time for 4 times the text", ours / on_quarter, 4.4, at_least=False)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
