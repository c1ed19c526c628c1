"""Each neuron as a wave in and a wave out, and how well the poster's three claims hold."""

from dataclasses import dataclass

import numpy as np

from glassgauge.core import LabelledArray, Measure, Result
from glassgauge.core.notices import Remark
from glassgauge.core.typing import Array, Floats
from glassgauge.modadd.fourier import power, ratio, waves, wrapped
from glassgauge.models import ModaddTables

# A neuron this much weaker than the strongest has been removed by weight decay.
_DEAD = 1e-9


@dataclass(frozen=True, eq=False)
class Neurons:
    """A value for each neuron. With k its `frequency` and u = 2πkv/p for a token v:

    (A[v] + B[v])/2 ≈ amplitude·cos(u + phase), and O[v] ≈ output_amplitude·cos(u + output_phase).
    """

    live: Array
    frequency: Array
    output_frequency: Array
    amplitude: Floats
    phase: Floats
    output_amplitude: Floats
    output_phase: Floats
    #: The waves of A and of B alone, which matter where the two differ.
    amplitude_x: Floats
    amplitude_y: Floats
    phase_x: Floats
    phase_y: Floats
    #: The constant in A[x] + B[y].
    bias: Floats
    #: The wave of (A + B)/2 at frequency 2k. NaN where that is the same as frequency 0 or k.
    harmonic_amplitude: Floats
    harmonic_phase: Floats
    #: The shares of its input and of its output variance that lie at frequency k.
    input_purity: Floats
    output_purity: Floats

    @property
    def width(self) -> Floats:
        """Its weight in the quadrature, before a frequency's widths are scaled to sum to 2π."""
        return self.amplitude * self.output_amplitude

    @property
    def strength(self) -> Floats:
        """Its weight in averages. Unlike `width`, it does not vanish where A and B cancel."""
        return self.live * (self.amplitude_x + self.amplitude_y) / 2 * self.output_amplitude

    def at(self, frequency: int) -> Array:
        """The numbers of the live neurons with this input frequency."""
        return np.flatnonzero(self.live & (self.frequency == frequency))


def fit_neurons(tables: ModaddTables, fires: Array | None = None) -> Neurons:
    """Each neuron's frequency, amplitudes and phases, from a Fourier transform over tokens.

    `fires` marks those that some pair turns on, where the tables' own ReLU does not decide that.
    """
    fires = tables.A.max(0) + tables.B.max(0) > 0 if fires is None else fires
    p, each = tables.modulus, np.arange(len(tables.O))
    inward, outward = power(tables.A.T) + power(tables.B.T), power(tables.O)
    k = inward.argmax(1) + 1
    x, y, out = waves(tables.A.T), waves(tables.B.T), waves(tables.O)[each, k]
    mean = (x + y) / 2
    doubled = np.minimum(2 * k % p, -2 * k % p)
    # Past p/2, frequency 2k shows up as p − 2k with its phase reversed.
    harmonic = np.where(4 * k > p, mean[each, doubled].conj(), mean[each, doubled])
    harmonic[(doubled == 0) | (doubled == k)] = np.nan
    size = np.sqrt(inward.sum(1)) * np.sqrt(outward.sum(1))
    return Neurons(
        live=fires & (size > _DEAD * size.max()),
        frequency=k,
        output_frequency=outward.argmax(1) + 1,
        amplitude=np.abs(mean[each, k]),
        phase=np.angle(mean[each, k]),
        output_amplitude=np.abs(out),
        output_phase=np.angle(out),
        amplitude_x=np.abs(x[each, k]),
        amplitude_y=np.abs(y[each, k]),
        phase_x=np.angle(x[each, k]),
        phase_y=np.angle(y[each, k]),
        bias=2 * mean[:, 0].real,
        harmonic_amplitude=np.abs(harmonic),
        harmonic_phase=np.angle(harmonic),
        input_purity=ratio(inward[each, k - 1], inward.sum(1)),
        output_purity=ratio(outward[each, k - 1], outward.sum(1)),
    )


def describe_neurons(tables: ModaddTables, neurons: Neurons, frequencies: Array) -> Result:
    n, groups = neurons, [neurons.at(k) for k in frequencies]
    A, B = ((table - table.mean(0))[:, n.live] for table in (tables.A, tables.B))
    miss = np.abs(wrapped(n.output_phase - n.phase_x - n.phase_y))
    gap = np.abs(wrapped(n.phase_x - n.phase_y))[n.live]
    amplitude = (n.amplitude_x + n.amplitude_y) / 2
    harmonic_turn = np.exp(1j * (n.harmonic_phase - 2 * n.phase))
    harmonic_ratio = _mean(ratio(n.harmonic_amplitude, amplitude), n.strength)
    harmonic_phase = np.angle(_mean(harmonic_turn, n.strength), deg=True) % 360
    values = {
        "dead_neurons": np.count_nonzero(~n.live),
        "input_purity": _mean(n.input_purity, n.strength),
        "output_purity": _mean(n.output_purity, n.strength),
        "same_frequency_share": _mean(n.frequency == n.output_frequency, n.live),
        "phase_error_degrees": np.degrees(_mean(miss, n.strength)),
        "operand_difference": ratio(
            np.sqrt(np.sum((A - B) ** 2)), np.sqrt(np.sum(A**2 + B**2) / 2), np.nan
        ),
        "operand_phase_gap_degrees": np.degrees(np.median(gap)) if gap.size else np.nan,
        "bias_ratio": _mean(ratio(n.bias, amplitude), n.strength),
        "second_harmonic_ratio": harmonic_ratio,
        # A wave that is only rounding has no phase.
        "second_harmonic_phase_degrees": None if harmonic_ratio < _DEAD else harmonic_phase,
    }
    by_frequency = {
        "neurons": [len(group) for group in groups],
        "phase_unevenness": [_unevenness(n.phase_x[group], n.strength[group]) for group in groups],
    }
    measures = {name: Measure(value, "exact") for name, value in values.items()} | {
        name: Measure(value, "exact", dims=("frequency",)) for name, value in by_frequency.items()
    }
    arrays = {
        f"neuron_{name}": LabelledArray(array, ("neuron",), "exact")
        for name, array in vars(n).items()
    }
    inward = power(tables.A.T) + power(tables.B.T)
    arrays["neuron_input_power"] = LabelledArray(inward, ("neuron", "frequency_from_1"), "exact")
    empty = Remark("phase_unevenness is null where a frequency has no neuron.")
    warnings: list[str] = [empty] * measures["phase_unevenness"].lost_values
    return Result("modadd", measures, arrays=arrays, warnings=warnings)


def _mean(values: Array, weights: Array) -> Array:
    """The weighted mean of the values that are defined, or NaN where there are none."""
    kept = ~np.isnan(values) & (weights > 0)
    mean: Array = (
        np.average(values[kept], weights=weights[kept]) if kept.any() else np.array(np.nan)
    )
    return mean


def _unevenness(phases: Floats, weights: Floats) -> float:
    """Kuiper's distance: the most by which any arc's share of the weight exceeds its length's."""
    if not weights.sum() > 0:
        return np.nan
    order = np.argsort(phases)
    shares = weights[order] / weights.sum()
    after = np.cumsum(shares) - phases[order] / (2 * np.pi)
    return float(after.max() - (after - shares).min())
