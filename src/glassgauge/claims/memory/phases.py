"""The phase change with a ReLU read-out: §4.1.4, and the exact diagram behind it."""

import numpy as np

import glassgauge
from glassgauge import Result, memory, plots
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
from glassgauge.models import DelayTask, SparseInput
from glassgauge.workflows import superposition

_DELAY, _EXACT, _AVERAGE = 7, 0, 1  # The last two index `phase_change`'s rankings.
_ABOUT = 15  # Degrees.
_UNSTABLE = 45  # A standard deviation of kθ, in degrees.
_DECAY = "The thesis gives no decay for its average. Ours is 0.99, and a slower one is less noisy."
_SWEEP = "1,000 runs on 10,000 sequences of 25 steps at k = 7, for each sparsity"


@experiment
def trained_phases(lab: Lab) -> Result:
    fine, coarse = [*range(0, 60, 10), *range(60, 91, 2), 95, 99], [0, 50, *range(60, 96, 5), 99]
    lab.size("sparsities", full=len(fine), quick=len(coarse))
    return superposition.phase_change(
        delay=_DELAY,
        sparsities=[n / 100 for n in (coarse if lab.quick else fine)],
        models=1000,
        seed=lab.seed,
        threads=lab.threads,
        progress=lab.progress,
    )


@experiment
def exact_phases(lab: Lab) -> Result:
    return memory.phase_diagram(_DELAY)


@experiment
def both_readouts(lab: Lab) -> Result:
    diagram = lab.result(exact_phases)
    sparsities = array_of(diagram, "sparsities")
    chosen = [*range(0, len(sparsities) - 1, 8), -1]
    optima = [
        memory.linear_optimum(DelayTask(_DELAY, inputs=SparseInput(s))) for s in sparsities[chosen]
    ]
    linear, relu = (
        [best.value("k_theta_degrees") for best in optima],
        array_of(diagram, "best_k_theta_degrees")[chosen],
    )
    return Result(
        "", exact_lists(density=1 - sparsities[chosen], linear=linear, relu=relu, gap=relu - linear)
    )


@experiment
def phases_by_delay(lab: Lab) -> Result:
    delays = [_DELAY] if lab.quick else list(range(2, 11))
    if lab.quick:
        lab.shortcut("k = 7 alone, in place of k = 2 to 10.")
    rows = []
    for delay in delays:
        diagram = lab.result(exact_phases) if delay == _DELAY else memory.phase_diagram(delay)
        edges, angles = (
            array_of(diagram, "transition_sparsities"),
            array_of(diagram, "transition_k_theta_degrees"),
        )
        sparse = int(np.argmax(np.abs(angles[:, 1] - 270) < 45))
        rows.append([edges[0], edges[sparse], angles[0, 1]])
    dense_ends, sparse_starts, next_angle = np.transpose(rows)
    edges_found = {"dense_ends": dense_ends, "sparse_starts": sparse_starts}
    measures = {name: measured(values, "exact", 1e-4) for name, values in edges_found.items()}
    return Result("", measures | exact_lists(delay=delays, next_angle=next_angle))


@experiment
def phases_with_higher_cap(lab: Lab) -> Result:
    lab.require_full_run()
    return memory.phase_diagram(_DELAY, cap=50)


@experiment
def luck_of_ranking(lab: Lab) -> Result:
    runs = glassgauge.train_delay(
        delay=_DELAY, sparsity=0.999, rank="exact", seed=lab.seed, threads=lab.threads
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
    sparsities, name = array_of(sweep, "sparsities"), "top_k_theta_degrees"

    def stable_phases(ranking: int, suffix: str = "") -> list[Check]:
        dense, sparse = (
            pick(sweep, name, at, ranking) for at in (sparsities <= 0.5, sparsities == 0.9)
        )
        peak = sparsities[array_of(sweep, "top_spectral_radius")[:, ranking].argmax()]
        return [
            near(f"dense{suffix}", "kθ up to sparsity 0.5", dense, 90, _ABOUT),
            near(f"sparse{suffix}", "kθ at sparsity 0.9", sparse, 270, _ABOUT),
            between(
                f"peak{suffix}", "Sparsity where ρ peaks", measured(peak, "estimate"), 0.5, 0.9
            ),
        ]

    spread = measured(_spreads(sweep)[:, _AVERAGE].max(), "estimate")
    return [
        *stable_phases(_AVERAGE),
        at_least("unstable", "Largest spread of kθ in between", spread, _UNSTABLE),
        *corrected(*stable_phases(_EXACT, "_exact")),
        noted("sparsest", "kθ at 0.95 and 0.99", pick(sweep, name, sparsities > 0.9, _AVERAGE)),
    ]


def _metastable(sweep: Result, diagram: Result) -> list[Check]:
    spreads = _spreads(sweep)
    unstable = spreads[:, _AVERAGE] > _UNSTABLE
    survives = np.mean(spreads[unstable, _EXACT] > _UNSTABLE) if unstable.any() else np.nan
    edges = array_of(diagram, "transition_sparsities")
    return [
        at_least(
            "survives",
            "Share of the unstable sparsities that stay so when ranked by exact loss",
            measured(survives, "estimate"),
            0.5,
        ),
        noted(
            "unstable",
            "The unstable sparsities",
            measured(array_of(sweep, "sparsities")[: len(spreads)][unstable], "estimate"),
        ),
        *corrected(
            at_least(
                "third_angle",
                "kθ of the exact optimum after the dense phase",
                pick(diagram, "transition_k_theta_degrees", 0, 1),
                360,
            ),
            at_most(
                "third_width",
                "Range of sparsity over which it is best",
                measured(edges[1] - edges[0], "exact", 2e-4),
                0.05,
            ),
            at_most(
                "exact_spread",
                "Median spread of kθ at the unstable sparsities, ranked by exact loss",
                measured(
                    np.median(spreads[unstable, _EXACT]) if unstable.any() else np.nan, "estimate"
                ),
                _ABOUT,
            ),
        ),
        noted(
            "edges",
            "Sparsities at which it starts and ends",
            pick(diagram, "transition_sparsities", slice(2)),
        ),
    ]


def _third_phase(found: Result) -> list[Check]:
    delays = array_of(found, "delay")
    return [
        at_least(
            "angles",
            "kθ after the dense phase, for each k ≥ 5",
            pick(found, "next_angle", delays >= 5),
            360,
        ),
        noted("starts", "Sparsity at which it takes over", pick(found, "dense_ends", delays >= 5)),
        noted(
            "ends",
            "Sparsity at which the sparse phase does",
            pick(found, "sparse_starts", delays >= 5),
        ),
    ]


def _cap(low: Result, high: Result) -> list[Check]:
    edges = [array_of(diagram, "transition_sparsities") for diagram in (low, high)]
    return [
        at_least(
            "shift",
            "How much earlier the last phase starts with the higher cap",
            measured(edges[0][-1] - edges[1][-1], "exact", 2e-4),
            0.01,
        ),
        noted(
            "starts",
            "Its start with a cap of 5, and of 50",
            measured([each[-1] for each in edges], "exact", 1e-4),
        ),
        near(
            "others",
            "Shift of the first two transitions",
            measured(edges[0][:2] - edges[1][:2], "exact", 2e-4),
            0,
            0.001,
        ),
    ]


CLAIMS = (
    Claim(
        id="memory-dense-regime",
        where="§4.1.4",
        says="In the dense regime, given as p = 0, the best layout with a ReLU read-out resembles "
        "that with a linear one.",
        test="kθ of the exact optimum for both read-outs at k = 7, from p = 1 down to 0.01.",
        correction="Dense is p = 1, which is sparsity 0.",
        remark="This is a slip of notation: elsewhere the thesis uses p rightly.",
        needs=[both_readouts],
        judge=lambda found: [
            near("near_zero", "Gap in kθ at p = 0.01", pick(found, "gap", -1), 0, _ABOUT),
            *corrected(near("at_one", "Gap in kθ at p = 1", pick(found, "gap", 0), 0, _ABOUT)),
        ],
        drawings=[
            drawing(
                "The optimum for each read-out",
                "The layouts resemble each other where the two meet.",
                plots.plot_curves,
                both_readouts,
                x="density",
                curves={"linear": "linear", "relu": "ReLU"},
                dots=["relu"],
                xlabel="p",
                ylabel="kθ (degrees)",
            )
        ],
    ),
    Claim(
        id="memory-fig-4.4",
        where="Figure 4.4",
        says="As sparsity rises, kθ of the best runs holds near 90°, turns unstable, and settles "
        "near 270°. Their spectral radius rises and then falls.",
        test=f"{_SWEEP}: the top 1% by the moving average of the training loss, as in the thesis.",
        correction="Rank the runs by their exact loss. The two stable phases and the peak in ρ are "
        "then clean.",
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
        says="The unstable regime is no artefact: it comes from a genuine third strategy with a "
        "high kθ.",
        test=f"{_SWEEP}, ranked both by the moving average and by the exact loss; and each local "
        "minimum of the exact loss, followed over sparsity. Unstable is a spread of over "
        f"{_UNSTABLE}°.",
        correction="A third strategy really is the best, but over a narrow range. The rest of the "
        "regime comes from ranking nearly equal solutions by a noisy average.",
        remark="The thesis had no exact loss to rank by, and leaves the question to future work. "
        f"Minima come from a spread of starts: that none is missed is not proved. {_DECAY}",
        needs=[trained_phases, exact_phases],
        judge=_metastable,
        drawings=[
            drawing(
                "The exact phases, under the top runs",
                "Grey lines are local minima, blue the best of them, and dots are trained runs.",
                plots.plot_phase_diagram,
                exact_phases,
                trained=trained_phases,
            )
        ],
    ),
)

OURS = (
    Claim(
        id="memory-third-phase",
        where="The third phase",
        ours=True,
        says="From k = 5 on, a solution that winds more than a full turn is the best between the "
        "dense and the sparse phase.",
        test="The exact phase diagram for each k from 2 to 10, on 25 steps.",
        needs=[phases_by_delay],
        judge=_third_phase,
        drawings=[
            drawing(
                "Where the phases change",
                "The third phase is the gap between the two.",
                plots.plot_curves,
                phases_by_delay,
                x="delay",
                curves={"dense_ends": "dense phase ends", "sparse_starts": "sparse phase starts"},
                xlabel="delay k",
                ylabel="sparsity",
            )
        ],
    ),
    Claim(
        id="memory-capped-phase",
        where="The sparsest phase",
        ours=True,
        says="At very high sparsity the loss keeps falling as early features grow more negative, "
        "so "
        "where that phase starts depends on the cap put on |a_s|.",
        test="The exact phase diagram at k = 7, with caps of 5 and 50.",
        needs=[phases_with_higher_cap, exact_phases],
        judge=lambda high, low: _cap(low, high),
        drawings=[
            drawing(
                f"With a cap of {cap}",
                "Dotted lines mark where the best branch changes.",
                plots.plot_phase_diagram,
                diagram,
                quantity="relative_loss",
            )
            for cap, diagram in ((5, exact_phases), (50, phases_with_higher_cap))
        ],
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
