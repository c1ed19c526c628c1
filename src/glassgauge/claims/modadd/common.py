"""What the poster's claims share."""

import numpy as np

from glassgauge import Measure, Result, modadd
from glassgauge.claims.checks import Floats, array_of
from glassgauge.claims.lab import Lab, experiment
from glassgauge.claims.modadd.networks import poster_network
from glassgauge.models import ModaddNetwork

#: The poster gives "≈" no precision. We take it to mean this share of the variance.
NEARLY = 0.9
#: Likewise for an angle.
NEARLY_DEGREES = 10
#: The share of pairs on which a network, or a formula for it, has to be right.
LEAST_ACCURACY = 0.99
#: For a result that the poster lacks, and that its authors appear to have.
FROM_REVIEWS = (
    "We know that paper only from its abstract and its public reviews, so the credit is its "
    "authors', and the wording and the test are ours."
)
#: The poster's table, at its frequencies 12, 18, 21 and 22.
PRINTED = {
    "abs_error": (0.04, 0.03, 0.04, 0.03),
    "id_error": (0.06, 0.05, 0.04, 0.04),
    "lipschitz_bound": (0.60, 0.41, 0.46, 0.41),
    "lipschitz_quarter": (0.45, 0.31, 0.37, 0.30),
}
HALF_A_DIGIT = 0.005


def largest_printed(row: str) -> float:
    """The most that an entry in a row of the table can have been before rounding."""
    return max(PRINTED[row]) + HALF_A_DIGIT


def analysed(model: ModaddNetwork, lab: Lab) -> Result:
    return modadd.analyse(model, operation="add", seed=lab.seed, threads=lab.threads)


@experiment
def modadd_network(lab: Lab) -> Result:
    return analysed(poster_network(lab), lab)


def of_integral(network: Result, name: str) -> Measure:
    """A measure that the analysis leaves out where the neurons are not single waves.

    It is then null, which fails a check. An error would drop that seed from the count.
    """
    nulls = Measure([None] * len(network.value("frequencies")), "exact", dims=("frequency",))
    return network.measures.get(name, nulls)


def least_room(network: Result) -> float:
    """The least by which a pair's true margin exceeds its certified one."""
    rooms = array_of(network, "pair_margin") - array_of(network, "pair_certified_margin")
    return float(rooms.min())


def rules_of(network: Result) -> list[modadd.Quadrature]:
    """The live neurons of each key frequency that has any, as a quadrature rule."""
    live, frequency, inward, outward, phase, output_phase = (
        array_of(network, f"neuron_{name}")
        for name in ("live", "frequency", "amplitude", "output_amplitude", "phase", "output_phase")
    )
    groups = [(live > 0) & (frequency == k) for k in network.value("frequencies")]
    widths = inward * outward
    return [modadd.Quadrature(widths[g], phase[g], output_phase[g]) for g in groups if g.any()]


def integrand(phase: Floats, s: Floats | float, t: Floats | float) -> Floats:
    """The poster's f, where s is its k(x + y)/2 and t its kz."""
    heights: Floats = np.maximum(np.cos(s + phase), 0) * np.cos(t + 2 * phase)
    return heights


def centred(logits: Floats) -> Floats:
    """Without each pair's mean logit, which changes no answer."""
    deviations: Floats = logits - logits.mean(-1, keepdims=True)
    return deviations


def share_explained(real: Floats, formula: Floats) -> float:
    """R², after the best overall scale and offset."""
    return float(np.corrcoef(real.ravel(), formula.ravel())[0, 1] ** 2)
