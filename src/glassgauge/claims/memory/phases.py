"""The phase change in trained populations with a ReLU read-out: §4.1.4."""

import numpy as np
from numpy.typing import NDArray

import glassgauge
from glassgauge import Result, plots
from glassgauge.claims.checks import (
    Check,
    Floats,
    array_of,
    at_least,
    at_most,
    between,
    corrected,
    exact_lists,
    mean_of,
    measured,
    near,
    noted,
    pick,
)
from glassgauge.claims.claim import Claim, drawing
from glassgauge.claims.lab import Lab, experiment
from glassgauge.claims.memory.exact_phases import ABOUT, DELAY, DIAGRAMS
from glassgauge.workflows import superposition

_EXACT, _AVERAGE = 0, 1  # These index `phase_change`'s rankings.
_UNSTABLE = 45  # A standard deviation of kθ, in degrees.
_DECAY = "The thesis gives no decay for its average. Ours is 0.99, and a slower one is less noisy."
_SWEEP = "1,000 runs on 10,000 sequences of 25 steps at k = 7, for each sparsity"


@experiment
def trained_phases(lab: Lab) -> Result:
    fine, coarse = [*range(0, 60, 10), *range(60, 91, 2), 95, 99], [0, 50, *range(60, 96, 5), 99]
    lab.size("sparsities", full=len(fine), quick=len(coarse))
    return superposition.phase_change(
        delay=DELAY,
        sparsities=[n / 100 for n in (coarse if lab.quick else fine)],
        models=1000,
        seed=lab.seed,
        threads=lab.threads,
        progress=lab.progress,
    )


@experiment
def luck_of_ranking(lab: Lab) -> Result:
    runs = glassgauge.train_delay(
        delay=DELAY, sparsity=0.999, rank="exact", seed=lab.seed, threads=lab.threads
    )
    losses, averages = array_of(runs, "run_loss"), array_of(runs, "run_moving_average")
    shares = losses / runs.value("loss_zero_predictor")
    best, chosen = shares[np.argsort(losses)[:10]], np.sort(shares[np.argsort(averages)[:10]])
    measures = exact_lists(place=np.arange(10) + 1, best=best, chosen=chosen)
    return Result("", measures | {"best_mean": mean_of(best), "chosen_mean": mean_of(chosen)})


def _spreads(sweep: Result) -> Floats:
    """The standard deviation of kθ in the top 1%, (sparsity, ranking), up to sparsity 0.9."""
    angles = array_of(sweep, "each_top_k_theta_degrees")[array_of(sweep, "sparsities") <= 0.9]
    return np.asarray(angles.std(axis=-1))


def _figure_4_4(sweep: Result) -> list[Check]:
    sparsities = array_of(sweep, "sparsities")
    dense, sparse, beyond = sparsities <= 0.5, sparsities == 0.9, sparsities > 0.9
    medians = np.median(array_of(sweep, "each_top_k_theta_degrees"), axis=-1)
    spread = _spreads(sweep)[~(dense | sparse)[~beyond], _AVERAGE].max()

    def phases(suffix: str, ranking: int) -> list[Check]:
        low, high = (pick(sweep, "top_k_theta_degrees", at, ranking) for at in (dense, sparse))
        top = sparsities[array_of(sweep, "top_spectral_radius")[:, ranking].argmax()]
        return [
            near(f"mean_dense{suffix}", "Mean kθ up to sparsity 0.5", low, 90, ABOUT),
            near(f"mean{suffix}", "Mean kθ at sparsity 0.9", high, 270, ABOUT),
            between(f"peak{suffix}", "Sparsity where ρ peaks", measured(top, "estimate"), 0.5, 0.9),
        ]

    def median(name: str, what: str, chosen: NDArray[np.bool], ranking: int) -> Check:
        return noted(name, what, measured(medians[chosen, ranking], "estimate"))

    return [
        *phases("", _AVERAGE),
        at_least("unstable", "Largest spread in between", measured(spread, "estimate"), _UNSTABLE),
        *corrected(*phases("_exact", _EXACT)),
        median("dense", "Median kθ up to sparsity 0.5", dense, _AVERAGE),
        median("sparse", "Median kθ at sparsity 0.9", sparse, _AVERAGE),
        median("sparsest", "Median kθ at 0.95 and 0.99", beyond, _AVERAGE),
        median("sparsest_exact", "The same, ranked by exact loss", beyond, _EXACT),
    ]


def _metastable(sweep: Result, seven: Result, five: Result) -> list[Check]:
    sparsities = array_of(sweep, "sparsities")
    between_phases = array_of(sweep, "each_top_k_theta_degrees")[
        (sparsities > 0.6) & (sparsities < 0.9)
    ]
    winding = mean_of(between_phases[:, _AVERAGE].ravel() > 360)
    at = five.value("sparsities").index(0.7)
    angles, losses = (
        array_of(five, f"branch_{name}")[:, at] for name in ("k_theta_degrees", "loss")
    )
    nearest = np.nanargmin(np.abs(angles - 796.6))
    excess = measured(losses[nearest] / np.nanmin(losses) - 1, "exact")
    return [
        at_least(
            "winding",
            "Share of the top runs between sparsities 0.6 and 0.9 with kθ over 360°",
            winding,
            0.05,
        ),
        at_least(
            "third",
            "kθ of the exact optimum after the dense phase",
            pick(seven, "transition_k_theta_degrees", slice(1), 1),
            360,
        ),
        near(
            "example",
            "kθ of the nearest local minimum at k = 5, sparsity 0.7",
            measured(angles[nearest], "exact"),
            796.6,
            ABOUT,
        ),
        at_most("example_loss", "The share by which it loses more than the optimum", excess, 0.05),
    ]


def _mostly_ranking(sweep: Result, diagram: Result) -> list[Check]:
    spreads = _spreads(sweep)
    unstable = spreads[:, _AVERAGE] > _UNSTABLE
    where = array_of(sweep, "sparsities")[: len(spreads)][unstable]
    survives = np.mean(spreads[unstable, _EXACT] > _UNSTABLE) if unstable.any() else np.nan
    return [
        at_most(
            "survives",
            "Share of the unstable sparsities that stay so when ranked by exact loss",
            measured(survives, "estimate"),
            0.5,
        ),
        noted(
            "unstable",
            "The sparsities up to 0.9 that are unstable by the moving average",
            measured(where, "estimate"),
        ),
        noted(
            "edges",
            "Where the third strategy starts and ends being the best",
            pick(diagram, "transition_sparsities", slice(2)),
        ),
    ]


_BRANCHES = drawing(
    "The exact phases, under the top runs",
    "Grey lines are local minima, blue the best of them, and dots are trained runs.",
    plots.plot_phase_diagram,
    DIAGRAMS[DELAY],
    trained=trained_phases,
)

CLAIMS = (
    Claim(
        id="memory-fig-4.4",
        where="Figure 4.4",
        says="As sparsity rises, the mean kθ of the best runs holds near 90°, turns unstable, and "
        "settles near 270°. Their spectral radius rises and then falls.",
        test=f"{_SWEEP}: the top 1% by the moving average of the training loss, as in the thesis.",
        correction="The two stable phases and the peak in ρ are there once the runs are ranked by "
        "their exact loss. A noisy average can let in one lucky run, which moves a mean of ten by "
        "90°. How noisy it is depends on its decay, which is our choice and not the thesis's.",
        remark="The thesis's text gives no critical sparsities, so we judge the stable phases up "
        f"to 0.5 and at 0.9. {_DECAY}",
        needs=[trained_phases],
        judge=_figure_4_4,
        drawings=[
            drawing(
                title,
                "Lines are means over the top 1%, and bands their standard deviation.",
                plots.plot_phase_change,
                trained_phases,
                quantity=quantity,
            )
            for title, quantity in (
                ("The angle", "k_theta_degrees"),
                ("The spectral radius", "spectral_radius"),
            )
        ],
        tolerance_source="ours after the result",
        rests_on_training=True,
    ),
    Claim(
        id="memory-metastable",
        where="§4.1.4",
        says="The unstable regime is more than a few odd runs: a genuine third strategy with a "
        "high kθ competes there, such as one at 796.6° for k = 5 and sparsity 0.7.",
        test=f"{_SWEEP}; and each local minimum of the exact loss, followed over sparsity, for k = "
        "7 and 5.",
        remark="The thesis leaves it to future work to confirm this.",
        needs=[trained_phases, DIAGRAMS[DELAY], DIAGRAMS[5]],
        judge=_metastable,
        drawings=[_BRANCHES],
        tolerance_source="ours after the result",
        rests_on_training=True,
    ),
)

OURS = (
    Claim(
        id="memory-unstable-ranking",
        where="The width of the unstable regime",
        ours=True,
        says="Most of the unstable regime comes from ranking nearly equal solutions by a noisy "
        "average. Ranked by their exact loss, the same runs agree.",
        test=f"{_SWEEP}, ranked both ways. Unstable is a spread of kθ of over {_UNSTABLE}° in the "
        "top 1%.",
        remark=_DECAY,
        needs=[trained_phases, DIAGRAMS[DELAY]],
        judge=_mostly_ranking,
        drawings=[_BRANCHES],
        tolerance_source="ours after the result",
        rests_on_training=True,
    ),
    Claim(
        id="memory-ranking-luck",
        where="Ranking by a moving average",
        ours=True,
        says="On very sparse inputs, a moving average of the training loss picks lucky runs, not "
        "good ones.",
        test="1,024 runs at k = 7 and sparsity 0.999: the exact loss of the top ten under each "
        "ranking, as a share of that of answering 0.",
        needs=[luck_of_ranking],
        judge=lambda found: [
            at_least(
                "chosen",
                "The ten chosen by the moving average (we ask for a tenth more loss)",
                pick(found, "chosen_mean"),
                1.1 * found.value("best_mean"),
            ),
            noted("best", "The ten best", pick(found, "best_mean")),
        ],
        drawings=[
            drawing(
                "The top ten runs",
                "Lower is better.",
                plots.plot_curves,
                luck_of_ranking,
                x="place",
                curves={"chosen": "by moving average", "best": "by exact loss"},
                xlabel="run, sorted",
                ylabel="loss ÷ loss of always answering 0",
            )
        ],
        tolerance_source="ours after the result",
        rests_on_training=True,
    ),
)
