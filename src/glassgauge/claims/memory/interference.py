"""The thesis's diagrams of interference, as computations: figures 3.1, 3.7, 3.8 and 5.1."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from glassgauge import Result, memory, plots
from glassgauge.claims.checks import (
    ROUNDING,
    Check,
    agrees,
    array_of,
    at_least,
    at_most,
    corrected,
    equal,
    mean_of,
    measured,
    near,
    noted,
    pick,
)
from glassgauge.claims.claim import Claim, Drawing, drawing
from glassgauge.claims.lab import Experiment, Lab
from glassgauge.models import SparseInput

_ANGLES = np.pi / 2 + np.arange(5) * 2 * np.pi / 5
_PENTAGON = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_SAMPLES = 400_000


def _arrangement(
    name: str,
    features: ArrayLike,
    readout: ArrayLike | None = None,
    target: int | None = None,
    distribution: str = "uniform",
) -> Experiment:
    """The exact interference, and the composition term again from sampled activations."""

    def run(lab: Lab) -> Result:
        inputs = SparseInput(distribution=distribution)
        exact = memory.interference(features, readout, target=target, inputs=inputs)
        seen = array_of(exact, "readout_vectors")[0] @ array_of(exact, "vectors").T
        parts = (
            seen * inputs.sample(np.random.default_rng(lab.seed), (_SAMPLES, 1, len(seen)))[:, 0]
        )
        extra = {
            "projections": measured(seen, "exact"),
            "sampled": mean_of(parts.sum(axis=1) ** 2 - np.sum(parts**2, axis=1)),
        }
        return replace(exact, measures=exact.measures | extra)

    return Experiment(name, run)


_FAN = _arrangement("three_features", [[0.8, 0], [0.8, 0.8], [0, 0.8]], [0, 1.25], target=2)
_CENTRED = _arrangement("orthogonal_centred", np.eye(2), [0.6, 0.8], distribution="gaussian")
_SKEWED = _arrangement("orthogonal_skewed", np.eye(2), [0.6, 0.8])
_ANTIPODAL = _arrangement("antipodal_pairs", [[1, 0], [0, 1], [-1, 0], [0, -1]], [0.6, 0.8])
_TEMPORAL = _arrangement("temporal_pentagon", _PENTAGON, [0, 1], target=0)
_SPATIAL = _arrangement("spatial_pentagon", _PENTAGON)


def _antipodal(pairs: Result) -> list[Check]:
    cancelled = -(SparseInput().mean ** 2) * np.sum(array_of(pairs, "projections") ** 2)
    return [
        near("term", "Composition term", pick(pairs, "composition_interference"), 0, ROUNDING),
        *corrected(
            at_most(
                "mean_state", "Length of the mean state", pick(pairs, "mean_state_norm"), ROUNDING
            ),
            agrees("negative_term", "−m²·Σa_s²", cancelled, pick(pairs, "sampled")),
        ),
    ]


def _pentagons(temporal: Result, spatial: Result) -> list[Check]:
    leaks = np.sum(array_of(temporal, "projections")[1:] > 0)
    overlaps = array_of(spatial, "readout_vectors") @ array_of(spatial, "vectors").T
    each = np.sum(overlaps.clip(0) ** 2, axis=1, where=~np.eye(len(overlaps), dtype=bool))
    per_use = [found.value("projection_interference_relu") for found in (temporal, spatial)]
    return [
        near("temporal_leaks", "Temporal features that interfere", measured(leaks, "exact"), 2, 0),
        at_least("spatial", "Σa² at each spatial read-out", measured(each, "exact"), ROUNDING),
        equal("spatial_equal", "Interference at the five spatial read-outs", each, each[0]),
        noted(
            "per_use",
            "Interference at one use of a read-out: temporal, spatial",
            measured(per_use, "exact"),
        ),
    ]


def _arrows(title: str, arrangement: Experiment) -> Drawing:
    how = "An arrow is a feature, and its height is what the read-out sees of it."
    return drawing(title, how, plots.plot_vectors, arrangement)


KINDS = Claim(
    id="memory-fig-3.1",
    where="Figure 3.1",
    says="A lone feature can leak into another's read-out (projection), and two active features "
    "can pose as a third (composition).",
    test="Three features in a plane, the middle one the sum of the others, read along the last.",
    remark="The claim is that these can happen, so we build a case of each.",
    needs=[_FAN],
    judge=lambda fan: [
        at_least(
            "projection", "Projection interference", pick(fan, "projection_interference"), 0.01
        ),
        near(
            "impersonation",
            "Share of the middle feature that the others can imitate",
            pick(fan, "impersonation", 1),
            1,
            1e-9,
        ),
    ],
    drawings=[_arrows("Three features, one read-out", _FAN)],
    tolerance_source="ours after the result",
)

COMPOSITION = (
    Claim(
        id="memory-fig-3.7",
        where="Figure 3.7",
        says="Composition interference between two orthogonal features cancels for inputs of "
        "mean 0, and not otherwise.",
        test="Gaussian and uniform inputs, exactly and from 400,000 samples.",
        needs=[_CENTRED, _SKEWED],
        judge=lambda centred, skewed: [
            noted(
                "centred", "Mean 0: the term's formula", pick(centred, "composition_interference")
            ),
            agrees("centred_sampled", "Mean 0: a term of 0", 0, pick(centred, "sampled")),
            at_least("skewed", "Mean 1/2: the term, sampled", pick(skewed, "sampled"), 0.01),
        ],
        drawings=[_arrows("Two orthogonal features", _SKEWED)],
        tolerance_source="ours after the result",
    ),
    Claim(
        id="memory-fig-3.8",
        where="Figure 3.8",
        says="Antipodal pairs have no composition interference, even for inputs of non-zero mean.",
        test="Two antipodal pairs with uniform inputs, exactly and from 400,000 samples.",
        correction="It is the mean state that vanishes. The composition term is then −m²·Σa_s², "
        "a gain.",
        remark="§3.2.4 of the thesis itself says that the term rewards such pairs.",
        needs=[_ANTIPODAL],
        judge=_antipodal,
        drawings=[_arrows("Two antipodal pairs", _ANTIPODAL)],
        tolerance_source="ours before the result",
    ),
)

DISCUSSION = (
    Claim(
        id="memory-fig-5.1",
        where="Figure 5.1",
        says="In a pentagon of spatial features all suffer projection interference alike. As "
        "temporal features with one ReLU read-out, only two cause any.",
        test="A regular pentagon, with a read-out for each feature and with one for all.",
        needs=[_TEMPORAL, _SPATIAL],
        judge=_pentagons,
        drawings=[
            _arrows("Temporal: one read-out", _TEMPORAL),
            drawing(
                "Spatial: a read-out each",
                "Each feature is read along itself.",
                plots.plot_vectors,
                _SPATIAL,
            ),
        ],
        tolerance_source="ours before the result",
    ),
)
