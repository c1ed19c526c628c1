"""Ours: what carries over to other networks that are trained at the poster's settings."""

from collections.abc import Mapping

import numpy as np

from glassgauge import Result, plots
from glassgauge.claims.checks import (
    Check,
    array_of,
    at_least,
    at_most,
    exact_lists,
    mean_of,
    measured,
    noted,
    pick,
)
from glassgauge.claims.claim import Claim, drawing
from glassgauge.claims.lab import Lab, experiment, slow_experiment
from glassgauge.claims.modadd.common import PRINTED, analysed, largest_printed, least_room
from glassgauge.claims.modadd.networks import networks_at

#: These claims compare seeds themselves, so they are judged once whatever --seeds is.
SEEDS = 6
_SIX = "Six networks trained at the poster's settings, with seeds counted up from --seed"
_ROUNDING_MATTERS = "Another processor rounds differently, and can lead a seed to another network."
_FOR_EACH_SEED = (
    *("accuracy", "min_margin", "distance_irrelevance", "clock_r2"),
    *("certified_accuracy", "certified_margin", "certificate_size", "certificate_cost"),
)


def _abs_errors(network: Result) -> list[float]:
    """At each key frequency that has neurons. With no integral at all, that of answering 0."""
    return [error for error in network.value("abs_error") or () if error is not None] or [1.0]


def compared(networks: Mapping[int, Result]) -> Result:
    """Lists with an entry for each seed, from the analysis of its network."""
    found = [*networks.values()]
    errors = [np.array(_abs_errors(network)) for network in found]
    lists = exact_lists(
        seed=[str(seed) for seed in networks],
        frequency_count=[len(network.value("frequencies")) for network in found],
        best_error=[each.min() for each in errors],
        worst_error=[each.max() for each in errors],
        share_within=[np.mean(each <= largest_printed("abs_error")) for each in errors],
        room=[least_room(network) for network in found],
    )
    for name in _FOR_EACH_SEED:
        lists[name] = measured([array_of(n, name) for n in found], found[0].measures[name].kind)
    return Result("", lists)


@slow_experiment(minutes=20)
def modadd_seeds(lab: Lab) -> Result:
    models = networks_at(lab, range(lab.seed, lab.seed + SEEDS))
    return compared({seed: analysed(model, lab) for seed, model in models.items()})


@experiment
def modadd_worst_seed(lab: Lab) -> Result:
    """The network that is furthest from the integral."""
    seeds = lab.result(modadd_seeds)
    worst = int(seeds.value("seed")[array_of(seeds, "worst_error").argmax()])
    return analysed(networks_at(lab, [worst])[worst], lab)


def _not_universal(seeds: Result, worst: Result) -> list[Check]:
    solved = array_of(seeds, "accuracy") == 1
    largest = measured(max(array_of(seeds, "worst_error")[solved], default=np.nan), "exact")
    within = mean_of(array_of(seeds, "share_within"))
    return [
        at_least(
            "worst",
            "Largest abs error in a network that is always right",
            largest,
            largest_printed("lipschitz_bound"),
        ),
        noted("each", "Largest abs error of each seed", pick(seeds, "worst_error")),
        noted("within", "Share of a seed's frequencies within the poster's errors", within),
        noted("frequencies", "Number of key frequencies", pick(seeds, "frequency_count")),
        noted("irrelevance", "Distance irrelevance", pick(seeds, "distance_irrelevance")),
        noted("clock", "R² of the clock form", pick(seeds, "clock_r2")),
        noted("worst_neurons", "Worst seed: neurons at each frequency", pick(worst, "neurons")),
        noted("worst_power", "Worst seed: their shares of power", pick(worst, "frequency_power")),
    ]


def _all_proved(seeds: Result) -> list[Check]:
    return [
        at_least("proved", "Share of pairs proved right", pick(seeds, "certified_accuracy"), 1),
        at_least("sound", "True less certified margin, at least", pick(seeds, "room"), 0),
        noted("size", "Frequencies kept, in all or a neuron", pick(seeds, "certificate_size")),
        # With every frequency kept it is enumeration, which proves any network that is right.
        at_most("cost", "Operations over those of enumeration", pick(seeds, "certificate_cost"), 1),
        noted("certified_margin", "Least certified margin", pick(seeds, "certified_margin")),
        noted("true_margin", "Least true margin", pick(seeds, "min_margin")),
    ]


CLAIMS = (
    Claim(
        id="modadd-seeds-integral",
        where="The integral over seeds",
        says="The integral is not universal. A network can be right on every pair while one "
        "frequency's neurons miss it by more than the poster's largest bound, 0.60.",
        test=f"{_SIX}, and the abs error at each of their key frequencies. Where neurons are not "
        "single waves, it counts as 1, the error of answering 0.",
        remark="The poster shows one network, and claims nothing of others. A public review says "
        f"that its full paper goes on to 150 more seeds. {_ROUNDING_MATTERS}",
        ours=True,
        tolerance_source="ours after the result",
        needs=[modadd_seeds, modadd_worst_seed],
        judge=_not_universal,
        drawings=[
            drawing(
                "The abs error of each seed",
                "At its best key frequency and at its worst, on a logarithmic scale.",
                plots.plot_curves,
                modadd_seeds,
                x="seed",
                curves={"best_error": "best frequency", "worst_error": "worst frequency"},
                levels={
                    "poster's largest error": max(PRINTED["abs_error"]),
                    "poster's largest bound": max(PRINTED["lipschitz_bound"]),
                },
                xlabel="seed",
                ylabel="error ÷ (4/3)",
                log="y",
            ),
            drawing(
                "The phases of the worst seed",
                "An integral needs each frequency to follow the diagonal.",
                plots.plot_phase_spread,
                modadd_worst_seed,
            ),
        ],
    ),
    Claim(
        id="modadd-seeds-certificate",
        where="The certificate over seeds",
        says="The certificate proves each such network right on every pair, in fewer operations "
        "than enumeration, whether or not the integral describes it.",
        test=f"{_SIX}. Each pair's certified margin is checked by enumeration.",
        remark=_ROUNDING_MATTERS,
        ours=True,
        tolerance_source="ours after the result",
        needs=[modadd_seeds],
        judge=_all_proved,
        drawings=[
            drawing(
                "The least margin of each seed",
                "A certified bar above 0 proves every pair.",
                plots.plot_curves,
                modadd_seeds,
                x="seed",
                curves={"certified_margin": "certified", "min_margin": "true"},
                xlabel="seed",
                ylabel="least margin over pairs",
            ),
            drawing(
                "The cost of each proof",
                "A bar near the line saves nothing.",
                plots.plot_curves,
                modadd_seeds,
                x="seed",
                curves={"certificate_cost": "certificate"},
                levels={"enumeration": 1},
                xlabel="seed",
                ylabel="operations ÷ those of enumeration",
            ),
        ],
    ),
)
