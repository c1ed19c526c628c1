"""The finding of the `modadd` report."""

import math

from glassgauge.core import Result
from glassgauge.core.errors import listing
from glassgauge.modadd.behaviour import LEAST_ACCURACY
from glassgauge.report.pages import modadd_proof
from glassgauge.report.shares import percent

NOUNS = {
    "add": "addition",
    "subtract": "subtraction",
    "multiply": "multiplication",
    "divide": "division",
    "unknown": "arithmetic",
}
# An error of more than this share of its peak is not worth calling the integral.
_CLOSE = 0.5


def operation_of(result: Result) -> str:
    """A result that names none is of addition."""
    return str(result.value("operation") or "add")


def is_addition(result: Result) -> bool:
    """Whether the network was studied as addition, if need be with its tokens relabelled."""
    return operation_of(result) in ("add", "subtract") or "logarithm_base" in result.measures


def finding(result: Result) -> str:
    operation = operation_of(result)
    if operation == "unknown":
        return _unknown_finding(result)
    accuracy, algorithm = result.value("accuracy"), result.value("algorithm")
    about = "" if result.measures["accuracy"].kind == "exact" else "about "
    score = f"right on {about}{percent(accuracy)} of pairs mod {result.value('modulus')}"
    if result.value("test_accuracy") not in (None, accuracy):
        score += f" ({percent(result.value('test_accuracy'))} of those held out)"
    if not is_addition(result):
        return f"For {NOUNS[operation]}, this network is {score}."
    frequencies = [str(k) for k in result.value("frequencies")]
    if algorithm != "unclear":
        noun = "frequency" if len(frequencies) == 1 else "frequencies"
        uses = f" on {noun} {listing(frequencies, 10)}" if frequencies else ""
        sentences = [f"This network is a {algorithm}{uses}, and is {score}."]
    elif accuracy < LEAST_ACCURACY:
        sentences = [f"This network is {score}, too few to name its algorithm."]
    elif result.value("distance_irrelevance") is None:
        sentences = [f"This network is {score}, but its right logit is too even to test."]
    elif result.value("gradient_symmetricity") is None:
        sentences = [f"This network is {score}, but has no gradients to tell clock from pizza."]
    else:
        sentences = [f"This network is {score}, but the tests for clock and pizza disagree."]
    if operation != "add":
        sentences.insert(0, _relabelling(result, operation))
    if shares := result.value("square_shares"):
        sentences.append(
            f"Its neurons are squares, and exactly {shares[0]:.1%} of the logits' variance is in "
            "waves of x + y − z."
        )
    elif result.value("integral_applies"):
        sentences.append(_integral_finding(result))
    else:
        reasons = (reason.partition(" (")[0] for reason in result.value("integral_obstacles"))
        verdict = "was not tried" if result.value("integral_applies") is None else "does not apply"
        sentences.append(f"The integral {verdict}: {' and '.join(reasons)}.")
    return " ".join([*sentences, *modadd_proof.finding(result)])


def _unknown_finding(result: Result) -> str:
    table = result.value("answer_table")
    if result.measures["operation"].kind == "exact":
        form = f" They form a {table}." * bool(table)
        return f"The operation was given as unknown, so the answers were not scored.{form}"
    none = f"does not compute x + y, x − y, x·y or x/y mod {result.value('modulus')}."
    if table:
        return (
            f"This network {none} Its answers form a {table}, in another order or of another kind."
        )
    # Without a pattern in its answers, an untrained network looks just like a misread one.
    how = "run" if result.inputs.get("network") == "code" else "read"
    return f"As it was {how} here, this network {none}"


def _relabelling(result: Result, operation: str) -> str:
    if operation == "subtract":
        return "Subtraction is studied as addition, with −y for y."
    return (
        f"{NOUNS[operation].capitalize()} is studied as addition mod "
        f"{result.value('modulus') - 1}, of logarithms to base {result.value('logarithm_base')}, "
        "with 0 set apart."
    )


def _integral_finding(result: Result) -> str:
    # The ReLU is half the sum of its two parts, and its integral is half as large too.
    bounds = result.measures["quadrature_bound"].array + result.measures["id_bound"].array
    close = bounds < _CLOSE
    if not close.any():
        return "Its neurons are single waves, but they do not add up to the integral."
    others = [
        str(k) for k, near in zip(result.value("frequencies"), close, strict=True) if not near
    ]
    within = f"{math.ceil(bounds[close].max() * 1000) / 10:g}%"
    ending = f", except at k = {listing(others)}." if others else "."
    if (left_out := result.value("nonadditive_share")) is None:
        return f"As single waves, its neurons compute the integral to within {within}{ending}"
    return (
        f"Waves fitted to its neurons' input, without the {left_out:.1%} that is no sum over x and "
        f"y, compute the integral to within {within}{ending}"
    )
