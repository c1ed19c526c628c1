"""What trained networks with a ReLU read-out look like: figures 4.3, 4.5 and 4.6, and §4.2."""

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
    noted,
    pick,
)
from glassgauge.claims.claim import Claim, Drawing, drawing
from glassgauge.claims.lab import Experiment, Lab, experiment
from glassgauge.models import Rnn
from glassgauge.workflows import superposition

_GRID = (
    "The best of 1,024 runs on 10,000 sequences of 25 steps, for k = 2, 3, 5 and 7 at sparsities "
    "0, 0.7, 0.9 and 0.99."
)
_RANKING = (
    "Runs are ranked by exact or held-out loss. The thesis ranks 100 runs by a moving average of "
    "the training loss, which on sparse inputs can pick a dead one."
)
_LEAKS = "Features other than w_k that reach the output with over 5% of full strength"


def _grid(
    name: str, activation: str, delays: tuple[int, ...], sparsities: tuple[float, ...]
) -> Experiment:
    def run(lab: Lab) -> Result:
        lab.shortcut(_RANKING)
        return superposition.solution_grid(
            delays=delays,
            sparsities=sparsities,
            activation=activation,
            models=lab.size("runs", full=1024, quick=256),
            seed=lab.seed,
            threads=lab.threads,
            progress=lab.progress,
        )

    return Experiment(name, run)


_LINEAR = _grid("linear_solutions", "linear", (2, 3, 5, 7), (0.0, 0.7, 0.9, 0.99))
_RELU = _grid("relu_solutions", "relu-pre", (2, 3, 5, 7), (0.0, 0.7, 0.9, 0.99))
_SPARSER = _grid("relu_solutions_sparser", "relu-pre", (7, 9), (0.99, 0.995, 0.999))


@experiment
def lone_inputs(lab: Lab) -> Result:
    rng, relabelled, scaled = np.random.default_rng(lab.seed), [], []
    sizes, lags = np.linspace(0, 2, 9), 8
    impulses = sizes[:, None, None] * np.eye(lags)[0, :, None]
    for _ in range(50):
        W_h, W_x, inputs = (
            rng.uniform(-0.5, 1, (3, 3)),
            rng.uniform(-0.5, 1, 3),
            rng.random((4, 20, 1)),
        )
        before, after = (Rnn(W_h, W_x, activation=name) for name in ("relu-pre", "relu"))
        relabelled.append(np.abs(before.states(inputs).clip(0) - after.states(inputs)).max())
        features = array_of(memory.sparse_limit_features(before, length=lags), "feature_vectors")
        states = before.states(impulses)
        scaled.append(np.abs(states - sizes[:, None, None] * features[:, :, 0]).max())
    lengths = {f"lag_{lag}": np.linalg.norm(states[:, lag], axis=1) for lag in (0, 1, 3)}
    return Result("", exact_lists(size=sizes, relabelled=relabelled, scaled=scaled, **lengths))


@experiment
def lone_positive_lags(lab: Lab) -> Result:
    """A spiral's a_s has the sign of cos(sθ + φ), whatever its radius and scale."""
    angles, phases = np.arange(1, 180, 0.5), np.arange(0, 360, 0.5)
    turns = np.deg2rad(angles[:, None, None] * np.arange(12) + phases[:, None])
    reaches = np.cos(turns) > 1e-9
    first = reaches.argmax(axis=-1)
    alone = reaches.any(axis=-1) & (first < 11)
    alone &= ~np.take_along_axis(reaches, (first + 1).clip(max=11)[..., None], axis=-1)[..., 0]
    return Result("", exact_lists(angle=angles, most=(first * alone).max(axis=1)))


def _sharp(grid: Result) -> list[Check]:
    # Null is never forgotten, and compares as false.
    extra = array_of(grid, "forgetting_lag")[:2, 2:] - array_of(grid, "delays")[:2, None] - 1
    what = "Share of k = 2, 3 at sparsities 0.9, 0.99 that hold k + 1 features and no more"
    return [
        at_least("sharp", what, mean_of(extra.ravel() == 0), 0.5),
        noted(
            "longer",
            "Share of k = 5, 7 there that ever forget outright",
            measured(np.isfinite(array_of(grid, "forgetting_lag")[2:, 2:]).mean(), "estimate"),
        ),
    ]


def _figure_4_5(grid: Result) -> list[Check]:
    heights, delays = array_of(grid, "feature_plane")[:, -1, :, 0, 1], grid.value("delays")
    lags, leaks = np.arange(heights.shape[1]) - np.array(delays)[:, None], heights > 0.05
    early, late = (np.sum(leaks & side, axis=1) for side in (lags < 0, lags > 0))
    early_three, late_three = measured(early[:3], "estimate"), measured(late[:3], "estimate")
    output, what = measured(heights[lags == 0][:3], "estimate"), "features outside it, k = 2, 3, 5"

    def packed(suffix: str) -> list[Check]:
        return [
            at_most(f"intermediate{suffix}", f"Intermediate {what}", early_three, 0),
            at_least(f"output{suffix}", "a_k for those", output, 0.5),
        ]

    longest = measured([early[3], late[3]], "estimate")
    return [
        *packed(""),
        at_most("historical", f"Historical {what}", late_three, 0),
        *corrected(*packed("_kept")),
        noted("longest", "Intermediate and historical features outside it, k = 7", longest),
    ]


def _solutions(grid: Experiment, *, on_neurons: bool = False) -> Drawing:
    how = (
        "The axes are the two neurons. The ReLU keeps the green quadrant, and erases the red one."
        if on_neurons
        else "The read-out points up, the star is w_k, and the shaded half-space is free."
    )
    return drawing(
        "The best runs' features",
        how,
        plots.plot_solution_grid,
        grid,
        wide=True,
        on_neurons=on_neurons,
    )


LINEAR = (
    Claim(
        id="memory-fig-4.3",
        where="Figure 4.3",
        says="On very sparse inputs, linear recurrences send their largest features through the "
        "free half-space. For k ≤ 3, almost only w_k lies outside it.",
        test=_GRID,
        needs=[_LINEAR],
        judge=lambda grid: [
            at_least(
                "half_space",
                "Share of the features' length in the half-space at sparsity 0.99, by k",
                pick(grid, "half_space_share", slice(None), -1),
                0.5,
            ),
            noted(
                "half_space_dense",
                "The same on dense inputs",
                pick(grid, "half_space_share", slice(None), 0),
            ),
            at_most(
                "leaks",
                f"{_LEAKS}, for k = 2, 3 at 0.99",
                pick(grid, "leaking_features", slice(2), -1),
                0,
            ),
        ],
        drawings=[_solutions(_LINEAR)],
        tolerance_source="ours after the result",
        rests_on_training=True,
    ),
    Claim(
        id="memory-no-ideal-spiral",
        where="§4.1.3",
        says="For k ≥ 4, no two-unit spiral can put w_k alone outside the free half-space.",
        test="Over a fine grid of angles and phases, the most lags that can precede a positive a_k "
        "without reaching the read-out, where a_(k+1) must not reach it either.",
        needs=[lone_positive_lags],
        judge=lambda found: [
            at_most(
                "most", "The largest such k", measured(array_of(found, "most").max(), "estimate"), 3
            )
        ],
        drawings=[
            drawing(
                "How late a lone positive lag can come",
                "The best over all phases, at each angle.",
                plots.plot_curves,
                lone_positive_lags,
                x="angle",
                curves={"most": "largest k"},
                dots=["most"],
                xlabel="θ (degrees)",
                ylabel="k",
            )
        ],
        tolerance_source="the paper's words",
    ),
)

NONLINEAR = (
    Claim(
        id="memory-lone-input",
        where="§4.2.1 and §4.2.2",
        says="Keeping the state from before its ReLU only relabels the recurrence, and then a lone "
        "non-negative input x leaves exactly x·w_s in the state.",
        test="Fifty random three-unit networks, run in both forms and on lone inputs from 0 to 2.",
        needs=[lone_inputs],
        judge=lambda runs: [
            equal(
                "relabelled",
                "The two forms' states after the ReLU",
                array_of(runs, "relabelled"),
                0,
                1e-9,
            ),
            equal("linear", "The state and x·w_s", array_of(runs, "scaled"), 0, 1e-9),
        ],
        drawings=[
            drawing(
                "A lone input's trace",
                "A linear representation gives lines through the origin.",
                plots.plot_curves,
                lone_inputs,
                x="size",
                curves={f"lag_{lag}": f"lag {lag}" for lag in (0, 1, 3)},
                xlabel="input x",
                ylabel="length of the state",
            )
        ],
        tolerance_source="ours before the result",
    ),
    Claim(
        id="memory-fig-4.5",
        where="Figure 4.5",
        says="With a ReLU recurrence at sparsity 0.99, the best run puts all k intermediate "
        "features in the free half-space, and only w_k outside it.",
        test=f"{_GRID} A feature is outside if its a_s is over 0.05.",
        correction="The intermediate features are all in it, but a historical one can lie outside.",
        remark="The thesis says this of each k in its figure. Its text names none above 5, so "
        "k = 7 is shown and not judged.",
        needs=[_RELU],
        judge=_figure_4_5,
        drawings=[_solutions(_RELU)],
        tolerance_source="ours after the result",
        rests_on_training=True,
    ),
    Claim(
        id="memory-fig-4.6",
        where="Figure 4.6",
        says="A ReLU recurrence has a privileged basis: at high k, most features often crowd into "
        "the quadrant that the ReLU leaves alone.",
        test="The best of 1,024 runs for k = 7 and 9, at sparsities 0.99, 0.995 and 0.999.",
        needs=[_SPARSER],
        judge=lambda grid: [
            at_least(
                "often",
                "Share of settings with most of the features' length in that quadrant",
                mean_of(array_of(grid, "positive_orthant_share").ravel() > 0.5),
                0.5,
            ),
            noted(
                "shares", "The share of the length there", pick(grid, "positive_orthant_share", ...)
            ),
        ],
        drawings=[_solutions(_SPARSER, on_neurons=True)],
        tolerance_source="ours after the result",
        rests_on_training=True,
    ),
    Claim(
        id="memory-sharp-forgetting",
        where="§4.2.3",
        says="For small k and sparse inputs, ReLU recurrences often hold the k + 1 features that "
        "the task needs, and erase the rest outright.",
        test=_GRID,
        needs=[_RELU],
        judge=_sharp,
        drawings=[_solutions(_RELU, on_neurons=True)],
        tolerance_source="ours after the result",
        rests_on_training=True,
    ),
)
