"""Accuracy after editing the network, one frequency at a time."""

from collections.abc import Callable

import numpy as np

from glassgauge.core import Result
from glassgauge.core.typing import Array, Floats
from glassgauge.modadd.forms import pizza_factor
from glassgauge.modadd.fourier import angles, mean_square, wave_basis
from glassgauge.modadd.neurons import Neurons
from glassgauge.modadd.quadrature import INTEGRAL
from glassgauge.modadd.survey import Survey, margins
from glassgauge.models import ModaddTables

_EDITS = ("removed", "alone", "key_frequencies", "integral", "all_integrals")


class Ablations:
    """Takes a frequency out of the unembedding, or leaves only that one in. Any network has one."""

    def __init__(self, modulus: int, frequencies: Array) -> None:
        self._basis = wave_basis(frequencies, modulus)
        self._norms = modulus * mean_square(frequencies, modulus)

    def observe(self, x: Array, y: Array, logits: Floats) -> dict[str, Array]:
        answers, scale = (x + y) % logits.shape[1], np.abs(logits).max(1)
        removed, alone = np.empty((2, len(x), len(self._basis)))
        kept = np.zeros_like(logits)
        for index, basis in enumerate(self._basis):
            wave = logits @ basis.T / self._norms[index] @ basis
            kept += wave
            removed[:, index] = margins(logits - wave, answers, scale)
            alone[:, index] = margins(wave, answers, scale)
        return {
            "removed": removed,
            "alone": alone,
            "key_frequencies": margins(kept, answers, scale),
        }


class Integrals:
    """Puts the integral in place of a frequency's neurons, and leaves all else as it is."""

    def __init__(
        self,
        tables: ModaddTables,
        neurons: Neurons,
        frequencies: Array,
        inputs: Callable[[Array, Array], Floats],
    ) -> None:
        """`inputs` gives what the real neurons get, of which `tables` may be only a part."""
        self._inputs = inputs
        self._frequencies, self._basis = frequencies, wave_basis(frequencies, tables.modulus)
        groups = [neurons.at(k) for k in frequencies]
        self._groups = [(g, tables.O[g]) for g in groups]
        # A[x] + B[y] has twice the amplitude of either, which cancels the ReLU's half.
        self._scales = np.array([neurons.width[g].sum() for g in groups]) / (2 * np.pi) * INTEGRAL

    def observe(self, x: Array, y: Array, logits: Floats) -> dict[str, Array]:
        p, ks = logits.shape[1], self._frequencies
        answers, scale = (x + y) % p, np.abs(logits).max(1)
        sizes, turns = self._scales * pizza_factor(ks, x - y, p), angles(answers, ks, p)
        coefficients = np.stack([sizes * np.cos(turns), sizes * np.sin(turns)], axis=2)
        each, every = np.empty((len(x), len(ks))), logits.copy()
        hidden = np.maximum(self._inputs(x, y), 0)
        for index, (group, out) in enumerate(self._groups):
            change = coefficients[:, index] @ self._basis[index] - hidden[:, group] @ out
            every += change
            each[:, index] = margins(logits + change, answers, scale)
        return {"integral": each, "all_integrals": margins(every, answers, scale)}


def describe_interventions(pairs: Survey, frequencies: Array, modulus: int) -> Result:
    # Waves that all repeat within the modulus tie in exact arithmetic too, whatever the weights.
    repeating = {
        "alone": np.gcd(frequencies, modulus) > 1,
        "key_frequencies": np.gcd.reduce([modulus, *frequencies]) > 1,
    }
    measures = {}
    for edit in filter(pairs.seen.__contains__, _EDITS):
        edited, tied = pairs.seen[edit], repeating.get(edit, np.False_)
        dims = ("frequency",) if edited.ndim == 3 else ()
        unsure = (np.abs(edited) < pairs.noise) & ~tied
        measures[f"accuracy_{edit}"] = pairs.share_right(edited * ~tied, unsure, dims)
        if pairs.complete and dims:
            measures[f"min_margin_{edit}"] = pairs.least(edited, dims)
    return Result("modadd", measures)
