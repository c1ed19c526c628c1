"""Where the best linear network lies: figures 3.4 and 3.5."""

from itertools import product

import numpy as np
from numpy.typing import NDArray

from glassgauge import Result, memory, plots
from glassgauge.claims.checks import (
    Check,
    Floats,
    array_of,
    at_least,
    at_most,
    between,
    corrected,
    exact_lists,
    measured,
    noted,
    pick,
)
from glassgauge.claims.claim import Claim, drawing
from glassgauge.claims.lab import Experiment, Lab, experiment
from glassgauge.claims.memory.common import delay_line
from glassgauge.models import DelayTask, SparseInput
from glassgauge.workflows import superposition

_DELAYS, _SPARSITIES, _LENGTH = (2, 4), (0.7, 0.9, 0.99), 20
_LEAST_RADIUS = 0.01  # Below this a network is a delay line to within the search's tolerance.


def _trained(delay: int, sparsity: float) -> Experiment:
    def run(lab: Lab) -> Result:
        lab.shortcut("The exact loss of each trained network stands in for its training loss.")
        task = DelayTask(delay, _LENGTH, SparseInput(sparsity))
        return superposition.trained_landscape(task, points=81, seed=lab.seed, threads=lab.threads)

    return Experiment(f"landscape_delay_{delay}_sparsity_{round(100 * sparsity)}", run)


_TRAINED = {cell: _trained(*cell) for cell in product(_DELAYS, _SPARSITIES)}


@experiment
def exact_landscape(lab: Lab) -> Result:
    lab.shortcut("The exact optimum at each point stands in for a trained network.")
    return memory.loss_landscape(DelayTask(2, _LENGTH, SparseInput(0.7)), points=101)


@experiment
def linear_optima(lab: Lab) -> Result:
    delays = list(range(1, 8))
    optima = [memory.linear_optimum(DelayTask(k, _LENGTH, SparseInput(0.9))) for k in delays]
    names = ("spectral_radius", "theta_degrees", "loss")
    spiral = memory.two_unit_network(*map(optima[1].value, ("trace", "determinant", "a_0", "a_1")))
    norms = {
        name: np.linalg.norm(memory.feature_vectors(model, 12), axis=(1, 2))
        for name, model in (("line_norms", delay_line([0, 1])), ("spiral_norms", spiral))
    }
    by_delay = {name: [optimum.value(name) for optimum in optima] for name in names}
    return Result("", exact_lists(delay=delays, lag=np.arange(12), **by_delay, **norms))


def _stable(landscape: Result) -> NDArray[np.bool]:
    traces, determinants = (
        array_of(landscape, "traces"),
        array_of(landscape, "determinants")[:, None],
    )
    return (determinants < 1) & (np.abs(traces) < 1 + determinants)


def _figure_3_4(*landscapes: Result) -> list[Check]:
    def each(name: str) -> Floats:
        return np.reshape([found.value(name) for found in landscapes], (len(_DELAYS), -1))

    def lopsidedness(found: Result) -> float:
        shares = array_of(found, "landscape_loss") / found.value("loss_zero_predictor")
        return float(np.nanmedian(np.abs(shares - shares[:, ::-1])[_stable(found)]))

    sides = np.reshape([lopsidedness(found) for found in landscapes], (len(_DELAYS), -1))
    return [
        between(
            "radius",
            "Spectral radius of each optimum",
            measured(each("spectral_radius"), "estimate"),
            _LEAST_RADIUS,
            1,
        ),
        between(
            "angle", "Its angle in degrees", measured(each("theta_degrees"), "estimate"), 1, 179
        ),
        at_least(
            "acute", "Its trace at sparsity 0.7", measured(each("trace")[:, 0], "estimate"), 0
        ),
        at_most(
            "symmetry",
            "Median gap between mirrored points, at sparsity 0.99 over that at 0.7",
            measured(sides[:, -1] / sides[:, 0], "estimate"),
            1,
        ),
    ]


def _figure_3_5(landscape: Result) -> list[Check]:
    traces, determinants = array_of(landscape, "traces"), array_of(landscape, "determinants")
    spirals = _stable(landscape) & (determinants[:, None] > traces**2 / 4)
    term, other = (
        array_of(landscape, f"landscape_loss_{name}") for name in ("mean_correction", "composition")
    )
    helps, hurts = (
        np.mean(term[spirals & (traces > 0)] < 0),
        np.mean(term[spirals & (traces < 0)] > 0),
    )
    return [
        at_most(
            "at_optimum",
            "Mean correction at the optimum",
            pick(landscape, "loss_mean_correction"),
            0,
        ),
        noted("acute", "Share of acute spirals where it lowers the loss", measured(helps, "exact")),
        at_least(
            "obtuse",
            "Share of obtuse spirals where it raises the loss",
            measured(hurts, "exact"),
            0.5,
        ),
        at_most(
            "trade_off",
            "Its correlation with composition interference",
            measured(np.corrcoef(term[spirals], other[spirals])[0, 1], "exact"),
            0,
        ),
    ]


def _always_spiral(optima: Result) -> list[Check]:
    longer = slice(1, None)
    return [
        between(
            "radius",
            "Spectral radius, k = 1 to 7",
            pick(optima, "spectral_radius"),
            _LEAST_RADIUS,
            1,
        ),
        *corrected(
            between(
                "radius_longer",
                "Spectral radius, k = 2 to 7",
                pick(optima, "spectral_radius", longer),
                _LEAST_RADIUS,
                1,
            ),
            between(
                "angle_longer",
                "Angle in degrees, k = 2 to 7",
                pick(optima, "theta_degrees", longer),
                1,
                179,
            ),
            at_most("line_loss", "Loss at k = 1", pick(optima, "loss", 0), 1e-12),
        ),
    ]


CLAIMS = (
    Claim(
        id="memory-fig-3.4",
        where="Figure 3.4",
        says="For k = 2 and 4 the best two-unit network is a spiral sink. Its angle is acute at "
        "low sparsity, and the landscape grows more symmetric as sparsity rises.",
        test="A network trained on 1,000 sequences of 20 steps at each of 81 × 81 traces and "
        "determinants, scored by its exact loss, at sparsities 0.7, 0.9 and 0.99.",
        remark="The thesis's text names only the first of its three sparsities.",
        needs=list(_TRAINED.values()),
        judge=_figure_3_4,
        drawings=[
            drawing(
                f"k = {delay}, sparsity {sparsity}",
                "Spiral sinks lie in the triangle, above the parabola.",
                plots.plot_landscape,
                _TRAINED[delay, sparsity],
            )
            for delay, sparsity in product(_DELAYS, _SPARSITIES[::2])
        ],
        tolerance_source="ours after the result",
        rests_on_training=True,
    ),
    Claim(
        id="memory-spiral-optimum",
        where="§3.3.2",
        says="With two linear units, the best network for the k-delay task is a spiral sink.",
        test="The exact optimum for k = 1 to 7, at sparsity 0.9 on 20 steps.",
        correction="That takes k ≥ 2. With k below the number of units, the optimum is a nilpotent "
        "delay line with no loss.",
        remark="The thesis gives that delay line itself in §3.2.3, and trains only k ≥ 2.",
        needs=[linear_optima],
        judge=_always_spiral,
        drawings=[
            drawing(
                "The optimum's spectral radius",
                "A nilpotent matrix has radius 0.",
                plots.plot_curves,
                linear_optima,
                x="delay",
                curves={"spectral_radius": "optimum"},
                xlabel="delay k",
                ylabel="spectral radius ρ",
            )
        ],
        tolerance_source="ours after the result",
    ),
    Claim(
        id="memory-fig-3.5",
        where="Figure 3.5",
        says="Mean correction favours acute spirals: it can lower their loss, raises that of most "
        "obtuse ones, and trades against composition interference.",
        test="The terms of the best network at each of 101 × 101 traces and determinants, solved "
        "exactly, at k = 2 and sparsity 0.7.",
        needs=[exact_landscape],
        judge=_figure_3_5,
        drawings=[
            drawing(
                title,
                "Blue lowers the loss, and red raises it. Acute spirals lie right of centre.",
                plots.plot_landscape,
                exact_landscape,
                term=term,
            )
            for title, term in (
                ("Mean correction", "loss_mean_correction"),
                ("Composition interference", "loss_composition"),
            )
        ],
        tolerance_source="the paper's words",
    ),
)

SMOOTH_FORGETTING = Claim(
    id="memory-smooth-forgetting",
    where="§4.2.3",
    says="A linear recurrence can only forget smoothly: an input's trace shrinks, but never "
    "vanishes.",
    test="The length of each w_s for the delay line that solves k = 1, and the best spiral at k = "
    "2.",
    correction="A nilpotent recurrence forgets outright, and is the optimum for k below the number "
    "of units. The spirals that longer delays need do not.",
    needs=[linear_optima],
    judge=lambda optima: [
        at_least("line", "Length of w_11 at k = 1", pick(optima, "line_norms", -1), 1e-300),
        *corrected(
            at_most("line_gone", "Length of w_2 at k = 1", pick(optima, "line_norms", 2), 0),
            at_most(
                "line_best",
                "Spectral radius of the optimum that a search finds at k = 1",
                pick(optima, "spectral_radius", 0),
                _LEAST_RADIUS,
            ),
            at_least("spiral", "Length of w_11 at k = 2", pick(optima, "spiral_norms", -1), 1e-300),
        ),
    ],
    drawings=[
        drawing(
            "What is left of an input",
            "Both recurrences are linear.",
            plots.plot_curves,
            linear_optima,
            x="lag",
            curves={"line_norms": "k = 1", "spiral_norms": "k = 2"},
            xlabel="lag s",
            ylabel="length of w_s",
        )
    ],
    tolerance_source="ours after the result",
)
