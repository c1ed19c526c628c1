"""The exact optimum with a ReLU read-out, over sparsity and delay."""

import numpy as np

from glassgauge import Result, memory, plots
from glassgauge.claims.checks import (
    Check,
    array_of,
    at_least,
    corrected,
    exact_lists,
    measured,
    near,
    noted,
    pick,
)
from glassgauge.claims.claim import Claim, drawing
from glassgauge.claims.lab import Experiment, Lab, experiment
from glassgauge.models import DelayTask, SparseInput

DELAY = 7
ABOUT = 15  # Degrees.
# Sparser than these, the optimum depends on the cap.
_RADIUS_AT = {"radius_0": 0.0, "radius_50": 0.5, "radius_70": 0.7}


def _diagram(delay: int) -> Experiment:
    def run(lab: Lab) -> Result:
        # The sparse end takes longest, and only the thesis's own delay is judged there.
        top = 0.99 if delay == DELAY else 0.9
        return memory.phase_diagram(delay, max_sparsity=top, progress=lab.progress)

    return Experiment(f"exact_phases_{delay}", run)


DIAGRAMS = {delay: _diagram(delay) for delay in range(2, 11)}


@experiment
def both_readouts(lab: Lab) -> Result:
    diagram = lab.result(DIAGRAMS[DELAY])
    sparsities = array_of(diagram, "sparsities")
    chosen = [*range(0, len(sparsities) - 1, 8), -1]
    optima = [
        memory.linear_optimum(DelayTask(DELAY, inputs=SparseInput(s))) for s in sparsities[chosen]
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
    delays = [2, 3, 5, 7] if lab.quick else list(DIAGRAMS)
    lab.size("delays", full=len(DIAGRAMS), quick=len(delays))
    rows = [_landmarks(lab.result(DIAGRAMS[delay])) for delay in delays]
    columns = {name: [row[name] for row in rows] for name in rows[0]}
    edges = {
        name: measured(columns[name], "exact", 1e-4) for name in ("dense_ends", "sparse_starts")
    }
    return Result("", exact_lists(delay=delays, **columns) | edges)


def _landmarks(diagram: Result) -> dict[str, float]:
    edges = diagram.value("transition_sparsities")
    angles = [after for _, after in diagram.value("transition_k_theta_degrees")]
    sparse = (edge for edge, angle in zip(edges, angles, strict=True) if abs(angle - 270) < 45)
    radii = dict(
        zip(diagram.value("sparsities"), diagram.value("best_spectral_radius"), strict=True)
    )
    return {
        "dense_ends": next(iter(edges), np.nan),
        "sparse_starts": next(sparse, np.nan),
        "next_angle": next(iter(angles), np.nan),
        **{name: radii[sparsity] for name, sparsity in _RADIUS_AT.items()},
    }


@experiment
def phases_with_higher_cap(lab: Lab) -> Result:
    lab.require_full_run()
    return memory.phase_diagram(DELAY, cap=50)


def _growing_radius(found: Result) -> list[Check]:
    radii = np.array([array_of(found, name) for name in _RADIUS_AT])
    steps, what = np.diff(radii).min(axis=1), "Least rise in ρ from one k to the next"
    overall = measured(radii[:, -1] - radii[:, 0], "exact")
    return [
        at_least("step", f"{what}, at each sparsity", measured(steps, "exact"), 0),
        *corrected(
            at_least("dense_step", f"{what}, on dense inputs", measured(steps[0], "exact"), 0),
            at_least("overall", "Its rise over all the delays, at each sparsity", overall, 0),
        ),
    ]


def _third_phase(found: Result) -> list[Check]:
    delays = array_of(found, "delay")
    widths = array_of(found, "sparse_starts") - array_of(found, "dense_ends")
    return [
        at_least(
            "angles",
            "kθ after the dense phase, for each k ≥ 5",
            pick(found, "next_angle", delays >= 5),
            360,
        ),
        at_least(
            "width",
            "The sparsity from its start to that of the sparse phase",
            measured(widths[delays >= 5], "exact", 2e-4),
            2e-4,
        ),
        noted("starts", "Sparsity at which it takes over", pick(found, "dense_ends", delays >= 5)),
        noted(
            "ends",
            "Sparsity at which the sparse phase does",
            pick(found, "sparse_starts", delays >= 5),
        ),
    ]


def _cap(high: Result, low: Result) -> list[Check]:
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
        id="memory-radius-and-delay",
        where="§4.1.3",
        says="The best spectral radius rises with k, whatever the sparsity.",
        test="The exact optimum for k from 2 to 10, at sparsities 0, 0.5 and 0.7.",
        correction="It rises at every step on dense inputs. On sparse ones that is the trend, and "
        "it can dip from one k to the next.",
        needs=[phases_by_delay],
        judge=_growing_radius,
        drawings=[
            drawing(
                "The optimum's spectral radius",
                "Each curve should climb.",
                plots.plot_curves,
                phases_by_delay,
                x="delay",
                curves={name: f"sparsity {sparsity:g}" for name, sparsity in _RADIUS_AT.items()},
                xlabel="delay k",
                ylabel="spectral radius ρ",
            )
        ],
        tolerance_source="ours after the result",
    ),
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
            near("near_zero", "Gap in kθ at p = 0.01", pick(found, "gap", -1), 0, ABOUT),
            *corrected(near("at_one", "Gap in kθ at p = 1", pick(found, "gap", 0), 0, ABOUT)),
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
        tolerance_source="ours after the result",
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
        tolerance_source="ours after the result",
    ),
    Claim(
        id="memory-capped-phase",
        where="The sparsest phase",
        ours=True,
        says="At very high sparsity the loss keeps falling as early features grow more negative, "
        "so where that phase starts depends on the cap put on |a_s|.",
        test="The exact phase diagram at k = 7, with caps of 5 and 50.",
        needs=[phases_with_higher_cap, DIAGRAMS[DELAY]],
        judge=_cap,
        drawings=[
            drawing(
                f"With a cap of {cap}",
                "Dotted lines mark where the best branch changes.",
                plots.plot_phase_diagram,
                diagram,
                quantity="relative_loss",
            )
            for cap, diagram in ((5, DIAGRAMS[DELAY]), (50, phases_with_higher_cap))
        ],
        tolerance_source="ours after the result",
    ),
)
