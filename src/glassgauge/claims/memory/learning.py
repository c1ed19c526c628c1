"""How a linear network learns, and what a bias does: §3.3.1 and §3.3.3."""

from dataclasses import replace

import numpy as np

import glassgauge
from glassgauge import Result, memory, plots
from glassgauge.claims.checks import (
    Check,
    array_of,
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
from glassgauge.models import DelayTask, Rnn, SparseInput

DELAY, LENGTH, STEPS = 3, 20, 50_000
UNSTATED = (
    "The thesis gives neither its batch size nor its starting weights. We use one sequence a "
    "step, and weights uniform in ±1/√2."
)


def _recorded_run(lab: Lab, *, sparsity: float, bias: bool) -> Result:
    return glassgauge.train_delay(
        delay=DELAY,
        length=LENGTH,
        sparsity=sparsity,
        readout="linear",
        bias=bias,
        models=16,
        steps=STEPS,
        record_every=25,
        seed=lab.seed,
        threads=lab.threads,
    )


@experiment
def learning_plain(lab: Lab) -> Result:
    return _recorded_run(lab, sparsity=0.9, bias=False)


@experiment
def learning_with_bias(lab: Lab) -> Result:
    run, inputs = _recorded_run(lab, sparsity=0.7, bias=True), SparseInput(0.7)
    late = slice(-200, None, 4)  # One record of noisy training would say little.
    weights = zip(
        *(array_of(run, f"recorded_{name}")[late] for name in ("W_h", "W_x", "W_y")), strict=True
    )
    responses = np.array([memory.impulse_response(Rnn(*each), 200).ravel() for each in weights])
    misses = responses - np.eye(200)[DELAY]
    simple = inputs.variance * np.sum(misses**2, axis=1)
    by_step = inputs.variance * np.cumsum(misses[:, :LENGTH] ** 2, axis=1).mean(axis=1)
    extra = {
        "by_step_ratio": mean_of(by_step / array_of(run, "recorded_loss")[late]),
        "bias_gap": mean_of(
            array_of(run, "recorded_bias")[late, 0] + inputs.mean * misses.sum(axis=1)
        ),
        "simple_ratio": mean_of(simple / array_of(run, "recorded_loss")[late]),
    }
    return replace(run, measures=run.measures | extra)


@experiment
def bias_formulas(lab: Lab) -> Result:
    model, inputs = random_network(np.random.default_rng(lab.seed), 0.7), SparseInput(0.7)
    lengths, m = [5, 7, 10, 20, 50, 100, 300], inputs.mean
    a = memory.impulse_response(model, lengths[-1]).ravel()
    weighted = np.array([(length - np.arange(length)) @ a[:length] for length in lengths])

    def best_by_search(length: int) -> float:
        """The lowest point of the parabola through the exact loss at three biases."""
        task = DelayTask(DELAY, length, inputs)
        trials = [Rnn(model.W_h, model.W_x, model.W_y, b_y=[bias]) for bias in (-1, 0, 1)]
        low, middle, high = (memory.linear_loss(trial, task).value("loss") for trial in trials)
        return float((low - high) / (2 * (low - 2 * middle + high)))

    settled = Rnn(model.W_h, model.W_x, model.W_y, b_y=[m * (1 - a.sum())])
    limit = memory.linear_loss(settled, DelayTask(DELAY, lengths[-1], inputs))
    lists = exact_lists(
        length=lengths,
        printed=m - m * weighted / lengths,
        corrected=m * (np.subtract(lengths, DELAY) - weighted) / lengths,
        searched=[best_by_search(length) for length in lengths],
        limit_printed=m * (1 - a.sum()),
        # On long sequences the best bias is its limit plus a multiple of 1/T, which this cancels.
        limit_best=2 * best_by_search(600) - best_by_search(300),
        step=np.arange(30) + 1,
        loss=array_of(limit, "loss_per_step")[:30],
        last_loss=array_of(limit, "loss_per_step")[-1],
        simple=np.full(30, inputs.variance * np.sum((a - np.eye(len(a))[DELAY]) ** 2)),
    )
    return Result("", lists)


def _figure_3_2(run: Result) -> list[Check]:
    gaps = np.abs(array_of(run, "recorded_loss_sampled") / array_of(run, "recorded_loss") - 1)
    features = array_of(run, "feature_vectors")[:12, :, 0]
    units = features / np.linalg.norm(features, axis=1, keepdims=True)
    opposed = measured((units @ units.T).min(), "estimate")
    strongest = measured(np.argmax(array_of(run, "impulse_response")), "estimate")
    last = {
        name: measured(array_of(run, f"recorded_{name}")[-1], "estimate")
        for name in ("theta_degrees", "spectral_radius")
    }
    return [
        at_most(
            "follows",
            "Median relative gap of sampled from expected loss",
            measured(np.median(gaps), "estimate"),
            0.05,
        ),
        near("strongest", "The lag with the largest a_s", strongest, DELAY, 0),
        near("angle", "Degrees between neighbouring features", last["theta_degrees"], 30, 5),
        at_most("antipodal", "Least cosine between two of the first 12 features", opposed, -0.99),
        at_most("radius", "Spectral radius", last["spectral_radius"], 1),
    ]


def _optimal_bias(found: Result) -> list[Check]:
    best = array_of(found, "searched")
    return [
        equal("printed", "Printed and best bias", array_of(found, "printed"), best, 1e-9),
        *corrected(
            equal("corrected", "Corrected and best bias", array_of(found, "corrected"), best, 1e-9)
        ),
    ]


def _figure_3_6(run: Result) -> list[Check]:
    def bias(name: str) -> Check:
        return near(name, "Learnt bias less the limit", pick(run, "bias_gap"), 0, 0.015)

    def loss(name: str, what: str, ratio: str) -> Check:
        return near(name, f"{what}, over the loss", pick(run, ratio), 1, DELAY / LENGTH)

    return [
        bias("bias"),
        loss("limit", "The simple form's limit", "simple_ratio"),
        *corrected(
            bias("bias_kept"), loss("by_step", "Its mean over the 20 steps", "by_step_ratio")
        ),
    ]


DYNAMICS = (
    Claim(
        id="memory-fig-3.2",
        where="Figure 3.2",
        says="Along training, the observed loss follows the expected one. The features end as a "
        "spiral sink about 30° apart, with antipodal pairs, and w_3 highest on the read-out.",
        test="Two linear units at k = 3 and sparsity 0.9, on 50,000 sequences of 20 steps: the "
        "best of 16 runs.",
        remark=UNSTATED,
        needs=[learning_plain],
        judge=_figure_3_2,
        drawings=[
            drawing(
                "The loss and its terms",
                "The dotted line is sampled, and the rest exact.",
                plots.plot_learning_loss,
                learning_plain,
            ),
            drawing(
                "The final features",
                "The star is w_3, and height is a_s.",
                plots.plot_features,
                learning_plain,
            ),
        ],
        tolerance_source="ours after the result",
        rests_on_training=True,
    ),
)

BIAS = (
    Claim(
        id="memory-optimal-bias",
        where="§3.3.3",
        says="On sequences of T steps the best output bias is m − (m/T)·Σ(T − s)·a_s, where m is "
        "the input's mean.",
        test="That formula against the lowest point of the exact loss, for a random network at "
        "k = 3 and sparsity 0.7, with T from 5 to 300.",
        correction="The first m is m·(T − k)/T, since the first k targets are 0.",
        remark="The limit for long sequences, which the thesis goes on to use, is the same.",
        needs=[bias_formulas],
        judge=_optimal_bias,
        drawings=[
            drawing(
                "The best bias",
                "A right formula passes through the dots.",
                plots.plot_curves,
                bias_formulas,
                x="length",
                curves={"printed": "as printed", "corrected": "corrected", "searched": "best"},
                dots=["searched"],
                xlabel="length T",
                ylabel="bias",
                log="x",
            )
        ],
        tolerance_source="ours before the result",
    ),
    Claim(
        id="memory-bias-limit",
        where="§3.3.3",
        says="For long sequences the best bias is m·(1 − Σa_s), and with it the loss takes the "
        "simple form (**).",
        test="A random network at k = 3 and sparsity 0.7, with that bias, after 300 steps.",
        needs=[bias_formulas],
        judge=lambda found: [
            equal(
                "bias",
                "That bias and the best, extrapolated from 300 and 600 steps",
                array_of(found, "limit_printed"),
                array_of(found, "limit_best"),
                1e-9,
            ),
            equal(
                "loss",
                "The loss and the variance times (**)",
                array_of(found, "last_loss"),
                array_of(found, "simple"),
                1e-9,
            ),
        ],
        drawings=[
            drawing(
                "With the limiting bias",
                "The exact loss at each step, beside the simple form.",
                plots.plot_curves,
                bias_formulas,
                x="step",
                curves={"loss": "exact", "simple": "variance × (**)"},
                ylabel="expected loss",
            )
        ],
        tolerance_source="ours before the result",
    ),
    Claim(
        id="memory-fig-3.6",
        where="Figure 3.6",
        says="Even on 20 steps, a trained bias ends very near that limit, and the simple form's "
        "limit stays near the loss.",
        test="As figure 3.2, with a bias, at sparsity 0.7, over the last 5,000 steps. Near is a "
        "tenth of the input's mean for the bias, and k/T for the loss.",
        correction="On so few steps, take the simple form at each step and not its limit, since "
        "the first k steps have no task error.",
        remark=f"The thesis notes a gap, and puts part of it down to short sequences. {UNSTATED}",
        needs=[learning_with_bias],
        judge=_figure_3_6,
        drawings=[
            drawing(
                "The bias along training",
                "b* is the best bias for the weights of that moment, at T = 20.",
                plots.plot_learning_bias,
                learning_with_bias,
            ),
            drawing(
                "The loss and its terms",
                "The dotted line is sampled, and the rest exact.",
                plots.plot_learning_loss,
                learning_with_bias,
            ),
        ],
        tolerance_source="ours after the result",
        rests_on_training=True,
    ),
)
