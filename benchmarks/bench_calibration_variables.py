"""Whether the errors of task variables cover, and whether nothing is found where there is nothing.

python benchmarks/bench_calibration_variables.py [--runs 100] [--only NAME ...]
"""

import argparse
from collections import Counter
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.signal import lfilter

from glassgauge import Result
from glassgauge.data.series import Series
from glassgauge.io.data.variables import read_variables
from glassgauge.memory.variables.analysis import analyse_variables
from glassgauge.models import Rnn
from glassgauge.sources.arrays import ArraySource
from glassgauge.sources.cells import CellSource

STEPS = 4
#: The code is absent at the first step, and then grows and turns.
GAINS, ANGLES = np.array([0, 0.7, 1.5, 4]), np.radians([0, 0, 25, 50])
MEASURES = ("decoding", "direction_stability", "variable_interference", "nudge_effect")


def analysed(source, inputs, variables) -> Result:
    data = Series.of(inputs)
    recordings = source.record(data, [source.site])
    read = read_variables(variables, data.lengths)[0]
    return analyse_variables(source, recordings, read, has_inputs=source.reruns)[source.site]


def recorded(rng, draw, trials=200, units=20, drift=0.0) -> Result:
    """Noisy neurons that hold `held` and `other`, and know nothing of `absent`."""
    held, absent, other = draw(rng, trials), draw(rng, trials), rng.standard_normal(trials)
    states = rng.standard_normal((trials, STEPS, units))
    states += drift * rng.standard_normal((trials, 1, units)).cumsum(axis=0) / np.sqrt(trials)
    code = np.unique(held, return_inverse=True)[1] if held.dtype.kind == "U" else held
    code = (code - code.mean()) / code.std()
    states[..., 0] += np.outer(code, GAINS * np.cos(ANGLES)) + np.outer(other, GAINS / 2)
    states[..., 1] += np.outer(code, GAINS * np.sin(ANGLES))
    states[..., 2] += np.outer(other, GAINS)
    variables = {"held": held, "absent": absent, "other": other}
    return analysed(ArraySource(states), np.zeros((trials, STEPS, 1)), variables)


def numbers(rng, trials):
    return rng.standard_normal(trials)


def classes(rng, trials, shares):
    return rng.permutation(
        np.repeat(list("abcd")[: len(shares)], np.multiply(shares, trials // 20))
    )


def in_blocks(rng, trials, blocks=12):
    """Blocks of uneven lengths."""
    ends = np.cumsum(rng.uniform(0.5, 1.5, blocks))
    return np.array(["a", "b"])[np.searchsorted(ends / ends[-1], np.arange(trials) / trials) % 2]


def smooth(rng, trials):
    """Like a reward rate, which wanders over some twenty trials."""
    return lfilter([1], [1, -0.95], rng.standard_normal(trials + 100))[100:]


def sparse_spikes(rng) -> Result:
    """Counts that are mostly 0, with a gain that all units share, and an event in 1 trial of 20."""
    trials, rates = 200, rng.lognormal(-2.5, 1.5, 40)
    counts = rng.poisson(rates * rng.lognormal(0, 0.5, (trials, STEPS, 1)))
    variables = {"absent": rng.permutation(np.arange(trials) < trials // 20).astype(float)}
    return analysed(ArraySource(counts), np.zeros((trials, STEPS, 1)), variables)


def only_drift(rng, draw, drift) -> Result:
    trials, units = 240, 30
    states = rng.standard_normal((trials, STEPS, units))
    states += drift * rng.standard_normal((trials, 1, units)).cumsum(axis=0) / np.sqrt(trials)
    variables = {"absent": draw(rng, trials)}
    return analysed(ArraySource(states), np.zeros((trials, STEPS, 1)), variables)


def integrators(rng) -> Result:
    """Three noisy sums, of which the output reads the first and the last."""
    inputs = 0.3 * rng.standard_normal((200, STEPS, 3))
    held, unused = rng.standard_normal((2, 200))
    inputs[:, 0, 0] += held
    inputs[:, 0, 1] += unused
    network = Rnn(W_h=np.eye(3), W_x=np.eye(3), W_y=[[1, 0, 1]])
    variables = {"held": held, "absent": rng.standard_normal(200), "unused": unused}
    return analysed(CellSource(network), inputs, variables)


CASES: dict[str, Callable[..., Result]] = {
    "200 trials": partial(recorded, draw=numbers),
    "24 trials": partial(recorded, draw=numbers, trials=24, units=6),
    "150 units, 60 trials": partial(recorded, draw=numbers, trials=60, units=150),
    "4 classes": partial(recorded, draw=partial(classes, shares=[5, 5, 5, 5])),
    "classes at 9 to 1": partial(recorded, draw=partial(classes, shares=[18, 2])),
    "12 blocks, drift": partial(recorded, draw=in_blocks, trials=240, drift=2.0),
    "drift alone, 2 blocks": partial(only_drift, draw=partial(in_blocks, blocks=2), drift=2.0),
    "drift alone, 6 blocks": partial(only_drift, draw=partial(in_blocks, blocks=6), drift=2.0),
    "drift alone, 12 blocks": partial(only_drift, draw=in_blocks, drift=8.0),
    "drift alone, a smooth variable": partial(only_drift, draw=smooth, drift=4.0),
    "sparse spikes, a rare event": sparse_spikes,
    "a network": integrators,
}


def coverage(results: list[Result], name: str, row: int, truth: float | None = None) -> str:
    """The percentage within two errors of the truth, or else of the runs' mean."""
    # A score that is marked as perhaps drift makes no claim.
    results = [
        result for result in results if result.value("variable_verdict")[row] != "may be drift"
    ]
    if len(results) < 10 or name not in results[0].measures or row >= len(results[0].value(name)):
        return ""
    values = np.array([np.ravel(r.measures[name].array[row]) for r in results])
    errors = np.array([np.ravel(np.array(r.measures[name].error[row], float)) for r in results])
    usual = np.isfinite(values).mean(axis=0) > 0.8
    if not usual.any():
        return ""
    values, errors = values[:, usual], errors[:, usual]
    within = np.abs(values - (np.nanmean(values, axis=0) if truth is None else truth)) <= 2 * errors
    return f"{100 * within.sum() / np.isfinite(values).sum():.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES))
    options = parser.parse_args()
    print(
        "| case |",
        " | ".join(MEASURES),
        "| absent's decoding | found | false alarms | marked as drift |",
    )
    for case in options.only:
        results = [CASES[case](np.random.default_rng(seed)) for seed in range(options.runs)]
        names = results[0].value("variables")
        held = Counter(
            name
            for result in results
            for name, verdict in zip(names, result.value("variable_verdict"), strict=True)
            if verdict == "held"
        )
        is_there = "held" in names
        cells = [coverage(results, name, 0) * is_there for name in MEASURES]
        cells.append(coverage(results, "decoding", names.index("absent"), truth=0))
        cells += [str(held["held"]) * is_there, str(held["absent"])]
        cells.append(str(sum("may be drift" in r.value("variable_verdict") for r in results)))
        print(f"| {case} |", " | ".join(cells), "|", flush=True)
        if "unused" in names:
            print("The unused variable:", Counter(r.value("variable_used")[2] for r in results))


if __name__ == "__main__":
    main()
