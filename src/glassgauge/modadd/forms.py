"""How well the logits fit the clock form and the pizza form.

Clock: Σ_k c_k·cos(2πk(x + y − z)/p). Pizza: the same with a factor |cos(πk(x − y)/p)| in each term.
Each has one free number for each key frequency. A pair's mean logit changes no answer, and is
taken out first.
"""

from dataclasses import dataclass

import numpy as np

from glassgauge.core import LabelledArray, Measure, Result
from glassgauge.core.seeds import generator
from glassgauge.core.typing import Array, Floats
from glassgauge.modadd.fourier import angles, mean_square, ratio
from glassgauge.modadd.survey import Survey
from glassgauge.models import ModaddNetwork

_SHOWN_LOGITS = 1_500


def pizza_factor(frequencies: Array, distances: Array, modulus: int) -> Floats:
    """|cos(πk(x − y)/p)|, as (distance, frequency)."""
    return np.abs(np.cos(angles(distances, frequencies, 2 * modulus)))


@dataclass(frozen=True, eq=False)
class Forms:
    modulus: int
    frequencies: Array

    def observe(self, x: Array, y: Array, logits: Floats) -> dict[str, Array]:
        p, ks = self.modulus, self.frequencies
        every, own = angles(np.arange(p), ks, p), angles(x + y, ks, p)
        overlap = logits @ np.cos(every) * np.cos(own) + logits @ np.sin(every) * np.sin(own)
        return {"amplitude": overlap / (p * mean_square(ks, p)), "variance": logits.var(1)}

    def describe(self, model: ModaddNetwork, pairs: Survey, seed: int) -> Result:
        p, ks = self.modulus, self.frequencies
        distances = (pairs.x[:, 0] - pairs.y[:, 0]) % p
        amplitudes = pairs.seen["amplitude"].mean(1)  # (distance, frequency)
        factors = {"clock": np.ones_like(amplitudes), "pizza": pizza_factor(ks, distances, p)}
        rng = generator(seed, "modadd shown logits")
        row, column = (rng.integers(size, size=_SHOWN_LOGITS) for size in pairs.x.shape)
        x, y, z = pairs.x[row, column], pairs.y[row, column], rng.integers(p, size=_SHOWN_LOGITS)
        logits = model.logits(x, y)
        shown = logits[np.arange(len(z)), z] - logits.mean(1)
        measures = {}
        arrays = {
            "distance": LabelledArray(distances, ("distance",), "exact"),
            "distance_amplitude": LabelledArray(amplitudes, ("distance", "frequency"), pairs.kind),
            "shown_logit": LabelledArray(shown, ("shown",), "exact"),
        }
        for name, factor in factors.items():
            # Waves of different frequencies are orthogonal over z, so each is fitted alone.
            scales = ratio((amplitudes * factor).sum(0), (factor**2).sum(0))
            fitted = scales * factor
            explained = (fitted**2).mean(0) @ mean_square(ks, p)
            r2 = ratio(explained, pairs.seen["variance"].mean(), np.nan)
            measures[f"{name}_r2"] = Measure(np.minimum(r2, 1), pairs.kind)
            predicted = (fitted[row] * np.cos(angles(x + y - z, ks, p))).sum(1)
            arrays[f"shown_{name}_form"] = LabelledArray(predicted, ("shown",), pairs.kind)
            arrays[f"{name}_scale"] = LabelledArray(scales, ("frequency",), pairs.kind)
        return Result("modadd", measures, arrays=arrays)
