"""The stages of learning, and the geometry of the regimes R1 to R4: §3.3.1."""

from functools import partial

import numpy as np

from glassgauge import Result, memory, plots
from glassgauge.claims.checks import (
    Check,
    Floats,
    array_of,
    at_least,
    exact_lists,
    mean_of,
    noted,
    pick,
)
from glassgauge.claims.claim import Claim, drawing
from glassgauge.claims.lab import Lab, experiment
from glassgauge.claims.memory.learning import DELAY, LENGTH, STEPS, UNSTATED
from glassgauge.models import DelayTask, SparseInput
from glassgauge.training import AdamW, DelayNetworks, train_delay_population

_TASK = DelayTask(DELAY, LENGTH, SparseInput(0.9))
_NETWORKS = DelayNetworks(_TASK, readout="linear")
_DRAWN = 12  # The lags that figure 3.2 draws.
_SHOWN_LAGS = (0, 1, 2, 3, 6, 9)
_RECORDED, _PAUSE, _SETTLED_DEGREES = 3_000, 1 / 3, 5
_TERMS = ("task", "projection", "mean_correction", "composition")
#: What the thesis says of each regime, by the name of its measure.
_TRAITS = {
    "R1": {
        "aligned": "all twelve a_s are positive at its end",
        "first_gain": "task error and mean correction have both fallen",
        "crowded": "interference has risen",
    },
    "R2": {"a_0_leads": "a_0 moves further than any other a_s"},
    "R3": {
        "spread": "no half-plane holds the twelve features at its end",
        "second_gain": "a_k rises and task error falls",
        "projection_rises": "projection interference rises",
        "less_correction": "some a_s is negative, and mean correction gains less",
        "composition_falls": "composition interference falls",
    },
    "R4": {"settled": f"θ is within {_SETTLED_DEGREES}° of this at step {STEPS:,}"},
}


@experiment
def learning_stages(lab: Lab) -> Result:
    lab.shortcut(f"The first {_RECORDED:,} of {STEPS:,} steps, which hold the descent.")
    models = lab.size("runs", full=512, quick=128)
    train = partial(
        train_delay_population, _NETWORKS, models=models, seed=lab.seed, threads=lab.threads
    )
    history, ends = train(AdamW(_RECORDED), record_every=1).history, train(AdamW(STEPS)).weights
    zero = _TASK.zero_predictor_loss(1)
    final = np.median(stacked_losses(_NETWORKS.matrices(history[:, -200:]), _TASK), axis=1) / zero
    arrived = final < 1.05 * memory.linear_optimum(_TASK).value("loss") / zero
    history, ends, final = history[arrived], ends[arrived], final[arrived]
    shares = stacked_losses(_NETWORKS.matrices(history), _TASK) / zero
    falls = (1 - shares) / (1 - final[:, None])
    stays = [longest_pause(fall) for fall in falls]
    pauses = np.array([share for share, _, _ in stays])
    traits = []
    for run in np.flatnonzero(pauses >= _PAUSE):
        _, start, end = stays[run]
        moments = [0, start, (start + end) // 2, end, int(np.argmax(falls[run] >= 1))]
        traits.append(_traits([*history[run, moments], ends[run]]))
    shown = np.argsort(pauses)[(np.array([0.25, 0.5, 0.75]) * len(pauses)).astype(int)]
    steps = np.unique(np.geomspace(1, _RECORDED, 150).astype(int))
    curves = {f"run_{place}": shares[run, steps].clip(max=1.1) for place, run in enumerate(shown)}
    along = [memory.impulse_response(_NETWORKS.model(w), _DRAWN) for w in history[shown[-1], steps]]
    curves |= {f"a_{lag}": np.array(along)[:, lag, 0, 0] for lag in _SHOWN_LAGS}
    names = [name for regime in _TRAITS.values() for name in regime]
    seen = mean_of([[run[name] for run in traits] for name in names])
    return Result(
        "",
        exact_lists(step=steps, runs=len(pauses), **curves)
        | exact_lists(trait=names, staged_runs=len(traits))
        | {"staged": mean_of(pauses >= _PAUSE), "seen": seen},
    )


def stacked_losses(weights: dict[str, Floats], task: DelayTask) -> Floats:
    """The exact linear loss of a whole stack of networks: the error's variance and squared mean."""
    state = weights["W_x"]
    squares, sums, total = np.zeros((3, *state.shape[:-2]))
    for lag in range(task.length):
        miss = (weights["W_y"] @ state)[..., 0, 0] - (lag == task.delay)
        squares, sums, state = squares + miss**2, sums + miss, weights["W_h"] @ state
        total += task.inputs.variance * squares + (task.inputs.mean * sums) ** 2
    return np.asarray(total / task.length)


def longest_pause(fall: Floats) -> tuple[float, int, int]:
    """The longest stay within a tenth of the fall, as a share of its middle eight tenths, and the
    records at which it starts and ends.

    A steady descent scores 1/8. The best so far is used, so that noise does not end a pause.
    """
    best = np.maximum.accumulate(fall)
    first, last = np.searchsorted(best, [0.1, 0.9])
    middle = best[first:last]
    if not middle.size:
        return 0.0, 0, 0
    stays = np.searchsorted(middle, middle + 0.1) - np.arange(len(middle))
    start = int(first + stays.argmax())
    return float(stays.max() / len(middle)), start, start + int(stays.max())


def _traits(weights: list[Floats]) -> dict[str, bool]:
    """Which of `_TRAITS` a run shows, from its weights at the six moments named here."""
    start, paused, steady, resumed, arrived, end = range(6)
    run = memory.learning_dynamics([*map(_NETWORKS.model, weights)], range(6), _TASK)
    task, projection, correction, composition = (
        array_of(run, f"recorded_loss_{term}") for term in _TERMS
    )
    a = array_of(run, "recorded_impulse_response")[:, :_DRAWN, 0, 0]
    x, y = array_of(run, "recorded_feature_plane")[arrived, :_DRAWN, 0].T
    angles, theta = np.sort(np.arctan2(y, x)), array_of(run, "recorded_theta_degrees")
    interference = projection + composition
    return {
        "aligned": (a[paused] > 0).all(),
        "first_gain": task[paused] < task[start] and correction[paused] < correction[start],
        "crowded": interference[paused] > interference[start],
        "a_0_leads": np.abs(a[resumed] - a[paused]).argmax() == 0,
        "spread": np.diff(angles, append=angles[0] + 2 * np.pi).max() < np.pi,
        "second_gain": a[arrived, DELAY] > a[steady, DELAY] and task[arrived] < task[steady],
        "projection_rises": projection[arrived] > projection[steady],
        "less_correction": a[arrived].min() < 0 and correction[arrived] > correction[steady],
        "composition_falls": composition[arrived] < composition[steady],
        "settled": abs(theta[end] - theta[arrived]) < _SETTLED_DEGREES,
    }


def _regimes(runs: Result) -> list[Check]:
    names = runs.value("trait")
    return [
        *(
            at_least(name, f"{regime}: {what}", pick(runs, "seen", names.index(name)), 0.5)
            for regime, traits in _TRAITS.items()
            for name, what in traits.items()
        ),
        noted("runs", "Runs that count", pick(runs, "staged_runs")),
    ]


CLAIMS = (
    Claim(
        id="memory-learning-stages",
        where="§3.3.1",
        says="The loss falls in stages, with a steady stretch before the final drop, and does so "
        "across runs.",
        test="512 runs as in figure 3.2. Those that end within 5% of the optimum count. A run has "
        "a steady stretch if, between 10% and 90% of its fall from the loss of answering 0, it "
        "spends a third of the time within a tenth of that fall.",
        remark=f"The thesis picks out four regimes by eye, so the rule is ours. {UNSTATED}",
        needs=[learning_stages],
        judge=lambda runs: [
            at_least("staged", "Share of runs with a steady stretch", pick(runs, "staged"), 0.5),
            noted("runs", "Runs that count", pick(runs, "runs")),
        ],
        drawings=[
            drawing(
                "Three runs",
                "These are the quartiles, by their longest pause. Losses are cut off at 1.1.",
                plots.plot_curves,
                learning_stages,
                x="step",
                curves={"run_0": "short pause", "run_1": "median", "run_2": "long pause"},
                xlabel="training step",
                ylabel="loss ÷ loss of always answering 0",
                log="x",
            )
        ],
        tolerance_source="ours after the result",
        rests_on_training=True,
    ),
    Claim(
        id="memory-regimes",
        where="§3.3.1, R1 to R4",
        says="First all features align with the read-out (R1). While the loss is steady, a_0 "
        "breaks away (R2). Then they spread over the plane, trading task error and composition "
        "interference for projection interference and mean correction (R3), and settle (R4).",
        test="The runs of memory-learning-stages that have a steady stretch, which is R2. R1 comes "
        "before it. R3 is measured from its middle until the loss first reaches its final level. "
        "Each number is the share of those runs that show a trait, and we ask for half.",
        remark=f"The thesis reads the regimes off one run, by eye. {UNSTATED}",
        needs=[learning_stages],
        judge=_regimes,
        drawings=[
            drawing(
                "The response along one run",
                "The run with the long pause. By the claim, the a_s rise together and then part.",
                plots.plot_curves,
                learning_stages,
                x="step",
                curves={f"a_{lag}": f"a_{lag}" for lag in _SHOWN_LAGS},
                xlabel="training step",
                ylabel="projection on the read-out",
                log="x",
            )
        ],
        tolerance_source="ours before the result",
        rests_on_training=True,
    ),
)
