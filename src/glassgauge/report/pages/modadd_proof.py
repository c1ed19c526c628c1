"""What the `modadd` report says of the certificate."""

from functools import partial

from glassgauge import plots
from glassgauge.core import Result
from glassgauge.report.page import Panel, Section, rows
from glassgauge.report.shares import percent

MEANINGS = {
    "certified_accuracy": "The share of pairs that are proved right.",
    "certified_margin": "No pair's margin is below this.",
    "certificate_size": "K, the fewest frequencies that prove that share.",
    "certificate_cost": "That proof's multiply-adds over those of enumeration.",
    "certificate_frequencies": "The frequencies tried, strongest first.",
}


def finding(result: Result) -> list[str]:
    """The sentence on the proof, or none where there is no certificate."""
    if (proved := result.value("certified_accuracy")) is None:
        return []
    if not proved:
        return ["The certificate proves no pair right."]
    size = result.value("certificate_size")
    return [
        f"A certificate from {size} {'frequency' if size == 1 else 'frequencies'} proves the "
        f"real weights right on {percent(proved)} of pairs."
    ]


def section(result: Result) -> Section:
    words = (
        "This holds for the real weights, with their biases, harmonics and skip connection. It "
        "takes each pair's margin on K frequencies, less the most that the rest could take away, "
        "and never sees the enumerated logits."
    )
    panels = [
        Panel(
            "Cost against certified accuracy (bound)",
            "Each dot adds one frequency. Higher and further left is a better explanation.",
            partial(plots.plot_certificate, result),
        ),
        Panel(
            "Margins",
            "A pair is proved right where its certified margin is above 0.",
            partial(plots.plot_margins, result),
        ),
    ]
    return Section("The certificate", words, panels, rows(result, MEANINGS))
