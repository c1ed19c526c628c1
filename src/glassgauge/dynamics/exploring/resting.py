"""The inputs at which some data rests. Their mean is often one that a network never sees."""

import numpy as np

from glassgauge.core.typing import Floats
from glassgauge.data.sequences import Sequences

#: A resting input takes up at least this share of the steps.
_LEAST_SHARE, _MOST = 0.05, 6
_PAIRS, _CANDIDATES, _MOST_NUMBERS = 4_096, 64, 2**18


def resting_inputs(data: Sequences) -> Floats:
    """The levels (level, input) at which a series stays from step to step, the commonest first.

    Noise around a level does not hide it. A signal that only passes slowly through has none.
    """
    values = data.values
    places = np.flatnonzero(data.depth > 0)
    if data.is_tokens or not len(places):
        return np.zeros((0, values.shape[-1]))
    most = int(np.clip(_MOST_NUMBERS // values.shape[1], 256, _PAIRS))
    places = np.random.default_rng(0).permutation(places)[:most]
    now, changes = values[places], values[places] - values[places - 1]
    noise = np.median(np.abs(changes), axis=0) / (0.6745 * np.sqrt(2))
    if (noise > 0.7 * now.std(axis=0)).all():  # It is noise and nothing else.
        return now[:0]
    reach, levels = 4 * noise, list[Floats]()
    free = (np.abs(changes) <= np.sqrt(2) * reach).all(axis=1)
    while len(levels) < _MOST and free.any():
        near = (free & (np.abs(now - row) <= reach).all(axis=1) for row in now[free][:_CANDIDATES])
        members = max(near, key=np.sum)
        level = np.median(now[members], axis=0)
        members |= free & (np.abs(now - level) <= reach).all(axis=1)
        if members.mean() < _LEAST_SHARE:
            break
        free &= ~members
        spread = (now[members] - level).std(axis=0)
        if (spread <= changes[members].std(axis=0)).all():  # For white noise it is 0.71 of that.
            levels.append(np.where(np.abs(level) <= 5 * spread / np.sqrt(members.sum()), 0, level))
    return np.array(levels).reshape(-1, values.shape[1])
