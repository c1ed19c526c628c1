"""Neurons whose input is not a sum of two tables, as under learned attention.

The nearest such sum is the mean over y plus the mean over x. The waves are fitted to that, and
what it leaves out is measured.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from glassgauge.core import Measure, Result
from glassgauge.core.seeds import generator
from glassgauge.core.typing import Array, Floats
from glassgauge.modadd.fourier import ratio
from glassgauge.modadd.neurons import Neurons
from glassgauge.modadd.quadrature import INTEGRAL
from glassgauge.modadd.survey import MAX_ENUMERATED_MODULUS, Survey

Inputs = Callable[[Array, Array], Floats]
_SLICES = 8
_SAMPLED_OPERANDS = 32


@dataclass(frozen=True, eq=False)
class AdditivePart:
    A: Floats  # (p, neurons)
    B: Floats
    #: The share of each neuron's input variance that A[x] + B[y] leaves out.
    left_out: Floats
    lowest: Floats
    highest: Floats
    #: A and B again, each with the other operand held at one value. A true sum gives the same.
    slices: list[tuple[Floats, Floats]]
    complete: bool


def additive_part(inputs: Inputs, modulus: int, seed: int) -> AdditivePart:
    p, each = modulus, np.arange(modulus)
    complete = p <= MAX_ENUMERATED_MODULUS
    held = generator(seed, "modadd slices").permutation(p)[: p if complete else _SAMPLED_OPERANDS]
    across, squares, means, columns = np.zeros(1), np.zeros(1), [], list[Floats]()
    lowest, highest = np.full(1, np.inf), np.full(1, -np.inf)
    for y in held:
        values = inputs(each, np.full(p, y))
        means.append(values.mean(0))
        across, squares = across + (values - means[-1]), squares + values.var(0)
        lowest, highest = np.minimum(lowest, values.min(0)), np.maximum(highest, values.max(0))
        columns += [values] * (len(columns) < _SLICES)
    centre, A, within = np.mean(means, 0), across / len(held), squares / len(held)
    if complete:
        B = np.array(means)[np.argsort(held)]
    else:
        B = sum((inputs(np.full(p, x), each) for x in held), np.zeros(1)) / len(held)
    rows = [inputs(np.full(p, x), each) for x in held[:_SLICES]]
    return AdditivePart(
        A + centre / 2,
        B - B.mean(0) + centre / 2,
        ratio(within - A.var(0), within + np.var(means, 0)).clip(0, 1),
        lowest,
        highest,
        [(a - a.mean(0) / 2, b - b.mean(0) / 2) for a, b in zip(columns, rows, strict=True)],
        complete,
    )


def approximate(claims: Result, of_slices: Sequence[Result]) -> Result:
    """The claims as approximations. Each error is the rms change with one operand held fixed."""
    measures = {}
    for name, measure in claims.measures.items():
        gaps = np.array([other.measures[name].array for other in of_slices]) - measure.array
        if name == "second_harmonic_phase_degrees":
            gaps = (gaps + 180) % 360 - 180
        known = ~np.isnan(gaps)
        error = np.sqrt(ratio(np.nansum(gaps**2, 0), known.sum(0), np.nan))
        measures[name] = replace(measure, kind="approximation", error=error)
    arrays = {name: replace(array, kind="approximation") for name, array in claims.arrays.items()}
    return replace(claims, measures=measures, arrays=arrays)


class LeftOut:
    """How far the part that was left out moves each frequency's sum, in units of `abs_error`."""

    def __init__(
        self, inputs: Inputs, A: Floats, B: Floats, neurons: Neurons, frequencies: Array
    ) -> None:
        self._inputs, self._A, self._B = inputs, A, B
        member = neurons.live[:, None] & (neurons.frequency[:, None] == frequencies)
        widths = neurons.width @ member
        # The widths are scaled to sum to 2π, and A + B has twice the amplitude of either.
        scales = ratio(np.full(len(widths), np.pi / INTEGRAL), widths, np.nan)
        out = neurons.output_amplitude * np.exp(1j * neurons.output_phase)
        self._out = member * out[:, None] * scales

    def observe(self, x: Array, y: Array, logits: Floats) -> dict[str, Array]:
        real, fitted = self._inputs(x, y), self._A[x] + self._B[y]
        return {
            "abs_left_out": np.abs((np.abs(real) - np.abs(fitted)) @ self._out),
            "id_left_out": np.abs((real - fitted) @ self._out),
        }

    @staticmethod
    def approximate(integral: Result, pairs: Survey) -> Result:
        """No bound on the fitted sum is a bound on the real neurons, so none keeps that kind."""
        measures = {}
        for name, measure in integral.measures.items():
            moved = pairs.seen["id_left_out" if name.startswith("id_") else "abs_left_out"]
            error = moved.max((0, 1)) + np.array(measure.error or 0, dtype=np.float64)
            measures[name] = Measure(measure.value, "approximation", error, measure.dims)
        measures["naive_error"] = integral.measures["naive_error"]
        return replace(integral, measures=measures)
