"""The feed-forward toy models of Elhage et al., as §2.2.1 recounts them."""

import numpy as np

import glassgauge
from glassgauge import Result, plots
from glassgauge.claims.checks import Check, array_of, at_least, at_most, measured, near, noted, pick
from glassgauge.claims.claim import Claim, drawing
from glassgauge.claims.lab import Experiment, Lab, experiment, slow_experiment
from glassgauge.models import ToyTask
from glassgauge.workflows import superposition

_SOURCE = "The thesis recounts this from Elhage et al., Toy Models of Superposition."
_PLATEAUS = {"1/2": 1 / 2, "3/4": 3 / 4, "2/3": 2 / 3, "2/5": 2 / 5, "3/8": 3 / 8}
_NEAR_PLATEAU = 0.006  # Narrow enough to keep 2/5 and 3/8 out of each other's flanks.


@experiment
def toy_autoencoders(lab: Lab) -> Result:
    task, sparsities = ToyTask(features=10, importance=0.9), [0, 0.5, 0.7, 0.9, 0.97, 0.99]
    return superposition.toy_sweep(task, sparsities, hidden=4, seed=lab.seed, threads=lab.threads)


@experiment
def toy_two_features(lab: Lab) -> Result:
    points = lab.size("values along each axis", full=25, quick=9)
    return superposition.two_feature_phases(
        importances=np.geomspace(0.1, 10, points).tolist(),
        densities=np.linspace(0.02, 0.98, points).tolist(),
        seed=lab.seed,
        threads=lab.threads,
    )


@slow_experiment(minutes=7)
def toy_plateaus(lab: Lab) -> Result:
    lab.require_full_run()
    return superposition.toy_sweep(
        ToyTask(features=400),
        (1 - np.geomspace(1, 0.05, 32)).tolist(),
        hidden=30,
        models=1,
        steps=10_000,
        seed=lab.seed,
        threads=lab.threads,
        progress=lab.progress,
    )


def _pairs(correlation: str) -> Experiment:
    def run(lab: Lab) -> Result:
        return glassgauge.train_toy(
            features=4, correlation=correlation, seed=lab.seed, threads=lab.threads
        )

    return Experiment(f"toy_{correlation}", run)


@slow_experiment(minutes=3)
def toy_absolute_value(lab: Lab) -> Result:
    return superposition.toy_sweep(
        ToyTask("absolute", features=lab.size("features", full=100, quick=25), importance=0.8),
        [0, 0.7, 0.9, 0.99],
        hidden=lab.size("neurons", full=40, quick=10),
        models=4,
        steps=lab.size("steps", full=30_000, quick=4_000),
        seed=lab.seed,
        threads=lab.threads,
        progress=lab.progress,
    )


def _superposition(sweep: Result) -> list[Check]:
    dense = "Dense inputs: dimensionality of the four most important features"
    shares = pick(sweep, "feature_dimensionality", 0, slice(4))
    return [
        near(
            "dense_count",
            "Dense inputs: features kept",
            pick(sweep, "features_represented", 0),
            4,
            0,
        ),
        at_least("dense_orthogonal", dense, shares, 0.95),
        near(
            "sparse_count",
            "Sparsity 0.99: features kept",
            pick(sweep, "features_represented", -1),
            10,
            0,
        ),
    ]


def _phases(grid: Result) -> list[Check]:
    paired = np.array(grid.value("phase")) == "antipodal"
    unequal = np.abs(np.log(array_of(grid, "importances")))
    weightier = np.where(array_of(grid, "importances") > 1, "second only", "first only")
    kept = np.array(grid.value("phase"))[-1] == weightier
    tendency = np.corrcoef(unequal, paired.mean(axis=0))[0, 1]
    return [
        at_most(
            "dense",
            "Densest inputs, unequal importance: share with both features",
            measured(paired[-1, unequal > 0.1].mean(), "estimate"),
            0,
        ),
        at_least(
            "important",
            "The share with the more important one alone",
            measured(kept[unequal > 0.1].mean(), "estimate"),
            1,
        ),
        at_least(
            "sparse",
            "Sparsest inputs: share with both features",
            measured(paired[0].mean(), "estimate"),
            1,
        ),
        at_most(
            "tendency",
            "Correlation of the gap in importance with the range of densities that keep both",
            measured(tendency, "estimate"),
            -0.5,
        ),
    ]


def _boundary(grid: Result) -> list[Check]:
    paired, densities = np.array(grid.value("phase")) == "antipodal", array_of(grid, "densities")
    free, fixed = (
        measured(np.mean(paired == (densities[:, None] < array_of(grid, name))), "estimate")
        for name in ("boundary_free", "boundary_fixed")
    )
    return [
        at_least("free", "Share of the grid that the free boundary predicts", free, 0.95),
        noted("fixed", "The same for 4r/(2 + 5r)", fixed),
    ]


def _plateaus(sweep: Result) -> list[Check]:
    checks = []
    for label, level in _PLATEAUS.items():
        gaps = np.abs(array_of(sweep, "feature_dimensionality") - level) / _NEAR_PLATEAU
        on, beside = np.sum(gaps < 1), np.sum((gaps >= 1) & (gaps < 3)) / 2
        # One more on each side, so that a stray feature or two is not a cluster.
        crowding = measured((on + 1) / (beside + 1), "estimate")
        what = f"Features at {label}, over those in an equal band beside it"
        checks.append(at_least(f"at_{label.replace('/', '_')}", what, crowding, 2))
    return checks


def _cosines(together: Result, apart: Result) -> list[Check]:
    def within_pairs(toy: Result) -> glassgauge.Measure:
        vectors = array_of(toy, "vectors")
        units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        return measured(np.sum(units[::2] * units[1::2], axis=1), "estimate")

    return [
        near("correlated", "Cosine within a correlated pair", within_pairs(together), 0, 0.2),
        at_most(
            "anticorrelated", "Cosine within an anticorrelated pair", within_pairs(apart), -0.9
        ),
    ]


def _absolute(sweep: Result) -> list[Check]:
    most = measured(array_of(sweep, "features_represented").max(), "estimate")
    what = "Most features computed at any sparsity"
    return [
        at_most(
            "dense", "Dense inputs: polysemantic neurons", pick(sweep, "polysemantic_neurons", 0), 0
        ),
        at_least(
            "sparse",
            "Sparsity 0.99: polysemantic neurons",
            pick(sweep, "polysemantic_neurons", -1),
            1,
        ),
        at_least("gain", what, most, sweep.inputs["hidden"] // 2 + 1),
    ]


_TOGETHER, _APART = _pairs("correlated"), _pairs("anticorrelated")
_PHASES = drawing(
    "Two features in one unit",
    "Colours are what training finds. Below a line, keeping both as an antipodal pair loses less.",
    plots.plot_two_feature_phases,
    toy_two_features,
)

CLAIMS = (
    Claim(
        id="memory-toy-superposition",
        where="§2.2.1, superposition",
        says="On dense inputs a ReLU autoencoder gives its most important features a dimension "
        "each and drops the rest. On very sparse inputs it keeps them all.",
        test="Ten features of importance 0.9^i in four units, the best of eight runs. A feature "
        "is kept if half of a lone input reaches its output.",
        remark=_SOURCE,
        needs=[toy_autoencoders],
        judge=_superposition,
        drawings=[
            drawing(
                "Features kept",
                "Any beyond the number of units are in superposition.",
                plots.plot_curves,
                toy_autoencoders,
                x="sparsities",
                curves={"features_represented": "features kept"},
                levels={"units": 4},
                xlabel="sparsity",
                ylabel="features",
            )
        ],
        tolerance_source="ours after the result",
        rests_on_training=True,
    ),
    Claim(
        id="memory-toy-phases",
        where="§2.2.1, the phase change",
        says="One unit holds the more important of two dense features, and both of two sparse "
        "ones. The further apart their importances, the sparser they must be.",
        test="The best of 16 runs at each point of a grid of importance and density.",
        remark=_SOURCE,
        needs=[toy_two_features],
        judge=_phases,
        drawings=[_PHASES],
        tolerance_source="ours after the result",
        rests_on_training=True,
    ),
    Claim(
        id="memory-toy-plateaus",
        where="§2.2.1, geometry",
        says="Across sparsities, the features' dimensionalities cluster at 1/2, 3/4, 2/3, 2/5 "
        "and 3/8.",
        test="400 equally important features in 30 units, for 10,000 steps at 32 sparsities from 0 "
        "to 0.95. A cluster holds twice as "
        f"many features within {_NEAR_PLATEAU} of its value as the bands beside it.",
        remark=f"{_SOURCE} The sizes are theirs and the training is ours: a longer run may show "
        "more clusters.",
        needs=[toy_plateaus],
        judge=_plateaus,
        drawings=[
            drawing(
                "Dimensionality against sparsity",
                "A dot is a feature. A cluster is a row of dots along a named line.",
                plots.plot_dimensionality,
                toy_plateaus,
            )
        ],
        tolerance_source="ours after the result",
        rests_on_training=True,
    ),
    Claim(
        id="memory-toy-correlations",
        where="§2.2.1, correlations",
        says="Correlated features prefer to lie at right angles, and anticorrelated ones opposite.",
        test="Two pairs of features in two units at sparsity 0.9, the best of 32 runs.",
        remark=_SOURCE,
        needs=[_TOGETHER, _APART],
        judge=_cosines,
        drawings=[
            drawing("Correlated pairs", "A pair shares a colour.", plots.plot_vectors, _TOGETHER),
            drawing("Anticorrelated pairs", "A pair shares a colour.", plots.plot_vectors, _APART),
        ],
        tolerance_source="ours after the result",
        rests_on_training=True,
    ),
    Claim(
        id="memory-toy-absolute-value",
        where="§2.2.1, computation",
        says="With sparse inputs, 40 ReLU neurons turn polysemantic and compute |x| for more of "
        "100 features than the two neurons a feature would allow.",
        test="Importances 0.8^i at four sparsities, the best of four runs. A feature is computed "
        "if half of a lone input reaches its output.",
        remark=f"{_SOURCE} It gives neither the importances nor the length of training.",
        needs=[toy_absolute_value],
        judge=_absolute,
        drawings=[
            drawing(
                "Neurons and features",
                "Without superposition, there are half as many features as neurons.",
                plots.plot_curves,
                toy_absolute_value,
                x="sparsities",
                curves={
                    "features_represented": "features computed",
                    "monosemantic_neurons": "monosemantic neurons",
                    "polysemantic_neurons": "polysemantic neurons",
                },
                xlabel="sparsity",
                ylabel="count",
            )
        ],
        tolerance_source="ours after the result",
        rests_on_training=True,
    ),
)

OURS = (
    Claim(
        id="memory-toy-boundary",
        where="The boundary for two features",
        ours=True,
        says="Trained models keep both features just where the exact loss, with free weights and "
        "biases, says that they should.",
        test="The best of 16 runs at each point of a grid, against that boundary.",
        needs=[toy_two_features],
        judge=_boundary,
        drawings=[_PHASES],
        tolerance_source="ours after the result",
        rests_on_training=True,
    ),
)
