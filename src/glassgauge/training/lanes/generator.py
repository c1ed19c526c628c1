"""Random numbers, with a stream of its own for every model.

Streams are xoshiro128++ (Blackman and Vigna), which needs only shifts, adds and xors of 32-bit
lanes. Model i's starting state is block i of the counter-based Philox generator, so it depends on
the seed and i alone.
"""

import numpy as np

from glassgauge.core.errors import InputError
from glassgauge.core.jit import helper
from glassgauge.core.seeds import seed_sequence
from glassgauge.core.typing import Array, Floats
from glassgauge.training.lanes import vector
from glassgauge.training.lanes.vector import Lanes, Rows

Stream = tuple[Lanes, Lanes, Lanes, Lanes]

# A draw has 31 bits. Rarer inputs than this would take fewer than 2,000 distinct values.
_LEAST_DENSITY = 1e-6
_DRAW_RANGE = 2.0**31


def starting_states(seed: int, purpose: str, first: int, count: int) -> Array:
    """The uint32 states (count, 4) of the models from `first` on."""
    return (_words(seed, purpose, first, count, 4) >> 32).astype(np.uint32)


def starting_uniforms(seed: int, first: int, count: int, per_model: int) -> Floats:
    """Numbers (count, per_model) in [−1, 1), for the initial weights of models from `first` on."""
    uniforms: Floats = (_words(seed, "weights", first, count, per_model) >> 11) * 2.0**-52 - 1
    return uniforms


def _words(seed: int, purpose: str, first: int, count: int, per_model: int) -> Array:
    blocks = -(-per_model // 4)
    philox = np.random.Philox(seed_sequence(seed, purpose), counter=first * blocks)
    return philox.random_raw(count * blocks * 4).reshape(count, -1)[:, :per_model]


def require_drawable(density: float) -> None:
    if density < _LEAST_DENSITY * (1 - 1e-9):
        raise InputError(f"--sparsity must be at most {1 - _LEAST_DENSITY:g} for training.")


def scale_for(density: float | Floats) -> Floats:
    """What `sparse_uniform` multiplies a draw by, for inputs that are on this often."""
    scale: Floats = 1 / (np.maximum(density, 1e-20) * _DRAW_RANGE)
    return scale


@helper
def load(rows: Rows) -> Stream:
    return rows[0], rows[1], rows[2], rows[3]


@helper
def store(stream: Stream, rows: Rows) -> None:
    rows[0], rows[1], rows[2], rows[3] = stream


@helper
def next_bits(stream: Stream) -> tuple[Lanes, Stream]:
    a, b, c, d = stream
    total = a + d
    bits = ((total << 7) | (total >> 25)) + a
    c, d = c ^ a, d ^ b
    return bits, (a ^ d, b ^ c, c ^ (b << 9), (d << 11) | (d >> 21))


@helper
def sparse_uniform(stream: Stream, scale: Lanes) -> tuple[Lanes, Stream]:
    """0, or with probability p a uniform number in [0, 1).

    One draw u gives both: u/p is uniform given that u < p.
    """
    bits, stream = next_bits(stream)
    stretched = vector.to_float(bits >> 1) * scale
    return vector.where(stretched < 1.0, stretched, 0.0), stream
