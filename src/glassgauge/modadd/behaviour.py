"""Accuracy, and the two tests by which Zhong et al. tell a clock from a pizza."""

import numpy as np

from glassgauge.core import LabelledArray, Measure, Result
from glassgauge.core.seeds import generator
from glassgauge.core.typing import Array, Floats
from glassgauge.modadd.fourier import ratio
from glassgauge.modadd.survey import MAX_ENUMERATED_MODULUS, Survey, margins
from glassgauge.models import ModaddNetwork

LEAST_ACCURACY = 0.99
PIZZA_SYMMETRICITY = 0.98
PIZZA_IRRELEVANCE = 0.6
_TRIPLES = 2_048
_TRIPLES_IN_A_CHUNK = 256


def observe_answers(x: Array, y: Array, logits: Floats) -> dict[str, Array]:
    answers = (x + y) % logits.shape[1]
    margin = margins(logits, answers, np.abs(logits).max(1))
    return {"margin": margin, "logit": logits[np.arange(len(x)), answers]}


def gradient_cosines(model: ModaddNetwork, x: Array, y: Array, z: Array) -> Floats:
    """The cosine between logit z's gradients for the two embeddings. NaN where one is zero."""
    with np.errstate(all="ignore"):
        first, second = model.embedding_gradients(x, y, z)
        lengths = np.linalg.norm(first, axis=1) * np.linalg.norm(second, axis=1)
        return np.clip(ratio((first * second).sum(1), lengths, np.nan), -1, 1)


def gradient_symmetricity(model: ModaddNetwork, seed: int = 0) -> Measure:
    triples = generator(seed, "modadd triples").integers(model.modulus, size=(3, _TRIPLES))
    chunks = np.split(triples, _TRIPLES // _TRIPLES_IN_A_CHUNK, axis=1)
    cosines = np.concatenate([gradient_cosines(model, *chunk) for chunk in chunks])
    cosines = cosines[~np.isnan(cosines)]
    if len(cosines) < 2:
        return Measure(np.nan, "estimate")
    # Rounded, so that cosines that are all 1 but for rounding show no spread.
    error = np.round(cosines.std(ddof=1) / np.sqrt(len(cosines)), 14)
    return Measure(cosines.mean(), "estimate", error)


def algorithm(accuracy: float, irrelevance: float | None, symmetricity: float | None) -> str:
    """
    >>> algorithm(1, 0.17, 0.99), algorithm(1, 0.85, 0.33), algorithm(1, 0.85, 0.99)
    ('pizza', 'clock', 'unclear')
    """
    if accuracy < LEAST_ACCURACY or irrelevance is None or symmetricity is None:
        return "unclear"
    passed = (symmetricity > PIZZA_SYMMETRICITY) + (irrelevance < PIZZA_IRRELEVANCE)
    return ("clock", "unclear", "pizza")[passed]


def describe_behaviour(model: ModaddNetwork, pairs: Survey, seed: int) -> Result:
    logit, margin = pairs.seen["logit"], pairs.seen["margin"]
    spread = logit.std() if logit.std() > 1e-12 * np.abs(logit).max() else 0.0
    accuracy = pairs.mean(margin > 0)
    irrelevance = Measure(ratio(logit.std(1).mean(), spread, np.nan), pairs.kind)
    symmetricity = gradient_symmetricity(model, seed)
    verdict = algorithm(accuracy.value, irrelevance.value, symmetricity.value)
    measures = {
        "accuracy": accuracy,
        "min_margin": Measure(margin.min() if pairs.complete else None, "exact"),
        "distance_irrelevance": irrelevance,
        "gradient_symmetricity": symmetricity,
        "algorithm": Measure(verdict, "estimate"),
    }
    if not pairs.complete:
        warning = (
            f"Above modulus {MAX_ENUMERATED_MODULUS}, all pairs are enumerated only with "
            f"--exhaustive. The estimates here come from {margin.size:,} pairs, and min_margin "
            "is null."
        )
        return Result("modadd", measures, warnings=[warning])
    by_pair = np.empty_like(margin)
    by_pair[pairs.x, pairs.y] = margin
    return Result(
        "modadd", measures, arrays={"pair_margin": LabelledArray(by_pair, ("x", "y"), "exact")}
    )
