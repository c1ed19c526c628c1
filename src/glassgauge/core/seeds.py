"""Independent random streams from the user's one seed."""

import zlib

import numpy as np

from glassgauge.core.checks import whole_number
from glassgauge.core.limits import MAX_SEED


def seed_sequence(seed: int, purpose: str) -> np.random.SeedSequence:
    """Entropy for one named use, so that adding a use never shifts another's numbers."""
    checked = whole_number("seed", seed, 0, MAX_SEED)
    return np.random.SeedSequence(checked, spawn_key=(zlib.crc32(purpose.encode()),))


def generator(seed: int, purpose: str) -> np.random.Generator:
    """A NumPy generator for one named use."""
    return np.random.default_rng(seed_sequence(seed, purpose))
