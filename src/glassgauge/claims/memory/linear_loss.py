"""The linear loss and its rewritings: §3.1, §3.2 and appendix A.1."""

from itertools import product

import numpy as np

from glassgauge import Measure, Result, memory, plots
from glassgauge.claims.checks import (
    ROUNDING,
    Check,
    agrees,
    array_of,
    at_most,
    corrected,
    equal,
    exact_lists,
    measured,
    near,
    noted,
    pick,
)
from glassgauge.claims.claim import Claim, Drawing, drawing
from glassgauge.claims.lab import Lab, experiment
from glassgauge.claims.memory.common import delay_line, random_network
from glassgauge.models import DelayTask, SparseInput

_RESPONSE, _DELAY = np.array([0.3, -0.4, 0.7, 0.2, 0.1, 0.0, 0.0, 0.0]), 2
_EXAMPLE = "a = (0.3, −0.4, 0.7, 0.2, 0.1) and k = 2"


@experiment
def unrolled_state(lab: Lab) -> Result:
    rng = np.random.default_rng(lab.seed)
    model, inputs = random_network(rng, 0.9, hidden=3), rng.random(30)
    features = memory.feature_vectors(model, len(inputs))[:, :, 0]
    unrolled = [inputs[: step + 1][::-1] @ features[: step + 1] for step in range(len(inputs))]
    rolled = model.states(inputs[None, :, None])[0]
    lists = exact_lists(
        step=np.arange(len(inputs)) + 1,
        rolled=rolled[:, 0],
        unrolled=np.array(unrolled)[:, 0],
        gaps=np.abs(rolled - unrolled).max(axis=1),
    )
    return Result("", lists)


@experiment
def loss_formulas(lab: Lab) -> Result:
    """Each printed form of the loss at every step, beside the network run on samples."""
    a, task = _RESPONSE, DelayTask(_DELAY, len(_RESPONSE), SparseInput(0.7))
    centred = DelayTask(_DELAY, len(a), SparseInput(0.7, "gaussian"))
    m, pv, steps = task.inputs.mean, task.inputs.mean_square, np.arange(len(a)) + 1
    late, on_target = steps > _DELAY, a[_DELAY]
    sums, squares = np.cumsum(a), np.cumsum(a**2)
    strays, stray_squares = sums - late * on_target, squares - late * on_target**2
    simple = late * (on_target - 1) ** 2 + stray_squares
    means = m**2 * (sums**2 - squares - 2 * late * strays)
    lists = exact_lists(
        step=steps,
        star=pv * simple + means,
        plus_sign=late * pv * (1 + 2 * on_target) + pv * squares + means,
        minus_sign=late * pv * (1 - 2 * on_target) + pv * squares + means,
        dagger=(pv - m**2) * ((on_target - 1) ** 2 + stray_squares) + m**2 * (sums - 1) ** 2,
        simple=centred.inputs.mean_square * simple,
    )
    for name, each in (("sampled", task), ("sampled_centred", centred)):
        sampled = memory.sampled_loss(delay_line(a), each, samples=400_000, seed=lab.seed)
        lists[name] = sampled.measures["loss_sampled_per_step"]
    return Result("", lists)


@experiment
def perfect_delay_lines(lab: Lab) -> Result:
    delays = list(range(9))
    lines = [(delay_line(np.eye(k + 1)[k]), DelayTask(k)) for k in delays]
    lists = exact_lists(
        delay=delays,
        loss=[memory.linear_loss(*line).value("loss") for line in lines],
        sampled=[memory.sampled_loss(*line, samples=100).value("loss_sampled") for line in lines],
        silent=[task.zero_predictor_loss(1) for _, task in lines],
    )
    return Result("", lists)


@experiment
def terms_against_density(lab: Lab) -> Result:
    densities = np.geomspace(1e-3, 1, 7)
    losses = [
        memory.linear_loss(delay_line(_RESPONSE), DelayTask(_DELAY, inputs=SparseInput(1 - p)))
        for p in densities
    ]
    terms = ("task", "projection", "mean_correction", "composition")
    sizes = {term: [abs(loss.value(f"loss_{term}")) for loss in losses] for term in terms}
    return Result("", exact_lists(density=densities, **sizes))


@experiment
def inputs_together(lab: Lab) -> Result:
    """What the network's own loss holds beyond lone inputs, with every on/off pattern run."""
    model, steps, densities = delay_line(_RESPONSE), len(_RESPONSE), np.geomspace(1e-3, 1, 7)
    patterns = np.array(list(product([0.0, 1.0], repeat=steps)))[:, :, None]
    misses = model.outputs(patterns) - DelayTask(_DELAY, steps).targets(patterns)
    losses, active = np.mean(misses**2, axis=(1, 2)), patterns.sum(axis=(1, 2))
    beyond, terms = [], []
    for p in densities:
        whole = p**active * (1 - p) ** (steps - active) @ losses
        beyond.append(whole - p * losses[active == 1].sum())
        found = memory.linear_loss(model, DelayTask(_DELAY, steps, SparseInput(1 - p, "constant")))
        terms.append(found.value("loss_mean_correction") + found.value("loss_composition"))
    return Result(
        "", exact_lists(density=densities, beyond=np.abs(beyond), gap=np.subtract(beyond, terms))
    )


def _against_sampling(formulas: Result, name: str, what: str) -> Check:
    return agrees(name, what, array_of(formulas, name), formulas.measures["sampled"])


def _dagger(formulas: Result) -> list[Check]:
    late = slice(_DELAY, None)
    dagger, star = array_of(formulas, "dagger")[late], array_of(formulas, "star")[late]
    return [
        _against_sampling(formulas, "dagger", "(†) at every step"),
        *corrected(
            agrees("dagger_late", "(†) for t > k", dagger, pick(formulas, "sampled", late)),
            equal("dagger_is_star", "(†) and (*) for t > k", dagger, star),
        ),
    ]


def _powers(terms: Result, together: Result) -> list[Check]:
    def power(found: Result, *names: str) -> Measure:
        logs = np.log(array_of(found, "density"))
        slopes = [np.polyfit(logs, np.log(array_of(found, name)), 1)[0] for name in names]
        return measured(slopes, "exact")

    return [
        equal("rest", "That rest, and terms (iii) and (iv)", array_of(together, "gap"), 0),
        near("rest_order", "Power of p in the rest", power(together, "beyond"), 2, 1e-6),
        noted("first_order", "Power of p in terms (i), (ii)", power(terms, "task", "projection")),
        noted("second_order", "In (iii), (iv)", power(terms, "mean_correction", "composition")),
    ]


def _loss_by_step(title: str, sampled: str = "sampled", **curves: str) -> list[Drawing]:
    return [
        drawing(
            title,
            "The dots come from running the network. A right formula passes through them.",
            plots.plot_curves,
            loss_formulas,
            x="step",
            curves=curves | {sampled: "sampled"},
            dots=[sampled],
            xlabel="step t",
            ylabel="expected loss",
        )
    ]


UNROLLING = Claim(
    id="memory-fig-2.1",
    where="Figure 2.1 and §3.1.1",
    says="A linear RNN unrolls into a sum of past inputs, each along its own vector w_s.",
    test="A random three-unit network, stepped through 30 inputs and summed from its w_s.",
    needs=[unrolled_state],
    judge=lambda run: [equal("state_gap", "The two states", array_of(run, "gaps"), 0, 1e-10)],
    drawings=[
        drawing(
            "Rolled and unrolled",
            "The first unit's state, found both ways.",
            plots.plot_curves,
            unrolled_state,
            x="step",
            curves={"rolled": "stepped", "unrolled": "Σ w_s·x(t − s)"},
            dots=["unrolled"],
            ylabel="state",
        )
    ],
    tolerance_source="ours before the result",
)

CLAIMS = (
    Claim(
        id="memory-eq-star",
        where="Equation (*)",
        says="A linear RNN's expected loss is exactly the sum of four terms: task error, "
        "projection interference, mean correction and composition interference.",
        test=f"The formula against 400,000 sampled sequences, for {_EXAMPLE} at p = 0.3.",
        needs=[loss_formulas],
        judge=lambda formulas: [_against_sampling(formulas, "star", "(*)")],
        drawings=_loss_by_step("The four terms, summed", star="(*)"),
        tolerance_source="ours before the result",
    ),
    Claim(
        id="memory-eq-star-sign",
        where="The line before (*)",
        says="On the way to (*), the output feature adds +2pν·a_k to the loss.",
        test=f"That line against 400,000 sampled sequences, for {_EXAMPLE} at p = 0.3.",
        correction="The term is −2pν·a_k.",
        remark="The slip is in this one line: (*) itself has the right sign.",
        needs=[loss_formulas],
        judge=lambda formulas: [
            _against_sampling(formulas, "plus_sign", "With +"),
            *corrected(_against_sampling(formulas, "minus_sign", "With −")),
        ],
        drawings=_loss_by_step("The two signs", plus_sign="as printed", minus_sign="corrected"),
        tolerance_source="ours before the result",
    ),
    Claim(
        id="memory-delay-line",
        where="§3.2.3",
        says="With k + 1 units, a shift matrix solves the k-delay task with no loss.",
        test="Shift matrices for k = 0 to 8, by the exact loss and by running them.",
        needs=[perfect_delay_lines],
        judge=lambda lines: [
            at_most("exact_loss", "Exact loss", pick(lines, "loss"), ROUNDING),
            at_most("run_loss", "Loss on 100 sequences", pick(lines, "sampled"), ROUNDING),
        ],
        drawings=[
            drawing(
                "A perfect delay line",
                "Its loss, beside that of always answering 0.",
                plots.plot_curves,
                perfect_delay_lines,
                x="delay",
                curves={"loss": "shift matrix", "silent": "answering 0"},
                ylabel="loss",
            )
        ],
        tolerance_source="ours before the result",
    ),
    Claim(
        id="memory-eq-double-star",
        where="Equation (**)",
        says="For inputs of mean 0 the loss is proportional to (a_k − 1)² plus the other a_s².",
        test=f"The formula against 400,000 sequences of sparse Gaussian inputs, for {_EXAMPLE}.",
        needs=[loss_formulas],
        judge=lambda run: [
            agrees("simple", "pν·(**)", array_of(run, "simple"), pick(run, "sampled_centred"))
        ],
        drawings=_loss_by_step("The simple form", "sampled_centred", simple="pν·(**)"),
        tolerance_source="ours before the result",
    ),
    Claim(
        id="memory-sparse-terms",
        where="§3.2.4",
        says="Mean correction and composition interference shrink as p², and the other two terms "
        "as p, so only the latter matter for very sparse inputs.",
        test=f"The network with {_EXAMPLE}, run on every pattern of inputs of 0 and 1, from p = "
        "0.001 to 1. Lone inputs give p times their own loss, and the rest should be those two "
        "terms.",
        needs=[terms_against_density, inputs_together],
        judge=_powers,
        drawings=[
            drawing(
                "The terms against density",
                "On logarithmic axes, a term's slope is its power of p.",
                plots.plot_curves,
                terms_against_density,
                x="density",
                curves={
                    "task": "task",
                    "projection": "projection",
                    "mean_correction": "mean correction",
                    "composition": "composition",
                },
                xlabel="p",
                ylabel="size of the term",
                log="xy",
            )
        ],
        tolerance_source="ours before the result",
    ),
    Claim(
        id="memory-eq-dagger",
        where="Equation (†) and appendix A.1",
        says="The loss at step t is also the input's variance times (**), plus m²·(Σa_s − 1)², "
        "where m is the input's mean.",
        test=f"The formula against (*) and 400,000 sampled sequences, for {_EXAMPLE} at p = 0.3.",
        correction="It is the loss for t > k only.",
        remark="The thesis says as much of (*), and uses (†) only for large t.",
        needs=[loss_formulas],
        judge=_dagger,
        drawings=_loss_by_step("(†) at each step", dagger="(†)"),
        tolerance_source="ours before the result",
    ),
)
