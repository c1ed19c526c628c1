"""When inputs are rare enough to be taken one at a time: §4.1.1, §4.1.2 and appendix A.2."""

import numpy as np
from scipy.stats import binom

from glassgauge import Result, memory, plots
from glassgauge.claims.checks import (
    Check,
    Floats,
    array_of,
    at_least,
    at_most,
    corrected,
    equal,
    exact_lists,
    near,
    noted,
    pick,
)
from glassgauge.claims.claim import Claim, drawing
from glassgauge.claims.lab import Lab, experiment
from glassgauge.claims.memory.common import random_network
from glassgauge.models import Rnn

_EPSILON, _RADIUS, _RISK = 0.01, 0.9, 0.01


@experiment
def relu_of_product(lab: Lab) -> Result:
    """Enumerated over Z in {0, 1} and A in {−1, 1}, each even, as their correlation varies."""
    correlations, z, a = np.linspace(-1, 1, 9), np.array([0, 0, 1, 1]), np.array([-1, 1, -1, 1])
    chances = (1 + correlations[:, None] * a * (2 * z - 1)) / 4
    product = (chances @ a.clip(0)) * (chances @ z)
    return Result(
        "", exact_lists(correlation=correlations, joint=chances @ (a * z).clip(0), product=product)
    )


@experiment
def memory_windows(lab: Lab) -> Result:
    couplings = [0, 0.1, 0.3, 1, 3, 10]
    models = [Rnn([[_RADIUS, coupling], [0, _RADIUS]], [0, 1]) for coupling in couplings]
    windows = [memory.memory_window(m, epsilon=_EPSILON).value("memory_window") for m in models]
    printed = int(np.ceil(np.log(_EPSILON) / np.log(_RADIUS)))

    def norm(model: Rnn, power: int) -> float:
        return float(np.linalg.norm(np.linalg.matrix_power(model.W_h, power), 2))

    lists = exact_lists(
        coupling=couplings,
        window=windows,
        printed=[printed] * len(models),
        left_at_printed=[norm(model, printed) for model in models],
        left_from_window=[
            max(norm(model, window + more) for more in range(50))
            for model, window in zip(models, windows, strict=True)
        ],
    )
    return Result("", lists)


@experiment
def random_windows(lab: Lab) -> Result:
    """The true window of random matrices, beside what their eigenvalues and vectors predict."""
    rng, rows = np.random.default_rng(lab.seed), []

    def true_and_predicted(W_h: Floats, condition: float) -> tuple[int, float]:
        found = memory.memory_window(Rnn(W_h, np.ones(len(W_h))), epsilon=_EPSILON)
        radius = np.abs(np.linalg.eigvals(W_h)).max()
        return found.value("memory_window"), np.ceil(np.log(_EPSILON / condition) / np.log(radius))

    for hidden in np.repeat([2, 4, 8], 10):
        W_h = random_network(rng, rng.uniform(0.5, 0.95), hidden).W_h
        basis = np.linalg.qr(W_h)[0]
        symmetric = basis * rng.uniform(-0.95, 0.95, hidden) @ basis.T
        rotation = rng.uniform(0.5, 0.95) * basis
        normal = [np.subtract(*true_and_predicted(each, 1)) for each in (symmetric, rotation)]
        window, shortest = true_and_predicted(W_h, 1)
        _, longest = true_and_predicted(W_h, np.linalg.cond(np.linalg.eig(W_h)[1]))
        rows.append([np.abs(normal).max(), window - shortest, longest - window])
    normal_gap, over_printed, under_bound = np.transpose(rows)
    return Result(
        "", exact_lists(normal_gap=normal_gap, over_printed=over_printed, under_bound=under_bound)
    )


@experiment
def overlap_chances(lab: Lab) -> Result:
    window, densities = 44, np.geomspace(1e-5, 0.1, 9)
    exact, leading = binom.sf(1, window, densities), densities**2 * window * (window - 1) / 2
    return Result(
        "", exact_lists(density=densities, exact=exact, leading=leading, ratio=leading / exact)
    )


@experiment
def safe_densities(lab: Lab) -> Result:
    radii = np.linspace(0.3, 0.99, 70)
    unrounded = np.log(_EPSILON) / np.log(radii)
    windows = np.ceil(unrounded)
    first, second = np.sqrt(2 * _RISK / (windows * (windows - 1))), np.sqrt(2 * _RISK) / unrounded
    lists = exact_lists(
        radius=radii,
        ratio=first / second,
        first_risk=binom.sf(1, windows, first),
    )
    return Result("", lists)


def _window(found: Result, random: Result) -> list[Check]:
    return [
        at_most(
            "printed",
            "‖W_h^s‖ at the printed window (we allow 2ε)",
            pick(found, "left_at_printed"),
            2 * _EPSILON,
        ),
        *corrected(
            near(
                "normal",
                "The window at c = 0, which should be the printed one",
                pick(found, "window", 0),
                found.value("printed")[0],
                0,
            ),
            equal(
                "random_normal",
                "True and printed windows of 60 normal matrices",
                array_of(random, "normal_gap"),
                0,
            ),
            at_least(
                "over_printed",
                "True less printed window, for 30 Gaussian matrices",
                pick(random, "over_printed"),
                0,
            ),
            at_least("under_bound", "The limit from κ less it", pick(random, "under_bound"), 0),
        ),
        noted("windows", "The true windows, at each c", pick(found, "window")),
        noted("true", "‖W_h^s‖ from those on", pick(found, "left_from_window")),
    ]


def _product(found: Result) -> list[Check]:
    joint, product = array_of(found, "joint"), array_of(found, "product")
    apart = array_of(found, "correlation") == 0
    return [
        equal("any", "The two sides, at any correlation", joint, product),
        *corrected(
            equal(
                "independent",
                "The two sides, for independent A and Z",
                joint[apart],
                product[apart],
            )
        ),
    ]


def _safe(found: Result) -> list[Check]:
    what = "Exact chance of an overlap at the first limit"
    return [
        at_most("risk", what, pick(found, "first_risk"), _RISK),
        at_most("order", "The first limit over the second", pick(found, "ratio"), 1),
        *corrected(
            at_most("risk_kept", what, pick(found, "first_risk"), _RISK),
            near(
                "alike",
                "The first limit over the second, for ρ ≥ 0.7",
                pick(found, "ratio", array_of(found, "radius") >= 0.7),
                1,
                0.05,
            ),
        ),
    ]


CLAIMS = (
    Claim(
        id="memory-relu-product",
        where="§4.1.1",
        says="For Z ≥ 0 and an arbitrary random A, E[ReLU(AZ)] = E[ReLU(A)]·E[Z].",
        test="Both sides by enumeration, for two-valued A and Z with every degree of correlation.",
        correction="A must be independent of Z.",
        remark="The thesis goes on to use only a constant A.",
        needs=[relu_of_product],
        judge=_product,
        drawings=[
            drawing(
                "The two sides",
                "They should coincide.",
                plots.plot_curves,
                relu_of_product,
                x="correlation",
                curves={"joint": "E[ReLU(AZ)]", "product": "E[ReLU(A)]·E[Z]"},
                xlabel="correlation of A and Z",
                ylabel="expectation",
            )
        ],
        tolerance_source="ours before the result",
    ),
    Claim(
        id="memory-window",
        where="§4.1.2",
        says="After log ε/log ρ steps, what is left of an input is about ε or less.",
        test="Powers of [[0.9, c], [0, 0.9]] at ε = 0.01, for c from 0 to 10, and of random "
        "matrices. The true window is the first s from which ‖W_h^s‖ stays at most ε.",
        correction="That is so for normal matrices. For others it is the least that the window can "
        "be, and eigenvectors of condition number κ can lengthen it to log(ε/κ)/log ρ.",
        remark="Some finite window exists whenever ρ < 1, which is all that the argument needs.",
        needs=[memory_windows, random_windows],
        judge=_window,
        drawings=[
            drawing(
                "The memory window",
                "Every matrix here has ρ = 0.9.",
                plots.plot_curves,
                memory_windows,
                x="coupling",
                curves={"printed": "log ε/log ρ", "window": "true"},
                xlabel="coupling c",
                ylabel="steps",
            )
        ],
        tolerance_source="ours after the result",
    ),
    Claim(
        id="memory-overlap",
        where="§4.1.2 and appendix A.2",
        says="For small p, two or more inputs share a window of T steps with chance about p²·T(T − "
        "1)/2.",
        test="That formula against the binomial tail, for T = 44 and pT below 0.02.",
        needs=[overlap_chances],
        judge=lambda found: [
            near("ratio", "Formula over exact chance", pick(found, "ratio", slice(4)), 1, 0.02)
        ],
        drawings=[
            drawing(
                "The chance of an overlap",
                "The formula is for the left of the figure, where pT is small.",
                plots.plot_curves,
                overlap_chances,
                x="density",
                curves={"leading": "p²·T(T − 1)/2", "exact": "exact"},
                dots=["exact"],
                xlabel="p",
                ylabel="chance",
                log="xy",
            )
        ],
        tolerance_source="ours after the result",
    ),
    Claim(
        id="memory-safe-density",
        where="§4.1.2, the range of validity",
        says="An overlap has a chance under δ if p is below √(2δ/(T(T − 1))), which in turn is "
        "below √(2δ)·log ρ/log ε.",
        test="Both limits and the binomial tail, at δ = ε = 0.01 and 70 values of ρ from 0.3 to "
        "0.99.",
        correction="The two limits are about equal for long windows, and either can be the larger.",
        remark="Some small enough p always exists, which is what the thesis concludes.",
        needs=[safe_densities],
        judge=_safe,
        drawings=[
            drawing(
                "The two limits on p",
                "As printed, the ratio stays below 1. It jumps as T is rounded up.",
                plots.plot_curves,
                safe_densities,
                x="radius",
                curves={"ratio": "first ÷ second"},
                levels={"equal": 1},
                xlabel="spectral radius ρ",
                ylabel="ratio",
            )
        ],
        tolerance_source="ours after the result",
    ),
)
