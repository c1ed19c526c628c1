"""Which frequencies a network uses."""

import numpy as np

from glassgauge.core import LabelledArray, Measure, Result
from glassgauge.core.measure import Kind
from glassgauge.core.typing import Array, Floats
from glassgauge.models import ModaddNetwork

#: The least share of the output table's power that a key frequency holds.
KEY_SHARE = 0.01
_NEGLIGIBLE = 1e-24


def waves(table: Floats) -> Array:
    """(rows, p // 2 + 1): the c for which row[v] = Σ_k Re(c_k·exp(2πikv/p)).

    So abs(c_k) is the amplitude of frequency k, and angle(c_k) its phase.
    """
    p = table.shape[-1]
    amplitudes: Array = np.fft.rfft(table) / (p * mean_square(np.arange(p // 2 + 1), p))
    return amplitudes


def mean_square(frequencies: Array, modulus: int) -> Floats:
    """That of a wave of amplitude 1: a half, but 1 at frequency 0 and, for even p, at p/2."""
    return np.where(2 * frequencies % modulus == 0, 1.0, 0.5)


def power(table: Floats) -> Floats:
    """(rows, p // 2): the variance of each row at each frequency from 1 up."""
    p = table.shape[-1]
    powers: Floats = np.abs(waves(table)) ** 2 * mean_square(np.arange(p // 2 + 1), p)
    # The transform of a constant row leaves rounding noise, which must not pass for frequencies.
    return np.where(powers > _NEGLIGIBLE * powers[:, :1], powers, 0)[:, 1:]


def spectrum(table: Floats) -> Floats:
    """Each frequency's share of the whole table's power, from frequency 1 up."""
    return ratio(total := power(table).sum(0), total.sum())


def key_frequencies(shares: Floats) -> Array:
    return np.flatnonzero(shares >= KEY_SHARE) + 1


def angles(frequencies: Array, tokens: Array, modulus: int) -> Floats:
    """2πkv/p for each frequency and token, reduced in integers so that no digits are lost."""
    turns: Floats = np.multiply.outer(frequencies, tokens) % modulus / modulus
    return 2 * np.pi * turns


def wave_basis(frequencies: Array, modulus: int) -> Floats:
    """(frequency, 2, p): the cosine and the sine over the tokens."""
    turns = angles(frequencies, np.arange(modulus), modulus)
    return np.stack([np.cos(turns), np.sin(turns)], axis=1)


def wrapped(angle: Floats) -> Floats:
    """The same angle in (−π, π]."""
    return np.pi - (np.pi - angle) % (2 * np.pi)


def ratio(top: Floats, bottom: Floats | float, otherwise: float = 0.0) -> Floats:
    """top / bottom, with `otherwise` where the bottom is not positive."""
    result = np.full(np.broadcast(top, bottom).shape, otherwise)
    np.divide(top, bottom, out=result, where=np.greater(bottom, 0))
    return result


def describe_spectrum(model: ModaddNetwork) -> Result:
    # Only the tables can tell which neurons never fire, and leave them out.
    by_neuron = power((model if model.obstacles() else model.tables()).output_table())
    embedding = spectrum(model.embedding_table().T)
    measures = spectrum_measures(ratio(by_neuron.sum(0), by_neuron.sum()))
    measures["embedding_spectrum"] = Measure(embedding, "exact", dims=("frequency_from_1",))
    arrays = {
        "neuron_output_power": LabelledArray(by_neuron, ("neuron", "frequency_from_1"), "exact")
    }
    return Result("modadd", measures, arrays=arrays)


def spectrum_measures(shares: Floats, kind: Kind = "exact") -> dict[str, Measure]:
    key = key_frequencies(shares)
    # A share that is at the threshold may be rounded to either side of it.
    chosen: Kind = "approximation" if (np.abs(shares - KEY_SHARE) < 1e-13).any() else kind
    return {
        "frequencies": Measure(key, chosen, dims=("frequency",)),
        "frequency_power": Measure(shares[key - 1], kind, dims=("frequency",)),
        "output_spectrum": Measure(shares, kind, dims=("frequency_from_1",)),
    }
