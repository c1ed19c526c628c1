"""The lane trainer's random numbers and gradients, by other routes."""

import numpy as np

from glassgauge.training.lanes import generator
from glassgauge.training.lanes.blocks import Blocks


class Xoshiro:
    """xoshiro128++ on Python's integers, from its authors' definition."""

    def __init__(self, state):
        self.state = [int(word) for word in state]

    @classmethod
    def of_model(cls, number, seed=0):
        return cls(generator.starting_states(seed, "training", number, 1)[0])

    def bits(self):
        def rotate(word, by):
            return (word << by | word >> (32 - by)) % 2**32

        s = self.state
        result = (rotate((s[0] + s[3]) % 2**32, 7) + s[0]) % 2**32
        shifted = (s[1] << 9) % 2**32
        s[2] ^= s[0]
        s[3] ^= s[1]
        s[1] ^= s[2]
        s[0] ^= s[3]
        s[2] ^= shifted
        s[3] = rotate(s[3], 11)
        return result

    def sparse(self, density):
        uniform = (self.bits() >> 1) / 2**31
        return uniform / density if uniform < density else 0.0


def first_gradients(family, weights, batch):
    """The kernel's loss and gradient on each model's first batch, read off AdamW's first moment."""
    blocks = Blocks(family, 0, weights, generator.starting_states(0, "training", 0, len(weights)))
    losses = blocks.losses_on_next(batch)
    return losses, blocks.moments[..., 0] / 0.1


def assert_close(got, expected):
    expected = np.asarray(expected)
    np.testing.assert_allclose(got, expected, rtol=2e-4, atol=2e-5 * np.abs(expected).max() + 1e-9)
