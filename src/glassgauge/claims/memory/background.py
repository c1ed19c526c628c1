"""What chapter 2 recalls of echo states, capacity and embeddings."""

import numpy as np
from scipy.optimize import minimize
from scipy.spatial.distance import pdist

from glassgauge import Result, memory, plots
from glassgauge.claims.checks import (
    Check,
    Floats,
    array_of,
    at_most,
    corrected,
    exact_lists,
    measured,
    near,
    noted,
    pick,
)
from glassgauge.claims.claim import Claim, drawing
from glassgauge.claims.lab import Lab, experiment
from glassgauge.claims.memory.common import random_network

# Four points on a ring, one step from their neighbours and two from the opposite point.
_RING = np.array([1.0, 2, 1, 1, 2, 1])
_EPSILON = 0.1


@experiment
def fading_start(lab: Lab) -> Result:
    rng, steps = np.random.default_rng(lab.seed), 400
    inputs = np.repeat(rng.random((1, steps, 1)), 2, axis=0)
    inputs[1, 0] += 1  # The two runs differ only in where they start.
    gaps = {}
    for name, radius in (("stable", 0.9), ("unstable", 1.02)):
        states = np.array([random_network(rng, radius, 8).states(inputs) for _ in range(20)])
        apart = np.linalg.norm(states[:, 1] - states[:, 0], axis=-1)
        gaps[name] = np.maximum((apart / apart[:, :1]).max(axis=0), 1e-16)
    return Result("", exact_lists(step=np.arange(steps), **gaps))


@experiment
def capacity_by_size(lab: Lab) -> Result:
    rng, sizes = np.random.default_rng(lab.seed), np.array([2, 5, 10, 20, 50, 100])
    models = [random_network(rng, 0.9, size) for size in sizes]
    curves = [array_of(memory.memory_capacity(m, max_lag=999), "capacity_per_lag") for m in models]
    totals = np.sum(curves, axis=1)
    krylov = [memory.feature_vectors(model, 1000)[:, :, 0] for model in models]
    usual = np.array([np.sum(np.linalg.pinv(rows.T @ rows) * (rows.T @ rows)) for rows in krylov])
    # Up to ten units, orthonormalising the feature vectors directly is still accurate.
    direct = [np.sum(np.linalg.qr(rows)[0] ** 2, axis=1) for rows in krylov[:3]]
    regressed = [
        memory.measured_memory(m, seed=lab.seed).measures["capacity_total"] for m in models[:3]
    ]
    measures = {
        **exact_lists(units=sizes, capacity=totals, excess=totals - sizes),
        "lag_gap": measured(np.abs(np.subtract(direct, curves[:3])).max(), "exact"),
        "by_gramian": measured(usual, "approximation", np.abs(totals - usual)),
        "regressed": measured(
            [each.value for each in regressed] - sizes[:3],
            "estimate",
            [each.error for each in regressed],
        ),
    }
    return Result("", measures)


@experiment
def embeddings(lab: Lab) -> Result:
    rng, dimensions = np.random.default_rng(lab.seed), [1, 2, 3, 4, 6]

    def least_distortion(size: int) -> float:
        def room(unknowns: Floats) -> Floats:
            stretch = pdist(unknowns[1:].reshape(4, size)) / _RING - 1
            return np.concatenate([unknowns[0] - stretch, unknowns[0] + stretch])

        limits = {"type": "ineq", "fun": room}
        starts = rng.standard_normal((8, 1 + 4 * size))
        fits = (minimize(lambda unknowns: unknowns[0], x, constraints=limits) for x in starts)
        return min(float(fit.x[0] - room(fit.x).min()) for fit in fits)

    points = rng.standard_normal((100, 4000))
    size = int(np.ceil(4 * np.log(len(points)) / (_EPSILON**2 * 2 - _EPSILON**3 * 8 / 3)))
    projected = points @ rng.standard_normal((points.shape[1], size)) / np.sqrt(size)
    measures = {
        **exact_lists(dimension=dimensions),
        "ring": measured([least_distortion(size) for size in dimensions], "estimate"),
        # In any Euclidean space, the squared diagonals sum to no more than the squared sides.
        "ring_bound": measured(np.floor(1e6 * (2**0.5 - 1) / (2**0.5 + 1)) / 1e6, "bound"),
        "projected": measured(np.abs(pdist(projected) / pdist(points) - 1).max(), "estimate"),
        "projected_dimension": measured(size, "exact"),
    }
    return Result("", measures)


def _embedding(found: Result) -> list[Check]:
    best = measured(array_of(found, "ring").min(), "estimate")
    return [
        at_most("ring", "Least distortion found for the ring", best, _EPSILON),
        noted("ring_bound", "Its proved least, in any dimension", pick(found, "ring_bound")),
        *corrected(
            at_most(
                "euclidean",
                "Distortion of the Euclidean points",
                pick(found, "projected"),
                _EPSILON,
            )
        ),
        noted("dimension", "Dimensions they were projected to", pick(found, "projected_dimension")),
    ]


_CAPACITY = drawing(
    "Capacity against size",
    "Both curves are for the same reservoirs. Any gap between them is rounding.",
    plots.plot_curves,
    capacity_by_size,
    x="units",
    curves={"capacity": "from the poles", "by_gramian": "from the Gramian's pseudo-inverse"},
    ylabel="total capacity",
)

CLAIMS = (
    Claim(
        id="memory-echo-state",
        where="§2.1.2",
        says="A linear recurrence forgets its starting state if its spectral radius is below 1.",
        test="Twenty random eight-unit networks at ρ = 0.9, each run for 400 steps from two "
        "starts.",
        needs=[fading_start],
        judge=lambda run: [
            at_most("left", "Largest share of the difference left", pick(run, "stable", -1), 1e-9)
        ],
        drawings=[
            drawing(
                "Two starts, one input",
                "The distance between the two runs, for the network that keeps most of it.",
                plots.plot_curves,
                fading_start,
                x="step",
                curves={"stable": "ρ = 0.9", "unstable": "ρ = 1.02"},
                ylabel="distance ÷ distance at the start",
                log="y",
            )
        ],
        tolerance_source="ours before the result",
    ),
    Claim(
        id="memory-capacity-bound",
        where="§2.1.2",
        says="A linear reservoir's memory capacity is at most its number of units.",
        test="Gaussian reservoirs at ρ = 0.9, by held-out regression for 2 to 10 units. The exact "
        "capacity, for 2 to 100, is shown and not judged: its method assumes the bound.",
        remark="The thesis recalls this from Jaeger. We count the current input too, which can "
        "only add.",
        needs=[capacity_by_size],
        judge=lambda found: [
            at_most("regressed", "Measured capacity less units", pick(found, "regressed"), 0.25),
            # A sum over one orthonormal function a pole, which could not exceed the bound.
            noted("excess", "Exact capacity less units", pick(found, "excess")),
        ],
        drawings=[_CAPACITY],
        tolerance_source="ours after the result",
    ),
    Claim(
        id="memory-lemma-2.1.1",
        where="Lemma 2.1.1",
        says="For any ε, any n points of a metric space fit in O(log n/ε²) dimensions with their "
        "distances kept to within 1 ± ε.",
        test="At ε = 0.1: the best embedding of four points on a ring, with distances counted in "
        "steps, and a random projection of 100 points from 4,000 dimensions.",
        correction="The points must lie in a Euclidean space.",
        remark="The lemma of Johnson and Lindenstrauss is the Euclidean one, and that is the case "
        "that superposition needs.",
        needs=[embeddings],
        judge=_embedding,
        drawings=[
            drawing(
                "Embedding a ring of four",
                "The least distortion that a search finds. The lemma needs it to fall below ε.",
                plots.plot_curves,
                embeddings,
                x="dimension",
                curves={"ring": "best embedding"},
                levels={"ε": _EPSILON},
                ylabel="largest relative change of a distance",
            )
        ],
        tolerance_source="ours after the result",
    ),
)

OURS = (
    Claim(
        id="memory-exact-capacity",
        where="Capacity without rounding",
        ours=True,
        says="A Gaussian reservoir's capacity equals its number of units, and can be computed to "
        "that accuracy in float64.",
        test="Reservoirs of 2 to 100 units at ρ = 0.9: the sum over lags of a curve found from an "
        "orthonormal basis of their poles.",
        needs=[capacity_by_size],
        judge=lambda found: [
            near("shortfall", "Capacity less units", pick(found, "excess"), 0, 1e-8),
            at_most(
                "lags",
                "Largest gap at one lag from a direct QR, up to 10 units",
                pick(found, "lag_gap"),
                1e-8,
            ),
            noted("usual", "The usual formula at 100 units", pick(found, "by_gramian", -1)),
        ],
        drawings=[_CAPACITY],
        tolerance_source="ours before the result",
    ),
)
