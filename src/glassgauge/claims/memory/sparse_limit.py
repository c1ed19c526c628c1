"""A ReLU read-out on rare inputs: the approximation of §4.1.2, and §4.1.3."""

import numpy as np

from glassgauge import Result, memory, plots
from glassgauge.claims.checks import (
    Check,
    agrees,
    array_of,
    at_least,
    at_most,
    corrected,
    exact_lists,
    measured,
    pick,
)
from glassgauge.claims.claim import Claim, drawing
from glassgauge.claims.lab import Lab, experiment
from glassgauge.claims.memory.common import delay_line
from glassgauge.models import DelayTask, SparseInput

_RESPONSE, _DELAY = np.array([0.3, -0.4, 0.7, 0.2, 0.1, 0.3, -0.2, 0.1]), 2


@experiment
def sparse_formulas(lab: Lab) -> Result:
    """The approximation's printed lines at each t > k, in units of pν, beside the exact loss."""
    task, seen = DelayTask(_DELAY, len(_RESPONSE) - 1, SparseInput(0.999)), _RESPONSE.clip(0)
    exact = array_of(memory.relu_loss(delay_line(_RESPONSE, "relu"), task), "loss_per_step")
    steps, squares = np.arange(_DELAY, task.length) + 1, np.cumsum(seen**2)
    lists = exact_lists(
        step=steps,
        exact=exact[_DELAY:] / task.inputs.mean_square,
        one_cross_term=1 - seen[_DELAY] + squares[steps],
        one_lag_too_many=1 - 2 * seen[_DELAY] + squares[steps],
        corrected=1 - 2 * seen[_DELAY] + squares[steps - 1],
    )
    return Result("", lists)


@experiment
def approximation_errors(lab: Lab) -> Result:
    lab.shortcut("The exact loss stands in for 100,000 sampled sequences.")
    return memory.approximation_error(
        sparsities=(0.0, 0.5, 0.9, 0.95, 0.99, 0.999),
        models=lab.size("networks", full=500, quick=60),
        seed=lab.seed,
        threads=lab.threads,
    )


@experiment
def half_space(lab: Lab) -> Result:
    tasks = [DelayTask(3, inputs=SparseInput(1 - p)) for p in np.geomspace(1e-4, 1, 9)]

    def shares(others: float) -> list[float]:
        model = delay_line([others] * 3 + [1], "relu")
        return [memory.relu_loss(model, t).value("loss") / t.zero_predictor_loss(1) for t in tasks]

    densities = [task.sparse_inputs.density for task in tasks]
    return Result("", exact_lists(density=densities, behind=shares(-0.5), ahead=shares(0.5)))


@experiment
def exact_against_sampled(lab: Lab) -> Result:
    """Both exact losses past the thesis: a ReLU read-out, and inputs that come in bursts."""
    settings = np.linspace(0, 0.9, 7)
    families = {
        "relu": (memory.relu_loss, "relu", [SparseInput(s) for s in settings]),
        "bursts": (
            memory.linear_loss,
            "linear",
            [SparseInput(0.7, persistence=s) for s in settings],
        ),
    }
    measures = exact_lists(setting=settings)
    for name, (formula, readout, inputs) in families.items():
        model, tasks = (
            delay_line(_RESPONSE, readout),
            [DelayTask(_DELAY, 12, each) for each in inputs],
        )
        sampled = [
            memory.sampled_loss(model, task, samples=50_000, seed=lab.seed).measures["loss_sampled"]
            for task in tasks
        ]
        measures[name] = measured([formula(model, task).value("loss") for task in tasks], "exact")
        measures[f"{name}_sampled"] = measured(
            [each.value for each in sampled], "estimate", [each.error for each in sampled]
        )
    return Result("", measures)


def _formula(found: Result) -> list[Check]:
    def close(name: str, what: str) -> Check:
        error = np.abs(array_of(found, name) / array_of(found, "exact") - 1).max()
        return at_most(name, f"{what}: largest relative error", measured(error, "exact"), 0.01)

    return [
        close("one_cross_term", "The line with −pν·ReLU(a_k)"),
        close("one_lag_too_many", "The final form, summed to t"),
        *corrected(close("corrected", "Corrected")),
    ]


def _figure_4_1(found: Result) -> list[Check]:
    sparse = np.mean(array_of(found, "relative_error")[3] < 0.05)
    return [
        at_least(
            "dense",
            "Error on dense inputs, ρ ≥ 0.75",
            pick(found, "relative_error", 0, slice(1, None)),
            0.1,
        ),
        at_least(
            "sparse",
            "Share of radii with an error under 5% at p = 0.05",
            measured(sparse, "estimate"),
            0.5,
        ),
        at_most(
            "sparsest",
            "Error at p = 0.001, ρ ≤ 0.95",
            pick(found, "relative_error", -1, slice(-1)),
            0.01,
        ),
    ]


def _exact_loss(family: str, xlabel: str, *, id: str, where: str, says: str) -> Claim:
    sampled = f"{family}_sampled"
    return Claim(
        id=id,
        where=where,
        ours=True,
        says=says,
        test=f"The exact loss against 50,000 sampled sequences, at seven values of the {xlabel}.",
        needs=[exact_against_sampled],
        judge=lambda found: [
            agrees("gap", "The exact loss", array_of(found, family), pick(found, sampled))
        ],
        drawings=[
            drawing(
                "Exact and sampled",
                "The dots come from running the network.",
                plots.plot_curves,
                exact_against_sampled,
                x="setting",
                curves={family: "exact", sampled: "sampled"},
                dots=[sampled],
                xlabel=xlabel,
                ylabel="loss",
            )
        ],
        tolerance_source="ours before the result",
    )


CLAIMS = (
    Claim(
        id="memory-sparse-loss",
        where="§4.1.2, the approximation",
        says="For rare inputs, a ReLU read-out loses about pν − pν·ReLU(a_k) + pν·Σ ReLU(a_s)², "
        "summed to s = t.",
        test="The printed lines against the exact loss of an eight-lag response at p = 0.001, for "
        "t > k.",
        correction="The middle term is −2pν·ReLU(a_k), and the sum ends at t − 1.",
        remark="The thesis's final form has the factor of 2, and the extra lag fades for large t.",
        needs=[sparse_formulas],
        judge=_formula,
        drawings=[
            drawing(
                "The approximation at each step",
                "A right formula passes through the dots.",
                plots.plot_curves,
                sparse_formulas,
                x="step",
                curves={
                    "one_cross_term": "with −ReLU(a_k)",
                    "one_lag_too_many": "summed to t",
                    "corrected": "corrected",
                    "exact": "exact",
                },
                dots=["exact"],
                xlabel="step t",
                ylabel="loss ÷ pν",
            )
        ],
        tolerance_source="ours after the result",
    ),
    Claim(
        id="memory-fig-4.1",
        where="Figure 4.1",
        says="The approximation is off by over 10% on dense inputs for ρ ≥ 0.75, by under 5% for "
        "most ρ once p < 0.1, and by almost nothing at the highest sparsity.",
        test="Its corrected form against the exact loss, for random two-unit networks at k = 5 and "
        "five spectral radii.",
        needs=[approximation_errors],
        judge=_figure_4_1,
        drawings=[
            drawing(
                "The approximation's error",
                "A slope of 1 is an error in proportion to p.",
                plots.plot_approximation_error,
                approximation_errors,
            )
        ],
        tolerance_source="ours after the result",
    ),
    Claim(
        id="memory-fig-4.2",
        where="Figure 4.2",
        says="As inputs grow rare, features in the half-space opposite a ReLU read-out cease to "
        "cost anything.",
        test="The exact loss of a perfect 3-delay response whose three earlier lags are set to "
        "−0.5, or to +0.5.",
        needs=[half_space],
        judge=lambda found: [
            at_most(
                "behind",
                "Loss at p = 0.0001 with them in the half-space, over that of answering 0",
                pick(found, "behind", 0),
                0.001,
            ),
            at_least("ahead", "The same with them outside it", pick(found, "ahead", 0), 0.1),
        ],
        drawings=[
            drawing(
                "The cost of three earlier features",
                "A cost that falls with p vanishes in the sparse limit.",
                plots.plot_curves,
                half_space,
                x="density",
                curves={"behind": "in the half-space", "ahead": "outside it"},
                xlabel="p",
                ylabel="loss ÷ loss of always answering 0",
                log="xy",
            )
        ],
        tolerance_source="ours after the result",
    ),
)

OURS = (
    _exact_loss(
        "relu",
        "sparsity",
        id="memory-exact-relu-loss",
        where="The ReLU loss, exactly",
        says="A ReLU read-out's loss can be computed exactly at every sparsity, not just in the "
        "limit.",
    ),
    _exact_loss(
        "bursts",
        "persistence",
        id="memory-correlated-inputs",
        where="Correlated inputs",
        says="The linear loss stays exact for inputs that come in bursts, given their "
        "autocovariance.",
    ),
)
