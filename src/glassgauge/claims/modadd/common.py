"""The network that stands in for the authors', and what the poster's claims share."""

from importlib.resources import as_file, files

import numpy as np

from glassgauge import Result, load_model, modadd
from glassgauge.claims.checks import Floats, array_of
from glassgauge.claims.lab import Lab, experiment
from glassgauge.models import ModaddNetwork

#: The poster gives "≈" no precision. We take it to mean this share of the variance.
NEARLY = 0.9
#: Likewise for an angle.
NEARLY_DEGREES = 10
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


def shipped_model(lab: Lab) -> ModaddNetwork:
    lab.shortcut("Our own training at the poster's settings stands in for the authors' network.")
    with as_file(files("glassgauge.workflows") / "shipped" / "modadd_59.safetensors") as path:
        model = load_model(path)
    assert isinstance(model, ModaddNetwork)
    return model


@experiment
def modadd_network(lab: Lab) -> Result:
    return modadd.analyse(shipped_model(lab), seed=lab.seed, threads=lab.threads)


def rules_of(network: Result) -> list[modadd.Quadrature]:
    """The live neurons of each key frequency, as a quadrature rule."""
    live, frequency, inward, outward, phase, output_phase = (
        array_of(network, f"neuron_{name}")
        for name in ("live", "frequency", "amplitude", "output_amplitude", "phase", "output_phase")
    )
    groups = [(live > 0) & (frequency == k) for k in network.value("frequencies")]
    return [modadd.Quadrature((inward * outward)[g], phase[g], output_phase[g]) for g in groups]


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
