"""The closing hypothesis of chapter 5: that lags can be cheaper to hold than inputs."""

import numpy as np

from glassgauge import Measure, Result, plots
from glassgauge.claims.checks import Check, array_of, at_least, at_most, measured, noted, pick
from glassgauge.claims.claim import Claim, drawing
from glassgauge.claims.lab import Experiment, Lab, slow_experiment
from glassgauge.workflows import superposition

_TEMPORAL, _TIED, _UNTIED = range(3)  # These index `temporal_spatial_map`'s codes.
_PENTAGON = (2, 5)  # Units and features.


def _pentagon(name: str, activation: str) -> Experiment:
    def run(lab: Lab) -> Result:
        return superposition.temporal_spatial_map(
            sizes=[_PENTAGON],
            biases=[False],
            sparsities=[0.99, 0.999],
            activation=activation,
            models=lab.size("runs", full=256, quick=64),
            steps=lab.size("steps", full=10_000, quick=5_000),
            seed=lab.seed,
            threads=lab.threads,
        )

    return Experiment(name, run)


def _with_bias(features: int) -> Experiment:
    def run(lab: Lab) -> Result:
        if lab.quick:
            lab.shortcut("With a bias, linear recurrence only.")
        return superposition.temporal_versus_spatial(
            features=features,
            activations=("linear",) if lab.quick else ("linear", "relu-pre"),
            models=lab.size("runs for each repeat", full=64, quick=16),
            steps=lab.size("steps", full=10_000, quick=3_000),
            seed=lab.seed,
            threads=lab.threads,
            progress=lab.progress,
        )

    return Experiment(f"lags_or_inputs_{features}", run)


_RELU, _LINEAR = _pentagon("pentagon_relu", "relu-pre"), _pentagon("pentagon_linear", "linear")
_FOUR, _SIX = _with_bias(4), _with_bias(6)


@slow_experiment(minutes=3)
def lags_or_inputs_map(lab: Lab) -> Result:
    lab.require_full_run()
    return superposition.temporal_spatial_map(
        seed=lab.seed, threads=lab.threads, progress=lab.progress
    )


def _over(found: Result, code: int, *index: object) -> Measure:
    """The temporal code's loss over that of a spatial one."""
    top, bottom = (pick(found, "relative_loss", *index, each) for each in (_TEMPORAL, code))
    ratio = top.array / bottom.array
    spread = np.hypot(np.array(top.error) / top.array, np.array(bottom.error) / bottom.array)
    return measured(ratio, "estimate", ratio * spread)


def _hypothesis(relu: Result, linear: Result, *biased: Result) -> list[Check]:
    both = (0, 0, slice(None))
    winners = np.concatenate([np.ravel(found.value("cheaper")) for found in biased])
    gaps = [pick(found, "temporal_minus_spatial", 0) for found in biased]

    def wins(code: str) -> Measure:
        return measured(np.sum(winners == code), "estimate")

    return [
        at_most(
            "over_tied",
            "Temporal loss over the tied model's, at sparsities 0.99 and 0.999",
            _over(relu, _TIED, *both),
            1,
        ),
        # A ratio alone would pass a tie half the time.
        at_least(
            "clearly",
            "Those of the two where it is cheaper by three standard errors",
            measured(np.sum(np.ravel(relu.value("cheaper_than_tied")) == "temporal"), "estimate"),
            2,
        ),
        noted("over_untied", "Over that of one with free read-outs", _over(relu, _UNTIED, *both)),
        noted("linear", "With linear recurrence, over the tied", _over(linear, _TIED, *both)),
        noted(
            "settings",
            "With a bias and free read-outs, at sparsities up to 0.99: settings compared",
            measured(winners.size, "exact"),
        ),
        noted("temporal", "Those where temporal is cheaper", wins("temporal")),
        noted("spatial", "Those where spatial is cheaper", wins("spatial")),
        noted("gap_four", "Temporal less spatial loss there, four features, linear", gaps[0]),
        noted("gap_six", "The same for six", gaps[1]),
    ]


def _map(found: Result) -> list[Check]:
    tied, untied = (np.array(found.value(f"cheaper_than_{code}")) for code in ("tied", "untied"))
    crowded = array_of(found, "features") > 2 * array_of(found, "units")
    beats_both = (tied == "temporal") & (untied == "temporal")
    return [
        at_most(
            "dense",
            "Settings at sparsity 0.5 where temporal beats the tied model",
            measured(np.sum(tied[:, :, 0] == "temporal"), "estimate"),
            0,
        ),
        at_least(
            "sparse",
            "Share of the crowded sizes where it does at 0.999, without a bias",
            measured(np.mean(tied[crowded, 0, -1] == "temporal"), "estimate"),
            1,
        ),
        noted(
            "ratios", "Its loss over the tied model's there", _over(found, _TIED, crowded, 0, -1)
        ),
        noted(
            "both",
            "Sizes where it beats both spatial models, at each sparsity without a bias",
            measured(beats_both[:, 0].sum(axis=0), "estimate"),
        ),
        noted("both_biased", "And with one", measured(beats_both[:, 1].sum(axis=0), "estimate")),
    ]


_HOW_TO_READ = (
    "A number is the temporal loss over the spatial one. Blue is where lags are cheaper, and a "
    "cell is blank where neither code clearly is."
)

HYPOTHESIS = Claim(
    id="memory-hypothesis",
    where="The closing hypothesis of chapter 5",
    says="Under some reasonable conditions, temporal superposition is cheaper than spatial: a "
    "single read-out leaves a half-space free, which a read-out along every feature does not.",
    test="The setting of figure 5.1 and §4.2: five features in two units, on very sparse inputs. A "
    "ReLU recurrence with no bias holds them as lags, and the tied model of Elhage et al. as "
    "inputs. Each loss is that of the best of 256 runs, as a share of that of answering 0.",
    remark="The thesis offers this for future work, and fixes no test. The tied model keeps its "
    "bias, which can only help it. memory-hypothesis-map has other conditions.",
    needs=[_RELU, _LINEAR, _FOUR, _SIX],
    judge=_hypothesis,
    drawings=[
        drawing("Five features in two units", _HOW_TO_READ, plots.plot_temporal_spatial_map, _RELU),
        *(
            drawing(
                f"{name} features, with a bias and free read-outs",
                "Lower is cheaper.",
                plots.plot_temporal_versus_spatial,
                comparison,
            )
            for name, comparison in (("Four", _FOUR), ("Six", _SIX))
        ),
    ],
    tolerance_source="ours after the result",
    rests_on_training=True,
)

MAP = Claim(
    id="memory-hypothesis-map",
    where="Where temporal beats spatial",
    ours=True,
    says="From two units to eight, lags are never cheaper than the tied model's inputs at sparsity "
    "0.5. At 0.999 and without a bias they are, wherever there are over two features a unit.",
    test="3 to 20 features in 2, 4 and 8 units, at four sparsities, with a bias and without: the "
    "best of 48 runs of a ReLU recurrence, of the tied model and of one with free read-outs. "
    "Cheaper means by three standard errors on fresh samples.",
    remark="This maps what training finds, which may be short of the optimum for any of the three.",
    needs=[lags_or_inputs_map],
    judge=_map,
    drawings=[
        drawing(
            title, _HOW_TO_READ, plots.plot_temporal_spatial_map, lags_or_inputs_map, against=code
        )
        for title, code in (
            ("Against the tied model", "tied"),
            ("Against free read-outs", "untied"),
        )
    ],
    tolerance_source="ours after the result",
    rests_on_training=True,
)
