"""Stability, and the trace–determinant plane: the proofs of §3.3.2, and figure 3.3."""

import numpy as np

from glassgauge import Result, memory, plots
from glassgauge.claims.checks import (
    Check,
    array_of,
    at_least,
    at_most,
    corrected,
    equal,
    exact_lists,
    mean_of,
    measured,
    near,
    pick,
)
from glassgauge.claims.claim import Claim, drawing
from glassgauge.claims.lab import Lab, experiment
from glassgauge.claims.memory.common import random_network
from glassgauge.core import LabelledArray
from glassgauge.models import DelayTask, Rnn, SparseInput

_LONG = 4_000


@experiment
def long_sequences(lab: Lab) -> Result:
    rng, task = np.random.default_rng(lab.seed), DelayTask(3, _LONG, SparseInput(0.7))
    losses = {
        name: [memory.linear_loss(random_network(rng, radius), task) for _ in range(20)]
        for name, radius in (("stable", 0.9), ("edge", 1.0), ("unstable", 1.002))
    }
    growing = [
        array_of(loss, "loss_projection_per_step") for loss in losses["edge"] + losses["unstable"]
    ]
    quarter, half, whole = np.array(growing)[:, [_LONG // 4 - 1, _LONG // 2 - 1, -1]].T
    steps = np.unique(np.geomspace(1, _LONG, 100).astype(int))
    lists = exact_lists(
        step=steps,
        growth=(whole - half) / (half - quarter),
        last_ratio=[
            loss.value("loss_per_step")[-1] / loss.value("loss_limit") for loss in losses["stable"]
        ],
        mean_ratio=[loss.value("loss") / loss.value("loss_limit") for loss in losses["stable"]],
        **{
            name: np.median([array_of(loss, "loss_per_step")[steps - 1] for loss in each], axis=0)
            for name, each in losses.items()
        },
    )
    return Result("", lists)


@experiment
def matrix_map(lab: Lab) -> Result:
    """Whether the thesis's map reaches random matrices, before and after a unit's sign flips."""
    rng = np.random.default_rng(lab.seed)
    models = [random_network(rng, 0.9) for _ in range(200)]

    def miss(W: np.ndarray) -> float:
        # These parameters are forced wherever any fit: they match the first column.
        first, lower, trace = W[0, 0], max(W[1, 0], 1e-3 * abs(W[1, 0])), np.trace(W)
        upper = (first * (trace - first) - np.linalg.det(W)) / lower
        return float(np.abs(W - [[first, upper], [lower, trace - first]]).max())

    def flipped(model: Rnn) -> Rnn:
        signs = np.array([1, np.sign(model.W_h[1, 0])])
        return Rnn(
            model.W_h * np.outer(signs, signs), signs[:, None] * model.W_x, model.W_y * signs
        )

    responses = [[memory.impulse_response(each, 25) for each in (m, flipped(m))] for m in models]
    lists = exact_lists(
        lower_left=[model.W_h[1, 0] for model in models],
        reached=[float(miss(model.W_h) < 1e-9) for model in models],
        reached_flipped=[float(miss(flipped(model).W_h) < 1e-9) for model in models],
        response_change=np.abs(np.diff(responses, axis=1)).max(),
    )
    return Result("", lists)


@experiment
def classified_plane(lab: Lab) -> Result:
    rng = np.random.default_rng(lab.seed)
    traces, determinants = np.sort(rng.uniform(-2, 2, 600)), rng.uniform(-1.3, 1.3, 600)
    spectra = [
        memory.spectrum(memory.two_unit_network(*point, 1, 1))
        for point in zip(traces, determinants, strict=True)
    ]
    stable = np.array([found.value("spectral_radius") < 1 for found in spectra])
    spirals = stable & [0 < found.value("theta_degrees") < 180 for found in spectra]
    inside = (determinants < 1) & (determinants > np.abs(traces) - 1)
    curves = {
        "trace": traces,
        "spiral_sinks": np.where(spirals, determinants, np.nan),
        "other_sinks": np.where(stable & ~spirals, determinants, np.nan),
        "edge": np.abs(traces) - 1,
        "parabola": traces**2 / 4,
    }
    misplaced = exact_lists(
        triangle=np.sum(stable != inside),
        above=np.sum(spirals != (inside & (determinants > curves["parabola"]))),
    )
    arrays = {name: LabelledArray(curve, ("point",), "exact") for name, curve in curves.items()}
    return Result("", misplaced, arrays=arrays)


def _map(found: Result) -> list[Check]:
    return [
        at_least("reached", "Share of matrices reached", mean_of(array_of(found, "reached")), 1),
        *corrected(
            at_least(
                "reached_flipped",
                "Share reached after the flip",
                measured(array_of(found, "reached_flipped").mean(), "exact"),
                1,
            ),
            equal(
                "same_response",
                "a_s before and after the flip",
                array_of(found, "response_change"),
                0,
            ),
        ),
    ]


_GROWTH = drawing(
    "The loss on a long sequence",
    "The median over twenty random networks at each spectral radius.",
    plots.plot_curves,
    long_sequences,
    x="step",
    curves={"stable": "ρ = 0.9", "edge": "ρ = 1", "unstable": "ρ = 1.002"},
    xlabel="step t",
    ylabel="expected loss",
    log="xy",
)

CLAIMS = (
    Claim(
        id="memory-divergence",
        where="§3.3.2, first proof",
        says="With a spectral radius of 1 or more, the loss almost surely grows without end.",
        test="Twenty random networks at ρ = 1 and at 1.002, for 4,000 steps. A sum that converges "
        "gains less over each doubling of t, and one that grows in a line gains twice as much.",
        needs=[long_sequences],
        judge=lambda runs: [
            at_least(
                "growth",
                "Σa_s² gained over the last doubling of t, over the one before",
                pick(runs, "growth"),
                1,
            )
        ],
        drawings=[_GROWTH],
        tolerance_source="ours after the result",
    ),
    Claim(
        id="memory-convergence",
        where="§3.3.2, second proof",
        says="With a spectral radius below 1, the loss at step t and its mean over steps converge "
        "to the same limit.",
        test="Twenty random networks at ρ = 0.9 for 4,000 steps, against the limit from a Lyapunov "
        "equation.",
        needs=[long_sequences],
        judge=lambda runs: [
            near(
                "last", "Loss at the last step, over the limit", pick(runs, "last_ratio"), 1, 1e-9
            ),
            near("mean", "Mean loss, over the limit", pick(runs, "mean_ratio"), 1, 0.01),
        ],
        drawings=[_GROWTH],
        tolerance_source="ours after the result",
    ),
    Claim(
        id="memory-trace-map",
        where="§3.3.2, the map φ",
        says="A map from two free numbers is a bijection onto the 2 × 2 matrices of a given trace "
        "and determinant.",
        test="Solving for those two numbers, for 200 random matrices.",
        correction="It reaches only those with a positive lower left entry. Flipping the second "
        "unit's sign brings almost any other there, with the same impulse response.",
        remark="The landscapes that the thesis draws with it are therefore unaffected.",
        needs=[matrix_map],
        judge=_map,
        drawings=[
            drawing(
                "Which matrices the map reaches",
                "A dot is a matrix, at 1 if it is reached and at 0 if not.",
                plots.plot_curves,
                matrix_map,
                x="lower_left",
                curves={"reached": "reached"},
                dots=["reached"],
                xlabel="lower left entry",
                ylabel="reached",
            )
        ],
        tolerance_source="ours before the result",
    ),
    Claim(
        id="memory-fig-3.3",
        where="Figure 3.3",
        says="Stable two-unit systems fill a triangle of the trace–determinant plane, and spiral "
        "sinks are its part above the parabola δ = τ²/4.",
        test="The eigenvalues of networks at 600 random points of the plane.",
        needs=[classified_plane],
        judge=lambda plane: [
            at_most(
                "triangle", "Points on the wrong side of the triangle", pick(plane, "triangle"), 0
            ),
            at_most(
                "parabola", "Points on the wrong side of the parabola", pick(plane, "above"), 0
            ),
        ],
        drawings=[
            drawing(
                "The stable networks",
                "Dots are sorted by their eigenvalues, and the lines are the thesis's.",
                plots.plot_curves,
                classified_plane,
                x="trace",
                curves={
                    "spiral_sinks": "spiral sinks",
                    "other_sinks": "other sinks",
                    "edge": "δ = |τ| − 1",
                    "parabola": "δ = τ²/4",
                },
                dots=["spiral_sinks", "other_sinks"],
                levels={"δ = 1": 1},
                xlabel="trace τ",
                ylabel="determinant δ",
            )
        ],
        tolerance_source="the paper's words",
    ),
)
