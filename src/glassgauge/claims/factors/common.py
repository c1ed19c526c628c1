"""The note's tolerances, its protocol, and the untrained networks that several claims use."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from glassgauge import Measure, Result, explain_factors, plots
from glassgauge.claims.checks import Floats, mean_of, measured
from glassgauge.claims.claim import Drawing, drawing
from glassgauge.claims.factors.text import PASSAGE
from glassgauge.claims.lab import Experiment, Lab
from glassgauge.factors import factor_map
from glassgauge.models import Rnn

HIDDEN, BYTE_VALUES = 128, 256
#: The abstract's 0.83 ± 0.03. That spread is the tolerance for any R² that the note states.
INVARIANT, SPREAD = 0.83, 0.03
#: Half of the last digit, for a number printed to two decimals.
PRINTED = 0.005
#: Table 1's [0.82, 0.89], as it would be before rounding.
BAND = (0.82 - PRINTED, 0.89 + PRINTED)
#: Proposition 12's [0.83, 0.89], likewise.
STABLE = (INVARIANT - PRINTED, BAND[1])
#: Super-weights are the largest weight of "many" units: we take that as a quarter of them.
MANY = 0.25
#: The share of a result from which `glassgauge factors` cautions that a control is near it.
NEAR = 0.8
#: The original protocol's offsets, which count from 0 and so leave out the current byte.
OFFSETS = (1, 2, 3, 7, 8, 12, 20, 27)
SCALES = (0.1, 0.2, 0.3, 1.0, 3.3)
#: The scales that saturate the layer.
SATURATED = slice(SCALES.index(1.0), None)
#: A std(W_x) that matches the recurrent sum at std(W_h) = 1. Under a much weaker input such a
#: network is chaotic and scores what noise does, so that nothing could change its R².
DRIVEN = 10.0
#: The std(W_x) over std(W_h) of networks whose weights are scaled together.
JOINT = 30.0
JOINTLY = f"std(W_x) = {JOINT:g}·std(W_h)"
PROTOCOL = "the original protocol (in sample, on the first 1,024 bytes)"


def seeds(lab: Lab, *, full: int = 8, quick: int = 2) -> list[int]:
    count = lab.size("random draws of each network", full=full, quick=quick)
    return [int(seed) for seed in np.random.default_rng(lab.seed).integers(2**31, size=count)]


def untrained(seed: int, std: float = 0.1, input_std: float = 1.0, hidden: int = HIDDEN) -> Rnn:
    """One seed gives the same draws at every scale."""
    rng = np.random.default_rng(seed)
    W_h, W_x = rng.standard_normal((hidden, hidden)), rng.standard_normal((hidden, BYTE_VALUES))
    return Rnn(std * W_h, input_std * W_x, activation="tanh")


def ids_of(text: bytes) -> Any:
    return np.frombuffer(text, np.uint8)


def states_of(model: Rnn, text: bytes) -> Floats:
    one_hot, state = np.eye(BYTE_VALUES), np.zeros(model.hidden_size)
    states = np.empty((len(text), model.hidden_size))
    for position, byte in enumerate(text):
        states[position] = state = model.step(state, one_hot[byte])
    return states


def before(states: Floats) -> Floats:
    """The state that each step started from."""
    return np.vstack([np.zeros_like(states[:1]), states[:-1]])


def drives_of(model: Rnn, text: bytes, states: Floats) -> Floats:
    """The pre-activations z of equation 2."""
    drives: Floats = before(states) @ model.W_h.T + model.W_x.T[ids_of(text)] + model.b_h
    return drives


def original_map(lab: Lab, states: Floats, text: bytes, offsets: Sequence[int] = OFFSETS) -> Result:
    return factor_map(
        states[:PASSAGE],
        text[:PASSAGE],
        offsets=offsets,
        protocol="original",
        controls=False,
        threads=lab.threads,
    )


def original_r2(lab: Lab, model: Rnn, text: bytes, offsets: Sequence[int] = OFFSETS) -> float:
    return float(original_map(lab, states_of(model, text), text, offsets).value("mean_r2"))


def r2_and_margin(lab: Lab, model: Rnn, text: bytes) -> dict[str, float]:
    states = states_of(model, text)
    return {
        "r2": original_map(lab, states, text).value("mean_r2"),
        "margin": np.abs(drives_of(model, text, states)).mean(),
    }


def super_weight_share(lab: Lab, model: Rnn, text: bytes) -> Measure:
    found = explain_factors(
        model, data=text, protocol="original", controls=False, influence=False, threads=lab.threads
    )
    return found.measures["super_weight_share"]


def cell_means(values: Floats, cells: Any) -> Floats:
    """For each position, the mean of the values at all positions in its cell."""
    _, index, counts = np.unique(cells, return_inverse=True, return_counts=True)
    means: Floats = (np.bincount(index, values) / counts)[index]
    return means


def tabulated(
    cases: Sequence[Any], draws: Sequence[int], score: Callable[[Any, int], Mapping[str, float]]
) -> Result:
    """Each score's mean and standard error over the seeds in `draws`, for each of `cases`."""
    rows = [[score(case, seed) for seed in draws] for case in cases]
    measures = {"condition": measured(cases, "exact")}
    for name in rows[0][0]:
        measures[name] = mean_of([[scores[name] for scores in row] for row in rows])
    return Result("", measures)


def difference(one: Measure, other: Measure) -> Measure:
    """Its error takes the two as independent, which overstates it for paired draws."""
    known = [np.array(m.error, np.float64) for m in (one, other) if m.error is not None]
    errors = np.sqrt(sum(error**2 for error in known)) if known else None
    return measured(one.array - other.array, "estimate", errors)


def listed(estimates: Sequence[Measure]) -> Measure:
    values, errors = [each.value for each in estimates], [each.error for each in estimates]
    return Measure(values, "estimate", errors, ("case",))


def spread_of(values: Floats) -> Measure:
    return measured(np.ptp(values, axis=-1), "estimate")


def by_condition(title: str, how_to_read: str, source: Experiment, **options: Any) -> Drawing:
    """Curves or bars from the result of `tabulated`."""
    return drawing(title, how_to_read, plots.plot_curves, source, x="condition", **options)
