"""The words of the `modadd` report: its finding, and what each measure means."""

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
SCORES = {
    "operation": "The one whose answers count as right.",
    "modulus": "The p of (x + y) mod p.",
    "answer_table": "What its answers form, if each row and column has every one once.",
    "logarithm_base": "Tokens other than 0 are relabelled by their logarithms to this base.",
    "nonzero_accuracy": "The accuracy on the pairs without a 0.",
    "cross_entropy": "The mean of −ln P(right answer) over all pairs.",
    "train_accuracy": "The share of the training pairs that it gets right.",
    "test_accuracy": "The same for all other pairs.",
    "train_cross_entropy": "The cross-entropy over the training pairs.",
    "test_cross_entropy": "The same over all other pairs.",
    "restricted_cross_entropy": "On all pairs, with only the waves in x + y kept. Low for a rule.",
    "excluded_cross_entropy": "On the training pairs, with those removed. Low for memorising.",
    "progress_frequencies": "The frequencies of those waves.",
}
SQUARE = {
    "square_terms": "The parts into which the logits split, by what each depends on.",
    "square_shares": "Each part's share of the logits' variance. Only the first can add.",
    "square_margin": "The margin that the first part alone gives to every pair.",
    "square_amplitude": "The c of its wave c·cos(2πk(x + y − z)/p + θ), from frequency 1 up.",
    "square_phase_degrees": "That wave's θ. It peaks at the right answer where this is 0.",
}
ATTENTION = {"attention_spread": "How far each head's attention to x and y varies over the pairs."}
ALGORITHM = {
    "accuracy": "The share of pairs whose right logit is above all the others.",
    "min_margin": "The least, over pairs, of the right logit less the largest wrong one.",
    "algorithm": "Pizza or clock where the tests below that apply agree, and else unclear.",
    "distance_irrelevance": "How little the right logit depends on x − y. Below 0.6 says pizza.",
    "gradient_symmetricity": "How alike the gradients for x and y are. Above 0.98 says pizza.",
    "frequencies": "Those that hold at least 1% of the power of the output table, or logits.",
    "frequency_power": "The share that each of them holds.",
    "pizza_r2": "The logits' variance that Σ c·|cos(πk(x − y)/p)|·cos(2πk(x + y − z)/p) explains.",
    "clock_r2": "The same without the factor in x − y.",
}
NEURONS = {
    "nonadditive_share": "The share of their input's variance that no sum A[x] + B[y] can give.",
    "neurons": "The live neurons whose input is strongest at each key frequency.",
    "dead_neurons": "Those that no pair turns on, or whose weights have decayed to nothing.",
    "input_purity": "Claim 1: the share of a neuron's input variance that lies at its frequency.",
    "output_purity": "The share of its output variance that lies at that same frequency.",
    "same_frequency_share": "The share of neurons whose strongest frequency in is also that out.",
    "phase_error_degrees": "Claim 2: the mean miss of ψ = φ_A + φ_B, which is 2φ where A = B.",
    "phase_unevenness": "Claim 3: 0 for evenly spread phases, and 1 for phases all in one place.",
    "operand_difference": "The size of A − B over that of A and B, without their constants.",
    "operand_phase_gap_degrees": "The median angle between a neuron's phases for x and for y.",
    "bias_ratio": "A neuron's mean input over its amplitude. The integral takes it as 0.",
    "second_harmonic_ratio": "Its amplitude at 2k over that at k. The integral takes it as 0.",
    "second_harmonic_phase_degrees": "The phase at 2k, less 2φ.",
}
INTEGRAL = {
    "integral_applies": "Whether its last ReLUs are single waves that treat x and y alike.",
    "abs_error": "The largest error, over tokens, of the |u| half of the ReLU's sum.",
    "quadrature_bound": "A bound on that error for all real inputs, from the phases and widths.",
    "lipschitz_bound": "The poster's bound on it, which holds where ψ = 2φ exactly.",
    "angle_error": "What must be added to the poster's bound because ψ is not exactly 2φ.",
    "lipschitz_quarter": "The poster's figure from a quarter period. It is not a bound.",
    "naive_error": "The error of predicting 0. Only a bound below this says anything.",
    "id_error": "The largest error, over tokens, of the linear half, whose integral is 0.",
    "id_bound": "A bound on that error for all real inputs.",
}
INTERVENTIONS = {
    "accuracy_removed": "With that frequency projected out of the unembedding.",
    "accuracy_alone": "With only that frequency left in the unembedding.",
    "accuracy_key_frequencies": "With only the key frequencies left in it.",
    "accuracy_integral": "With that frequency's neurons replaced by their integral.",
    "accuracy_all_integrals": "With every key frequency's neurons replaced at once.",
    "min_margin_removed": "The least margin with that frequency removed.",
    "min_margin_alone": "The least margin with that frequency alone.",
    "min_margin_integral": "The least margin with its neurons replaced by their integral.",
}
# An error of more than this share of its peak is not worth calling the integral.
_CLOSE = 0.5
MEANINGS = SCORES | ALGORITHM | NEURONS | INTEGRAL | modadd_proof.MEANINGS | INTERVENTIONS


def is_addition(result: Result) -> bool:
    """Whether the network was studied as addition, if need be with its tokens relabelled."""
    operation = result.value("operation") or "add"
    return operation in ("add", "subtract") or "logarithm_base" in result.measures


def finding(result: Result) -> str:
    operation = result.value("operation") or "add"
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
