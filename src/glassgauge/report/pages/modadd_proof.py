"""What the `modadd` report says of the certificate."""

from functools import partial

from glassgauge.core import Result
from glassgauge.report.figures import plots
from glassgauge.report.page import Panel, Section, rows
from glassgauge.report.shares import percent
from glassgauge.words.modadd import PROOF

_BY_WAVES = (
    "The network is run on every pair as far as its last neurons, with a bound on the rounding. "
    "So this proof is not short, and may be longer than enumeration. What it shows is that "
)
_METHODS = {
    "arcs": "Each neuron is on along one arc of tokens, as in the integral, so the proof sums the "
    "neurons by prefix sums, and does not visit each one for each pair.",
    "pairs": "The proof visits each neuron for each pair, but takes only 2K sums from them.",
    "shared frequencies": _BY_WAVES + "those frequencies carry the answer.",
    "own frequencies": _BY_WAVES + "each neuron's own strongest frequencies carry the answer.",
}


def finding(result: Result) -> list[str]:
    """The sentence on the proof, or none where there is no certificate."""
    if (proved := result.value("certified_accuracy")) is None:
        return []
    if not proved:
        return ["The certificate proves no pair right."]
    size = result.value("certificate_size")
    kept = f"{size} {'frequency' if size == 1 else 'frequencies'}"
    if result.value("certificate_method") == "own frequencies":
        kept += " of each neuron's own"
    return [
        f"A certificate from {kept} proves the real weights right on {percent(proved)} of pairs."
    ]


def section(result: Result) -> Section:
    words = (
        "A certificate is a proof that the network answers rightly. A pair's margin is its right "
        "logit less the largest wrong one. The proof holds for the real weights, with their "
        "biases, harmonics and skip connection. It takes each pair's margin on K frequencies, less "
        "the most that the rest could take away, and never sees the enumerated logits. "
    ) + _METHODS[result.value("certificate_method") or "pairs"]
    panels = [
        Panel(
            "Cost against certified accuracy (bound)",
            "Each point is a proof, and a line adds frequencies. Higher and further left is a "
            "better explanation. The ring marks the one that is reported.",
            partial(plots.plot_certificate, result),
        ),
        Panel(
            "Margins",
            "A pair is proved right where its certified margin is above 0.",
            partial(plots.plot_margins, result),
        ),
    ]
    return Section("The certificate", words, panels, rows(result, PROOF))
