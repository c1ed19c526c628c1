"""Accuracy, and the two tests by which Zhong et al. tell a clock from a pizza."""

import numpy as np

from glassgauge.core import LabelledArray, Measure, Result
from glassgauge.core.notices import Remark
from glassgauge.core.pairing import PARTS, of_sums, with_pulls
from glassgauge.core.rounding import kind_for
from glassgauge.core.seeds import generator
from glassgauge.core.typing import Array, Floats
from glassgauge.modadd.fourier import ratio
from glassgauge.modadd.survey import MAX_ENUMERATED_MODULUS, Survey, margins
from glassgauge.modadd.ties import exact_margins
from glassgauge.models import ModaddNetwork, ModaddTables

LEAST_ACCURACY = 0.99
PIZZA_SYMMETRICITY = 0.98
PIZZA_IRRELEVANCE = 0.6
_TRIPLES = 2_048
_TRIPLES_IN_A_CHUNK = 256
_ONLY_THEIR_SUM = (
    "x and y enter this network only through their sum, which makes it 1 whatever was learnt"
)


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


def gradient_symmetricity(model: ModaddNetwork, seed: int) -> Measure | None:
    """None where the two gradients are one and the same, so that the test can't fail."""
    triples = generator(seed, "modadd triples").integers(model.modulus, size=(3, _TRIPLES))
    chunks = np.split(triples, _TRIPLES // _TRIPLES_IN_A_CHUNK, axis=1)
    cosines = np.concatenate([gradient_cosines(model, *chunk) for chunk in chunks])
    parts, cosines = np.flatnonzero(~np.isnan(cosines)) % PARTS, cosines[~np.isnan(cosines)]
    if len(cosines) < 2:
        return Measure(np.nan, "estimate")
    if cosines.min() > 1 - 1e-12:
        return None
    found = Measure(cosines.mean(), "estimate", cosines.std(ddof=1) / np.sqrt(len(cosines)))
    sums, counts = (np.bincount(parts, each, PARTS) for each in (cosines, np.ones(len(parts))))
    return with_pulls(found, of_sums(sums, counts))


def algorithm(accuracy: float, irrelevance: float | None, symmetricity: float | None) -> str:
    """The verdict of the two tests, or of the first alone where the second does not apply.

    >>> algorithm(1, 0.17, 0.99), algorithm(1, 0.85, 0.33), algorithm(1, 0.85, 0.99)
    ('pizza', 'clock', 'unclear')
    >>> algorithm(1, 0.17, None), algorithm(1, 0.85, None)
    ('pizza', 'clock')
    """
    if accuracy < LEAST_ACCURACY or irrelevance is None:
        return "unclear"
    pizza = irrelevance < PIZZA_IRRELEVANCE
    if symmetricity is not None and (symmetricity > PIZZA_SYMMETRICITY) != pizza:
        return "unclear"
    return "pizza" if pizza else "clock"


def describe_behaviour(
    model: ModaddNetwork, pairs: Survey, seed: int, no_gradients: str | None
) -> Result:
    """`no_gradients` says why the test of the gradients can't be made, if it can't."""
    margin, unsure, warnings = _settled_margins(model, pairs)
    accuracy, irrelevance = pairs.share_right(margin, unsure), _distance_irrelevance(pairs)
    symmetricity = None if no_gradients else gradient_symmetricity(model, seed)
    cosine = symmetricity.value if symmetricity else None
    verdict = algorithm(accuracy.value, irrelevance.value, cosine)
    if symmetricity is None:
        why = f"gradient_symmetricity is null, because {no_gradients or _ONLY_THEIR_SUM}"
        warnings.append(Remark(f"{why}. algorithm rests on distance_irrelevance alone."))
    elif cosine is None:  # The test applies, but no gradient reaches an operand.
        verdict = "unclear"
    measures = {
        "accuracy": accuracy,
        "min_margin": pairs.least(margin),
        "distance_irrelevance": irrelevance,
        "gradient_symmetricity": symmetricity or Measure(None, "estimate"),
        "algorithm": Measure(verdict, "estimate"),
    }
    if not pairs.complete:
        note = (
            f"Above modulus {MAX_ENUMERATED_MODULUS}, all pairs are enumerated only with "
            f"--exhaustive. The estimates here come from {margin.size:,} pairs, and min_margin "
            "is null."
        )
        return Result("modadd", measures, warnings=[Remark(note), *warnings])
    by_pair = pairs.by_pair(margin)
    arrays = {"pair_margin": LabelledArray(by_pair, ("x", "y"), measures["min_margin"].kind)}
    return Result("modadd", measures, arrays=arrays, warnings=warnings)


def _settled_margins(model: ModaddNetwork, pairs: Survey) -> tuple[Floats, Array, list[str]]:
    """The margins, with near ties redone exactly if they can be, and which are still unsure."""
    margin = pairs.seen["margin"].copy()
    unsure = np.abs(margin) < pairs.noise
    if not unsure.any():
        return margin, unsure, []
    tie = f"On {unsure.sum():,} of {unsure.size:,} pairs the margin is within rounding of 0"
    if isinstance(model, ModaddTables):
        exact = exact_margins(model, pairs.x[unsure], pairs.y[unsure], pairs.noise)
        if exact is not None:
            margin[unsure] = exact
            warning = (
                f"{tie}. In exact arithmetic {np.sum(exact > 0):,} of those are right. "
                "accuracy counts them, but running the network may decide them either way."
            )
            return margin, np.zeros_like(unsure), [warning] if exact.any() else []
    return margin, unsure, [f"{tie}. The error of accuracy allows for their going either way."]


def _distance_irrelevance(pairs: Survey) -> Measure:
    logit = pairs.seen["logit"]
    spread = logit.std() if logit.std() > 1e-12 * np.abs(logit).max() else 0.0
    value = ratio(logit.std(1).mean(), spread, np.nan)
    # Each of the two deviations moves by no more than a logit does.
    error = min(2 * pairs.noise / spread, 1) if spread else 0.0
    if pairs.complete and kind_for(error) != "exact":
        return Measure(value, "approximation", error)
    return Measure(value, pairs.kind)
