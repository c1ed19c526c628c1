"""The phase change in trained populations with a ReLU read-out: §4.1.4."""

import numpy as np

import glassgauge
from glassgauge import Result, plots
from glassgauge.claims.checks import (
    Check,
    Floats,
    array_of,
    at_least,
    at_most,
    between,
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
    # Medians, since one lucky run in ten moves a mean by 90°, and luck depends on our decay.
    angles = np.median(array_of(sweep, "each_top_k_theta_degrees"), axis=-1)
    dense, sparse = angles[sparsities <= 0.5, _AVERAGE], angles[sparsities == 0.9, _AVERAGE]
    peak = sparsities[array_of(sweep, "top_spectral_radius")[:, _AVERAGE].argmax()]
    spread, beyond = _spreads(sweep)[:, _AVERAGE].max(), angles[sparsities > 0.9]
    return [
        near("dense", "Median kθ up to sparsity 0.5", measured(dense, "estimate"), 90, ABOUT),
        at_least("unstable", "Largest spread in between", measured(spread, "estimate"), _UNSTABLE),
        near("sparse", "Median kθ at sparsity 0.9", measured(sparse, "estimate"), 270, ABOUT),
        between("peak", "Sparsity where ρ peaks", measured(peak, "estimate"), 0.5, 0.9),
        noted(
            "mean",
            "Mean kθ at 0.9",
            pick(sweep, "top_k_theta_degrees", sparsities == 0.9, _AVERAGE),
        ),
        noted("sparsest", "Median kθ at 0.95 and 0.99", measured(beyond[:, _AVERAGE], "estimate")),
        noted(
            "sparsest_exact",
            "The same, ranked by exact loss",
            measured(beyond[:, _EXACT], "estimate"),
        ),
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
        says="As sparsity rises, kθ of the best runs holds near 90°, turns unstable, and settles "
        "near 270°. Their spectral radius rises and then falls.",
        test=f"{_SWEEP}: the top 1% by the moving average of the training loss, as in the thesis.",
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
    ),
    Claim(
        id="memory-metastable",
        where="§4.1.4",
        says="The unstable regime is more than a few odd runs: a genuine third strategy with a "
        "high "
        "kθ competes there, such as one at 796.6° for k = 5 and sparsity 0.7.",
        test=f"{_SWEEP}; and each local minimum of the exact loss, followed over sparsity, for k = "
        "7 and 5.",
        remark="The thesis leaves it to future work to confirm this.",
        needs=[trained_phases, DIAGRAMS[DELAY], DIAGRAMS[5]],
        judge=_metastable,
        drawings=[_BRANCHES],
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
    ),
)
