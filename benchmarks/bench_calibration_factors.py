"""How often a factor map's estimates lie within two stated errors of their mean over seeds.

python benchmarks/bench_calibration_factors.py [--seeds N] [TEXT ...]

A fixed 8-unit tanh network and its fixed twin read 4,000 fresh tokens for each seed. A real text
is cut into disjoint stretches, shorter ones if need be. It is Python's help topics by default.
"""

import argparse
from collections import defaultdict
from pathlib import Path
from unittest import mock

import numpy as np
from scipy import signal, special
from threadpoolctl import threadpool_limits

from glassgauge import Result
from glassgauge.factors import analyse, analysis
from glassgauge.models import Rnn
from glassgauge.workflows.demo.factors import pydoc_text
from harness import print_table, verdict

LENGTH, UNITS, KINDS, TRIAL = 4000, 8, 8, 20
LOW, HIGH = 0.90, 0.98
SHARES = ("r2", "r2_single", "r2_additive", "r2_future", "r2_position")
MEASURES = (
    *(name for share in SHARES for name in (f"mean_{share}", share)),
    "mean_r2_untrained",
    "bits_per_token",
    "margin",
    "saturated_share",
    "dominant_share",
    "dominant_sign_share",
)


def independent(seed):
    return np.random.default_rng(seed).integers(KINDS, size=LENGTH)


def sticky(memory):
    """A stationary AR(1) series, cut into equally likely tokens."""

    def draw(seed):
        noise = np.random.default_rng(seed).standard_normal(LENGTH)
        noise[1:] *= np.sqrt(1 - memory**2)
        return (KINDS * special.ndtr(signal.lfilter([1], [1, -memory], noise))).astype(int)

    return draw


def trials(seed):
    """Each opens with a cue, and its tokens drift upwards with the step."""
    steps = np.arange(TRIAL)
    ids = np.random.default_rng(seed).binomial(KINDS - 1, steps / TRIAL, (LENGTH // TRIAL, TRIAL))
    return np.asarray(ids)


def stretches(text, seeds):
    length = min(LENGTH, len(text) // seeds)
    ids = np.frombuffer(text, np.uint8)
    return lambda seed: ids[seed * (len(text) // seeds) :][:length]


def network(kinds):
    rng = np.random.default_rng(0)
    W_h, W_x = 0.3 * rng.standard_normal((UNITS, UNITS)), rng.standard_normal((UNITS, kinds))
    return Rnn(W_h, W_x, 0.3 * rng.standard_normal((kinds, UNITS)), activation="tanh")


def study(draw, kinds, seeds):
    """Each measure's coverage, and the share of runs that said that the text was too short."""
    model, found, short = network(kinds), defaultdict(list), 0
    for seed in range(seeds):
        result = analyse(model, draw(seed), offsets="0-2", threads=1)
        short += any("too short to tell" in warning for warning in result.warnings)
        for name in result.measures.keys() & MEASURES:
            found[name].append([result.measures[name].value, result.measures[name].error])
    coverage = {}
    for name, runs in found.items():
        values, errors = np.array(runs, float).swapaxes(0, 1)
        coverage[name] = np.mean(np.abs(values - values.mean(axis=0)) <= 2 * errors)
    return coverage, short / seeds


def cell(share):
    if share is None:
        return ""
    return f"{share:.1%}" if LOW <= share <= HIGH else f"**{share:.1%}**"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("texts", nargs="*", type=Path)
    parser.add_argument("--seeds", type=int, default=200)
    given = parser.parse_args()
    texts = {path.stem: path.read_bytes() for path in given.texts} or {"help topics": pydoc_text()}
    inputs = {
        "independent": (independent, KINDS),
        "AR(1) 0.95": (sticky(0.95), KINDS),
        "AR(1) 0.99": (sticky(0.99), KINDS),
        "trials": (trials, KINDS),
    } | {name: (stretches(text, given.seeds), 256) for name, text in texts.items()}
    coverages, short = zip(*(study(*case, given.seeds) for case in inputs.values()), strict=True)
    rows = [[f"`{name}`", *(cell(found.get(name)) for found in coverages)] for name in MEASURES]
    rows.append(["runs that say “too short”", *(f"{share:.0%}" for share in short)])
    print_table(["within two errors", *inputs], rows)
    met = [LOW <= share <= HIGH for found in coverages for share in found.values()]
    verdict(f"Cells from {LOW:.0%} to {HIGH:.0%}", sum(met), len(met))


if __name__ == "__main__":
    # The Gaussian model reads no text, and its simulation would take most of the time.
    no_theory = mock.patch.object(analysis, "describe_weights", return_value=Result("factors", {}))
    with threadpool_limits(1), no_theory:
        main()
